import re
from collections.abc import Iterable

from calls.speech.terms import terms_in
from calls.speech.vocabulary import Vocabulary

MOST_LEARNED = 200


class Terms:
    """The words that steer recognition in a call: the person's own list, and the newest that agents used."""

    def __init__(self, own: Iterable[str]) -> None:
        self._own = tuple(own)
        self._learned: dict[str, None] = {}
        self._vocabulary: Vocabulary | None = None
        self._fixes: dict[str, str] = {}

    def add_fixes(self, fixes: dict[str, str]) -> None:
        """Mishearings that an agent has noticed, each with what was meant."""
        merged = self._fixes | {wrong.lower(): right for wrong, right in fixes.items()}
        self._fixes = dict(list(merged.items())[-MOST_LEARNED:])
        self.learn(fixes.values())

    def corrected(self, text: str) -> str:
        if not self._fixes:
            return text
        wrong = "|".join(map(re.escape, sorted(self._fixes, key=len, reverse=True)))
        return re.sub(rf"(?i)(?<!\w)(?:{wrong})(?!\w)", lambda heard: self._fixes.get(heard[0].lower(), heard[0]), text)

    def learn_from(self, text: str) -> None:
        self.learn(terms_in(text))

    def learn(self, terms: Iterable[str]) -> None:
        for term in terms:
            if self._learned.pop(term, "new") == "new":
                self._vocabulary = None
            self._learned[term] = None
            if len(self._learned) > MOST_LEARNED:
                del self._learned[next(iter(self._learned))]

    def vocabulary(self) -> Vocabulary:
        if self._vocabulary is None:
            self._vocabulary = Vocabulary([*self._own, *reversed(self._learned)])
        return self._vocabulary
