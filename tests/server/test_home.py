"""The home page and its questions, in a real browser."""

import contextlib
import re

from playwright.async_api import expect

from calls.conversations.reports import OFFLINE_AFTER, notice_silent_machines
from tests.server.chromium import button
from tests.server.signing_in import signed_in_page
from tests.server.team import team
from tests.server.test_page import MARKUP, PHONE, assert_accessible
from voicehook.database import in_database

STOP_THE_CLOCK = "() => { const now = performance.now(); performance.now = () => now; }"


def card(page, text):
    return page.locator("li.decision", has_text=text)


def switch(page, name):
    return page.get_by_role("switch", name=name)


@contextlib.asynccontextmanager
async def hearing_no_news(page):
    warning = page.get_by_text("What you see may be out of date.")
    await page.route("**/events", lambda route: route.abort())
    await page.evaluate("dispatchEvent(new Event('online'))")  # a new network, on which the stream starts again
    await expect(warning).to_be_visible()
    yield
    await page.unroute("**/events")
    await page.evaluate("dispatchEvent(new Event('online'))")
    await expect(warning).to_be_hidden()


async def test_the_roster_follows_the_agents_from_the_first_to_an_offline_machine(person, machine):
    async with signed_in_page(person, viewport=PHONE) as page:
        await expect(page.get_by_text(f"./run bridgectl setup {person.url}")).to_be_visible()
        terminals = await team(machine)
        rows = [
            "shop.*waiting for your permission · The webhook no longer times out",
            "orders.*waiting for your decision",
            "docs.*finished · The guide is rewritten",
            "mobile.*waiting on the build",
            "api.*codex.*working · Running the load test",
            "explore.*child",
            "nightly.*headless",
        ]
        await expect(page.locator("#roster li")).to_have_text(list(map(re.compile, rows)))
        await expect(page.locator("#roster").get_by_role("button")).to_have_count(5)
        await expect(page.locator("#setup")).to_be_hidden()
        await expect(page).to_have_title("(2) Voicehook")
        await expect(button(page, "Start a call")).to_be_in_viewport()
        assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        await assert_accessible(page)

        await button(page, "Call api · rate limits").focus()
        await terminals["api"].finish(f"Shall I ship {MARKUP}?")
        await expect(page.locator("#toast")).to_contain_text(f"waiting for your decision · Shall I ship {MARKUP}?")
        await expect(page.locator("#roster li").nth(2)).to_contain_text("explore")
        await expect(button(page, "Call api · rate limits")).to_be_focused()
        await expect(page).to_have_title("(3) Voicehook")
        await terminals["api"].set(ended=True)
        await expect(page.locator("#roster li")).to_have_count(5)
        await expect(page.locator("#toast")).to_be_hidden()

        seen_at = (await in_database(person.account.machines.get)).seen_at
        await in_database(person.account.machines.update, seen_at=seen_at - OFFLINE_AFTER)
        await in_database(notice_silent_machines)
        await expect(page.locator("#roster li").first).to_have_text("laptop is offline")
        await expect(card(page, "git push")).to_contain_text("Your answer waits for it")
        await page.emulate_media(color_scheme="dark")
        await assert_accessible(page)


async def test_switches_hold_on_every_device_and_off_duty_nothing_reminds(person, machine):
    terminal = await machine.start(working=True)
    async with signed_in_page(person) as page:
        await expect(page.locator("#roster")).to_contain_text("working")
        await page.evaluate("void Object.defineProperty(document, 'hidden', { value: true, configurable: true })")
        await terminal.finish("The first is done.")
        await expect(page).to_have_title("● Voicehook")
        await expect(page.locator("#toast")).to_contain_text("finished · The first is done.")
        await page.evaluate("delete document.hidden")
        async with page.expect_response("**/switches/duty"):
            await switch(page, "On duty").uncheck()
        assert not (await person.ok("GET", "/switches"))["duty"]
        await person.ok("PUT", "/switches/auto_hangup", {"on": False})
        await expect(switch(page, "Auto hang-up")).not_to_be_checked()
        await terminal.finish("Done.")
        await expect(page.locator("#roster")).to_contain_text("finished · Done.")
        await expect(page.locator("#toast")).to_be_hidden()

        await page.route("**/switches/voice", lambda route: route.abort())
        await switch(page, "Ring me").click()
        await expect(page.locator("#toast")).to_contain_text("The server cannot be reached")
        await expect(switch(page, "Ring me")).to_be_checked()

        targets = [{"agent": "claude", "session_id": f"s{number}"} for number in range(20)]
        async with hearing_no_news(page):
            await machine.report(*({"target": each, "project": f"project {n}"} for n, each in enumerate(targets)))
        await button(page, "Show all 21").click()
        await expect(page.locator("#roster li")).to_have_count(21)
        await page.get_by_label("Find an agent").fill("17 PROJECT")
        await expect(page.locator("#roster b")).to_have_text(["project 17"])


