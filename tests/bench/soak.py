"""Many short calls on one server, to see whether its memory, tasks, descriptors or connections grow."""

import argparse
import asyncio
import itertools
import json
import random
import sys
import tempfile
import time
import traceback
from collections import Counter

import aiohttp
import psutil

from tests.bench.rig import fresh_sentence
from tests.bench.stack import Stack
from tests.clients import Person, events_of, until
from tests.pager import paging
from tests.sound import said

PEOPLE, MOST_AT_ONCE = 12, 6
SAMPLE_EVERY_S = 5
SETTLES_IN_S = 330  # an ended room stays readable for 300 s, so until then they pile up by design
ENDINGS = ("hang-up", "agent leaves first", "dropped", "dropped and rejoined", "hang-up over a say")
FIGURES = ("memory, MB", "with files, MB", "tasks", "descriptors", "connections")
# How far the last third of the run may stand above the first. Over 30 minutes, some 550 calls lie between them.
# Tasks follow the pace of the last five minutes, since ended rooms keep some; so they are judged at rest.
MAY_GROW = {"memory, MB": 10, "descriptors": 10, "connections": 10}
# How far the rest after the calls may stand above the rest before them: pools have filled, and loops have started.
MAY_REMAIN = {"tasks": 10, "descriptors": 30, "connections": 30}


class Figures:
    """Of the server and its worker together."""

    def __init__(self, stack):
        self._processes = [psutil.Process(part.process.pid) for part in stack.own_parts]
        self._census = stack.folder / "tasks.json"

    def tasks(self):
        return Counter(json.loads(self._census.read_text()))

    def now(self):
        # The system drops and reloads the pages of libraries as it likes, which could hide a leak or feign one.
        memories = [process.memory_info() for process in self._processes]
        return {
            "memory, MB": sum(memory.rss - memory.shared for memory in memories) / 2**20,
            "with files, MB": sum(memory.rss for memory in memories) / 2**20,
            "tasks": self.tasks().total(),
            "descriptors": sum(process.num_fds() for process in self._processes),
            "connections": sum(len(process.net_connections()) for process in self._processes),
        }


async def follow(agent):
    async with agent.http.get(f"{agent.url}/api/bridge/events", headers=agent.headers) as stream:
        async for _ in events_of(stream):
            pass


async def reserve(person):
    """A server whose processor is taken refuses calls, and tells its callers to try again."""
    while (reply := await person.ask("POST", "/voice/calls", {})).status == 503:  # noqa: ASYNC110
        await asyncio.sleep(2)
    assert reply.status == 200, reply
    return reply.body


async def short_call(person, number, sound):
    ending, call = ENDINGS[number % len(ENDINGS)], await reserve(person)
    async with paging(person), person.calling(call) as phone:
        phone.skims = True
        agent = await phone.invite()
        following = asyncio.create_task(follow(agent))
        try:
            await agent.do("status", doing=fresh_sentence())
            await phone.speak(sound)
            await agent.next()
            await agent.say(f"Number {number}.")
            await until(lambda: phone.lines("operator"), 60)
            if number % 3 == 0:
                await agent.do("decide", question="Go on?", options=["Yes", "No"])
            if ending == "agent leaves first":
                await agent.do("leave")
            if ending == "hang-up over a say":
                await agent.say(fresh_sentence())
            if not ending.startswith("dropped"):
                await phone.hang_up()
        finally:
            following.cancel()
    if ending == "dropped and rejoined":
        async with person.calling(await person.ok("POST", f"/voice/calls/{call['callId']}/tickets")) as phone:
            await phone.type("Back again.")
            await until(lambda: phone.lines("user"))
            await phone.hang_up()
    for question in await person.ok("GET", "/questions"):
        await person.ok("POST", f"/questions/{question['id']}/answer", {"verdict": "option", "option": 0})


