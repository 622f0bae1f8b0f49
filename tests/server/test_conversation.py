"""Real sound through the whole server, in real time."""

import asyncio

import numpy as np
import pytest
import soxr

from calls.runtime.engines import local_engine
from calls.speech.synthesis.rendition import Remembering
from calls.speech.text.speakable import clauses
from tests.clients import AUDIBLE, RATE_HZ, until
from tests.sound import ToneVoice, at_peak, clip, room_noise, said, word_errors
from tests.speech import hearing

LONG_ANSWER = (
    "The migration finished on the staging database without any errors, and every row is accounted for. "
    "After that I restarted both workers and watched the queue drain completely."
)


def synthesised(store, text):
    sound = at_peak(soxr.resample(hearing.said(store, text), 16_000, RATE_HZ))
    first, last = np.flatnonzero(np.abs(sound) > AUDIBLE)[[0, -1]]
    return sound[first:last]


def pause(seconds):
    return np.zeros(int(seconds * RATE_HZ), np.float32)


async def send_at_once(phone, sound):
    """Faster than real time, for sound whose timing against playback does not matter."""
    pcm = (sound.clip(-1, 1) * 32767).astype("<i2").tobytes()
    for at in range(0, len(pcm), 96_000):
        await phone.socket.send_bytes(pcm[at : at + 96_000])


@pytest.fixture
def use_voice(monkeypatch):
    def use(voice):
        async def load(*_):
            return voice

        monkeypatch.setattr(local_engine(), "voice", load)
        return voice

    return use


async def test_delta_greets_repeats_what_it_heard_and_says_how_to_invite(phone):
    assert "Delta" in (await until(lambda: phone.topic("transcript.live")))[0]["text"]
    await phone.speak(said("libri-3005-163389-0007"))
    await until(lambda: any("invite" in line.get("text", "") for line in phone.topic("transcript.live")))
    assert any(word_errors("I heard you didn't want to come", line["text"]) == 0 for line in phone.lines("agent"))


@pytest.mark.parametrize(
    ("peak", "noise"), [(0.02, 0.0005), (1.5, 0.0005), (0.5, 0.015)], ids=["quiet", "loud", "noisy"]
)
async def test_speech_reaches_the_agent_and_the_answer_is_intelligible(phone, agent, moonshine, peak, noise):
    phone.noise_level = noise
    await phone.speak(np.concatenate([pause(0.5), said("librivox-0880", peak)]))
    assert word_errors(clip("librivox-0880").text, (await agent.next())["text"]) <= 0.25
    phone.received.clear()
    await agent.status_of(await agent.say("The tests are passing now."), "spoken")
    answer = soxr.resample(np.concatenate(phone.received).astype(np.float32), RATE_HZ, 16_000)
    assert "passing" in hearing.hear(moonshine, answer).text


async def test_captions_go_to_people_only(phone, agent):
    await phone.speak(said("libri-367-130732-0008"))
    await agent.next()
    await phone.hang_up()
    assert any(not line["final"] for line in phone.topic("transcript"))
    assert '"final": false' not in await agent.ok("GET", "/api/bridge/events")


async def test_cutting_in_stops_the_answer_and_the_agent_learns_how_much_was_heard(person, phone, agent):
    seq = await agent.say(LONG_ANSWER)
    await until(lambda: any(line.get("op") for line in phone.topic("transcript.live")))
    await phone.play_for(2)
    await phone.speak(said("libri-3331-159605-0004"))
    turn = await agent.next()
    status = await agent.status_of(seq, "interrupted")
    heard = LONG_ANSWER[: status["spoken_chars"]]
    assert status["reason"] == "barge_in"
    assert 3 <= len(heard.split()) <= 12
    assert LONG_ANSWER[len(heard)] == " "
    assert turn["annotated"] == f'[cut in on {seq} after "{heard}"] [voice 1] {turn["text"]}'
    await phone.hang_up()
    (line,) = (line for line in (await person.record(phone.call))["transcript"] if line["role"] == "operator")
    assert f"{line['text']} {line['unspoken']}" == LONG_ANSWER


async def test_a_sound_without_words_only_pauses_the_answer(phone, agent):
    seq = await agent.say("I restarted both workers, and then I watched the queue drain completely.")
    await until(lambda: any(line.get("op") for line in phone.topic("transcript.live")))
    await phone.play_for(1)
    for held in (True, False):
        await phone.socket.send_json({"type": "talk", "held": held})
    await agent.status_of(seq, "spoken")
    assert [status["state"] for status in agent.states(seq)] == ["queued", "interrupted", "requeued", "spoken"]
    assert all(answer["type"] == "timeout" for answer in agent.answers)


