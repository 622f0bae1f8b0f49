import pytest
from hypothesis import given
from hypothesis import strategies as st

from calls.room.phrases import phrases_for
from tests.room.stage import Stage

FAQ = ({"q": "When will it be live?", "a": "Tonight, after the review."}, {"q": "Is the build green?", "a": "Yes."})


def working(language="en"):
    stage = Stage("Ada", language=language)
    stage.board("ada", "Fixing the login test", open=("Docs", "Review"), faq=FAQ, project="Voice Hook")
    return stage


@pytest.mark.parametrize(
    ("language", "turn", "reply"),
    [
        ("en", "What is it doing?", "Ada is on this: Fixing the login test."),
        ("en", "Delta, what's Ada working on right now?", "Ada is on this: Fixing the login test."),
        ("en", "What is still open?", "Still open for Ada: Docs and Review."),
        ("en", "Who is here?", "In the call are Me, Ada and Delta."),
        ("en", "When is it live?", "Ada says: Tonight, after the review."),
        ("en", "is the build green", "Ada says: Yes."),
        ("de", "Was macht Ada gerade?", "Ada ist hier dran: Fixing the login test."),
        ("de", "Wer ist im Call?", "Im Gespräch sind Me, Ada und Delta."),
    ],
)
def test_delta_answers_from_what_it_was_told_and_the_agent_knows_to_stay_silent(language, turn, reply):
    stage = working(language)
    assert stage.reply_to(turn) == reply
    assert (stage.turns("ada"), stage.meant_for()) == ([turn], [])


@pytest.mark.parametrize(
    "turn",
    [
        "Ada, what are you doing?",
        "What is this function doing?",
        "Is the build red?",
        "Is the build not green?",
        "Make the build green.",
        "Could you get the build green?",
        "Is the build evergreen?",
        "Who is here in the git log?",
        "Show me the log.",
        "Make it bigger.",
        "Open the board and delete the branch.",
        "Focus on the tests.",
        "Everything.",
        "Never.",
        "Run it every minute.",
    ],
)
def test_delta_leaves_everything_else_to_the_agent(turn):
    stage = working()
    assert stage.reply_to(turn) == ""
    assert (stage.turns("ada"), stage.meant_for()) == ([turn], ["ada"])


WORDS = (
    "what is the hıde show me board number two yes for every minute stop Delta Ada and option b , ? . <b> {x} \\ 9999"
)


@given(
    st.lists(st.sampled_from(WORDS.split()) | st.text(min_size=1, max_size=8), min_size=1, max_size=8).map(" ".join),
    st.sampled_from(["en", "de"]),
)
def test_no_turn_is_swallowed_in_silence(turn, language):
    stage = working(language)
    stage.ask("ada", "Merge?")
    reply = stage.reply_to(turn)
    assert reply or (stage.turns("ada") == [turn] and stage.meant_for() == ["ada"])


def test_with_nothing_to_go_on_delta_asks_the_agent_and_invents_nothing():
    stage = Stage("Ada")
    assert stage.reply_to("What's going on?") == ""
    assert (stage.meant_for(), len(stage.received("ada", "operator.status_request"))) == (["ada"], 1)
    stage.board("ada", "Reading the logs")
    assert stage.play_all() == ["Ada is on this: Reading the logs"]


def test_an_old_board_is_called_old_and_a_newer_feed_line_wins():
    stage = working()
    stage.room.delta.strict = True
    stage.wait(300)
    stage.room.delta.strict = False
    assert stage.reply_to("Status?") == "5 minutes ago, Ada was on this: Fixing the login test."
    stage.room.works.set_lines("ada", ["12:00:00 Bash: Running the linter"])
    assert stage.reply_to("Status?") == "The latest from Ada: Running the linter."


@pytest.mark.parametrize("silenced_by", ["strict mode", "a queued say"])
def test_delta_holds_back_for_the_agent(silenced_by):
    stage = working()
    stage.begin_talking()
    if silenced_by == "strict mode":
        stage.room.delta.strict = True
    else:
        stage.say("ada", "Mine.")
    assert "on this" not in stage.reply_to("What is it doing?")
    assert stage.meant_for() == ["ada"]


def window(win, state):
    return {"cmd": "window", "win": win, "state": state}


