"""What has been said since the model last delegated. Each passage leaves once, or grows too old."""

import bisect
import math
from dataclasses import dataclass

from calls.room.duplex.timeline import Passage

MOST_CHARS, MOST_PASSAGES = 12_000, 100  # with their marks, less than the longest message to an agent
CONTEXT_CHARS = 400


@dataclass(frozen=True)
class Reply:
    """The person's words, and what the model had said just before. Without that, "yes, do it" means nothing."""

    passage: Passage
    context: str

    @property
    def annotated(self) -> str | None:
        return f'[after Delta said "{self.context}"] {self.passage.text}' if self.context else None


class Backlog:
    def __init__(self) -> None:
        self._passages: list[Passage] = []

    def add(self, passage: Passage) -> None:
        """An empty passage of the model stands for a say, which the agent needs no reminding of."""
        bisect.insort(self._passages, passage, key=lambda each: each.start_ms)
        del self._passages[:-MOST_PASSAGES]
        while sum(len(each.text) for each in self._passages) > MOST_CHARS:
            del self._passages[0]

    @property
    def waiting(self) -> list[Passage]:
        return [passage for passage in self._passages if passage.side == "person"]

    def take(self, from_ms: float = -math.inf) -> list[Reply]:
        """What the model said after the person's last words stays, as the context of their next."""
        replies, context = [], list[Passage]()
        earlier = [passage for passage in self._passages if passage.start_ms < from_ms]
        for passage in self._passages[len(earlier) :]:
            if passage.side == "person":
                said = " ".join(each.text for each in context).strip()[-CONTEXT_CHARS:]
                replies.append(Reply(passage, said.replace('"', "'")))
                context = []
            else:
                context = [*context, passage] if passage.text else []
        self._passages = earlier + context
        return replies
