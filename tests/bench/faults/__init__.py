"""Calls with agents, questions, rings and charges, while processes are killed and clients stall."""

import argparse
import asyncio
import contextlib
import random
import shutil
import sys
import tempfile
from collections import Counter

import aiohttp

from tests.bench.faults.book import PLACES, Book
from tests.bench.faults.mischief import TARGETS, Mischief
from tests.bench.faults.money import audit_ledger
from tests.bench.faults.network import Cable
from tests.bench.faults.people import Delegator, Talker
from tests.bench.stack import Stack
from tests.notifiers import PushService

CAST = (Talker, Talker, Talker, Talker, Delegator, Delegator, Delegator)
LAST_SWEEP_S = 12  # for a ring that would come a second time
AUDIT_WITHIN_S = 300


async def run(stack, tokens, options):
    book, members, cables, enough = Book(), [], {}, asyncio.Event()
    async with contextlib.AsyncExitStack() as cleanup:
        http = await cleanup.enter_async_context(aiohttp.ClientSession())
        for number, (role, token) in enumerate(zip(CAST, tokens, strict=True)):
            name = f"person{number}"
            own, agents = [await cleanup.enter_async_context(Cable(stack.url).plugged_in()) for _ in range(2)]
            cables |= {name: own, f"{name}'s agent": agents}
            members.append(role(http, own.url, token, name=name, agents_url=agents.url, book=book, seed=options.seed))
            if role is Delegator:
                await members[-1].set_up(await cleanup.enter_async_context(PushService().serving()))
        living = asyncio.gather(*(member.live(enough) for member in members))
        mischief = Mischief(stack.parts, cables, book, random.Random(options.seed))
        cleanup.callback((await mischief.make(options.faults, options.only)).cancel)
        enough.set()
        await living
        async with asyncio.timeout(AUDIT_WITHIN_S):
            await asyncio.gather(*(member.call_once_more() for member in members))
            await asyncio.sleep(LAST_SWEEP_S)
            await asyncio.gather(*(member.audit() for member in members))
            charged_calls = sum(await asyncio.gather(*map(audit_ledger, members)))
    return report(book, charged_calls)


def listed(counts):
    return ", ".join(f"{count} {name}" for name, count in counts)


def report(book, charged_calls):
    kinds = Counter(entry.kind for entry in book.acknowledged.values())
    print("Faults:", listed(Counter(" ".join(name.split()[:2]) for _, name in book.faults).most_common()))
    print(f"Calls: {listed(book.endings.most_common())}; {charged_calls} were charged")
    print("Acknowledged:", listed((kind, kinds[kind]) for kind in PLACES))
    print(*(breaches := book.breaches()), f"{len(breaches)} breaches.", sep="\n")
    return not breaches


def main(arguments):
    parser = argparse.ArgumentParser(prog="bench faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1, help="fixes the faults and their order, but not what they meet")
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=TARGETS)
    parser.add_argument("--one-machine", action="store_true", help="one server on SQLite, with no proxy")
    options, folder = parser.parse_args(arguments), tempfile.mkdtemp(prefix="voicehook-faults-")
    print(f"The logs are in {folder}, and stay there if anything is wrong.")
    with Stack(folder, shared=not options.one_machine) as stack:
        is_sound = asyncio.run(run(stack, stack.start(len(CAST), 1 if options.one_machine else 2), options))
    if not is_sound:
        sys.exit(1)
    shutil.rmtree(folder)
