import asyncio
import threading

import numpy as np
import pytest

from billing.models import Budget
from calls.speech.audio import silence
from calls.speech.files import LARGEST_BYTES
from calls.speech.pool import Pool, Priority
from tests.clients import RATE_HZ, until
from tests.dictating import upload
from tests.providers.speech import Deepgram
from tests.recordings import recorded
from tests.server.spending import local_speech_priced
from tests.server.test_dictation import receipts
from tests.sound import clip, normalised, said, word_errors
from voicehook.database import in_database

SPOKEN = "librivox-0880"


async def test_every_format_gives_the_same_words(person):
    shapes = [("wav", 16_000, 1), ("wav", 44_100, 2), ("mp3", 44_100, 2), ("m4a", 22_050, 1), ("ogg", 48_000, 2)]
    files = [(recorded(said(SPOKEN), *shape), f"note.{shape[0]}") for shape in (*shapes, ("webm", 48_000, 1))]
    replies = await asyncio.gather(*(upload(person, *file) for file in files))
    (text,) = {normalised(reply.body["text"]) for reply in replies}
    assert word_errors(clip(SPOKEN).text, text) <= 0.25
    seconds = len(said(SPOKEN)) / RATE_HZ
    assert [reply.body["seconds"] for reply in replies] == pytest.approx([seconds] * 6, abs=0.1)
    assert [each["quantity"] / 1000 for each in await receipts(person)] == pytest.approx([seconds] * 6, abs=0.2)


async def test_a_bad_file_or_silence_is_not_charged(person):
    whole = recorded(said(SPOKEN), "mp3")
    for content, name, status, reason in [
        (whole[: len(whole) * 2 // 3], "note.mp3", 422, "damaged_audio"),
        (b"", "note.wav", 422, "empty_audio"),
        (b"<html>Sign in</html>", "note.m4a", 415, "not_audio"),
        (whole, "note.wav", 415, "mislabelled_audio"),
        (bytes(LARGEST_BYTES + 100_000), "note.wav", 413, "too_large"),
    ]:
        reply = await upload(person, content, name)
        assert (reply.status, reply.body["reason"]) == (status, reason)
    assert (await upload(person, whole, language="xx")).body["detail"].startswith("language")
    assert (await person.ask("POST", "/voice/transcriptions", data=whole)).body["detail"].startswith("file")
    assert (await upload(person, recorded(silence(3 * RATE_HZ), "wav"))).body["text"] == ""
    assert await receipts(person) == []


async def test_a_file_may_be_sent_in_chunks_within_the_same_limit(person):
    assert "yes" in (await upload(person, recorded(said("word-yes"), "ogg"), chunked=True)).body["text"].lower()
    assert (await upload(person, bytes(LARGEST_BYTES + 1), chunked=True)).status == 413


async def test_a_text_is_spoken_and_can_be_transcribed_again(person):
    wish = {"text": "The **tests** have passed.", "format": "mp3"}
    async with person.http.post(f"{person.url}/voice/speech", json=wish, headers=person.headers) as reply:
        assert reply.content_type == "audio/mpeg"
        heard = await upload(person, await reply.read(), "a.mp3")
    assert word_errors("The tests have passed.", heard.body["text"]) <= 0.25
    assert {(each["origin"], each["item"]) for each in await receipts(person)} == {
        ("voice-note", "recognition"),
        ("voice-note", "synthesis"),
    }
    for text in ("", "a" * 4001, "***"):
        assert (await person.ask("POST", "/voice/speech", {"text": text})).status == 422


async def test_a_note_that_the_account_cannot_pay_in_full_is_not_begun(person, new_person):
    priced, note = local_speech_priced(recognition=60_000), recorded(said(SPOKEN), "wav")
    await in_database(Budget.objects.update_or_create, {"limit_microusd": 1000}, account=person.account)
    await in_database(priced.__enter__)
    try:
        assert ((await upload(person, note)).status, await receipts(person)) == (402, [])
    finally:
        await in_database(priced.__exit__, None, None, None)
    assert (await upload(await new_person(voice=False), note)).body["reason"] == "not_granted"


async def test_a_provider_gets_each_phrase_once_and_an_account_only_so_many_notes(person, monkeypatch):
    monkeypatch.setattr("calls.notes.operations.MOST_AT_ONCE", 1)
    note = recorded(np.concatenate([said("lj001-0005"), silence(RATE_HZ)] * 2), "wav")
    async with Deepgram() as service:
        await service.serve(person.account, "recognition", free=True)
        service.words = "It works."
        service.open.clear()
        first = asyncio.create_task(upload(person, note))
        await until(lambda: service.requests)
        assert (await upload(person, note)).status == 429
        service.open.set()
        assert (await first).body["text"].lower().count("it works") == len(service.heard) >= 2
    assert sum(each["quantity"] for each in await receipts(person)) <= 2000 * clip("lj001-0005").to_s + 1000


async def test_a_note_stops_when_the_grant_is_taken_away(person, monkeypatch):
    monkeypatch.setattr("calls.notes.operations.GRANT_CHECK_EVERY_S", 0)
    note = recorded(np.concatenate([said("lj001-0005"), silence(RATE_HZ)] * 3), "wav")
    async with Deepgram() as service:
        await service.serve(person.account, "recognition", free=True)
        service.open.clear()
        under_way = asyncio.create_task(upload(person, note))
        await until(lambda: service.requests)
        person.account.can_use_voice = False
        await in_database(person.account.save)
        service.open.set()
        assert ((await under_way).body.get("reason"), len(service.heard)) == ("not_granted", 1)


async def test_background_work_leaves_a_thread_for_calls():
    pool, done = Pool(2), threading.Event()
    notes = [pool.run(Priority.BACKGROUND, done.wait) for _ in range(3)]
    await until(lambda: not pool.has_spare_thread)
    await asyncio.wait_for(pool.run(Priority.LIVE, done.set), 30)
    assert await asyncio.gather(*notes) == [True] * 3
