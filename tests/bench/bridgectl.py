"""What hooks cost an agent, how soon a change reaches the page's stream, and `brief` and `history` on a full roster."""

import argparse
import asyncio
import json
import time

import numpy as np
import psutil

from tests.agents.claude import Claude, entry, reply
from tests.agents.computer import Computer, eventually
from tests.bench.rig import server_with
from tests.clients import Api, events_of
from voicehook.bridgectl import commands

SAMPLES = 30


async def timed(name, job, samples=SAMPLES):
    times = []
    for number in range(samples):
        began = time.perf_counter()
        await job(number)
        times.append((time.perf_counter() - began) * 1000)
        await asyncio.sleep(0.03)
    print(f"{name}: {np.median(times):.1f} ms, p90 {np.percentile(times, 90):.1f} ms")


async def measure(conversations, megabytes):
    async with server_with(1) as (_, (person,)), Computer.new() as computer:
        wishes = {"kind": "agent"}, {"kind": "scoped", "scopes": ["control"]}
        keys = [(await person.ask("POST", "/auth/me/tokens", {"name": "bench", **wish})).body["key"] for wish in wishes]
        computer.install(person.url, *keys)
        claude = await (await Claude.open(computer)).start()
        daemon = psutil.Process(await eventually(computer.daemon_pid))
        await claude.prompt("Begin")
        async with person.http.get(f"{person.url}/events", headers=person.headers) as stream:
            events = events_of(stream)

            async def until_shown(text):
                while text not in json.dumps(await anext(events)):
                    pass

            async def change(number):
                await claude.begin("Bash", {"command": "make", "description": f"Step {number}."})
                await until_shown(f"Step {number}.")

            await timed("From the start of a hook to the page's stream", change)
            for output_bytes in (1000, 1_000_000):

                async def tool_call(_, output="x" * output_bytes):
                    call = await claude.begin("Read", {"file_path": "/shop/cart.py"})
                    await claude.fire("PostToolUse", **call, tool_response=output)

                await timed(f"Both hooks of a tool call with {output_bytes:,} bytes of output", tool_call)

            before_mb, resumed = daemon.memory_info().rss / 1e6, await Claude.open(computer)
            turn = reply("word " * 200) + entry("user", [{"type": "tool_result", "content": "x" * 4000}])
            resumed.write(turn * (megabytes * 10**6 // len(turn)))
            resumed.write(b"".join(reply(f"Reply {number}. " + "word " * 200) for number in range(500)))
            began = time.perf_counter()
            await resumed.start()
            await timed(f"The same change while {megabytes} MB are read", lambda number: change(-1 - number), 5)
            await until_shown("Reply 499.")
            took_s, after_mb = time.perf_counter() - began, daemon.memory_info().rss / 1e6
            print(f"That history was in the journal after {took_s:.1f} s; daemon {before_mb:.0f} to {after_mb:.0f} MB")

        others = [
            {"target": {"agent": "codex", "session_id": f"s{n}"}, "project": "shop"} for n in range(conversations)
        ]
        await Api(person.http, person.url, keys[0]).ok(
            "POST", "/api/machines/other/report", {"name": "other", "sessions": others[2:]}
        )
        reader, writer = await asyncio.open_unix_connection(computer.socket_path)
        for command in ("brief", f"brief {resumed.address}", f"history {resumed.address}"):

            async def at_socket(_, command=command):
                writer.write(commands.parse(command).line())
                assert (answer := json.loads(await reader.readline()))["ok"], answer

            async def typed(_, command=command):
                assert (await computer.bridgectl(*command.split())).code == 0

            name = f"`{command.partition(':')[0]}` among {conversations}"
            await timed(f"{name}, at the socket", at_socket)
            await timed(f"{name}, as a command", typed, 5)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=200)
    parser.add_argument("--megabytes", type=int, default=100, help="the size of the long transcript")
    options = parser.parse_args(arguments)
    asyncio.run(measure(options.conversations, options.megabytes))
