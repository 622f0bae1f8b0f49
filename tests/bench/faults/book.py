"""What the server has acknowledged, where each thing turned up, and where the two disagree."""

import itertools
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

# Where each kind of thing must turn up, once, if it was acknowledged. Acknowledged or not, none may turn up twice.
PLACES = {
    "turn": ("record", "agent"),
    "speech": ("record", "agent"),
    "task": ("record", "journal", "machine"),
    "question": ("list", "store"),
    "answer": ("store", "agent"),
    "afterthought": ("store",),  # an answer that came when the call was over
    "prompt": ("list", "ring"),  # the question of an agent in a terminal
    "choice": ("machine",),  # the answer to it
    "callback": ("ring",),
    "charge": ("ledger",),
}
MARK = re.compile(rf"\b(?:{'|'.join(PLACES)})\d+\b")


@dataclass
class Entry:
    kind: str
    whose: str
    at: float


class Book:
    """Each thing carries a mark, such as `turn17`, in its text."""

    def __init__(self):
        self.acknowledged, self.faults, self.endings = {}, [], Counter()
        self._sightings, self._complaints = defaultdict(set), []
        self.uptime_s = 0.0  # counts while a server and every other part is running. Patience goes by this clock
        self._numbers = itertools.count(1)

    def new_mark(self, kind):
        return f"{kind}{next(self._numbers)}"

    def acknowledge(self, mark, whose, kind=None, at=None):
        self.acknowledged.setdefault(mark, Entry(kind or mark.rstrip("0123456789"), whose, at or time.monotonic()))

    def saw(self, text, place, known_as=None):
        """`known_as` is the id of something that may be read again. Without it, each sighting is a delivery."""
        for position, mark in enumerate(MARK.findall(text)):
            self._sightings[mark, place].add((known_as, position) if known_as else object())

    def has_seen(self, mark, place):
        return bool(self._sightings.get((mark, place)))

    def note_fault(self, name):
        self.faults.append((time.monotonic(), name))

    def complain(self, problem, at=None):
        self._complaints.append(f"{problem}{self._faults_around(at or time.monotonic())}")

    def breaches(self):
        lost = [
            f"lost: {mark} never reached the {place}; acknowledged to {entry.whose}{self._faults_around(entry.at)}"
            for mark, entry in self.acknowledged.items()
            for place in PLACES[entry.kind]
            if not self.has_seen(mark, place)
        ]
        doubled = [
            f"doubled: {mark} reached the {place} {len(times)} times"
            + (f"; acknowledged to {entry.whose}{self._faults_around(entry.at)}" if entry else "")
            for (mark, place), times in self._sightings.items()
            if len(times) > 1
            for entry in [self.acknowledged.get(mark)]
        ]
        return [*lost, *doubled, *self._complaints]

    def _faults_around(self, moment):
        clock = time.strftime("%X", time.gmtime(time.time() - time.monotonic() + moment))
        near = [f"{name} {at - moment:+.1f} s" for at, name in self.faults if abs(at - moment) < 15]
        return f" at {clock} UTC ({', '.join(near) or 'no fault within 15 s'})"
