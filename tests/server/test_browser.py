"""Sound through a real browser."""

import asyncio

import numpy as np
import pytest
from playwright.async_api import expect

from tests.server.chromium import HOLD_MICROPHONE, button, microphone_file, start_call, status_is, type_turn
from tests.server.crowd import invite
from tests.server.public_client import joined_public_client
from tests.server.signing_in import signed_in_page
from tests.sound import at_peak, clip, word_errors

SPEECH = clip("libri-1688-142285-0002")
LONG_SAY = "First the build runs. " + "Then another long step follows, and it takes its time. " * 12 + "The end."
DEVICE_RATE = "window.AudioContext = class extends AudioContext {{ constructor() {{ super({{sampleRate: {}}}); }} }};"
# The three ways in which iOS stops a context. Resuming never helps.
STALLS = """
window.AudioContext = class extends AudioContext {
  constructor(options) { super(options); window.context = this; }
};
window.stall = async (state) => {
  context.resume = () => new Promise(() => {});
  await context.suspend();
  Object.defineProperty(context, "state", { value: state });
};
"""
RESAMPLE = """async ([fromHz, toHz, toneHz]) => {
  const resampler = new (await import("/static/js/audio/resampler.js")).Resampler(fromHz, toHz), sound = [];
  for (let i = 0; i < fromHz; i++) {
    resampler.put(Math.sin(2 * Math.PI * toneHz * i / fromHz));
    while (!resampler.isHungry) sound.push(resampler.take());
  }
  return JSON.stringify(sound);
}"""


@pytest.fixture
def speech(tmp_path):
    return microphone_file(tmp_path, at_peak(SPEECH.at(48_000)), 48_000, lead_s=0.5)


@pytest.fixture
def silence(tmp_path):
    return microphone_file(tmp_path, np.zeros(1), 48_000)


async def test_a_person_speaks_and_the_public_client_answers_aloud(person, speech):
    async with signed_in_page(person, speech, scripts=[HOLD_MICROPHONE]) as page:
        call = await start_call(page)
        async with joined_public_client(person.url, await page.locator("#invite").input_value()) as client:
            await expect(page.locator("#peers")).to_contain_text("Tester")
            await page.evaluate("allowMicrophone()")
            turn = await client.next("user")
            assert word_errors(SPEECH.text, turn["text"]) == 0
            await expect(page.locator("li.user .delivery")).to_have_text("Sent to Tester")
            await status_is(page, "Tester is thinking…")
            await page.evaluate("loudest = 0")
            await client.run("say", "Not at all. <b>Never.</b>")
            await status_is(page, "Listening")
            assert await page.evaluate("loudest") > 0.1
            await expect(page.get_by_role("log")).to_contain_text("Not at all. <b>Never.</b>")
            await expect(page.locator("[aria-live=polite]")).to_contain_text("Tester: Not at all. <b>Never.</b>")

            await button(page, "Hang up").click()
            await status_is(page, "Call ended")
            assert await page.evaluate("tracks.map(track => track.readyState)") == ["ended"]
            assert await asyncio.to_thread(client.process.wait, 30) == 0
    record = await person.record(call)
    lines = [(line["role"], line["text"]) for line in record["transcript"] if line["role"] != "agent"]
    assert lines == [("user", turn["text"]), ("operator", "Not at all. <b>Never.</b>")]


async def test_words_appear_as_they_are_spoken_and_a_voice_cuts_them_off(person, speech):
    async with signed_in_page(person, speech, scripts=[HOLD_MICROPHONE]) as page:
        agent = await invite(person, await start_call(page), "Tester")
        seq = await agent.say(LONG_SAY, priority="urgent")
        await status_is(page, "Tester is speaking")
        await expect(page.locator("li.operator .coming")).to_contain_text("The end.")
        await expect(page.locator("li.operator .coming")).not_to_contain_text("build")
        await page.evaluate("allowMicrophone()")
        assert (await agent.next())["annotated"].startswith(f"[cut in on {seq} after")
        await expect(page.locator("li.operator .unspoken")).to_contain_text("The end.")
        await expect(page.locator("li.operator .unspoken")).not_to_contain_text("First")


async def test_both_capture_rates_give_the_same_words_and_seconds(new_person, tmp_path):
    turns = []
    for rate_hz in (44_100, 48_000):
        person, microphone = await new_person(), microphone_file(tmp_path, at_peak(SPEECH.at(rate_hz)), rate_hz, 0.5)
        async with signed_in_page(person, microphone, scripts=[HOLD_MICROPHONE, DEVICE_RATE.format(rate_hz)]) as page:
            call = await start_call(page)
            await page.evaluate("allowMicrophone()")
            await expect(page.get_by_role("log")).to_contain_text("I heard")
            await button(page, "Hang up").click()
            await status_is(page, "Call ended")
        turns += [line for line in (await person.record(call))["transcript"] if line["role"] == "user"]
    assert [word_errors(SPEECH.text, turn["text"]) for turn in turns] == [0, 0]
    # Read at the wrong rate, one would be 9% longer.
    assert turns[0]["timingsMs"]["speech"] == pytest.approx(turns[1]["timingsMs"]["speech"], rel=0.05)


