"""Fixtures for tests in which it rings. Elsewhere no worker runs, and so nothing does."""

import functools
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from celery.worker import state
from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from calls.models import Call, Callback, Device, Dispatch, Ring, Webhook
from calls.rings import jobs, ringing, routes
from tests.notifiers import Hook, PushService
from tests.pager import paging
from voicehook.celery import app
from voicehook.database import in_database

QUEUE = "tests"


@pytest.fixture(scope="session")
def running_worker(url):
    app.loader.import_default_modules()
    options = {"pool_cls": "threads", "concurrency": 2, "without_mingle": True, "without_gossip": True}
    thread = threading.Thread(target=app.WorkController(queues=[QUEUE], **options).start, daemon=True)
    thread.start()
    yield
    state.should_stop = 0  # its exit code
    thread.join(10)


@pytest.fixture
def worker(running_worker, monkeypatch):
    monkeypatch.setattr(jobs, "app", SimpleNamespace(send_task=functools.partial(app.send_task, queue=QUEUE)))
    monkeypatch.setattr(settings, "PRIVATE_HOSTS", {"127.0.0.1"})
    yield
    for route in (Device, Webhook):  # or a later sweep would post to a port that another stand-in has by then
        route.objects.all().delete()


@pytest.fixture
async def pager(person, worker):
    async with paging(person) as pager:
        yield pager


@pytest.fixture
async def service(person, worker):
    async with PushService().serving() as service:
        await service.subscribe(person)
        yield service


@pytest.fixture
async def hook(person, worker):
    async with Hook().serving() as hook:
        hook.secret = (await in_database(routes.add_webhook, person.account, f"{hook.origin}/hook")).secret
        yield hook


def quiet_now():
    starts, ends = ((timezone.now() + timedelta(hours=hours)).time() for hours in (-1, 1))
    return {"on": True, "starts": starts, "ends": ends, "zone": "UTC"}


async def finish_task(person, terminal, result):
    """One that was given by voice."""
    await terminal.work()
    conversation_id = (await terminal.row(person))["id"]
    await in_database(Callback.objects.update_or_create, conversation_id=conversation_id, defaults={"due_at": None})
    await terminal.finish(result)


@transaction.atomic
def age(account, seconds):
    """Ages the account's rings, dispatches and ended calls, and does what the sweep would."""
    ringing.lock(account.pk)
    for rows, fields in (
        (Ring.objects.filter(account=account), ("sounds_at", "pushes_at", "expires_at", "ended_at")),
        (Call.objects.filter(account=account), ("ended_at",)),
        (dispatches := Dispatch.objects.filter(ring__account=account), ("due_at",)),
    ):
        rows.update(**{field: F(field) - timedelta(seconds=seconds) for field in fields})
    ringing.review(account.pk)
    for dispatch in dispatches:
        jobs.send(dispatch.pk)


async def let_pass(person, seconds):
    await in_database(age, person.account, seconds)
