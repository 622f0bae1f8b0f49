"""The shipped server on a thread of the test process, so that tests can reach its database and its engine."""

import asyncio
import itertools
import logging
import socket
import threading
from concurrent import futures

import aiohttp
import pytest
import redis
from django.conf import settings
from django.core.cache import cache
from django.core.management import call_command
from django.db import connection

from accounts.actions import create_account, issue_token
from accounts.models import Token
from calls.runtime.engines import local_engine, warm_up
from calls.runtime.switchboard import switchboard
from tests.clients import Person
from tests.machine import Machine
from tests.server.ringing import hook, pager, running_worker, service, worker  # noqa: F401
from voicehook import server
from voicehook.database import in_database

numbers = itertools.count()


def on_server(job):
    return asyncio.run_coroutine_threadsafe(job, server.twisted_loop).result(60)


def readers_of(feed):
    """How many requests the server has parked on operators' inboxes, or on their streams."""
    rooms = list(switchboard.rooms.values())  # copies, because the server's thread may change these meanwhile
    return sum(getattr(box, feed).readers for live in rooms for box in list(live.mailboxes._boxes.values()))


def empty_cache():
    """On Redis, `clear` would take the channel layer's groups too, and news would be lost until they were rejoined."""
    if not settings.REDIS_URL:
        return cache.clear()
    with redis.from_url(settings.REDIS_URL) as store:
        return [store.delete(key) for key in store.scan_iter(cache.make_key("*"))]


@pytest.fixture(scope="session")
def url():
    call_command("migrate", verbosity=0)
    connection.close()
    asyncio.run(local_engine().voice("en"))._scales[[0, 2]] = 0  # the noise that makes each run sound different
    asyncio.run(warm_up())
    listener = socket.create_server(("127.0.0.1", 0))
    daphne = server.build(listener)
    thread = threading.Thread(target=daphne.run, daemon=True)
    thread.start()
    yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    # Ended rooms wait minutes for their agents, and soxr would report their resamplers as leaked.
    futures.wait([asyncio.run_coroutine_threadsafe(switchboard.close(), server.twisted_loop)], 5)
    server.twisted_loop.call_soon_threadsafe(daphne.stop)
    thread.join(10)


@pytest.fixture(autouse=True)
def calls_end_cleanly(url, caplog, request, monkeypatch):
    async def end_all():
        await asyncio.gather(*(live.end("hangup") for live in switchboard.rooms.values()))

    monkeypatch.setattr("calls.speech.pool.FULL_LOAD", float("inf"))  # a slow test machine is not a full one
    empty_cache()
    yield
    on_server(end_all())
    if not request.node.get_closest_marker("logs_errors"):
        assert [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR] == []


@pytest.fixture
async def http():
    connector, cookies = aiohttp.TCPConnector(limit=0), aiohttp.CookieJar(unsafe=True)
    async with aiohttp.ClientSession(connector=connector, cookie_jar=cookies) as session:
        yield session


@pytest.fixture
def new_person(url, http):
    async def make(kind=Token.Kind.PERSONAL, **options):
        account = await in_database(create_account, f"person{next(numbers)}", **options)
        person = Person(http, url, await in_database(issue_token, account, kind))
        person.account = account
        return person

    return make


@pytest.fixture
async def person(new_person):
    return await new_person()


@pytest.fixture
async def phone(person):
    async with person.calling() as phone:
        yield phone


@pytest.fixture
async def agent(phone):
    return await phone.invite()


@pytest.fixture
def new_machine(url, http):
    async def make(person):
        return Machine(http, url, await in_database(issue_token, person.account, Token.Kind.AGENT))

    return make


@pytest.fixture
async def machine(new_machine, person):
    return await new_machine(person)
