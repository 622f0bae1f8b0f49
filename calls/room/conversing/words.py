"""The owner's words on their way out of the call.

An agent that has begun on half a sentence hears the rest only when it has finished. So spoken turns wait a moment
for more, and go as one.
"""

from dataclasses import dataclass, field, replace

from calls.room.clock import Clock
from calls.room.delta.voice import DeltaVoice
from calls.room.effects import Destination, HandOver, Outbox
from calls.room.floor import Floor
from calls.room.packets import Transcript
from calls.room.roster import Roster

GATHER_S = 1.2
ON_THEIR_WAY = ("queued", "pending")


@dataclass
class WordsMemory:
    destination: Destination | None = None
    gathered: list[Transcript] = field(default_factory=list)
    awaited: dict[str, list[Transcript]] = field(default_factory=dict)


@dataclass
class Words:
    _clock: Clock
    _outbox: Outbox
    _roster: Roster
    _floor: Floor
    _voice: DeltaVoice
    destination: Destination | None = None  # of those that are being gathered
    awaited: dict[str, list[Transcript]] = field(default_factory=dict)  # handed over, by key, until they arrive
    _gathered: list[Transcript] = field(default_factory=list)

    def add(self, line: Transcript, destination: Destination) -> Transcript:
        if self.destination != destination:
            self.hand_over()
        self.destination, line = destination, replace(line, receipt="queued")
        self._gathered.append(line)
        self._clock.after(0 if line.typed else GATHER_S, "gather", lambda: None)
        return line

    @property
    def are_complete(self) -> bool:
        is_talking = self._roster.owner and self._roster.owner.identity in self._floor.turns
        return bool(self._gathered) and not (self._clock.is_set("gather") or is_talking)

    def stop_gathering(self) -> None:
        self._clock.cancel("gather")

    def hand_over(self) -> None:
        if self.destination:
            self.awaited[self._gathered[0].id] = self._gathered
            self._emit(self.destination, self._gathered[0].id)

    def keep_unsent(self, destination: Destination, key: str, last_words: str) -> None:
        """Half an order can be worse than none, so a sentence that was broken off goes only into the journal."""
        self._emit(self.destination or destination, key, last_words, unsent=True)

    def note_receipt(self, key: str, receipt: str) -> None:
        lines = self.awaited.get(key, [])
        if not lines or lines[0].receipt == receipt:
            return
        self.awaited[key] = [replace(line, receipt=receipt) for line in lines]
        for line in self.awaited[key] if receipt in (*ON_THEIR_WAY, "held") else self.awaited.pop(key):
            self._outbox.send(line, self._roster.people)
        if receipt == "delivered":
            self._voice.speak(self._voice.phrases.line("relay_delivered"), fixed=True, aside=True)
        elif receipt not in ON_THEIR_WAY:
            self._voice.tell(f"relay_{receipt}")

    def remember(self) -> WordsMemory:
        return WordsMemory(self.destination, self._gathered, self.awaited)

    def restore(self, memory: WordsMemory) -> None:
        self.destination, self._gathered, self.awaited = memory.destination, memory.gathered, memory.awaited

    def _emit(self, destination: Destination, key: str, last_words: str = "", *, unsent: bool = False) -> None:
        text = " ".join([*(line.annotated or line.text for line in self._gathered), last_words]).strip()
        self._outbox.add(HandOver(destination, key, text, unsent))
        self.destination, self._gathered = None, []
