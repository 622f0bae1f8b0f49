import asyncio
from datetime import timedelta

import aiohttp
import pytest
from django.db import OperationalError
from django.utils import timezone

from accounts.models import Account, Token
from billing.models import Budget
from calls import tasks
from calls.models import Call, Ticket
from calls.runtime import recorder
from calls.runtime.engines import local_engine
from calls.speech.store import ModelUnavailable
from tests.clients import Person, until
from voicehook.database import in_database
from voicehook.logs import WordlessFormatter

PAST = timezone.now() - timedelta(seconds=1)


async def last_words(socket):
    frames = [message.json() async for message in socket if message.type == aiohttp.WSMsgType.TEXT]
    return frames[-1]["reason"], socket.close_code


async def test_a_call_is_recorded_as_it_goes_and_ends_on_hang_up(person, phone, agent):
    await phone.type("Is the build green?")
    assert (await agent.next())["text"] == "Is the build green?"
    await agent.status_of(await agent.say("It is."), "spoken")
    async with asyncio.timeout(10):
        while (record := await person.record(phone.call))["transcript"][-1]["role"] != "operator":
            pass
    assert record["state"] == "live"

    assert (await phone.hang_up())["reason"] == "hangup"
    record = await person.record(phone.call)
    assert (record["state"], record["reason"]) == ("ended", "hangup")
    lines = [(line["role"], line["text"]) for line in record["transcript"] if line["role"] != "agent"]
    assert lines == [("user", "Is the build green?"), ("operator", "It is.")]
    assert set(record["transcript"][-1]["timingsMs"]) == {"agent", "synthesis"}
    assert (await person.ask("POST", "/voice/calls", {})).status == 200


async def test_of_many_starts_at_once_one_gets_the_slot(person):
    replies = await asyncio.gather(*(person.ask("POST", "/voice/calls", {}) for _ in range(8)))
    assert sorted(reply.status for reply in replies) == [200] + [409] * 7


async def test_a_live_call_keeps_its_slot(person, phone):
    reply = await person.ask("POST", "/voice/calls")
    assert (reply.status, reply.body["reason"]) == (409, "call_active")


async def test_each_refusal_names_its_reason(new_person, http, url):
    broke = await new_person()
    await in_database(Budget.objects.create, account=broke.account, limit_microusd=0)
    callers = {
        (401, "unauthorized"): Person(http, url),
        (403, "not_granted"): await new_person(voice=False),
        (403, "person_only"): await new_person(Token.Kind.AGENT),
        (402, "monthly_limit"): broke,
    }
    for expected, caller in callers.items():
        reply = await caller.ask("POST", "/voice/calls", {})
        assert (reply.status, reply.body["reason"]) == expected


@pytest.mark.logs_errors
@pytest.mark.parametrize("limit", ["django.conf.settings.MAX_CALLS", "calls.speech.pool.FULL_LOAD"])
async def test_a_full_server_refuses_new_calls(person, monkeypatch, limit):
    with monkeypatch.context() as full:
        full.setattr(limit, -1)
        reply = await person.ask("POST", "/voice/calls", {})
    assert (reply.status, reply.body["reason"]) == (503, "busy")
    await person.reserve()


@pytest.mark.logs_errors
async def test_a_start_that_fails_frees_the_slot(person, monkeypatch):
    async def unavailable(*_, **__):
        raise ModelUnavailable("The model is gone.")

    with monkeypatch.context() as broken:
        broken.setattr(local_engine(), "ears", unavailable)
        assert (await person.ask("POST", "/voice/calls", {})).body["detail"] == "The model is gone."
    call = await person.reserve()
    with monkeypatch.context() as broken:
        broken.setattr(local_engine(), "ears", unavailable)
        async with person.socket(call) as socket:
            assert await last_words(socket) == ("model_unavailable", 4008)
    await person.reserve()


async def test_a_call_that_nobody_connects_to_is_swept(person):
    call = await person.reserve()
    await in_database(Call.objects.filter(pk=call["callId"]).update, lease_until=PAST)
    await in_database(tasks.sweep)
    assert (await person.record(call))["reason"] == "never_connected"


async def test_a_record_is_private_even_from_admins(phone, new_person):
    admin = await new_person(admin=True)
    assert (await admin.ask("GET", f"/voice/calls/{phone.call['callId']}")).status == 404
    assert (await admin.ask("POST", f"/voice/calls/{phone.call['callId']}/tickets")).status == 404


