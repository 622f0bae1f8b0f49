import re
from datetime import timedelta

import aiohttp
import pytest
from django.utils import timezone
from playwright.async_api import expect

from billing.models import Budget
from calls.models import Question, Ring, Telephone
from calls.runtime.switchboard import switchboard
from calls.telephone import dialling_in, own_phone
from tests.clients import Agent, Api, until
from tests.providers.twilio import PUBLIC_URL
from tests.server.chromium import button, new_page
from tests.server.ringing import let_pass
from tests.server.signing_in import link_of, submit
from tests.server.telephone.conftest import MINUTE, PIN, SHOP, eventually, money, newest, sweep_after
from tests.sound import said, word_errors
from voicehook.database import in_database
from voicehook.refusal import Refusal

SECRET = "Shall I drop the payroll table?"


async def ring_for_question(person):
    asked = await person.ok("POST", "/api/call_me", {"message": SECRET, "options": ["Drop", "Keep"], "timeout": 0})
    await newest(person, purpose="ring")
    return asked["id"]


async def phone_rings(person, twilio):
    await let_pass(person, 5)
    await sweep_after(person, 0)
    return await twilio.ringing()


async def test_a_number_is_verified_on_the_page_and_given_a_pin(person, twilio):
    await submit(Api(person.http, person.url), await link_of(person))
    async with new_page() as page:
        cookies = [{"name": each.key, "value": each.value, "url": person.url} for each in person.http.cookie_jar]
        await page.context.add_cookies(cookies)
        await page.goto(f"{person.url}/settings/telephone")
        await page.get_by_label("Your number").fill("1-900-555-0123")
        await button(page, "Call me to verify").click()
        await expect(page.get_by_role("alert")).to_contain_text("Premium-rate")
        await page.get_by_label("Your number").fill("(202) 555-0143")
        await button(page, "Call me to verify").click()
        code = await page.locator(".pairing-code").inner_text()
        call = await (await twilio.ringing()).answer().key_in(f"{(int(code) + 1) % 10**6:06}", code).over()
        assert (call.asked["To"], call.asked["TimeLimit"]) == (SHOP, "60")
        assert [line.split(".")[0] for line in call.said[1:]] == ["That is not the code", "This number is verified"]
        await page.get_by_label("New PIN").fill("407 193")
        await button(page, "Save").click()
        await expect(page.get_by_role("link", name="+1 202-555-0100")).to_be_visible()
    assert await in_database(dialling_in.take_pin, await newest(person), PIN)
    assert await money(person) == (2 * MINUTE, 0)


async def test_a_voicemail_verifies_nothing_and_tries_are_limited(person, twilio):
    for count in (1, 2, 3):
        await in_database(own_phone.verify, person.account, SHOP)
        await (await twilio.ringing(count)).answer().key_in("", "", "").over()
    with pytest.raises(Refusal, match="At most 3"):
        await in_database(own_phone.verify, person.account, SHOP)
    assert not await in_database(Telephone.objects.exists)
    assert (await newest(person)).reason == "unverified"


async def test_a_ring_reaches_the_phone_and_a_key_answers_its_question(person, twilio, number):
    question_id = await ring_for_question(person)
    call = await phone_rings(person, twilio)
    call.skims = call.repeats = True
    await call.answer().key_in("7", "1").connected()
    assert call.asked["To"] == number
    assert "payroll" not in " ".join(call.said)
    taken = (await newest(person)).call_id
    await eventually(person.account.calls.filter(pk=taken, lines__text__contains=SECRET).exists)
    await call.press("2")
    answer = await person.ok("POST", "/api/call_me", {"id": question_id, "timeout": 60})
    assert (answer["answer"]["text"], answer["routes"]) == (
        "Keep",
        [{"route": "telephone", "outcome": "sent", "detail": ""}],
    )
    await call.hang_up()
    await eventually(person.account.calls.filter(pk=taken, reason="hangup").exists)
    assert await in_database(person.account.calls.count) == 1
    assert await money(person) == (2 * MINUTE, 0)


async def test_a_voicemail_hears_nothing_and_answers_nothing(person, twilio, number):
    await ring_for_question(person)
    call = await (await phone_rings(person, twilio)).answer().key_in("", "").over()
    assert set(call.said) == {"This is Voicehook. Press 1 to take the call, or 2 to decline."}
    assert (call.stream, (await newest(person)).reason) == (None, "no_key")
    assert not await in_database(person.account.calls.exists)
    assert await in_database(person.account.questions.filter(state=Question.State.OPEN).exists)


