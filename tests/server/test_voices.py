import io

import pytest
import soundfile

from calls.runtime.engines import local_engine
from calls.speech.synthesis.pitched import Pitched
from tests.clients import until


@pytest.fixture
def spoken_with(monkeypatch):
    """The seat of each voice as it speaks. One model stands in for all, to spare the downloads."""
    seats, real = [], local_engine().voice

    class Noting(Pitched):
        def speak(self, words):
            seats.append((self.seat, words[0]))
            return super().speak(words)

    async def voice(language, seat=0):
        return type("Seated", (Noting,), {"seat": seat})(await real(language), 1.0)

    monkeypatch.setattr(local_engine(), "voice", voice)
    return seats


async def test_delta_and_the_first_agent_speak_with_the_chosen_voice(person, spoken_with):
    english = (await person.ok("GET", "/voice/catalog"))["languages"][0]
    await person.prefer(voice=english["voices"][2]["name"])
    async with person.calling() as phone:
        await until(lambda: spoken_with)
        first, second = await phone.invite("Ada"), await phone.invite("Bob")
        await first.say("One.")
        await second.say("Two.")
        await until(lambda: len({"One.", "Two."} & {word for _, word in spoken_with}) == 2)
    assert spoken_with[0][0] == 2
    assert {(2, "One."), (0, "Two.")} <= set(spoken_with)


async def test_a_voice_that_does_not_exist_is_refused(person):
    reply = await person.ask("PATCH", "/auth/me/voice", {"expectedRevision": 0, "voice": "nobody"})
    assert (reply.status, "/voice/catalog" in reply.body["detail"]) == (422, True)
    assert (await person.ask("GET", "/voice/previews/de/ljspeech")).status == 404


async def test_a_preview_is_a_few_seconds_of_sound(person):
    address = (await person.ok("GET", "/voice/catalog"))["languages"][0]["voices"][0]["previewUrl"]
    async with person.http.get(person.url + address, headers=person.headers) as reply:
        sound, rate_hz = soundfile.read(io.BytesIO(await reply.read()))
    assert 2 < len(sound) / rate_hz < 8
    assert abs(sound).max() > 0.1
