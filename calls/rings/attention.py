"""Where the person's eyes probably are. That only ever delays a push by some seconds; it never prevents one."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.core.cache import cache
from django.utils import timezone

from calls.models import Cause, Entry, Ring

HEARTBEAT_LASTS = timedelta(seconds=25)  # a page in view sends one every 15 s
PAGE_HEAD_START = timedelta(seconds=8)
TERMINAL_HEAD_START = timedelta(seconds=20)
AT_TERMINAL_FOR = timedelta(minutes=2)


def note_page(account_id: int, *, visible: bool) -> None:
    lasts = HEARTBEAT_LASTS if visible else timedelta()
    cache.set(f"watching:{account_id}", timezone.now() + lasts, HEARTBEAT_LASTS.seconds)


def head_starts(account_id: int, causes: Sequence[Cause]) -> dict[str, datetime]:
    now = timezone.now()
    sounds_at = now + TERMINAL_HEAD_START if all(map(_is_at_terminal, causes)) else now
    watching_until = cache.get(f"watching:{account_id}", now)
    return {"sounds_at": sounds_at, "pushes_at": max(sounds_at, min(watching_until, now + PAGE_HEAD_START))}


def _is_at_terminal(cause: Cause) -> bool:
    """Whether the person has just typed there, or answered there."""
    if not (conversation_id := cause.question and cause.question.conversation_id):
        return False
    recently = timezone.now() - AT_TERMINAL_FOR
    words = Entry.objects.filter(conversation=conversation_id, role=Entry.Role.USER)
    typed = words.filter(pk__in=words.values("pk")[:1], relay=None, call=None, at__gt=recently)
    answered = Ring.objects.filter(
        state=Ring.State.SETTLED,
        ended_at__gt=recently,
        causes__question__conversation=conversation_id,
        causes__question__answered_at=None,
    )
    return typed.exists() or answered.exists()
