"""Conversations with the language model, and the control actions about it."""

import asyncio
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.async_api import expect

from billing.models import Reservation
from calls.assistant.record import tidy_up
from calls.conversations.reports import notice_silent_machines
from calls.endings import message_for
from calls.models import Call, Conversation
from calls.runtime import call_agent
from calls.runtime.stopping import interrupt_all
from tests.clients import until
from tests.providers.chat import DROP, STALL, Compatible
from tests.server.chromium import button
from tests.server.conftest import on_server
from tests.server.signing_in import signed_in_page
from tests.server.test_cloud_speech import charges
from tests.server.test_control import data, typed
from tests.server.test_page import MARKUP, PHONE, assert_accessible
from tests.server.test_telegram import bot, telegram, unserved  # noqa: F401
from voicehook.database import in_database
from voicehook.providers import Job


@pytest.fixture
async def model(person):
    async with Compatible("It is fine.") as service:
        await service.sell_to(person.account, Job.CHAT)
        yield service


async def opened(person):
    return f"/conversations/{(await person.ok('POST', '/conversations'))['id']}"


async def journal(person, path, count):
    """Without its opening line, once it has that many entries more."""
    async with asyncio.timeout(30):
        while len(entries := (await person.ok("GET", f"{path}/history"))["entries"]) <= count:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return [entry["text"] for entry in reversed(entries)][1:]


async def age(person, **by):
    conversations = Conversation.objects.filter(account=person.account)
    await in_database(conversations.update, last_activity_at=timezone.now() - timedelta(**by))
    await in_database(notice_silent_machines)
    await in_database(tidy_up)


async def test_it_answers_in_order_from_its_history_and_its_owners_roster(
    person, model, machine, new_person, new_machine
):
    await (await machine.start()).finish("The webhook is mended.")
    await (await (await new_machine(await new_person())).start()).finish("Somebody else's secret.")
    path, model.script = await opened(person), [STALL, "Anything else?"]
    assert model.asked == []
    for text in ("One", "Two"):
        await person.ok("POST", f"{path}/relay", {"text": text})
    model.go_on.set()
    assert await journal(person, path, 4) == ["One", "Two", "Anything else?", "Anything else?"]
    assert [message["role"] for message in model.asked[1]["messages"]] == ["system", "user", "assistant", "user"]
    assert (model.prompt.endswith("Two"), "mended" in model.prompt, "secret" in model.prompt) == (True, True, False)
    assert (await person.ok("GET", path))["conversation"]["state"] == "finished"
    assert (await data(person, "sessions"))["text"].startswith("1 agent: 1 ")
    assert await charges(person.account) == {"input_tokens": 600, "output_tokens": 40}


async def test_a_failure_is_told_in_the_conversation_and_the_words_count_for_the_next_try(person, model):
    path, model.script = await opened(person), ["Half", DROP]
    await person.ok("POST", f"{path}/relay", {"text": "What is Rust?"})
    assert (await journal(person, path, 2))[1].startswith(f"Half\n\nThe provider {model.name} failed")
    model.script = ["A language."]
    await person.ok("POST", f"{path}/relay", {"text": "Try again."})
    assert (await journal(person, path, 4))[3] == "A language."
    assert model.prompt.endswith("What is Rust?\n\nTry again.")


async def test_a_server_that_is_stopped_settles_the_answer_and_so_latches_nobody(person, model):
    path, model.script = await opened(person), [STALL]
    await person.ok("POST", f"{path}/relay", {"text": "Hello"})
    await until(lambda: model.asked)
    await asyncio.to_thread(on_server, interrupt_all())
    assert not await in_database(Reservation.objects.filter(account=person.account).exists)
    assert (await journal(person, path, 2))[1] == message_for("server_restart")
    assert (await charges(person.account))["input_tokens"] > 100


async def test_a_lost_answer_is_owned_up_to_and_old_conversations_end(person, model):
    first, *_, path = [await opened(person) for _ in range(4)]
    assert (await person.ok("GET", first))["conversation"]["endedAt"]
    model.script = [STALL]
    await person.ok("POST", f"{path}/relay", {"text": "Hello"})
    await until(lambda: model.asked)
    await age(person, minutes=4)
    assert "send that again" in (await journal(person, path, 2))[1]
    assert len(await person.ok("GET", "/conversations")) == 3
    await age(person, days=2)
    assert await person.ok("GET", "/conversations") == []


async def test_in_telegram_it_answers_only_what_was_asked_there_even_off_duty(person, model, bot):  # noqa: F811
    await data(person, "switch", name="duty", on=False)
    assert "Ask me anything" in (await bot.ask("/assistant"))["text"]
    path = f"/conversations/{(await person.ok('GET', '/conversations'))[0]['id']}"
    await person.ok("POST", f"{path}/relay", {"text": "From the page"})
    await journal(person, path, 2)
    model.script = ["Still <b>fine</b>."]
    bot.write("And now?")
    await bot.showing("Still <b>fine</b>.")
    assert not any("It is fine." in message["text"] for message in bot.sent)


async def test_a_call_can_turn_to_it(person, model):
    conversation = await person.ok("POST", "/conversations")
    async with person.calling(conversationId=conversation["id"]) as phone:
        await phone.type("How is it going?")
        await until(lambda: any(line.get("text") == "It is fine." for line in phone.topic("transcript.live")))


async def test_the_call_agent_is_counted_goes_on_after_a_ring_and_can_be_forgotten(person, model):
    assert await typed(person, "models") == "small"
    assert "call_agent" not in await data(person, "status")
    async with person.calling() as phone:
        await phone.type("Remember the tea.")
        await until(lambda: any(line.get("text") == "It is fine." for line in phone.topic("transcript.live")))
        await phone.hang_up()
    assert "call agent: small, tokens: 300 input, 20 output, 0 reasoning, 128 cached" in await typed(person, "status")
    rung = Call(pk=phone.call["callId"], account=person.account, rung=True)
    assert "Remember the tea." in dict(await in_database(call_agent.begin, rung, "small")).values()
    await data(person, "forget_call_agent")
    assert "call_agent" not in await data(person, "status")
    assert await in_database(call_agent.begin, rung, "small") == []


async def test_on_the_page_it_is_opened_asked_and_deleted(person, model):
    model.script = ["It is", STALL, f" **fine**. {MARKUP}"]
    async with signed_in_page(person, viewport=PHONE) as page:
        await button(page, "Ask the assistant").click()
        await expect(page.locator("#journal")).to_contain_text("Ask me anything")
        await page.get_by_label("Reply", exact=True).fill("How is it going?")
        await button(page, "Send").click()
        await expect(page.locator("#draft")).to_have_text("It is")
        model.go_on.set()
        await expect(page.locator("#journal strong")).to_have_text("fine")
        await expect(page.locator("#draft")).to_be_hidden()
        await expect(page.get_by_role("heading", level=1)).to_have_text("Assistant · How is it going?")
        await assert_accessible(page)
        await button(page, "Delete").click()
        await button(page, "Delete for good").click()
        await page.wait_for_url("**/c/")
    assert await person.ok("GET", "/conversations") == []
