"""Writes a call's record and its room's memory as it goes, in one transaction, without ever making the call wait."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from django.db import Error, transaction
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_delay, wait_exponential

from calls.actions import end_calls, keep_lines
from calls.conversations import errands
from calls.conversations.questions import keep_decision
from calls.history.cards import keep_card
from calls.holding import Displaced, confirm_term
from calls.models import Call
from calls.room.effects import Errand, Keep, KeepCard, KeepDecision, Stored
from calls.runtime.memory import Changes, store
from voicehook.database import in_database
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

GIVE_UP_S = 600
PATIENCE_S = 5
GATHER_S = 0.05

Outcome = tuple[Errand, Refusal | None]


@dataclass
class _Batch:
    items: list[Stored] = field(default_factory=list)
    afterwards: list[Callable[[], None]] = field(default_factory=list)
    end_reason: str | None = None
    releases: bool = False
    is_done: asyncio.Event = field(default_factory=asyncio.Event)
    is_stored: bool = False


class Recorder:
    def __init__(
        self,
        call: Call,
        changes: Callable[[], Changes],
        on_trouble: Callable[[], None],
        on_outcome: Callable[[Outcome], None],
    ) -> None:
        self._call, self._changes, self._on_trouble, self._on_outcome = call, changes, on_trouble, on_outcome
        self._next = _Batch()
        self._work = asyncio.Event()
        self._gathering: asyncio.TimerHandle | None = None

    def keep(self, item: Stored) -> None:
        self._next.items.append(item)
        self._work.set()

    def note_change(self) -> None:
        """To the room's memory, when nobody waits for it."""
        self._gathering = self._gathering or asyncio.get_running_loop().call_later(GATHER_S, self._work.set)

    def once_stored(self, acknowledge: Callable[[], None]) -> None:
        self._next.afterwards.append(acknowledge)
        self._work.set()

    async def stored(self) -> None:
        """Returns once all that has happened so far would survive a crash."""
        batch = self._next
        self._work.set()
        await batch.is_done.wait()
        if not batch.is_stored:
            raise Displaced

    async def caught_up(self) -> None:
        """The same, but it gives up on a database that is down."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.stored(), PATIENCE_S)

    def end(self, reason: str) -> None:
        self._next.end_reason = reason
        self._work.set()

    def release(self) -> None:
        self._next.releases = True
        self._work.set()

    def close(self) -> None:
        """Nothing more will be stored."""
        self._next.is_done.set()

    async def run(self) -> None:
        """Returns once the end of the call is stored, or its release. Raises `Displaced` if another server has it."""
        while True:
            await self._work.wait()
            self._work.clear()
            if self._gathering:
                self._gathering.cancel()
            batch, self._next, self._gathering = self._next, _Batch(), None
            try:
                outcomes = await self._store(batch, self._changes())
                batch.is_stored = True
            finally:
                batch.is_done.set()
            for acknowledge in batch.afterwards:
                acknowledge()
            for outcome in outcomes:
                self._on_outcome(outcome)
            if batch.end_reason or batch.releases:
                return

    async def _store(self, batch: _Batch, changes: Changes) -> list[Outcome]:
        if not (batch.items or changes or batch.end_reason or batch.releases):
            return []
        outcomes: list[Outcome] = await AsyncRetrying(
            retry=retry_if_exception_type(Error),
            wait=wait_exponential(0.1, max=1),
            stop=stop_after_delay(GIVE_UP_S),
            before_sleep=self._report,
        )(in_database, self._write, batch, changes)
        return outcomes

    @transaction.atomic
    def _write(self, batch: _Batch, changes: Changes) -> list[Outcome]:
        call, outcomes = Call.objects.filter(pk=self._call.pk), []
        if not (record := call.first()):  # an admin has deleted it
            return []
        if lines := [item for item in batch.items if isinstance(item, Keep)]:
            keep_lines(record.pk, lines)
        for item in batch.items:
            if isinstance(item, KeepDecision):
                keep_decision(record, item.decision)
            elif isinstance(item, KeepCard):
                keep_card(record, item.card)
            elif not isinstance(item, Keep):
                outcomes.append((item, errands.attempt(record, item)))
        store(record, changes)
        if batch.end_reason:
            end_calls(call, batch.end_reason)
        confirm_term(self._call, releases=batch.releases)
        return outcomes

    def _report(self, attempt: RetryCallState) -> None:
        if attempt.attempt_number == 1 and attempt.outcome:
            log.error("Cannot store a call", exc_info=attempt.outcome.exception(), extra={"call": self._call.pk})
            self._on_trouble()
