"""Chromium with a recording as its microphone."""

import contextlib
import shutil

import numpy as np
import soundfile
from playwright.async_api import async_playwright

from accounts.actions import issue_sign_in_code
from calls.runtime.database import in_database
from tests.processes import missing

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


def microphone_file(folder, sound, rate_hz, lead_s=0.0):
    path = folder / f"microphone-{rate_hz}.wav"
    soundfile.write(path, np.pad(sound, (int(lead_s * rate_hz), rate_hz)), rate_hz, "PCM_16")
    return path


@contextlib.asynccontextmanager
async def signed_in_page(person, microphone=None, flags=(), **context_options):
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None) or missing("Chromium on the PATH")
    if microphone:
        flags += ("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream")
        flags += (f"--use-file-for-fake-audio-capture={microphone}%noloop",)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=list(flags))
        page = await browser.new_page(**context_options)
        page.set_default_timeout(30_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        await page.add_init_script(LISTEN_TO_SPEAKER)
        await page.goto(f"{person.url}/signin/link?code={await in_database(issue_sign_in_code, person.account)}")
        yield page
        await browser.close()
    assert errors == []
