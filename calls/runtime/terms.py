import re
from collections.abc import Iterable

from calls.speech.recognition.terms import terms_in
from calls.speech.recognition.vocabulary import Vocabulary

MOST_LEARNED = 200


class Terms:
    """The words that steer recognition in a call: the person's own list, and the newest that agents used."""

    def __init__(self, own: Iterable[str]) -> None:
        self._own = tuple(own)
        self._learned: dict[str, None] = {}
        self._vocabulary: Vocabulary | None = None

    def learn_from(self, text: str) -> None:
        self.learn(terms_in(text))

    def learn(self, terms: Iterable[str]) -> None:
        for term in terms:
            if self._learned.pop(term, "new") == "new":
                self._vocabulary = None
            self._learned[term] = None
            if len(self._learned) > MOST_LEARNED:
                del self._learned[next(iter(self._learned))]

    @property
    def learned(self) -> list[str]:
        return list(self._learned)

    def vocabulary(self) -> Vocabulary:
        if self._vocabulary is None:
            self._vocabulary = Vocabulary([*self._own, *reversed(self._learned)])
        return self._vocabulary


class Fixes:
    """Mishearings that one agent has noticed. Only its own copy of a turn is corrected, never Delta's or another's."""

    def __init__(self) -> None:
        self.right: dict[str, str] = {}

    def add(self, fixes: dict[str, str]) -> None:
        merged = self.right | {wrong.lower(): right for wrong, right in fixes.items()}
        self.right = dict(list(merged.items())[-MOST_LEARNED:])

    def applied_to(self, text: str) -> str:
        if not self.right:
            return text
        wrong = "|".join(map(re.escape, sorted(self.right, key=len, reverse=True)))
        return re.sub(rf"(?i)(?<!\w)(?:{wrong})(?!\w)", lambda heard: self.right.get(heard[0].lower(), heard[0]), text)
