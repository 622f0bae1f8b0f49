"""Two servers and a worker, as on three machines, with a round-robin proxy in front."""

import asyncio
import contextlib
import re
import time

import aiohttp
import psycopg
import pytest
import redis
from playwright.async_api import expect

from tests.clients import Agent, Api, Person, guest_of, until
from tests.cluster import cluster
from tests.dictating import dictating
from tests.machine import Machine
from tests.pager import paging
from tests.processes import Install
from tests.server.chromium import HOLD_MICROPHONE, button, microphone_file, new_page, start_call, type_turn
from tests.sound import at_peak, clip, said
from voicehook.background import first_of

pytestmark = pytest.mark.xdist_group("several servers")

IDLE_S = 30
MOST_CALLS = 5
MCP = {"Accept": "application/json, text/event-stream", "Mcp-Session-Id": "a client"}


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    # With so many threads, a slow test machine never counts as a full one.
    settings = {"VOICEHOOK_MAX_CALLS": MOST_CALLS, "VOICEHOOK_SPEECH_THREADS": 16}
    with cluster(tmp_path_factory.mktemp("cluster"), accounts=26, **settings) as system:
        yield system
    assert not re.search("File |Timeout", log := system.log()), log


@pytest.fixture
def servers(system):
    return *system.urls, [system.tokens.pop(), system.tokens.pop()]


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        yield session


def trunk_ends(system):
    with redis.from_url(system.settings["REDIS_URL"]) as store:
        return len(store.pubsub_channels("trunk:*"))


async def test_an_agent_on_one_server_works_with_a_person_on_another(servers):
    first, second, (token, _) = servers
    async with aiohttp.ClientSession() as http:
        call = await Person(http, second, token).reserve()
        async with Person(http, first, token).calling(call) as phone:
            agent = await phone.invite(url=second)
            waiting = asyncio.create_task(agent.next())
            await phone.type("Across.")
            assert (await waiting)["text"] == "Across."
            await agent.status_of(await agent.say("And back.", shape="check"), "spoken")
            assert (await agent.post("say", text="")).status == 400
            assert (await Person(http, second, token).ask("POST", "/voice/calls", {})).status == 409

            await agent.do("status", doing="Far away", faq=[{"q": "Where?", "a": "There."}], emoji="🚀")
            await agent.do("show", kind="code", text="x = 1")
            asked = await agent.do("decide", question="Which?", options=["A", "B"], recommend=1)
            await agent.do("decide", id=asked["id"], question="Which one?")
            (question,) = await phone.person.ok("GET", "/questions")
            await Person(http, second, token).ok("POST", f"/questions/{question['id']}/answer", {"verdict": "yes"})
            assert (await agent.next("decision"))["option"] == 1

            await phone.hang_up()
            assert (await agent.next("ended"))["detail"] == "hangup"
            assert '"call_ended"' in await agent.ok("GET", "/api/bridge/events")


async def test_three_agents_that_ask_at_once_are_heard_and_answered_in_turn(servers):
    first, second, (_, token) = servers
    async with aiohttp.ClientSession() as http, Person(http, first, token).calling() as phone:
        agents = {
            name: await phone.invite(name, url) for name, url in [("Ada", second), ("Bob", first), ("Cy", second)]
        }
        await asyncio.gather(*(agent.say("Shall I go on with this?") for agent in agents.values()))

        def speaking():
            return [(line["phase"], line["speaker"]) for line in phone.topic("transcript.live") if "op" in line]

        asker = (await until(lambda: phone.lines("operator")))[0]["speaker"]
        await phone.type("Yes, do.")
        assert [name for name, agent in agents.items() if (await agent.next())["addressed_to_you"]] == [asker]

        await until(lambda: len(speaking()) >= 3)
        await agents[speaking()[2][1]].do("leave")
        await until(lambda: len(speaking()) == 6)
        assert [phase for phase, _ in speaking()] == ["start", "end"] * 3
        assert {name for _, name in speaking()} == agents.keys()
        await phone.hang_up()


