"""How soon the page is back in its call after its server stops, and how long SIGTERM takes."""

import argparse
import asyncio
import re
import signal
import statistics
import tempfile
import time

import aiohttp
from playwright.async_api import expect

from tests.bench.stack import Stack
from tests.clients import Agent, Api
from tests.server.chromium import new_page, start_call, type_turn

NOTE_REJOINS = """
window.readyAt = [];
window.WebSocket = class extends WebSocket {
  constructor(url) {
    super(url);
    this.addEventListener("message", ({ data }) => /^{"type": ?"ready"/.test(data) && readyAt.push(Date.now() / 1000));
  }
};
"""


async def disturb(page, servers, how):
    """Returns the seconds to stop, and to rejoin: from the signal, or with one server from its being healthy again."""
    for server in servers:  # the page's socket, or its room, is on one of them
        joins = await page.evaluate("readyAt.length")
        since = time.time()
        await asyncio.to_thread(server.stop, how)
        stop_s = time.time() - since
        if len(servers) == 1:
            await asyncio.to_thread(server.start)
            since = time.time()
        else:
            await asyncio.sleep(1)
        is_hit = await page.evaluate("readyAt.length") > joins or await is_reconnecting(page)
        if is_hit:
            while len(rejoins := await page.evaluate("readyAt")) == joins:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        if len(servers) > 1:
            await asyncio.to_thread(server.start)
        if is_hit:
            yield stop_s, rejoins[joins] - since


async def is_reconnecting(page):
    return bool(re.search("Reconnecting|restarting", await page.get_by_role("status").inner_text()))


async def measure(count, rounds, signals):
    with tempfile.TemporaryDirectory() as folder, Stack(folder, shared=count > 1) as stack:
        stack.start(1, count)
        servers = [part for name, part in stack.parts.items() if name.startswith("server")]
        link = stack.install.run("link", "person0").stdout.partition("/signin")[2].strip()
        connector = aiohttp.TCPConnector(force_close=True)
        async with aiohttp.ClientSession(connector=connector) as http, new_page(scripts=[NOTE_REJOINS]) as page:
            await page.goto(f"{stack.url}/signin{link}")
            invite = (await start_call(page))["inviteUrl"]
            joined = await Api(http, stack.url).ok("POST", "/api/bridge/join", {"invite_url": invite})
            agent, last_seq = Agent(http, stack.url, joined["session"]), 0
            for how in signals:
                times = []
                for _ in range(rounds):
                    times += [pair async for pair in disturb(page, servers, how)]
                    await type_turn(page, text := f"After {how.name}, {len(times)} times.")
                    while (event := await agent.poll(50, after=last_seq))["type"] != "user":
                        last_seq = event.get("seq", last_seq)
                    assert event["text"] == text, event
                    last_seq = event["seq"]
                    await expect(page.get_by_role("log")).to_contain_text(text)
                stops, rejoins = zip(*times, strict=True)
                since = "the server is healthy" if count == 1 else "the signal"
                print(
                    f"{count} server(s), {how.name}, {len(times)} times: stopped within {max(stops):.2f} s; "
                    f"the page is back {statistics.median(rejoins):.2f} s after {since}, at worst {max(rejoins):.2f} s"
                )


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--servers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--signals", choices=["TERM", "KILL"], nargs="+", default=["TERM", "KILL"])
    options = parser.parse_args(arguments)
    for count in options.servers:
        asyncio.run(measure(count, options.rounds, [signal.Signals[f"SIG{name}"] for name in options.signals]))
