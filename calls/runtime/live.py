"""A room that is running: feeds its rules the time, and carries out their effects."""

import asyncio
import contextlib
import functools
import itertools
import time
from collections import defaultdict
from collections.abc import Iterator

from accounts.models import VoiceSettings
from calls.endings import CallOver
from calls.holding import Displaced
from calls.models import Call
from calls.room import effects
from calls.room.delta.prompts import Brief
from calls.room.memory import remember
from calls.room.packets import CallMode, DecisionChange, Packet, Transcript
from calls.room.room import Room
from calls.room.roster import Person
from calls.runtime.cloud import Cloud
from calls.runtime.duplex.engine import Duplex
from calls.runtime.duplex.uplink import Uplink
from calls.runtime.hiring import Hires
from calls.runtime.liaison import Liaison
from calls.runtime.line import Line
from calls.runtime.mailboxes import Mailboxes
from calls.runtime.memory import Changes, LiveMemory, Recalled, changed_parts
from calls.runtime.meter import Meter
from calls.runtime.oversight import oversee
from calls.runtime.recorder import Outcome, Recorder
from calls.runtime.speaker import Speaker
from calls.runtime.tenure import Tenure
from calls.runtime.terms import Terms
from calls.runtime.thinker import Thinker
from calls.runtime.trace import Trace
from calls.speech.engine import Ears, seat_of
from calls.speech.speakers.known import KnownVoices
from voicehook.background import spawn


def _acknowledges(packet: Packet) -> bool:
    """Whether it tells a person that the call has their turn or their answer."""
    is_turn = isinstance(packet, Transcript) and packet.role == "user" and packet.final and not packet.earlier
    return is_turn or isinstance(packet, DecisionChange)


