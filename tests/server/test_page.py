"""What the pages show, in a real browser."""

import re

import numpy as np
from axe_playwright_python.async_playwright import Axe
from django.templatetags.static import static
from playwright.async_api import expect

from tests.server.chromium import button, microphone_file, new_page, start_call, status_is, type_turn
from tests.server.crowd import crowd, invite
from tests.server.signing_in import signed_in_page

MARKUP = "<img src=x><b>y</b>"
PHONE, DESK = {"width": 390, "height": 844}, {"width": 1440, "height": 900}
COUNT_PAINTS = """
window.paints = 0;
const clear = CanvasRenderingContext2D.prototype.clearRect;
CanvasRenderingContext2D.prototype.clearRect = function (...area) { paints++; clear.apply(this, area); };
window.paintsInTenFrames = async () => {
  const frames = async (count) => { while (count--) await new Promise(requestAnimationFrame); };
  await frames(3);
  paints = 0;
  await frames(10);
  return paints;
};
"""


def window(page, name):
    return page.get_by_role("region", name=name)


async def assert_accessible(page):
    violations = (await Axe().run(page)).response["violations"]
    serious = [found for found in violations if found["impact"] in ("serious", "critical")]
    assert [(found["id"], [node["html"] for node in found["nodes"]]) for found in serious] == [], page.url


async def test_a_call_keeps_its_boards_through_a_reload_and_a_lost_network(person):
    async with signed_in_page(person, viewport=DESK) as page:
        agents = await crowd(person, await start_call(page))
        await expect(page).to_have_title("(10) Voicehook")
        await button(page.locator(".decision", has_text="#2"), "Sunday").click()
        assert (await agents["Codex"].next("decision"))["option"] == 2

        await page.reload()
        await expect(window(page, "Status")).to_contain_text("Moving the orders table")
        await expect(page.locator(".decision.settled")).to_contain_text("Sunday")
        await expect(page.locator(".card .hljs-keyword").first).to_have_text("def")

        await page.context.set_offline(True)
        await status_is(page, "Reconnecting…")
        await agents["Codex"].do("status", doing="Finished while you were away")
        await agents["Gemini"].do("leave")
        await page.context.set_offline(False)
        await expect(window(page, "Status")).to_contain_text("Finished while you were away")
        await expect(window(page, "Status")).not_to_contain_text("Gemini")
        await expect(page.locator(".card")).to_have_count(3)

        await page.keyboard.press("d")
        await page.keyboard.press("Enter")
        assert (await agents["Claude"].next("decision"))["verdict"] == "yes"
        await agents["Claude"].status_of(await agents["Claude"].say("Good.", priority="urgent"), "spoken")


async def test_windows_move_by_click_voice_and_agent_and_are_one_sheet_on_a_phone(person):
    async with signed_in_page(person, viewport=DESK) as page:
        call = await start_call(page)
        await expect(window(page, "Invite")).to_contain_text(f"claude mcp add --transport http voicehook {person.url}")
        await page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        await button(page, "Copy the invite").click()
        await expect(page.locator("#announcer")).to_contain_text("Copied")
        assert (await page.evaluate("navigator.clipboard.readText()")).endswith(f"how: {call['inviteUrl']}")
        agent = (await crowd(person, call))["Claude"]
        await expect(window(page, "Invite")).to_be_hidden()

        await page.get_by_label("Move: Cards").select_option("Left")
        await expect(page.locator("[data-slot=l] #cards")).to_be_visible()
        await agent.do("ui", cmd="move", win="log", slot="tr")
        await expect(page.locator("[data-slot=tr] #feeds")).to_be_visible()
        await type_turn(page, "Close the decisions.")
        await expect(page.locator("#waiting")).to_contain_text("10 decisions wait")
        await agent.do("ui", cmd="focus", project="docs")
        await expect(page.locator("#boards [open] summary")).to_have_text([re.compile("Gemini")])
        await agent.do("show", text="Look", large=True)
        await expect(page.locator(".window:visible")).to_have_text([re.compile("Look")])

        await page.set_viewport_size(PHONE)
        await page.locator("#waiting").click()
        await expect(page.locator(".window:visible")).to_have_text([re.compile("Merge the retry fix")])
        assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


