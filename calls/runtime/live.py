"""A room that is running: feeds its rules the time, and carries out their effects."""

import asyncio
import contextlib
import functools
import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Iterator

from accounts.models import VoiceSettings
from calls.endings import CallOver
from calls.holding import READABLE_AFTER_END, Displaced
from calls.models import Call
from calls.room import effects
from calls.room.delta.prompts import Brief
from calls.room.memory import remember, restore
from calls.room.packets import CallMode, DecisionChange, Packet, Transcript
from calls.room.room import Room
from calls.room.roster import Person
from calls.runtime.cloud import Cloud
from calls.runtime.duplex.engine import Duplex
from calls.runtime.duplex.uplink import Uplink
from calls.runtime.feed import Feed
from calls.runtime.hiring import Hires
from calls.runtime.liaison import Liaison
from calls.runtime.line import Line
from calls.runtime.mailbox import Mailbox
from calls.runtime.memory import NUMBERS_A_TERM, Changes, LiveMemory, Recalled, changed_parts
from calls.runtime.meter import Meter
from calls.runtime.oversight import oversee
from calls.runtime.recorder import Outcome, Recorder
from calls.runtime.speaker import Speaker
from calls.runtime.terms import Terms
from calls.runtime.thinker import Thinker
from calls.runtime.trace import Trace
from calls.speech.engine import Ears, seat_of
from calls.speech.speakers.known import KnownVoices
from voicehook.background import first_of, spawn

log = logging.getLogger(__name__)

MOST_CLOSED_MAILBOXES = 8
RECEIVED_AFTER_S = 0.05  # an answer has left the process by then


def _acknowledges(packet: Packet) -> bool:
    """Whether it tells a person that the call has their turn or their answer."""
    is_turn = isinstance(packet, Transcript) and packet.role == "user" and packet.final and not packet.earlier
    return is_turn or isinstance(packet, DecisionChange)


