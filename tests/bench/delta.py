"""From a typed question to Delta's first sound, and the assistant's answer. Without an address, the model is a
stand-in that answers at once, so the figures are what Voicehook adds."""

import argparse
import asyncio
import time

import numpy as np
from django.conf import settings

import tests.conftest  # noqa: F401 (starts Django on a throwaway database)
from accounts.models import Account
from tests.bench.rig import fresh_sentence, server_with
from tests.clients import until
from tests.machine import Machine
from tests.providers.chat import Compatible
from voicehook.database import in_database
from voicehook.providers import Job

BOARD = {
    "doing": "Fixing the login test, which fails because the session cookie expires too early",
    "open": ["Update the changelog"],
    "done": ["Moved the database to PostgreSQL"],
}
QUESTIONS = (
    "Why does the login test fail?",
    "Which database do we use now?",
    "Is the changelog updated?",
    "What does the shop sell?",
    "How much does the server cost?",  # nothing says
)
REPLY = (
    "I fixed the login test. The session cookie expired after five seconds, because its age was given in the wrong "
    "unit. I changed the setting and added a test for it. I also looked at the logout test, which uses the same "
    "fixture, and it needed no change. Then I ran the whole suite twice, once on each database. All tests pass except "
    "the one for the payment webhook, which times out. That failure was there before my change, and I have not looked "
    "into it. The changelog is not updated yet, since I was not sure which version this belongs to. I left the branch "
    "as it is, with three small commits, and I have pushed nothing so far. Shall I push?"
)


async def first_sound(phone, cause):
    """In ms, with all that was said until it was cut off or the room fell quiet."""
    began, known = time.monotonic(), len(phone.topic("transcript"))
    await cause
    heard_at = (await until(lambda: [at for at in phone.audible_at if at > began]))[0]
    await asyncio.sleep(1.5)
    await phone.type("Stop.")
    await asyncio.sleep(1.2)
    said = [line for line in phone.topic("transcript")[known:] if line["role"] != "user"]
    return (heard_at - began) * 1000, " ".join(f"{line['text']} {line.get('unspoken', '')}".strip() for line in said)


async def time_delivery(phone, agent, words):
    await asyncio.sleep(0.2)
    began = time.monotonic()
    await phone.type(words)
    await agent.next()
    return (time.monotonic() - began) * 1000


async def time_answers(person, service):
    async with person.calling() as phone:
        agent = await phone.invite("Ada", strict=False, persona="The project is a shop that sells tea.")
        await agent.say("Hi.")
        await phone.type("Updates off.")
        await agent.do("status", **BOARD)
        await asyncio.sleep(4)
        times = []
        for question in QUESTIONS:
            service.script = [fresh_sentence()]
            ms, said = await first_sound(phone, phone.type(f"Delta, {question}"))
            print(f"{ms:6.0f} ms  {question} → {said.removesuffix(' All right.')}")
            times.append(ms)
        while (await agent.poll())["pending"]:
            pass
        print(f"first sound: median {np.median(times):.0f} ms")
        for name, words in {"without": "Run the tests.", "with": "Is it the cache?"}.items():
            ms = np.median([await time_delivery(phone, agent, words) for _ in range(5)])
            print(f"a turn reaches the agent, {name} the model being asked too: {ms:.0f} ms")
        await phone.hang_up()


async def time_summary(person, machine):
    terminal = await machine.start()
    async with person.calling(conversationId=(await terminal.row(person))["id"]) as phone:
        await asyncio.sleep(4)
        ms, said = await first_sound(phone, terminal.finish(REPLY))
        print(f"{ms:6.0f} ms  summary → {said.removesuffix(' All right.')}")
        await phone.hang_up()


async def time_assistant(person, agents):
    path = f"/conversations/{(await person.ok('POST', '/conversations'))['id']}"
    began = time.monotonic()
    await person.ok("POST", f"{path}/relay", {"text": "Which test still fails in shop?"})
    while (await person.ok("GET", path))["conversation"]["entryCount"] < 3:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    print(f"{(time.monotonic() - began) * 1000:6.0f} ms  the assistant's answer, with {agents} running")


async def measure(address, model):
    async with server_with(1, VOICEHOOK_DATA=settings.DATA_FOLDER) as (_, (person,)), Compatible("Fine.") as service:
        account = await in_database(Account.objects.get, pk=(await person.ok("GET", "/auth/me"))["id"])
        if address:
            await service.serve(account, Job.CHAT, address=address, chat_model=model, free=True)
        else:
            await service.sell_to(account, Job.CHAT, limit=10**9)
        machine = Machine(person.http, person.url, person.key)
        await time_answers(person, service)
        await time_summary(person, machine)
        if address:
            return  # the assistant's time would be only that of the model's writing
        await time_assistant(person, 1)
        for number in range(99):
            await machine.start(f"project{number}")
        await time_assistant(person, 100)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", help="of an OpenAI-compatible server without a key, ending in /v1")
    parser.add_argument("--model", default="default")
    asyncio.run(measure(**vars(parser.parse_args(arguments))))
