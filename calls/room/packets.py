"""What a room tells people and operators. Each class is one topic of the operator protocol."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

Json = dict[str, Any]
Role = Literal["user", "operator", "agent"]  # "agent" is Delta


def without_none(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True)
class Packet:
    topic: ClassVar[str]

    def payload(self) -> Json:
        return without_none(vars(self))


@dataclass(frozen=True)
class Transcript(Packet):
    topic = "transcript"
    id: str
    role: Role
    text: str  # of a say, only what was heard
    t: float
    speaker: str
    final: bool = True
    op: str | None = None
    unspoken: str | None = None
    annotated: str | None = None  # a turn with its cut-in mark


@dataclass(frozen=True)
class Speaking(Packet):
    topic = "transcript.live"
    phase: Literal["start", "end"]
    id: str
    role: Role
    speaker: str
    t: float
    op: str | None = None
    text: str | None = None
    interrupted: bool | None = None


@dataclass(frozen=True)
class SayStatus(Packet):
    topic = "operator.say_status"
    seq: int | str
    state: str
    spoken_chars: int
    owner: str
    reason: str | None = None
    text: str | None = None
    hint: str | None = None


@dataclass(frozen=True)
class Revise(Packet):
    topic = "operator.revise"
    owner: str
    text: str
    unspoken: list[str]
    new: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Notice(Packet):
    topic = "operator.notice"
    kind: str
    text: str


@dataclass(frozen=True)
class CallEnd(Packet):
    topic = "call_end"
    reason: str


@dataclass(frozen=True)
class Peers(Packet):
    topic = "room.peers"
    peers: list[Json]


@dataclass(frozen=True)
class Hearing(Packet):
    topic = "room.hearing"
    identity: str
    state: Literal["voice", "words", "nothing"]
