"""Money in a call. A second of speech costs 100, whoever speaks."""

from hypothesis import given
from hypothesis import strategies as st

from calls.room.packets import HumanState
from calls.room.purse import Funds, Tariff
from calls.room.roster import Person
from tests.room.stage import Stage

GOODBYE = "Your credit is used up. Goodbye."


class PaidStage(Stage):
    def __init__(self, covered, eur_per_usd=None, **funds):
        super().__init__("Ada")
        self.play_all()
        self.tariff = Tariff(self.cost, 200, eur_per_usd, "/usage")
        self.room.airtime.start()
        self.fund(covered, **funds)

    def cost(self):
        airtime = self.room.airtime
        airtime.count()
        return -(-(airtime.heard_ms + airtime.spoken_ms) // 10)

    def fund(self, covered, **funds):
        self.room.purse.fund(self.tariff, Funds(covered, "no_credit", **funds))
        self.settle()

    def talk_for(self, seconds):
        self.begin_talking()
        self.wait(seconds)
        if not self.room.ended:
            self.room.turns.voice_ended("me", "Carry on.", {})
            self.settle()


def test_only_speech_costs_and_silence_sends_nothing():
    stage = PaidStage(10**6, eur_per_usd=0.5)
    stage.wait(20)
    assert stage.received("me", "cost") == []
    stage.talk_for(2)
    stage.say("ada", "A long answer.")
    stage.wait(1)  # nothing sounds yet
    stage.play(2)
    stage.wait(1)
    stage.play_out()
    stage.wait(20)
    assert (stage.room.airtime.heard_ms, stage.room.airtime.spoken_ms) == (2000, 1000)
    assert [cost["usd"] for cost in stage.received("ada", "cost")] == [0.0001, 0.0002, 0.0003]
    stage.room.people.joined(Person("guest", "Guest", is_guest=True))
    stage.settle()
    assert stage.received("guest", "cost") == [{"usd": 0.0003, "eur": 0.00015, "mode": "pipeline"}]


def test_one_notice_comes_when_five_minutes_are_left():
    stage = PaidStage(10**6, left=36_000, free=10_000, wallet=26_000)
    stage.talk_for(50)
    assert stage.received("me", "operator.notice") == []
    stage.talk_for(60)
    (notice,) = stage.received("ada", "operator.notice")
    assert (notice["kind"], notice["minutes_left"], notice["topup_url"]) == ("low_balance", 5, "/usage")
    assert (notice["free_usd"], notice["balance_usd"], notice["balance_eur"]) == (0.0035, 0.026, None)
    stage.wait(1)
    assert stage.play_all() == [notice["text"]]


def test_the_goodbye_is_spoken_over_everyone_and_then_the_call_ends():
    stage = PaidStage(2000)
    stage.begin_talking()
    waiting = stage.say("ada", "Never heard.")
    stage.wait(5)
    assert stage.on_air.text == GOODBYE
    assert stage.states("ada", waiting)[-1] == "dropped:call_ended"
    stage.play(4)
    stage.talk("Stop.")
    stage.say("ada", "But listen!", urgent=True)
    stage.room.people.set_state("me", HumanState(False, True, False))
    assert stage.play_all() == [GOODBYE]
    assert stage.room.ended == "no_credit"


def test_more_money_in_time_keeps_the_call_going():
    stage = PaidStage(2000)
    stage.talk_for(3)
    stage.fund(10**6)
    stage.talk_for(60)
    assert (stage.room.ended, stage.on_air) == (None, None)


def test_a_call_whose_money_is_taken_away_still_says_goodbye():
    stage = PaidStage(10**6)
    stage.fund(0)
    stage.wait(1)
    assert stage.on_air.text == GOODBYE
    stage.wait(10)  # it never sounds
    assert stage.room.ended == "no_credit"


@given(st.integers(0, 5000), st.lists(st.tuples(st.sampled_from(["begin", "end", "say", "sound"]), st.floats(0, 30))))
def test_a_call_never_costs_more_than_was_reserved(covered, steps):
    stage = PaidStage(covered)
    for step, seconds in steps:
        if stage.room.ended:
            break
        {
            "begin": stage.begin_talking,
            "end": lambda: stage.talk("Go on."),
            "say": lambda: stage.say("ada", "Some words to say.", "overwrite"),
            "sound": lambda: stage.play(1),
        }[step]()
        stage.wait(seconds)
    assert stage.cost() <= covered
