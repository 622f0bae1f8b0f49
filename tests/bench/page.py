"""The call page in headless Chromium: its weight, the time from the tap to listening, and a long transcript."""

import argparse
import asyncio
import statistics
import tempfile
from pathlib import Path

import numpy as np

from tests.processes import Install
from tests.server.chromium import button, microphone_file, new_page, status_is

BYTES_OF_PAGE = """() => [...performance.getEntriesByType("navigation"), ...performance.getEntriesByType("resource")]
  .map((entry) => entry.transferSize)"""
# Until the server has said `ready` and a frame from the open microphone has left on the socket.
TAP_TO_LISTENING = """async () => {
  const { state } = await import(new URL("../js/call/state.js", document.querySelector("link[rel=icon]").href));
  const send = WebSocket.prototype.send;
  window.listening = new Promise((resolve) => addEventListener("click", (tap) => {
    WebSocket.prototype.send = function (frame) {
      const isListening = frame instanceof ArrayBuffer && state.phase === "live" && state.microphone === "on";
      if (isListening) resolve(performance.now() - tap.timeStamp);
      send.call(this, frame);
    };
  }, { once: true }));
}"""
SCROLL = """async (lines) => {
  const { emit } = await import(new URL("../js/call/state.js", document.querySelector("link[rel=icon]").href));
  const log = document.getElementById("transcript");
  const frame = () => new Promise(requestAnimationFrame), began = performance.now();
  const transcript = Array.from({ length: lines }, (_, n) => ({
    id: `old-${n}`, role: n % 2 ? "user" : "operator", speaker: n % 2 ? "Ada" : "Claude",
    text: `Line ${n}. ${"The build finished after the cache was cleared. ".repeat(1 + (n % 3))}`,
    at: new Date(Date.now() - (lines - n) * 5000).toISOString(),
  }));
  emit("record", { transcript, startedAt: transcript[0].at });
  await frame();
  await frame();
  const shownMs = performance.now() - began, gaps = [];
  for (let before = await frame(); gaps.length < 300; ) {
    log.scrollTop -= 80;
    const now = await frame();
    gaps.push(now - before);
    before = now;
  }
  return [log.querySelectorAll("li").length, shownMs, gaps];
}"""


async def measure(link, microphone, options):
    viewport = {"width": 1440, "height": 900}
    async with new_page(microphone, viewport=viewport, reduced_motion="no-preference") as page:
        async with page.expect_response("**/voice/presence"):  # its last request; the event stream never ends
            await page.goto(link)
        taps_ms = []
        for tap in range(options.taps):
            await page.evaluate(TAP_TO_LISTENING)
            await button(page, "Start a call").click()
            taps_ms.append(await page.evaluate("listening"))
            if tap == 0:
                sizes = await page.evaluate(BYTES_OF_PAGE)
                print(f"First visit, up to listening: {sum(sizes) / 1000:.0f} KB in {len(sizes)} requests")
                await status_is(page, "Listening")
                lines, shown_ms, gaps_ms = await page.evaluate(SCROLL, options.lines)
                median_ms, p95_ms, worst_ms = np.percentile(gaps_ms, [50, 95, 100])
                print(f"{lines} lines: shown in {shown_ms:.0f} ms")
                print(f"Frames while scrolling: median {median_ms:.1f} ms, p95 {p95_ms:.1f}, worst {worst_ms:.1f}")
            await button(page, "Hang up").click()
            await status_is(page, "Call ended")
        first_ms, median_ms, worst_ms = taps_ms[0], statistics.median(taps_ms), max(taps_ms)
        print(f"Tap to listening: first {first_ms:.0f} ms, median {median_ms:.0f}, worst {worst_ms:.0f}")


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--taps", type=int, default=10)
    parser.add_argument("--lines", type=int, default=2000)
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as folder:
        install = Install(folder)
        with install.serving():
            link = install.run("link", "owner").stdout.split()[-1]
            asyncio.run(measure(link, microphone_file(Path(folder), np.zeros(1), 48_000), options))
