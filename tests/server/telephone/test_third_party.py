import asyncio
from datetime import timedelta
from importlib import import_module

import openai  # noqa: F401 (here, so that loading it does not count against the model's time to answer)
import pytest
from django.apps import apps
from django.utils import timezone

from accounts.actions import issue_token
from accounts.models import Account, Token
from billing.models import Budget, Price, Receipt, Reservation
from calls.models import Call
from calls.privacy.retention import forget_before
from calls.telephone import tasks
from tests.clients import RATE_HZ, Agent, Api
from tests.providers import chat
from tests.providers.live import Live
from tests.providers.stand_in import Failure
from tests.server.signing_in import link_of, submit
from tests.server.telephone.conftest import MINUTE, SHOP, money, newest, sweep_after
from tests.server.test_mcp import connected
from tests.sound import said
from voicehook.database import in_database

WISH = {"number": "(202) 555-0143", "language": "en", "brief": "Ask whether the bicycle is ready."}
DISCLOSURE = "Hello, this is an automated assistant, calling on behalf of"


async def place(asker, **wish):
    return (await asker.ok("POST", "/voice/phone-calls", WISH | {"opening": "Ready?"} | wish))["id"]


async def refusal(asker, **wish):
    reply = await asker.ask("POST", "/voice/phone-calls", WISH | wish)
    return reply.status, reply.body.get("reason")


async def result(asker, phone_id, wait_s=60):
    return await asker.ok("GET", f"/voice/phone-calls/{phone_id}?timeout={wait_s}")


async def agent_of(person):
    return Api(person.http, person.url, await in_database(issue_token, person.account, Token.Kind.AGENT, "Claude"))


async def answer_confirmation(person, verdict):
    question = await in_database(person.account.questions.get, state="open")
    await person.ok("POST", f"/questions/{question.pk}/answer", {"verdict": verdict})
    return question


async def picked_up(twilio, count=1):
    call = await twilio.ringing(count)
    call.skims = True
    return await call.answer().connected()


async def test_an_agent_asks_the_person_confirms_and_the_agent_speaks(caller, twilio):
    async with connected(caller.url, (await agent_of(caller)).key) as tools:
        asked = await tools("phone_call", **WISH, timeout=0)
        assert (await tools("phone_call", **WISH, timeout=0))["id"] == asked["id"]
        assert (asked["state"], asked["invite_url"], twilio.calls) == ("confirming", None, [])
        question = await answer_confirmation(caller, "yes")
        assert question.text == "+1 202-555-0143\nAsk whether the bicycle is ready."
        invite = (await tools("phone_call", id=asked["id"]))["invite_url"]
        joining = asyncio.create_task(tools("join", invite_url=invite, label="Claude"))
        call = await picked_up(twilio)
        assert WISH["brief"] in (await joining)["instructions"]
        await tools("say", text="Is the bicycle ready?")
        await caller.ok("POST", "/api/call_me", {"message": "Deploy?", "timeout": 0})
        while not any(each["state"] == "spoken" for each in (await tools("next", timeout=0.1)).get("say_status", [])):
            pass
        await call.press("1")
        while (event := await tools("next"))["type"] != "user":
            pass
        assert event["speaker"] == "Other party"
        assert (await caller.ask("POST", "/voice/calls", {})).status == 409
        call_id = (await newest(caller)).call_id
        assert (await caller.ask("POST", f"/voice/calls/{call_id}/tickets")).status == 409
        await tools("leave", say="Thank you. Goodbye.")
        tools.session = {}
        over = await tools("phone_call", id=asked["id"])
    assert (over["state"], over["reason"], over["seconds"] > 0) == ("ended", "completed", True)
    opening, question, answer, goodbye = (line["text"] for line in over["transcript"])
    assert (opening.startswith(DISCLOSURE), question, goodbye) == (True, "Is the bicycle ready?", "Thank you. Goodbye.")
    assert answer == "(pressed the key 1)"
    await call.over()
    assert await money(caller) == (2 * MINUTE, 0)


