"""Each language's words for signs, units and jargon, from data/spoken."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calls.speech.store import DATA

FOLDER = DATA / "spoken"


@dataclass(frozen=True, eq=False)
class Wording:
    """The tables that neutral.toml describes."""

    phrases: dict[str, str]
    lists: dict[str, list[str]]
    abbreviations: dict[str, str]
    signs: dict[str, str]
    code_signs: dict[str, str]
    units: dict[str, list[str]]
    currencies: dict[str, list[str]]
    ordinal_endings: dict[str, str]
    numbers: dict[str, str]
    words: dict[str, str]

    def phrase(self, name: str, **parts: object) -> str:
        return self.phrases[name].format(**parts)

    def ordinal(self, number: int, after: str = "") -> str:
        """From 1 to 31, with the ending that the word before it asks for."""
        return self.lists["ordinals"][number - 1] + self.ordinal_endings.get(after, "")


def _load(file: Path) -> Wording:
    neutral, own = (tomllib.loads(path.read_text("utf-8")) for path in (FOLDER / "neutral.toml", file))
    tables: dict[str, Any] = {name: table | own.get(name, {}) for name, table in neutral.items()}
    tables["lists"] = {name: words.split() for name, words in tables["lists"].items()}
    tables["words"] |= {word: "-".join(word.upper()) for word in tables["lists"]["spelled"]}
    return Wording(**tables)


WORDINGS = {file.stem: _load(file) for file in FOLDER.glob("*.toml")}


def wording_for(language: str) -> Wording:
    """`language` is a code such as `de`, `de-AT` or `de_DE`."""
    return WORDINGS.get(language.lower().replace("_", "-").partition("-")[0], WORDINGS["neutral"])
