"""Puts a room's thoughts to its owner's language model, beside the call and never in its way."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager

from billing.models import EuroRate
from calls.models import Call
from calls.room.effects import Think
from calls.room.room import Room
from calls.runtime import call_agent
from calls.runtime.language_model import LanguageModel, Usage, hire_model
from voicehook.database import in_database
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)


class Thinker:
    def __init__(self, call: Call, change: Callable[[], AbstractContextManager[Room]]) -> None:
        self._call, self._change = call, change
        self._opening: asyncio.Task[LanguageModel] | None = None
        self._eur_per_usd: float | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._writing: dict[int, asyncio.Task[None]] = {}

    def open(self) -> asyncio.Task[LanguageModel]:
        """Early, so that the first answer does not wait for it, and again if the model could not be had."""
        if not self._opening or (self._opening.done() and self._opening.exception()):
            self._opening = asyncio.create_task(self._open())
        return self._opening

    def think(self, wish: Think) -> None:
        task = self._writing[wish.number] = asyncio.create_task(self._think(wish))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def stop(self, number: int) -> None:
        if task := self._writing.pop(number, None):
            task.cancel()

    async def close(self) -> None:
        """Once it returns, every request has been charged."""
        for number in list(self._writing):
            self.stop(number)
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._opening:
            (model,) = await asyncio.gather(self._opening, return_exceptions=True)
            if isinstance(model, LanguageModel):
                await model.aclose()

    async def _open(self) -> LanguageModel:
        hire = await in_database(lambda: hire_model(self._call.account))
        earlier = [] if self._call.brief else await in_database(call_agent.begin, self._call, hire.provider.chat_model)
        self._eur_per_usd = await in_database(EuroRate.current)
        with self._change() as room:
            room.consulting.remember(earlier)
        return LanguageModel(hire, self._call.account_id, self._call.origin)

    async def _think(self, wish: Think) -> None:
        def take(piece: str) -> None:
            with self._change() as room:
                if not room.ended:
                    room.thinking.wrote(wish.number, piece)

        usage = Usage()
        try:
            model = await asyncio.shield(self.open())
            await model.write(wish.prompt, take, usage)
        except Refusal as refusal:
            self._conclude(wish.number, refusal.detail)
        except Exception:
            log.exception("Cannot ask the language model of a call", extra={"call": self._call.pk})
            self._conclude(wish.number, "")
        else:
            self._conclude(wish.number, None)
        finally:
            if usage.input:
                self._tell_cost(model)
                await in_database(call_agent.count, self._call.account_id, usage)

    def _tell_cost(self, model: LanguageModel) -> None:
        with self._change() as room:
            if not room.ended:
                room.purse.tell_model_cost(model.spent, self._eur_per_usd)

    def _conclude(self, number: int, failure: str | None) -> None:
        self._writing.pop(number, None)
        with self._change() as room:
            if room.ended:
                return
            if failure is None:
                room.thinking.finished(number)
            else:
                room.thinking.failed(number, failure)
