"""Uses a real server, and keeps its backup as this release's sample: `.venv/bin/python -m tests.stored.make`.

Beside it goes what the server answered, which every later release must answer too. Once a release is out, its
two files never change. The keys in them open nothing else.
"""

import asyncio
import contextlib
import json
import re
import tempfile
import tomllib
import uuid

import aiohttp

import tests.conftest  # noqa: F401 (the stand-ins import models)
from tests.clients import Api, Person, until
from tests.machine import Machine
from tests.notifiers import Hook, PushService
from tests.processes import ROOT, Install, free_port
from tests.providers.chat import OpenAI
from tests.providers.twilio import ACCOUNT_SID, OWN_NUMBER, Twilio
from tests.server.crowd import CHART
from tests.stored import FOLDER, succeed
from tests.telegram import stand_in

RELEASE = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
PORT = free_port()
PASSWORD = "a sample password"
WORDS = "Prüfe die Übersicht 🧪, and “quote” \\ <b>this</b>."


@contextlib.asynccontextmanager
async def browser_at(link):
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
        await post(Api(http, ""), link)
        yield Api(http, link.partition("/signin")[0])


async def post(browser, path, shown_at=None, **fields):
    """A form that must be taken."""
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)"', await browser.ok("GET", shown_at or path))[1]
    reply = await browser.ask("POST", path, data={"csrfmiddlewaretoken": token, **fields}, allow_redirects=False)
    assert reply.status == 302, (reply.status, re.findall(r'(?:errorlist|role="alert").*', reply.body))


async def eventually(ask):
    async with asyncio.timeout(60):
        while not (answer := await ask()):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return answer


async def administer(admin, account_id, model):
    await post(
        admin, "/admin/accounts/provider/add/", name="writer", kind="openai", address=model.address, key=model.key
    )
    prices = {f"chat_price_{unit}_tokens": "2" for unit in ("input", "output")}
    await post(admin, "/admin/accounts/provider/writer/change/", address=model.address, chat_model="small", **prices)
    await post(admin, "/admin/billing/price/add/", provider="local", item="synthesis", microusd="0.01", unit="ms")
    await post(admin, "/admin/billing/eurorate/add/", eur_per_usd="0.912345")
    for action, amount in (("TopUpWallet", "5.50"), ("SetAllowance", "0.25")):
        fields = {"action": action, "_selected_action": str(account_id), "once": str(uuid.uuid4())}
        await post(admin, "/admin/billing/budget/", **fields, amount=amount)
    seconds = {"ring_seconds": "120", "cool_down_seconds": "0", "hold_seconds": "120", "silence_seconds": "60"}
    await post(admin, "/admin/accounts/instancesettings/1/change/", voice_enabled="on", context_messages="9", **seconds)


async def settle_in(person, browser, hook, push):
    await post(browser, "/settings/account", new_password1=PASSWORD, new_password2=PASSWORD)
    await person.prefer(patienceMs=2000, vocabulary=["Kubernetes", "Größe"], chatProvider="writer")
    await person.ok("PUT", "/switches/auto_hangup", {"on": False})
    hours = {"starts": "22:30", "ends": "06:15", "zone": "Europe/Berlin"}
    await post(browser, "/settings/rings/quiet-hours", "/settings/rings", **hours)
    await post(browser, "/settings/rings/webhooks", "/settings/rings", url=f"{hook.origin}/hook")
    hook.secret = re.search(r"whsec_[\w+/=]+", await browser.ok("GET", "/settings/rings"))[0]
    await push.subscribe(person)


async def verify_a_telephone(admin, browser, twilio):
    carrier = {"account_sid": ACCOUNT_SID, "auth_token": twilio.key, "number": OWN_NUMBER, "countries": "US"}
    carrier["longest_minutes"] = "15"
    await post(admin, "/admin/calls/carrier/add/", **carrier)
    await post(admin, "/admin/calls/carrier/1/change/", **carrier, price_US="0.02", price_incoming="0.01")
    await post(browser, page := "/settings/telephone", change="verify", number="(202) 555-0143")
    code = re.search(r'pairing-code"[^>]*>(\d+)', await browser.ok("GET", page))[1]
    await (await twilio.ringing()).answer().key_in(code).over()
    await post(browser, page, change="pin", pin="407193")
    await post(browser, page, change="do not ring")


async def pair(browser):
    anyone = Api(browser.http, browser.url)
    asked = await anyone.ok("POST", "/api/pairings", {"name": "laptop"})
    await post(browser, "/settings/machines", "/settings/account", code=asked["code"], verdict="approve")
    claimed = await anyone.ok("POST", "/api/pairings/claim", {"secret": asked["secret"]})
    return Machine(browser.http, browser.url, next(key for key in claimed.values() if key.startswith("vha_")))