async def make_calls(people, calls, seconds):
    """At an even pace. A machine that cannot keep it makes the run longer. Returns how each went."""
    sound, outcomes, began, free = said("cards-001"), Counter(), time.monotonic(), asyncio.Queue()
    gap_s, room = seconds / calls, asyncio.Semaphore(MOST_AT_ONCE)
    for person in people:
        free.put_nowait(person)

    async def make(number, person):
        try:
            await short_call(person, number, sound)
            outcomes["done"] += 1
        except (AssertionError, TimeoutError, aiohttp.ClientError) as error:
            print(f"Call {number} failed: {error!r}", *traceback.format_tb(error.__traceback__)[1:3], sep="\n")
            outcomes["failed"] += 1
        free.put_nowait(person)
        room.release()

    async with asyncio.TaskGroup() as under_way:
        for number in range(calls):
            await asyncio.sleep(max(began + number * gap_s - time.monotonic(), 0.9 * gap_s))
            await room.acquire()
            under_way.create_task(make(number, await free.get()))
    for person in people:  # a dropped call would wait for its person, but gives way to a new one
        async with person.calling(await reserve(person)) as phone:
            await phone.hang_up()
    return outcomes


def thirds(samples):
    """The least of each figure in each third. Calls under way come and go, but a leak raises the floor."""
    cuts = [len(samples) * third // 3 for third in range(4)]
    parts = [samples[start:end] for start, end in itertools.pairwise(cuts)]
    return [{name: min(sample[name] for sample in part) for name in FIGURES} for part in parts]


def grown(earlier, later, allowed):
    return [name for name, most in allowed.items() if later[name] - earlier[name] > most]


def row(title, figures):
    print(f"{title:<22}" + "".join(f"{value:>16.0f}" for value in figures.values()), flush=True)


async def soak(stack, tokens, calls, seconds):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        figures, settled = Figures(stack), []
        await asyncio.sleep(SAMPLE_EVERY_S)
        print(" " * 22 + "".join(f"{name:>16}" for name in FIGURES))
        row("At rest, before", before := figures.now())
        calling = asyncio.create_task(make_calls([Person(http, stack.url, key) for key in tokens], calls, seconds))
        for elapsed_s in itertools.count(SAMPLE_EVERY_S, SAMPLE_EVERY_S):
            if (await asyncio.wait([calling], timeout=SAMPLE_EVERY_S))[0]:
                break
            sample = figures.now()
            if elapsed_s > SETTLES_IN_S:
                settled.append(sample)
            if elapsed_s % 60 == 0:
                row(f"Minute {elapsed_s // 60}", sample)
        outcomes, growing = await calling, []
        if len(settled) >= 3:
            parts = thirds(settled)
            for title, part in zip(
                ("Least, first third", "Least, second third", "Least, last third"), parts, strict=True
            ):
                row(title, part)
            growing = grown(parts[0], parts[-1], MAY_GROW)
        else:
            print(f"Growth under load is not judged, since the first {SETTLES_IN_S} s do not count.")
        await asyncio.sleep(SETTLES_IN_S)
        row("At rest, after", after := figures.now())
    print("The tasks that remain:", dict(figures.tasks()))
    print(f"{outcomes['done']} calls done in {elapsed_s / 60:.0f} minutes, {outcomes['failed']} failed.")
    growing += grown(before, after, MAY_REMAIN)
    print(f"Grown: {'; '.join(dict.fromkeys(growing))}." if growing else "Flat.")
    return not (growing or outcomes["failed"])


def main(arguments):
    parser = argparse.ArgumentParser(prog="bench soak", description=__doc__)
    parser.add_argument("--minutes", type=int, default=30, help="of calls; five and a half of rest follow")
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--one-machine", action="store_true", help="SQLite, in place of PostgreSQL and Redis")
    options = parser.parse_args(arguments)
    random.seed(0)
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(folder, "tests.bench.census", shared=not options.one_machine) as stack,
    ):
        is_flat = asyncio.run(soak(stack, stack.start(PEOPLE), options.calls, options.minutes * 60))
    sys.exit(0 if is_flat else 1)
