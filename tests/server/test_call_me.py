import asyncio
from datetime import timedelta

import pytest
from aiohttp import web
from django.utils import timezone

from calls.operators.mcp import tools
from tests.clients import until
from tests.server.public_client import joined_public_client
from tests.server.ringing import let_pass
from tests.server.test_mcp import connected
from voicehook.database import in_database

pytestmark = pytest.mark.usefixtures("worker")


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr("calls.rings.reaching.NOTICE_WAIT_S", 30)


async def answer(person, question_id, **reply):
    await person.ok("POST", f"/questions/{question_id}/answer", reply)


async def test_a_late_answer_arrives_through_short_waits_and_rings_once(person, machine, pager, service, monkeypatch):
    monkeypatch.setattr(tools, "LONGEST_WAIT_S", 0.1)
    wish = {"message": "Which database?", "options": ["SQLite", "PostgreSQL"], "label": "shop"}
    async with connected(person.url, machine.key) as use:
        first = await use("call_me", **wish)
        assert (first["status"], first["ring"]) == ("waiting", "ringing")
        while (await use("call_me", id=first["id"]))["delivery"] != "sent":
            pass
        assert (await use("call_me", **wish))["id"] == first["id"]
        await let_pass(person, 420)
        assert (await use("call_me", id=first["id"]))["ring"] == "missed"
        await answer(person, first["id"], verdict="option", option=1)
        assert (await use("call_me", id=first["id"]))["answer"] == {
            "verdict": "option",
            "option": 1,
            "text": "PostgreSQL",
        }
        assert (await use("notify_me", message="Thanks."))["status"] in ("sent", "pending")
    assert [ring["title"] for ring in pager.rings("ringing")] == ["shop"]


async def test_a_wait_ends_when_the_ring_is_declined_and_resuming_waits_for_the_answer(person, machine, pager):
    calling = asyncio.create_task(machine.ok("POST", "/api/call_me", {"message": "Deploy?", "timeout": 60}))
    await person.ok("POST", f"/voice/rings/{(await pager.ring())['id']}/decline")
    declined = await calling
    assert (declined["status"], declined["ring"]) == ("waiting", "declined")
    resumed = asyncio.create_task(machine.ok("POST", "/api/call_me", {"id": declined["id"], "timeout": 60}))
    await answer(person, declined["id"], verdict="other", text="After lunch.")
    assert (await resumed)["answer"]["text"] == "After lunch."


async def test_the_same_words_much_later_or_about_something_else_are_a_new_call(person, machine, pager):
    async def call(**fields):
        return await machine.ok("POST", "/api/call_me", {"reason": "done", "timeout": 0, **fields})

    first = await call()
    await person.ok("POST", f"/voice/rings/{(await pager.ring())['id']}/decline")
    await let_pass(person, 3600)
    await in_database(person.account.questions.update, asked_at=timezone.now() - timedelta(hours=1))
    later, other = await call(), await call(context="The other task.")
    assert later["ring"] == "ringing" and (await call(id=first["id"]))["status"] == "withdrawn"
    assert sorted(each["id"] for each in await person.ok("GET", "/questions")) == sorted([later["id"], other["id"]])


async def test_the_agent_can_tell_sent_suppressed_and_failed_apart(person, machine, service):
    service.replies = [web.Response(status=201), web.Response(status=400)]
    statuses = [(await machine.ok("POST", "/api/notify_me", {"message": "🚀" * 500}))["status"] for _ in range(2)]
    assert statuses == ["sent", "failed"]
    assert "actions" not in service.posts[0].content and service.posts[0].content["text"] == "🚀" * 500
    await person.ok("PUT", "/switches/duty", {"on": False})
    notice = await machine.ok("POST", "/api/notify_me", {"reason": "done"})
    call = await machine.ok("POST", "/api/call_me", {"reason": "blocked", "timeout": 600})
    assert [(notice["status"], notice["why"]), (call["delivery"], call["why"])] == [("suppressed", "switched_off")] * 2


async def test_a_question_can_be_taken_back_only_on_its_own_account(person, new_person, machine, pager):
    asked = await machine.ok("POST", "/api/call_me", {"message": "Deploy?", "timeout": 0})
    withdraw = {"id": asked["id"], "withdraw": True}
    assert (await (await new_person()).ask("POST", "/api/call_me", withdraw)).status == 404
    assert (await machine.ok("POST", "/api/call_me", withdraw))["status"] == "withdrawn"
    await pager.ring("settled")


async def test_calling_has_a_limit_and_needs_words(machine):
    wishes = ({"message": f"Question {number}?", "timeout": 0} for number in range(8))
    replies = await asyncio.gather(*(machine.ask("POST", "/api/call_me", wish) for wish in wishes))
    assert sorted(reply.status for reply in replies) == [200] * 6 + [429] * 2
    assert (await machine.ask("POST", "/api/call_me", {"message": " "})).body["detail"].startswith("message:")


async def test_the_public_client_calls_and_notifies(person, phone, pager, service):
    async with joined_public_client(person.url, phone.call["inviteUrl"]) as client:
        assert (await client.run("notify-me", "--reason", "done", "--message", "Built."))["status"] == "sent"
        assert service.posts[0].content["text"] == "Built."
        calling = asyncio.create_task(client.run("call-me", "--reason", "decision"))
        (asked,) = await until(lambda: [item["question"] for item in pager.items if item["type"] == "question"][:1])
        await answer(person, asked["id"], verdict="yes")
        assert (await calling)["answer"]["verdict"] == "yes"


async def test_an_operator_rings_after_its_call_unless_that_was_cut_off(person, phone, agent, pager):
    await phone.hang_up()
    assert (await agent.do("call_me", reason="done", timeout=0))["why"] == "cool_down"
    await let_pass(person, 31)
    assert (await pager.ring())["text"] == "I am done."
    await in_database(person.account.calls.update, reason="token_revoked")
    assert (await agent.post("call_me", reason="done")).status == 410


async def test_an_operator_cannot_ring_once_the_token_behind_its_ended_call_is_revoked(person, phone, agent):
    await phone.hang_up()
    await in_database(person.account.tokens.all().delete)
    assert (await agent.post("call_me", reason="done", timeout=0)).body["reason"] == "unknown_session"
