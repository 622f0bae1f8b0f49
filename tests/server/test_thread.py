"""A conversation's page, in a real browser."""

import contextlib

from playwright.async_api import expect

from calls.conversations import errands
from calls.room.effects import Destination, HandOver
from calls.runtime.switchboard import switchboard
from tests.machine import message
from tests.server.chromium import button, status_is, type_turn
from tests.server.conftest import on_server
from tests.server.signing_in import signed_in_page
from tests.server.team import REPORT
from tests.server.test_home import hearing_no_news
from tests.server.test_page import MARKUP, PHONE, assert_accessible
from voicehook.database import in_database

# The socket's checks run when the test says so, and what it receives can be lost without a sign.
FLAKY_SOCKET = """
const onmessage = Object.getOwnPropertyDescriptor(WebSocket.prototype, "onmessage").set, every = setInterval;
Object.defineProperty(WebSocket.prototype, "onmessage", {
  set(handler) { onmessage.call(this, handler && ((frame) => window.deaf || handler(frame))); },
});
window.setInterval = (job, ms, ...rest) => every(ms === 2000 ? (window.check = job) : job, ms, ...rest);
"""


@contextlib.asynccontextmanager
async def page_of(person, terminal, **options):
    async with signed_in_page(person, **{"viewport": PHONE, **options}) as page:
        await page.locator(f"#roster [href$='{(await terminal.row(person))['id']}']").click()
        await page.wait_for_url("**/c/*")
        yield page


def receipt(page, words):
    return page.locator("#journal .user", has_text=words).locator(".delivery")


async def reply(page, text, how="Send"):
    await page.get_by_placeholder("Reply").fill(text)
    await button(page, how).click()


async def test_history_is_paged_in_order_and_markdown_loads_nothing(person, machine):
    odd = f"{MARKUP}\n\n![chart]({person.url}/pixel.png) [run](javascript:alert(1)) [file](/etc/hosts) setup.py"
    said = [*(message(f"Line {number}.") for number in range(70)), message(REPORT), message(odd)]
    terminal = await machine.start(messages=said)
    async with page_of(person, terminal) as page:
        entries = page.locator("#journal > li")
        await expect(entries.last).to_be_in_viewport()
        await expect(entries.last).to_contain_text(MARKUP)
        await expect(entries.last.get_by_role("link")).to_have_text(["chart"])
        await expect(page.locator("#journal img")).to_have_count(0)
        await expect(page.locator("#journal strong")).to_have_text("two changes")
        await expect(page.locator("#journal .hljs-keyword").first).to_have_text("def")
        await expect(entries).to_have_count(30)
        await assert_accessible(page)

        for oldest, count in (("Line 42.", 60), ("Line 12.", 72)):
            await page.locator("#thread").evaluate("thread => thread.scrollTop = 0")
            await expect(entries).to_have_count(count)
            await expect(page.get_by_text(oldest)).to_be_in_viewport()
        await terminal.finish("Line 70.")
        lines = [f"Line {number}." for number in range(71)]
        await expect(page.locator("#journal p", has_text="Line ")).to_have_text(lines)
        await expect(page.get_by_text("Line 12.")).to_be_in_viewport()
        await button(page, "Go to the newest").click()
        await expect(entries.last).to_be_in_viewport()

        await terminal.set([message(f"Burst {number}.") for number in range(100)])
        await expect(page.locator("#journal p")).to_have_text([f"Burst {number}." for number in range(70, 100)])