@pytest.mark.parametrize(
    ("language", "turn", "commands", "reply"),
    [
        ("en", "Can you show me the status board, please?", [window("board", "open")], "Board open."),
        ("en", "Make the decisions big.", [window("dec", "large")], "Decisions large."),
        ("en", "Hide the board and the cards", [window("board", "close"), window("cards", "close")], None),
        ("en", "Open the cards and make it large.", [window("cards", "open"), window("cards", "large")], None),
        ("en", "Move the activity to the top left.", [{"cmd": "move", "win": "log", "slot": "tl"}], "Activity moved."),
        ("en", "Thirds layout.", [{"cmd": "layout", "preset": "thirds"}], "Layout changed."),
        ("en", "Show only voicehook", [{"cmd": "focus", "project": "Voice Hook"}], "Showing Voice Hook only."),
        (
            "de",
            "Aktivität zu und die Mitschrift groß",
            [window("log", "close"), window("wrap", "large")],
            "Aktivität zu. Mitschrift groß.",
        ),
        ("de", "Mach die Entscheidungen groß", [window("dec", "large")], None),
        ("de", "Dreiteiler", [{"cmd": "layout", "preset": "thirds"}], None),
        ("de", "Aktivität nach links", [{"cmd": "move", "win": "log", "slot": "l"}], None),
    ],
)
def test_the_page_is_arranged_by_voice(language, turn, commands, reply):
    stage = working(language)
    said = stage.reply_to(turn)
    packets = stage.received("me", "delta.ui")
    assert [
        {key: packet[key] for key in command} for packet, command in zip(packets, commands, strict=True)
    ] == commands
    assert said == (reply or said) != ""
    assert stage.turns("ada") == []


def test_delta_asks_once_how_often_to_report_and_then_tells_only_what_is_new():
    stage = working()
    stage.wait(3)
    assert "How often" in stage.play_out()
    assert stage.reply_to("Every fifteen seconds.") == "Updates every 15 seconds."
    told = []
    for doing in [None, None, "Writing docs", None]:
        stage.wait(1)
        if doing:
            stage.board("ada", doing)
        stage.wait(14)
        told.append(stage.play_all())
    assert told == [["Ada is on this: Fixing the login test"], [], ["Ada is on this: Writing docs"], []]
    assert stage.turns("ada") == []


def test_an_update_gives_way_to_a_say_and_is_never_repeated():
    stage = working()
    stage.reply_to("Updates only when something happens.")
    stage.board("ada", "Deploying")
    stage.wait(3)
    assert "Deploying" in stage.on_air.text
    stage.say("ada", "Listen to me.")
    assert stage.play_all() == ["Listen to me."]
    stage.board("ada", "Watching the logs")
    stage.wait(55)
    assert stage.play_all() == []
    stage.board("ada", "Cleaning up")
    stage.wait(6)
    assert stage.play_all() == ["Ada is on this: Cleaning up"]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How often should the job run? I suggest hourly.", "Every five minutes."),
        ("Tell me how often to poll.", "Every five minutes."),
        ("What should I change on the pricing page?", "Make the cards bigger."),
        ("Did the lock file change?", "No updates."),
        ("Which column should I sort by?", "Status."),
    ],
)
def test_an_answer_to_an_agent_is_the_agents_even_if_it_sounds_like_a_command(question, answer):
    stage = working()
    stage.say("ada", question)
    stage.play(10)
    assert stage.reply_to(answer) == ""
    assert (stage.turns("ada"), stage.meant_for()) == ([answer], ["ada"])


def test_a_command_only_pauses_an_agents_say():
    stage = working()
    seq = stage.say("ada", "This is a long report about the build.")
    stage.play(7)
    stage.talk("Open the board.")
    assert stage.on_air.start == 7
    stage.play_all()
    assert stage.states("ada", seq) == ["queued", "requeued", "spoken"]


def test_with_updates_off_no_status_is_requested():
    stage = working("de")
    assert stage.reply_to("Updates aus.") == "Keine Updates."
    stage.talk("Was macht er gerade?")
    assert stage.received("ada", "operator.status_request") == []


def test_both_languages_have_every_phrase():
    english, german = phrases_for("en"), phrases_for("de")
    assert (english._says.keys(), english._hears.keys()) == (german._says.keys(), german._hears.keys())
