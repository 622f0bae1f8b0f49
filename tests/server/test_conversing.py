"""Calls with conversations, in real speech."""

import asyncio

import pytest
from django.db import OperationalError

from calls.conversations import outlook
from calls.models import Callback
from tests.clients import until
from tests.machine import message
from tests.sound import said
from voicehook.database import in_database


def heard(phone, words):
    lines = [line for line in phone.topic("transcript") if line["role"] != "user" and not line.get("earlier")]
    return any(words in line["text"] for line in lines)


async def journal(person, row):
    return (await person.ok("GET", f"/conversations/{row['id']}/history"))["entries"][::-1]


async def test_a_spoken_task_goes_to_the_conversation_and_its_reply_is_read(person, machine):
    terminal = await machine.start(messages=[message("Ready.")])
    row = await terminal.row(person)
    async with person.calling(conversationId=row["id"]) as phone:
        phone.skims = True
        await until(lambda: heard(phone, "You are on with shop"))
        assert [line["text"] for line in phone.topic("transcript") if line.get("earlier")] == ["Ready."]
        await phone.speak(said("libri-3005-163389-0007"))
        assert "want to come" in (await machine.receive())["text"].lower()
        await until(lambda: phone.lines("user")[-1].get("receipt") == "delivered")
        await terminal.work("Shuffling")
        await terminal.finish("Dealt.")
        await until(lambda: heard(phone, "Dealt."))
        await phone.hang_up()
    assert [entry["role"] for entry in await journal(person, row)] == ["assistant", "call", "user", "assistant"]
    assert not await in_database(Callback.objects.filter(pk=row["id"]).exists)


async def test_a_result_that_comes_after_the_hang_up_opens_the_next_call(person, machine):
    terminal = await machine.start()
    async with person.calling(conversationId=(await terminal.row(person))["id"]) as phone:
        await phone.type("Run the tests.")
        await phone.hang_up()
    await machine.receive()
    await terminal.finish("All green.")
    async with person.calling() as phone:
        await until(lambda: phone.topic("transcript.live"))
        assert phone.topic("transcript.live")[0]["text"] == "All green."


@pytest.mark.logs_errors
async def test_a_call_that_opens_during_an_outage_still_sends_its_first_words(person, machine, monkeypatch):
    def read_once_back(*arguments, **options):
        monkeypatch.setattr(outlook, "read", read)
        raise OperationalError

    row, read = await (await machine.start()).row(person), outlook.read
    monkeypatch.setattr("calls.runtime.liaison.RETRY_S", 0.3)
    monkeypatch.setattr(outlook, "read", read_once_back)
    async with person.calling(conversationId=row["id"]) as phone:
        await phone.type("Run the tests.")
        await phone.hang_up()
    assert [entry["text"] for entry in await journal(person, row) if entry["role"] == "user"] == ["Run the tests."]


async def test_words_cut_short_by_a_hang_up_are_stored_once_and_not_sent(person, machine):
    row = await (await machine.start()).row(person)
    async with person.calling(conversationId=row["id"]) as phone:
        speaking = asyncio.create_task(phone.speak(said("lj001-0005")))
        await until(lambda: len(phone._microphone) and len(phone._microphone) < len(said("lj001-0005")) - 30_000)
        await phone.hang_up()
        speaking.cancel()
    (words,) = [entry for entry in await journal(person, row) if entry["role"] == "user"]
    assert (words["unsent"], "invention" in words["text"], await machine.take()) == (True, True, [])


async def test_a_permission_is_shown_read_and_approved_and_a_stale_card_is_refused(person, machine):
    terminal = await machine.start()
    async with person.calling() as phone:
        phone.skims = True
        await terminal.request("ls")
        (stale,) = await until(
            lambda: [change["item"] for change in phone.topic("delta.decisions") if "item" in change]
        )
        assert (stale["kind"], stale["question"]) == ("permission", "ls")
        key = await terminal.request("pwd")
        await until(lambda: {"op": "delete", "id": stale["id"]} in phone.topic("delta.decisions"))
        await phone.data("delta.decide", {"id": stale["id"], "verdict": "yes"})
        assert "no longer waiting" in (await until(lambda: phone.topic("operator.notice")))[0]["text"]
        await until(lambda: heard(phone, "Bash: pwd"))
        await phone.type("I approve.")
        assert (await machine.receive())["answer"] == {"key": key, "verdict": "yes", "option": None}
        await until(lambda: heard(phone, "Approved."))
