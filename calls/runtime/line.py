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
from calls.runtime.engines import local_engine
from calls.runtime.playback import Playback
from calls.runtime.terms import Terms
from calls.speech.audio import LINE_RATE_HZ, Samples
from calls.speech.engine import Ears
from calls.speech.listener import Listener, RecognitionFailed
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
        ears: Ears,
        patience_ms: int | None,
        terms: Terms,
    ) -> None:
        self.person, self.identity = person, person.identity
        self.listener = Listener(local_engine(), ears, patience_ms, terms.vocabulary, self._notice)
        self.outgoing: asyncio.Queue[Outgoing] = asyncio.Queue()
        self.closed = False
        self._change = change
        self._playback = Playback()

    @property
    def unplayed_s(self) -> float:
        return self._playback.unplayed_s(time.monotonic())

    def played(self, ms: float) -> None:
        self._playback.reported(ms / 1000, time.monotonic())

    def typed(self, text: str) -> None:
        self._act(lambda room: room.turns.typed(self.identity, text))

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
            self.outgoing.put_nowait(Ended(reason))

    def _act(self, action: Callable[[Room], object]) -> None:
        with self._change() as room:
            try:
                if not (self.closed or room.ended):
                    action(room)
            except Refusal as refusal:
                self.send(Send(packets.Notice(refusal.reason, refusal.detail), (self.identity,)))

    def _notice(self, notice: Notice | RecognitionFailed) -> None:
        match notice:
            case VoiceBegan():
                self._act(lambda room: room.turns.voice_began(self.identity))
            case Caption(text):
                self._act(lambda room: room.turns.caption(self.identity, text))
            case TurnEnded(text, speech_ms, silence_ms):
                stages = {"speech": speech_ms, "silence": silence_ms, "recognition": self.listener.recognition_ms}
                self._act(lambda room: room.turns.voice_ended(self.identity, text, stages))
            case RecognitionFailed():
                self._act(lambda room: room.trouble("recognition_failed", aloud=True))
