"""The mailboxes of one room's operators, each under the digest of its session key."""

from collections.abc import Iterator, Mapping

from calls.room.effects import Announce, Send
from calls.runtime.feed import Feed
from calls.runtime.mailbox import Mailbox, MailboxMemory
from calls.runtime.memory import Changes

MOST_CLOSED = 8


class Mailboxes:
    def __init__(self, memories: Mapping[str, MailboxMemory], stored: Mapping[str, str], numbered_after: int) -> None:
        self._boxes = {session: Mailbox.restored(kept, stored, numbered_after) for session, kept in memories.items()}
        self._discarded: Changes = {}  # what closed mailboxes have left in the store

    def __bool__(self) -> bool:
        return bool(self._boxes)

    def get(self, session: str) -> Mailbox | None:
        return self._boxes.get(session)

    def open(self) -> list[Mailbox]:
        return [mailbox for mailbox in self._boxes.values() if not mailbox.ended]

    def feeds(self) -> Iterator[Feed]:
        return (feed for mailbox in self._boxes.values() for feed in (mailbox.inbox, mailbox.stream))

    def add(self, session: str, mailbox: Mailbox) -> None:
        """A second session with one identity replaces the first."""
        if earlier := [box for box in self._boxes.values() if box.identity == mailbox.identity]:
            mailbox.take_over_from(earlier[-1])
        for old in [other for other, box in self._boxes.items() if box.ended][:-MOST_CLOSED]:
            self._boxes[old].clear()
            self._discarded |= self._boxes.pop(old).take_unstored()
        self._boxes[session] = mailbox

    def deliver(self, send: Send) -> bool:
        """Whether it was for any of them."""
        receivers = [mailbox for mailbox in self.open() if mailbox.identity in send.to]
        for mailbox in receivers:
            mailbox.deliver(send)
        return bool(receivers)

    def announce(self, event: Announce) -> None:
        for mailbox in self.open():
            mailbox.announce(event)

    def end(self, reason: str, *, only: str | None = None) -> None:
        for mailbox in self.open():
            if only in (None, mailbox.identity):
                mailbox.end(reason)

    def clear(self) -> None:
        for mailbox in self._boxes.values():
            mailbox.clear()

    def remember(self) -> dict[str, MailboxMemory]:
        return {session: mailbox.remember() for session, mailbox in self._boxes.items()}

    def take_unstored(self) -> Changes:
        changes, self._discarded = self._discarded, {}
        for mailbox in self._boxes.values():
            changes |= mailbox.take_unstored()
        return changes
