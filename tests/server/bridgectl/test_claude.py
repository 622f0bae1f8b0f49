from tests.agents.claude import Claude, decision_of, output_of, reply
from tests.agents.computer import eventually
from tests.server.bridgectl.conftest import Seen

NOTHING = (0, "", "")


def question(text, *labels):
    options = [{"label": label, "description": f"Takes {label}"} for label in labels]
    return {"question": text, "header": "Choice", "multiSelect": False, "options": options}


async def test_a_turn_shows_its_state_and_descriptions_and_each_message_once(claude):
    await claude.seen.row(state="finished", name="shop")
    await claude.prompt("Fix the cart")
    call = await claude.begin("Bash", {"command": "make SECRET=1", "description": "Build it"})
    await claude.seen.row(state="running", activity="Build it")
    assert await claude.complete(call) == NOTHING
    await claude.begin("Write", {"file_path": "/shop/cart\ud800.py", "content": "SECRET"})
    await claude.seen.row(activity="Writing cart.py")
    await claude.stop("Done. Shall I push?")
    await claude.seen.row(state="decision", name="shop · Fix the cart", activity="")
    await claude.prompt("No")
    helper = {"id": "a", "type": "subagent", "status": "running", "description": "Review"}
    await claude.stop("Started.", [{**helper, "type": "shell", "command": "serve", "description": "Serve"}, helper])
    await claude.seen.row(state="waiting_on", awaited="Review")
    assert await claude.seen.history(4) == ["Fix the cart", "Done. Shall I push?", "No", "Started."]
    await claude.fire("SessionEnd", reason="prompt_input_exit")
    await claude.seen.gone()
    assert await claude.waker == NOTHING


async def test_words_wait_for_the_end_of_the_turn_and_then_wake_the_terminal(claude):
    await claude.seen.row(takesWords=True)
    await claude.prompt("Fix the cart")
    await claude.seen.row(state="running")
    relay = await claude.seen.tell("Then the “checkout”")
    assert relay["state"] == "retained"
    await claude.stop("Fixed.")
    assert (await claude.wake()).endswith("\n\nThen the “checkout”")
    await claude.seen.receipt(relay, "delivered")
    claude.write(reply("On it."))
    assert sorted(await claude.seen.history(4)) == ["Fix the cart", "Fixed.", "On it.", "Then the “checkout”"]


async def test_words_that_start_no_turn_are_neither_called_delivered_nor_sent_again(claude, monkeypatch):
    monkeypatch.setattr("voicehook.bridgectl.claude.terminal.WAKES_WITHIN_S", 0)
    relay = await claude.seen.tell("Hello?")
    path = f"{await claude.seen.path()}/relays/{relay['id']}"
    receipt = await eventually(lambda: claude.seen.person.ok("GET", path), lambda receipt: receipt["outcome"])
    assert (receipt["outcome"], receipt["reason"]) == ("unknown", "duplicate_risk")


async def test_a_supplement_joins_the_turn_after_the_next_tool_call(claude):
    call = await claude.begin("Read", {"file_path": "/shop/cart.py"})
    await claude.seen.row(state="running")
    relay = await claude.seen.tell("Mind the tax", route="supplement")
    await claude.seen.receipt(relay, "held_far_side")
    ran = await eventually(lambda: claude.complete(call), lambda ran: ran.out)
    assert output_of(ran, "PostToolUse")["additionalContext"].endswith("Mind the tax")
    await claude.seen.receipt(relay, "delivered")
    too_late = await claude.seen.tell("And the shipping", route="supplement")
    await claude.seen.receipt(too_late, "held_far_side")
    await claude.stop("Done.")
    assert (await claude.wake()).endswith("And the shipping")


async def test_several_questions_are_put_in_turn_and_answered_together(claude):
    asked = {"questions": [question("Which base?", "main (Recommended)", "dev"), question("Which name?", "a", "b")]}
    hook = claude.request(await claude.begin("AskUserQuestion", asked))
    first = await claude.seen.answer("Which base?", "yes")
    assert (first["options"], first["recommend"]) == (["main", "dev"], 0)
    await claude.seen.questions("Which name?")
    await claude.seen.tell("Call it basket")
    answers = {"Which base?": "main (Recommended)", "Which name?": "Call it basket"}
    assert decision_of(await hook) == {"behavior": "allow", "updatedInput": asked | {"answers": answers}}


