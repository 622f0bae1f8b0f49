"""Calls that outlive their server, which is a real process."""

import asyncio
import contextlib
import os
import re
import signal

import aiohttp
import psycopg
import pytest
from playwright.async_api import expect

from tests import processes
from tests.bench.stack import Stack
from tests.clients import Agent, Person, events_of, until
from tests.server.chromium import new_page, start_call, status_is, type_turn
from tests.server.public_client import joined_public_client

pytestmark = pytest.mark.xdist_group("restarts")


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as session:
        yield session


@pytest.fixture(scope="module")
def one_machine(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("one machine"), shared=False) as stack:
        stack.tokens = stack.start(accounts=4)
        yield stack


@pytest.fixture
def server(one_machine):
    if (server := one_machine.parts["server 1"]).process.poll() is not None:  # an earlier test has failed
        server.start()
    return server


def log_of(one_machine):
    return (one_machine.folder / "server1.log").read_text()


async def stop(process, how):
    process.send_signal(how)
    return await asyncio.to_thread(process.wait, 30)


async def acknowledged(phone, text):
    await phone.type(text)
    await until(lambda: any(line["text"] == text for line in phone.lines("user")))


async def ticket_for(person, call):
    return await person.ok("POST", f"/voice/calls/{call['callId']}/tickets")


async def waiting_events(agent, **query):
    events = []
    while (event := await agent.poll(**query))["type"] not in ("timeout", "ended"):
        events.append(event)
        query = {}
    return [event for event in events if event["type"] in ("user", "decision")]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
async def test_calls_go_on_after_a_restart_of_the_only_server(one_machine, server, http, how):
    tokens = one_machine.tokens.pop(), one_machine.tokens.pop()
    async with contextlib.AsyncExitStack() as before:
        person, other = (Person(http, server.url, token) for token in tokens)
        phone, others_phone = [await before.enter_async_context(each.calling()) for each in (person, other)]
        agent, listener = await phone.invite("Ada"), await phone.invite("Bob")
        others_agent = await others_phone.invite()
        await agent.do("status", doing="Moving the schema")
        await agent.do("show", kind="code", text="x = 1")
        answered = await agent.do("decide", question="Keep the index?")
        unanswered = await agent.do("decide", question="Which?", options=["A", "B"])
        await acknowledged(phone, "The password is swordfish.")
        fetched = await agent.next()
        await acknowledged(phone, "This one waits.")
        await acknowledged(others_phone, "Last words.")
        phone.playing = False
        say = await agent.say("Said after the restart.")
        await phone.data("delta.decide", {"id": answered["id"], "verdict": "yes"})
        await until(lambda: any(each.get("item", {}).get("verdict") for each in phone.topic("delta.decisions")))
        assert await stop(server.process, how) == (0 if how == signal.SIGTERM else -how)
        if how == signal.SIGTERM:
            assert (await until(lambda: phone.frames_of("ended")))[0]["reason"] == "reconnect"

    await asyncio.to_thread(server.start)
    turn, verdict = await waiting_events(agent, after=fetched["seq"])
    assert (turn["text"], verdict["id"], verdict["verdict"]) == ("This one waits.", answered["id"], "yes")
    assert await agent.say("Said after the restart.") == say  # as if its reply had been lost
    assert await agent.do("decide", question="Which?", options=["A", "B"]) == unanswered

    async with person.calling(await ticket_for(person, phone.call)) as back:
        back.skims = True
        await agent.status_of(say, "spoken")
        assert {peer["name"] for peer in back.topic("room.peers")[-1]["peers"]} > {"Delta", "Ada", "Bob"}
        assert [board["doing"] for board in back.topic("operator.status")] == ["Moving the schema"]
        assert [card["text"] for card in back.topic("operator.card")] == ["x = 1"]
        await back.data("delta.decide", {"id": unanswered["id"], "option": 1})
        assert (await agent.next("decision"))["option"] == 1
        await acknowledged(back, "And on we go.")
        assert (await agent.next())["seq"] > verdict["seq"]
        await back.hang_up()

    turns = ["The password is swordfish.", "This one waits.", "And on we go."]
    transcript = (await person.record(phone.call))["transcript"]
    assert [line["text"] for line in transcript if line["role"] == "user"] == turns
    assert [line["text"] for line in transcript if line["role"] == "operator"] == ["Said after the restart."]
    assert len(await person.ok("GET", "/questions")) == 0
    headers = listener.headers | {"Last-Event-ID": "0"}
    async with http.get(f"{server.url}/api/bridge/events", headers=headers) as stream:
        lines = [event["payload"] async for event in events_of(stream) if event.get("topic") == "transcript"]
    assert [line["text"] for line in lines if line["role"] == "user"] == turns

    await other.reserve()
    assert [turn["text"] for turn in await waiting_events(others_agent)] == ["Last words."]
    assert others_agent.answers[-1]["detail"] == "replaced"
    log = log_of(one_machine)
    assert not any(secret in log for secret in ("swordfish", *tokens, agent.key, phone.call["ticket"], "File "))


