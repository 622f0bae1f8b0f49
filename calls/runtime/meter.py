"""Charges a call to its account, beside the call and never in its way."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from django.conf import settings
from django.db import Error
from django.urls import reverse

from accounts.models import Account
from billing.limits import admit
from billing.models import EuroRate, Unit
from billing.prices import LOCAL, LOCAL_ITEMS, Rate, rate_for
from billing.tabs import Tab
from calls.models import Call
from calls.room.airtime import Airtime
from calls.room.purse import GOODBYE_S, Funds, Tariff
from calls.room.room import Room
from calls.runtime.database import in_database
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

RESERVE_S, RESERVE_EVERY_S = 60, 10
SHORTEST_CALL_S = GOODBYE_S + 2
REPORT_FREE_EVERY_S = 300


class SpeechRates(NamedTuple):
    recognition: Rate
    synthesis: Rate

    @classmethod
    def of(cls, account_id: int) -> "SpeechRates":
        return cls(*(rate_for(account_id, LOCAL, item, Unit.MILLISECONDS) for item in LOCAL_ITEMS))

    @property
    def most_per_second(self) -> int:
        return sum(rate.cost(1000) for rate in self)


def require_funds(account_id: int) -> None:
    if most_per_second := SpeechRates.of(account_id).most_per_second:
        admit(account_id, SHORTEST_CALL_S * most_per_second)


class Meter:
    def __init__(self, call: Call, airtime: Airtime, change: Callable[[], AbstractContextManager[Room]]) -> None:
        self._tab = Tab(call.account_id, call.origin)
        self._airtime, self._change = airtime, change
        self._rates: SpeechRates | None = None

    def start(self) -> None:
        self._task = asyncio.create_task(self._run())

    async def close(self) -> None:
        self._task.cancel()
        self._count()
        await self._write(self._tab.close)

    async def _run(self) -> None:
        try:
            self._rates = await in_database(SpeechRates.of, self._tab.account_id)
            await (self._keep_funded(self._rates) if self._rates.most_per_second else self._keep_reporting())
        except Exception:
            log.exception("Cannot meter %s", self._tab.origin)
            with self._change() as room:
                room.end("usage_unavailable")

    async def _keep_reporting(self) -> None:
        with self._change():
            self._airtime.start()
        while True:
            await asyncio.sleep(REPORT_FREE_EVERY_S)
            self._count()
            await self._write(self._tab.report)

    async def _keep_funded(self, rates: SpeechRates) -> None:
        top_up_url = settings.PUBLIC_URL + reverse("usage")
        tariff = Tariff(self._count, rates.most_per_second, await in_database(EuroRate.current), top_up_url)
        while True:
            funds = await self._reserve(RESERVE_S * rates.most_per_second)
            with self._change() as room:
                if not room.ended:
                    self._airtime.start()
                    room.purse.fund(tariff, funds)
            await asyncio.sleep(RESERVE_EVERY_S)

    async def _reserve(self, wanted: int) -> Funds:
        """While the database is away, the call goes on for as long as its last reservation covers."""
        try:
            standing = await in_database(self._tab.reserve, wanted, at_least=1)
        except Refusal as refusal:
            return Funds(0, refusal.reason)
        except Error:
            log.exception("Cannot reserve for %s", self._tab.origin)
            return Funds(self._tab.covered, "usage_unavailable")
        bound = "usage_unavailable" if standing.left is None else standing.bound
        return Funds(self._tab.covered, bound, standing.headroom, standing.free_left, standing.budget.wallet_microusd)

    def _count(self) -> int:
        self._airtime.count()
        if self._rates:
            self._tab.note(self._rates.recognition, self._airtime.heard_ms)
            self._tab.note(self._rates.synthesis, self._airtime.spoken_ms)
        return self._tab.cost

    async def _write(self, step: Callable[[], None]) -> None:
        def unless_deleted() -> None:
            if Account.objects.filter(pk=self._tab.account_id).exists():
                step()

        try:
            await in_database(unless_deleted)
        except Exception:
            log.exception("Cannot write what %s has used", self._tab.origin)
