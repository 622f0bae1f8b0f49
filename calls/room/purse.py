"""Money in a call: its running cost, one warning, a goodbye while that can still be paid for, and then the end.

Amounts are micro-USD. A call whose speech costs nothing is never funded.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from calls.room.clock import Clock
from calls.room.delta.voice import DeltaVoice
from calls.room.effects import Outbox
from calls.room.floor import Floor
from calls.room.packets import Cost, LowBalance
from calls.room.parting import Parting
from calls.room.queue import SayQueue
from calls.room.roster import Roster

# What is left, in seconds at the highest rate, when the goodbye begins and when the call is cut.
GOODBYE_S, CUT_S = 8, 2
WARN_S = 300
SHORTEST_PAST_S, LONGEST_PAST_S = 30, 180  # from which the rate of spending is judged


@dataclass(frozen=True)
class Tariff:
    cost: Callable[[], int]  # so far
    most_per_second: int
    eur_per_usd: float | None
    topup_url: str


@dataclass(frozen=True)
class Funds:
    covered: int  # what the call may cost in all
    bound: str  # why it ends there
    left: int | None = None  # of the account, at this moment, like the next two
    free: int | None = None
    wallet: int | None = None


@dataclass
class Purse:
    _clock: Clock
    _outbox: Outbox
    _roster: Roster
    _floor: Floor
    _says: SayQueue
    _voice: DeltaVoice
    _parting: Parting
    _end: Callable[[str], None]
    _tariff: Tariff = field(init=False)
    _funds: Funds = field(init=False)
    _covered: int = 0
    _cost: int = 0
    _cost_when_funded: int = 0
    _model_cost: int = 0
    _earlier_cost: int = 0
    _eur_per_usd: float | None = None
    _past_costs: deque[int] = field(default_factory=lambda: deque(maxlen=LONGEST_PAST_S))
    _warning: str = ""

    def fund(self, tariff: Tariff, funds: Funds) -> None:
        if self._parting.is_final:
            return
        self._tariff, self._funds, self._cost_when_funded = tariff, funds, tariff.cost()
        self._eur_per_usd = tariff.eur_per_usd
        # A limit that is lowered meanwhile leaves the call enough of what it had to say goodbye.
        for_goodbye = min(self._covered, self._cost_when_funded + (GOODBYE_S - 1) * tariff.most_per_second)
        self._covered = max(funds.covered, for_goodbye)
        if not self._clock.is_set("purse"):
            self._check()

    def tell_cost(self) -> None:
        if self._clock.is_set("purse") and (cost := self._tariff.cost()) != self._cost:
            self._cost = cost
            self._outbox.send(self._running_cost(), self._roster.everyone)

    def tell_model_cost(self, total: int, eur_per_usd: float | None) -> None:
        """It is only shown, because each request to the language model reserves for itself."""
        if total != self._model_cost:
            self._model_cost, self._eur_per_usd = total, eur_per_usd
            self._outbox.send(self._running_cost(), self._roster.everyone)

    def carry_over(self, cost: int, eur_per_usd: float | None) -> None:
        """What the call had cost before it was revived. That has been charged, so it too is only shown."""
        self._earlier_cost, self._eur_per_usd = cost, eur_per_usd

    def replay(self, person: str) -> None:
        if self._cost or self._model_cost or self._earlier_cost:
            self._outbox.send(self._running_cost(), [person])

    def _check(self) -> None:
        self._clock.after(1, "purse", self._check)
        self.tell_cost()
        self._past_costs.append(self._cost)
        seconds_covered = (self._covered - self._cost) / self._tariff.most_per_second
        if seconds_covered < CUT_S:
            self._end(self._funds.bound)
        elif seconds_covered >= GOODBYE_S:
            self._warn_if_low()
            if self._warning and self._floor.is_free and not self._says.unfinished:  # or a turn would drop it
                self._voice.once(self._warning, even_if_strict=True)
        else:
            self._parting.insist(self._funds.bound, self._voice.phrases.line(f"goodbye_{self._funds.bound}"))

    def _warn_if_low(self) -> None:
        funds, since = self._funds, self._cost - self._cost_when_funded
        per_second = (self._cost - self._past_costs[0]) / max(len(self._past_costs), SHORTEST_PAST_S)
        if self._warning or funds.left is None or funds.left - since > WARN_S * per_second or not per_second:
            return
        self._warning = f"low_{funds.bound}"
        seconds = max(0, funds.left - since) / per_second
        free = None if funds.free is None else max(0, funds.free - since)
        wallet = None if funds.wallet is None else funds.wallet - max(0, since - (funds.free or 0))
        notice = LowBalance(
            kind="low_balance",
            text=self._voice.phrases.line(self._warning),
            minutes_left=math.ceil(seconds / 60),
            seconds_left=int(seconds),
            free_s=None if free is None else int(free / per_second),
            free_usd=_usd(free),
            free_eur=self._eur(free),
            balance_usd=_usd(wallet),
            balance_eur=self._eur(wallet),
            topup_url=self._tariff.topup_url,
        )
        self._outbox.send(notice, self._roster.everyone)

    def _running_cost(self) -> Cost:
        total = self._cost + self._model_cost + self._earlier_cost
        return Cost(_usd(total), self._eur(total), self._voice.mode)

    def _eur(self, microusd: int | None) -> float | None:
        rate = self._eur_per_usd
        return None if microusd is None or rate is None else _usd(round(microusd * rate))


def _usd(microusd: int | None) -> float | None:
    return None if microusd is None else microusd / 1_000_000
