"""What was said in a conversation, in order, each thing once."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from calls.models import Conversation, Entry

Role = Entry.Role

CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
QUESTION_MARK = re.compile(r"[?？](?![\w=&/.:])")  # not the one in a URL or an operator
MARKUP = re.compile(r"^[\s#>*_-]+|\*\*|`")


class Page(NamedTuple):
    entries: list[Entry]  # newest first
    older: bool


def append(conversation: Conversation, entries: Iterable[Entry]) -> None:
    """To a locked conversation, which the caller saves. Keys that it has already are skipped."""
    fresh = {entry.key: entry for entry in entries}
    for known in conversation.entries.filter(key__in=list(fresh)).values_list("key", flat=True) if fresh else ():
        del fresh[known]
    for ordinal, entry in enumerate(fresh.values(), conversation.entry_count):
        entry.conversation, entry.ordinal = conversation, ordinal
    Entry.objects.bulk_create(fresh.values())
    conversation.entry_count += len(fresh)
    if said := [entry.text for entry in fresh.values() if entry.role == Role.ASSISTANT]:
        lines = (MARKUP.sub("", line).strip() for line in said[-1].splitlines())
        conversation.newest_line = next(filter(None, lines), "")[:200]
        conversation.newest_asks = bool(QUESTION_MARK.search(CODE.sub("", said[-1])))


def page(conversation: Conversation, size: int, before: int | None = None, *, calls_too: bool = False) -> Page:
    entries = conversation.entries.select_related("relay__question", "call")
    if before is not None:
        entries = entries.filter(ordinal__lt=min(before, conversation.entry_count))
    found = list((entries if calls_too else entries.exclude(role=Role.CALL))[: size + 1])
    return Page(found[:size], len(found) > size)


def newest_reply(conversation: Conversation) -> Entry | None:
    return conversation.entries.filter(role=Role.ASSISTANT).first()
