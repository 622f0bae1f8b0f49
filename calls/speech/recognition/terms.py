"""Tells a programmer's terms from ordinary words."""

import gzip
import re

from calls.speech.store import DATA

LONGEST_TERM = 60  # characters

_ENGLISH = frozenset(gzip.decompress((DATA / "english_words.txt.gz").read_bytes()).split())
_ADDRESS = re.compile(r"://|@")
_NAME = re.compile(r"[^\W_]+(?:[_.'-]{1,2}[^\W_]+)*")
_CODE_SHAPE = re.compile(r"[a-z][A-Z]|[A-Z]{2}|\w_|\w\w\.[a-z]|[A-Za-z]\d")
_UNSAYABLE = re.compile(r"^v?\d|\d{4}|\d[a-z]+\d+[a-z]|^(?=\D*\d)[\da-f]{7,}$|^\w\.\w$")  # figures, hashes, "e.g"


def is_ordinary(word: str) -> bool:
    """Whether this is everyday English, which a recogniser spells well without help."""
    return word.lower().removesuffix("'s").encode(errors="replace") in _ENGLISH


def terms_in(text: str) -> list[str]:
    """The names and jargon in an agent's text, each once, in order. A path gives its parts; a link gives nothing."""
    names = [
        name.removesuffix("'s")
        for chunk in text.replace("’", "'").split()
        if not _ADDRESS.search(chunk)
        for name in _NAME.findall(chunk)
        if 1 < len(name) <= LONGEST_TERM and name.isascii() and not _UNSAYABLE.search(name)
    ]
    unusual = [name for name in names if len(name) > 1 and not all(map(is_ordinary, re.split(r"-+|\.\.", name)))]
    # Prose in another language is all unusual words, so there only its shape gives a term away.
    plain_count = sum(not _CODE_SHAPE.search(name) for name in unusual)
    foreign = plain_count > 3 and plain_count > 1.5 * (len(names) - len(unusual))
    return list(dict.fromkeys(name for name in unusual if _CODE_SHAPE.search(name) or (len(name) > 2 and not foreign)))