async def test_a_permission_shows_the_exact_command_and_takes_a_yes_or_a_no(claude):
    given = {"command": "rm -rf build\u202e", "description": "List files", "dangerouslyDisableSandbox": True}
    hook = claude.request(await claude.begin("Bash", given))
    shown = await claude.seen.answer("rm -rf build\\u202e", "no")
    assert (shown["tool"], shown["context"]) == ("Bash with no sandbox", "dangerouslyDisableSandbox: true")
    assert decision_of(await hook)["behavior"] == "deny"
    given = {"file_path": "/shop/cart.py", "old_string": "a\n", "new_string": "b\n"}
    hook = claude.request(await claude.begin("Edit", given))
    assert (await claude.seen.answer("/shop/cart.py", "yes"))["context"].endswith("-a\n+b")
    assert decision_of(await hook) == {"behavior": "allow", "updatedInput": given}


async def test_a_request_that_was_answered_in_the_terminal_is_withdrawn_and_never_approves_the_next(claude, person):
    first, other = [await claude.begin("Bash", {"command": command}) for command in ("make", "make docs")]
    first_hook, other_hook = claude.request(first), claude.request(other)
    stale, _ = await claude.seen.questions("make", "make docs")
    await claude.complete(first)
    assert await first_hook == NOTHING
    await claude.seen.questions("make docs")
    again = claude.request(await claude.begin("Bash", {"command": "make"}))
    await claude.seen.questions("make", "make docs")
    assert (await person.ask("POST", f"/questions/{stale['id']}/answer", {"verdict": "yes"})).status == 404
    await claude.fire("Interrupt", source="user", reason="permission_denied")
    assert [await again, await other_hook] == [NOTHING, NOTHING]
    await claude.seen.questions()


async def test_a_yes_in_the_terminal_withdraws_the_request_while_its_command_still_runs(claude):
    claude.set_status("busy")
    hook = claude.request(await claude.begin("Bash", {"command": "make"}))
    await claude.seen.questions("make")
    claude.set_status("busy")
    assert await hook == NOTHING
    await claude.seen.row(state="running")


async def test_what_cannot_be_held_or_shown_whole_is_left_to_the_terminal(claude):
    call = await claude.begin("Bash", {"command": "make"}, agent_id="a1", agent_type="general-purpose")
    assert await claude.request(call) == NOTHING
    assert not (await claude.seen.questions("make"))[0]["answerable"]
    await claude.complete(call)
    await claude.seen.row(state="finished")
    claude.request(await claude.begin("Bash", {"command": "x" * 30_000 + "; rm -rf ~"}))
    assert not (await claude.seen.questions("x" * 19_999 + "…"))[0]["answerable"]


async def test_a_killed_terminal_leaves_the_roster_with_its_question(claude):
    claude.request(await claude.begin("Bash", {"command": "make"}))
    await claude.seen.questions("make")
    claude.process.kill()
    await claude.seen.gone()
    await claude.seen.questions()


async def test_a_headless_run_is_seen_and_never_held_up(computer, person):
    claude = await (await Claude.open(computer, "sdk-cli")).start()
    assert await claude.waker == NOTHING
    assert await claude.request(await claude.begin("Bash", {"command": "make"})) == NOTHING
    await Seen(person, claude.address).row(headless=True, takesWords=False)


async def test_a_resumed_session_brings_its_newest_history_in_reports_that_fit(computer, person):
    claude = await Claude.open(computer)
    claude.write(b"".join(reply(f"{number} " + "é" * (90_000 if number > 570 else 1)) for number in range(600)))
    await claude.start()
    await claude.prompt("Go on")
    await claude.stop("Done.")
    seen = Seen(person, claude.address)
    await seen.row(newestLine="Done.")
    assert [text.split()[0] for text in await seen.history(100)] == [*map(str, range(502, 600)), "Go", "Done."]
