import pytest
from hypothesis import given
from hypothesis import strategies as st

from calls.room.packets import Board
from calls.room.roster import Person
from calls.room.scrub import scrubbed
from calls.room.work import BOARD_CHARS, fitted
from tests.room.stage import Stage

TEXT = st.integers(0, 500).map(lambda length: "wor d" * (length // 5))
ITEMS = st.lists(TEXT, max_size=14).map(tuple)


@given(TEXT, ITEMS, ITEMS, st.lists(st.fixed_dictionaries({"q": TEXT, "a": TEXT}), max_size=8).map(tuple))
def test_a_board_keeps_its_budget_and_gives_up_what_matters_least(doing, todo, done, faq):
    board = fitted(Board(doing, todo, done, faq))
    texts = [board.doing, *board.open, *board.done, *(text for pair in board.faq for text in pair.values())]
    assert sum(map(len, texts)) <= BOARD_CHARS
    assert board.doing == doing[:400]
    if len(board.open) < sum(map(bool, todo[:10])):
        assert board.done == board.faq == ()


@pytest.mark.parametrize(
    "secret",
    [
        "sk_live_" + "abc123XYZ789",
        "sk-proj-" + "Abc123def456ghi",
        "ghp_" + "abcdefghijklmnop",
        "whsec_" + "abcdefgh1234",
        "re_" + "Ab12Cd34Ef56",
        "vhs_0123456789abcdef_key",
        "Bearer abc.def-123456",
        "eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxIn0.c2ln",
        "QUJDREVGR0hJSktMTU5PUFFSU1RVVldYWVo" + "wMTIzNDU2Nzg5",
        "AKIA" + "ABCDEFGHIJKLMNOP",
        "PASSWORD=hunter2",
        "password: hunter2222",
    ],
)
def test_a_secret_is_hidden_even_where_the_line_is_cut(secret):
    assert scrubbed(f"Trying {secret} now", 120) == "Trying [hidden] now"
    assert scrubbed(f"Trying {secret}", 15) == "Trying [hidden]"


@pytest.mark.parametrize(
    "line",
    [
        "Fixing re_compile_patterns",
        "Reading calls/operators/mcp/endpoint_helpers_v2/module.py",
        "Checking the bearer token",
        "re-running-CI",
        "test_user_can_sign_in_with_oauth2_provider",
        "src/Components/Checkout/Step2/AddressForm/index.tsx",
        "The token: expired",
    ],
)
def test_ordinary_notes_are_left_alone(line):
    assert scrubbed(line, 120) == line


def test_a_feed_is_published_at_most_every_five_seconds_and_the_newest_wins():
    stage = Stage("Ada")
    for number in range(20):
        stage.room.works.add_line("ada", f"Step {number}")
    stage.wait(4.9)
    assert [len(feed["lines"]) for feed in stage.received("me", "operator.activity")] == [1, 2]
    stage.wait(0.1)
    lines = stage.received("me", "operator.activity")[-1]["lines"]
    assert (len(lines), lines[-1][8:]) == (15, " note: Step 19")


def test_helper_boards_stand_beside_the_agents_own_and_an_empty_one_goes():
    stage = Stage("Ada")
    stage.board("ada", "Leading", emoji="🔧")
    stage.board("ada", "Linting", sub="lint")
    stage.board("ada", "Testing", sub="tests")
    stage.board("ada", sub="lint")
    stage.board("ada", "Still leading")
    stage.room.people.joined(Person("guest", "Guest"))
    stage.settle()
    boards = [(b.get("sub"), b["doing"], b.get("emoji")) for b in stage.received("guest", "operator.status")]
    assert boards == [(None, "Still leading", "🔧"), ("tests", "Testing", None)]


def test_an_agent_is_told_what_is_overdue():
    stage = Stage("Ada")

    def after(seconds):
        stage.wait(seconds)
        return stage.room.works.freshness("ada", stage.room.floor.last_turn_at, stale_after_s=60)

    assert "stale_error" not in after(29)
    assert after(1)["stale_error"]["activity_missing"]
    assert "stale_error" not in after(1)
    stage.board("ada", "Building")
    error = after(40)["stale_error"]
    assert (error["status_age_s"], error["activity_age_s"]) == (None, 71)
    assert "status_stale" not in after(300)
    stage.talk("Hello?")
    assert after(1)["status_stale"]
    stage.board("ada", "done")
    assert after(100).keys() - {"stale_error"} == {"board_now", "activity_now"}
    stage.room.works.add_line("ada", "Finished")
    assert after(100) == {"board_now": None, "activity_now": {"text": "Finished", "age_s": 100}}
