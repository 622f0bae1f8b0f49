"""Real processes are killed while five people each stand at another step between a finished task and a call."""

import asyncio
import contextlib
import signal
import sqlite3
from datetime import UTC, datetime

import aiohttp
import psycopg
import pytest

from tests import processes
from tests.clients import Person, until
from tests.machine import Machine
from tests.notifiers import PushService
from tests.pager import logged, paging, routes_are
from tests.telegram import Hang, stand_in

STEPS = ("done", "pushing", "ringing", "claimed", "accepted")
PUSHED = ("push", "sent", "")


class OneProcess:
    """The worker is a thread of the server, and its queue dies with it."""

    def __init__(self, folder, cleanup, **settings):
        self.install = processes.Install(folder, VOICEHOOK_PRIVATE_HOSTS="127.0.0.1", **settings)
        self.cleanup = cleanup

    def start(self):
        self.server = self.new_server()

    def new_server(self):
        return self.cleanup.enter_context(self.install.serving())

    async def stall(self, person):
        """No kill can be timed between the commit and the ring, so a switch keeps it there."""
        await person.ok("PUT", "/switches/voice", {"on": False})

    def kill_server(self):
        self.server.kill()
        self.server.wait()
        self.run_sql("UPDATE accounts_switches SET voice = true")
        self.end_pushes_leases()

    def end_pushes_leases(self):
        self.run_sql(f"UPDATE calls_dispatch SET due_at = {self.now()} WHERE due_at IS NOT NULL")

    def now(self):
        return f"'{datetime.now(UTC):%F %T.%f}'"

    def run_sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.install.data / "voicehook.sqlite3", 30)) as database, database:
            database.execute(statement)


class WithWorker(OneProcess):
    def __init__(self, folder, cleanup, **settings):
        for name, service in (("DATABASE_URL", processes.postgresql()), ("REDIS_URL", processes.redis())):
            settings[name] = cleanup.enter_context(service)
        super().__init__(folder, cleanup, **settings)

    def start(self):
        self.start_worker()
        super().start()

    def start_worker(self):
        command = (*self.install.command, "worker")
        self.worker = self.cleanup.enter_context(processes.running(*command, env=self.install.env))

    async def stall(self, person):
        self.worker.send_signal(signal.SIGSTOP)

    def kill_server(self):
        self.server.kill()
        self.server.wait()
        self.worker.send_signal(signal.SIGCONT)
        self.run_sql("UPDATE calls_telegrambot SET lease_until = now()")

    def kill_worker(self):
        self.worker.kill()
        self.worker.wait()
        self.end_pushes_leases()

    def now(self):
        return "now()"

    def run_sql(self, statement):
        with psycopg.connect(self.install.env["DATABASE_URL"]) as database:
            database.execute(statement)


@contextlib.asynccontextmanager
async def each_is_rung_once(system, http, tokens):
    """Whatever is killed and replaced inside."""
    async with contextlib.AsyncExitStack() as cleanup:
        people = {step: Person(http, system.server.url, token) for step, token in zip(STEPS, tokens, strict=True)}
        services = {step: await cleanup.enter_async_context(PushService().serving()) for step in STEPS}
        pager, terminals = await cleanup.enter_async_context(paging(people["ringing"])), {}
        for step, person in people.items():
            await services[step].subscribe(person)
            terminals[step] = await Machine(http, person.url, person.key).start(working=True)
            conversation_id = (await terminals[step].row(person))["id"].replace("-", "")
            system.run_sql(f"INSERT INTO calls_callback (conversation_id) VALUES ('{conversation_id}')")

        for step in STEPS[2:]:
            await terminals[step].finish("All done.")
        await pager.ring()
        rings = {step: await routes_are(people[step], PUSHED) for step in STEPS[2:]}
        await people["claimed"].reserve(ringId=rings["claimed"]["id"])
        # That claim would run out in half a minute, and no ring is to be missed on a slow machine.
        system.run_sql("UPDATE calls_ring SET expires_at = '2100-01-01 00:00:00' WHERE expires_at IS NOT NULL")
        call = await people["accepted"].reserve(ringId=rings["accepted"]["id"])
        assert (await (await people["accepted"].socket(call)).receive_json())["type"] == "ready"
        services["pushing"].answering.clear()
        await terminals["pushing"].finish("All done.")
        await services["pushing"].post()
        await system.stall(people["done"])
        await terminals["done"].finish("All done.")

        yield
        services["pushing"].answering.set()
        system.run_sql(f"UPDATE calls_call SET lease_until = {system.now()} WHERE state = 'reserved'")
        for person in people.values():
            person.url = system.server.url
        for step in STEPS[:-1]:
            await routes_are(people[step], PUSHED)
            ring = await logged(people[step], lambda ring: ring["state"] == "ringing")
            async with people[step].calling(ringId=ring["id"]) as phone:
                await phone.hang_up()
        for step, person in people.items():
            ring = await logged(person, lambda ring: ring["state"] == "accepted")
            assert len(await person.ok("GET", "/voice/rings")) == 1
            # Only a push whose answer was never read goes again, and it replaces the first on the device.
            pushes = [(post.headers["Topic"], post.content["id"]) for post in services[step].posts]
            assert set(pushes) == {(ring["id"].replace("-", ""), ring["id"])}
            assert len(pushes) == 1 or step == "pushing"


@contextlib.asynccontextmanager
async def a_request_reaches_telegram_once(system, telegram, http, token):
    bot, hang = await telegram.bind(Person(http, system.server.url, token)), Hang()
    bot.faults["sendMessage"] += [hang] * 100
    await (await Machine(http, system.server.url, token).start()).request("make deploy")
    await until(lambda: hang.began)
    yield
    bot.faults.clear()
    hang.released.set()
    asked, machine = await bot.showing("make deploy"), Machine(http, system.server.url, token)
    await asyncio.gather(bot.press(asked, "Allow"), machine.receive())
    await bot.showing("Allowed.\n\n✅")
    assert (len(bot.sent), bot.conflicts) == (2, 0)
    assert bot.token not in system.install.log.read_text()


@pytest.fixture
async def telegram():
    async with stand_in() as telegram:
        yield telegram


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def system(request, tmp_path, telegram):
    with contextlib.ExitStack() as cleanup:
        yield (system := request.param(tmp_path, cleanup, VOICEHOOK_TELEGRAM_URL=telegram.url))
    assert "File " not in system.install.log.read_text()


@pytest.mark.parametrize("system", [OneProcess], indirect=True)
async def test_whenever_the_only_process_dies_the_person_is_told_once(system, telegram, http):
    chatter, *tokens = system.install.tokens("chatter", *STEPS)
    system.start()
    async with (
        a_request_reaches_telegram_once(system, telegram, http, chatter),
        each_is_rung_once(system, http, tokens),
    ):
        system.kill_server()
        await asyncio.to_thread(system.start)


@pytest.mark.parametrize("system", [WithWorker], indirect=True)
@pytest.mark.slow
async def test_whenever_the_worker_or_one_of_two_servers_dies_the_person_is_told_once(system, telegram, http):
    chatter, *tokens = system.install.tokens("chatter", *STEPS, *(f"{step}2" for step in STEPS))
    system.start()
    async with a_request_reaches_telegram_once(system, telegram, http, chatter):
        rival = asyncio.create_task(asyncio.to_thread(system.new_server))  # which must leave the bot alone meanwhile
        async with each_is_rung_once(system, http, tokens[:5]):
            system.kill_worker()
            system.start_worker()
        await rival
        async with each_is_rung_once(system, http, tokens[5:]):
            system.kill_server()
            system.server = rival.result()