async def test_the_voice_does_not_interrupt_itself_on_a_loudspeaker(person, use_voice):
    # Rendered beforehand, because a busy test machine would starve the player and so move the echo.
    voice = use_voice(Remembering(await local_engine().voice("en")))
    for clause in clauses(LONG_ANSWER, "en"):
        voice.speak([word.spoken for word in clause.words])
    async with person.calling() as phone:
        agent = await phone.invite()
        await phone.speak(pause(1))
        phone.echo_gain = 10 ** (-15 / 20)
        seq = await agent.say(LONG_ANSWER)
        await agent.status_of(seq, "spoken")
        await phone.speak(pause(1))
        assert [status["state"] for status in agent.states(seq)] == ["queued", "spoken"]
        assert (await agent.poll())["type"] == "timeout"

        seq = await agent.say(LONG_ANSWER)
        await phone.play_for(1.5)
        await phone.speak(said("libri-1688-142285-0002"))
        assert word_errors(clip("libri-1688-142285-0002").text, (await agent.next())["text"]) <= 0.23
        assert agent.states(seq)[-1]["reason"] == "barge_in"


def fan(seconds):
    rumble = np.convolve(room_noise(seconds, RATE_HZ, 0.3), np.ones(24) / 24, "same")
    return rumble + 0.02 * np.sin(2 * np.pi * 120 * np.arange(len(rumble)) / RATE_HZ)


def key_clicks(seconds):
    sound, rng = pause(seconds), np.random.default_rng(2)
    for at in rng.integers(0, len(sound) - 600, int(seconds * 7)):
        sound[at : at + 600] += rng.normal(0, 0.3, 600) * np.exp(-np.arange(600) / 90)
    return sound


@pytest.mark.parametrize("push_to_talk", [False, True])
async def test_noise_says_nothing_and_a_real_thank_you_gets_through(phone, agent, store, push_to_talk):
    noises = [pause(10), fan(10), key_clicks(10), np.tile(said("nospeech-room", 0.2), 3)]
    for number, noise in enumerate(noises, 1):
        if push_to_talk:
            await phone.socket.send_json({"type": "talk", "held": True})
        await send_at_once(phone, noise)
        if push_to_talk:
            await phone.socket.send_json({"type": "talk", "held": False})
            await until(lambda n=number: [h["state"] for h in phone.topic("room.hearing")].count("nothing") == n)
    await phone.speak(np.concatenate([pause(1), synthesised(store, "Thank you.")]))
    assert word_errors("thank you", (await agent.next())["text"]) == 0


@pytest.mark.parametrize("delay_s", [0, 0.1, 1])
async def test_a_short_answer_straight_after_a_question_arrives_once(phone, agent, delay_s):
    for word in ("yes", "no"):
        seq = await agent.say("Shall I deploy it now?")
        await agent.status_of(seq, "spoken")
        await phone.speak(np.concatenate([pause(delay_s), said(f"word-{word}")]))
        assert word_errors(word, (await agent.next())["text"]) == 0
    assert (await agent.poll())["type"] == "timeout"


@pytest.mark.parametrize(("pause_s", "patience_ms"), [(1.5, None), (4, 5000)])
async def test_a_thinking_pause_does_not_end_the_turn(person, store, pause_s, patience_ms):
    await person.prefer(patienceMs=patience_ms)
    parts = ["Please go through the", "release notes and tell me whether", "anything is missing."]
    sound = np.concatenate([piece for part in parts for piece in (pause(pause_s), synthesised(store, part))][1:])
    async with person.calling() as phone:
        agent = await phone.invite()
        await phone.speak(sound)
        assert word_errors(" ".join(parts), (await agent.next())["text"]) <= 0.15


async def test_an_answer_waits_while_the_person_talks(phone, agent):
    talking = asyncio.create_task(phone.speak(said("libri-367-130732-0008")))
    await until(lambda: phone.topic("room.hearing"))
    await agent.status_of(await agent.say("Later."), "spoken")
    await talking
    order = [payload.get("state") or payload.get("role") for f in phone.frames if (payload := f.get("payload"))]
    assert order.index("words") < order.index("operator")
    await until(lambda: phone.lines("user"))
    assert phone.lines("user")[0]["t"] < phone.lines("operator")[0]["t"]


