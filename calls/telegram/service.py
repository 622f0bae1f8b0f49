"""Each bot is run by one server at a time, under a lease, because Telegram allows it only one reader."""

import asyncio
import contextlib
import logging
from datetime import timedelta
from uuid import uuid4

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from calls.models import TelegramBot
from calls.telegram.runner import Runner
from voicehook import news
from voicehook.background import forever, spawn
from voicehook.database import in_database

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=20)


class Service:
    def __init__(self) -> None:
        # Without Redis there is only one server, which need not wait for the leases of its own last run.
        self.name = uuid4().hex if settings.REDIS_URL else "only"
        self.running: dict[tuple[object, ...], asyncio.Task[None]] = {}

    async def run(self) -> None:
        """Until the database fails, after which it could not know that its leases still hold."""
        try:
            async with news.listening(news.SERVERS) as unread:
                while True:
                    async with asyncio.timeout(LEASE.total_seconds() / 2):
                        bots = await in_database(self._lease)
                    await self._run_only(bots)
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(unread.get(), LEASE.total_seconds() / 4)
        finally:
            await self._run_only([])

    def _lease(self) -> list[TelegramBot]:
        now = timezone.now()
        in_use = TelegramBot.objects.filter(Q(chat_id__isnull=False) | Q(start_until__gt=now), account__is_active=True)
        if not in_use.exists():
            return []
        in_use.filter(Q(server=self.name) | Q(lease_until__lte=now)).update(server=self.name, lease_until=now + LEASE)
        return list(in_use.filter(server=self.name))

    async def _run_only(self, bots: list[TelegramBot]) -> None:
        wanted: dict[tuple[object, ...], TelegramBot] = {(b.pk, b.account_id, b.token, b.language): b for b in bots}
        over = [self.running.pop(key) for key, task in list(self.running.items()) if key not in wanted or task.done()]
        for task in over:
            task.cancel()
        for outcome in await asyncio.gather(*over, return_exceptions=True):
            if isinstance(outcome, Exception):
                log.error("A Telegram bot stopped, and is started again", exc_info=outcome)
        for key in wanted.keys() - self.running.keys():
            self.running[key] = spawn(Runner(wanted[key]).run())


def start() -> None:
    spawn(forever(Service().run))