async def test_delta_speaks_with_a_language_model_and_knows_only_the_brief(caller, twilio, monkeypatch):
    monkeypatch.setattr("calls.room.third_party.AFTER_GOODBYE_S", 0)
    await caller.ok("POST", "/api/call_me", {"message": "Drop the payroll table?", "timeout": 0})
    async with chat.OpenAI("Is the bicycle ready?") as model:
        await model.serve(caller.account, "chat")
        placed = await caller.ok("POST", "/voice/phone-calls", WISH)
        assert placed["inviteUrl"] is None
        call = await picked_up(twilio)
        while len((await result(caller, placed["id"], 0.1))["transcript"]) < 2:
            pass
        model.script = ["Thank you. Goodbye."]
        await call.press("1")
        over = await result(caller, placed["id"])
    assert (over["reason"], over["transcript"][-1]["text"][-8:]) == ("completed", "Goodbye.")
    assert WISH["brief"] in model.prompt
    assert model.prompt.endswith("(pressed the key 1)")
    assert "payroll" not in model.prompt + str(over)


async def test_in_live_mode_the_carrier_discloses_and_the_model_has_the_brief(caller, twilio):
    async with Live() as service:
        await service.serve(caller.account, "live", live_model="gpt-live-1")
        await caller.prefer(mode="live")
        phone_id = await place(caller)
        call = await picked_up(twilio)
        (session,) = service.sessions
        await session.hears("What needs me?", delegates=True)
        await call.hang_up()
        over = await result(caller, phone_id)
    assert call.said[0].startswith(DISCLOSURE)
    assert (WISH["brief"] in session.settings["instructions"], session.settings["input"]) == (True, [])
    assert ("Begin the call" in session.told("instructions"), session.told("commentary")) == (True, "")
    assert (over["reason"], [line["text"] for line in over["transcript"]]) == ("hangup", ["What needs me?"])


async def test_words_before_a_hang_up_in_mid_sentence_are_in_the_result(caller, twilio):
    phone_id = await place(caller)
    call = await picked_up(twilio)
    while not (await result(caller, phone_id, 0.1))["transcript"]:
        pass
    await call.speak(said("librivox-0880")[: int(1.7 * RATE_HZ)])
    await call.hang_up()
    over = await result(caller, phone_id)
    assert (over["reason"], over["costMicrousd"]) == ("hangup", 2 * MINUTE)
    assert over["transcript"][0]["text"].endswith("Ready?")
    assert over["transcript"][1]["text"].lower().startswith("he was not")


@pytest.mark.parametrize(("status", "reason"), [("busy", "busy"), ("no-answer", "no_answer"), ("failed", "failed")])
async def test_a_call_that_is_not_answered_costs_nothing_and_frees_the_slot(caller, twilio, status, reason):
    phone_id = await place(caller)
    assert await money(caller) == (0, 15 * MINUTE)
    assert await refusal(caller, brief="Something else.") == (409, "call_active")
    await (await twilio.ringing()).finish(status)
    over = await result(caller, phone_id)
    assert (over["reason"], over["seconds"], over["transcript"], over["costMicrousd"]) == (reason, 0, [], 0)
    assert await money(caller) == (0, 0)
    await caller.reserve()


async def test_with_nothing_to_say_nobody_is_dialled_until_an_agent_comes(caller, twilio):
    unattended = await place(caller, opening="")
    await sweep_after(caller, 30)
    assert ((await result(caller, unattended, 0))["state"], twilio.calls) == ("queued", [])
    await in_database(caller.account.calls.update, created_at=timezone.now() - timedelta(seconds=121))
    await sweep_after(caller, 121)
    over = await result(caller, unattended)
    assert (over["reason"], over["costMicrousd"], twilio.calls) == ("no_speaker", 0, [])

    join = {"invite_url": (await result(caller, await place(caller, opening=""), 0))["inviteUrl"]}
    tries = await asyncio.gather(*(Api(caller.http, caller.url).ask("POST", "/api/bridge/join", join) for _ in "123"))
    assert ({reply.status for reply in tries}, len(twilio.calls)) == ({409}, 1)


async def test_a_voicemail_is_told_nothing_and_repeated_or_late_reports_charge_once(caller, twilio):
    phone_id = await place(caller)
    call = await twilio.ringing()
    call.repeats = True
    await call.answer("machine_start").over()
    for status in ("ringing", "completed", "in-progress", "busy"):
        await call.report(status, CallDuration="500" if status == "completed" else "0")
    over = await result(caller, phone_id)
    assert (over["reason"], over["costMicrousd"], call.said, call.stream) == ("voicemail", 2 * MINUTE, [], None)
    assert await money(caller) == (2 * MINUTE, 0)
    assert await in_database(Receipt.objects.filter(account=caller.account).count) == 1