async def test_a_token_revoked_on_one_server_ends_its_call_and_stream_on_another(servers):
    first, second, (token, _) = servers
    async with aiohttp.ClientSession() as http:
        owner = Person(http, second, token)
        made = await owner.ok("POST", "/auth/me/tokens", {"name": "Lost laptop", "kind": "personal"})
        lost = Person(http, first, made["key"])
        async with lost.calling() as phone, http.get(f"{first}/events", headers=lost.headers) as stream:
            agent = await phone.invite(url=second)
            await owner.ask("DELETE", f"/auth/me/tokens/{made['id']}")
            assert (await until(lambda: phone.frames_of("ended")))[0]["reason"] == "token_revoked"
            assert (await agent.next("ended"))["detail"] == "token_revoked"
            assert "connected" in await stream.text()  # which returns only once the stream has closed


async def test_a_dictations_slot_and_its_revocation_reach_across_servers(servers):
    first, second, (token, _) = servers
    async with aiohttp.ClientSession() as http:
        elsewhere = Person(http, second, token)
        made = await elsewhere.ok("POST", "/auth/me/tokens", {"name": "pen", "kind": "personal"})
        admission = await Person(http, second, made["key"]).ok("POST", "/voice/dictations")
        async with dictating(Person(http, first), admission) as dictation:
            assert (await elsewhere.ask("POST", "/voice/dictations")).status == 409
            await elsewhere.ask("DELETE", f"/auth/me/tokens/{made['id']}")
            assert await dictation.end() == "token_revoked"
        await elsewhere.ok("POST", "/voice/dictations")


async def test_a_guest_on_another_server_speaks_hears_and_leaves(system, http):
    first, second = system.urls
    async with Person(http, first, system.tokens.pop()).calling() as phone:
        agent = await phone.invite(url=system.proxy)
        assert trunk_ends(system) == 0  # one person's audio stays on their server
        admission = await guest_of(phone)
        async with Person(http, second).calling(admission) as guest:
            assert trunk_ends(system) == 2
            await guest.speak(said("word-yes"))
            assert "yes" in (await agent.next())["text"].lower()
            await agent.status_of(await agent.say("Hello."), "spoken")
            await until(lambda: guest.audible_at)
            for number in range(5):
                await guest.type(f"Turn {number}.")
            assert [(await agent.next())["text"] for _ in range(5)] == [f"Turn {number}." for number in range(5)]
            assert (await guest.hang_up())["reason"] == "left"
        await until(lambda: trunk_ends(system) == 0)
        for url in system.urls:
            async with Person(http, url).socket(admission) as again:
                assert (await again.receive_json())["reason"] == "ticket_used"
        await phone.hang_up()


async def test_the_room_follows_an_owner_who_is_alone_to_another_server(system, http):
    first, second = (Person(http, url, system.tokens[-1]) for url in system.urls)
    system.tokens.pop()
    async with first.calling() as earlier:
        agent = await earlier.invite(url=system.proxy)
        async with second.calling(await first.ok("POST", f"/voice/calls/{earlier.call['callId']}/tickets")) as phone:
            assert (await until(lambda: earlier.frames_of("ended")))[0]["reason"] == "replaced"
            await phone.type("Over here.")
            assert ((await agent.next())["text"], trunk_ends(system)) == ("Over here.", 0)
            await phone.hang_up()


async def test_a_guest_who_floods_another_server_is_cut_off_alone(system, http):
    first, second = system.urls
    async with Person(http, first, system.tokens.pop()).calling() as phone:
        agent = await phone.invite()
        async with Person(http, second).socket(await guest_of(phone)) as flood:
            await flood.receive_json()
            for _ in range(130):
                await flood.send_bytes(bytes(96_000))
            frames = [message.json() async for message in flood if message.type == aiohttp.WSMsgType.TEXT]
        assert (frames[-1]["reason"], flood.close_code) == ("flood", 4008)
        await phone.type("Still here.")
        assert (await agent.next())["text"] == "Still here."
        await until(lambda: trunk_ends(system) == 0)
        await phone.hang_up()


