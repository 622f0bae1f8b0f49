"""One summary, in place of everything that went unsaid while nobody was listening."""

from dataclasses import dataclass, field

from calls.room.clock import Clock
from calls.room.delta.deciding import Deciding
from calls.room.delta.voice import DeltaVoice, gist, sentences
from calls.room.queue import SayQueue
from calls.room.work import Works

SHORT_ABSENCE_S = 60
GIST_CHARS = 240
MOST_ITEMS = 3


@dataclass
class CatchingUp:
    _clock: Clock
    _says: SayQueue
    _works: Works
    _deciding: Deciding
    _voice: DeltaVoice
    _since: float | None = None
    _done_before: set[str] = field(default_factory=set)
    _waiting_before: str = ""

    def stopped_listening(self) -> None:
        self._says.set_back()
        if self._since is None:
            self._since, self._waiting_before = self._clock.now, self._deciding.count_waiting()
            self._done_before = {item for work in self._works.of.values() for item in work.board.done}

    def listening_again(self) -> None:
        if self._since is None:
            return
        phrases, is_short = self._voice.phrases, self._clock.now - self._since < SHORT_ABSENCE_S
        self._since = None
        self._voice.drop_remarks()
        missed = self._says.drop("muted")
        newest = {say.speaker: say.text for say in missed}
        parts = [phrases.line("said", label=label, text=gist(text, GIST_CHARS)) for label, text in newest.items()]
        for work in self._works.of.values():
            if done := [item for item in work.board.done if item not in self._done_before][-MOST_ITEMS:]:
                parts.append(phrases.line("finished", label=work.operator.label, text=phrases.listed(done)))
        told = parts[:1] if is_short else parts
        if (
            len(told) < len(parts)
            or len(missed) > len(newest)
            or any(gist(t, GIST_CHARS) != t for t in newest.values())
        ):
            told.append(phrases.line("more_said"))
        if (waiting := self._deciding.count_waiting()) != self._waiting_before or (told and not is_short):
            told.append(waiting)
        if any(told):
            self._voice.speak(sentences(phrases.line("while_away"), *told), even_if_strict=bool(missed))
