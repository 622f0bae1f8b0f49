import pytest

from calls.room.decision import Answer
from calls.room.roster import Operator, Person
from tests.room.stage import Stage
from voicehook.refusal import Refusal

ME, GUEST = Person("me", "Me"), Person("guest", "Guest")


def with_decisions(language="en"):
    stage = Stage("Ada", "Bob", language=language)
    stage.ask("ada", "Merge the fix?", context="It repairs the login. No keeps the bug.")
    stage.ask("bob", "Which database?", options=("SQLite", "PostgreSQL"), recommend=1)
    return stage


def verdicts(stage, who):
    return [
        (v["number"], v["verdict"], v.get("option", v.get("answer"))) for v in stage.received(who, "operator.decision")
    ]


@pytest.mark.parametrize(
    ("language", "turn", "verdict", "reply"),
    [
        ("en", "Yes for number one.", (1, "yes", None), "Number 1 for Ada: yes."),
        ("en", "Number one, no.", (1, "no", None), "Number 1 for Ada: no."),
        ("en", "Ada, yes for number 1, please.", (1, "yes", None), "Number 1 for Ada: yes."),
        ("en", "Thumbs up for two.", (2, "option", 1), "Number 2 for Bob: PostgreSQL."),
        ("en", "Thumbs up for too", (2, "option", 1), "Number 2 for Bob: PostgreSQL."),
        ("en", "Number two, option A.", (2, "option", 0), "Number 2 for Bob: SQLite."),
        ("en", "Option B.", (2, "option", 1), "Number 2 for Bob: PostgreSQL."),
        ("en", "Number two, my answer: use Redis.", (2, "other", "use Redis."), "Number 2 for Bob: use Redis."),
        ("de", "Ja für Nummer eins.", (1, "yes", None), "Nummer 1 für Ada: ja."),
        ("de", "Daumen hoch für zwei", (2, "option", 1), "Nummer 2 für Bob: PostgreSQL."),
        ("de", "Nummer zwei Option A", (2, "option", 0), "Nummer 2 für Bob: SQLite."),
        ("de", "Nummer eins, eigene Antwort: morgen", (1, "other", "morgen"), "Nummer 1 für Ada: morgen."),
    ],
)
def test_a_fixed_phrase_decides_and_reaches_only_the_asker(language, turn, verdict, reply):
    stage = with_decisions(language)
    assert stage.reply_to(turn) == reply
    asker, other = ("ada", "bob") if verdict[0] == 1 else ("bob", "ada")
    assert (verdicts(stage, asker), verdicts(stage, other)) == ([verdict], [])
    assert stage.turns("ada") == stage.turns("bob") == []


@pytest.mark.parametrize(
    "turn",
    [
        "Yes.",
        "Yeah",
        "No",
        "Yes for number one?",
        "Yes for number nine.",
        "Number one is no good.",
        "Yes to one of them.",
        "My answer? I don't know yet.",
        "Yes, for 0.",
        "No, to one.",
        "No, number one.",
    ],
)
def test_anything_else_decides_nothing_and_reaches_the_agents(turn):
    stage = with_decisions()
    stage.talk(turn)
    assert len(stage.room.decisions.open) == 2
    assert stage.turns("ada") == [turn]


def test_delta_asks_for_the_missing_number_or_option():
    stage = with_decisions()
    stage.ask("bob", "Which port?", options=("80", "443"))
    assert stage.reply_to("Thumbs down.") == "Which number do you mean?"
    assert stage.reply_to("Number one.") == "Number 1 for Ada: no."
    assert stage.reply_to("Yes for number three.") == "Which option for number 3: A, 80; B, 443?"
    assert stage.reply_to("Option B.") == "Number 3 for Bob: 443."


@pytest.mark.parametrize("closer", ["time", "say", "board", "other person"])
def test_an_answer_can_be_changed_briefly_by_the_one_who_gave_it(closer):
    stage = with_decisions()
    decisions, merge = stage.room.decisions, next(iter(stage.room.decisions.open))
    decisions.answer(ME, merge, Answer("yes"))
    stage.say("bob", "Not the asker.")
    decisions.answer(ME, merge, Answer("no"))
    stage.settle()
    assert [verdict.get("changed") for verdict in stage.received("ada", "operator.decision")] == [None, True]
    closers = {
        "time": lambda: stage.wait(10),
        "say": lambda: stage.say("ada", "Ok."),
        "board": lambda: stage.board("ada", "x"),
    }
    closers.get(closer, lambda: None)()
    with pytest.raises(Refusal, match="already decided"):
        decisions.answer(GUEST if closer == "other person" else ME, merge, Answer("yes"))


def test_delta_explains_from_the_context_or_asks_for_a_simpler_question():
    stage = with_decisions()
    assert stage.reply_to("What is number one?") == (
        "Number 1, from Ada: Merge the fix? It repairs the login. No keeps the bug."
    )
    assert "Bob recommends PostgreSQL. I know nothing more" in stage.reply_to("What is meant by number two?")
    assert (verdicts(stage, "ada"), verdicts(stage, "bob")) == ([], [(2, "unclear", None)])
    assert len(stage.room.decisions.open) == 2


def test_an_answer_waits_for_an_asker_who_is_out():
    stage = with_decisions()
    stage.room.operators.left("ada", "left")
    stage.talk("Yes for number one.")
    stage.room.operators.joined(Operator("ada", "Ada"))
    stage.settle()
    assert verdicts(stage, "ada") == [(1, "yes", None)]


def test_numbers_are_never_reused_and_open_decisions_are_limited():
    stage = Stage("Ada")
    stage.room.decisions.change("ada", stage.ask("ada", "Gone?").id, state="deleted")
    assert [stage.ask("ada", "More?").number for _ in range(10)] == list(range(2, 12))
    with pytest.raises(Refusal, match="10 open"):
        stage.ask("ada", "One too many?")


def test_people_never_see_the_context():
    stage = with_decisions()
    stage.room.people.joined(GUEST)
    stage.settle()
    replay = stage.received("guest", "delta.decisions")
    assert [change["op"] for change in replay] == ["reset", "upsert", "upsert"]
    assert "login" not in str(replay)


@pytest.mark.parametrize("turn", ["Thumbs up.", "Yes, for one."])
@pytest.mark.parametrize("called", [True, False])
def test_words_for_one_agent_do_not_decide_for_another(turn, called):
    stage = Stage("Ada", "Bob")
    stage.ask("bob", "Drop the production table?")
    if not called:
        stage.say("ada", "How many workers? I suggest four.")
        stage.play(5)
    stage.talk(f"Ada, {turn}" if called else turn)
    assert (verdicts(stage, "bob"), stage.meant_for()) == ([], ["ada"])


def test_a_click_on_wording_that_has_since_changed_decides_nothing():
    stage = Stage("Ada")
    seen = stage.ask("ada", "Deploy to staging?")
    stage.room.decisions.change("ada", seen.id, question="Deploy to production?")
    with pytest.raises(Refusal, match="changed"):
        stage.room.decisions.answer(ME, seen.id, Answer("yes"), seen.revision)
