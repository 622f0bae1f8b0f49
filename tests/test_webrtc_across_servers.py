"""Two servers on PostgreSQL and Redis, and a real LiveKit server. This skips where there is none, in CI too."""

import aiohttp
import pytest

from tests import processes
from tests.clients import Person, until
from tests.sound import said
from tests.webrtc import LiveKit, agent_over_webrtc, calling_over_webrtc


@pytest.fixture
def servers(tmp_path):
    port = processes.free_port()
    with (
        LiveKit(webhook=f"http://127.0.0.1:{port}/api/livekit/webhook") as livekit,
        processes.postgresql() as database,
        processes.redis() as redis,
    ):
        install = processes.Install(tmp_path, DATABASE_URL=database, REDIS_URL=redis, **livekit.settings)
        (token,) = install.tokens("one")
        with install.serving() as first, install.serving(port) as second:
            yield first, second, token
    assert "File " not in install.log.read_text()


async def test_the_gateway_follows_a_call_whose_server_has_died(servers):
    first, second, token = servers
    async with aiohttp.ClientSession() as http:
        elsewhere = Person(http, second.url, token)
        async with (
            calling_over_webrtc(Person(http, first.url, token)) as owner,
            agent_over_webrtc(elsewhere, owner.call) as ada,
        ):
            asked = await ada.ask("vh.decide", {"question": "Merge it?"})
            await until(lambda: "Merge it?" in str(owner.topic("delta.decisions")))
            owner.frames.clear()
            delta = ada.others["Delta"].sid
            first.kill()

            await until(lambda: "Merge it?" in str(owner.topic("delta.decisions")), 60)
            await owner.data("delta.decide", {"id": asked["id"], "verdict": "yes"})
            assert (await until(lambda: ada.topic("operator.decision")))[0]["verdict"] == "yes"
            assert ada.others["Delta"].sid != delta
            await owner.speak(said("librivox-0880"))
            assert "young man" in (await until(lambda: ada.lines("user")))[0]["text"]
            await ada.data("operator.say", {"text": "Still here.", "_seq": 1})
            await until(lambda: owner.lines("operator"))
            assert (await owner.hang_up())["reason"] == "hangup"
            await until(lambda: not ada.room.isconnected())
