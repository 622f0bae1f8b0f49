"""Two server processes on PostgreSQL and Redis."""

import asyncio

import aiohttp
import pytest

from tests import processes
from tests.clients import Person, until
from tests.dictating import dictating

pytestmark = pytest.mark.xdist_group("several servers")


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with processes.postgresql() as database, processes.redis() as redis:
        install = processes.Install(tmp_path_factory.mktemp("servers"), DATABASE_URL=database, REDIS_URL=redis)
        tokens = install.tokens("one", "two")
        with install.serving() as first, install.serving() as second:
            yield first.url, second.url, tokens
    assert "File " not in install.log.read_text()


async def test_an_agent_on_one_server_works_with_a_person_on_another(servers):
    first, second, (token, _) = servers
    async with aiohttp.ClientSession() as http:
        call = await Person(http, second, token).reserve()
        async with Person(http, first, token).calling(call) as phone:
            agent = await phone.invite(url=second)
            waiting = asyncio.create_task(agent.next())
            await asyncio.sleep(6)  # longer than Redis's own time-out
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
