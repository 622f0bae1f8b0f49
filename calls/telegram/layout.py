"""Text as Telegram takes it. Styles travel beside the text, so nothing in it is ever read as markup."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

PAGE_UNITS = 3600  # of the 4,096 that a message may have; the rest is kept for what became of it
GAP = "\n\n"
LIGHTS = {"permission": "🔴", "decision": "🟡", "finished": "🟢", "waiting_on": "⚪", "running": "🔵"}


class Block(NamedTuple):
    text: str
    style: str = ""  # the type of a Telegram message entity


class Choice(NamedTuple):
    label: str
    step: str  # what picking it does: see `Chat._pick`
    argument: str = ""


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def pages(blocks: Iterable[Block]) -> list[list[Block]]:
    filled: list[list[Block]] = []
    room = 0
    for block in blocks:
        for piece in filter(str.strip, _pieces(block.text)):
            if units(piece) > room:
                filled.append([])
                room = PAGE_UNITS
            filled[-1].append(Block(piece, block.style))
            room -= units(piece + GAP)
    return filled


def joined(blocks: list[Block]) -> tuple[str, list[tuple[str, int, int]]]:
    """The text, and each style with its offset and length."""
    styles, offset = [], 0
    for text, style in blocks:
        if style:
            styles.append((style, offset, units(text)))
        offset += units(text + GAP)
    return GAP.join(text for text, _ in blocks), styles


def _pieces(text: str) -> Iterator[str]:
    """Each fits a page, and ends with a line where it can."""
    while units(text) > PAGE_UNITS:
        fitting = text.encode("utf-16-le")[: 2 * PAGE_UNITS].decode("utf-16-le", "ignore")
        end = fitting.rfind("\n", len(fitting) // 2) + 1 or len(fitting)
        yield text[:end]
        text = text[end:]
    yield text
