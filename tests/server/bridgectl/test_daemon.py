import asyncio
import contextlib
import json
import os
import shlex
import signal
from pathlib import Path

import pytest
from aiohttp import web

from tests.agents.claude import Claude
from tests.agents.computer import eventually
from tests.server.bridgectl.conftest import Seen
from voicehook.bridgectl import dialing, wire
from voicehook.bridgectl.uplink import Server
from voicehook.refusal import Refusal

NOTHING = (0, "", "")


async def replies(computer, *lines):
    reader, writer = await asyncio.open_unix_connection(computer.socket_path)
    with contextlib.closing(writer):
        writer.writelines(lines)
        writer.write_eof()
        return [json.loads(line) async for line in reader]


def outcomes(answers):
    return [answer["action"] if answer["ok"] else answer["error"]["code"] for answer in answers]


async def test_a_malformed_line_costs_one_request_and_an_overlong_one_its_connection(computer):
    status = b'{"action": "status"}'
    lines = [b"{\n", b"\xff\n", b"[" * 60_000 + b"\n", b'{"action": "launch"}\n', status.ljust(65_535) + b"\n"]
    assert outcomes(await replies(computer, *lines)) == [*["malformed_request"] * 3, "unknown_action", "status"]
    for length in (65_536, 3_000_000):
        assert outcomes(await replies(computer, status.ljust(length) + b"\n", status)) == ["malformed_request"]
    assert outcomes(await replies(computer, status)) == ["status"]


@pytest.mark.logs_errors
async def test_a_malformed_event_costs_only_itself(claude, caplog):
    hook = f"exec {claude.computer.config_path.with_name('voicehook-hook')} ask"
    assert await claude.run(hook, '{"prompt": "a secret') == NOTHING
    assert await claude.fire("PermissionRequest", tool_name="AskUserQuestion", tool_input={"questions": 3}) == NOTHING
    await claude.prompt("Go on")
    await claude.seen.row(state="running")
    assert "JSONDecodeError" in caplog.text
    assert "a secret" not in caplog.text


async def test_the_command_exits_with_0_1_or_2(computer):
    switched = await computer.bridgectl("switch", "duty", "off")
    assert switched == (0, "duty: off (was on)\n", "")
    refused = await computer.bridgectl("switch", "sound", "on")
    assert (refused.code, refused.out) == (1, "")
    verified = await computer.bridgectl("verify")
    assert "machine: pass." in verified.out
    assert "machine.claude: pass." in verified.out
    assert (await computer.bridgectl("--socket", str(computer.home / "none.sock"), "status")).code == 2
    second = await computer.bridgectl("daemon")
    assert (second.code, second.err) == (2, f"A daemon is running already, at {computer.socket_path}.\n")


async def test_a_socket_that_others_could_reach_is_refused(claude):
    for path in (claude.computer.socket_path, claude.computer.socket_path + dialing.AGENTS):
        assert os.lstat(path).st_mode & 0o777 == 0o600
        await asyncio.to_thread(Path(path).chmod, 0o666)
    ran = await claude.computer.bridgectl("status")
    assert (ran.code, "belongs to you alone" in ran.err) == (2, True)
    assert await claude.request(await claude.begin("Bash", {"command": "make"})) == NOTHING


async def test_an_agent_cannot_approve_but_its_person_can(claude):
    hook = claude.request(await claude.begin("Bash", {"command": "make"}))
    (question,) = await claude.seen.questions("make")
    approve = [*claude.computer.command, "approve", question["id"], "allow"]
    as_its_child = await claude.run(f"env -u CLAUDECODE {shlex.join(approve)}")
    detached = await claude.computer.bridgectl(*approve[-3:], CLAUDECODE="1")
    assert as_its_child == detached == (1, "", "An agent cannot approve. Do it in a terminal of your own.\n")
    assert (await claude.computer.bridgectl("approve", question["id"], "ask")).code == 0
    assert await hook == NOTHING


