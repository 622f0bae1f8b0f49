"""An agent's Markdown as clauses for a voice."""

import re
from dataclasses import dataclass

from calls.speech.respell import respell


@dataclass(frozen=True)
class Word:
    spoken: str  # what the voice gets, with its punctuation; may be several words
    end: int  # offset in the original text just past what this word stands for


@dataclass(frozen=True)
class Clause:
    words: tuple[Word, ...]
    pause_ms: int  # silence to add after it


def clauses(text: str, language: str, start: int = 0) -> list[Clause]:
    found: list[Clause] = []
    words: list[Word] = []
    for token in re.finditer(r"[^\s*`#\[\]]{1,40}", text):
        if token.end() > start and any(map(str.isalnum, token[0])):
            words.append(Word(respell(token[0], language), token.end()))
            if token[0][-1] in ".?!" or len(words) == 30:
                found.append(Clause(tuple(words), 150))
                words = []
    return [*found, Clause(tuple(words), 150)] if words else found
