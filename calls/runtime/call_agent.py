"""What Delta's language model carries from one call to the next. A restart may forget it.

The words stay in the call's record, so deleting the call deletes the memory of it.
"""

from dataclasses import asdict, dataclass
from uuid import UUID

from django.core.cache import cache

from calls.models import Call, TranscriptLine
from calls.room.delta.consulting import REMEMBERED_LINES
from calls.room.packets import Json
from calls.runtime.language_model import Usage


@dataclass
class Memory:
    model: str
    call_id: UUID
    total: Usage | None = None
    last: Usage | None = None


def begin(call: Call, model: str) -> list[tuple[str, str]]:
    """A call that answers a ring goes on from the one before, whose last lines this returns. Others start anew."""
    before: Memory | None = cache.get(_key(call.account_id)) if call.rung else None
    memory = Memory(model, call.pk, before.total, before.last) if before else Memory(model, call.pk)
    cache.set(_key(call.account_id), memory, timeout=None)
    if not before:
        return []
    lines = TranscriptLine.objects.filter(call=before.call_id).exclude(text="").order_by("-at")
    return list(lines.values_list("speaker", "text")[:REMEMBERED_LINES])[::-1]


def count(account_id: int, usage: Usage) -> None:
    if memory := cache.get(_key(account_id)):
        so_far = asdict(memory.total or Usage())
        memory.total = Usage(**{name: so_far[name] + tokens for name, tokens in asdict(usage).items()})
        memory.last = usage
        cache.set(_key(account_id), memory, timeout=None)


def status(account_id: int) -> Json:
    """The chat protocol tells neither an effort nor the size of a context."""
    if not (memory := cache.get(_key(account_id))):
        return {}
    known = {name: value for name, value in asdict(memory).items() if name != "call_id"}
    return {"call_agent": known | dict.fromkeys(("effort", "context_window", "context_percent"))}


def forget(account_id: int) -> None:
    cache.delete(_key(account_id))


def _key(account_id: int) -> str:
    return f"call-agent:{account_id}"