async def test_a_hook_starts_the_daemon_and_another_takes_over_from_one_that_was_killed_or_stopped(
    paired_computer, person
):
    idle, busy = [await (await Claude.open(paired_computer)).start() for _ in range(2)]
    hook = busy.request(await busy.begin("Bash", {"command": "make"}))
    seen = Seen(person, idle.address)
    await seen.row(takesWords=True)
    await seen.questions("make")
    memory = Path(f"{paired_computer.socket_path}.sessions")
    await eventually(lambda: asyncio.to_thread(lambda: memory.exists() and '"working": true' in memory.read_text()))
    first = await paired_computer.daemon_pid()
    os.kill(first, signal.SIGSTOP)
    await busy.begin("Read", {"file_path": "/shop/cart.py"})  # returns, though the daemon is frozen
    of_a_subagent = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "agent_id": "a1"}
    assert await busy.request(of_a_subagent) == NOTHING  # and so does this, which its dialog waits for
    os.kill(first, signal.SIGKILL)
    assert await hook == NOTHING
    await seen.questions()
    await Seen(person, busy.address).row(state="running")
    await seen.row(takesWords=True)
    second = await paired_computer.daemon_pid()
    os.kill(second, signal.SIGTERM)
    await eventually(paired_computer.daemon_pid, lambda pid: pid not in (None, second))
    await seen.tell("Still there?")
    assert (await idle.wake()).endswith("Still there?")


async def test_what_happens_while_the_server_is_down_is_reported_when_it_is_back(paired_computer, person, http):
    is_up = False

    async def forward(request):
        if not is_up:
            return web.Response(status=502, text="Bad Gateway")
        options = {"data": await request.read(), "headers": {"Authorization": request.headers["Authorization"]}}
        async with http.request(request.method, person.url + request.path, **options) as answer:
            return web.Response(status=answer.status, body=await answer.read())

    proxy = web.ServerRunner(web.Server(forward, handler_cancellation=True), shutdown_timeout=0.01)
    await proxy.setup()
    await web.TCPSite(proxy, "127.0.0.1", 0).start()
    paired_computer.config.server = f"http://127.0.0.1:{proxy.addresses[0][1]}"
    await paired_computer.start_daemon()
    claude = await (await Claude.open(paired_computer)).start()
    await claude.prompt("Fix the cart")
    await claude.stop("Fixed.")
    assert (await paired_computer.bridgectl("status")).code == 2
    is_up = True
    assert await Seen(person, claude.address).history(2) == ["Fix the cart", "Fixed."]
    await proxy.cleanup()


async def test_words_arrive_though_the_answer_that_carried_them_was_lost(claude, monkeypatch):
    ask, lost = Server.ask, []

    async def losing_once(server, method, path, *arguments):
        answer = await ask(server, method, path, *arguments)
        if "/deliveries" in path and not lost:
            lost.extend(answer)
            raise Refusal(503, "engine_unreachable", "The connection broke.")
        return answer

    monkeypatch.setattr(Server, "ask", losing_once)
    await claude.seen.row(takesWords=True)
    relay = await claude.seen.tell("Run the tests")
    assert (await claude.wake()).endswith("Run the tests")
    await claude.seen.receipt(relay, "delivered")
    assert [delivery["text"] for delivery in lost] == ["Run the tests"]


async def test_a_refused_session_holds_up_no_other(claude, monkeypatch):
    await claude.seen.row()
    monkeypatch.setattr(wire, "MOST_SESSIONS", 1)
    await (await Claude.open(claude.computer)).start()
    await claude.prompt("Go on")
    await claude.seen.row(state="running")
    (verified,) = await replies(claude.computer, b'{"action": "verify"}')
    (seam,) = [seam for seam in verified["data"]["seams"] if seam["seam"] == "machine"]
    assert (seam["outcome"], seam["detail"]) == ("fail", "An account has at most 1 live conversations.")


async def test_what_ended_while_no_daemon_ran_leaves_the_roster(paired_computer, machine, person, monkeypatch):
    tokens = json.loads(paired_computer.config_path.with_name("tokens.json").read_bytes())
    machine.headers = {"Authorization": f"Bearer {tokens['agent']}"}
    await machine.start()
    await Seen(person, "claude").row()
    monkeypatch.setattr("voicehook.bridgectl.uplink.ROLL_CALL_AFTER_S", 0)
    await paired_computer.start_daemon()
    await Seen(person, "claude").gone()
