import pytest

from tests.agents.codex import Codex
from tests.clients import until
from tests.server.bridgectl.conftest import Seen

COMMAND = "item/commandExecution/requestApproval"


@pytest.fixture
async def codex(paired_computer):
    async with Codex(paired_computer) as codex:
        yield codex


@pytest.fixture
async def thread(codex, person):
    await codex.computer.start_daemon()
    await until(lambda: codex.socket)
    thread = await codex.open()
    thread.seen = Seen(person, thread.address)
    return thread


async def test_threads_that_were_open_already_come_with_their_history_and_their_requests(codex, person):
    idle, busy, errand = await codex.open(name="Cart"), await codex.open(), await codex.open(ephemeral=True)
    child = await codex.open(parentThreadId=busy.id)
    await idle.prompt("Fix the cart")
    await idle.finish("Fixed.")
    await busy.prompt("Build")
    _, result = await busy.request(COMMAND, command="make", reason="It is harmless")
    await codex.computer.start_daemon()
    assert await Seen(person, idle.address).history(2) == ["Fix the cart", "Fixed."]
    await Seen(person, idle.address).row(name="shop · Cart", state="finished")
    await Seen(person, busy.address).answer("make", "yes")
    assert await result == {"decision": "accept"}
    await Seen(person, child.address).row(parentId=(await Seen(person, busy.address).row())["id"])
    await Seen(person, errand.address).gone()


async def test_words_start_a_turn_or_steer_it_and_a_closed_terminal_leaves_the_roster(thread):
    await thread.seen.receipt(await thread.seen.tell("Fix the cart"), "delivered")
    await thread.seen.receipt(await thread.seen.tell("Mind the tax", route="supplement"), "delivered")
    await thread.begin(type="commandExecution", command="make SECRET=1", commandActions=[], cwd="/shop")
    await thread.seen.row(state="running", activity="Running a command")
    await thread.finish("Fixed.")
    await thread.seen.row(state="finished")
    assert await thread.seen.history(3) == ["Fix the cart", "Mind the tax", "Fixed."]
    assert (thread.heard, len(thread.turns)) == (["Fix the cart", "Mind the tax"], 1)
    await until(lambda: not thread.is_subscribed)
    await thread.unload()
    await thread.seen.gone()


async def test_each_kind_of_request_gets_its_own_kind_of_answer(thread):
    await thread.prompt("Fix the cart")
    await until(lambda: thread.is_subscribed)
    change = {"path": "/shop/cart.py", "kind": {"type": "update"}, "diff": "-a\n+b"}
    item_id = await thread.begin(type="fileChange", changes=[change])
    _, result = await thread.request("item/fileChange/requestApproval", itemId=item_id)
    assert (await thread.seen.answer("update /shop/cart.py", "no"))["context"] == "-a\n+b"
    assert await result == {"decision": "decline"}

    wanted = {"network": {"enabled": True}}
    _, result = await thread.request("item/permissions/requestApproval", cwd="/shop", permissions=wanted)
    await thread.seen.answer('{\n  "network": {\n    "enabled": true\n  }\n}', "yes")
    assert await result == {"permissions": wanted, "scope": "turn"}

    options = [{"label": label, "description": ""} for label in ("main (Recommended)", "dev")]
    choice = {"id": "base", "header": "Base", "question": "Which base?", "options": options}
    _, result = await thread.request("item/tool/requestUserInput", isBlocking=True, questions=[choice])
    await thread.seen.answer("Which base?", "option", option=0)
    assert await result == {"answers": {"base": {"answers": ["main (Recommended)"]}}}

    secret = {"id": "key", "header": "Key", "question": "Is it hunter2?", "isSecret": True}
    await thread.request("item/tool/requestUserInput", isBlocking=True, questions=[secret])
    assert not (await thread.seen.questions("Codex is asking for a secret."))[0]["answerable"]


async def test_a_request_that_was_answered_in_the_terminal_is_withdrawn_and_never_approves_the_next(thread, person):
    await thread.prompt("Build")
    first, _ = await thread.request(COMMAND, command="make")
    (stale,) = await thread.seen.questions("make")
    await thread.resolve(first)
    _, result = await thread.request(COMMAND, command="make clean")
    await thread.seen.questions("make clean")
    assert (await person.ask("POST", f"/questions/{stale['id']}/answer", {"verdict": "yes"})).status == 404
    await thread.seen.answer("make clean", "no")
    assert await result == {"decision": "decline"}
