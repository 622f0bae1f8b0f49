import pytest

from calls.room.effects import Prepare
from calls.room.queue import MOST_WAITING, STALL_S
from tests.room.stage import Stage
from voicehook.refusal import Refusal

REPORT = "The build passed. Now I am deploying it to the staging server."


@pytest.fixture
def stage():
    return Stage("Ada", "Bob")


def test_says_are_spoken_in_order_and_the_next_is_prepared_meanwhile(stage):
    for who, text in [("ada", "One."), ("bob", "Two."), ("ada", "Three.")]:
        stage.say(who, text)
    assert [effect.script.text for effect in stage.effects if isinstance(effect, Prepare)] == ["Two."]
    assert stage.play_all() == ["One.", "Two.", "Three."]
    assert stage.states("bob", 2) == ["queued", "spoken"]
    assert stage.states("ada", 2) == []


def test_a_say_waits_for_the_end_of_a_turn(stage):
    stage.begin_talking()
    stage.say("ada", "An answer to something older.")
    assert stage.on_air is None
    stage.talk("And one more thing.")
    assert stage.on_air


def test_words_end_a_say_at_what_was_heard(stage):
    seq = stage.say("ada", REPORT)
    stage.play(len("The build passed. Now I"))
    stage.begin_talking()
    assert stage.on_air is None
    stage.talk("Not staging!")
    assert stage.states("ada", seq) == ["queued", "interrupted:barge_in"]
    cut, _ = stage.record
    assert (cut.text, cut.unspoken) == ("The build passed. Now I", "am deploying it to the staging server.")
    assert (
        stage.received("ada", "transcript")[-1]["annotated"]
        == '[cut in on 1 after "The build passed. Now I"] Not staging!'
    )


@pytest.mark.parametrize(("sound", "delivered"), [("", []), ("Mm-hmm.", []), ("Uh-huh", []), ("Okay.", ["Okay."])])
def test_noise_or_a_nod_only_pauses_a_say(stage, sound, delivered):
    seq = stage.say("ada", REPORT)
    stage.play(23)
    stage.talk(sound)
    assert stage.on_air.start == 23
    stage.play_out()
    assert stage.states("ada", seq) == ["queued", "interrupted:no_user_speech", "requeued", "spoken"]
    assert stage.turns("ada") == delivered


def test_a_hum_in_silence_may_be_an_answer(stage):
    stage.talk("Mm-hmm.")
    assert stage.turns("ada") == ["Mm-hmm."]


def test_a_short_rest_is_resumed_with_its_sentence(stage):
    stage.say("ada", REPORT)
    stage.play(REPORT.index(" server"))
    stage.talk("")
    assert REPORT[stage.on_air.start :].startswith("Now I am")


def test_a_say_that_noise_keeps_cutting_is_given_up(stage):
    seq = stage.say("ada", REPORT)
    for _ in range(4):
        stage.talk("")
    assert stage.states("ada", seq)[-1] == "interrupted:barge_in"


def test_a_cut_after_the_last_word_is_no_cut(stage):
    seq = stage.say("ada", "Shall I deploy? 🚀")
    stage.play(len("Shall I deploy?"))
    stage.talk("Yeah.")
    assert stage.states("ada", seq) == ["queued", "spoken"]
    assert "annotated" not in stage.received("ada", "transcript")[-1]


@pytest.mark.parametrize("mode", ["overwrite", "revise"])
def test_overwriting_takes_the_place_of_own_says_that_have_not_started(stage, mode):
    for who, text in [("ada", "Playing."), ("ada", "Old."), ("bob", "Other."), ("ada", "Older.")]:
        stage.say(who, text)
    stage.say("ada", "New.", mode)
    assert stage.play_all() == ["Playing.", "New.", "Other."]
    revisions = [(r["unspoken"], r["new"]) for r in stage.received("ada", "operator.revise")]
    assert revisions == ([(["Old.", "Older."], "New.")] if mode == "revise" else [])


def test_an_urgent_say_cuts_in_and_the_other_goes_on_after_it(stage):
    stage.say("ada", REPORT)
    stage.play(17)
    stage.say("bob", "Production is down!", urgent=True)
    assert stage.play_out() == "Production is down!"
    assert (stage.on_air.text, stage.on_air.start) == (REPORT, 17)


def test_an_operator_can_withdraw_only_its_own_says(stage):
    stage.say("ada", REPORT)
    stage.say("bob", "Mine.")
    stage.say("ada", "More.")
    stage.play(17)
    stage.room.says.withdraw("ada")
    assert stage.play_all() == ["Mine."]
    assert [stage.states("ada", 1)[-1], stage.states("ada", 3)[-1]] == ["interrupted", "replaced"]
    assert stage.received("ada", "operator.revise")[0]["unspoken"] == [REPORT[18:], "More."]


def test_a_say_that_makes_no_sound_is_tried_twice_and_then_lets_the_next_through(stage):
    seq = stage.say("ada", "Stuck.")
    stage.say("bob", "Next.")
    stage.wait(STALL_S)
    stage.wait(STALL_S)
    assert stage.states("ada", seq) == ["queued", "no_audio:no_audio", "no_audio:no_audio", "dropped:no_audio"]
    assert stage.on_air.text == "Next."


def test_a_long_say_plays_for_as_long_as_it_makes_progress(stage):
    seq = stage.say("ada", REPORT)
    for chars in range(3, 40, 4):
        stage.wait(STALL_S - 1)
        stage.play(chars)
    assert stage.on_air
    stage.wait(STALL_S)
    assert stage.states("ada", seq)[-1] == "interrupted:max_duration"


def test_one_operators_full_queue_does_not_refuse_another(stage):
    for _ in range(MOST_WAITING + 1):
        stage.say("ada", "More.")
    with pytest.raises(Refusal, match="waiting"):
        stage.say("ada", "Too many.")
    assert stage.states("bob", stage.say("bob", "Me too.")) == ["queued"]
