"""What a room needs to go on in another process. Whatever is not here starts afresh, or is read from the record."""

import itertools
from dataclasses import dataclass, field, replace

from calls.room.conversing.words import WordsMemory
from calls.room.decisions import DecisionsMemory
from calls.room.packets import Board, Card, HumanState
from calls.room.people import DROPPED_WITH_OPERATOR_S
from calls.room.room import Room
from calls.room.roster import LISTENING, Operator
from calls.room.say import Say


@dataclass
class Seat:
    operator: Operator
    boards: list[Board]
    lines: list[str]
    project: str | None
    last_say: str


@dataclass
class RoomMemory:
    seats: list[Seat] = field(default_factory=list)
    says: list[Say] = field(default_factory=list)
    decisions: DecisionsMemory = field(default_factory=DecisionsMemory)
    cards: list[Card] = field(default_factory=list)
    words: WordsMemory = field(default_factory=WordsMemory)
    last_heard: str | None = None  # the operator that a turn with no name goes to
    persona: str = ""
    strict: bool = False
    told: list[str] = field(default_factory=list)
    owner_state: HumanState = LISTENING
    empty_until: float | None = None


def remember(room: Room) -> RoomMemory:
    """It shares objects with the room, so store it before the next change."""
    partner = room.conversing.partner
    seats = [
        Seat(replace(work.operator, active_until=0), [*work.boards.values()], work.lines, work.project, work.last_say)
        for identity, work in room.works.of.items()
        if not (partner.current and partner.current.identity == identity)
    ]
    return RoomMemory(
        seats,
        [say for say in room.says.unfinished if say.owner and not partner.is_result(say)],
        room.decisions.remember(),
        list(room.screen.cards),
        room.conversing.words.remember(),
        room.floor.partner,
        room.persona,
        room.delta.strict,
        sorted(room.delta.told),
        room.people.owner_state,
        room.clock.due_at("empty"),
    )


def restore(room: Room, memory: RoomMemory, *, numbered_after: int, empty_since: float) -> None:
    """Into a new room, before anyone joins. Its turns and says get numbers that no earlier room has used."""
    room.floor.numbers, room.operators.say_numbers, room.delta.numbers = (
        itertools.count(numbered_after + 1) for _ in range(3)
    )
    for seat in memory.seats:
        identity = seat.operator.identity
        room.operators.seat(seat.operator)
        room.works.restore(identity, seat.boards, seat.lines, seat.project, seat.last_say)
    for say in memory.says:
        say.is_held, say.inherited = False, True
        say.rewind_for_resuming()
        room.says.waiting.append(say)
    room.decisions.restore(memory.decisions)
    room.screen.cards.extend(memory.cards)
    room.conversing.words.restore(memory.words)
    if memory.last_heard:
        room.floor.turn_to(memory.last_heard)
    room.persona, room.delta.strict, room.people.owner_state = memory.persona, memory.strict, memory.owner_state
    room.delta.skip(*memory.told)
    room.people.await_return(memory.empty_until or empty_since + DROPPED_WITH_OPERATOR_S)