async def test_a_tone_keeps_its_pitch_and_length_at_any_device_rate_and_does_not_alias(person):
    async def resampled(*rates_and_tone):
        return np.fromstring((await page.evaluate(RESAMPLE, rates_and_tone))[1:-1], sep=",")

    async with signed_in_page(person) as page:
        for device_hz in (16_000, 22_050, 44_100, 48_000):
            for from_hz, to_hz in ((device_hz, 24_000), (24_000, device_hz)):
                sound = await resampled(from_hz, to_hz, 440)
                assert len(sound) == pytest.approx(to_hz, abs=2)
                assert np.abs(np.fft.rfft(sound)).argmax() == 440
                assert sound.std() == pytest.approx(0.5**0.5, rel=0.01)
        assert (await resampled(48_000, 24_000, 15_000))[100:].std() < 0.005


async def test_a_muted_microphone_says_nothing_and_typing_survives_a_reload(person, speech):
    async with signed_in_page(person, speech, scripts=[HOLD_MICROPHONE]) as page:
        call = await start_call(page)
        await page.keyboard.press("m")
        await page.evaluate("allowMicrophone()")
        await expect(page.locator("li.agent:not(.interim)")).to_be_visible()  # the greeting outlasts the recording
        await status_is(page, "Muted")
        await expect(page.locator("li.user")).to_have_count(0)
        await page.evaluate("tracks[0].stop()")
        await button(page, "Hold to talk").click()
        await status_is(page, "Nothing was heard")
        await type_turn(page, "<i>Typed</i>")
        await expect(page.get_by_role("log")).to_contain_text("I heard: <i>Typed</i>")
        await expect(page.locator("li.user")).to_have_count(1)
        await page.reload()
        await expect(page.locator("li.user")).to_contain_text("<i>Typed</i>")
        await expect(button(page, "Mute")).to_have_attribute("aria-pressed", "true")
        assert await page.locator("#invite").input_value() == call["inviteUrl"]


async def test_each_obstacle_to_the_microphone_has_its_own_advice_and_the_page_never_claims_to_listen(person):
    refuse = "MediaDevices.prototype.getUserMedia = async () => { throw new DOMException('', window.refusal); }"
    flags = ("--host-resolver-rules=MAP voicehook.test 127.0.0.1",)
    async with signed_in_page(person, flags=flags, scripts=[refuse, "window.refusal = 'NotAllowedError'"]) as page:
        await start_call(page)
        await expect(page.get_by_role("alert")).to_contain_text("Allow it in the site settings")
        await page.evaluate("refusal = 'NotFoundError'")
        await button(page, "Try again").click()
        await expect(page.get_by_role("alert")).to_contain_text("Plug one in")
        await type_turn(page, "Stop.")
        await status_is(page, "No microphone: type below")

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("django.conf.settings.ALLOWED_HOSTS", ["*"])
            await page.goto((await page.locator("#guest-link").text_content()).replace("127.0.0.1", "voicehook.test"))
            await expect(page.get_by_role("alert")).to_contain_text("only over HTTPS")
            await expect(button(page, "Join call")).to_be_disabled()


async def test_stalled_sound_comes_back_with_a_tap_and_what_was_not_played_is_not_heard(person, speech):
    async with signed_in_page(person, speech, scripts=[HOLD_MICROPHONE, STALLS]) as page:
        agent = await invite(person, await start_call(page), "Tester")
        for state in ("suspended", "interrupted", "running"):
            await page.evaluate(f"stall('{state}')")
            seq = await agent.say(f"Unfortunately nobody hears this while it is {state}.", priority="urgent")
            await status_is(page, "The browser has paused the sound")
            await page.evaluate("loudest = 0")
            await button(page, "Tap to continue").click()
            assert (await agent.status_of(seq, "dropped"))["spoken_chars"] <= len("Unfortunately")
            await expect(button(page, "Tap to continue")).to_be_hidden()
        await expect(page.locator("li.agent .words").last).to_contain_text("while it is running")
        await page.evaluate("allowMicrophone()")
        assert word_errors(SPEECH.text, (await agent.next())["text"]) == 0
        assert await page.evaluate("loudest") > 0.1


async def test_an_unplugged_headset_gives_way_to_another_microphone(person, silence):
    async with signed_in_page(person, silence, scripts=[HOLD_MICROPHONE, "allowMicrophone()"]) as page:
        await start_call(page)
        await button(page, "Options").click()
        await page.get_by_label("Microphone").select_option(label="Fake Audio Input 1")
        await page.wait_for_function("() => tracks.at(-1).label === 'Fake Audio Input 1'")
        await page.evaluate("tracks.at(-1).dispatchEvent(new Event('ended'))")
        await page.wait_for_function("() => tracks.map(track => track.readyState).join() === 'ended,ended,live'")
