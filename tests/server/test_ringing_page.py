"""Ringing in a real browser."""

import asyncio
import json

import pytest
from playwright.async_api import expect
from yarl import URL

from tests.clients import Person
from tests.notifiers import PushService
from tests.pager import logged, outcomes
from tests.server.chromium import HOLD_MICROPHONE, button, microphone_file
from tests.server.ringing import let_pass
from tests.server.signing_in import link_of, signed_in_page
from tests.server.test_page import MARKUP, assert_accessible
from tests.sound import at_peak, clip, word_errors
from voicehook.database import in_database

pytestmark = pytest.mark.usefixtures("worker")

TASK = clip("libri-1688-142285-0002")
HEAR_TONE = """
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when) {
  if (this.loop && this.buffer.getChannelData(0).some((sample) => sample > 0.1)) window.tone = this.context;
  start.call(this, when);
};
"""
# Chromium would subscribe with Google's service.
SUBSCRIBE_TO = "PushManager.prototype.subscribe = async () => ({{ toJSON: () => ({}) }});"
# Only a person can click a notification, and only their click may focus a window.
CLICK = """async (action) => {
  const [notification] = await registration.getNotifications(), waits = [];
  const click = new NotificationEvent("notificationclick", { notification, action });
  click.waitUntil = (wait) => waits.push(wait);
  dispatchEvent(click);
  await Promise.allSettled(waits);
}"""
RENEW = """async (newSubscription) => {
  const waits = [], waitUntil = (wait) => waits.push(wait);
  dispatchEvent(Object.assign(new Event("pushsubscriptionchange"), { newSubscription, waitUntil }));
  await Promise.all(waits);
}"""
# Chromium forgets a notification that is asked for while it is being shown, so it cannot be polled for.
WATCH = """() => {
  const show = ServiceWorkerRegistration.prototype.showNotification.bind(registration);
  self.showing = new Promise((shown) => (registration.showNotification = (...how) => show(...how).then(shown)));
}"""
SHOWN = """async () => {
  await showing;
  const shown = await registration.getNotifications();
  return shown.map(({ title, body, actions }) => [title, body, actions.map(({ title }) => title)]);
}"""


def card(page):
    return page.get_by_role("complementary", name="Incoming call")


async def test_a_task_given_by_voice_rings_back_and_the_result_is_heard_first(person, machine, tmp_path):
    terminal = await machine.start("shop")
    microphone = microphone_file(tmp_path, at_peak(TASK.at(48_000)), 48_000, lead_s=0.3)
    async with signed_in_page(person, microphone, scripts=[HOLD_MICROPHONE, HEAR_TONE]) as page:
        await page.goto(f"{person.url}/c/{(await terminal.row(person))['id']}")
        await button(page, "Call").click()
        await expect(button(page, "Hang up")).to_be_visible()
        await page.evaluate("allowMicrophone()")
        assert word_errors(TASK.text, (await machine.receive())["text"]) <= 1
        await terminal.work()
        await button(page, "Hang up").click()
        await page.get_by_role("link", name="History").click()
        await page.get_by_role("heading", name="History").click()

        await terminal.finish("The checkout works again.")
        await let_pass(person, 31)
        await expect(card(page)).to_contain_text("The checkout works again.")
        await page.wait_for_function("() => window.tone?.state === 'running'")
        async with page.expect_response("**/voice/calls") as started:
            await button(card(page), "Pick up").click()
        await page.wait_for_function("() => loudest > 0.05")
        await expect(card(page)).to_be_hidden()
        call = await (await started.value).json()
        async with asyncio.timeout(30):
            while not (transcript := (await person.record(call))["transcript"]):
                await page.wait_for_timeout(50)
        assert transcript[0]["text"].endswith("The checkout works again.")
        await expect(page.locator("#transcript li", has_text="The checkout works again.")).to_have_count(1)
    assert [ring["state"] for ring in await person.ok("GET", "/voice/rings")] == ["accepted"]


