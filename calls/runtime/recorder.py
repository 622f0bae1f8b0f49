"""Writes a call's record as it goes, without ever making the call wait."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from uuid import UUID

from django.db import Error, transaction
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_delay, wait_exponential

from calls.actions import end_calls, keep_lines
from calls.conversations import errands
from calls.conversations.questions import keep_decision
from calls.history.cards import keep_card
from calls.models import Call
from calls.room.effects import Errand, Keep, KeepCard, KeepDecision, Stored
from voicehook.database import in_database
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

GIVE_UP_S = 600
PATIENCE_S = 5

Outcome = tuple[Errand, Refusal | None]


class Recorder:
    def __init__(self, call_id: UUID, on_trouble: Callable[[], None], on_outcome: Callable[[Outcome], None]) -> None:
        self._call_id, self._on_trouble, self._on_outcome = call_id, on_trouble, on_outcome
        self._unwritten: list[Stored] = []
        self._written = asyncio.Event()
        self._end_reason: str | None = None
        self._work = asyncio.Event()

    def keep(self, item: Stored) -> None:
        self._unwritten.append(item)
        self._work.set()

    async def caught_up(self) -> None:
        """Waits until what has just been handed over is stored. A call does not wait for a database that is down."""
        if self._unwritten:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._written.wait(), PATIENCE_S)

    def end(self, reason: str) -> None:
        self._end_reason = reason
        self._work.set()

    async def run(self) -> None:
        """Returns once the end of the call is stored."""
        end_reason = None
        while end_reason is None:
            await self._work.wait()
            self._work.clear()
            items, self._unwritten, end_reason = self._unwritten, [], self._end_reason
            written, self._written = self._written, asyncio.Event()
            outcomes: list[Outcome] = await AsyncRetrying(
                retry=retry_if_exception_type(Error),
                wait=wait_exponential(0.1, max=5),
                stop=stop_after_delay(GIVE_UP_S),
                before_sleep=self._report,
            )(in_database, self._write, items, end_reason)
            written.set()
            for outcome in outcomes:
                self._on_outcome(outcome)

    @transaction.atomic
    def _write(self, items: list[Stored], end_reason: str | None) -> list[Outcome]:
        call, outcomes = Call.objects.filter(pk=self._call_id), []
        if record := call.first():  # an admin may have deleted it
            keep_lines(self._call_id, [item for item in items if isinstance(item, Keep)])
            for item in items:
                if isinstance(item, KeepDecision):
                    keep_decision(record, item.decision)
                elif isinstance(item, KeepCard):
                    keep_card(record, item.card)
                elif not isinstance(item, Keep):
                    outcomes.append((item, errands.attempt(record, item)))
        if end_reason:
            end_calls(call, end_reason)
        return outcomes

    def _report(self, attempt: RetryCallState) -> None:
        if attempt.attempt_number == 1 and attempt.outcome:
            log.error("Cannot store call %s", self._call_id, exc_info=attempt.outcome.exception())
            self._on_trouble()