async def test_an_answer_that_is_overtaken_by_the_end_opens_no_stream(caller, twilio):
    phone_id = await place(caller)
    await (call := await twilio.ringing()).report("completed", CallDuration="1")
    await call.answer().over()
    assert (call.stream, (await result(caller, phone_id))["costMicrousd"]) == (None, MINUTE)


async def test_a_dial_whose_outcome_is_unknown_is_never_repeated(caller, twilio):
    twilio.loses_answer = True
    phone_id = await place(caller)
    assert await place(caller) == phone_id
    await sweep_after(caller, 100)
    assert (await result(caller, phone_id, 0))["state"] == "dialling"
    await sweep_after(caller, 21)
    assert (await result(caller, phone_id))["reason"] == "dial_unknown"
    await newest(caller, due_at=None)
    assert await money(caller) == (0, 0)
    (call,) = twilio.calls
    await call.answer().over()
    assert (call.stream, len(twilio.calls), await money(caller)) == (None, 1, (2 * MINUTE, 0))


async def test_a_call_that_does_not_attach_in_120_s_is_hung_up(caller, twilio):
    phone_id = await place(caller)
    await sweep_after(caller, 121)
    assert (await result(caller, phone_id))["reason"] == "never_connected"
    assert (await (await twilio.ringing()).over()).status == "canceled"
    await caller.reserve()


async def test_the_sweep_settles_a_call_whose_server_died(caller, twilio):
    phone_id = await place(caller)
    call = await twilio.ringing()
    await in_database(caller.account.phone_calls.update, state="answered", attached_at=timezone.now())
    await in_database(caller.account.calls.update, state=Call.State.LIVE, started_at=timezone.now())
    call.reports = False
    await call.finish()
    await sweep_after(caller, 30)
    await sweep_after(caller, 30)
    over = await result(caller, phone_id)
    assert (over["reason"], over["costMicrousd"], await money(caller)) == ("server_lost", 2 * MINUTE, (2 * MINUTE, 0))
    await newest(caller, due_at=None)


@pytest.mark.logs_errors
async def test_a_refusal_by_the_carrier_is_passed_on_without_its_words(caller, twilio, caplog):
    twilio.failure = Failure(400)
    reply = await caller.ask("POST", "/voice/phone-calls", WISH | {"opening": "Ready?"})
    assert (reply.status, "errors/21215" in reply.body["detail"], len(twilio.requests)) == (502, True, 1)
    assert "2025550143" not in reply.body["detail"] + caplog.text
    assert await money(caller) == (0, 0)
    await caller.reserve()


async def test_only_granted_accounts_reach_only_ordinary_numbers_in_allowed_countries(caller, twilio, new_person):
    assert await refusal(await new_person()) == (403, "not_granted")
    assert await refusal(caller, number="+44 20 7946 0958") == (403, "country_not_allowed")
    assert await refusal(caller, number="+1 900 555 0123") == (403, "special_number")
    assert await refusal(caller, number="911") == (422, "bad_number")
    assert await refusal(caller, speaker="delta") == (409, "no_model")
    assert twilio.requests == []


async def test_a_limit_bounds_the_length_and_forbids_what_has_no_price(caller, twilio):
    await in_database(Budget.objects.update_or_create, {"limit_microusd": 5 * MINUTE}, account=caller.account)
    assert await refusal(caller, number="+49 30 23125000") == (402, "unpriced_model")
    for count, minutes in enumerate([2, 1, 1, 1], 1):
        await place(caller)
        call = await twilio.ringing(count)
        assert (call.asked["To"], call.asked["TimeLimit"]) == (SHOP, str(minutes * 60))
        call.seconds = minutes * 60
        await call.finish()
    assert await refusal(caller) == (402, "monthly_limit")
    assert await money(caller) == (5 * MINUTE, 0)


async def test_without_a_price_the_carriers_own_figure_is_recorded(caller, twilio):
    phone_id = await place(caller, number="0049 30 23125000")
    await (call := await twilio.ringing()).finish()
    assert (await result(caller, phone_id))["costMicrousd"] is None
    call.price = "-0.04200"
    await sweep_after(caller, 30)
    await newest(caller, due_at=None)
    assert await money(caller) == (42_000, 0)


