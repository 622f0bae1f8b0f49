"""Real processes are killed while five people each stand at another step between a finished task and a call."""

import contextlib
import sqlite3
from datetime import UTC, datetime

import aiohttp
import psycopg
import pytest

from tests import processes
from tests.clients import Person
from tests.machine import Machine
from tests.notifiers import PushService
from tests.pager import logged, paging, routes_are

STEPS = ("done", "pushing", "ringing", "claimed", "accepted")
PUSHED = ("push", "sent", "")


class OneProcess:
    """The worker is a thread of the server, and its queue dies with it."""

    def __init__(self, folder, cleanup, **settings):
        self.install = processes.Install(folder, VOICEHOOK_PRIVATE_HOSTS="127.0.0.1", **settings)
        self.cleanup, self.port = cleanup, processes.free_port()

    def start(self):
        self.server = self.cleanup.enter_context(self.install.serving(self.port))

    def kill(self):
        self.server.kill()
        self.server.wait()

    def run_sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.install.data / "voicehook.sqlite3", 30)) as database, database:
            database.execute(statement)


class WithWorker(OneProcess):
    def __init__(self, folder, cleanup):
        services = {"DATABASE_URL": processes.postgresql(), "REDIS_URL": processes.redis()}
        super().__init__(folder, cleanup, **{name: cleanup.enter_context(each) for name, each in services.items()})

    def start(self):
        self.worker = self.cleanup.enter_context(
            processes.running(*self.install.command, "worker", env=self.install.env)
        )
        super().start()

    def kill(self):
        self.worker.kill()
        self.worker.wait()
        super().kill()

    def run_sql(self, statement):
        with psycopg.connect(self.install.env["DATABASE_URL"]) as database:
            database.execute(statement)


@pytest.mark.parametrize("layout", [OneProcess, WithWorker])
async def test_whenever_the_server_and_the_worker_die_the_person_is_rung_once(layout, tmp_path):
    async with contextlib.AsyncExitStack() as cleanup:
        system = layout(tmp_path, cleanup)
        tokens = system.install.tokens(*STEPS)
        system.start()
        http = await cleanup.enter_async_context(aiohttp.ClientSession())
        people = {step: Person(http, system.server.url, token) for step, token in zip(STEPS, tokens, strict=True)}
        services = {step: await cleanup.enter_async_context(PushService().serving()) for step in STEPS}

        # No kill can be timed between the commit and the ring, so a switch keeps this one there.
        await people["done"].ok("PUT", "/switches/voice", {"on": False})
        services["pushing"].answering.clear()
        pager = await cleanup.enter_async_context(paging(people["ringing"]))
        for step, person in people.items():
            await services[step].subscribe(person)
            terminal = await Machine(http, person.url, person.key).start(working=True)
            conversation_id = (await terminal.row(person))["id"].replace("-", "")
            system.run_sql(f"INSERT INTO calls_callback (conversation_id) VALUES ('{conversation_id}')")
            await terminal.finish("All done.")
        await services["pushing"].post()
        await pager.ring()
        rings = {step: await routes_are(people[step], PUSHED) for step in STEPS[2:]}
        await people["claimed"].reserve(ringId=rings["claimed"]["id"])
        socket = await people["accepted"].socket(await people["accepted"].reserve(ringId=rings["accepted"]["id"]))
        assert (await socket.receive_json())["type"] == "ready"

        system.kill()
        now = f"'{datetime.now(UTC):%F %T.%f}{'+00' * (layout is WithWorker)}'"
        system.run_sql("UPDATE accounts_switches SET voice = true")
        # The leases of the dead would run out in half a minute, and no ring is to be missed on a slow machine.
        system.run_sql(f"UPDATE calls_dispatch SET due_at = {now} WHERE due_at IS NOT NULL")
        system.run_sql(f"UPDATE calls_call SET lease_until = {now}")
        system.run_sql("UPDATE calls_ring SET expires_at = '2100-01-01 00:00:00' WHERE expires_at IS NOT NULL")
        services["pushing"].answering.set()
        system.start()

        for step in STEPS[:-1]:
            await routes_are(people[step], PUSHED)
            ring = await logged(people[step], lambda ring: ring["state"] == "ringing")
            async with people[step].calling(ringId=ring["id"]) as phone:
                await phone.hang_up()
        for step, person in people.items():
            ring = await logged(person, lambda ring: ring["state"] == "accepted")
            assert len(await person.ok("GET", "/voice/rings")) == 1
            # A push whose answer was never read goes again, and replaces the first on the device.
            pushes = [(post.headers["Topic"], post.content["id"]) for post in services[step].posts]
            assert pushes == [(ring["id"].replace("-", ""), ring["id"])] * (2 if step == "pushing" else 1)
    assert "File " not in system.install.log.read_text()
