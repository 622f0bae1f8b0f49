import asyncio

import pytest
from playwright.async_api import expect

from tests.server.chromium import microphone_file, signed_in_page
from tests.server.public_client import joined_public_client
from tests.sound import at_peak, clip, word_errors

expect.set_options(timeout=30_000)
SPEECH = clip("libri-1688-142285-0002")


async def start_call(page):
    async with page.expect_response("**/voice/calls") as started:
        await page.get_by_role("button", name="Start a call").click()
    await expect(page.get_by_role("button", name="Hang up")).to_be_visible()
    return await (await started.value).json()


async def test_a_person_speaks_and_the_public_client_answers_aloud(person, tmp_path):
    microphone = microphone_file(tmp_path, at_peak(SPEECH.at(48_000)), 48_000, lead_s=12)
    async with signed_in_page(person, microphone) as page:
        call = await start_call(page)
        async with joined_public_client(person.url, await page.locator("#invite").input_value()) as client:
            turn = await client.next("user")
            assert word_errors(SPEECH.text, turn["text"]) == 0
            await page.evaluate("loudest = 0")
            await client.run("say", "Not at all. <b>Never.</b>")
            await expect(page.get_by_role("status")).to_have_text("Tester is speaking")
            await expect(page.get_by_role("status")).to_have_text("Listening")
            assert await page.evaluate("loudest") > 0.1
            await expect(page.get_by_role("log")).to_contain_text("Not at all. <b>Never.</b>")

            await page.get_by_role("button", name="Hang up").click()
            await expect(page.get_by_role("status")).to_have_text("Call ended")
            assert await asyncio.to_thread(client.process.wait, 30) == 0
    record = await person.record(call)
    lines = [(line["role"], line["text"]) for line in record["transcript"] if line["role"] != "agent"]
    assert lines == [("user", turn["text"]), ("operator", "Not at all. <b>Never.</b>")]


async def test_both_capture_rates_give_the_same_words_and_seconds(new_person, tmp_path):
    turns = []
    for rate_hz in (44_100, 48_000):
        person = await new_person()
        async with signed_in_page(person, microphone_file(tmp_path, at_peak(SPEECH.at(rate_hz)), rate_hz, 1.5)) as page:
            call = await start_call(page)
            await expect(page.get_by_role("log")).to_contain_text("I heard")
            await page.get_by_role("button", name="Hang up").click()
            await expect(page.get_by_role("status")).to_have_text("Call ended")
        turns += [line for line in (await person.record(call))["transcript"] if line["role"] == "user"]
    assert [word_errors(SPEECH.text, turn["text"]) for turn in turns] == [0, 0]
    # Read at the wrong rate, one would be 9% longer.
    assert turns[0]["timingsMs"]["speech"] == pytest.approx(turns[1]["timingsMs"]["speech"], rel=0.05)


async def test_a_muted_microphone_says_nothing_and_typing_survives_a_reload(person, tmp_path):
    async with signed_in_page(person, microphone_file(tmp_path, at_peak(SPEECH.at(48_000)), 48_000, 3)) as page:
        call = await start_call(page)
        await page.get_by_role("button", name="Mute").click()
        await expect(page.get_by_role("status")).to_have_text("Muted")  # after the greeting, and the recording
        await page.get_by_role("button", name="Hold to talk").click()
        await expect(page.get_by_role("status")).to_have_text("Nothing was heard")
        await page.get_by_placeholder("Type instead").fill("<i>Typed</i>")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("log")).to_contain_text("I heard: <i>Typed</i>")
        await page.reload()
        await page.get_by_role("button", name="Join call").click()
        await expect(page.locator("li.user").first).to_contain_text("<i>Typed</i>")
        assert await page.locator("#invite").input_value() == call["inviteUrl"]


async def test_without_a_microphone_the_page_says_so_and_never_claims_to_listen(person):
    async with signed_in_page(person) as page:
        await start_call(page)
        await expect(page.get_by_role("alert")).to_contain_text("microphone")
        await expect(page.get_by_role("status")).to_have_text("No microphone: type below")
