"""Live mode, against the stand-in for GPT-Live."""

import asyncio
import contextlib

import pytest
from playwright.async_api import expect

from accounts.models import Provider
from billing.actions import clear_latch, top_up
from billing.models import Price
from tests.clients import Api, until
from tests.machine import message
from tests.providers.live import AzureLive, Live
from tests.providers.stand_in import Failure
from tests.server.chromium import button, start_call
from tests.server.signing_in import signed_in_page
from tests.server.spending import assert_books_balance
from voicehook.database import in_database

A_SECOND = 1000  # micro-USD


@contextlib.asynccontextmanager
async def serving(person, kind=Live):
    async with kind() as service:
        await service.serve(person.account, "live")
        await in_database(Price.objects.create, provider=service.name, item="gpt-live-1.1", microusd=60 * A_SECOND)
        try:
            yield service
        finally:
            await in_database(Price.objects.filter(provider=service.name).delete)
            await in_database(Provider.objects.filter(pk=service.name).delete)


@pytest.fixture
async def service(person):
    async with serving(person) as service:
        yield service


async def spend_of(person):
    return await person.ok("GET", f"/users/{person.account.pk}/spend")


async def ending(phone):
    return (await until(lambda: phone.frames_of("ended")))[0]["reason"]


async def test_an_operator_gets_what_is_delegated_and_its_say_is_passed_on(person, service):
    await person.prefer(mode="live", liveVoice="cedar")
    async with person.calling() as phone:
        (session,) = service.sessions
        await until(lambda: any("check your sound" in line["text"] for line in phone.lines("agent")))
        agent = await phone.invite()
        await session.hears("Run the tests.", answer="One moment.", delegates=True)
        assert (await agent.next())["text"] == "Run the tests."
        status = await agent.status_of(await agent.say("All green."), "spoken")
        assert (status["verbatim"], status["mode"]) == (False, "live_paraphrase")
        assert ("commentary", "From Tester: All green.", "del_0") in session.notes
        guest = {"room": agent.joined["room"], "code": phone.call["guestUrl"].partition("guest=")[2], "name": "Guest"}
        assert (await person.ask("POST", "/voice/guests", guest)).body["reason"] == "no_guests"
        await phone.hang_up()
    assert (session.settings["audio"]["output"], session.settings["store"]) == ({"voice": "cedar"}, False)
    assert session.heard
    assert phone.audible_at
    record = await person.record(phone.call)
    assert [(line["role"], line["text"]) for line in record["transcript"]][-3:] == [
        ("user", "Run the tests."),
        ("agent", "One moment."),
        ("operator", "So, All green."),
    ]
    assert {cost["mode"] for cost in phone.topic("cost")} == {"live"}
    spend = await spend_of(person)
    assert (spend["spentMicrousd"], spend["latched"]) == (session.totals[-1] * A_SECOND, False)
    await in_database(assert_books_balance, person.account)


async def test_a_conversation_opens_with_its_history_and_keeps_the_last_words_unsent(person, machine):
    terminal = await machine.start(messages=[message("ä" * 5000), message("Ready.")])
    row = await terminal.row(person)
    async with serving(person, AzureLive) as service, person.calling(conversationId=row["id"], mode="live") as phone:
        (session,) = service.sessions
        older, newer = (item["content"][0]["text"] for item in session.settings["input"])
        assert (set(older), len(older) < 3800, newer) == ({"ä"}, True, "Ready.")
        await session.hears("Deploy it.", delegates=True)
        assert (await machine.receive())["text"].endswith("Deploy it.")
        session.last_words = "And then the docs"
        assert (await phone.hang_up())["reason"] == "hangup"
    entries = (await person.ok("GET", f"/conversations/{row['id']}/history"))["entries"]
    tail, sent = (entry for entry in entries if entry["role"] == "user")
    assert (tail["unsent"], tail["text"].endswith("And then the docs"), "Deploy" in tail["text"]) == (True, True, False)
    assert (sent["unsent"], await machine.take()) == (False, [])


@pytest.mark.logs_errors
@pytest.mark.parametrize("who_ends", ["provider", "person"])
async def test_a_session_without_a_final_total_charges_what_was_reported_and_latches(person, service, who_ends):
    async with person.calling(mode="live") as phone:
        (session,) = service.sessions
        session.confirms = False
        await session.send("session.usage.updated", usage={"seconds": 40})
        await until(lambda: any(cost["usd"] >= 0.04 for cost in phone.topic("cost")))  # a reset would lose it unread
        await (session.socket.close() if who_ends == "provider" else phone.hang_up())
        assert await ending(phone) == {"provider": "live_lost", "person": "hangup"}[who_ends]
    spend = await spend_of(person)
    assert (spend["spentMicrousd"], spend["latched"]) == (40 * A_SECOND, True)
    assert (await person.ask("POST", "/api/live-room")).body["reason"] == "usage_unavailable"
    await in_database(clear_latch, person.account.pk, by=person.account)
    async with person.calling(mode="live") as phone:
        await service.sessions[1].close("content")
        assert await ending(phone) == "content_filter"
    assert not (await spend_of(person))["latched"]


