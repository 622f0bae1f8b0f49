"""One server's time with a room: it stores the room for as long as it has it, and then lets go, or is displaced."""

import asyncio
import logging

from calls.holding import READABLE_AFTER_END, Displaced
from calls.models import Call
from calls.runtime.feed import Feed
from calls.runtime.mailboxes import Mailboxes
from calls.runtime.recorder import Recorder
from voicehook.background import first_of

log = logging.getLogger(__name__)

RECEIVED_AFTER_S = 0.05  # an answer has left the process by then


class Tenure:
    def __init__(self, call: Call, recorder: Recorder, mailboxes: Mailboxes) -> None:
        self._call, self._recorder, self._mailboxes = call, recorder, mailboxes
        self.is_leaving = False  # this process; the call may go on in another
        self.has_left = asyncio.Event()
        self._displaced = asyncio.Event()

    @property
    def is_displaced(self) -> bool:
        return self._displaced.is_set()

    def require_here(self) -> None:
        if self.is_leaving:
            raise Displaced

    def handed_out(self, feed: Feed) -> None:
        """A crash before this is stored gives the reader those events again, rather than never."""

        def received(number: int) -> None:
            feed.count_as_received(number)
            self._recorder.note_change()

        asyncio.get_running_loop().call_later(RECEIVED_AFTER_S, received, feed.taken)

    async def record(self) -> None:
        """Until the call ends, or this server no longer has it."""
        try:
            await first_of(self._recorder.run(), self._displaced.wait())
        except Displaced:
            self.give_way()
        except Exception:
            log.exception("Gave up storing a call", extra={"call": self._call.pk})

    async def finish(self) -> None:
        """After the end, operators have a while to collect what waits for them."""
        if self._mailboxes and not self.is_leaving:
            self._recorder.note_change()
            await first_of(self.record(), asyncio.sleep(READABLE_AFTER_END.total_seconds()))
        self._leave()
        self._recorder.close()

    def release(self) -> None:
        """For the next server to take."""
        self._leave()
        for feed in self._mailboxes.feeds():
            feed.count_as_received(feed.taken)
        self._recorder.release()

    def give_way(self) -> None:
        """Another server has taken the call. What was not stored by then was never acknowledged."""
        self._leave()
        self._displaced.set()

    def _leave(self) -> None:
        self.is_leaving = True
        for feed in self._mailboxes.feeds():
            feed.wake()
