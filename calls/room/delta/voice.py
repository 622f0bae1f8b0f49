import itertools
from dataclasses import dataclass, field

from calls.room.phrases import Phrases
from calls.room.queue import SayQueue
from calls.room.say import Say


def sentences(*parts: str) -> str:
    return " ".join(part if part.endswith((".", "!", "?", ":")) else f"{part}." for part in parts if part)


@dataclass
class DeltaVoice:
    phrases: Phrases
    _says: SayQueue
    strict: bool = False  # it adds nothing of its own
    seat: int = 0
    _numbers: "itertools.count[int]" = field(default_factory=lambda: itertools.count(1))
    _told: set[str] = field(default_factory=set)

    def line(self, name: str, /, **fields: object) -> None:
        self.speak(self.phrases.line(name, **fields), fixed=not fields)

    def once(self, name: str, *, even_if_strict: bool = False) -> None:
        if name not in self._told:
            self._told.add(name)
            self.speak(self.phrases.line(name), fixed=True, even_if_strict=even_if_strict)

    def speak(self, text: str, *, fixed: bool = False, aside: bool = False, even_if_strict: bool = False) -> None:
        if text and (even_if_strict or not self.strict):
            say_id = f"delta-{next(self._numbers)}"
            self._says.add(Say(say_id, text, self.phrases.language, fixed=fixed, aside=aside, seat=self.seat))

    def drop_remarks(self) -> None:
        self._says.withdraw(None)
