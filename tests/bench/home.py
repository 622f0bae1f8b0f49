"""The home page and a conversation's page in headless Chromium: a report's way to the screen, and a long history."""

import argparse
import asyncio
import tempfile
import time

import aiohttp
import numpy as np

from tests.clients import Person
from tests.machine import Machine, message
from tests.processes import Install
from tests.server.chromium import button, new_page
from tests.server.team import REPORT
from voicehook.bridgectl.wire import MOST_MESSAGES

# The browser and this process read the same clock.
AWAIT_TEXT = """([selector, text]) => {
  const watched = document.querySelector(selector);
  window.shownAt = new Promise((resolve) => new MutationObserver((_, observer) => {
    if (!watched.textContent.includes(text)) return;
    resolve(Date.now());
    observer.disconnect();
  }).observe(watched, { childList: true, subtree: true }));
}"""
FIRST_SHOWN = """window.firstShownMs = new Promise((resolve) => new MutationObserver((_, observer) => {
  if (!document.querySelector("#roster li, #journal li")) return;
  resolve(performance.now());
  observer.disconnect();
}).observe(document, { childList: true, subtree: true }));"""
SCROLL = """async (selector) => {
  const scroller = document.querySelector(selector), frame = () => new Promise(requestAnimationFrame), gaps = [];
  const step = scroller.scrollTop ? -80 : 80;
  for (let before = await frame(); gaps.length < 120; ) {
    scroller.scrollTop += step;
    const now = await frame();
    gaps.push(now - before);
    before = now;
  }
  return gaps;
}"""
PAGE_BACK = """async (pages) => {
  const [thread, list] = ["thread", "journal"].map((id) => document.getElementById(id)), times = [];
  const frame = () => new Promise(requestAnimationFrame);
  for (let settling = 0; settling < 3; settling++) await frame(); // or the thread jumps back to its end
  while (times.length < pages && !document.getElementById("earlier").hidden) {
    const [count, began] = [list.children.length, performance.now()];
    thread.scrollTop = 0;
    while (list.children.length === count) await frame();
    await frame();
    times.push(performance.now() - began);
  }
  return times;
}"""


def report(what, times_ms):
    median_ms, p95_ms = np.percentile(times_ms, [50, 95])
    print(f"  {what}: median {median_ms:.0f} ms, p95 {p95_ms:.0f}")


async def time_changes(page, selector, change, rounds):
    """From just before the machine sends its report until the text is in the DOM."""
    times_ms = []
    for number in range(rounds):
        text = f"Change {time.monotonic_ns()}."
        await page.evaluate(AWAIT_TEXT, [selector, text])
        began_ms = time.time() * 1000
        await change(number, text)
        times_ms.append(await page.evaluate("shownAt") - began_ms)
    return times_ms


async def open_page(page, address):
    async with page.expect_response("**/events"):
        await page.goto(address)
    print(f"  Opened: {await page.evaluate('firstShownMs'):.0f} ms")


async def measure_roster(page, machine, terminal, size, rounds):
    others = ({"target": {"agent": "codex", "session_id": f"t{n}"}, "project": f"project {n}"} for n in range(size - 1))
    await machine.report(*({**other, "working": n % 2 == 0} for n, other in enumerate(others)))
    print(f"A roster of {size}")
    await open_page(page, machine.url)
    if size > 1:
        await button(page, f"Show all {size}").click()
        await page.evaluate("scrollTo(0, 0)")
        report("Frames while scrolling", await page.evaluate(SCROLL, "html"))
        await page.evaluate("scrollTo(0, 0)")

    def work_or_finish(number, text):
        return terminal.finish(text) if number % 2 else terminal.work(text)

    report("A change of state", await time_changes(page, "#roster", work_or_finish, rounds))
    report("A permission", await time_changes(page, "#questions", lambda _, text: terminal.request(text), rounds))
    await terminal.work()


async def measure_history(page, person, machine, size, options):
    terminal = await machine.start()
    said = [message(REPORT) if n % 2 else message(f"Task {n}.", "user") for n in range(size)]
    for at in range(0, size, MOST_MESSAGES):
        await terminal.set(said[at : at + MOST_MESSAGES])
    print(f"A history of {size}")
    await open_page(page, f"{person.url}/c/{(await terminal.row(person))['id']}")
    report("An earlier page", await page.evaluate(PAGE_BACK, options.pages))
    report("Frames while scrolling", await page.evaluate(SCROLL, "#thread"))
    replies_ms = await time_changes(page, "#journal", lambda _, text: terminal.finish(text), options.rounds)
    report(f"A new reply, under {await page.locator('#journal > li').count()} shown", replies_ms)


async def measure(install, url, options):
    link, token, agent_token = (
        install.run(*command).stdout.split()[-1]
        for command in (("link", "owner"), ("token", "owner"), ("token", "owner", "--agent"))
    )
    phone = {"viewport": {"width": 390, "height": 844}, "reduced_motion": "no-preference"}
    async with aiohttp.ClientSession() as http, new_page(scripts=[FIRST_SHOWN], **phone) as page:
        person, machine = Person(http, url, token), Machine(http, url, agent_token)
        await page.goto(link)
        terminal = await machine.start()
        for size in (1, options.conversations):
            await measure_roster(page, machine, terminal, size, options.rounds)
        for size in (100, options.entries):
            await measure_history(page, person, machine, size, options)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=200)
    parser.add_argument("--entries", type=int, default=10_000)
    parser.add_argument("--pages", type=int, default=30, help="how far to scroll back")
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as folder:
        install = Install(folder)
        with install.serving() as server:
            asyncio.run(measure(install, server.url, options))
