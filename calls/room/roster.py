"""Who is in the room."""

from dataclasses import dataclass

from calls.room.effects import Outbox, PeerChanged
from calls.room.packets import Json, Peers

DELTA = "delta"
HUMAN_KIND, VOICEBOT_KIND = 0, 4  # LiveKit's numbers, which operators' clients expect


def _peer(identity: str, name: str, kind: int, attributes: dict[str, str], *, operator: bool = False) -> Json:
    return {
        "identity": identity,
        "name": name,
        "kind": kind,
        "kind_label": "agent" if kind == VOICEBOT_KIND else "standard",
        "attributes": attributes,
        "audio": not operator,
        "operator": operator,
    }


@dataclass
class Person:
    identity: str
    name: str

    def as_peer(self) -> Json:
        return _peer(self.identity, self.name, HUMAN_KIND, {})


@dataclass
class Operator:
    identity: str
    label: str
    model: str = ""
    idle_timeout_s: float = 0  # 0: never

    def as_peer(self) -> Json:
        attributes = {"vh.role": "agent", "vh.name": self.label, "vh.model": self.model}
        return _peer(self.identity, self.label, HUMAN_KIND, attributes, operator=True)


class Roster:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self.people: dict[str, Person] = {}
        self.operators: dict[str, Operator] = {}

    @property
    def everyone(self) -> list[str]:
        return [*self.people, *self.operators]

    def peers(self, seen_by: str = "") -> list[Json]:
        members: list[Person | Operator] = [*self.people.values(), *self.operators.values()]
        others = [member.as_peer() for member in members if member.identity != seen_by]
        return [_peer(DELTA, "Delta", VOICEBOT_KIND, {}), *others]

    def add(self, member: Person | Operator) -> None:
        known = member.identity in self.everyone
        if isinstance(member, Person):
            self.people[member.identity] = member
        else:
            self.operators[member.identity] = member
        self._announce(PeerChanged("updated" if known else "joined", member.as_peer()))

    def remove(self, identity: str) -> None:
        member = self.people.pop(identity, None) or self.operators.pop(identity)
        self._announce(PeerChanged("left", member.as_peer()))

    def _announce(self, change: PeerChanged) -> None:
        self._outbox.add(change)
        self._outbox.send(Peers(self.peers()), self.people)
