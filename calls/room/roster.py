"""Who is in the room."""

from dataclasses import dataclass

from calls.room.effects import Announce, Outbox
from calls.room.packets import HumanState, Json, Peers

DELTA = "delta"
HUMAN_KIND, VOICEBOT_KIND = 0, 4  # LiveKit's numbers, which operators' clients expect
LISTENING = HumanState(mic_muted=False, speaker_muted=False, away=False)


def _peer(identity: str, name: str, kind: int, attributes: dict[str, str], *, operator: bool = False) -> Json:
    return {
        "identity": identity,
        "name": name,
        "kind": kind,
        "kind_label": "agent" if kind == VOICEBOT_KIND else "standard",
        "attributes": attributes,
        "audio": not operator,
        "speaking": False,
        "operator": operator,
    }


@dataclass
class Person:
    identity: str
    name: str
    is_guest: bool = False
    state: HumanState = LISTENING

    @property
    def is_listening(self) -> bool:
        return not (self.state.speaker_muted or self.state.away)

    def as_peer(self) -> Json:
        attributes = {f"vh.{name}": str(int(is_set)) for name, is_set in self.state.payload().items()}
        return _peer(self.identity, self.name, HUMAN_KIND, attributes)


@dataclass
class Operator:
    identity: str
    label: str
    model: str = ""
    idle_timeout_s: float = 0  # 0: never
    seat: int | None = None  # its voice; a wish until it has joined
    user: str = ""
    emoji: str = ""
    active_until: float = 0

    def as_peer(self) -> Json:
        optional = {"vh.user": self.user, "vh.emoji": self.emoji}
        attributes = {"vh.role": "agent", "vh.name": self.label, "vh.model": self.model}
        attributes |= {name: value for name, value in optional.items() if value}
        return _peer(self.identity, self.label, HUMAN_KIND, attributes, operator=True)


class Roster:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self.people: dict[str, Person] = {}
        self.operators: dict[str, Operator] = {}

    @property
    def everyone(self) -> list[str]:
        return [*self.people, *self.operators]

    @property
    def owner(self) -> Person | None:
        return next((person for person in self.people.values() if not person.is_guest), None)

    @property
    def guests(self) -> set[str]:
        return {person.identity for person in self.people.values() if person.is_guest}

    @property
    def human_state(self) -> HumanState:
        """What holds for all the people."""
        states = [person.state.payload() for person in self.people.values()]
        return HumanState(**{name: bool(states) and all(s[name] for s in states) for name in LISTENING.payload()})

    @property
    def has_listeners(self) -> bool:
        return any(person.is_listening for person in self.people.values())

    @property
    def owner_listens(self) -> bool:
        return bool(self.owner and self.owner.is_listening)

    def peers(self, seen_by: str = "") -> list[Json]:
        members: list[Person | Operator] = [*self.people.values(), *self.operators.values()]
        others = [member.as_peer() for member in members if member.identity != seen_by]
        return [_peer(DELTA, "Delta", VOICEBOT_KIND, {}), *others]

    def put(self, member: Person | Operator) -> None:
        """Adds it, or tells everyone that it has changed."""
        known = member.identity in self.everyone
        if isinstance(member, Person):
            self.people[member.identity] = member
        else:
            self.operators[member.identity] = member
        self._announce("peer-updated" if known else "peer-joined", member)

    def remove(self, identity: str) -> None:
        self._announce(
            "peer-left", self.people.pop(identity) if identity in self.people else self.operators.pop(identity)
        )

    def _announce(self, change: str, member: Person | Operator) -> None:
        self._outbox.add(Announce(change, member.as_peer()))
        self._outbox.send(Peers(self.peers()), self.people)