async def test_limits_uploads_and_a_cancel_hold_across_servers(system, http):
    first, second = system.urls
    async with Person(http, system.proxy, system.tokens.pop()).calling() as phone:
        agent = await phone.invite()
        stored = await Api(http, first, agent.key).ok("POST", "/api/bridge/upload?name=a.txt", data=b"Whole.")
        async with http.get(f"{second}/api/bridge/file/{stored['file_id']}", headers=agent.headers) as file:
            assert await file.read() == b"Whole."

        await phone.invite("Other")
        sends = await asyncio.gather(*(agent.post("data", to="Other", kind="text", payload="x") for _ in range(22)))
        assert 429 in {sent.status for sent in sends}  # the limit is 20, and each server took half

        await phone.type("Only once.")
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        call["params"] = {"name": "next", "arguments": {"session": agent.key}}
        while "Only once." not in await Api(http, first).ok("POST", "/mcp", call, headers=MCP):
            pass
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        await Api(http, second).ask("POST", "/mcp", cancel, headers=MCP)
        assert (await agent.next())["text"] == "Only once."
        await phone.hang_up()


async def test_a_call_and_its_guest_work_in_a_browser_behind_the_proxy(system, http, tmp_path):
    microphone = microphone_file(tmp_path, at_peak(clip("libri-1688-142285-0002").at(48_000)), 48_000, 1)
    async with new_page(microphone, scripts=[HOLD_MICROPHONE]) as page:
        await page.goto(system.links[0])
        await button(page, "Sign in on this device").click()
        call = await start_call(page)
        for url in system.urls:  # as the proxy would deal them
            guest = await page.context.browser.new_page(reduced_motion="reduce")
            await guest.add_init_script(HOLD_MICROPHONE)
            await guest.goto(call["guestUrl"].replace(system.proxy, url))
            await guest.get_by_label("Your name").fill(f"Guest {url[-4:]}")
            await button(guest, "Join call").click()
            await expect(button(guest, "Hang up")).to_be_visible()
            await type_turn(guest, f"From {url[-4:]}.")
            await expect(page.get_by_role("log")).to_contain_text(f"From {url[-4:]}.")
        assert trunk_ends(system) == 2
        await page.evaluate("allowMicrophone()")
        await expect(guest.get_by_role("log")).to_contain_text(clip("libri-1688-142285-0002").text.split()[-1].lower())
        await button(page, "Hang up").click()
        await expect(guest.get_by_role("status")).to_have_text("Call ended")


class Idler:
    """An audio socket that sends only what keeps it open."""

    def __init__(self, person, socket, call):
        self.person, self.socket, self.call = person, socket, call

    async def hears(self, text):
        async def ping():
            while True:
                await self.socket.send_json({"type": "ping"})
                await asyncio.sleep(5)

        async def read():
            async for message in self.socket:
                if message.type == aiohttp.WSMsgType.TEXT and text in message.data:
                    return
            raise AssertionError(f"The socket was closed with {self.socket.close_code}.")

        await first_of(ping(), read())


async def read_until(stream, text):
    async for line in stream.content:
        if text.encode() in line:
            return
    raise AssertionError("The stream was closed.")


async def poll_until(agent, text):
    while (await agent.poll(120)).get("text") != text:
        assert agent.answers[-1]["type"] != "ended"