class LiveRoom:
    def __init__(self, call: Call, preferences: VoiceSettings, hires: Hires, recalled: Recalled) -> None:
        self.call = call
        self.is_revived = call.term > 1
        self.is_leaving = False  # this process; the call may go on in another
        self.has_left = asyncio.Event()
        self.terms = Terms(preferences.vocabulary)
        self.lines: dict[str, Line] = {}
        self.mailboxes: dict[str, Mailbox] = {}  # by the digest of the session key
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
        self._displaced = asyncio.Event()
        self._parts: dict[str, str] = {}  # of its memory, as they were last stored
        self._discarded: Changes = {}  # what closed mailboxes have left in the store
        self._restore(recalled)

    @contextlib.contextmanager
    def change(self) -> Iterator[Room]:
        """The only way to the rules. Nothing may be awaited inside."""
        try:
            self._room.advance(self._now(), self.speaker.heard_chars)
            yield self._room
        finally:
            if not self.is_leaving:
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
        await self._record()
        with self.change() as room:
            if not self.is_leaving:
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
        if not self.is_leaving:
            for mailbox in self.mailboxes.values():
                mailbox.end(reason)
        self._stored.set()
        if self.mailboxes and not self.is_leaving:
            self.recorder.note_change()
            await first_of(self._record(), asyncio.sleep(READABLE_AFTER_END.total_seconds()))
        self._leave()
        self.recorder.close()

    async def end(self, reason: str) -> None:
        self.require_here()
        with self.change() as room:
            room.end(reason)
        await self._stored.wait()
        if self._displaced.is_set():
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
            self._leave()
            for feed in self._feeds():
                feed.count_as_received(feed.taken)
            self.recorder.release()
        await self.has_left.wait()

    def end_as_recorded(self, reason: str) -> None:
        """The words of a call that has been deleted go from its agents' mailboxes too."""
        with self.change() as room:
            room.end(reason)
        for mailbox in self.mailboxes.values() if reason == "deleted" else ():
            mailbox.clear()

    def give_way(self) -> None:
        """Another server has taken the call. What was not stored by then was never acknowledged."""
        self._leave()
        self._displaced.set()

    async def _record(self) -> None:
        try:
            await first_of(self.recorder.run(), self._displaced.wait())
        except Displaced:
            self.give_way()
        except Exception:
            log.exception("Gave up storing a call", extra={"call": self.call.pk})

    def _leave(self) -> None:
        self.is_leaving = True
        for feed in self._feeds():
            feed.wake()

    def connect(self, person: Person, ears: Ears | Uplink) -> Line:
        self.require_here()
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

    def add_mailbox(self, key_digest: str, mailbox: Mailbox) -> None:
        """A second session with one identity replaces the first."""
        if earlier := [box for box in self.mailboxes.values() if box.identity == mailbox.identity]:
            mailbox.take_over_from(earlier[-1])
        for old in [digest for digest, box in self.mailboxes.items() if box.ended][:-MOST_CLOSED_MAILBOXES]:
            self.mailboxes[old].clear()
            self._discarded |= self.mailboxes.pop(old).take_unstored()
        self.mailboxes[key_digest] = mailbox

    def require_here(self) -> None:
        if self.is_leaving:
            raise Displaced

    def handed_out(self, feed: Feed) -> None:
        """A crash before this is stored gives the reader those events again, rather than never."""

        def received(number: int) -> None:
            feed.count_as_received(number)
            self.recorder.note_change()

        asyncio.get_running_loop().call_later(RECEIVED_AFTER_S, received, feed.taken)

    def _feeds(self) -> Iterator[Feed]:
        return (feed for mailbox in self.mailboxes.values() for feed in (mailbox.inbox, mailbox.stream))

    def _changes(self) -> Changes:
        memory = LiveMemory(
            **vars(remember(self._room)),
            mailboxes={session: mailbox.remember() for session, mailbox in self.mailboxes.items()},
            conversation=self.liaison.conversation_of(self._room),
            terms=self.terms.learned,
            usage=self._meter.totals(),
        )
        changes, self._discarded = changed_parts(memory, self._parts) | self._discarded, {}
        for mailbox in self.mailboxes.values():
            changes |= mailbox.take_unstored()
        return changes

    def _restore(self, recalled: Recalled) -> None:
        memory, numbered_after = recalled.memory, (self.call.term - 1) * NUMBERS_A_TERM
        self.terms.learn(memory.terms)
        last_alive_at = min(self.call.lease_until.timestamp(), self._now())
        if self.is_revived:
            restore(self._room, memory, numbered_after=numbered_after, empty_since=last_alive_at)
            self._room.purse.carry_over(recalled.cost, recalled.eur_per_usd)
        else:
            self._room.people.await_first()
        self._room.outbox.take()  # everybody knows of these arrivals already
        for session, kept in memory.mailboxes.items():
            self.mailboxes[session] = Mailbox.restored(kept, recalled.stored, numbered_after)
            if kept.stream.has_been_read and not kept.ended and kept.identity in self._room.roster.operators:
                self._room.operators.streaming(kept.identity, 0)
        with self.change() as room:
            if self.call.reason:
                room.end(self.call.reason)

    def _now(self) -> float:
        return self._epoch + time.monotonic()

    def _set_alarm(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        if (due := self._room.clock.next_due) is not None and not self.is_leaving:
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

    def _open_mailboxes(self) -> Iterator[Mailbox]:
        return (mailbox for mailbox in self.mailboxes.values() if not mailbox.ended)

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
                for mailbox in self._open_mailboxes():
                    if mailbox.identity in to:
                        mailbox.deliver(effect)
                        self.recorder.note_change()
            case effects.Announce():
                for mailbox in self._open_mailboxes():
                    mailbox.announce(effect)
            case effects.Dismiss(identity, reason):
                for mailbox in self._open_mailboxes():
                    if mailbox.identity == identity:
                        mailbox.end(reason)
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