async def test_the_page_and_the_public_client_come_back_by_themselves(one_machine, server):
    async with contextlib.AsyncExitStack() as stack:
        page = await stack.enter_async_context(new_page())
        await page.goto(re.findall(r"http://\S+code=\S+", log_of(one_machine))[-1])
        call, typed = await start_call(page), page.get_by_placeholder("Type instead")
        client = await stack.enter_async_context(joined_public_client(server.url, call["inviteUrl"]))
        await type_turn(page, "Before it all.")
        assert (await client.next("user"))["text"] == "Before it all."

        await stop(server.process, signal.SIGTERM)
        await status_is(page, "The server is restarting. Your call will go on.")
        await asyncio.to_thread(server.start)
        await expect(page.get_by_role("status")).not_to_contain_text("restarting")
        server.process.send_signal(signal.SIGSTOP)
        await type_turn(page, "Into the void.")
        await stop(server.process, signal.SIGKILL)
        await status_is(page, "Reconnecting…")

        await asyncio.to_thread(server.start)
        await expect(typed).to_have_value("Into the void.")
        await typed.press("Enter")
        assert (await client.next("user"))["text"] == "Into the void."
        await expect(page.locator("#transcript .user .words")).to_have_text(["Before it all.", "Into the void."])
        assert (await client.run("say", "Still here."))["ok"]
        await expect(page.get_by_role("log")).to_contain_text("Still here.")


async def test_only_a_server_that_has_stopped_loses_its_call_and_then_it_changes_nothing(tmp_path, http):
    async with contextlib.AsyncExitStack() as stack:
        url, redis = stack.enter_context(processes.postgresql()), stack.enter_context(processes.redis_service())
        install = processes.Install(tmp_path, DATABASE_URL=url, REDIS_URL=redis.url)
        (token,) = install.tokens("one")
        first, second = (stack.enter_context(install.serving()) for _ in range(2))
        database = stack.enter_context(psycopg.connect(url, autocommit=True))
        phone = await stack.enter_async_context(Person(http, first.url, token).calling())
        agent = await phone.invite(url=second.url)

        def call_row(column):
            return database.execute(f"SELECT {column} FROM calls_call").fetchone()[0]

        redis.stop(signal.SIGKILL)
        await acknowledged(phone, "Without Redis.")
        waiting = asyncio.create_task(agent.next())
        await asyncio.to_thread(redis.start)
        assert (await waiting)["text"] == "Without Redis."
        with database.transaction():
            database.execute("SELECT 1 FROM calls_call FOR NO KEY UPDATE")
            await until(lambda: call_row("lease_until < clock_timestamp()"))
            await phone.type("With a slow database.")
            turn = await agent.next()
            assert turn["text"] == "With a slow database."
            assert len(phone.lines("user")) == 1
        await until(lambda: len(phone.lines("user")) == 2)
        assert call_row("term") == 1

        waiting = asyncio.create_task(Agent(http, first.url, agent.key).poll(50, after=turn["seq"]))
        while True:  # frozen in mid-transaction, it would keep its locks
            first.send_signal(signal.SIGSTOP)
            await asyncio.to_thread(os.waitpid, first.pid, os.WUNTRACED)
            if not database.execute("SELECT 1 FROM pg_locks WHERE locktype = 'transactionid'").fetchone():
                break
            first.send_signal(signal.SIGCONT)
            await asyncio.sleep(0.05)
        await phone.type("To the frozen server.")
        await agent.say("I am still in.")
        assert call_row("term") == 2
        first.send_signal(signal.SIGCONT)
        assert (await until(lambda: phone.frames_of("ended")))[0]["reason"] == "reconnect"

        person = Person(http, second.url, token)
        async with person.calling(await ticket_for(person, phone.call)) as back:
            await until(lambda: back.lines("operator"))
            await acknowledged(back, "To the new one.")
            assert "frozen" not in str(await waiting)
            assert await stop(second, signal.SIGTERM) == 0
        transcript = (await Person(http, first.url, token).record(phone.call))["transcript"]
        turns = [line["text"] for line in transcript if line["role"] == "user"]
        assert turns == ["Without Redis.", "With a slow database.", "To the new one."]
        assert (await Agent(http, first.url, agent.key).ok("GET", "/api/bridge/info"))["connected"]