@pytest.mark.parametrize("rate_hz", [16_000, 22_050, 24_000, 44_100])
async def test_a_voice_at_any_rate_keeps_its_pitch_and_length(person, use_voice, rate_hz):
    voice = use_voice(ToneVoice(rate_hz))
    async with person.calling() as phone:
        agent = await phone.invite()
        await until(lambda: phone.lines("agent") or phone.frames_of("flush"))
        await agent.status_of(await agent.say("Ready."), "spoken")
        phone.received.clear()
        voice.seconds = 2
        await agent.status_of(await agent.say("Tone."), "spoken")
    sound = np.concatenate(phone.received)
    assert len(sound) / RATE_HZ == pytest.approx(2, rel=0.01)
    assert np.abs(np.fft.rfft(sound)).argmax() * RATE_HZ / len(sound) == pytest.approx(440, rel=0.01)
    assert np.abs(np.diff(sound[100:-100])).max() < 0.07  # a click at a join would be a jump


async def test_markup_is_shown_whole_but_not_read_aloud(person, use_voice):
    voice = use_voice(ToneVoice())
    code = "\n".join(f"secret_body({number})" for number in range(30))
    message = (
        "# Result\n\nThe **build** is *green*.\n\n- first item\n- second item\n\n| Job | Time |\n|---|---|\n"
        "| lint | short |\n\nSee [the report](https://example.org/report) or "
        f"https://example.org/very/long/path?query=12345\n\n```python\n{code}\n```"
    )
    async with person.calling() as phone:
        agent = await phone.invite()
        await agent.status_of(await agent.say(message), "spoken")
        assert (await until(lambda: phone.lines("operator")))[0]["text"] == message
    spoken = " ".join(voice.words)
    assert all(word in spoken for word in ("Result", "build", "green", "second item", "lint", "the report", "Code"))
    assert not any(mark in spoken for mark in ("#", "*", "|", "`", "](", "https", "12345", "secret", "--"))


async def test_speech_that_a_stalled_player_holds_is_not_reported_as_heard(phone, agent, monkeypatch):
    await agent.status_of(await agent.say("Ready."), "spoken")
    monkeypatch.setattr("calls.room.queue.STALL_S", 1)
    phone.playing = False
    seq = await agent.say("Unfortunately nobody hears this.")
    assert (await agent.status_of(seq, "dropped"))["reason"] == "no_audio"


@pytest.mark.logs_errors
async def test_a_voice_that_fails_is_announced_and_the_call_goes_on_by_text(person, use_voice):
    use_voice(ToneVoice()).speak = None
    async with person.calling() as phone:
        agent = await phone.invite()
        assert (await agent.status_of(await agent.say("Read me."), "dropped"))["reason"] == "no_audio"
        assert (await until(lambda: phone.lines("operator")))[0]["unspoken"] == "Read me."
        assert phone.topic("operator.notice")[0]["kind"] == "voice_failed"
        await phone.type("Got it.")
        assert (await agent.next())["text"] == "Got it."


@pytest.mark.logs_errors
async def test_a_recogniser_that_fails_is_announced_and_the_call_goes_on_by_text(phone, agent, monkeypatch):
    monkeypatch.setattr((await local_engine().ears("en")).recogniser, "recognise", None)
    await phone.speak(said("cards-001"))
    assert (await until(lambda: phone.topic("operator.notice")))[0]["kind"] == "recognition_failed"
    await until(lambda: any("type instead" in line.get("text", "") for line in phone.topic("transcript.live")))
    await phone.type("By text, then.")
    assert (await agent.next())["text"] == "By text, then."


async def test_the_language_of_a_call_chooses_its_recogniser_and_phrases(person, use_voice):
    voice = use_voice(ToneVoice())
    async with person.calling(language="de-DE") as phone:
        await until(lambda: "Hallo," in voice.words)
        agent = await phone.invite()
        await phone.speak(said("lang-de"))
        assert "Raum wurde als" in (await agent.next())["text"]
        assert agent.joined["lang"] == "de"


async def test_listed_terms_and_those_an_agent_used_are_spelled_as_written(person, store):
    await person.prefer(vocabulary=["MailServer"])
    async with person.calling() as phone:
        agent = await phone.invite()
        await agent.send("operator.status", {"doing": "Reading the GreenField module"})
        await phone.speak(synthesised(store, "Please check the mail server in the green field module."))
        text = (await agent.next())["text"]
        assert "MailServer" in text
        assert "GreenField" in text
