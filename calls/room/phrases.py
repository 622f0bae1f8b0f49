"""What Delta says and what it listens for, as data for each language."""

import functools
import re
import tomllib
from collections.abc import Sequence
from importlib import resources
from typing import Literal

from text_to_num import alpha2digit

Audience = Literal["page", "telephone", "third_party"]

LANGUAGES = ("en", "de")
LONGEST_PHRASE = 200  # characters; a longer turn is never a fixed phrase


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub("['’]", "", text.lower()))


class Phrases:
    def __init__(self, language: str, audience: Audience) -> None:
        book = tomllib.loads(resources.files("calls.room").joinpath(f"phrasebooks/{language}.toml").read_text("utf-8"))
        self.language = language
        self.common_words = frozenset(book["common_words"].split())
        self.plain_name = functools.lru_cache(maxsize=256)(self.plain)
        self.signs: dict[str, str] = book["signs"]
        self._says: dict[str, str] = book["says"] | book.get(f"says_to_{audience}", {})
        self._choices: dict[str, dict[str, str]] = book["choices"]
        self._hears = {name: list(map(self._compile, patterns)) for name, patterns in book["hears"].items()}

    def line(self, name: str, /, **fields: object) -> str:
        return self._says[name].format(**fields)

    def listed(self, items: Sequence[str]) -> str:
        return self.line("and", some=", ".join(items[:-1]), last=items[-1]) if len(items) > 1 else "".join(items)

    def plain(self, text: str) -> str:
        """Speech as the patterns see it: lower case, with no punctuation, and numbers as digits."""
        return " ".join(words_of(alpha2digit(text, self.language, 0)))

    def match(self, name: str, text: str) -> dict[str, str] | None:
        """If the whole of `text` is that phrase: its groups, with each choice turned into its key."""
        if len(text) > LONGEST_PHRASE:
            return None
        plain = self.plain(text)
        for pattern in self._hears[name]:
            if found := pattern.fullmatch(plain):
                return {group: self._key(group, said) for group, said in found.groupdict().items() if said}
        return None

    def hears(self, name: str, text: str) -> bool:
        return self.match(name, text) is not None

    def search(self, name: str, text: str) -> re.Match[str] | None:
        """Finds that phrase in the text as it is written."""
        return next(filter(None, (pattern.search(text) for pattern in self._hears[name])), None)

    def without_courtesy(self, text: str) -> str:
        for _ in ("before", "after"):
            if len(text) <= LONGEST_PHRASE and (courtesy := self.search("polite", text)):
                text = text[: courtesy.start()] + text[courtesy.end() :]
        return text

    def _compile(self, pattern: str) -> re.Pattern[str]:
        def choice(slot: re.Match[str]) -> str:
            return f"(?P<{slot[1]}>{'|'.join(self._choices[slot[1]].values())})"

        return re.compile(re.sub(r"(?<!\?P)<(\w+)>", choice, pattern), re.IGNORECASE)

    def _key(self, group: str, said: str) -> str:
        key = next((key for key, words in self._choices.get(group, {}).items() if re.fullmatch(words, said, re.I)), "_")
        return said if key == "_" else key


@functools.cache
def phrases_for(language: str, audience: Audience = "page") -> Phrases:
    return Phrases(language if language in LANGUAGES else "en", audience)


def seems_foreign(text: str, language: str) -> bool:
    """Whether it has clearly more of another language's common words than of this one's."""
    counts = {code: sum(word in phrases_for(code).common_words for word in words_of(text)) for code in LANGUAGES}
    return language in counts and max(counts.values()) >= counts[language] + 2