async def test_other_routes_go_first_and_a_ring_that_is_over_stops_the_phone(person, twilio, number, hook):
    question_id = await ring_for_question(person)
    await let_pass(person, 5)
    await sweep_after(person, 0)
    assert twilio.calls == []
    await let_pass(person, 20)
    call = await phone_rings(person, twilio)
    await eventually(person.account.rings.filter(dispatches__route="telephone", dispatches__outcome="sent").exists)
    await let_pass(person, 40)
    assert (await in_database(person.account.rings.get)).state == Ring.State.RINGING
    await person.ok("POST", f"/questions/{question_id}/answer", {"verdict": "no"})
    assert (await call.over()).status == "canceled"
    assert await money(person) == (0, 0)


async def test_2_declines_the_ring(person, twilio, number):
    await ring_for_question(person)
    await (await phone_rings(person, twilio)).answer().key_in("2").over()
    assert (await in_database(person.account.rings.get)).state == Ring.State.DECLINED


async def test_a_ring_says_why_the_phone_was_not_dialled(person, twilio, number):
    await in_database(Budget.objects.update_or_create, {"limit_microusd": MINUTE - 1}, account=person.account)
    await ring_for_question(person)
    await let_pass(person, 5)
    await sweep_after(person, 0)
    dispatch = await eventually(lambda: person.account.rings.get().dispatches.filter(outcome="failed").first())
    assert ("monthly limit" in dispatch.detail, twilio.calls) == (True, [])


async def test_the_person_dials_in_talks_and_cuts_in(person, twilio, number):
    call = await (await twilio.dial_in(number)).key_in("000000#", f"{PIN}#").connected()
    call_id = (await newest(person)).call_id
    invite = (await person.ok("POST", f"/voice/calls/{call_id}/tickets"))["inviteUrl"]
    joined = await Api(person.http, person.url).ok("POST", "/api/bridge/join", {"invite_url": invite, "label": "Ada"})
    agent = Agent(person.http, person.url, joined["session"])
    story = "The build has finished and all the tests pass. " * 6
    seq = await agent.say(story)
    heard_before = len(call.received)
    await until(lambda: len(call.received) > heard_before + 25)
    clears = len(call.clears)
    await call.speak(said("librivox-0880"))
    assert word_errors("he was not an ill disposed young man", (await agent.next())["text"]) <= 0.4
    assert len(call.clears) > clears
    assert 0 < (await agent.status_of(seq, "interrupted"))["spoken_chars"] < len(story) / 2
    await call.hang_up()
    assert (await agent.next("ended"))["detail"] == "hangup"
    assert await money(person) == (2 * MINUTE, 0)


async def rejected_and_called_back(person, twilio, number):
    count = len(twilio.calls) + 2
    assert (await (await twilio.dial_in(number)).over()).said == []
    await sweep_after(person, 0)
    return await twilio.ringing(count)


async def test_strangers_are_rejected_and_wrong_pins_under_a_forged_number_do_not_lock_its_owner_out(
    person, twilio, number
):
    stranger = await (await twilio.dial_in(SHOP)).over()
    assert (stranger.said, stranger.status) == ([], "no-answer")
    first = await twilio.dial_in(number)
    first.repeats = True
    await first.key_in("111111#", "222222#", "333333#").over()
    assert (await in_database(Telephone.objects.get)).wrong_pins == 3
    second = await (await twilio.dial_in(number)).key_in("444444#", "555555#", f"{PIN}#").over()
    assert (first.stream, second.stream) == (None, None)
    assert not await in_database(person.account.calls.exists)
    assert "wrong PINs" in (await in_database(person.account.rings.get)).text
    assert await money(person) == (4 * MINUTE, 0)

    back = await rejected_and_called_back(person, twilio, number)
    await back.answer().key_in("666666#", f"{PIN}#").connected()
    assert (back.asked["To"], (await in_database(Telephone.objects.get)).wrong_pins) == (number, 0)


