"""How soon a typed turn reaches a waiting `next`, in a new room and in an old one, and what other requests take."""

import argparse
import asyncio
import time

import numpy as np
from mcp import Client

from tests.bench.rig import server_with

SAMPLES = 100
FULL_BOARD = {"doing": "word " * 80, "open": ["word " * 40] * 10, "done": ["word " * 40] * 10}
DRAWING = '<svg xmlns="http://www.w3.org/2000/svg">' + '<circle r="1"/>' * 19_000 + "</svg>"
REQUESTS = {
    "say, one sentence": ("say", {"text": "The build passed.", "mode": "overwrite"}),
    "say, 4,000 characters": ("say", {"text": "The build passed. " * 222, "mode": "overwrite"}),
    "status, a full board": ("status", FULL_BOARD),
    "activity": ("activity", {"text": "Running the unit tests"}),
    "decide, stored": ("decide", {"question": "Merge it?", "context": "word " * 300}),
    "show, a 280 KB drawing": ("show", {"image": DRAWING}),
}


async def delivery_ms(phone, wait_for_turn, text="Please run the tests again."):
    times = []
    for _ in range(SAMPLES):
        waiting = asyncio.create_task(wait_for_turn())
        await asyncio.sleep(0.02)
        began = time.perf_counter()
        await phone.type(text)
        await waiting
        times.append((time.perf_counter() - began) * 1000)
    return np.median(times)


async def measure(turns):
    async with server_with(1) as (server, (person,)), person.calling() as phone:
        agent = await phone.invite(strict=False, greet=True)
        async with Client(f"{person.url}/mcp") as new, Client(f"{person.url}/mcp", mode="legacy") as old:
            faces = {
                "bridge": agent.next,
                "MCP": lambda: new.call_tool("next", {"session": agent.key}),
                "MCP, older protocol": lambda: old.call_tool("next", {"session": agent.key}),
            }
            for age in (0, turns):
                while len(agent.answers) < age:
                    await phone.type("One more turn.")
                    await agent.next()
                medians = [f"{face} {await delivery_ms(phone, wait):.1f} ms" for face, wait in faces.items()]
                print(f"After {age} turns: {', '.join(medians)}; {server.memory_info().rss / 1e6:.0f} MB in all")
        long_turn_ms = await delivery_ms(phone, agent.next, "Run it, then. " * 1140)
        print(f"A turn of 16,000 characters: bridge {long_turn_ms:.1f} ms")

        for name, (path, body) in REQUESTS.items():
            times, agent = [], await phone.invite(strict=False, identity=agent.joined["identity"])
            for _ in range(9):
                began = time.perf_counter()
                await agent.do(path, **body)
                times.append((time.perf_counter() - began) * 1000)
            print(f"{name}: {np.median(times):.1f} ms")
        began = time.perf_counter()
        lines = len((await person.record(phone.call))["transcript"])
        print(f"The record, with {lines} lines: {(time.perf_counter() - began) * 1000:.0f} ms")


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=2000, help="the age of the old room")
    asyncio.run(measure(parser.parse_args(arguments).turns))