async def test_questions_are_shown_whole_and_answered_by_tap_or_in_words(person, machine):
    async with person.calling() as phone:
        await (await phone.invite()).do("decide", question="Left over?")
        await phone.hang_up()
    terminals = await team(machine)
    command = f"echo '{MARKUP}' &&\n  rm -rf {'x' * 3000} # end"
    key = await terminals["shop"].ask(command, kind="permission", tool="Bash", context="-old\n+new")
    await terminals["docs"].ask("Which branch?", answerable=False)
    async with signed_in_page(person, viewport=PHONE) as page:
        assert await page.locator(".command").inner_text() == command
        assert await page.locator(".command").evaluate("box => box.scrollHeight - box.clientHeight") == 0
        await expect(page.locator(".context .hljs-addition")).to_have_text("+new")
        await expect(card(page, "Which branch?")).to_contain_text("Answer this in its terminal.")
        await expect(card(page, "Which branch?").get_by_role("button")).to_have_count(0)
        await button(page, "Deny").click()
        assert (await machine.receive())["answer"] == {"key": key, "verdict": "no", "option": None}

        await page.get_by_role("button", name="Recommended: Tonight Locks the table").press("Enter")
        await machine.ok("GET", f"{machine.path}/wait")
        (delivery,) = await machine.take()
        assert delivery["text"] == "Tonight"
        await machine.receipt(delivery, "failed")
        await expect(page.locator("#toast")).to_contain_text("Not delivered: the question was no longer waiting.")

        await button(card(page, "Left over?"), "Answer in your own words").click()
        await page.keyboard.type("After lunch\n")
        await expect(page.locator("li.decision")).to_have_count(1)
        assert (await in_database(person.account.questions.get, text="Left over?")).answer == "After lunch"


async def test_a_request_that_is_replaced_never_gets_the_tap_meant_for_the_first(person, machine):
    first, second = await machine.start("first"), await machine.start("second")
    await first.request("ls")
    await second.request("rm -rf build")
    async with signed_in_page(person, viewport=PHONE) as page:
        await expect(page.locator(".choices:not(.settling)")).to_have_count(2)
        box = await button(card(page, "first"), "Allow").bounding_box()
        await page.evaluate(STOP_THE_CLOCK)

        async def tap_is_ignored_by(command):
            await expect(page.locator(".command")).to_have_text([command])
            await page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            await expect(page.locator(".choices")).to_have_attribute("data-ignored", re.compile("just moved"))

        await first.work()
        await tap_is_ignored_by("rm -rf build")
        await second.request("rm -rf src")
        await tap_is_ignored_by("rm -rf src")
        assert await machine.take() == []

        async with hearing_no_news(page):
            await page.reload()
            await expect(page.locator(".command")).to_have_text("rm -rf src")
            key = await second.request("rm -rf /")
            await button(page, "Allow").click()
            await expect(page.locator("#toast")).to_contain_text("That is no longer waiting")
            await expect(page.locator(".command")).to_have_count(0)
            assert await machine.take() == []

        await expect(page.locator(".command")).to_have_text("rm -rf /")
        await page.locator(".choices").evaluate("buttons => buttons.scrollIntoView()")  # under the explanation
        await expect(page.locator(".choices:not(.settling)")).to_have_count(1)
        await page.evaluate(STOP_THE_CLOCK)
        await button(page, "Dismiss").click()
        await expect(page.locator(".choices.settling")).to_have_count(1)
        await page.evaluate("delete performance.now")
        await button(page, "Allow").click()
        assert (await machine.receive())["answer"] == {"key": key, "verdict": "yes", "option": None}