async def test_receipts_are_honest_and_a_draft_that_failed_is_sent_once(person, machine):
    terminal = await machine.start(working=True, takes_words=False, takes_supplement=True)
    async with page_of(person, terminal) as page:
        await reply(page, "Use tabs", "Send now")
        assert (await machine.receive())["route"] == "supplement"
        await expect(receipt(page, "Use tabs")).to_contain_text("Delivered")

        async def lose_the_answer(route):
            await route.fetch()
            await route.abort()

        await page.route("**/relay", lose_the_answer, times=1)
        await reply(page, "Then deploy")
        await expect(page.get_by_role("alert")).to_contain_text("Your words are still here.")
        await page.reload()
        await expect(page.get_by_placeholder("Reply")).to_have_value("Then deploy")
        await page.get_by_placeholder("Reply").press("Enter")
        await expect(page.get_by_placeholder("Reply")).to_have_value("")
        await expect(receipt(page, "Then deploy")).to_contain_text("Queued")

        await terminal.finish("Done.")
        (delivery,) = await machine.take()
        await expect(receipt(page, "Then deploy")).to_contain_text("On its way")
        async with hearing_no_news(page):
            await machine.receipt(delivery, "unknown")
        await expect(receipt(page, "Then deploy")).to_contain_text("May have arrived")

        await reply(page, "x" * 16_001)
        await expect(page.get_by_role("alert")).to_contain_text("at most 16000 characters")
        await terminal.ask("Which one?", "Red", "Green")
        await expect(page.get_by_text("Which one?").first).to_be_visible()
        await reply(page, "Red ink, please")  # begun before the question came
        await expect(receipt(page, "Red ink, please")).to_contain_text("Queued")
        await page.get_by_placeholder("Reply").fill("Red")
        await expect(page.get_by_text("What you send answers its question.")).to_be_visible()
        await terminal.ask("Which other?", "Red", "Green")
        await button(page, "Send").click()
        await expect(page.get_by_role("alert")).to_contain_text("That is no longer waiting")
        await expect(page.get_by_text("Which other?").first).to_be_visible()
        await page.get_by_placeholder("Reply").clear()
        await reply(page, "green")
        assert (await machine.receive())["answer"]["option"] == 1
        await expect(page.locator("#journal .words").last).to_have_text("Which other?Green")
        await page.emulate_media(color_scheme="dark")
        await assert_accessible(page)


async def test_a_conversation_is_called_from_its_page_and_keeps_the_calls_card(person, machine):
    terminal = await machine.start()
    async with page_of(person, terminal, viewport={"width": 1440, "height": 900}, scripts=[FLAKY_SOCKET]) as page:
        await button(page, "Call").click()
        await expect(page.locator("#peers")).to_contain_text("shop")
        await type_turn(page, "Run the tests.")
        await expect(page.locator("#transcript .delivery")).to_contain_text("Queued")
        await machine.receive()
        await expect(page.locator("#transcript .delivery")).to_have_text("Delivered")
        await terminal.request("pytest -x")
        await expect(page.locator("#decisions .command")).to_have_text("pytest -x")
        await button(page, "Allow").click()
        assert (await machine.receive())["answer"]["verdict"] == "yes"

        await page.evaluate("deaf = true; check(); check(); check()")
        await status_is(page, "The connection is not answering…")
        await page.evaluate("deaf = false; check()")
        await expect(page.get_by_role("status")).not_to_contain_text("not answering")

        call = await in_database(person.account.calls.get)
        cut_short = HandOver(Destination(str(call.conversation_id)), "last", "And then drop the", unsent=True)
        await in_database(errands.attempt, call, cut_short)
        on_server(switchboard.rooms[call.pk].end("callback"))
        await expect(page.get_by_role("alert")).to_contain_text("you will be rung when it is done")
        await expect(receipt(page, "And then drop the")).to_contain_text("Not sent")
        await button(page, "Put in the reply box").click()
        await expect(page.get_by_placeholder("Reply")).to_have_value("And then drop the")
        await page.get_by_role("link", name="Read this call").click()
        await expect(page.locator(".transcript")).to_contain_text("Run the tests.")


async def test_a_conversation_is_renamed_and_once_it_has_ended_deleted(person, machine):
    terminal = await machine.start()
    async with page_of(person, terminal, locale="de") as page:
        await expect(page.locator("#standing")).to_have_text("fertig")
        await button(page, "Umbenennen").click()
        await page.keyboard.type(f"{MARKUP}\n")
        await expect(page).to_have_title(f"{MARKUP} · Voicehook")
        await terminal.set(ended=True)
        await expect(page.get_by_text("Diese Unterhaltung ist beendet.")).to_be_visible()
        await expect(page.get_by_placeholder("Antworten")).to_be_hidden()
        await page.get_by_role("link", name="Alle Agenten").click()
        await page.get_by_role("link", name="Beendete Unterhaltungen").click()
        await page.get_by_role("link", name=MARKUP).click()
        async with page.expect_popup() as opening:
            await page.evaluate("void open(location)")
        other_tab = await opening.value
        await expect(other_tab.get_by_text("Diese Unterhaltung ist beendet.")).to_be_visible()
        await button(page, "Löschen").click()
        await button(page, "Endgültig löschen").click()
        await expect(page.get_by_role("heading", name="Hier ist nichts")).to_be_visible()
        await other_tab.wait_for_url("**/c/")
    assert not await in_database(person.account.conversations.exists)
