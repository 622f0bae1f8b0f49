"""What the other processes of test_money_races.py do. They share the test's database."""

import asyncio
import os
import signal
import threading

import aiohttp
import redis
from celery.signals import task_success
from django.conf import settings
from django.db.models.signals import pre_delete

from billing.models import Report
from billing.tabs import Tab
from billing.tasks import settle_reports
from tests.server.spending import TOKENS
from voicehook import celery
from voicehook.database import in_database
from voicehook.refusal import Refusal


def buy_at_once(count, account_id, provider):
    async def buy(http):
        tab = Tab(account_id, "race")
        await http.get(f"{provider}/start")
        try:
            await in_database(tab.reserve, TOKENS.cost(1000))
            reply = await http.get(f"{provider}/work", raise_for_status=True)
            if reply.status == 202:  # it would go on for ever
                asyncio.current_task().cancel()
                await asyncio.Event().wait()
            tab.note(TOKENS, 900)
        except Refusal:
            await http.get(f"{provider}/refused")
            raise
        finally:
            await in_database(tab.close)

    async def buy_all():
        async with aiohttp.ClientSession() as http:
            results = await asyncio.gather(*(buy(http) for _ in range(count)), return_exceptions=True)
        return [getattr(result, "reason", type(result).__name__) for result in results]

    return asyncio.run(buy_all())


def die_while_settling():
    pre_delete.connect(lambda **_: os.kill(os.getpid(), signal.SIGKILL), Report, weak=False)
    settle_reports()


def start_worker(broker):
    """With no schedule. Redis soon takes back a task that waits here, and counts each run of one."""
    impatience = {"visibility_timeout": 0.1, "unacked_restore_interval": 0.1, "unacked_restore_throttle": 1}
    settings.CELERY_BROKER_URL, settings.CELERY_BROKER_TRANSPORT = broker, None
    settings.CELERY_BROKER_TRANSPORT_OPTIONS, settings.CELERY_BEAT_SCHEDULE = impatience, {}
    store = redis.from_url(broker)
    task_success.connect(lambda sender, **_: store.hincrby("runs", sender.request.id), weak=False)
    threading.Thread(target=celery.work, daemon=True).start()
    return os.getpid()