async def test_a_bill_in_another_currency_waits_for_a_price_and_the_admin_is_told(caller, new_person, twilio):
    twilio.currency = "EUR"
    phone_id = await place(caller, number="+49 151 23456789")
    (call := await twilio.ringing()).price = "-0.04200"
    await call.finish()
    await sweep_after(caller, 30)
    await newest(caller, due_at=None)
    await in_database(caller.account.phone_calls.update, created_at=timezone.now() - timedelta(days=90))
    await in_database(forget_before, timezone.now() - timedelta(days=60))
    await in_database(tasks.sweep)
    assert (await result(caller, phone_id))["costMicrousd"] is None
    assert not await in_database(Reservation.objects.filter(account=caller.account).exists)

    admin = Api(caller.http, caller.url)
    await submit(admin, await link_of(await new_person(admin=True)))
    for page in ("/admin/calls/carrier/", "/admin/calls/call/"):
        assert "a price in the admin for: DE." in await admin.ok("GET", page)
    for item, microusd in (("DE mobile", 90_000), ("DE", 30_000)):
        await in_database(Price.objects.create, provider="twilio", item=item, microusd=microusd)
    await in_database(tasks.sweep)
    await in_database(tasks.sweep)
    assert await money(caller) == (180_000, 0)
    assert "not charged yet" not in await admin.ok("GET", "/admin/calls/carrier/")


async def test_a_stream_that_reaches_a_full_server_is_not_called_a_busy_line(caller, twilio, monkeypatch):
    phone_id = await place(caller)
    monkeypatch.setattr("django.conf.settings.MAX_CALLS", 0)
    call = await (await twilio.ringing()).answer().over()
    over = await result(caller, phone_id)
    assert (over["reason"], call.received) == ("server_full", [])
    assert "all the calls it can" in over["message"]


async def test_calls_stored_as_busy_are_told_apart_by_the_upgrade(person):
    for by_telephone in (False, True):
        await person.reserve()
        newest_call = person.account.calls.filter(state="reserved")
        await in_database(newest_call.update, state="ended", reason="busy", by_telephone=by_telephone)
    upgrade = import_module("calls.migrations.0004_uncharged_and_server_full").tell_full_servers_from_busy_lines
    await in_database(upgrade, apps, None)
    reasons = await in_database(dict, person.account.calls.values_list("by_telephone", "reason"))
    assert reasons == {False: "server_full", True: "busy"}


async def test_an_agents_wish_is_dialled_only_once_confirmed_and_is_its_own(caller, twilio):
    agent, other = await agent_of(caller), await agent_of(caller)
    declined = await place(agent)
    assert (await other.ask("GET", f"/voice/phone-calls/{declined}")).status == 404
    await answer_confirmation(caller, "no")
    assert (await result(agent, declined))["reason"] == "declined"
    ignored = await place(agent)
    await sweep_after(caller, 31 * 60)
    assert (await result(agent, ignored))["reason"] == "unconfirmed"
    withdrawn = await place(agent)
    assert (await agent.ok("DELETE", f"/voice/phone-calls/{withdrawn}"))["reason"] == "cancelled"
    assert not await in_database(caller.account.questions.filter(state="open").exists)

    async with caller.calling() as phone:
        await place(agent)
        await answer_confirmation(caller, "yes")
        await newest(caller, state="queued")
        assert twilio.calls == []
        await phone.hang_up()
    call = await twilio.ringing()
    await newest(caller, sid=call.sid)
    await in_database(caller.account.tokens.filter(kind="agent").delete)
    assert ((await call.over()).status, (await newest(caller)).reason) == ("canceled", "token_revoked")


async def test_losing_the_grant_ends_the_call(caller, twilio):
    phone_id = await place(caller, speaker="agent")
    call = await picked_up(twilio)
    invite = (await result(caller, phone_id, 0))["inviteUrl"]
    joined = await Api(caller.http, caller.url).ok("POST", "/api/bridge/join", {"invite_url": invite, "label": "Ada"})
    account = await in_database(Account.objects.get, pk=caller.account.pk)
    account.can_call_others = False
    await in_database(account.save)
    await call.over()
    await Agent(caller.http, caller.url, joined["session"]).next("ended")
    assert (await result(caller, phone_id))["reason"] == "not_granted"
