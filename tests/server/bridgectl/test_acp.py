import asyncio
import signal
import sys

import pytest
from acp import schema

from tests.agents import acp_agent
from tests.clients import until
from tests.server.bridgectl.conftest import Seen
from voicehook.bridgectl.acp.chat import Chat
from voicehook.bridgectl.sessions import Outbox


async def start_agent(computer, person):
    terminal = await computer.spawn(*computer.command, "run", "--", sys.executable, acp_agent.__file__)
    return terminal, Seen(person, "python")


async def test_the_terminal_and_voicehook_share_an_agent(computer, person):
    terminal, seen = await start_agent(computer, person)
    terminal.stdin.write(b"hello\n")
    await seen.history(2)
    await seen.receipt(await seen.tell("run make"), "delivered")
    await seen.answer("make", "no")
    await seen.history(5)

    terminal.stdin.write(b"run make docs\n")
    (stale,) = await seen.questions("make docs")
    terminal.stdin.write(b"sure\ny\n")
    turns = ["hello", "I got hello"], ["run make", "no", "I got id of reject_once"]
    assert await seen.history(7) == [*turns[0], *turns[1], "run make docs", "I got id of allow_once"]
    await seen.questions()
    assert (await person.ask("POST", f"/questions/{stale['id']}/answer", {"verdict": "no"})).status == 404

    terminal.stdin.write(b"run make clean\n")
    await seen.questions("make clean")
    terminal.send_signal(signal.SIGINT)
    await seen.row(state="finished")
    out, _ = await terminal.communicate(b"")
    assert terminal.returncode == 0
    assert "(through Voicehook) run make\n" in out.decode()
    await seen.gone()


async def test_a_program_that_is_no_agent_is_named(computer):
    ran = await computer.bridgectl("run", "--", "true")
    assert (ran.code, ran.err) == (2, "true has exited, or does not answer. Does it speak the Agent Client Protocol?\n")


@pytest.mark.parametrize(
    ("own_name", "kind", "given", "shown", "answerable"),
    [
        ("", "execute", None, "make", False),
        ("gemini-cli", "execute", None, "make", True),  # which is known to put the command in the title
        ("", "execute", {"command": "git", "args": ["push"]}, '{ "command": "git", "args": [ "push" ] }', True),
        ("", "edit", {"command": "create", "path": "a"}, '{ "command": "create", "path": "a" }', True),
    ],
)
async def test_only_what_is_shown_whole_can_be_answered(own_name, kind, given, shown, answerable):
    chat = Chat(Outbox(), "agent")
    chat.own_name = own_name
    call = schema.ToolCallUpdate(tool_call_id="call", kind=kind, title="make", raw_input=given)
    options = [schema.PermissionOption(option_id="yes", name="Yes", kind="allow_once")]
    asking = asyncio.create_task(chat.request_permission("session", call, options))
    (asked,) = await until(lambda: chat.state.questions)
    assert (" ".join(asked.text.split()), asked.answerable) == (shown, answerable)
    chat.cancel_requests()
    assert (await asking).outcome.outcome == "cancelled"
