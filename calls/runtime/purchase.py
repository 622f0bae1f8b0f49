"""Paid work that has no meter: a dictation, a voice note, or one request to a language model."""

import asyncio
import contextlib

from billing.tabs import LEASE, Tab
from calls.runtime.funding import write
from calls.runtime.hiring import Hire
from calls.runtime.till import Till
from calls.speech.cloud.link import Link
from voicehook.background import spawn
from voicehook.database import in_database
from voicehook.providers import ANSWER_WITHIN_S
from voicehook.refusal import Refusal


class Purchase:
    """A tab that reserves for each request, stays alive between them, and is closed however its work ends."""

    def __init__(self, account_id: int, origin: str, hire: Hire | None) -> None:
        self._tab, self._hire, self._total = Tab(account_id, origin, is_billed=bool(hire and hire.per_second)), hire, 0
        self._link: Link | None = None
        self.till = Till(self._tab, self._reserve)

    async def __aenter__(self) -> "Purchase":
        self._renewing = asyncio.create_task(self._keep_alive())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._renewing.cancel()
        await asyncio.shield(spawn(self._close()))

    @property
    def cost(self) -> int:
        return self._tab.cost

    def link(self, slow_s: float = ANSWER_WITHIN_S) -> Link | None:
        """To the speech provider, if there is one. It is closed before the tab, so that every request is charged."""
        if self._hire and not self._link:
            self._link = self._hire.link(self.till, slow_s)
        return self._link

    async def hold(self, total: int) -> None:
        self._total = total
        if total:
            await self._reserve()

    async def _reserve(self) -> None:
        await in_database(self._tab.reserve, max(self.till.held, self._total - self._tab.cost, 1))

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(LEASE.total_seconds() / 4)
            with contextlib.suppress(Refusal):  # the next request meets it too
                await (self._reserve() if self._tab.covered else in_database(self._tab.report))

    async def _close(self) -> None:
        if self._link:
            await self._link.close()
        await write(self._tab, self._tab.close)
