"""Voice notes in a chat. Telegram is the stand-in of tests/telegram.py."""

from calls.speech.audio import silence
from tests.clients import RATE_HZ, until
from tests.dictating import upload
from tests.providers.speech import Deepgram
from tests.providers.stand_in import Failure
from tests.recordings import recorded
from tests.server.test_dictation import receipts
from tests.server.test_telegram import bot, flushed, telegram, unserved  # noqa: F401
from tests.sound import said
from tests.telegram import ApiError

NOTE = recorded(said("librivox-0880"), "ogg")


def voice_notes(chat):
    return [message for message in chat.sent if "voice" in message]


async def test_spoken_words_are_shown_and_relayed_and_answered_aloud_until_the_person_types(bot, machine, person):  # noqa: F811
    shop = await machine.start()
    await shop.finish("Ready.")
    shown = await bot.ask(voice=bot.record(NOTE), reply_to=await bot.showing("Ready."))
    assert "young man" in shown["text"]
    assert shown["text"] == f"🎙 {(await machine.receive())['text']}"
    bot.faults["sendVoice"].append(ApiError(502, "Bad Gateway"))
    await shop.work()
    await shop.finish("The tests have passed.")
    (aloud,) = await until(lambda: voice_notes(bot))
    assert [receipt["item"] for receipt in await receipts(person)].count("synthesis") == 1
    assert "tests" in (await upload(person, bot.files[aloud["voice"]["file_id"]])).body["text"]

    await bot.ask("Thanks", reply_to=aloud)
    assert (await machine.receive())["text"] == "Thanks"
    await shop.work()
    await shop.finish("Welcome.")
    await bot.showing("Welcome.")
    await flushed(bot)
    assert len(voice_notes(bot)) == 1


async def test_speech_approves_nothing_and_runs_no_command(bot, machine, person):  # noqa: F811
    terminal = await machine.start()
    await terminal.request("rm -r build")
    asked = await bot.showing("rm -r build")
    async with Deepgram() as service:
        await service.serve(person.account, "recognition", "synthesis", free=True)
        for service.words in ("1.", "Allow.", "/switch duty off"):
            count = len(bot.sent)
            bot.write(voice=bot.record(NOTE), reply_to=asked)
            assert (await bot.message(count))["text"] == f"🎙 {service.words}"
            assert "A permission takes a button" in (await bot.message(count + 1))["text"]
        assert (len(await person.ok("GET", "/questions")), await machine.take()) == (1, [])

        service.failure = Failure(503)
        await terminal.work()
        await terminal.finish("Left alone.")
        await bot.showing("It could not be read aloud.")


async def test_a_recording_that_cannot_be_used_says_why_and_costs_nothing(bot, person):  # noqa: F811
    bot.write(voice=bot.record(NOTE), sender=1)
    for voice, cause in [
        (bot.record(NOTE[:-100]), "cut off"),
        (bot.record(recorded(silence(RATE_HZ), "ogg")), "No words"),
        (bot.record(NOTE, size=21 * 2**20), "20 MB"),
        (bot.record(NOTE) | {"file_id": "gone"}, "Send it again"),
    ]:
        assert cause in (await bot.ask(voice=voice))["text"]
    assert await receipts(person) == []
