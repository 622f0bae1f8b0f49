import itertools
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from calls.room.packets import CallMode
from calls.room.phrases import Phrases
from calls.room.queue import SayQueue
from calls.room.say import SENTENCE_BREAK, Say

CLOSE_FENCE = "\n```"


def sentences(*parts: str) -> str:
    return " ".join(part if part.endswith((".", "!", "?", ":")) else f"{part}." for part in parts if part)


def gist(text: str, most_chars: int) -> str:
    """Its first sentences."""
    if len(text) <= most_chars:
        return text
    stops = [stop.end() for stop in SENTENCE_BREAK.finditer(text, 0, most_chars)]
    return text[: stops[-1]].strip() if stops else text[:most_chars].rpartition(" ")[0]


@dataclass
class DeltaVoice:
    phrases: Phrases
    _says: SayQueue
    strict: bool = False  # it adds nothing of its own
    seat: int = 0
    on_remarks_dropped: Callable[[], None] = lambda: None
    mode: CallMode = "pipeline"
    numbers: "itertools.count[int]" = field(default_factory=lambda: itertools.count(1))
    told: set[str] = field(default_factory=set)

    def line(self, name: str, /, **fields: object) -> None:
        self.speak(self.phrases.line(name, **fields), fixed=not fields)

    def tell(self, name: str, /, **fields: object) -> Say | None:
        """A line that even strict mode must not swallow."""
        return self.speak(self.phrases.line(name, **fields), fixed=not fields, even_if_strict=True)

    def skip(self, *names: str) -> None:
        """These will not be said `once`."""
        self.told.update(names)

    def once(self, name: str, *, even_if_strict: bool = False) -> None:
        if name not in self.told:
            self.told.add(name)
            self.speak(self.phrases.line(name), fixed=True, even_if_strict=even_if_strict)

    def speak(
        self,
        text: str,
        *,
        fixed: bool = False,
        aside: bool = False,
        even_if_strict: bool = False,
        urgent: bool = False,
        language: str = "",
    ) -> Say | None:
        if not text or (self.strict and not even_if_strict):
            return None
        language = language or self.phrases.language
        say = Say(f"delta-{next(self.numbers)}", text, language, fixed=fixed, aside=aside, seat=self.seat)
        say.urgent = urgent
        self._says.add(say)
        return say

    def take_back(self, say: Say) -> None:
        self._says.take_back(lambda other: other is say)

    def drop_remarks(self) -> None:
        self._says.withdraw(None)
        self.on_remarks_dropped()

    def shortened(self, text: str, most_chars: int) -> str:
        """A code block that the cut falls in is closed, or it would swallow the remark."""
        start = gist(text, most_chars)
        closed = start + CLOSE_FENCE * (start.count("```") % 2)
        return text if start == text else f"{closed}\n\n{self.phrases.line('more_said')}"

    def lettered(self, options: Sequence[str]) -> str:
        pairs = zip(string.ascii_uppercase, options, strict=False)
        return "; ".join(self.phrases.line("option", letter=letter, option=text) for letter, text in pairs)

    def choices(self, label: str, options: Sequence[str], recommend: int | None) -> str:
        listed = self.phrases.line("options", options=self.lettered(options)) if options else ""
        advice = "" if recommend is None else self.phrases.line("recommended", label=label, option=options[recommend])
        return sentences(listed, advice)
