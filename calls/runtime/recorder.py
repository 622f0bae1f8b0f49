"""Writes a call's record as it goes, without ever making the call wait."""

import asyncio
import logging
from collections.abc import Callable
from uuid import UUID

from django.db import Error, transaction
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_delay, wait_exponential

from calls.actions import end_calls, keep_lines
from calls.models import Call
from calls.room.effects import Keep
from calls.runtime.database import in_database

log = logging.getLogger(__name__)

GIVE_UP_S = 600


class Recorder:
    def __init__(self, call_id: UUID, on_trouble: Callable[[], None]) -> None:
        self._call_id, self._on_trouble = call_id, on_trouble
        self._unwritten: list[Keep] = []
        self._end_reason: str | None = None
        self._work = asyncio.Event()

    def keep(self, line: Keep) -> None:
        self._unwritten.append(line)
        self._work.set()

    def end(self, reason: str) -> None:
        self._end_reason = reason
        self._work.set()

    async def run(self) -> None:
        """Returns once the end of the call is stored."""
        end_reason = None
        while end_reason is None:
            await self._work.wait()
            self._work.clear()
            lines, self._unwritten, end_reason = self._unwritten, [], self._end_reason
            await AsyncRetrying(
                retry=retry_if_exception_type(Error),
                wait=wait_exponential(0.1, max=5),
                stop=stop_after_delay(GIVE_UP_S),
                before_sleep=self._report,
            )(in_database, self._write, lines, end_reason)

    @transaction.atomic
    def _write(self, lines: list[Keep], end_reason: str | None) -> None:
        call = Call.objects.filter(pk=self._call_id)
        if call.exists():  # an admin may have deleted it
            keep_lines(self._call_id, lines)
        if end_reason:
            end_calls(call, end_reason)

    def _report(self, attempt: RetryCallState) -> None:
        if attempt.attempt_number == 1 and attempt.outcome:
            log.error("Cannot store call %s", self._call_id, exc_info=attempt.outcome.exception())
            self._on_trouble()
