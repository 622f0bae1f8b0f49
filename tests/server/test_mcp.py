import asyncio
import contextlib
import json

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from accounts.actions import issue_token
from accounts.models import Token
from calls.operators.mcp import tools
from tests.clients import Api, until
from tests.server.conftest import readers_of
from tests.sound import said, word_errors
from voicehook.database import in_database

ACCEPT = {"Accept": "application/json, text/event-stream"}


class Tools:
    def __init__(self, client):
        self.client, self.session = client, {}

    async def attempt(self, tool, **arguments):
        return await self.client.call_tool(tool, self.session | arguments)

    async def __call__(self, tool, **arguments):
        result = await self.attempt(tool, **arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        if "session" in result.structured_content:
            self.session = {"session": result.structured_content["session"]}
        return result.structured_content


@contextlib.asynccontextmanager
async def connected(url, token="", **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=90) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
    ):
        yield Tools(client)


@pytest.fixture(params=["auto", "legacy"])
def mode(request):
    return request.param


async def test_from_create_call_to_a_spoken_answer(person, mode):
    token = await in_database(issue_token, person.account, Token.Kind.AGENT)
    async with connected(person.url, token, mode=mode) as use:
        made = await use("create_call")
        assert made["human_url"] in made["share_text"]
        assert "Sign in" in await Api(person.http, "").ok("GET", made["human_url"])
        invite = {"invite_url": made["operator_invite_url"], "label": "Ada", "greet": False}
        assert (await use("join", **invite, timeout=0))["status"] == "waiting_for_human"

        joining = asyncio.create_task(use("join", **invite))
        async with person.calling() as phone:
            assert (await joining)["room"] == made["room"]
            await phone.speak(said("libri-3005-163389-0007"))
            assert word_errors("you didn't want to come", (await use("next"))["text"]) == 0
            phone.audible_at.clear()
            await use("say", text="I did, truly.", emotion="joy")
            assert (await until(lambda: phone.lines("operator")))[0]["text"] == "I did, truly."
            assert phone.audible_at
        assert (await use("next"))["type"] == "human_left"
        assert (await use("leave"))["type"] == "leaving"


async def test_every_tool_is_described_and_reaches_its_operation(phone, agent):
    async with connected(agent.url) as use:
        for tool in (await use.client.list_tools()).tools:
            assert len(tool.description) > 40
            assert ("session" in tool.input_schema["properties"]) == (
                tool.name not in ("create_call", "join", "phone_call")
            )
        await use("join", invite_url=phone.call["inviteUrl"], name="Ada")
        await use("status", doing="Testing", emoji="🧪")
        await use("activity", text="Running it all")
        await use("decide", question="Merge?", context="It is green.")
        await use("show", text="https://example.org/", kind="link")
        await use("ui", cmd="layout", preset="thirds")
        await use("send_data", to="Tester", kind="text", payload="psst")
        await use("add_vocab", terms=["Voicehook"])
        assert (await use("name_voices", names={}))["names"] == {}
        assert (await use("decisions"))["open"][0]["mine"]
        assert (await agent.next("data"))["payload"] == "psst"
        topics = ["operator.status", "operator.activity", "delta.decisions", "operator.card", "delta.ui"]
        await until(lambda: all(map(phone.topic, topics)))
        assert (await Api(agent.http, agent.url, use.session["session"]).ok("GET", "/api/bridge/info"))["connected"]


async def test_an_error_starts_with_its_status_and_says_what_to_do(url):
    async with connected(url, "wrong") as use:
        attempts = [
            ("create_call", {}),
            ("join", {"invite_url": "/r/a?invite=b"}),
            ("say", {}),
            ("next", {"session": "x"}),
        ]
        results = [await use.attempt(tool, **arguments) for tool, arguments in attempts]
    assert all(result.is_error for result in results)
    assert [result.content[0].text[:4] for result in results] == ["401:", "403:", "422:", "404:"]


async def test_a_bare_call_works_and_a_foreign_page_is_refused(agent):
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "decisions", "arguments": {"session": agent.key}},
    }
    anyone = Api(agent.http, agent.url)
    assert '"count":0' in await anyone.ok("POST", "/mcp", call, headers=ACCEPT)
    for header in ({"Origin": "https://elsewhere.example"}, {"Host": "elsewhere.example"}):
        assert (await anyone.ask("POST", "/mcp", call, headers=ACCEPT | header)).status == 403


async def test_a_cancelled_wait_loses_no_words_and_blocks_nobody(phone, agent, mode):
    async with connected(agent.url, mode=mode) as use:
        await use("join", invite_url=phone.call["inviteUrl"], label="Ada", greet=False)

        async def wait_and_cancel():
            waiting = asyncio.create_task(use("next"))
            await until(lambda: readers_of("inbox"))
            waiting.cancel()
            await until(lambda: not readers_of("inbox"))

        await use("say", text="Playing now.")
        await wait_and_cancel()
        await agent.status_of(await agent.say("And now me."), "spoken")

        speaking = asyncio.create_task(phone.speak(said("libri-1688-142285-0004")))
        await until(lambda: phone.topic("room.hearing"))
        await wait_and_cancel()
        await speaking
        await until(lambda: phone.lines("user"))
        assert (await use("next"))["text"] == phone.lines("user")[0]["text"]


async def test_a_cancel_that_crosses_its_answer_gives_the_turn_back_once(phone, agent):
    raw, rpc = Api(agent.http, agent.url), {"jsonrpc": "2.0"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    async with raw.http.post(
        f"{raw.url}/mcp", json=rpc | {"id": 0, "method": "initialize", "params": hello}, headers=ACCEPT
    ) as reply:
        headers = ACCEPT | {"Mcp-Session-Id": reply.headers["Mcp-Session-Id"]}
    await phone.type("Only once.")
    call = rpc | {"id": 1, "method": "tools/call", "params": {"name": "next", "arguments": {"session": agent.key}}}
    assert "Only once." in await raw.ok("POST", "/mcp", call, headers=headers)

    cancel = rpc | {"method": "notifications/cancelled", "params": {"requestId": 1}}
    await raw.ask("POST", "/mcp", cancel, headers=ACCEPT | {"Mcp-Session-Id": "another client"})
    assert (await agent.poll())["type"] == "timeout"
    await raw.ask("POST", "/mcp", cancel, headers=headers)
    assert [(await agent.poll()).get("text") for _ in range(2)] == ["Only once.", None]


async def test_a_late_answer_arrives_through_waits_that_each_end_in_time(phone, monkeypatch):
    monkeypatch.setattr(tools, "LONGEST_WAIT_S", 0.2)
    async with connected(phone.person.url, read_timeout_seconds=20) as use:
        await use("join", invite_url=phone.call["inviteUrl"], label="Ada", greet=False)
        await use("say", text="Shall I go on?")
        assert [(await use("next", timeout=600))["type"] for _ in range(7)] == ["timeout"] * 7
        await until(lambda: phone.lines("operator"))
        await phone.type("Yes, go on.")
        await until(lambda: phone.lines("user"))
        assert (await use("next"))["text"] == "Yes, go on."
    assert len(phone.lines("operator")) == 1
