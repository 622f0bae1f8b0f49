"""What a room asks the world to do."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from calls.room.packets import Json, Packet, Transcript


@dataclass(frozen=True)
class Script:
    say_id: str
    text: str
    start: int  # characters that were heard before
    language: str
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
class PeerChanged:
    change: Literal["joined", "updated", "left"]
    peer: Json


@dataclass(frozen=True)
class Keep:
    line: Transcript
    timings_ms: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Dismiss:
    identity: str
    reason: str


@dataclass(frozen=True)
class End:
    reason: str


Effect = Play | Prepare | Hush | Send | PeerChanged | Keep | Dismiss | End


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
