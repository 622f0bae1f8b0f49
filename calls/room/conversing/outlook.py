"""What a room is told of its owner's conversations. The record is the truth; this is its latest reading."""

from dataclasses import dataclass, field
from typing import Literal

from calls.room.packets import Json


@dataclass(frozen=True)
class Message:
    ordinal: int
    is_reply: bool
    text: str
    at: float = 0


@dataclass(frozen=True)
class Listed:
    """A conversation."""

    id: str
    label: str  # short enough to say often
    names: tuple[str, ...] = ()  # all that a person might call it; the first is its full name
    word: str = ""  # its state, in the call's language
    working: bool = False  # or waiting for its own helpers
    asks: bool = False  # its newest reply puts a question
    activity: str = ""
    takes_words: bool = True
    online: bool = True
    ended: bool = False
    stop_key: str = ""
    entry_count: int = 0
    callback: Literal["", "owed", "due"] = ""
    reply: Message | None = None  # the newest, if the call is turned to it or its callback is due

    @property
    def identity(self) -> str:
        return f"conversation:{self.id}"  # with a colon, which no joining operator's identity may have


@dataclass(frozen=True)
class Waiting:
    """A question that was not asked in this call."""

    id: str
    label: str
    text: str
    conversation: str | None = None
    is_permission: bool = False
    tool: str = ""
    options: tuple[str, ...] = ()
    descriptions: tuple[str, ...] = ()
    recommend: int | None = None
    context: str = ""
    at: float = 0

    def as_item(self) -> Json:
        """A card beside the call's own decisions, but with no number."""
        shown = {name: getattr(self, name) for name in ("id", "tool", "options", "descriptions", "recommend", "at")}
        kind = "permission" if self.is_permission else "decision"
        fields = {"kind": kind, "question": self.text, "context": self.context, "agent": self.label, "from": self.label}
        return {**shown, **fields, "state": "open", "revision": 0, "number": None}


@dataclass(frozen=True)
class Policy:
    hold_s: float | None = None  # none: the call never hangs up by itself
    silence_s: float | None = None
    may_ring: bool = False


@dataclass(frozen=True)
class Outlook:
    changed: tuple[Listed, ...] = ()
    questions: tuple[Waiting, ...] = ()  # all of them
    receipts: dict[str, str] = field(default_factory=dict)  # how the words with each key stand
    policy: Policy = Policy()
