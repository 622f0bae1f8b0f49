"""The control actions with few and with many conversations, and a question's way to a stand-in Telegram and back."""

import argparse
import asyncio
import time
import uuid

import numpy as np

from tests.bench.rig import server_with
from tests.machine import Machine, Terminal, message
from tests.telegram import stand_in

SAMPLES = 20
ENTRY = "The build passed. " * 555  # 10 KB


def session(number):
    target = {"agent": "claude", "session_id": str(uuid.uuid4()), "pid": 10_000 + number}
    return {"target": target, "project": "shop", "task": f"port the log, part {number}", "takes_words": True}


async def milliseconds(job):
    began = time.perf_counter()
    await job
    return (time.perf_counter() - began) * 1000


async def time_actions(person, target):
    requests = {
        "brief": {"action": "brief"},
        "brief for a voice": {"action": "brief", "reader": "voice"},
        "brief of one": {"action": "brief", "payload": {"target": target}},
        "history": {"action": "history", "payload": {"target": target}},
        "history, oldest page": {"action": "history", "payload": {"target": target, "before": 5}},
        "sessions": {"action": "sessions"},
        "status": {"action": "status"},
    }
    for name, request in requests.items():
        times = [await milliseconds(person.ok("POST", "/control", request)) for _ in range(SAMPLES)]
        refused = "" if (await person.ok("POST", "/control", request))["ok"] else " (refused)"
        print(f"  {name}: {np.median(times):.1f} ms{refused}")


async def time_telegram(bot, terminal):
    async def there(command):
        await terminal.request(command)
        await bot.showing(command)

    there_ms, back_ms = [], []
    for _ in range(SAMPLES // 2):
        there_ms.append(await milliseconds(there(command := f"make {uuid.uuid4()}")))
        press = bot.press(await bot.showing(command), "Allow")
        back_ms.append(await milliseconds(asyncio.gather(press, terminal.machine.receive())))
        await asyncio.sleep(0.3)
    print(f"  a request to the chat: {np.median(there_ms):.0f} ms; a press to the machine: {np.median(back_ms):.0f} ms")


async def measure(conversations, megabytes):
    async with stand_in() as telegram, server_with(1, VOICEHOOK_TELEGRAM_URL=telegram.url) as (server, (person,)):
        machine, before = Machine(person.http, person.url, person.key), server.memory_info().rss
        bot, terminal = await telegram.bind(person), Terminal(machine, session(0))
        print(f"The first bot adds {(server.memory_info().rss - before) / 1e6:.0f} MB")
        for count, size in ((1, 0), (conversations, megabytes)):
            await machine.report(*(session(n) | {"messages": [message(ENTRY[:300])]} for n in range(1, count)))
            for _ in range(size):
                await terminal.set([message(ENTRY) for _ in range(100)])
            await terminal.set([message(ENTRY[:1000]) for _ in range(10)])
            print(f"{count} conversations, and a journal of {size} MB:")
            await time_actions(person, terminal.target)
            await time_telegram(bot, terminal)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=200)
    parser.add_argument("--megabytes", type=int, default=100)
    options = parser.parse_args(arguments)
    asyncio.run(measure(options.conversations, options.megabytes))
