"""Runs a live call's session from its start to its last event, and stands in a `Speaker`'s place."""

import asyncio
import base64
import logging
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager

from django.conf.locale import LANG_INFO

from accounts.models import VoiceSettings
from calls.conversations import outlook
from calls.endings import CallOver
from calls.models import Call
from calls.room.duplex import prompts
from calls.room.duplex.dialogue import Dialogue
from calls.room.effects import Script
from calls.room.room import Room
from calls.room.roster import Person
from calls.runtime.duplex.meter import DuplexMeter
from calls.runtime.duplex.offer import hire_for
from calls.runtime.duplex.session import Event, Session, config, started
from calls.runtime.duplex.uplink import Uplink
from calls.runtime.hiring import Hire, report
from calls.runtime.line import Line
from calls.speech.audio import from_pcm
from voicehook.database import in_database
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

LONGEST_CALL_S, SHORTEST_LIMIT_S = 1800, 60
DRAIN_S = 15
AUDIBLE = 0.002
RESERVE_AGAINST_JITTER_S, MOST_UNPLAYED_S = 0.15, 30
ENDINGS = {"expired": "max_duration", "content": "content_filter"}


class Duplex:
    heard_chars = 0  # the rules judge that for themselves

    def __init__(
        self,
        call: Call,
        preferences: VoiceSettings,
        lines: Collection[Line],
        change: Callable[[], AbstractContextManager[Room]],
    ) -> None:
        self._call, self._preferences, self._lines, self._change = call, preferences, lines, change
        self._task: asyncio.Task[None] | None = None
        self._is_open = asyncio.Event()  # or has failed to open
        self._refusal: Refusal | None = None
        self._session: Session | None = None  # while it takes anything
        self._dialogue: Dialogue | None = None
        self._deadline = asyncio.timeout(None)
        self._has_final_total = False

    async def open_for(self, person: Person) -> Uplink:
        self._task = self._task or asyncio.create_task(self._run(person))
        await self._is_open.wait()
        if self._refusal:
            raise self._refusal
        return Uplink(self._send)

    async def drain(self) -> None:
        """Once the room has ended. Returns when the last words are with the recorder, and the call is charged."""
        self._ask_to_close()
        if self._task:
            await self._task

    def play(self, script: Script) -> None:
        if self._dialogue:
            self._dialogue.reciting.play()

    def prepare(self, script: Script) -> None:
        if self._dialogue:
            self._dialogue.reciting.prepare()

    def hush(self) -> None:
        if self._dialogue:
            self._dialogue.reciting.hush()

    def typed(self, text: str) -> None:
        if self._dialogue:
            self._dialogue.typed(text)

    def voice(self, language: str, seat: int = 0) -> None:
        """The session has one voice for everyone."""

    def _send(self, item: bytes | prompts.Note) -> None:
        if self._session and self._session.is_backed_up:
            self._deadline.reschedule(0)
            self._session = None
        elif self._session:
            self._session.send(item)

    async def _run(self, person: Person) -> None:
        reason, meter = "live_lost", None
        try:
            hire = await in_database(hire_for, self._preferences)
            meter = DuplexMeter(self._call, hire.rates[0], self._change)
            await meter.reserve()
            reason = await self._converse(person, hire, meter)
        except Refusal as refusal:
            self._refusal, reason = refusal, reason if self._dialogue else refusal.reason
            await report(refusal)
        except Exception:
            log.exception("The live session of a call failed", extra={"call": self._call.pk})
            self._refusal = CallOver(reason := "server_error")
        self._session = None
        with self._change() as room:
            room.end(reason)
            if self._dialogue:
                self._dialogue.finish()
        if meter:
            await meter.close(has_final_total=self._has_final_total)
        self._is_open.set()

    async def _converse(self, person: Person, hire: Hire, meter: DuplexMeter) -> str:
        """Returns why the session closed."""
        with self._change() as room:
            if room.ended:
                raise CallOver(room.ended)
            partner, brief = room.conversing.partner.current, room.representative.brief if room.representative else None
        history = await in_database(outlook.context, self._call, partner.id) if partner else []
        voices = hire.provider.voice_ids
        voice = voices.get(self._preferences.live_voice) or next(iter(voices.values()), "")
        instructions = prompts.instructions(str(LANG_INFO[self._call.language]["name"]), brief)
        settings = config(hire.provider.live_model, voice, instructions, prompts.within_budget(history))
        async with started(hire.provider.endpoint, settings) as (session, start), self._deadline:
            meter.start()
            dialogue = self._begin(session, person, start)
            funding = asyncio.create_task(meter.keep_funded())
            try:
                while (event := await session.next_event()).type != "session.closed":
                    self._take(event, dialogue, meter)
            finally:
                funding.cancel()
                self._session = None
            self._take(event, dialogue, meter)
            self._has_final_total = event.usage is not None
            return ENDINGS.get(event.reason, "live_lost")

    def _begin(self, session: Session, person: Person, start: Event) -> Dialogue:
        expires_at = start.session.expires_at if start.session else None
        with self._change() as room:
            self._session, self._dialogue = session, Dialogue(room, person, self._send)
            if room.ended:  # while the session was opening
                self._ask_to_close()
            else:
                left_s = max(SHORTEST_LIMIT_S, expires_at - time.time()) if expires_at else LONGEST_CALL_S
                room.time_limit.start(min(left_s, LONGEST_CALL_S))
                if room.representative:
                    self._send(prompts.Note("instructions", prompts.BEGIN))
        self._is_open.set()
        return self._dialogue

    def _ask_to_close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.ask_to_close()
            self._deadline.reschedule(asyncio.get_running_loop().time() + DRAIN_S)

    def _take(self, event: Event, dialogue: Dialogue, meter: DuplexMeter) -> None:
        match event:
            case Event(type="session.output_audio.delta"):
                self._sound(base64.b64decode(event.delta), dialogue)
            case Event(type="session.input_transcript.delta"):
                with self._change():
                    dialogue.person_said(event.fragment)
            case Event(type="session.output_transcript.delta"):
                with self._change():
                    dialogue.model_said(event.fragment)
            case Event(type="session.delegation.created") if event.delegation:
                with self._change():
                    dialogue.delegated(event.delegation.id, event.offset_ms)
            case Event(type="session.usage.updated" | "session.closed") if event.usage:
                meter.note(event.usage.seconds)
            case Event(type="error") if event.error:
                log.warning(
                    "The live session of a call reported %.60r", event.error.code, extra={"call": self._call.pk}
                )
                with self._change() as room:
                    room.trouble("live_error")

    def _sound(self, pcm: bytes, dialogue: Dialogue) -> None:
        """Sound never stops coming. Between sentences, silence is left out for a player that has fallen behind."""
        if not (self._session and pcm):
            return
        sound = from_pcm(pcm)
        is_audible = bool(abs(sound).max() > AUDIBLE)
        for line in self._lines:
            if line.unplayed_s > MOST_UNPLAYED_S:
                line.close("not_reading")
            elif is_audible or dialogue.reciting.is_sounding or line.unplayed_s < RESERVE_AGAINST_JITTER_S:
                line.play(sound)
        if is_audible:
            with self._change() as room:
                if not room.ended:
                    dialogue.reciting.sound(min((line.unplayed_s for line in self._lines), default=0.0))
