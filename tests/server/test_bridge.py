import asyncio
import re
import sys

import pytest

from tests.clients import Agent, Api, events_of, until
from tests.processes import ROOT, running
from tests.server.conftest import readers_of


@pytest.fixture
def stranger(http, url):
    return Api(http, url)


async def test_an_invite_is_refused_with_its_reason(phone, stranger, new_person):
    link, code = phone.call["inviteUrl"].split("?invite=")
    unconnected = await (await new_person()).reserve()
    attempts = {
        link: (403, "invite_missing"),
        f"{link}?invite=1": (403, "invite_missing"),
        f"{link}?invite={code[::-1]}": (403, "invite_wrong"),
        f"{unconnected['inviteUrl'].split('?')[0]}?invite={code}": (403, "invite_wrong"),
        unconnected["inviteUrl"]: (409, "no_human"),
        "https://example.org/": (400, "no_room"),
    }
    for invite, expected in attempts.items():
        reply = await stranger.ask("POST", "/api/bridge/join", {"invite_url": invite})
        assert (reply.status, reply.body["reason"]) == expected
    await phone.hang_up()
    reply = await stranger.ask("POST", "/api/bridge/join", {"invite_url": phone.call["inviteUrl"]})
    assert (reply.status, reply.body["detail"]) == (410, "The person hung up.")


async def test_an_invite_works_as_it_is_pasted(phone, stranger):
    await stranger.ok("POST", "/api/bridge/join", {"invite_url": f" <{phone.call['inviteUrl']}>.\r\n"})


async def test_fetching_an_invite_teaches_an_agent_to_join(phone, http):
    async with http.get(phone.call["inviteUrl"]) as reply:
        assert reply.content_type == "text/plain"
        assert f'"invite_url": "{phone.call["inviteUrl"]}"' in await reply.text()


async def test_the_token_endpoint_checks_the_invite_and_offers_no_webrtc(phone, stranger):
    link, code = phone.call["inviteUrl"].split("?invite=")
    query = {"room": link.rpartition("/")[2], "invite": 1, "op_invite": code}
    assert await stranger.ok("GET", "/api/token", params=query) == {"transport": "bridge"}
    assert (await stranger.ask("GET", "/api/token", params=query | {"op_invite": "x"})).status == 403


async def test_a_session_key_is_needed_and_must_be_known(agent, phone, stranger):
    assert (await stranger.ask("GET", "/api/bridge/next")).status == 401
    guesses = [Agent(agent.http, agent.url, key) for key in ("nonsense", agent.key + "x")]
    for guess in guesses:
        assert (await guess.ask("GET", "/api/bridge/next?timeout=0")).status == 404
    await phone.hang_up()
    assert (await guesses[1].ask("GET", "/api/bridge/next?timeout=0")).status == 404


async def test_turns_wait_in_order_between_polls_and_come_before_the_end(phone, agent):
    for number in range(30):
        await phone.type(f"Turn {number}")
    await phone.hang_up()
    assert [(await agent.poll())["text"] for _ in range(30)] == [f"Turn {number}" for number in range(30)]
    assert [(await agent.poll())["type"] for _ in range(2)] == ["ended", "ended"]
    assert (await agent.post("say", text="Hello?")).status == 410
    assert (await agent.do("leave"))["type"] == "ended"


async def test_a_poll_that_is_dropped_takes_no_turn(phone, agent):
    poll = asyncio.create_task(agent.poll(50))
    await until(lambda: readers_of("inbox"))
    poll.cancel()
    await until(lambda: not readers_of("inbox"))
    await phone.type("Do not lose me.")
    assert (await agent.next())["text"] == "Do not lose me."


async def test_a_newer_poll_takes_the_place_of_a_forgotten_one(phone, agent):
    forgotten = asyncio.create_task(agent.poll(50))
    await until(lambda: readers_of("inbox"))
    newer = asyncio.create_task(agent.poll(50))
    assert (await forgotten)["superseded"]
    await phone.type("For the newer one.")
    assert (await newer)["text"] == "For the newer one."


async def test_an_answer_lost_on_the_way_can_be_asked_for_again(phone, agent):
    await phone.type("One")
    await phone.type("Two")
    first, second = await agent.next(), await agent.next()
    assert (await agent.poll(after=first["seq"]))["text"] == second["text"] == "Two"
    assert (await agent.poll(after=second["seq"]))["type"] == "timeout"