async def park_ten_clients(system, http, held, text):
    """Two sockets, four streams and four long polls of one account. Returns their waits and the way to end them."""
    first, second = system.urls
    person = Person(http, first, system.tokens.pop())
    call = await person.reserve()
    owner = Idler(person, await held.enter_async_context(person.socket(call)), call)
    await owner.socket.receive_json()
    guest = Idler(None, await held.enter_async_context(Person(http, second).socket(await guest_of(owner))), None)
    agents = []
    for url in system.urls * 2:
        joined = await Api(http, url).ok("POST", "/api/bridge/join", {"invite_url": call["inviteUrl"], "greet": False})
        agents.append(Agent(http, url, joined["session"]))
    waits = [owner.hears(text), guest.hears(text), *(poll_until(agent, text) for agent in agents)]
    for url, agent in zip(system.urls, agents, strict=False):
        stream = await held.enter_async_context(http.get(f"{url}/api/bridge/events", headers=agent.headers))
        events = await held.enter_async_context(http.get(f"{url}/events", headers=person.headers))
        waits += [read_until(stream, text), read_until(events, "switch")]

    async def wake():
        await guest.socket.send_json({"type": "text", "text": text})
        await Person(http, second, person.key).ok("PUT", "/switches/voice", {"on": False})

    return person, [asyncio.create_task(wait) for wait in waits], wake


async def test_fifty_clients_idle_for_30_s_hold_no_connection_and_still_get_their_events(system, http, tmp_path):
    def connections():
        named = "SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'voicehook%'"
        return database.execute(named).fetchone()[0]

    async with contextlib.AsyncExitStack() as held:
        database = held.enter_context(psycopg.connect(system.settings["DATABASE_URL"], autocommit=True))
        assert database.execute("SHOW max_connections").fetchone() == ("20",)
        parked = [await park_ten_clients(system, http, held, "Awake") for _ in range(5)]
        away = Person(http, system.proxy, system.tokens.pop())
        pager = await held.enter_async_context(paging(away))
        terminal = await Machine(http, system.proxy, away.key).start(working=True)
        idle_until = time.monotonic() + IDLE_S

        # Starting a call asks the earlier one's room, and the control plane is a view that waits.
        kinds = [("POST", "/voice/calls", {}), ("POST", "/control", {"action": "status"}), ("GET", "/voice/calls")]
        kinds += [("GET", "/healthz")]
        people = [Person(http, system.proxy, person.key) for person, _, _ in parked]
        asking = asyncio.gather(*(person.ask(*kind) for _ in range(10) for person in people for kind in kinds))
        counts = []
        await until(lambda: counts.append(connections()) or asking.done(), 120)
        assert [reply.status for reply in asking.result()] == [409, 200, 200, 200] * 50
        assert 6 < max(counts) <= 3 * 5

        stranger = Install(tmp_path, **system.settings | {"VOICEHOOK_SECRET_KEY": "another key " * 3})
        assert "VOICEHOOK_SECRET_KEY" in (await asyncio.to_thread(stranger.run, "serve", "--port", "0")).stderr
        await asyncio.sleep(idle_until - time.monotonic())
        await until(lambda: connections() <= 6, 60)

        waits = [wait for _, waits, _ in parked for wait in waits]
        assert (len(waits), [wait for wait in waits if wait.done()]) == (50, [])
        await terminal.ask("Which one?", "A", "B")
        await pager.ring()  # from the worker
        for _, _, wake in parked:
            await wake()
        await asyncio.wait_for(asyncio.gather(*waits), 60)

        # The first server is full with these five, whichever server admits a sixth.
        sixth = await Person(http, system.urls[1], away.key).reserve()
        async with Person(http, system.urls[0]).socket(sixth) as socket:
            assert (await socket.receive_json())["reason"] == "busy"
        assert (await away.record(sixth))["reason"] == "server_full"


async def test_a_carried_socket_is_closed_when_its_rooms_server_dies(system, http):
    """Last, since it leaves one server."""
    first, second = system.urls
    async with Person(http, second, system.tokens.pop()).calling() as phone:
        async with Person(http, first).calling(await guest_of(phone)) as guest:
            system.servers[1].kill()
            await until(lambda: guest.socket.closed)
        assert (guest.socket.close_code, guest.frames_of("ended")) == (4012, [])
