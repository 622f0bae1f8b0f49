"""Chromium with a recording as its microphone."""

import contextlib
import shutil

import numpy as np
import soundfile
from playwright.async_api import async_playwright, expect

from tests.processes import missing

expect.set_options(timeout=30_000)

# Keeps the loudest sample that the page has sent to its loudspeaker.
LISTEN_TO_SPEAKER = """
window.loudest = 0;
const connect = AudioWorkletNode.prototype.connect;
AudioWorkletNode.prototype.connect = function (destination) {
  const ear = new AnalyserNode(this.context), samples = new Float32Array(ear.fftSize);
  connect.call(this, ear);
  setInterval(() => { ear.getFloatTimeDomainData(samples); loudest = Math.max(loudest, ...samples); }, 20);
  return connect.call(this, destination);
};
"""
# Like a person who has not answered the permission prompt: the recording starts when a test says so.
HOLD_MICROPHONE = """
const allowed = new Promise((allow) => (window.allowMicrophone = allow));
const ask = MediaDevices.prototype.getUserMedia;
MediaDevices.prototype.getUserMedia = async function (wish) {
  await allowed;
  const stream = await ask.call(this, wish);
  (window.tracks ??= []).push(...stream.getTracks());
  return stream;
};
"""


def microphone_file(folder, sound, rate_hz, lead_s=0.0):
    path = folder / f"microphone-{rate_hz}.wav"
    soundfile.write(path, np.pad(sound, (int(lead_s * rate_hz), rate_hz)), rate_hz, "PCM_16")
    return path


@contextlib.asynccontextmanager
async def new_page(microphone=None, flags=(), scripts=(), **context_options):
    """Fails on any script error and any breach of the content security policy."""
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None) or missing("Chromium on the PATH")
    if microphone:
        flags += ("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream")
        flags += (f"--use-file-for-fake-audio-capture={microphone}%noloop",)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=list(flags))
        # Without a graphics card, the moving ring would take the core that recognition needs.
        page = await browser.new_page(**{"reduced_motion": "reduce", **context_options})
        page.set_default_timeout(30_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        for script in (LISTEN_TO_SPEAKER, *scripts):
            await page.add_init_script(f"if (isSecureContext) {{ {script} }}")
        yield page
        await browser.close()
    assert errors == []


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def status_is(page, text):
    await expect(page.get_by_role("status")).to_have_text(text)


async def start_call(page):
    async with page.expect_response("**/voice/calls") as started:
        await button(page, "Start a call").click()
    await expect(button(page, "Hang up")).to_be_visible()
    return await (await started.value).json()


async def type_turn(page, text):
    await page.get_by_placeholder("Type instead").fill(text)
    await page.keyboard.press("Enter")
