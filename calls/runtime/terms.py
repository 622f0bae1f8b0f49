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
            self._vocabulary = Vocabulary([*self._own, *self._learned])
        return self._vocabulary
