"""How a colleague says one token of a programmer's text."""

import re


def respell(word: str, language: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", word).strip()
