"""From an agent's question to the page, from recorded speech back to the agent."""

import asyncio
import contextlib

import pytest
import soxr
from playwright.async_api import expect

from calls.speech.audio import LINE_RATE_HZ, MODEL_RATE_HZ
from tests.agents.claude import decision_of
from tests.agents.codex import Codex
from tests.clients import until
from tests.server.bridgectl.conftest import Seen
from tests.server.bridgectl.test_acp import start_agent
from tests.server.signing_in import signed_in_page
from tests.sound import at_peak, normalised, said
from tests.speech import hearing

ANSWER = "You didn't want to come"  # as recorded
QUESTION = "Why did I stay?"
ASKED = {"header": "Reason", "question": QUESTION}
OPTIONS = [{"label": label, "description": ""} for label in ("Rain", ANSWER)]


@pytest.fixture
async def page(person):
    async with signed_in_page(person) as page:
        yield page


@contextlib.asynccontextmanager
async def answering_aloud(page, seen):
    await expect(page.get_by_text(QUESTION).first).to_be_visible()
    async with seen.person.calling(conversationId=(await seen.row())["id"]) as phone:
        phone.skims = True
        await until(lambda: [line for line in phone.topic("transcript") if QUESTION in line["text"] and line["final"]])
        await phone.speak(said("libri-3005-163389-0007"))
        async with asyncio.timeout(30):
            yield
        await phone.hang_up()


async def test_a_hooks_question_reaches_the_page_and_returns_the_spoken_answer(page, claude):
    hook = claude.request(await claude.begin("AskUserQuestion", {"questions": [{**ASKED, "options": OPTIONS}]}))
    async with answering_aloud(page, claude.seen):
        assert decision_of(await hook)["updatedInput"]["answers"] == {QUESTION: ANSWER}


async def test_a_hooks_permission_is_granted_by_a_spoken_phrase_and_not_by_a_yes(claude, person, store):
    hook = claude.request(await claude.begin("Bash", {"command": "make"}))
    approval = at_peak(soxr.resample(hearing.said(store, "I approve."), MODEL_RATE_HZ, LINE_RATE_HZ))
    async with person.calling(conversationId=(await claude.seen.row(state="permission"))["id"]) as phone:
        phone.skims = True
        await until(lambda: [line for line in phone.lines("agent") if "Bash: make" in line["text"]])
        await phone.speak(said("word-yes"))
        await until(lambda: phone.lines("agent")[-1]["text"].startswith("Say:"))
        assert not hook.done()
        await phone.speak(approval)
        assert decision_of(await asyncio.wait_for(hook, 30))["behavior"] == "allow"


async def test_a_question_from_codex_reaches_the_page_and_gets_the_spoken_answer(page, paired_computer, person):
    async with Codex(paired_computer) as codex:
        thread = await codex.open()
        await paired_computer.start_daemon()
        await thread.prompt("Deal")
        _, result = await thread.request(
            "item/tool/requestUserInput", isBlocking=True, questions=[{"id": "c", **ASKED}]
        )
        async with answering_aloud(page, Seen(person, thread.address)):
            (answer,) = (await result)["answers"]["c"]["answers"]
        assert normalised(answer) == normalised(ANSWER)


async def test_an_acp_agents_question_reaches_the_page_and_gets_the_spoken_answer(page, computer, person):
    terminal, seen = await start_agent(computer, person)
    terminal.stdin.write(f"this far. {QUESTION}\n".encode())
    await seen.row(state="decision")
    async with answering_aloud(page, seen):
        assert normalised((await seen.history(5))[-1]) == normalised(f"I got {ANSWER}")