async def test_an_inbox_that_overflows_says_how_many_it_lost(phone, agent):
    for number in range(205):
        await phone.type(str(number))
    await until(lambda: len(phone.lines("user")) == 205)
    event = await agent.poll()
    assert (event["text"], event["missed"], event["pending"]) == ("5", 5, 199)


async def test_joining_again_replaces_the_session_and_keeps_its_turns(phone):
    first = await phone.invite(identity="same")
    await phone.type("Unfetched.")
    await until(lambda: phone.lines("user"))
    second = await phone.invite(identity="same")
    assert (await second.next())["text"] == "Unfetched."
    assert (await first.poll())["detail"] == "rejoined"


async def test_a_stream_reader_that_joins_again_gets_the_turns_it_missed(phone):
    first = await phone.invite(identity="same")
    async with first.http.get(f"{first.url}/api/bridge/events", headers=first.headers) as stream:
        await phone.type("Seen.")
        await stream.content.readuntil(b"Seen.")
    await until(lambda: not readers_of("stream"))
    await phone.type("Missed.")
    await until(lambda: len(phone.lines("user")) == 2)
    second = await phone.invite(identity="same")
    await phone.hang_up()
    events = await second.ok("GET", "/api/bridge/events")
    assert ("Seen." in events, "Missed." in events) == (False, True)


async def test_the_stream_holds_everything_since_the_join(phone, agent):
    await phone.type("Before the stream.")
    await until(lambda: phone.lines("user"))
    await phone.hang_up()
    async with agent.http.get(f"{agent.url}/api/bridge/events", headers=agent.headers) as stream:
        events = [event async for event in events_of(stream)]
    assert [event["type"] for event in events[:2]] == ["hello", "room-state"]
    assert [e["payload"]["text"] for e in events if e.get("topic") == "transcript"][-1] == "Before the stream."
    assert [events[-2]["topic"], events[-1]["reason"]] == ["call_end", "call_ended"]


async def test_a_say_that_the_client_repeats_is_spoken_once(phone, agent):
    for _ in range(2):
        assert (await agent.send("operator.say", {"text": "Once.", "_seq": 7, "_ts": 1.5}))["seq"] == 7
    await agent.status_of(await agent.say("Done."), "spoken")
    assert [line["text"] for line in phone.lines("operator")][:2] in (["Once."], ["Once.", "Done."])
    assert [status["state"] for status in agent.states(7)] == ["queued", "spoken"]


async def test_a_goodbye_is_spoken_after_its_agent_has_left(phone, agent):
    assert (await agent.do("leave", say="Goodbye."))["type"] == "leaving"
    assert (await agent.poll())["reason"] == "left"
    assert (await until(lambda: phone.lines("operator")))[0]["text"] == "Goodbye."


@pytest.mark.parametrize(
    ("path", "body", "status", "mentions"),
    [
        ("say", {"text": "  "}, 400, "text"),
        ("say", {"text": "Hi", "mode": "shout"}, 400, "mode"),
        ("say", {"text": "x" * 4001}, 422, "4000"),
        ("say", {}, 422, "text"),
        ("send", {"topic": "transcript", "payload": {}}, 400, "operator.say"),
        ("send", {"topic": "operator.say", "payload": {"text": 5}}, 400, "text"),
        ("send", {"topic": "operator.inject", "payload": {"text": "x" * 15_000}}, 413, "15000"),
        ("join", {"label": "x" * 23}, 422, "22"),
        ("join", {"identity": "no spaces"}, 400, "identity"),
        ("say", {"text": "x" * 3_000_000}, 413, "too large"),
    ],
)
async def test_bad_input_gets_a_message_that_names_the_cause(agent, path, body, status, mentions):
    reply = await agent.post(path, **body)
    assert reply.status == status
    assert mentions in reply.body["detail"]


async def test_the_agent_in_the_manual_answers_until_the_call_ends(phone):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/agents.md").read_text(), re.DOTALL)[1]
    with running(sys.executable, "-c", example, phone.call["inviteUrl"]) as echo:
        await until(lambda: "Echo" in str(phone.frames))
        await phone.type("Purple elephants.")
        await until(lambda: "You said: Purple elephants." in str(phone.lines("operator")))
        await phone.hang_up()
        assert await asyncio.to_thread(echo.wait, 30) == 0
