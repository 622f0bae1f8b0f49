"""Attends one participant's LiveKit room, through their absences and LiveKit's, until their part is over."""

import asyncio
import contextlib
import logging
import time

from calls.holding import Displaced
from calls.livekit import server
from calls.livekit.agent import AgentEnd
from calls.livekit.link import Link, Lost
from calls.livekit.person import PersonEnd
from calls.models import Call, LiveKitRoom
from calls.operators.sessions import Session
from calls.runtime.switchboard import switchboard
from voicehook.background import first_of
from voicehook.database import in_database
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

AWAY_S = 60  # as long as a token lasts
LOOK_EVERY_S = 1
LAST_PACKET_S = 0.3  # for it to arrive before the room is deleted


class Gateway:
    def __init__(self, room: LiveKitRoom) -> None:
        self.room = room
        self.has_tried = asyncio.Event()
        self._end = AgentEnd(Session(room.call_id, room.session_digest)) if room.session_digest else PersonEnd(room)
        self._awaited_until = time.monotonic() + AWAY_S
        self._is_cut_off = self._has_served = False

    def dismiss(self) -> None:
        """Whoever is connected is first told why, by their line or their session."""
        self._awaited_until = 0

    async def run(self) -> None:
        """If it is cancelled, or the call moves, the room stays for the server that takes the call over."""
        try:
            while self._is_awaited:
                await self._connect_once()
        except Displaced:
            return
        except Refusal:
            pass  # the call, or the agent's session, is gone
        finally:
            self.has_tried.set()
        if not switchboard.closing:
            with contextlib.suppress(Refusal):
                await self._end.leave()
            await discard(self.room.name)

    @property
    def _is_awaited(self) -> bool:
        return not (self._end.is_over or switchboard.closing) and time.monotonic() < self._awaited_until

    async def _connect_once(self) -> None:
        link = Link(self.room.name, self.room.identity, has_sound=self._end.has_sound)
        try:
            await link.open(self._end.methods)
            await first_of(self._attend(link), link.hold())
            await asyncio.sleep(LAST_PACKET_S)
            return
        except (Lost, server.Unreachable) as failure:
            self._tell_of_loss(str(failure) or "The connection failed. Check that LiveKit's media ports are open.")
        except Refusal:
            raise
        except Exception:
            log.exception("The gateway failed")
            self._tell_of_loss("It connects again.")
        finally:
            await link.close()
        await asyncio.sleep(LOOK_EVERY_S)
        elsewhere = Call.objects.filter(pk=self.room.call_id).exclude(server__in=["", switchboard.channel])
        if await in_database(elsewhere.exists):
            raise Displaced  # or this Delta would push out the one that has just pushed it out
        await self._end.wait(None)

    async def _attend(self, link: Link) -> None:
        while self._is_awaited:
            await self._end.wait(link)
            self.has_tried.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(link.arrival(), LOOK_EVERY_S)
            if link.has_participant:
                await self._serve(link)

    async def _serve(self, link: Link) -> None:
        if self._is_cut_off and self._has_served:
            asyncio.get_running_loop().call_later(LOOK_EVERY_S, self._tell, "webrtc_back")
        self._is_cut_off, self._has_served = False, True
        try:
            await self._end.serve(link)
        finally:
            self._awaited_until = self._awaited_until and time.monotonic() + AWAY_S

    def _tell_of_loss(self, cause: str) -> None:
        self.has_tried.set()
        if not self._is_cut_off:
            self._is_cut_off = True
            log.warning("LiveKit is lost for call %s. %s", self.room.call_id, cause)
            self._tell("webrtc_lost", aloud=self._has_served)

    def _tell(self, kind: str, *, aloud: bool = False) -> None:
        if live := switchboard.rooms.get(self.room.call_id):
            with live.change() as room:
                if not room.ended:
                    room.trouble(kind, aloud=aloud)


async def discard(name: str) -> None:
    await in_database(LiveKitRoom.objects.filter(pk=name).delete)
    await server.delete_room(name)
