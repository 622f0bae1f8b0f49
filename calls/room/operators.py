"""Operators joining, speaking, and being taken out when they go quiet."""

import itertools
import math
from dataclasses import dataclass, field

from calls.room.allowance import Allowance
from calls.room.clock import Clock
from calls.room.decisions import Decisions
from calls.room.delta.voice import DeltaVoice
from calls.room.effects import Dismiss, Outbox
from calls.room.floor import Floor
from calls.room.packets import Json
from calls.room.queue import Mode, SayQueue
from calls.room.roster import Operator, Roster
from calls.room.say import Say
from calls.room.work import Works
from voicehook.refusal import Refusal

MOST_OPERATORS = 4
SEATS = MOST_OPERATORS + 1  # voices; one is Delta's
UNANNOUNCED_S = 3
STREAM_GONE_S = 60
ALIVE_FOR_S = 35


@dataclass
class Operators:
    _language: str
    _solo: bool  # the first operator and Delta have one voice
    _chosen_seat: int  # the voice that the person chose for Delta
    _clock: Clock
    _outbox: Outbox
    _roster: Roster
    _floor: Floor
    _says: SayQueue
    _works: Works
    _decisions: Decisions
    _voice: DeltaVoice
    _joins: Allowance = field(default_factory=lambda: Allowance(10, 60, "Joins"))
    say_numbers: "itertools.count[int]" = field(default_factory=lambda: itertools.count(1))
    _alive_until: dict[str, float] = field(default_factory=dict)

    def joined(self, operator: Operator) -> None:
        identity, is_new = operator.identity, operator.identity not in self._roster.operators
        self.seat(operator, self._joins)
        if is_new:
            self._clock.after(
                UNANNOUNCED_S, ("announce", identity), lambda: self._voice.line("joined", label=operator.label)
            )
        self._decisions.owner_joined(identity)

    def seat(self, operator: Operator, allowance: Allowance | None = None) -> None:
        identity = operator.identity
        others = [other for other in self._roster.operators.values() if other.identity != identity]
        if len(others) >= MOST_OPERATORS:
            raise Refusal(429, "room_full", f"{MOST_OPERATORS} agents are in this call already. One must leave first.")
        if allowance:
            allowance.spend(self._clock.now)
        self._forget(identity)
        earlier = self._roster.operators.get(identity)
        seats = [self._chosen_seat] * self._solo + [seat for seat in range(SEATS) if seat != self._chosen_seat]
        free = [seat for seat in seats if all(other.seat != seat for other in others)]
        wishes = (operator.seat, earlier.seat if earlier else None, free[0])
        operator.seat = next(seat for seat in wishes if seat in free)
        if self._solo and not others:
            self._voice.seat = operator.seat or 0
        if not earlier:
            self._voice.drop_remarks()
        self._roster.put(operator)
        self._works.open(operator, self._voice.phrases.line("joined_line", label=operator.label))
        self.active(identity)

    def left(self, identity: str, reason: str) -> None:
        """Its says are still spoken: the last is usually its goodbye. Its decisions stay open."""
        label = self._roster.operators[identity].label
        self.unseat(identity, reason)
        if not any(say.owner == identity for say in self._says.unfinished):
            self._voice.line("left", label=label)

    def unseat(self, identity: str, reason: str) -> None:
        self._forget(identity)
        self._works.close(identity)
        self._roster.remove(identity)
        self._outbox.add(Dismiss(identity, reason))
        self._voice.strict = self._voice.strict and bool(self._roster.operators)

    def active(self, identity: str, for_s: float = 0) -> None:
        operator = self._roster.operators[identity]
        operator.active_until = self._clock.now + for_s
        if limit_s := operator.idle_timeout_s:
            self._clock.after(for_s + limit_s, ("idle", identity), lambda: self.left(identity, "idle_timeout"))

    def streaming(self, identity: str, for_s: float) -> None:
        """A client that has used the event stream and then stays away has died."""
        self._clock.after(for_s + STREAM_GONE_S, ("stream", identity), lambda: self.left(identity, "idle_timeout"))

    def report_alive(self, identity: str, *, alive: bool) -> None:
        self._alive_until[identity] = self._clock.now + ALIVE_FOR_S * alive

    def unreachable(self) -> list[str]:
        """Their labels, if all operators have stopped reporting that they are alive. One that never did is alive."""
        operators = self._roster.operators
        if any(self._alive_until.get(identity, math.inf) > self._clock.now for identity in operators):
            return []
        return [operator.label for operator in operators.values()]

    def say(
        self,
        identity: str,
        seq: int | str,
        text: str,
        mode: Mode = "append",
        *,
        urgent: bool = False,
        emotion: Json | None = None,
        shape: Json | None = None,
    ) -> Say:
        operator, work = self._roster.operators[identity], self._works.of[identity]
        say = Say(f"say-{next(self.say_numbers)}", text, self._language, operator.label, identity, seq, urgent)
        say.seat, say.model, say.emotion, say.shape = operator.seat or 0, operator.model or None, emotion, shape
        self._says.add(say, mode)
        say.timings_ms |= self._floor.answered()
        work.said_at, work.last_say = self._clock.now, text
        self._clock.cancel(("announce", identity))
        self._decisions.owner_acted(identity)
        return say

    def _forget(self, identity: str) -> None:
        self._alive_until.pop(identity, None)
        for timer in ("announce", "idle", "stream"):
            self._clock.cancel((timer, identity))