async def test_markup_stays_text_for_the_owner_for_a_guest_and_in_the_history(person):
    async with signed_in_page(person, viewport=DESK) as page:
        call = await start_call(page)
        agent = await invite(person, call, MARKUP)
        await agent.do("status", doing=MARKUP, open=[MARKUP], project=MARKUP, sub=MARKUP)
        await agent.send("operator.activity", {"lines": [MARKUP]})
        await agent.do("decide", question=MARKUP, options=[MARKUP, "No"])
        for kind in ("text", "code"):
            await agent.do("show", kind=kind, title=MARKUP, text=MARKUP)

        guest = await page.context.browser.new_page(reduced_motion="reduce")
        await guest.goto(call["guestUrl"])
        await guest.get_by_label("Your name").fill(MARKUP)
        await button(guest, "Join call").click()
        await expect(button(guest, "Hang up")).to_be_visible()
        await guest.reload()
        await expect(button(guest, "Hang up")).to_be_visible()
        await type_turn(guest, MARKUP)
        for shown in (page, guest):
            for part in ("#peers", "#boards", "#feeds", "#decisions", "#cards pre", "#cards p", "li.user .words"):
                await expect(shown.locator(part).first).to_contain_text(MARKUP)
            await expect(shown.locator("img[src=x]")).to_have_count(0)

        await button(page, "Hang up").click()
        await status_is(guest, "Call ended")
        await page.get_by_role("link", name="Read this call").click()
        await button(page, MARKUP).click()
        await expect(page.locator(".outcome")).to_contain_text(MARKUP)
        await expect(page.locator("img[src=x]")).to_have_count(0)


async def test_the_ring_draws_shapes_and_rests_when_nobody_wants_it_to_move(person):
    async with signed_in_page(person, scripts=[COUNT_PAINTS], reduced_motion="no-preference") as page:
        assert await page.evaluate("paintsInTenFrames()") > 0
        await page.emulate_media(reduced_motion="reduce")
        assert await page.evaluate("paintsInTenFrames()") == 0
        agent = await invite(person, await start_call(page), "Tester")
        items = [{"type": "preset", "name": "check"}, {"type": "polygon", "points": [[0, 0], [1, 1]]}]
        await agent.do("visual", shape={"type": "multi", "items": items, "label": "Done", "hold_ms": 8000})
        await expect(page.locator("#shape path")).to_have_count(2)
        await page.emulate_media(reduced_motion="no-preference")
        await agent.do("ui", cmd="window", win="ring", state="close")
        await expect(page.locator("#ring")).to_be_hidden()
        assert await page.evaluate("paintsInTenFrames()") == 0


async def test_axe_finds_nothing_serious_on_any_page(person):
    async with signed_in_page(person, viewport=DESK) as page:
        await assert_accessible(page)
        call = await start_call(page)
        await assert_accessible(page)
        await crowd(person, call)
        await type_turn(page, "Stop.")
        await expect(page.locator(".hljs-keyword").first).to_be_visible()
        await assert_accessible(page)
        await page.emulate_media(color_scheme="dark")
        await assert_accessible(page)
        await page.set_viewport_size(PHONE)
        await assert_accessible(page)
        await button(page, "Options").click()
        await assert_accessible(page)
        await page.keyboard.press("Escape")
        await page.keyboard.press("Shift+H")
        await status_is(page, "Call ended")
        for path in (f"history/{call['callId']}", "history/", "settings", "phone", "signin", "offline", "nowhere"):
            await page.goto(f"{person.url}/{path}")
            await assert_accessible(page)


async def test_a_german_browser_gets_german_pages_with_the_cost_and_a_low_balance(person):
    async with signed_in_page(person, locale="de-AT") as page:
        await button(page, "Anruf starten").click()
        await expect(page.get_by_role("alert")).to_contain_text("Mikrofon")
        await expect(button(page, "Auflegen")).to_be_visible()
        notice = {"kind": "low_balance", "text": "Fast leer.", "topup_url": "/wallet"}
        for packet in (["cost", {"eur": 1.5}], ["operator.notice", notice]):
            emit = f"async (packet) => (await import('{static('js/call/state.js')}')).emit(...packet)"
            await page.evaluate(emit, packet)
        await expect(page.locator("#cost")).to_contain_text("1,50")
        await expect(page.get_by_role("link", name="Aufladen")).to_have_attribute("href", "/wallet")
        await page.goto(f"{person.url}/settings/account")
        await button(page, "English").click()
        await expect(page.get_by_role("heading", level=1)).to_have_text("Account")


