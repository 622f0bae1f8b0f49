"""Telling voices apart, naming them and sharing a trace, through the public contract."""

import asyncio
import io

import numpy as np
import pytest
import soundfile
from playwright.async_api import expect

from calls.room.packets import Voice
from calls.runtime.engines import local_engine
from calls.runtime.switchboard import switchboard
from calls.speech.audio import LINE_RATE_HZ, to_pcm
from tests.clients import until
from tests.server.chromium import button, start_call
from tests.server.conftest import on_server
from tests.server.signing_in import signed_in_page
from tests.sound import room_noise, said

HIS, HIS_OTHER, HERS = "libri-1688-142285-0004", "libri-1688-142285-0002", "lj001-0005"


@pytest.fixture(autouse=True)
async def loaded(url):
    await asyncio.wrap_future(local_engine().speaker_encoder())


async def burst(phone, name, seconds=5):
    """Faster than real time. Returns once the turn has ended."""

    def ends():
        return sum(hearing["state"] != "voice" for hearing in phone.topic("room.hearing"))

    before, sound = ends(), np.concatenate([said(name)[: seconds * LINE_RATE_HZ], room_noise(4, LINE_RATE_HZ)])
    for piece in np.array_split(sound, 9):
        await phone.socket.send_bytes(to_pcm(piece))
    await until(lambda: ends() > before)


async def test_numbers_and_names_outlast_a_reload_and_only_a_named_voice_interrupts(person):
    await person.prefer(patienceMs=2000)
    async with person.calling() as phone:
        agent = await phone.invite()
        await burst(phone, HIS)
        assert (turn := await agent.next())["annotated"] == f"[voice 1] {turn['text']}"
        assert (await agent.post("voices", names={"2": "Nobody"})).body["reason"] == "no_such_voice"
        assert (await agent.post("voices", names={"one": "Kim"})).status == 422
        assert (await agent.do("voices", names={"1": " Kim "}))["names"] == {"1": "Kim"}
    async with person.calling(await person.ok("POST", f"/voice/calls/{phone.call['callId']}/tickets")) as phone:
        seq = await agent.say("This goes on and on. " * 30)
        await until(lambda: any(line.get("op") for line in phone.topic("transcript.live")))
        await burst(phone, HERS)
        assert (await agent.next())["annotated"].startswith("[voice 2] ")
        await burst(phone, HIS_OTHER)
        assert (turn := await agent.next())["annotated"].endswith(f"] [voice 1] {turn['text']}")
        assert turn["annotated"].startswith("[cut in ") and agent.states(seq)[-1]["reason"] == "barge_in"
        await until(lambda: len(phone.lines("user")) == 2)
        assert [line["voices"][0].get("name") for line in phone.lines("user")] == [None, "Kim"]


async def test_the_speaker_filter_drops_another_voice(person):
    await person.prefer(speakerFilter=True, patienceMs=2000)
    async with person.calling() as phone:
        agent = await phone.invite()
        await burst(phone, HIS)
        await burst(phone, HERS)
        await phone.type("Typed.")
        assert "shop" in (await agent.next())["text"]
        assert (await agent.next())["text"] == "Typed."
        assert agent.answers[0]["voice_modes"] == {"listener": True, "speaker": True, "tier": "local"}


async def test_a_trace_and_its_sound_reach_agents_only_while_it_is_shared(phone, agent):
    await burst(phone, "word-no")
    await agent.next()
    assert (await agent.poll())["type"] == "timeout"
    await phone.socket.send_json({"type": "trace", "shared": True})
    earlier = (await agent.next("data"))["payload"]
    assert "turn_ended" in [event["name"] for event in earlier]
    assert not any("text" in event for event in earlier)

    await burst(phone, "word-yes")
    turn, trace, heard = await agent.next(), await agent.next("data"), await agent.next("data")
    assert trace["payload"][-1]["text"] == turn["text"]
    async with agent.http.get(agent.url + heard["url"], headers=agent.headers) as reply:
        assert np.abs(soundfile.read(io.BytesIO(await reply.read()))[0]).max() > 0.3

    await phone.socket.send_json({"type": "trace", "shared": False})
    await until(lambda: phone.topic("voice.trace") == [{"shared": True}, {"shared": False}])
    async with asyncio.timeout(30):
        while (await agent.http.get(agent.url + heard["url"], headers=agent.headers)).status != 404:  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_the_page_names_voices_and_shows_sharing_through_a_reload(person):
    async with signed_in_page(person) as page:
        call = await start_call(page)

        async def turn():
            voices = [Voice(1, "Run the tests."), Voice(2, "And now the weather.", background=True)]
            (live,) = (live for live in switchboard.rooms.values() if str(live.call.pk) == call["callId"])
            with live.change() as room:
                room.voices.name({1: "Kim"})
                room.turns.voice_ended(next(iter(live.lines)), "Run the tests. And now the weather.", {}, voices)

        await asyncio.to_thread(on_server, turn())
        line = page.locator("#transcript li.user")
        await expect(line.locator(".speaker")).to_have_text("Kim")
        await expect(line.locator(".words")).to_have_text("Run the tests. Voice 2 And now the weather.")

        await page.locator("#open-options").click()
        await page.get_by_label("Share a trace").click()
        await expect(page.get_by_label("Share a trace")).to_be_checked()
        await page.reload()
        await button(page, "Stop sharing").click()
        await expect(button(page, "Stop sharing")).to_be_hidden()
