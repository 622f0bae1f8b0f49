"""What a running room stores beside its record, so that any server can revive it.

It is kept in parts, and each of an operator's events is a part of its own, so a write holds only what has changed.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from billing.ledger import costs_of, settle
from billing.models import EuroRate
from billing.tabs import Total, close_lost_tabs
from calls.actions import end_calls
from calls.models import Call, Memory
from calls.room.memory import RoomMemory, restore
from calls.room.room import Room
from calls.runtime.mailbox import MailboxMemory

log = logging.getLogger(__name__)

NUMBERS_A_TERM = 1_000_000

Changes = dict[str, str | None]  # JSON by its key, or none for a part to forget


@dataclass
class LiveMemory(RoomMemory):
    mailboxes: dict[str, MailboxMemory] = field(default_factory=dict)
    conversation: str = ""
    terms: list[str] = field(default_factory=list)
    usage: list[Total] = field(default_factory=list)


@dataclass
class Recalled:
    call: Call
    memory: LiveMemory
    stored: Mapping[str, str]
    cost: int = 0  # so far, in micro-USD
    eur_per_usd: float | None = None

    @property
    def numbered_after(self) -> int:
        return (self.call.term - 1) * NUMBERS_A_TERM

    def bring_back(self, room: Room, now: float) -> None:
        if self.call.is_revived:
            last_alive_at = min(self.call.lease_until.timestamp(), now)
            restore(room, self.memory, numbered_after=self.numbered_after, empty_since=last_alive_at)
            room.purse.carry_over(self.cost, self.eur_per_usd)
        else:
            room.people.await_first()
        room.outbox.take()  # everybody knows of these arrivals already
        for kept in self.memory.mailboxes.values():
            if kept.stream.has_been_read and not kept.ended and kept.identity in room.roster.operators:
                room.operators.streaming(kept.identity, 0)


def changed_parts(memory: LiveMemory, stored: dict[str, str]) -> Changes:
    """`stored` is brought up to date."""
    parts = {name: to_json(part).decode() for name, part in vars(memory).items()}
    changed = {name: part for name, part in parts.items() if stored.get(name) != part}
    stored.update(changed)
    return dict(changed)


def store(call: Call, changes: Changes) -> None:
    rows = [Memory(call=call, key=key, value=value) for key, value in changes.items() if value is not None]
    Memory.objects.bulk_create(rows, update_conflicts=True, unique_fields=["call", "key"], update_fields=["value"])
    if forgotten := [key for key, value in changes.items() if value is None]:
        call.memories.filter(key__in=forgotten).delete()


def recall(call: Call, stored: Mapping[str, str]) -> Recalled:
    """For a call that has just been taken. What its earlier server had used and not yet charged is charged now."""
    memory = LiveMemory(conversation=str(call.conversation_id or ""))
    try:
        if parts := {name: from_json(stored[name]) for name in vars(memory) if name in stored}:
            memory = TypeAdapter(LiveMemory).validate_python(parts)
    except ValidationError:
        log.exception("Cannot revive a call", extra={"call": call.pk})
        end_calls(Call.objects.filter(pk=call.pk), "server_lost")
        call.refresh_from_db(fields=["state", "reason", "ended_at"])
    if not call.is_revived or call.is_duplex:  # whose total only the provider knows
        return Recalled(call, memory, stored)
    close_lost_tabs(call.account_id, call.origin, memory.usage)
    settle(call.account_id)
    return Recalled(call, memory, stored, costs_of([call.origin]).get(call.origin, 0), EuroRate.current())