async def test_a_device_subscribes_and_its_notifications_decline_and_accept(person):
    async with PushService().serving() as service, PushService().serving() as successor:
        service.server_key = successor.server_key = (await person.ok("GET", "/push/key"))["publicKey"]
        scripts = [SUBSCRIBE_TO.format(json.dumps(service.subscription)), HOLD_MICROPHONE]
        async with signed_in_page(person, scripts=scripts, permissions=["notifications"]) as page:
            devtools = await page.context.new_cdp_session(page)
            registrations = []
            devtools.on("ServiceWorker.workerRegistrationUpdated", lambda e: registrations.extend(e["registrations"]))
            await devtools.send("ServiceWorker.enable")
            await page.goto(f"{person.url}/settings/rings")
            await button(page, "Ring this device").click()
            await expect(page.locator("#this-device")).to_contain_text("Chrome")
            (worker,) = page.context.service_workers

            async def deliver(post):
                message = {"origin": person.url, "registrationId": registrations[0]["registrationId"]}
                await worker.evaluate(WATCH)
                await devtools.send("ServiceWorker.deliverPushMessage", message | {"data": json.dumps(post.content)})
                return await worker.evaluate(SHOWN)

            await button(page, "Test my phone").click()
            await expect(page.locator("#log .sent")).to_have_count(2)
            await assert_accessible(page)
            shown = await deliver(await service.post())
            assert shown == [["Voicehook is calling", "This is a test. Rings reach you here.", ["Pick up", "Not now"]]]
            await worker.evaluate(CLICK, "decline")
            await expect(page.locator("#log")).to_contain_text("Declined")
            await expect(card(page)).to_be_hidden()

            await worker.evaluate(RENEW, successor.subscription)
            await page.goto(person.url)
            await person.ok("POST", "/api/call_me", {"message": MARKUP, "timeout": 0})
            await expect(card(page)).to_contain_text(MARKUP)
            await logged(person, lambda ring: ("page", "sent", "") in outcomes(ring))
            await let_pass(person, 8)
            await deliver(await successor.post())
            await worker.evaluate(CLICK, "accept")
            await expect(button(page, "Hang up")).to_be_visible()
            await logged(person, lambda ring: ring["state"] == "accepted")


async def test_the_settings_say_what_is_wrong_and_a_devices_pushes_end_with_its_access(person):
    browser = Person(person.http, person.url)
    await browser.ok("GET", await link_of(person))

    async def post(path, **fields):
        token = browser.http.cookie_jar.filter_cookies(URL(person.url))["voicehook_csrf"].value
        return await browser.ask("POST", path, data={"csrfmiddlewaretoken": token, **fields})

    hours = {"on": "on", "starts": "22:00", "ends": "07:00", "zone": "Europe/Berlin"}
    assert "Saved." in (await post("/settings/rings/quiet-hours", **hours)).body
    for wrong in ({"ends": "22:00"}, {"zone": "../etc"}, {"starts": "25:00"}):
        assert (await post("/settings/rings/quiet-hours", **hours | wrong)).status == 422
    assert "VOICEHOOK_PRIVATE_HOSTS" in (await post("/settings/rings/webhooks", url="https://localhost/")).body
    assert "whsec_" in (await post("/settings/rings/webhooks", url="https://hook.invalid/")).body

    async def devices():
        return await in_database(list, person.account.devices.values_list("name", flat=True))

    async with PushService().serving() as service:
        for name in ("by token", "lost phone", "this browser"):
            subscription = service.subscription | {"endpoint": f"{service.origin}/{len(name)}", "name": name}
            await person.ok("POST", "/push/subscriptions", subscription)
    await in_database(person.account.devices.exclude(name="by token").update, token=None)
    await post("/settings/account", new_password1="a long new one", new_password2="a long new one")
    assert await devices() == ["by token", "this browser"]
    await post("/signout")
    assert await devices() == ["by token"]
    await in_database(person.account.tokens.all().delete)
    assert await devices() == []