class LiveRoom:
    def __init__(self, call: Call, preferences: VoiceSettings, hires: Hires, recalled: Recalled) -> None:
        self.call = call
        self.terms = Terms(preferences.vocabulary)
        self.terms.learn(recalled.memory.terms)
        self.lines: dict[str, Line] = {}
        self.mailboxes = Mailboxes(recalled.memory.mailboxes, recalled.stored, recalled.numbered_after)
        self._patience_ms = preferences.patience_ms
        self._epoch = time.time() - time.monotonic()
        self._seat = seat_of(call.language, preferences.voice) or 0
        mode: CallMode = "live" if call.is_duplex else "pipeline"
        self._room = Room(
            call.slug,
            call.language,
            self._now(),
            solo=call.solo,
            seat=self._seat,
            mode=mode,
            by_telephone=call.by_telephone,
            brief=call.brief and Brief(**call.brief),
        )
        self._meter = Meter(call, hires, self._room.airtime, self.change)
        self.cloud = Cloud(hires, call.language, self._seat, self._meter, self.change)
        self.duplex = Duplex(call, preferences, self.lines.values(), self.change) if call.is_duplex else None
        self.speaker = self.duplex or Speaker(self.lines.values(), self.cloud, self.change)
        self.recorder = Recorder(call, self._changes, self._record_failed, self._errand_done)
        self.tenure = Tenure(call, self.recorder, self.mailboxes)
        self.liaison = Liaison(call, self.change, self.terms, recalled.memory.conversation)
        self._thinker = Thinker(call, self.change)
        self._room.thinking.has_model = bool(preferences.chat_provider_id) and not self.duplex
        self._room.voices.filters = preferences.speaker_filter and not call.brief
        self._room.voices.tier = "live" if self.duplex else "local"
        voice_numbers = itertools.count(1)
        self._voices: dict[str, KnownVoices] = defaultdict(lambda: KnownVoices(voice_numbers))  # these outlast a line
        self._trace = Trace(call.pk, self.change)
        self._alarm: asyncio.TimerHandle | None = None
        self._stored = asyncio.Event()
        self._parts: dict[str, str] = {}  # of its memory, as they were last stored
        recalled.bring_back(self._room, self._now())
        with self.change() as room:
            if call.reason:
                room.end(call.reason)

    @contextlib.contextmanager
    def change(self) -> Iterator[Room]:
        """The only way to the rules. Nothing may be awaited inside."""
        try:
            self._room.advance(self._now(), self.speaker.heard_chars)
            yield self._room
        finally:
            if not self.tenure.is_leaving:
                for effect in self._room.settle():
                    self._carry_out(effect)
            self._set_alarm()

    async def run(self) -> None:
        """The room's one task. It outlasts the call, so that operators can collect what waits for them."""
        if self._room.thinking.has_model:
            self._thinker.open()
        if not self.duplex:
            self.speaker.voice(self.call.language, self._seat)
            self._meter.start()
        following = asyncio.create_task(self.liaison.run())
        overseeing = asyncio.create_task(oversee(self.call, self.change))
        await self.tenure.record()
        with self.change() as room:
            if not self.tenure.is_leaving:
                room.end("server_error")
            reason = room.ended or "reconnect"
        following.cancel()
        overseeing.cancel()
        if isinstance(self.speaker, Speaker):
            self.speaker.close()
            await self.cloud.close()
            await self._thinker.close()
            await self._meter.close()
        else:
            await self.speaker.drain()
        while self.lines:  # with no name left bound to one, which would keep its sound for as long as this task
            self.lines.popitem()[1].close(reason)
        if not self.tenure.is_leaving:
            self.mailboxes.end(reason)
        self._stored.set()
        await self.tenure.finish()

    async def end(self, reason: str) -> None:
        self.tenure.require_here()
        with self.change() as room:
            room.end(reason)
        await self._stored.wait()
        if self.tenure.is_displaced:
            raise Displaced

    async def hand_over(self) -> None:
        """Stores all that the next server needs. A call that cannot go on there ends first."""
        with contextlib.suppress(Displaced):
            if self._room.ended or not self.call.revivable:
                await self.end("server_restart")
            else:
                await self.recorder.caught_up()  # so that no echo is left behind
            for line in list(self.lines.values()):
                self.disconnect(line, "reconnect")
            if self._room.ended:
                await self._stored.wait()
            self.tenure.release()
        await self.tenure.has_left.wait()

    def end_as_recorded(self, reason: str) -> None:
        """The words of a call that has been deleted go from its agents' mailboxes too."""
        with self.change() as room:
            room.end(reason)
        if reason == "deleted":
            self.mailboxes.clear()

    def connect(self, person: Person, ears: Ears | Uplink) -> Line:
        self.tenure.require_here()
        if self._room.ended:
            raise CallOver(self._room.ended)
        if earlier := self.lines.get(person.identity):
            self.disconnect(earlier, "replaced")
        trace = Trace(self.call.pk, self.change) if person.is_guest else self._trace  # a guest's is never shared
        line = Line(
            person,
            self.change,
            ears if isinstance(ears, Uplink) else self.cloud.ears(ears),
            self._patience_ms,
            self.terms,
            self._voices[person.identity],
            trace,
        )
        with self.change() as room:
            room.people.joined(person)
            self.lines[person.identity] = line
        trace.line_opened()
        self.cloud.tell_what_is_unavailable()
        return line

    def disconnect(self, line: Line, reason: str) -> None:
        line.close(reason)
        if self.lines.get(line.identity) is line:
            with self.change() as room:
                del self.lines[line.identity]
                if not room.ended:
                    room.people.left(line.identity, hung_up=reason == "left")

    def hang_up(self, line: Line) -> None:
        """A guest only leaves; the call is the owner's."""
        if line.person.is_guest:
            self.disconnect(line, "left")
        elif self.duplex:  # its last words come while the session closes
            with self.change() as room:
                room.end("hangup")
        else:
            with self.change() as room:
                room.conversing.hang_up()
            if not room.ended:
                line.listener.release()  # the room waits for the last words

    def _changes(self) -> Changes:
        memory = LiveMemory(
            **vars(remember(self._room)),
            mailboxes=self.mailboxes.remember(),
            conversation=self.liaison.conversation_of(self._room),
            terms=self.terms.learned,
            usage=self._meter.totals(),
        )
        return changed_parts(memory, self._parts) | self.mailboxes.take_unstored()

    def _now(self) -> float:
        return self._epoch + time.monotonic()

    def _set_alarm(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        if (due := self._room.clock.next_due) is not None and not self.tenure.is_leaving:
            self._alarm = asyncio.get_running_loop().call_later(due - self._now(), self._ring_alarm)

    def _ring_alarm(self) -> None:
        with self.change():
            pass

    async def _end_once_drained(self, duplex: Duplex, reason: str) -> None:
        """The call keeps the account's slot until then, so that no next call slips in before a latch."""
        try:
            await duplex.drain()
        finally:
            self.recorder.end(reason)

    def _record_failed(self) -> None:
        with self.change() as room:
            room.trouble("record_failed")

    def _errand_done(self, outcome: Outcome) -> None:
        with self.change() as room:
            if not room.ended:
                room.conversing.stored(*outcome)

    def _carry_out(self, effect: effects.Effect) -> None:
        match effect:
            case effects.Play(script):
                self.speaker.play(script)
            case effects.Prepare(script):
                self.speaker.prepare(script)
            case effects.Hush():
                self.speaker.hush()
            case effects.Send(packet, to):
                for line in self.lines.values():
                    if line.identity in to and _acknowledges(packet):
                        self.recorder.once_stored(functools.partial(line.send, effect))
                    elif line.identity in to:
                        line.send(effect)
                if self.mailboxes.deliver(effect):
                    self.recorder.note_change()
            case effects.Announce():
                self.mailboxes.announce(effect)
            case effects.Dismiss(identity, reason):
                self.mailboxes.end(reason, only=identity)
                self.recorder.note_change()
            case effects.Think():
                self._thinker.think(effect)
            case effects.StopThinking(number):
                self._thinker.stop(number)
            case effects.Recall():
                self.liaison.fetch(effect)
            case effects.TurnedTo():
                self.liaison.fetch(effect)
                self.recorder.keep(effect)
            case effects.Keep(said) if self.duplex and said.typed:
                self.duplex.typed(said.text)
                self.recorder.keep(effect)
            case effects.End(reason) if self.duplex:
                spawn(self._end_once_drained(self.duplex, reason))
            case effects.End(reason):
                self.recorder.end(reason)
            case _:
                self.recorder.keep(effect)
