"""Groups the model's two transcripts into passages. They arrive in fragments, and either may lag behind the other."""

import itertools
import math
from collections import deque
from dataclasses import dataclass
from typing import Literal

Side = Literal["person", "model"]

PAUSE_MS = 1200
MOST_OPEN_CHARS, MOST_OPEN_FRAGMENTS = 4000, 400
REMEMBERED_FRAGMENTS = 50


@dataclass(frozen=True)
class Fragment:
    text: str
    start_ms: int  # since the session began
    end_ms: int


@dataclass(frozen=True)
class Passage:
    id: str  # of its first fragment, so it stays the same as the passage grows or is split
    side: Side
    text: str
    start_ms: int
    end_ms: int


class _Track:
    def __init__(self) -> None:
        self.recent: deque[Fragment] = deque(maxlen=REMEMBERED_FRAGMENTS)
        self.open: list[Fragment] = []  # not in the record yet
        self.closed_count = 0


class Timeline:
    def __init__(self) -> None:
        self._tracks: dict[Side, _Track] = {"person": _Track(), "model": _Track()}

    def add(self, side: Side, fragment: Fragment) -> None:
        kept = Fragment(fragment.text[:MOST_OPEN_CHARS], fragment.start_ms, fragment.end_ms)
        self._tracks[side].open.append(kept)
        self._tracks[side].recent.append(kept)

    def is_full(self, side: Side) -> bool:
        fragments = self._tracks[side].open
        return len(fragments) >= MOST_OPEN_FRAGMENTS or sum(len(each.text) for each in fragments) >= MOST_OPEN_CHARS

    def passages(self, side: Side) -> list[Passage]:
        return [passage for passage, _ in self._grouped(side) if passage.text]

    def close(self, side: Side, until_ms: float = math.inf) -> list[Passage]:
        """Takes out the passages that were over by then."""
        track = self._tracks[side]
        over = list(itertools.takewhile(lambda group: group[0].end_ms <= until_ms, self._grouped(side)))
        count = sum(size for _, size in over)
        del track.open[:count]
        track.closed_count += count
        return [passage for passage, _ in over if passage.text]

    def _grouped(self, side: Side) -> list[tuple[Passage, int]]:
        """Each passage with the number of its fragments."""
        track, other = self._tracks[side], self._tracks["model" if side == "person" else "person"]
        fragments = track.open
        firsts = [at for at, each in enumerate(fragments) if not at or _are_apart(fragments[at - 1], each, other)]
        groups = []
        for first, after in itertools.pairwise([*firsts, len(fragments)]):
            text = "".join(each.text for each in fragments[first:after]).strip()
            span = fragments[first].start_ms, fragments[after - 1].end_ms
            groups.append((Passage(f"{side}-{track.closed_count + first}", side, text, *span), after - first))
        return groups


def _are_apart(before: Fragment, after: Fragment, other: _Track) -> bool:
    """By a pause, or by words of the other side in between. Talking over a passage does not split it."""
    gap_ms = after.start_ms - before.end_ms
    between = (before.end_ms <= each.start_ms and each.end_ms <= after.start_ms for each in other.recent)
    return gap_ms >= PAUSE_MS or (gap_ms > 0 and any(between))
