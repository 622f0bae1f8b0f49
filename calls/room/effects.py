"""What a room asks the world to do."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from calls.room.conversing.outlook import Waiting
from calls.room.decision import Answer, Decision
from calls.room.delta.prompts import Prompt
from calls.room.packets import Card, Json, Packet, Transcript


@dataclass(frozen=True)
class Script:
    say_id: str
    text: str
    start: int  # characters that were heard before
    language: str
    seat: int  # which of the language's voices
    fixed: bool  # the same in every call, so worth remembering


@dataclass(frozen=True)
class Play:
    script: Script


@dataclass(frozen=True)
class Prepare:
    """This is likely to be played next."""

    script: Script


@dataclass(frozen=True)
class Hush:
    pass


@dataclass(frozen=True)
class Send:
    packet: Packet
    to: tuple[str, ...]  # identities
    sender: str | None = None


@dataclass(frozen=True)
class Announce:
    """An event for operators' streams that is not a packet, such as a peer's arrival."""

    type: str
    fields: Json


@dataclass(frozen=True)
class Keep:
    line: Transcript
    timings_ms: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class KeepDecision:
    decision: Decision


@dataclass(frozen=True)
class KeepCard:
    card: Card


@dataclass(frozen=True)
class Destination:
    conversation: str | None
    route: Literal["deliver", "supplement"] = "deliver"
    question: str | None = None  # which the words answer


@dataclass(frozen=True)
class HandOver:
    destination: Destination
    key: str
    text: str
    unsent: bool = False  # only for the journal


@dataclass(frozen=True)
class AnswerQuestion:
    question: Waiting
    answer: Answer


@dataclass(frozen=True)
class TurnedTo:
    conversation: str


@dataclass(frozen=True)
class OweCallback:
    conversation: str


@dataclass(frozen=True)
class ResultHeard:
    conversation: str


@dataclass(frozen=True)
class Recall:
    """Asks for a conversation's newest messages. A brief takes only the agent's."""

    conversation: str
    purpose: Literal["brief", "history"]
    count: int
    before: int | None = None


@dataclass(frozen=True)
class Think:
    """Asks the language model."""

    number: int
    prompt: Prompt


@dataclass(frozen=True)
class StopThinking:
    number: int


@dataclass(frozen=True)
class Dismiss:
    identity: str
    reason: str


@dataclass(frozen=True)
class End:
    reason: str


Errand = HandOver | AnswerQuestion | TurnedTo | OweCallback | ResultHeard  # changes to a conversation
Stored = Keep | KeepDecision | KeepCard | Errand
Effect = Play | Prepare | Hush | Send | Announce | Stored | Recall | Think | StopThinking | Dismiss | End


class Outbox:
    def __init__(self) -> None:
        self._effects: list[Effect] = []

    def add(self, effect: Effect) -> None:
        self._effects.append(effect)

    def send(self, packet: Packet, to: Iterable[str], sender: str | None = None) -> None:
        self.add(Send(packet, tuple(to), sender))

    def take(self) -> list[Effect]:
        effects, self._effects = self._effects, []
        return effects
