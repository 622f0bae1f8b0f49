"""What a room tells people and operators. Each class is one topic of the operator protocol."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

Json = dict[str, Any]
Role = Literal["user", "operator", "agent"]  # "agent" is Delta
CallMode = Literal["pipeline", "live"]


def without_none(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True)
class Packet:
    topic: ClassVar[str]

    def payload(self) -> Json:
        return without_none(vars(self))


@dataclass(frozen=True)
class Voice:
    """One voice's part of a turn."""

    number: int
    text: str = ""
    doubtful: bool = False  # that voice is only the nearest
    background: bool = False  # clearly not the microphone's main voice
    name: str | None = None

    def payload(self) -> Json:
        return {name: value for name, value in vars(self).items() if value}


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
    annotated: str | None = None  # a turn with its cut-in marks and voice tags
    typed: bool | None = None
    model: str | None = None
    addressed_to: list[str] | None = None  # names that the line called
    addressed_by: str | None = None
    wake: Json | None = None  # {scope, ids}: the operators that the line is for
    routed_by_delta: bool | None = None
    receipt: str | None = None  # of words for a conversation: queued, pending, delivered, held, unknown or failed
    earlier: bool | None = None  # said in a conversation before this call
    voices: tuple[Voice, ...] | None = None

    @property
    def has_other_voice(self) -> bool:
        return any(voice.background or voice.doubtful for voice in self.voices or ())

    def payload(self) -> Json:
        return super().payload() | ({"voices": [voice.payload() for voice in self.voices]} if self.voices else {})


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
class Progress(Packet):
    topic = "transcript.progress"
    id: str
    heard_chars: int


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
    verbatim: bool | None = None
    mode: str | None = None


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
class LowBalance(Notice):
    minutes_left: int
    seconds_left: int
    free_s: int | None
    free_usd: float | None
    free_eur: float | None
    balance_usd: float | None
    balance_eur: float | None
    topup_url: str

    def payload(self) -> Json:
        return dict(vars(self))


@dataclass(frozen=True)
class Cost(Packet):
    topic = "cost"
    usd: float | None
    eur: float | None
    mode: CallMode

    def payload(self) -> Json:
        return dict(vars(self))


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
    voice: Json | None = None  # once it is known whose it is


@dataclass(frozen=True)
class VoiceNames(Packet):
    topic = "voice.names"
    names: dict[str, str]


@dataclass(frozen=True)
class VoiceModes(Packet):
    topic = "voice.modes"
    listener: bool  # somebody's microphone is on
    speaker: bool  # says are heard
    tier: str  # `local`, or the kind of provider that does the speech


@dataclass(frozen=True)
class TraceShared(Packet):
    topic = "voice.trace"
    shared: bool


@dataclass(frozen=True)
class HumanState(Packet):
    topic = "room.human_state"
    mic_muted: bool
    speaker_muted: bool
    away: bool


@dataclass(frozen=True)
class Company(Packet):
    """The last person has gone, or one is back."""

    topic = "room.company"
    type: Literal["human_left", "human_rejoined"]
    grace_s: int | None = None


@dataclass(frozen=True)
class Heartbeat(Packet):
    topic = "agent.heartbeat"
    ts: float
    room: str
    probe: bool = False
    healthy: bool = True


@dataclass(frozen=True)
class StatusRequest(Packet):
    topic = "operator.status_request"
    text: str = "The person asked what you are doing. Send a fresh status now."


@dataclass(frozen=True)
class Board(Packet):
    topic = "operator.status"
    doing: str = ""
    open: tuple[str, ...] = ()
    done: tuple[str, ...] = ()
    faq: tuple[dict[str, str], ...] = ()
    sub: str | None = None  # a helper's name
    project: str | None = None
    emoji: str | None = None
    emoji_at: float | None = None
    op: str = ""
    speaker: str = ""
    at: float = 0

    @property
    def is_empty(self) -> bool:
        return not (self.doing or self.open or self.done or self.faq)


@dataclass(frozen=True)
class Activity(Packet):
    topic = "operator.activity"
    lines: tuple[str, ...]
    ts: float
    op: str
    speaker: str
    project: str | None = None


@dataclass(frozen=True)
class Card(Packet):
    topic = "operator.card"
    id: str
    seq: int
    kind: str
    title: str
    text: str
    at: float
    op: str
    url: str | None = None
    mime: str | None = None
    replay: bool | None = None
    age_s: int | None = None
    speaker: str = ""


@dataclass(frozen=True)
class Visual(Packet):
    topic = "vh.visual"
    turn: str
    speaker: str
    emotion: Json | None
    shape: Json | None

    def payload(self) -> Json:
        return {"v": 1, **vars(self)}


@dataclass(frozen=True)
class Arrange(Packet):
    """Version 2 has `cmd`; version 1 has `panel`. Opening or closing a panel is said in both."""

    topic = "delta.ui"
    via: Literal["voice", "agent"]
    cmd: str | None = None
    win: str | None = None
    state: str | None = None
    preset: str | None = None
    slot: str | None = None
    project: str | None = None
    panel: str | None = None
    open: bool | None = None
    large: bool | None = None
    id: str | None = None

    def payload(self) -> Json:
        return {"v": 2, **super().payload()} if self.cmd else super().payload()


@dataclass(frozen=True)
class DecisionChange(Packet):
    topic = "delta.decisions"
    op: Literal["reset", "upsert", "delete"]
    item: Json | None = None
    id: str | None = None


@dataclass(frozen=True)
class Verdict(Packet):
    topic = "operator.decision"
    id: str
    number: int
    verdict: str
    by: str
    text: str
    option: int | None = None
    answer: str | None = None
    changed: bool | None = None
    type: str = "decision"


@dataclass(frozen=True)
class Data(Packet):
    topic = "operator.data"
    id: str
    label: str
    from_identity: str
    to: str
    to_identities: list[str]
    kind: str
    ts: float
    content: Json  # `payload`, or where to fetch it

    def payload(self) -> Json:
        fields = super().payload()
        return {"type": "data", "from": fields.pop("label"), **fields.pop("content"), **fields}
