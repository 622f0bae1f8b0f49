"""How an operation finds the operator that it acts for."""

import contextlib
import time
from collections.abc import Iterator

from calls.endings import CallOver
from calls.operators.sessions import UnknownSession
from calls.room.room import Room
from calls.runtime.live import LiveRoom
from calls.runtime.mailbox import Mailbox
from calls.runtime.switchboard import in_room

# The public client loses a say's receipt if that overtakes the reply which gives the say its number.
REPLY_HEAD_START_S = 0.03


def mailbox_of(live: LiveRoom, session: str) -> Mailbox:
    live.tenure.require_here()
    if mailbox := live.mailboxes.get(session):
        return mailbox
    raise UnknownSession


def is_present(mailbox: Mailbox, room: Room) -> bool:
    return not (mailbox.ended or room.ended) and mailbox.identity in room.roster.operators


@contextlib.contextmanager
def acting(live: LiveRoom, session: str, *, sends: bool = True) -> Iterator[tuple[Room, Mailbox]]:
    """A send counts against the rate limit, and shows the idle guard that the operator is alive."""
    mailbox = mailbox_of(live, session)
    with live.change() as room:
        if not is_present(mailbox, room):
            raise CallOver(mailbox.ended or room.ended or "idle_timeout")
        if sends:
            mailbox.sends.spend(room.clock.now)
            room.operators.active(mailbox.identity)
        mailbox.stream_held_until = time.monotonic() + REPLY_HEAD_START_S
        live.recorder.note_change()
        yield room, mailbox


async def stored_before_reply(live: LiveRoom, mailbox: Mailbox) -> None:
    async with mailbox.replying:
        await live.recorder.caught_up()
        mailbox.stream_held_until = time.monotonic() + REPLY_HEAD_START_S


@in_room
async def check_in(live: LiveRoom, session: str, sends: bool = True) -> None:
    """For an operation whose slow part comes before the room's."""
    with acting(live, session, sends=sends):
        pass
