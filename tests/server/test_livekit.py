"""What needs no LiveKit server. Here LIVEKIT_URL names a port on which nothing listens."""

import asyncio
import base64
import hashlib
import json
import socket
import subprocess
import sys

import jwt
import pytest
from django.core.exceptions import ImproperlyConfigured
from livekit.api import AccessToken

from calls.livekit import server, service
from calls.livekit.doctor import check_livekit
from calls.livekit.link import Packet
from calls.models import Call, LiveKitRoom
from tests.clients import Agent, Api, until
from tests.server.gateways import using_livekit
from tests.webrtc import KEY, SECRET, agent_query, guest_ticket, ticket_query
from voicehook.database import in_database
from voicehook.environment import read_environment
from voicehook.refusal import Refusal

DRAWING = '<svg xmlns="http://www.w3.org/2000/svg"><circle r="4"/></svg>'


@pytest.fixture
async def livekit_is_down(url, monkeypatch):
    monkeypatch.setattr("calls.livekit.service.TEND_EVERY_S", 0.2)
    monkeypatch.setattr("calls.livekit.gateway.LOOK_EVERY_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"ws://127.0.0.1:{deaf.getsockname()[1]}"
        async with using_livekit(LIVEKIT_URL=address, LIVEKIT_API_KEY=KEY, LIVEKIT_API_SECRET=SECRET):
            yield address


@pytest.fixture
def anyone(url, http, livekit_is_down):
    return Api(http, url)


def claims_of(admission):
    return jwt.decode(admission["token"], SECRET, ["HS256"], issuer=KEY)


def signed(body, secret=SECRET):
    digest = base64.b64encode(hashlib.sha256(body.encode()).digest()).decode()
    return {"Authorization": AccessToken(KEY, secret).with_sha256(digest).to_jwt()}


async def test_tokens_are_brief_and_each_opens_only_a_room_of_its_own(phone, anyone, livekit_is_down):
    again = await phone.person.ok("POST", f"/voice/calls/{phone.call['callId']}/tickets")
    queries = (
        agent_query(phone.call, identity="t1", username="Grace"),
        ticket_query(await guest_ticket(anyone, phone.call)) | {"identity": "delta"},
        ticket_query(again),
    )
    admissions = [await anyone.ok("GET", "/api/token", params=query) for query in queries]
    agent, guest, owner = everyone = [claims_of(admission) for admission in admissions]
    assert {admission["url"] for admission in admissions} == {livekit_is_down}
    assert all(claims["exp"] - claims["nbf"] <= 61 and "kind" not in claims for claims in everyone)
    assert len({claims["video"].pop("room") for claims in everyone}) == 3
    granted = [{name for name, value in claims["video"].items() if value} for claims in everyone]
    assert granted[0] == {"roomJoin", "canPublishData"}
    assert granted[1] == granted[2] == granted[0] | {"canSubscribe", "canPublish", "canPublishSources"}
    assert guest["video"]["canPublishSources"] == ["microphone"]
    assert (agent["sub"], guest["sub"][:6], owner["sub"]) == ("t1", "guest:", f"user:{phone.person.account.pk}")
    assert agent["attributes"].items() >= {"vh.role": "agent", "vh.name": "Ada", "vh.user": "Grace"}.items()

    await until(lambda: phone.topic("operator.notice"))
    assert phone.topic("operator.notice")[0]["kind"] == "webrtc_lost"
    for admission in admissions[1:]:  # a person's token is no session key
        assert (await Agent(anyone.http, anyone.url, admission["token"]).post("say", text="Hello.")).status == 404


async def test_a_token_needs_the_invite_or_an_unused_ticket(phone, anyone):
    async def refusal(query):
        reply = await anyone.ask("GET", "/api/token", params=query)
        return reply.status, reply.body.get("reason")

    guest_code = phone.call["guestUrl"].partition("?guest=")[2]
    assert await refusal(agent_query(phone.call, op_invite=guest_code)) == (403, "invite_wrong")
    assert await refusal(agent_query(phone.call, op_invite="")) == (403, "invite_missing")
    for identity in ("delta", f"user:{phone.person.account.pk}", "guest:1"):
        assert await refusal(agent_query(phone.call, identity=identity)) == (400, "bad_identity")
    assert await refusal(agent_query(phone.call, name="a" * 23)) == (422, "invalid")
    assert await refusal(ticket_query(phone.call)) == (401, "ticket_used")
    assert await refusal(ticket_query(phone.call) | {"ticket": guest_code}) == (401, "ticket_wrong")
    assert not await in_database(LiveKitRoom.objects.filter(call=phone.call["callId"]).exists)

    guests = [await refusal(ticket_query(await guest_ticket(anyone, phone.call))) for _ in range(4)]
    assert guests == [(200, None)] * 3 + [(429, "room_full")]
    await phone.hang_up()
    assert await refusal(agent_query(phone.call)) == (410, "hangup")
    await until(lambda: not service.gateways)
    assert not await in_database(LiveKitRoom.objects.filter(call=phone.call["callId"]).exists)


@pytest.mark.logs_errors
async def test_a_call_does_not_start_on_a_full_server_by_way_of_a_token(person, anyone, monkeypatch):
    call = await person.reserve()
    monkeypatch.setattr("django.conf.settings.MAX_CALLS", 0)
    reply = await anyone.ask("GET", "/api/token", params=ticket_query(call))
    assert (reply.status, reply.body.get("reason")) == (503, "busy")


async def test_an_agent_that_cannot_connect_takes_its_seat_to_the_bridge(phone, anyone):
    await anyone.ok("GET", "/api/token", params=agent_query(phone.call, identity="t1"))
    agent = await phone.invite("Ada", identity="t1")
    await until(lambda: not service.gateways)
    await phone.type("Still there?")
    assert (await agent.next())["text"] == "Still there?"


async def test_an_agents_token_stores_images_for_its_cards(phone, anyone):
    admission = await anyone.ok("GET", "/api/token", params=agent_query(phone.call))
    agent = Agent(anyone.http, anyone.url, admission["token"])
    stored = await agent.ok("POST", "/api/card/image", {"image": DRAWING})
    assert await anyone.ok("GET", stored["url"]) == DRAWING
    assert (await anyone.ask("GET", stored["url"].partition("?")[0])).status == 404

    forged = Api(anyone.http, anyone.url, jwt.encode(claims_of(admission), "b" * 40))
    assert (await forged.ask("POST", "/api/card/image", {"image": DRAWING})).status == 404
    scripted = {"image": DRAWING.replace("circle", "script")}
    statuses = [(await agent.ask("POST", "/api/card/image", scripted)).status for _ in range(10)]
    assert statuses == [422] * 9 + [429]
    await phone.hang_up()
    assert (await agent.ask("POST", "/api/card/image", {"image": DRAWING})).status == 410
    assert (await anyone.ask("GET", stored["url"])).status == 404


async def test_a_webhook_needs_its_signature_and_deletes_only_rooms_that_are_over(phone, anyone, monkeypatch):
    async def delete_room(name):
        deleted.append(name)

    async def post(name, signature=signed):
        body = json.dumps({"event": "participant_joined", "room": {"name": name}})
        return (await anyone.ask("POST", "/api/livekit/webhook", data=body, headers=signature(body))).status

    deleted = []
    monkeypatch.setattr(server, "delete_room", delete_room)
    admission = await anyone.ok("GET", "/api/token", params=agent_query(phone.call))
    stale = f"{admission['room']}.00000000"
    forgeries = (
        lambda body: {},
        lambda body: signed(body, "b" * 40),
        lambda body: signed(body + " "),
        lambda body: {"Authorization": admission["token"]},
    )
    assert [await post(stale, forgery) for forgery in forgeries] == [401] * 4
    assert [await post(name) for name in (claims_of(admission)["video"]["room"], "another-app", stale)] == [200] * 3
    assert deleted == [stale]


async def test_a_room_whose_deletion_was_missed_is_swept_up(phone, anyone, monkeypatch):
    async def room_names():
        return [*rooms]

    async def delete_room(name):
        rooms.discard(name)

    rooms = {"another-app"}
    monkeypatch.setattr(service, "SWEEP_EVERY_S", 0.05)
    monkeypatch.setattr(server, "room_names", room_names)
    monkeypatch.setattr(server, "delete_room", delete_room)
    admission = await anyone.ok("GET", "/api/token", params=agent_query(phone.call))
    in_use, stray = claims_of(admission)["video"]["room"], f"{admission['room']}.00000000"
    rooms |= {in_use, stray}
    await until(lambda: stray not in rooms)
    assert rooms == {"another-app", in_use}


async def test_a_gateway_that_is_cut_off_leaves_its_room_to_the_server_that_has_the_call(phone, anyone, monkeypatch):
    monkeypatch.setattr(service, "TEND_EVERY_S", 600)
    await anyone.ok("GET", "/api/token", params=agent_query(phone.call))
    await in_database(Call.objects.filter(pk=phone.call["callId"]).update, server="another")
    await until(lambda: not service.gateways)
    assert await in_database(LiveKitRoom.objects.filter(call=phone.call["callId"]).exists)


@pytest.mark.parametrize("data", [rb'{"id": "\ud800"}', b'{"id": NaN}', b"[]", b"\xff", b"[" * 10_000], ids=len)
def test_a_packet_that_could_not_be_answered_in_json_is_refused(data):
    with pytest.raises(Refusal, match="one JSON object"):
        Packet("operator.card", data, "delta").payload()


async def test_the_doctor_says_when_livekit_does_not_answer(livekit_is_down):
    with pytest.raises(Refusal, match="Check LIVEKIT_URL"):
        await asyncio.to_thread(check_livekit)


async def test_without_livekit_a_person_is_told_so_and_keeps_the_ticket(person):
    call = await person.reserve()
    assert (await person.ask("GET", "/api/token", params=ticket_query(call))).body["reason"] == "no_livekit"
    async with person.calling(call) as phone:
        assert (await phone.hang_up())["reason"] == "hangup"


def test_an_address_without_keys_stops_the_start(monkeypatch):
    monkeypatch.setenv("LIVEKIT_URL", "wss://livekit.invalid")
    monkeypatch.setenv("LIVEKIT_API_KEY", KEY)
    with pytest.raises(ImproperlyConfigured, match="LIVEKIT_API_SECRET"):
        read_environment()


def test_a_server_without_livekit_does_not_load_its_libraries():
    program = "import sys, voicehook.asgi, voicehook.server, voicehook.urls; sys.exit('livekit' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0
