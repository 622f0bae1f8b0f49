"""Random histories of a room. The stage itself fails as soon as two voices overlap."""

import contextlib

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from calls.room.memory import RoomMemory, remember, restore
from calls.room.packets import HumanState
from calls.room.roster import LISTENING, Operator, Person
from tests.room.stage import Stage
from voicehook.refusal import Refusal

MEMORY = TypeAdapter(RoomMemory)
OPERATORS = st.sampled_from(["ada", "bob"])
PEOPLE = st.sampled_from(["me", "guest"])
WORDS = ["Go ahead.", "Okay.", "Stop.", "Bob, over to you.", "Status?", "Yes for number one.", "Every 15 seconds."]
FINAL = ("spoken", "replaced", "dropped", "interrupted")


def is_final(state):
    return state.startswith(FINAL) and state != "interrupted:no_user_speech"


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stage = Stage("Ada", "Bob")
        self.room = self.stage.room
        self.owners = {}
        self.turns = []
        self.questions = []

    def is_in(self, who):
        return who in self.room.roster.everyone and not self.room.ended

    def others_says(self, who):
        return {say.id for say in self.room.says.unfinished if say.owner not in (who, None) and not say.is_heard_out}

    @rule(who=OPERATORS, mode=st.sampled_from(["append", "overwrite", "revise"]), urgent=st.booleans())
    def say(self, who, mode, urgent):
        if self.is_in(who):
            untouchable = self.others_says(who)
            with contextlib.suppress(Refusal):
                self.owners[self.stage.say(who, "First sentence here. Then a question?", mode, urgent=urgent)] = who
            assert untouchable <= self.others_says(who)

    @rule(who=OPERATORS)
    def withdraw(self, who):
        untouchable = self.others_says(who)
        self.room.says.withdraw(who)
        assert untouchable <= self.others_says(who)

    @rule(who=OPERATORS)
    def operator_comes_or_goes(self, who):
        if self.is_in(who):
            self.room.operators.left(who, "left")
        elif not self.room.ended:
            with contextlib.suppress(Refusal):
                self.room.operators.joined(Operator(who, who.title()))

    @rule(who=PEOPLE)
    def person_comes_or_goes(self, who):
        if self.is_in(who):
            self.room.people.left(who)
        elif not self.room.ended:
            self.room.people.joined(Person(who, who))

    @rule(who=PEOPLE, speaker_muted=st.booleans())
    def listen_or_not(self, who, speaker_muted):
        if self.is_in(who):
            self.room.people.set_state(who, HumanState(mic_muted=False, speaker_muted=speaker_muted, away=False))

    @rule(who=OPERATORS, doing=st.sampled_from(["", "Building", "Testing"]))
    def update_board(self, who, doing):
        if self.is_in(who):
            others = {other: dict(work.boards) for other, work in self.room.works.of.items() if other != who}
            self.stage.board(who, doing)
            assert all(self.room.works.of[other].boards == boards for other, boards in others.items())

    @rule(who=OPERATORS)
    def ask(self, who):
        if self.is_in(who):
            with contextlib.suppress(Refusal):
                self.questions.append(self.stage.ask(who, "Ship it?"))

    @precondition(lambda self: self.questions)
    @rule(who=OPERATORS, data=st.data(), change=st.sampled_from([{"state": "deleted"}, {"question": "Really?"}]))
    def change_question(self, who, data, change):
        question = data.draw(st.sampled_from(self.questions))
        with contextlib.suppress(Refusal):
            self.room.decisions.change(who, question.id, **change)
            assert who == question.owner

    @rule(who=PEOPLE)
    def begin_talking(self, who):
        if self.is_in(who):
            self.room.turns.voice_began(who)

    @rule(who=PEOPLE, kind=st.sampled_from(["noise", "spoken", "typed"]), words=st.sampled_from(WORDS))
    def end_turn(self, who, kind, words):
        if not self.is_in(who):
            return
        text = "" if kind == "noise" else words
        if kind == "typed":
            self.room.turns.typed(who, text)
        else:
            self.stage.talk(text, who)
        self.turns += [text] if text else []

    @precondition(lambda self: self.stage.on_air)
    @rule(chars=st.integers(0, 45))
    def play_some(self, chars):
        self.stage.play(chars)

    @precondition(lambda self: self.stage.on_air)
    @rule(fails=st.booleans())
    def finish_playing(self, fails):
        self.room.says.voice_failed() if fails else self.stage.play_out()

    @rule(seconds=st.sampled_from([0.5, 4, 11, 130]))
    def wait(self, seconds):
        self.stage.wait(seconds)

    @invariant()
    def nothing_plays_over_a_person_and_nothing_waits_in_silence(self):
        self.stage.settle()
        says, may_speak = self.room.says, self.room.floor.is_free and self.room.roster.has_listeners
        if self.stage.on_air:
            assert may_speak
        elif may_speak and says.unfinished:
            assert self.room.clock.is_set("answer")

    def check_that_a_revived_room_goes_on(self):
        memory = MEMORY.validate_python(from_json(to_json(remember(self.room))))
        revived = Stage(before=lambda room: restore(room, memory, numbered_after=1000, empty_since=room.clock.now))
        assert revived.room.decisions.open == self.room.decisions.open
        owed = [say for say in self.room.says.unfinished if say.owner in self.room.roster.operators]
        revived.room.people.set_state("me", LISTENING)
        revived.wait(4)
        revived.room.end("hangup")
        revived.settle()
        assert all(is_final(revived.states(say.owner, say.seq)[-1]) for say in owed)

    def teardown(self):
        self.check_that_a_revived_room_goes_on()
        self.room.end("hangup")
        self.stage.settle()
        for seq, owner in self.owners.items():
            states = self.stage.states(owner, seq)
            assert [is_final(state) for state in states] == [False] * (len(states) - 1) + [True]
            assert not self.stage.states({"ada": "bob", "bob": "ada"}[owner], seq)
        for who in ("ada", "bob"):
            answered = {verdict["id"] for verdict in self.stage.received(who, "operator.decision")}
            assert answered <= {question.id for question in self.questions if question.owner == who}
        assert [line.text for line in self.stage.record if line.role == "user"] == self.turns
        assert len({line.id for line in self.stage.record}) == len(self.stage.record)


TestHistories = Histories.TestCase
TestHistories.settings = settings(max_examples=200, stateful_step_count=40)
