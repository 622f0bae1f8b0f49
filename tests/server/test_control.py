"""The fourteen actions, through `POST /control`."""

import asyncio
import uuid

import pytest

from tests.clients import until
from tests.machine import message
from voicehook.bridgectl import protocol
from voicehook.bridgectl.commands import parse, render
from voicehook.database import in_database


async def send(person, action, payload=None, reader=None):
    async with person.http.post(
        f"{person.url}/control", data=protocol.Request(action, payload, reader).line(), headers=person.headers
    ) as response:
        assert len(await response.read()) <= (protocol.LONGEST_FOR_VOICE if reader else protocol.LONGEST_LINE)
        reply = await response.json()
    assert (reply["protocol"], reply["action"]) == (12, action)
    return reply


async def data(person, action, reader=None, **payload):
    reply = await send(person, action, payload, reader)
    assert reply["ok"], reply
    return reply["data"]


async def code(person, action, **payload):
    return (await send(person, action, payload))["error"]["code"]


async def typed(person, command):
    return render(await send(person, *parse(command)))


def address(terminal):
    return ":".join(map(str, terminal.target.values()))


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr("calls.control.steering.RECEIPT_WAIT_S", 30)


async def test_a_bad_line_is_answered_with_its_cause(person):
    for line, action, expected in [
        (b"", None, "malformed_request"),
        (b"\xff", None, "malformed_request"),
        (b"[" * 60_000, None, "malformed_request"),
        (b'{"action": 1}', None, "malformed_request"),
        (b'{"action": "brief", "reader": "eyes"}', None, "malformed_request"),
        (b'{"action": "status"}'.ljust(70_000), None, "malformed_request"),
        (b'{"action": "launch"}', None, "unknown_action"),
        (b'{"action": "brief", "payload": []}', "brief", "invalid_payload"),
        (b'{"action": "brief", "payload": {"target": {}}}', "brief", "invalid_payload"),
        (
            b'{"action": "brief", "payload": {"target": {"agent": "claude", "session_id": "a"}}}',
            "brief",
            "invalid_payload",
        ),
        (b'{"action": "switch", "payload": {"name": "duty", "on": "false"}}', "switch", "invalid_payload"),
        (b'\xef\xbb\xbf{"action": "switch", "payload": {"name": "sound", "on": true}}\r\n', "switch", "unknown_switch"),
    ]:
        reply = await person.ok("POST", "/control", data=line)
        assert (reply["ok"], reply["action"], reply["error"]["code"]) == (False, action, expected), line[:80]


async def test_actions_answer_with_every_switch_off(person):
    for name in ("duty", "voice", "message"):
        assert await typed(person, f"switch {name} off") == f"{name}: off (was on)"
    assert "duty off, voice off, message off, auto_hangup on" in await typed(person, "status")
    assert await typed(person, "sessions") == await typed(person, "brief")
    assert "No agent is running" in await typed(person, "brief")
    assert (await data(person, "config"))["options"] == ["switch", "verify", "live"]
    assert await typed(person, "models") == "There are no language models."
    assert await data(person, "forget_call_agent") == {}
    assert "needs a language model" in await typed(person, "assistant")


async def test_status_has_every_row_and_brief_only_those_to_speak_to(person, machine):
    main, twin = await machine.start(), await machine.start()
    child, headless = await machine.start(parent=main.target), await machine.start(headless=True)
    await main.set([message("Two bases.\nBoth work.")])
    options = [{"text": "main", "description": "The default", "recommended": True}]
    await main.set(questions=[{"key": "q", "kind": "decision", "text": "Which base?", "options": options}])
    rows = {row["target"]["session_id"]: row for row in (await data(person, "status"))["sessions"]}
    asking, below, unseen = (rows[each.target["session_id"]] for each in (main, child, headless))
    assert (asking["brief_state"], asking["waiting_for"]["options"]) == ("decision", options)
    assert (asking["waiting_for"]["recommendation"], asking["progress"]["omission"]) == ("main", "status_summary")
    assert (below["child"], unseen["headless_run"]) == ({"kind": "child", "parent": main.target}, True)
    roster = (await data(person, "brief", target=None))["roster"]
    assert [(row["target"], row["newest"]) for row in roster["rows"]] == [
        (main.target, "Two bases."),
        (twin.target, None),
    ]
    assert (roster["counts"], roster["focus"]) == ({"decision": 1, "finished": 1}, None)
    assert (await data(person, "sessions"))["options"] == [f"shop {address(main)}", f"shop {address(twin)}"]
    brief = await data(person, "brief", target=main.target)
    assert brief["session"]["newest"] == {"state": "said", "text": "Two bases.\nBoth work."}
    assert (brief["session"]["decision"]["prompt"], brief["session"]["answerable_here"]) == ("Which base?", True)
    assert "1. main — The default — recommended" in brief["text"]


