"""What the server adds to live mode: the delay each way, and CPU for each call. The model is the tests' stand-in."""

import argparse
import asyncio
import contextlib
import sys
import tempfile
import time

import aiohttp
import numpy as np
import psutil

import tests.conftest  # noqa: F401 (the stand-in needs Django)
from tests.clients import Person, until
from tests.processes import ROOT, Install, running
from tests.providers.live import Live

ADD_PROVIDER = """
from accounts.models import Provider
from billing.models import Price
Provider.objects.create(name="model", kind="openai", address="{address}", key="{key}", live_model="live")
Price.objects.create(provider="model", item="live", microusd=50_000)
"""
FRAME_S = 0.02  # as the page sends them


class Caller:
    def __init__(self, socket):
        self.socket, self.sent_at, self.sounded_at = socket, [], []

    async def send(self):
        began = time.monotonic()
        while True:
            await asyncio.sleep(began + len(self.sent_at) * FRAME_S - time.monotonic())
            self.sent_at.append(time.monotonic())
            await self.socket.send_bytes(bytes(960))

    async def receive(self):
        async for message in self.socket:
            if message.type == aiohttp.WSMsgType.BINARY and any(message.data[:20]):
                self.sounded_at.append(time.monotonic())


def spread(pairs):
    delays = [(arrived - left) * 1000 for left, arrived in pairs]
    return f"{np.median(delays):5.1f} ms (p95 {np.percentile(delays, 95):5.1f})"


async def measure(server, service, people, seconds):
    service.sessions.clear()
    async with contextlib.AsyncExitStack() as stack:
        callers = []
        for person in people:
            callers.append(caller := Caller(await stack.enter_async_context(person.socket(await person.reserve()))))
            for job in (caller.send(), caller.receive()):
                stack.callback(asyncio.create_task(job).cancel)
            await until(lambda: len(service.sessions) == len(callers))
        await until(lambda: callers[-1].sounded_at)
        skipped = [len(caller.sent_at) for caller in callers]
        for session in service.sessions:
            session.speak("word " * 15 * seconds)  # for half of the time
        cpu_s = sum(server.cpu_times()[:2])
        await asyncio.sleep(seconds)
        cpu_ms = (sum(server.cpu_times()[:2]) - cpu_s) * 1000 / seconds / len(people)
        up, down = [], []
        for caller, session, skip in zip(callers, service.sessions, skipped, strict=True):
            up += list(zip(caller.sent_at, (at for at, _ in session.heard), strict=False))[skip:]
            down += zip(session.sounded_at, caller.sounded_at, strict=False)
            await caller.socket.send_json({"type": "hangup"})
        await until(lambda: all(caller.socket.closed for caller in callers))
    print(f"{len(people):3} calls: up {spread(up)}, down {spread(down)}, {cpu_ms:.1f} ms of CPU a call-second")


async def run(install, counts, seconds):
    tokens = install.tokens(*(f"person{number}" for number in range(max(counts))))
    async with Live() as service, aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        script = ADD_PROVIDER.format(address=service.address, key=service.key)
        with running(sys.executable, ROOT / "manage.py", "shell", "-v0", "-c", script, env=install.env) as shell:
            assert shell.wait() == 0
        with install.serving() as server:
            people = [Person(http, server.url, token) for token in tokens]
            for person in people:
                await person.prefer(liveProvider="model", mode="live")
            for count in counts:
                await measure(psutil.Process(server.pid), service, people[:count], seconds)


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, nargs="+", default=[1, 20])
    parser.add_argument("--seconds", type=int, default=8)
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as folder:
        install = Install(folder)
        asyncio.run(run(install, options.calls, options.seconds))