async def test_a_ticket_is_refused_with_its_reason(person, phone, new_person):
    other = await new_person()
    late = await other.reserve()
    await in_database(Ticket.objects.filter(call=late["callId"]).update, expires_at=PAST)
    attempts = [
        (phone.call, "ticket_used"),
        ({**phone.call, "ticket": "guess"}, "ticket_wrong"),
        ({**phone.call, "ticket": late["ticket"]}, "ticket_wrong"),
        ({"callId": "nonsense", "ticket": ""}, "ticket_wrong"),
        (late, "ticket_expired"),
    ]
    for call, reason in attempts:
        async with person.socket(call) as socket:
            assert await last_words(socket) == (reason, 4008)
    assert not phone.frames_of("ended")


async def test_a_ticket_dies_with_the_grant(person):
    call = await person.reserve()
    await in_database(Account.objects.filter(pk=person.account.pk).update, can_use_voice=False)
    async with person.socket(call) as socket:
        assert await last_words(socket) == ("not_granted", 4008)


async def test_a_foreign_page_cannot_open_the_socket_or_use_up_its_ticket(person):
    call = await person.reserve()
    for origin in ("https://elsewhere.example", "null", "http://127.0.0.1:1"):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await person.socket(call, origin=origin)
    async with person.socket(call, origin=person.url) as socket:
        assert await socket.receive_json() == {"type": "ready"}


BAD_FRAMES = {
    "empty": b"",
    "odd": b"123",
    "huge audio": bytes(96_002),
    "not json": "{",
    "not an object": "[]",
    "unknown": '{"type": "dance"}',
    "negative": '{"type": "played", "ms": -1}',
    "wrong type": '{"type": "text", "text": 5}',
    "huge text": '{"type": "text", "text": "%s"}' % ("é" * 9000),
}


@pytest.mark.parametrize("frame", BAD_FRAMES.values(), ids=BAD_FRAMES)
async def test_a_malformed_frame_ends_only_that_socket(frame, phone, agent, new_person):
    careless = await new_person()
    async with careless.socket(await careless.reserve()) as socket:
        await (socket.send_bytes if isinstance(frame, bytes) else socket.send_str)(frame)
        assert await last_words(socket) == ("bad_frame", 4008)
    await careless.reserve()
    await phone.type("Still here.")
    assert (await agent.next())["text"] == "Still here."


async def test_a_flood_of_audio_is_cut_off(person):
    async with person.socket(await person.reserve()) as socket:
        for _ in range(130):
            await socket.send_bytes(bytes(96_000))
        assert await last_words(socket) == ("flood", 4008)


async def test_a_socket_that_sends_nothing_is_closed(person, monkeypatch):
    monkeypatch.setattr("calls.transports.frames.SILENT_CLIENT_S", 0.5)
    async with person.socket(await person.reserve()) as socket:
        assert await last_words(socket) == ("silent_client", 4008)


async def test_a_dropped_person_rejoins_and_hears_what_was_said_meanwhile(person):
    async with person.calling() as phone:
        agent = await phone.invite()
    while (await agent.poll(0.05))["humans_present"]:
        pass
    await agent.say("You were away.")
    async with person.calling(await person.ok("POST", f"/voice/calls/{phone.call['callId']}/tickets")) as again:
        assert (await until(lambda: again.lines("operator")))[0]["text"] == "You were away."


async def test_a_new_call_replaces_one_that_its_person_has_left(person):
    async with person.calling() as phone:
        agent = await phone.invite()
    while (await agent.poll(0.05))["humans_present"]:
        pass
    await person.reserve()
    assert (await agent.next("ended"))["detail"] == "replaced"


@pytest.mark.logs_errors
async def test_a_database_that_fails_is_announced_and_loses_no_line(person, phone, agent, monkeypatch, caplog):
    def broken(_, lines):
        raise OperationalError(f"cannot store {lines[-1].line.text}")

    with monkeypatch.context() as outage:
        outage.setattr(recorder, "keep_lines", broken)
        await phone.type("A secret plan.")
        assert (await agent.next())["text"] == "A secret plan."
        assert (await until(lambda: phone.topic("operator.notice")))[0]["kind"] == "record_failed"
    await phone.hang_up()
    assert (await person.record(phone.call))["transcript"][-1]["text"] == "A secret plan."
    logged = "".join(map(WordlessFormatter().format, caplog.records))
    assert "OperationalError" in logged
    assert "secret" not in logged


async def test_typed_text_stays_whole_but_for_what_cannot_be_stored(person, phone, agent):
    await phone.type(" <b>Ünï</b> 🎉\x00'; DROP TABLE\r\nnext ")
    assert (await agent.next())["text"] == "<b>Ünï</b> 🎉'; DROP TABLE\r\nnext"
    await phone.hang_up()
    assert (await person.record(phone.call))["transcript"][-1]["text"] == "<b>Ünï</b> 🎉'; DROP TABLE\r\nnext"