async def test_reads_tell_their_refusals_apart(person, new_person, machine):
    terminal, ended, unread = await machine.start(), await machine.start(), await machine.start(unreadable=True)
    child = await machine.start(parent=terminal.target)
    await ended.set(ended=True)
    for action in ("brief", "history", "relay"):
        assert await code(await new_person(), action, target=terminal.target, text="hi") == "unknown_session"
        assert await code(person, action, target=terminal.target | {"pid": 7}, text="hi") == "stale_session"
        assert await code(person, action, target=ended.target, text="hi") == "stale_session"
        assert await code(person, action, target=child.target, text="hi") == "refused"
    assert await code(person, "history", target=unread.target) == "refused"
    assert (await data(person, "brief", target=unread.target))["session"]["newest"]["state"] == "unreadable"


async def test_history_pages_back_and_a_huge_entry_keeps_its_slot(person, machine):
    terminal = await machine.start()
    await terminal.set([message(text) for text in ("a", "b", "c", "ü" * 3000, "d", '"' * 40_000, "e")])

    async def page(**options):
        found = await data(person, "history", target=terminal.target, **options)
        return [entry.get("omission") or entry["text"][0] for entry in found["entries"]], found["older"]

    assert await page() == await page(before=10**30) == (["e", "oversize", "d", "ü", "c"], True)
    assert await page(reader="voice") == (["e", "oversize", "d", "oversize", "c"], True)
    assert await page(before=0) == ([], False)
    assert (await typed(person, f"history {address(terminal)}")).endswith("2 assistant: c\nOlder: --before 2")
    assert await page(before=2) == (["b", "a"], False)


async def test_a_brief_gives_up_its_newest_message_but_never_its_question(person, machine):
    terminal = await machine.start()
    await terminal.set([message("x" * 3000)])
    await terminal.request("make deploy")
    assert (await data(person, "brief", target=terminal.target))["session"]["newest"]["text"] == "x" * 3000
    session = (await data(person, "brief", "voice", target=terminal.target))["session"]
    assert (session["newest"], session["decision"]["summary"]) == ({"state": "oversize", "text": None}, "make deploy")
    await terminal.request("y" * 3000)
    assert (await send(person, "brief", {"target": terminal.target}, "voice"))["error"]["code"] == "refused"


async def test_a_crowded_roster_says_what_it_leaves_out(person, machine):
    sessions = [
        {"target": {"agent": "claude", "session_id": str(uuid.uuid4()), "pid": 100_000 + n}, "project": "voicehook"}
        | {"task": "port the log to the new format", "messages": [message("Done. " * 30 + "Go on?" * (n == 0))]}
        for n in range(200)
    ]
    await machine.report(*sessions)
    brief = await data(person, "brief")
    assert (len(brief["roster"]["rows"]), brief["roster"]["omission"]) == (200, "newest")
    assert sessions[0]["target"]["session_id"] in brief["text"] and "Not named here: 199" in brief["text"]
    spoken = (await data(person, "brief", "voice"))["roster"]
    assert (spoken["omission"], spoken["counts"]) == ("rows", {"decision": 1, "finished": 199})
    assert spoken["rows"][0]["target"] == sessions[0]["target"]
    assert len((await data(person, "sessions"))["options"]) == 200
    pages = [await data(person, "status")]
    while more := pages[-1].get("more"):
        pages.append(await data(person, "status", skip=more["skip"]))
    listed = [row["target"]["pid"] for page in pages for row in page["sessions"]]
    assert (len(pages), sorted(listed)) == (3, [session["target"]["pid"] for session in sessions])
    _, command = (await typed(person, "status")).splitlines()[-1].split(" more: ")
    assert pages[1]["sessions"][0]["target"]["session_id"] in await typed(person, command)


