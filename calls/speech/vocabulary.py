"""Terms that steer recognition in one call."""

from collections.abc import Iterable


class Vocabulary:
    def __init__(self, terms: Iterable[str] = ()) -> None:
        self.terms = tuple(terms)
