"""Several processes on one database."""

import asyncio
import collections
import multiprocessing
import os
import signal
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

import django
import pytest
import redis
from aiohttp import web
from aiohttp.test_utils import TestServer
from celery import Celery
from django.conf import settings

from billing.actions import top_up
from billing.limits import standing_of
from billing.models import Receipt, Report
from billing.tabs import Tab
from billing.tasks import settle_reports
from tests import processes
from tests.server import payers
from tests.server.spending import TOKENS, assert_books_balance, new_account
from voicehook.database import in_database

pytestmark = pytest.mark.xdist_group("money races")


def new_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), django.setup)


def run_in(process, *job):
    return asyncio.wrap_future(process.submit(*job))


@pytest.fixture(scope="module")
def two_processes(url):
    with new_process() as first, new_process() as second:
        yield first, second


@pytest.mark.parametrize(
    ("status", "outcome", "spent"),
    [(200, "NoneType", 900), (500, "ClientResponseError", 0), (202, "CancelledError", 0)],
)
async def test_of_twenty_requests_with_room_for_one_only_one_reaches_the_provider(
    two_processes, status, outcome, spent
):
    account = await in_database(new_account, limit_microusd=1500)
    everyone, seen = asyncio.Barrier(20), collections.Counter()

    async def provider(request):
        """It lets all start together, and is so slow that all have been admitted or refused before it answers."""
        seen[request.path] += 1
        await everyone.wait()
        return web.Response(status=status if request.path == "/work" else 200)

    app = web.Application()
    app.router.add_get("/{step}", provider)
    async with TestServer(app) as server:
        job = payers.buy_at_once, 10, account.pk, str(server.make_url("")).rstrip("/")
        first, second = await asyncio.gather(*(run_in(process, *job) for process in two_processes))
    assert seen["/work"] == 1
    assert collections.Counter(first + second) == {"monthly_limit": 19, outcome: 1}
    standing = await in_database(standing_of, account.pk)
    assert (standing.spent, standing.reserved, standing.headroom) == (spent, 0, 1500 - spent)


def account_with_reports():
    """Each of twenty totals is reported twice."""
    account = new_account(allowance_microusd=50)
    top_up(account.pk, 1000, by=account)
    tab = Tab(account.pk, "work")
    for total in range(10, 201, 10):
        tab.note(TOKENS, total)
        tab.report()
    repeats = list(Report.objects.filter(account=account).values())
    Report.objects.bulk_create(Report(**row | {"id": None}) for row in repeats)
    return account


def assert_charged_once(account):
    assert not Report.objects.filter(account=account).exists()
    assert [receipt.cost_microusd for receipt in Receipt.objects.filter(account=account)] == [10] * 20
    assert standing_of(account.pk).budget.wallet_microusd == 850
    assert_books_balance(account)


async def test_a_task_that_is_delivered_many_times_at_once_charges_once(two_processes):
    account = await in_database(account_with_reports)
    elsewhere = [run_in(process, settle_reports) for process in two_processes]
    await asyncio.gather(*elsewhere, *(in_database(settle_reports) for _ in range(3)))
    await in_database(assert_charged_once, account)


async def test_two_workers_settle_once_what_a_killed_one_left_though_redis_delivers_the_task_again():
    account = await in_database(account_with_reports)
    unsettled = Report.objects.filter(account=account)
    with new_process() as doomed, pytest.raises(BrokenExecutor):
        await run_in(doomed, payers.die_while_settling)
    assert await in_database(unsettled.count) == 40
    with processes.redis() as broker, new_process() as first, new_process() as second:
        workers = await asyncio.gather(*(run_in(process, payers.start_worker, broker) for process in (first, second)))
        try:
            with Celery(broker=broker, set_as_current=False) as sender, redis.from_url(broker) as store:
                async with asyncio.timeout(60):
                    while all(runs == b"1" for runs in store.hvals("runs")):
                        sender.send_task(settings.CELERY_BEAT_SCHEDULE["settle usage"]["task"], countdown=1)
                        await asyncio.sleep(0.5)
        finally:
            for worker in workers:
                os.kill(worker, signal.SIGKILL)
    await in_database(assert_charged_once, account)