async def test_a_receipt_says_delivered_only_when_the_words_arrived(person, machine):
    terminal = await machine.start()
    printed, delivery = await asyncio.gather(typed(person, f"relay {address(terminal)} carry on"), machine.receive())
    assert (printed, delivery["text"]) == ("state=delivered grade=delivered reason=delivered", "carry on")
    await terminal.work()
    printed = await typed(person, f"relay {address(terminal)} then this")
    assert printed == "state=retained grade=none reason=awaiting_reply_window"
    (pending,) = (await data(person, "status"))["pending_relays"]
    assert (pending["text"], pending["outcome"]) == ("then this", None)
    assert (await data(person, "brief"))["roster"]["focus"] == terminal.target


async def test_an_approval_settles_the_request_that_it_names_and_no_other(person, new_person, machine):
    async def request(command):
        await terminal.request(command)
        return (await data(person, "status"))["sessions"][0]["waiting_for"]["approval_id"]

    terminal = await machine.start()
    stale, current = await request("ls"), await request("rm -r build")
    for asker, handle in [(person, stale), (person, "a1"), (await new_person(), current)]:
        assert await code(asker, "approve", approval_id=handle, verdict="allow") == "unknown_pending"
    assert await machine.take() == []
    for verdict, carried in [("allow", "yes"), ("deny", "no"), ("ask", "ask")]:
        handle = await request("make")
        assert f"approve {handle} " in await typed(person, f"brief {address(terminal)}")
        approval = data(person, "approve", approval_id=handle, verdict=verdict)
        receipt, delivery = await asyncio.gather(approval, machine.receive())
        assert (receipt["verdict"], receipt["state"], delivery["answer"]["verdict"]) == (verdict, "delivered", carried)
        assert await code(person, "approve", approval_id=handle, verdict="allow") == "unknown_pending"


async def test_the_reminder_keeps_the_row_as_it_stopped(person, machine):
    async def reminder():
        return (await data(person, "brief"))["roster"].get("desktop_reminder")

    terminal = await machine.start()
    assert await reminder() is None
    await terminal.request("ls")
    first = await reminder()
    await terminal.work()
    assert (await reminder(), first["row"]["state"]) == (first, "permission")
    await terminal.finish("Done.")
    assert (await reminder())["id"] != first["id"]
    await typed(person, "switch duty off")
    await terminal.finish("Done again.")
    assert await reminder() is None


async def test_live_hangs_up(person, phone):
    assert (await data(person, "status"))["call_id"] == phone.call["callId"]
    assert await code(person, "forget_call_agent") == "refused"
    assert await data(person, "live") == {"state": "down", "call_id": None}
    assert (await until(lambda: phone.frames_of("ended")))[0]["reason"] == "hangup"


async def test_without_a_call_live_rings_and_takes_the_ring_back(person):
    assert [await typed(person, "live") for _ in range(2)] == ["call: connecting", "call: down"]
    assert await in_database(list, person.account.rings.values_list("state", flat=True)) == ["declined"]


async def test_verify_reports_what_it_found(person, new_person, machine):
    async def outcomes(asker):
        return {seam["seam"]: seam["outcome"] for seam in (await data(asker, "verify"))["seams"]}

    await machine.start()
    expected = {"call": "pass", "companion_channel": "manual", "agent.claude": "pass", "agent.codex": "manual"}
    assert await outcomes(person) == expected
    assert (await outcomes(await new_person(voice=False)))["call"] == "fail"