async def test_the_policy_stops_inline_script_but_not_the_admin_or_the_docs(new_person):
    person = await new_person(admin=True)
    async with signed_in_page(person) as page:
        policy = (await page.reload()).headers["content-security-policy"]
        assert "default-src 'self'" in policy
        assert "unsafe" not in policy
        await page.goto(f"{person.url}/admin/accounts/account/{person.account.pk}/change/")
        await expect(page.get_by_label("Voice grant")).to_be_visible()
        await page.goto(f"{person.url}/docs")
        await page.get_by_text("Create Call").click()
        await expect(button(page, "Try it out")).to_be_visible()


async def test_it_can_be_installed_and_has_a_page_for_when_the_server_is_away(url):
    async with new_page() as page:
        await page.goto(url)
        await page.evaluate("navigator.serviceWorker.ready")
        report = await (await page.context.new_cdp_session(page)).send("Page.getInstallabilityErrors")
        assert {error["errorId"] for error in report["installabilityErrors"]} <= {"in-incognito"}
        await page.context.route("**/*", lambda route: route.abort())
        await page.goto(url)
        await expect(page.get_by_role("heading")).to_have_text("Voicehook cannot be reached")


async def test_an_answer_given_while_offline_is_reported_and_a_draft_survives_the_rejoin(person, tmp_path):
    async with signed_in_page(person, microphone_file(tmp_path, np.zeros(1), 48_000)) as page:
        agent = await invite(person, await start_call(page), "Tester")
        await agent.do("decide", question="Merge the fix?")
        await button(page, "Answer in your own words").click()
        await page.keyboard.type("After lunch")
        await page.context.set_offline(True)
        await status_is(page, "Reconnecting…")
        await button(page, "Yes").click()
        await expect(page.get_by_text("Your answer was not sent")).to_be_visible()

        drawn_before = await page.query_selector("li.decision")
        await page.context.set_offline(False)
        await drawn_before.wait_for_element_state("hidden")
        await page.get_by_placeholder("Answer in your own words").press("Enter")
        assert (await agent.next("decision"))["text"] == "After lunch"
        await expect(page.get_by_text("Your answer was not sent")).to_be_hidden()


async def test_static_files_are_cached_and_an_old_address_leads_to_the_new(url, http):
    async with http.get(f"{url}/static/0123abcd/js/dom.js") as reply:
        assert (reply.status, reply.url.path) == (200, static("js/dom.js"))
        assert "max-age=604800" in reply.headers["Cache-Control"]
    async with http.get(f"{url}/static/0123abcd/js/none.js") as reply:
        assert reply.status == 404


async def test_an_agents_markdown_is_formatted_in_the_call_and_in_the_history(person):
    table, ragged = "| A |\n|---|\n| b |", "| C |\n|---|\n| | lost |"
    async with signed_in_page(person, viewport=PHONE) as page:
        call = await start_call(page)
        agent = await invite(person, call, "Claude")
        await type_turn(page, "Is `this` **mine**?")
        await agent.next()
        for text in (f"```\n{MARKUP}\n```\n\n{table}", ragged):
            await agent.say(text)
        for path in (None, f"/history/{call['callId']}"):
            if path:
                await button(page, "Hang up").click()
                await agent.next("ended")  # which follows the storing of the record
                await page.goto(person.url + path)
            lines = page.locator(".transcript")
            await expect(lines.locator("pre code")).to_have_text(MARKUP)
            await expect(lines.locator("td")).to_have_text(["b"])
            await expect(lines.locator(".verbatim")).to_have_text(ragged)
            await expect(lines.locator(".user .words")).to_have_text("Is `this` **mine**?")
