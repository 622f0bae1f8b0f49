"""What Delta says and what it listens for, as data for each language."""

import functools
import re
import tomllib
from importlib import resources


def plain(text: str) -> str:
    """Speech as the patterns see it: lower case, with no punctuation."""
    return " ".join(re.findall(r"\w+", re.sub("['’]", "", text.casefold())))


class Phrases:
    def __init__(self, language: str) -> None:
        book = tomllib.loads(resources.files("calls.room").joinpath(f"phrasebooks/{language}.toml").read_text("utf-8"))
        self.language = language
        self._says: dict[str, str] = book["says"]
        self._hears = {name: re.compile("|".join(patterns)) for name, patterns in book["hears"].items()}

    def line(self, name: str, **fields: object) -> str:
        return self._says[name].format(**fields)

    def match(self, name: str, text: str) -> re.Match[str] | None:
        """Whether the whole of `text` is that phrase."""
        return self._hears[name].fullmatch(plain(text))


@functools.cache
def phrases_for(language: str) -> Phrases:
    return Phrases(language if language in ("en", "de") else "en")