async def hold_a_call(person):
    async with person.calling() as phone:
        agent = await phone.invite()
        await phone.type(WORDS)
        await agent.next()
        await agent.status_of(await agent.say("Done."), "spoken")
        asked = await agent.do("decide", question="Which database?", options=["SQLite", "PostgreSQL"])
        await phone.data("delta.decide", {"id": asked["id"], "option": 1})
        await agent.next("decision")
        await agent.do("show", kind="code", title="Diff", text="+ one line")
        await agent.do("show", title="Chart", image=CHART)
        await until(lambda: len(phone.topic("operator.card")) == 2)
        await phone.hang_up()
    return phone.call["callId"]


async def converse(person, machine):
    terminal = await machine.start()
    path = f"/conversations/{(await terminal.row(person))['id']}"
    await person.ok("POST", f"{path}/relay", {"text": WORDS})
    await machine.receive()
    await terminal.finish("The webhook is mended.")
    return path


async def ask_the_assistant(person):
    path = f"/conversations/{(await person.ok('POST', '/conversations'))['id']}"
    await person.ok("POST", f"{path}/relay", {"text": "How is it going?"})

    async def is_answered():
        return "It is fine." in str(await person.ok("GET", f"{path}/history"))

    await eventually(is_answered)
    return path


async def leave_work_in_flight(person, machine, hook, push):
    """A task that is owed, words that wait, and a ring that nobody has picked up."""
    terminal = await machine.start("blog")
    conversation_id = (await terminal.row(person))["id"]
    async with person.calling(conversationId=conversation_id) as phone:
        await phone.type("Write the release notes.")
        await machine.receive()
        await terminal.work()
        await phone.hang_up()
    await person.ok("POST", f"/conversations/{conversation_id}/relay", {"text": "Then deploy it."})
    await terminal.request("git push")
    await push.post()
    await until(lambda: any(post.content["type"].startswith("ring") for post in hook.posts))


async def make(install, telegram, twilio):
    def run(*arguments):
        return succeed(install, *arguments).split()[-1]

    async with contextlib.AsyncExitStack() as stack:
        enter, url = stack.enter_async_context, stack.enter_context(install.serving(PORT)).url
        admin = await enter(browser_at(run("link", "owner")))
        browser = await enter(browser_at(run("adduser", "caller", "--limit", "12.50")))
        person = Person(browser.http, url, run("token", "caller"))
        hook, push = await enter(Hook().serving()), await enter(PushService().serving())
        account_id = (await person.ok("GET", "/auth/me"))["id"]

        await administer(admin, account_id, await enter(OpenAI("It is fine.")))
        await settle_in(person, browser, hook, push)
        await verify_a_telephone(admin, browser, twilio)
        machine, bot = await pair(browser), await telegram.bind(person)
        cost = {"eventId": "e1", "provider": "carrier", "item": "minutes", "costMicrousd": 1_234_567}
        await person.ok("POST", "/usage/costs", cost)
        call_id = await hold_a_call(person)
        threads = [await converse(person, machine), await ask_the_assistant(person)]
        await leave_work_in_flight(person, machine, hook, push)
        await bot.showing("git push")

        visitor = Person(browser.http, url, run("token", "owner"))
        running = await enter(visitor.calling())
        await visitor.ok("POST", "/voice/dictations", {})
        paths = ["/auth/me", "/auth/me/voice", "/switches", "/push/key", "/push/subscriptions"]
        paths += [f"/voice/calls/{call_id}", f"/history/{call_id}.json", *(f"{path}/history" for path in threads)]
        known = {
            "password": PASSWORD,
            "keys": {"caller": person.key, "owner": visitor.key, "machine": machine.key},
            "secrets": {"webhook": hook.secret, "bot": bot.token},
            "cost": cost,
            "telephone": "+1 202-555-0143",
            "past_call": call_id,
            "running_call": running.call["callId"],
            "wallet": (await person.ok("GET", f"/users/{account_id}/spend"))["walletMicrousd"],
            "answers": {path: await person.ok("GET", path) for path in paths},
        }
        await asyncio.to_thread(run, "backup", FOLDER / f"{RELEASE}.jsonl.gz")
        (FOLDER / f"{RELEASE}.json").write_text(json.dumps(known, ensure_ascii=False, indent=1) + "\n", "utf-8")


async def main():
    with tempfile.TemporaryDirectory() as scratch:
        url = f"http://127.0.0.1:{PORT}"
        async with aiohttp.ClientSession() as http, stand_in() as telegram, Twilio(http, url) as twilio:
            stand_ins = {"VOICEHOOK_TELEGRAM_URL": telegram.url, "VOICEHOOK_TWILIO_URL": twilio.address}
            install = Install(scratch, VOICEHOOK_URL=url, VOICEHOOK_PRIVATE_HOSTS="127.0.0.1", **stand_ins)
            await make(install, telegram, twilio)


if __name__ == "__main__":
    asyncio.run(main())