async def test_a_session_that_never_closes_is_given_up(person, service, monkeypatch):
    monkeypatch.setattr("calls.runtime.duplex.engine.DRAIN_S", 0.1)
    async with person.calling(mode="live") as phone:
        monkeypatch.setattr(service.sessions[0], "close", lambda _: service.open.wait())
        await phone.hang_up()
    assert (await spend_of(person))["latched"]


async def test_a_provider_that_takes_no_more_sound_is_given_up(person, service, monkeypatch):
    monkeypatch.setattr("calls.runtime.duplex.session.MOST_UNSENT", 5)
    monkeypatch.setattr("calls.runtime.duplex.session.Session.keep_sending", lambda _: asyncio.Event().wait())
    async with person.calling(mode="live") as phone:
        assert await ending(phone) == "live_lost"
    assert (await spend_of(person))["latched"]


async def test_a_player_that_has_stopped_is_cut_off_and_the_session_still_settles(person, service, monkeypatch):
    async with person.calling(mode="live") as phone:
        await phone.play_for(0.1)
        phone.playing = False
        monkeypatch.setattr("calls.runtime.duplex.engine.MOST_UNPLAYED_S", 0.5)
        service.sessions[0].speak("on and on " * 300)
        assert await ending(phone) == "not_reading"
    async with person.calling(mode="live") as phone:
        await phone.hang_up()
    spend, seconds = await spend_of(person), sum(session.totals[-1] for session in service.sessions)
    assert (spend["spentMicrousd"], spend["latched"]) == (seconds * A_SECOND, False)


async def test_too_many_live_starts_are_refused_and_other_calls_are_not(person, service, monkeypatch):
    monkeypatch.setattr("calls.admission.MOST_LIVE_STARTS", 1)
    async with person.calling(mode="live") as phone:
        await phone.hang_up()
    refused = await person.ask("POST", "/api/live-room")
    assert (refused.status, refused.body["reason"], len(service.sessions)) == (429, "rate_limited", 1)
    async with person.calling(mode="pipeline") as phone:
        await phone.hang_up()


async def test_the_call_says_goodbye_within_the_credit_though_no_total_is_reported(person, service, monkeypatch):
    monkeypatch.setattr("tests.providers.live.FRAMES_BETWEEN_TOTALS", 10**6)
    monkeypatch.setattr("calls.room.purse.GOODBYE_S", 12)
    await in_database(top_up, person.account.pk, 12 * A_SECOND, by=person.account)
    async with person.calling(mode="live") as phone:
        assert await ending(phone) == "no_credit"
    assert phone.lines("agent")[-1]["text"].endswith("Your credit is used up. Goodbye.")
    assert 0 < (await spend_of(person))["spentMicrousd"] <= 12 * A_SECOND
    assert (await person.ask("POST", "/api/live-room")).status == 402


@pytest.mark.parametrize(
    ("failure", "error", "reason"),
    [
        (Failure(401), "", "provider_refused"),
        (Failure(429), "", "provider_rate_limited"),
        (None, "unknown_parameter", "provider_refused"),
    ],
)
async def test_a_session_that_is_refused_says_why_and_costs_nothing(person, service, failure, error, reason):
    service.failure, service.error_at_start = failure, error
    call = await person.reserve(mode="live")
    async with person.socket(call) as socket:
        ended = await socket.receive_json()
    assert (ended["reason"], service.key in ended["message"]) == (reason, False)
    assert (await person.record(call))["reason"] == reason
    spend = await spend_of(person)
    assert (spend["spentMicrousd"], spend["latched"]) == (0, False)


@pytest.mark.logs_errors
async def test_a_live_room_needs_a_provider_that_the_account_chose(person, new_person, http, url):
    async def is_available():
        return (await Api(http, url).ok("GET", "/api/live/status"))["available"]

    await in_database(Provider.objects.update, live_model="")
    assert ((await person.ask("POST", "/api/live-room")).status, await is_available()) == (503, False)
    async with serving(person) as service:
        assert ((await (await new_person()).ask("POST", "/api/live-room")).status, await is_available()) == (404, True)
        room = await person.ok("POST", "/api/live-room", {"identity": "host", "ttl_seconds": 600})
        assert service.requests == []
        async with http.ws_connect(room["url"], params={"ticket": room["token"]}) as socket:
            assert (await socket.receive_json())["type"] == "ready"
            joined = await Api(http, url).ok("POST", "/api/bridge/join", {"invite_url": room["invite_url"]})
            assert room["identity"] in [peer["identity"] for peer in joined["peers"]]
            await socket.send_json({"type": "hangup"})
            await until(lambda: service.sessions[0].socket.closed)


async def test_the_page_shows_the_price_and_starts_a_live_call(person, service):
    async with signed_in_page(person) as page:
        await expect(page.locator("#live-price")).to_have_text(f"{service.name} · $0.06 a minute")
        async with page.expect_response(lambda reply: reply.request.method == "PATCH"):
            await page.get_by_role("switch", name="Live mode").check()
        assert (await person.ok("GET", "/auth/me/voice"))["mode"] == "live"
        assert (await start_call(page))["mode"] == "live"
        await service.sessions[0].hears("How are you?")
        await expect(page.locator("#transcript")).to_contain_text("How are you?")
        await page.wait_for_function("() => loudest > 0.1")
        await button(page, "Hang up").click()
        await until(lambda: service.sessions[0].socket.closed)
