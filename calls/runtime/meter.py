"""Charges a call to its account, beside the call and never in its way."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

from accounts.models import VoiceSettings
from billing.limits import OverLimit, admit
from billing.models import Unit
from billing.prices import LOCAL, Rate, rate_for
from billing.tabs import Tab, Total
from calls.models import Call
from calls.room.airtime import Airtime
from calls.room.purse import CUT_S, GOODBYE_S, Funds
from calls.room.room import Room
from calls.runtime.funding import RESERVE_EVERY_S, RESERVE_S, SHORTEST_CALL_S, reserve, tariff_of, write
from calls.runtime.hiring import SPEECH_JOBS, Hire, Hires
from calls.runtime.till import Till
from voicehook.database import in_database
from voicehook.providers import Job
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

REPORT_FREE_EVERY_S = 300


class SpeechRates(NamedTuple):
    local: dict[Job, Rate]
    local_per_second: int
    most_per_second: int

    @classmethod
    def of(cls, account_id: int, hires: Mapping[Job, Hire]) -> "SpeechRates":
        local = {job: rate_for(account_id, LOCAL, job, Unit.MILLISECONDS) for job in SPEECH_JOBS}
        here = {job: rate.cost(1000) for job, rate in local.items()}
        most = sum(max(cost, hires[job].per_second if job in hires else 0) for job, cost in here.items())
        return cls(local, sum(here.values()), most)


def require_funds(preferences: VoiceSettings, language: str) -> None:
    hires = Hires.of(preferences, language)
    if unpriced := [refusal for refusal in hires.unavailable if isinstance(refusal, OverLimit)]:
        raise unpriced[0]
    if most_per_second := SpeechRates.of(preferences.pk, hires.by_job).most_per_second:
        admit(preferences.pk, SHORTEST_CALL_S * most_per_second)


class Meter:
    def __init__(
        self, call: Call, hires: Hires, airtime: Airtime, change: Callable[[], AbstractContextManager[Room]]
    ) -> None:
        self._tab = Tab(call.account_id, call.origin, is_billed=any(hire.per_second for hire in hires.by_job.values()))
        self.till = Till(self._tab, self._cover_requests)
        self._hired = dict(hires.by_job)
        self._hired_ms = dict.fromkeys(SPEECH_JOBS, 0)  # airtime that a provider bills, and local speech does not
        self._airtime, self._change = airtime, change
        self._rates: SpeechRates | None = None
        self._funded = asyncio.Event()
        self._bound, self._has_run_out = "usage_unavailable", False

    def count_as_local(self, job: Job) -> None:
        self._count()
        del self._hired[job]

    def totals(self) -> list[Total]:
        self._count()
        return self._tab.totals

    def start(self) -> None:
        self._task = asyncio.create_task(self._run())

    async def close(self) -> None:
        self._task.cancel()
        self._count()
        await write(self._tab, self._tab.close)

    async def _run(self) -> None:
        try:
            self._rates = await in_database(SpeechRates.of, self._tab.account_id, dict(self._hired))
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
            await write(self._tab, self._tab.report)

    async def _keep_funded(self, rates: SpeechRates) -> None:
        self._tariff = await in_database(tariff_of, self._count, rates.most_per_second)
        self._for_goodbye = CUT_S * rates.most_per_second + GOODBYE_S * rates.local_per_second
        while True:
            await self._renew()
            self._funded.set()
            await asyncio.sleep(RESERVE_EVERY_S)

    async def _renew(self) -> None:
        self._fund(await reserve(self._tab, RESERVE_S * self._tariff.most_per_second + self.till.held))

    def _fund(self, funds: Funds) -> None:
        if not self._has_run_out:
            self._bound, self._has_run_out = funds.bound, not funds.covered
            with self._change() as room:
                if not room.ended:
                    self._airtime.start()
                    room.purse.fund(self._tariff, funds)

    async def _cover_requests(self) -> None:
        """A request that the account cannot pay for begins the goodbye, which local speech then says."""
        await self._funded.wait()
        if self._is_short:
            await self._renew()
        if self._is_short:
            self._fund(Funds(0, self._bound))
            raise Refusal(402, self._bound, "The account cannot pay for more.")

    @property
    def _is_short(self) -> bool:
        return self._has_run_out or self._count() + self.till.held + self._for_goodbye > self._tab.covered

    def _count(self) -> int:
        self._airtime.count()
        for job, ms in zip(SPEECH_JOBS, (self._airtime.heard_ms, self._airtime.spoken_ms), strict=True):
            if job in self._hired:
                self._hired_ms[job] = ms
            elif self._rates:
                self._tab.note(self._rates.local[job], ms - self._hired_ms[job])
        return self._tab.cost
