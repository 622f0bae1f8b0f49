"""One job at one provider, for as long as a call, a dictation or a voice note lasts."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

from calls.speech.cloud.openai_api import Azure, Compatible, OpenAI
from calls.speech.cloud.plain_http import Deepgram, ElevenLabs
from calls.speech.cloud.service import Bill, Service
from voicehook.providers import Endpoint, Kind, ProviderFailed
from voicehook.refusal import Refusal

T = TypeVar("T")

# Holds the price of the most that a request can use, or refuses. On the way out, it charges the bill.
Pay = Callable[[tuple[int, ...]], AbstractAsyncContextManager[Bill]]

SERVICES: dict[Kind, Callable[[Endpoint], Service]] = {
    Kind.OPENAI: OpenAI,
    Kind.AZURE: Azure,
    Kind.ELEVENLABS: ElevenLabs,
    Kind.DEEPGRAM: Deepgram,
    Kind.COMPATIBLE: Compatible,
}


class Link:
    """After its first failure, which `lost` hears of, it sends nothing more."""

    def __init__(
        self, endpoint: Endpoint, model: str, pay: Pay, slow_s: float, lost: Callable[[Refusal], None]
    ) -> None:
        self.service, self.model, self.slow_s = SERVICES[endpoint.kind](endpoint), model, slow_s
        self.failure: Refusal | None = None
        self._pay, self._lost = pay, lost
        self._opening = asyncio.create_task(self.service.open())
        self._requests: set[asyncio.Task[Any]] = set()

    def start(self, request: Coroutine[None, None, T]) -> asyncio.Task[T]:
        """It runs to its end even if its result is no longer wanted: it is billed anyway, and keeps the connection."""
        task = asyncio.create_task(request)
        self._requests.add(task)
        task.add_done_callback(self._forget)
        return task

    @contextlib.asynccontextmanager
    async def paid(self, most: tuple[int, ...]) -> AsyncIterator[tuple[Bill, asyncio.Timeout]]:
        """A request whose outcome is unknown is charged in full, for the provider may well bill it."""
        await asyncio.shield(self._opening)
        if self.failure:
            raise self.failure
        try:
            async with self._pay(most) as bill:
                try:
                    with self.service.failures():
                        async with asyncio.timeout(self.slow_s) as deadline:
                            yield bill, deadline
                except ProviderFailed as failure:
                    if failure.did_no_work:
                        bill.used = (0,) * len(most)
                    raise
                except (AttributeError, TypeError) as error:  # an answer of another shape
                    raise ProviderFailed(self.service.endpoint.name, 200) from error
        except Refusal as refusal:
            if not self.failure:
                self.failure = refusal
                self._lost(refusal)
            raise

    async def close(self) -> None:
        """Once it returns, every request has been charged."""
        self.failure = self.failure or Refusal(410, "closed", "The work has ended.")
        for request in self._requests:
            request.cancel()
        opening, *_ = await asyncio.gather(self._opening, *self._requests, return_exceptions=True)
        if opening is None:
            await self.service.close()

    def _forget(self, request: asyncio.Task[Any]) -> None:
        self._requests.discard(request)
        if not request.cancelled():
            request.exception()  # `lost` has heard of it, whether or not anybody waits
