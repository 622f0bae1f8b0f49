"""Push and webhooks. Every request goes to a stand-in on loopback."""

import asyncio
import socket
from datetime import timedelta
from types import SimpleNamespace

import pytest
from aiohttp import web
from django.conf import settings
from django.core.cache import cache
from django.utils import timezone

from calls.models import Dispatch, Ring
from calls.rings import addresses, ringing, routes, tasks
from tests.clients import Api
from tests.notifiers import Hook, PushService
from tests.pager import logged, routes_are
from tests.server.ringing import finish_task, let_pass
from voicehook.database import in_database
from voicehook.refusal import Refusal

pytestmark = pytest.mark.usefixtures("worker")

PUSHED = ("push", "sent", "")


async def ring_and_decline(person, *services):
    counts = [len(service.posts) for service in services]
    ring = await person.ok("POST", "/push/test")
    for service, count in zip(services, counts, strict=True):
        assert (await service.post(count + 1)).content["id"] == ring["id"]
    await person.ok("POST", f"/voice/rings/{ring['id']}/decline")


async def test_a_push_can_be_read_only_by_its_browser_and_declines_its_own_ring(person, machine, service):
    await person.prefer(language="de")
    await (await machine.start("🚀" * 80)).request("🚀" * 3000)
    post = await service.post()
    assert post.content["text"].startswith("Möchte Bash") and post.content["actions"][0]["title"] == "Abheben"
    assert post.headers["Urgency"] == "high"
    await logged(person, lambda ring: ring["expiresAt"])
    anyone, key = Api(person.http, person.url), post.content["declineKey"]
    assert (await anyone.ask("POST", "/push/decline", {"key": key[1:]})).status == 403
    assert (await anyone.ask("POST", "/push/decline", {"key": key})).status == 204
    assert (await logged(person))["state"] == "declined"


async def test_each_push_service_gets_a_fresh_token_for_its_own_origin(person, service, monkeypatch):
    async with PushService().serving() as other:
        await other.subscribe(person)
        await ring_and_decline(person, service, other)
        await person.ask("DELETE", f"/push/subscriptions/{(await service.subscribe(person))['id']}")
        await service.subscribe(person)  # now it comes second
        tomorrow = timezone.now() + timedelta(hours=25)
        monkeypatch.setattr("calls.rings.push.timezone", SimpleNamespace(now=lambda: tomorrow))
        service.clock = other.clock = tomorrow.timestamp
        await ring_and_decline(person, service, other)


@pytest.mark.parametrize(("page", "most_s"), [("hidden", 0), ("lapsing", 5), ("visible", 8)])
async def test_a_page_delays_a_push_only_while_it_is_in_view(person, machine, pager, service, page, most_s):
    terminal = await machine.start()
    await pager.report()
    if page == "hidden":
        await pager.report(visible=False)
    if page == "lapsing":
        cache.set(f"watching:{person.account.pk}", timezone.now() + timedelta(seconds=5))
    await terminal.ask("Anyone there?")
    ring = await in_database(Ring.objects.get, pk=(await pager.ring())["id"])
    head_start_s = (ring.pushes_at - ring.sounds_at).total_seconds()
    assert head_start_s <= most_s if page == "lapsing" else head_start_s == most_s
    await let_pass(person, most_s)
    await routes_are(person, PUSHED)


@pytest.mark.parametrize(
    ("status", "detail", "devices"), [(410, "unsubscribed", 0), (404, "unsubscribed", 0), (403, "HTTP 403", 1)]
)
async def test_only_a_dead_subscription_is_removed_and_the_ring_waits_on(
    person, machine, service, status, detail, devices
):
    service.replies = [web.Response(status=status)]
    await finish_task(person, await machine.start(), "Done.")
    assert (await routes_are(person, ("push", "failed", detail)))["expiresAt"] is None
    assert len(await person.ok("GET", "/push/subscriptions")) == devices
    async with PushService().serving() as newer:
        await newer.subscribe(person)
        assert (await newer.post()).content["text"] == "Done."


async def test_a_push_service_that_limits_the_rate_is_asked_again_when_it_says(person, machine, service):
    service.replies = [web.Response(status=429, headers={"Retry-After": "200"})]
    await (await machine.start()).ask("Ship it?")
    await routes_are(person, ("push", "pending", "HTTP 429"))
    dispatch = await in_database(Dispatch.objects.get, ring__account=person.account)
    assert dispatch.due_at - dispatch.created_at >= timedelta(seconds=200)
    await let_pass(person, 201)
    assert (await routes_are(person, PUSHED))["routes"][0]["attempts"] == 2


async def test_routes_that_hang_delay_no_other_route_and_no_other_person(
    person, new_person, pager, service, monkeypatch
):
    monkeypatch.setattr("calls.rings.courier.TIMEOUT_S", 600)
    async with PushService().serving() as stuck, PushService().serving() as theirs:
        stuck.answering.clear()
        await stuck.subscribe(person)
        for number in range(11):
            await person.ok(
                "POST", "/push/subscriptions", stuck.subscription | {"endpoint": f"{stuck.origin}/{number}"}
            )
        await theirs.subscribe(other := await new_person())
        await ring_and_decline(person, service)
        await person.ok("POST", "/push/test")
        await asyncio.gather(stuck.post(12), service.post(2), pager.ring(number=2))
        await ring_and_decline(other, theirs)


