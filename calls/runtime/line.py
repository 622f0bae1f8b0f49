"""One person's connection to a room, whatever wire carries it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from calls.room import packets
from calls.room.decision import Answer
from calls.room.effects import Send
from calls.room.room import Room
from calls.room.roster import Person
from calls.runtime.duplex.uplink import Uplink
from calls.runtime.engines import local_engine
from calls.runtime.playback import Playback
from calls.runtime.terms import Terms
from calls.runtime.trace import Trace
from calls.speech.audio import LINE_RATE_HZ, Samples
from calls.speech.engine import Ears
from calls.speech.listener import Listener, RecognitionFailed
from calls.speech.speakers.following import Following, VoicesHeard
from calls.speech.speakers.known import KnownVoices, Match
from calls.speech.turn_taking.turns import Caption, Notice, TurnEnded, VoiceBegan
from voicehook.refusal import Refusal

MOST_UNSENT = 2000


@dataclass(frozen=True)
class Flush:
    pass


@dataclass(frozen=True)
class Ended:
    reason: str


Outgoing = Samples | Flush | Send | Ended


class Line:
    def __init__(
        self,
        person: Person,
        change: Callable[[], AbstractContextManager[Room]],
        ears: Ears | Uplink,
        patience_ms: int | None,
        terms: Terms,
        voices: KnownVoices,
        trace: Trace,
    ) -> None:
        self.person, self.identity = person, person.identity
        self.trace = trace
        self._voices = Following(local_engine(), voices, self._notice)
        self.listener = (
            ears
            if isinstance(ears, Uplink)
            else Listener(
                local_engine(), ears, patience_ms, terms.vocabulary, self._notice, self._voices.tracker, trace.hear
            )
        )
        self.outgoing: asyncio.Queue[Outgoing] = asyncio.Queue()
        self.overhearers: dict[str, Callable[[Samples], None]] = {}  # people whose wire carries others' voices
        self.closed = False
        self._change = change
        self._playback = Playback()

    @property
    def unplayed_s(self) -> float:
        return self._playback.unplayed_s(time.monotonic())

    def hear(self, sound: Samples) -> None:
        self.listener.hear(sound)
        for overhear in self.overhearers.values():
            overhear(sound)

    def played(self, ms: float) -> None:
        self._playback.reported(ms / 1000, time.monotonic())

    def typed(self, text: str) -> None:
        self._act(lambda room: room.turns.typed(self.identity, text))

    def pressed(self, key: str) -> None:
        self._act(lambda room: room.keypad.pressed(self.identity, key))

    def set_state(self, state: packets.HumanState) -> None:
        self._act(lambda room: room.people.set_state(self.identity, state))

    def decide(self, decision_id: str, answer: Answer, revision: int | None) -> None:
        self._act(lambda room: room.click(self.person, decision_id, answer, revision))

    def replay_decisions(self) -> None:
        self._act(lambda room: room.replay_decisions(self.identity))

    def play(self, sound: Samples) -> None:
        self._playback.sent(len(sound) / LINE_RATE_HZ, time.monotonic())
        self.listener.expect_echo(sound)
        self.send(sound)

    def flush(self) -> None:
        self.trace.note("reading_paused")
        self._playback.flushed()
        self.listener.playback_flushed()
        self.send(Flush())

    def send(self, message: Outgoing) -> None:
        if self.outgoing.qsize() >= MOST_UNSENT:
            self.close("not_reading")
        elif not self.closed:
            self.outgoing.put_nowait(message)

    def close(self, reason: str) -> None:
        if not self.closed:
            self.closed = True
            self.listener.close()
            self._voices.close()
            self.trace.note("line_closed", reason=reason)
            self.outgoing.put_nowait(Ended(reason))

    def _act(self, action: Callable[[Room], object]) -> None:
        with self._change() as room:
            try:
                if not (self.closed or room.ended):
                    action(room)
            except Refusal as refusal:
                self.send(Send(packets.Notice(refusal.reason, refusal.detail), (self.identity,)))

    def _voice_began(self, room: Room) -> None:
        screened = room.voices.are_screened and self._voices.has_model and not self.listener.is_held
        self._voices.tracker.in_a_hurry = screened
        room.turns.voice_began(self.identity, screened=screened)

    def _notice(self, notice: Notice | VoicesHeard | RecognitionFailed) -> None:
        match notice:
            case VoiceBegan():
                self.trace.note("voice_began")
                self._act(self._voice_began)
            case VoicesHeard(matches):
                self.trace.note("voices_heard", voices=[match.number for match in matches])
                self._act(lambda room: room.turns.voices_heard(self.identity, list(map(_voice, matches))))
            case Caption(text):
                self.trace.note("heard", text)
                self._act(lambda room: room.turns.caption(self.identity, text))
            case TurnEnded(text, speech_ms, silence_ms, parts):
                stages = {"speech": speech_ms, "silence": silence_ms, "recognition": self.listener.recognition_ms}
                voices = [_voice(part.match, part.text) for part in parts]
                self.trace.note("turn_ended", text, ms=stages, voices=[voice.number for voice in voices])
                self._act(lambda room: room.turns.voice_ended(self.identity, text, stages, voices))
                if text:
                    self.trace.send()
            case RecognitionFailed():
                self._act(lambda room: room.trouble("recognition_failed", aloud=True))


def _voice(match: Match, text: str = "") -> packets.Voice:
    return packets.Voice(match.number, text, match.is_doubtful, match.is_background)
