"""Charges a live call. The clock decides how long it may go on, and only the provider's totals what it costs."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from billing.prices import Rate
from billing.tabs import Tab
from calls.models import Call
from calls.room.room import Room
from calls.runtime import funding
from voicehook.database import in_database


class DuplexMeter:
    def __init__(self, call: Call, rate: Rate, change: Callable[[], AbstractContextManager[Room]]) -> None:
        self._tab, self._rate, self._change = Tab(call.account_id, call.origin), rate, change
        self._per_second = rate.cost(1000)
        self._began_at: float | None = None
        self._ahead_s = 0.0  # of the provider's count over the clock's

    async def reserve(self) -> None:
        """Before the session opens. Refuses with 402 or 503."""
        if self._per_second:
            wanted, least = (seconds * self._per_second for seconds in (funding.RESERVE_S, funding.SHORTEST_CALL_S))
            self._tariff = await in_database(funding.tariff_of, self._expected_cost, self._per_second)
            await in_database(self._tab.reserve, wanted, at_least=least)

    def start(self) -> None:
        self._began_at = time.monotonic()

    def note(self, total_s: float) -> None:
        self._tab.note(self._rate, round(total_s * 1000))
        self._ahead_s += max(0, total_s - self._seconds)

    async def keep_funded(self) -> None:
        if not self._per_second:
            return
        while True:
            unreported = self._expected_cost() - self._tab.cost
            funds = await funding.reserve(self._tab, unreported + funding.RESERVE_S * self._per_second)
            with self._change() as room:
                if not room.ended:
                    room.purse.fund(self._tariff, funds)
            await asyncio.sleep(funding.RESERVE_EVERY_S)

    async def close(self, *, has_final_total: bool) -> None:
        is_in_doubt = self._began_at is not None and not has_final_total
        await funding.write(self._tab, self._tab.abandon if is_in_doubt else self._tab.close)

    @property
    def _seconds(self) -> float:
        return 0 if self._began_at is None else time.monotonic() - self._began_at + self._ahead_s

    def _expected_cost(self) -> int:
        return max(self._tab.cost, self._rate.cost(math.floor(self._seconds) * 1000))