async def test_moving_to_a_page_hangs_up_the_phone_and_lifts_its_time_limit(person, twilio, number):
    call = await (await twilio.dial_in(number)).key_in(f"{PIN}#").connected()
    call_id = (await newest(person)).call_id
    clock = switchboard.rooms[call_id]._room.clock
    assert clock.is_set("time up")
    phones_end = clock.due_at("time up")
    async with person.calling(await person.ok("POST", f"/voice/calls/{call_id}/tickets")):
        await call.over()
        assert clock.due_at("time up") != phones_end
        assert await in_database(person.account.calls.filter(state="live").exists)


async def test_whoever_has_the_phone_but_not_the_pin_locks_the_line(person, twilio, number):
    await in_database(Telephone.objects.update, wrong_pins=8)
    back = await rejected_and_called_back(person, twilio, number)
    assert (await back.answer().key_in("111111#", "222222#", f"{PIN}#").over()).stream is None
    await in_database(person.account.phone_calls.update, created_at=timezone.now() - timedelta(minutes=11))
    assert (await (await twilio.dial_in(number)).over()).said == []
    assert await in_database(person.account.phone_calls.count) == 1
    assert "Dialling in is off" in (await in_database(person.account.rings.get)).text


async def test_silent_calls_under_a_forged_number_soon_cost_nothing(person, twilio, number):
    for _ in range(5):
        call = await twilio.dial_in(number)
        await until(lambda call=call: call.said)
        await call.hang_up()
    await (await rejected_and_called_back(person, twilio, number)).finish("no-answer")
    assert (await (await twilio.dial_in(number)).over()).said == []
    assert await in_database(person.account.phone_calls.filter(purpose="call_back").count) == 1
    assert await money(person) == (10 * MINUTE, 0)


async def test_a_caller_who_dawdles_is_hung_up_on_within_what_is_paid_for(person, twilio, number):
    await in_database(Budget.objects.update_or_create, {"limit_microusd": MINUTE}, account=person.account)
    call = await twilio.dial_in(number)
    await until(lambda: call.said)
    assert (await newest(person)).due_at < timezone.now() + timedelta(seconds=60)
    call.seconds = 59
    await sweep_after(person, 58)
    await call.over()
    assert await money(person) == (MINUTE, 0)
    assert (await (await twilio.dial_in(number)).over()).said == []


@pytest.mark.parametrize("wrong_pins", [0, 5], ids=["dialling in", "called back"])
async def test_an_owner_at_the_limit_is_told_once_why_the_call_was_rejected(person, twilio, number, wrong_pins):
    await in_database(Budget.objects.update_or_create, {"limit_microusd": MINUTE - 1}, account=person.account)
    await in_database(Telephone.objects.update, wrong_pins=wrong_pins)
    for _ in range(2):
        assert (await (await twilio.dial_in(number)).over()).said == []
        await sweep_after(person, 0)
    notice = await eventually(person.account.rings.first)
    assert (notice.title, "monthly limit" in notice.text) == ("A call from your number was rejected", True)
    assert (await in_database(person.account.rings.count), await money(person)) == (1, (0, 0))


async def test_forged_callbacks_and_reused_stream_tokens_get_nothing(person, twilio, number):
    call = await twilio.dial_in(number)
    await until(lambda: call.said)
    phone = await newest(person)
    step, fields = f"{PUBLIC_URL}/telephone/{phone.pk}/steps/1", call.fields | {"Digits": PIN}
    forgeries = [
        {},
        twilio.signed(step, fields, "another-token"),
        twilio.signed(step, fields | {"Digits": "1"}),
        twilio.signed(re.sub("1$", "0", step), fields),
    ]
    for url in (step, call.asked["Url"], call.asked["StatusCallback"]):
        assert {(await twilio.post(url, fields, headers)).status for headers in forgeries} == {403}
    assert (await twilio.post(step, fields | {"CallSid": "CA" + "1" * 32})).status == 404
    assert not await in_database(person.account.calls.exists)

    await call.key_in(f"{PIN}#").connected()
    with pytest.raises(aiohttp.WSServerHandshakeError):
        await twilio.socket(call.stream.url, "another-token")
    for token in (call.stream.parameters["token"], phone.pk.hex, ""):
        call.stream.parameters = {"token": token}
        async with twilio.socket(call.stream.url) as socket:
            await socket.send_json(call.start_event())
            assert [message async for message in socket] == []
    assert (await newest(person)).state == "answered"