async def test_a_route_that_never_answers_is_given_up_on(person, service, monkeypatch):
    monkeypatch.setattr("calls.rings.courier.TIMEOUT_S", 0.05)
    monkeypatch.setattr("calls.rings.sending.MOST_ATTEMPTS", 1)
    service.answering.clear()
    await person.ok("POST", "/push/test")
    await routes_are(person, ("push", "failed", "timeout"))


async def test_a_job_that_is_delivered_again_does_nothing(person, machine, service):
    await finish_task(person, await machine.start(), "Done.")
    await asyncio.gather(*(in_database(tasks.review, person.account.pk) for _ in range(4)))
    dispatch_id = str((await in_database(Dispatch.objects.get, ring__account=person.account)).pk)
    await asyncio.gather(*(in_database(tasks.send, dispatch_id) for _ in range(4)))
    await person.ok("POST", f"/voice/rings/{(await routes_are(person, PUSHED))['id']}/decline")
    await in_database(tasks.review, person.account.pk)
    await in_database(tasks.send, dispatch_id)
    (ring,) = await person.ok("GET", "/voice/rings")
    assert (ring["routes"][0]["attempts"], len(service.posts)) == (1, 1)


async def test_a_webhook_hears_of_a_ring_and_its_call_and_a_retry_keeps_its_id(person, machine, hook):
    hook.replies = [web.Response(status=503, headers={"Retry-After": "20"})]
    await finish_task(person, await machine.start("shop"), "Done.")
    await routes_are(person, ("webhook", "pending", "HTTP 503"))
    await let_pass(person, 20)
    first, again = await hook.post(1), await hook.post(2)
    assert (first.headers["webhook-id"], first.content) == (again.headers["webhook-id"], again.content)
    assert (first.content["type"], first.content["data"]["title"]) == ("ring.started", "shop")
    async with person.calling(ringId=first.content["data"]["id"]) as phone:
        ended = (await hook.post(3)).content
        assert (ended["type"], ended["data"]["state"]) == ("ring.ended", "accepted")
        await phone.hang_up()
    call = (await hook.post(4)).content
    assert (call["type"], call["data"]["callId"], call["data"]["reason"]) == (
        "call.ended",
        phone.call["callId"],
        "hangup",
    )


async def test_another_route_records_its_outcome_beside_ours(person, machine):
    await (await machine.start()).ask("Ship it?")
    ring = await in_database(Ring.objects.get, pk=(await logged(person))["id"])
    for outcome in (Dispatch.Outcome.PENDING, Dispatch.Outcome.SENT):
        await in_database(ringing.record, ring, "pigeon", outcome)
    assert (await routes_are(person, ("pigeon", "sent", "")))["expiresAt"]


async def test_a_redirect_is_not_followed(person, hook):
    async with Hook().serving() as elsewhere:
        hook.replies = [web.Response(status=307, headers={"Location": elsewhere.origin})]
        await person.ok("POST", "/push/test")
        await routes_are(person, ("webhook", "failed", "HTTP 307"))


async def test_a_public_name_that_resolves_to_a_private_address_is_not_called(person, hook, monkeypatch):
    resolve, port = socket.getaddrinfo, hook.origin.rpartition(":")[2]

    def to_loopback(host, *rest, **options):
        return resolve("127.0.0.1" if host == "hook.example" else host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", to_loopback)
    monkeypatch.setattr(settings, "PRIVATE_HOSTS", set())  # which also bars the webhook that is there already
    await in_database(routes.add_webhook, person.account, f"https://hook.example:{port}/")
    await person.ok("POST", "/push/test")
    await routes_are(person, *[("webhook", "failed", "private_address")] * 2)
    assert hook.posts == []


NOT_PUBLIC = """
    127.0.0.2 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 LOCALHOST. a.localhost a@10.0.0.1
    [::1] [::] [fe80::1] [fd00::1] [fec0::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [::10.0.0.1]
"""


@pytest.mark.parametrize("host", NOT_PUBLIC.split())
def test_a_private_address_is_refused_without_a_look_up(host):
    with pytest.raises(Refusal, match="VOICEHOOK_PRIVATE_HOSTS"):
        addresses.checked(f"https://{host}/")


def test_public_addresses_pass_and_an_admin_can_allow_a_host_or_one_port_of_it(monkeypatch):
    monkeypatch.setattr(settings, "PRIVATE_HOSTS", {"ntfy.lan", "10.0.0.5:8080"})
    for url in ("https://8.8.8.8/", "https://[64:ff9b::808:808]/", "http://ntfy.lan:81/a", "http://10.0.0.5:8080/"):
        assert addresses.checked(f" {url}\n") == url
    for url in ("http://10.0.0.5/", "http://example.org/", "ftp://ntfy.lan/", "ntfy.lan", "https://[", "https://a:b/"):
        with pytest.raises(Refusal):
            addresses.checked(url)


async def test_a_subscription_with_a_bad_key_says_which(person, service):
    keys = service.subscription["keys"]
    for name, wrong in (("p256dh", "B" + "A" * 86), ("p256dh", "A"), ("auth", "short")):
        reply = await person.ask("POST", "/push/subscriptions", service.subscription | {"keys": keys | {name: wrong}})
        assert (reply.status, reply.body["detail"].split(":")[0]) == (422, f"keys.{name}")
