"""The microphone button, and another site's page, in a real browser."""

import asyncio
import re

from aiohttp import web
from aiohttp.test_utils import TestServer
from playwright.async_api import expect

from tests.clients import RATE_HZ
from tests.processes import ROOT
from tests.server.chromium import button, microphone_file, new_page
from tests.server.test_dictation import visitor_token
from tests.server.test_page import assert_accessible
from tests.server.test_thread import page_of
from tests.sound import said

HEARD = "(being|compar|modern)"  # a busy browser drops some of its microphone's sound
# A step is the segment so far, `true` for its end, or the person's edit: [from, to, text].
DRAFTING = """async ([text, caret, steps]) => {
  const { Draft } = await import("/static/js/dictation/draft.js");
  const field = document.body.appendChild(Object.assign(document.createElement("textarea"), { value: text }));
  field.setSelectionRange(caret, caret);
  const draft = new Draft(field);
  draft.watch();
  for (const step of steps) {
    if (step === true) draft.settle();
    else if (!Array.isArray(step)) draft.write(step);
    else field.setRangeText(step[2], step[0], step[1], "end"), field.dispatchEvent(new Event("input"));
  }
  field.remove();
  return field.value;
}"""
DRAFTS = [
    ("Fix", 3, ["the bag", "the bug.", True, "Now."], "Fix the bug. Now."),
    ("Fix, please", 3, ["it"], "Fix it, please"),
    ("ab", 1, ["x"], "a x b"),
    ("Fix", 3, ["the bag", [0, 0, "Hi. "], "the bug"], "Hi. Fix the bug"),
    ("Fix", 3, ["the bag", [8, 11, "test"], "the bug in it"], "Fix the test in it"),
    ("Fix", 3, ["the bag", [11, 11, "!"], "the bug", True, "Thanks"], "Fix the bag! Thanks"),
    ("Fix", 3, ["the bag", [0, 11, ""], "the bug again"], "again"),
    ("a end", 1, ["one", [9, 9, "s"], [0, 1, "A"], "won two"], "A won two ends"),
    ("Fix", 3, ["the bag", ""], "Fix"),
    ("Fix", 3, ["the bag", [8, 11, "test"], ""], "Fix the test"),
]


async def test_dictated_words_join_the_draft_and_send_waits_for_them(person, machine, tmp_path):
    terminal = await machine.start()
    await terminal.finish("Done.")
    await person.prefer(dictationPauseSeconds=None)
    async with page_of(
        person, terminal, microphone=microphone_file(tmp_path, said("lj001-0002"), RATE_HZ, 0.5)
    ) as page:
        for *case, expected in DRAFTS:
            assert await page.evaluate(DRAFTING, case) == expected
        field, dictate = page.get_by_placeholder("Reply"), button(page.locator("#replying"), "Dictate")
        await field.fill("Say:")
        await dictate.click()
        await expect(field).to_have_value(re.compile(f"Say: .*{HEARD}"))
        await assert_accessible(page)
        await button(page.locator("#replying"), "Send").click()
        assert re.match(f"Say: .*{HEARD}", (await machine.receive())["text"])
        await expect(dictate).to_have_attribute("aria-pressed", "false")

        await terminal.ask("Which base?", "main", "next")
        await button(page, "Answer in your own words").click()
        card = page.locator("#questions")
        await button(card, "Dictate").click()
        await expect(card.get_by_role("textbox")).to_have_value(re.compile(HEARD))
        await person.ok("PATCH", f"/conversations/{(await terminal.row(person))['id']}", {"name": "Till"})
        await expect(card).to_contain_text("Till")  # it has been drawn anew
        await expect(button(card, "Dictate")).to_have_attribute("aria-pressed", "true")
        await expect(button(card, "Dictate")).to_be_focused()
        await button(card, "Send").click()
        await expect(card).to_be_empty()

        await person.ok("POST", "/voice/dictations")
        await dictate.click()
        await expect(page.get_by_role("alert").filter(has_text="dictating somewhere else")).to_be_visible()


async def test_words_typed_before_the_script_comes_join_the_draft(person, machine):
    terminal = await machine.start()
    async with page_of(person, terminal) as page:
        field, is_typed = page.get_by_placeholder("Reply"), asyncio.Event()

        async def late(route):
            await is_typed.wait()
            await route.continue_()

        await field.fill("First")
        await page.wait_for_load_state()
        await page.route("**/thread/reply*.js", late)
        await page.reload(wait_until="commit")
        await field.fill("Second")
        is_typed.set()
        await expect(field).to_have_value("First\nSecond")


async def test_the_manuals_example_works_on_another_site_and_stops_after_a_pause(person, tmp_path):
    await person.prefer(dictationPauseSeconds=3)
    _, shop = await visitor_token(person)
    example = re.search(r"```html\n(.*?)```", (ROOT / "docs/reference/dictation.md").read_text(), re.DOTALL)[1]

    async def front(request):
        return web.Response(text=example.replace("https://voice.example", person.url), content_type="text/html")

    async def ticket(request):
        return web.json_response(await shop.ok("POST", "/voice/dictations", {"origin": str(request.url.origin())}))

    site = web.Application()
    site.add_routes([web.get("/", front), web.post("/dictation-ticket", ticket)])
    async with (
        TestServer(site) as served,
        new_page(microphone_file(tmp_path, said("lj001-0002"), RATE_HZ, 0.5)) as page,
    ):
        await page.goto(str(served.make_url("/")))
        async with page.expect_websocket() as opened:
            await button(page, "Dictate").click()
        await (await opened.value).wait_for_event("close")
        await expect(page.get_by_role("textbox")).to_have_value(re.compile(HEARD))
