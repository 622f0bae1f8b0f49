"""A room: its parts, and what happens between them.

Whoever runs it calls `advance` with the time, then any of the inputs, then `settle` for the effects.
"""

import itertools

from calls.room.clock import Clock
from calls.room.effects import Dismiss, Effect, End, Keep, Outbox
from calls.room.floor import Floor, OpenTurn
from calls.room.packets import CallEnd, Hearing, Notice, Transcript
from calls.room.phrases import phrases_for
from calls.room.queue import Mode, SayQueue
from calls.room.roster import Operator, Person, Roster
from calls.room.say import Say, SayReports

EMPTY_ROOM_S = 120
DROPPED_WITH_OPERATOR_S = 300
UNANNOUNCED_S = 3
STREAM_GONE_S = 60
SOUND_CHECK_CHARS = 300
CUT_IN_WORDS = 12


class Room:
    def __init__(self, language: str, now: float) -> None:
        self.language = language
        self.phrases = phrases_for(language)
        self.clock, self.outbox = Clock(now), Outbox()
        self.roster = Roster(self.outbox)
        self.floor = Floor(self.clock)
        self.says = SayQueue(self.clock, self.outbox, SayReports(self.clock, self.outbox, self.roster))
        self.strict = False  # Delta adds nothing of its own
        self.ended: str | None = None
        self._say_numbers = itertools.count(1)
        self._told: set[str] = set()

    def advance(self, now: float, heard_chars: int = 0) -> None:
        self.says.progress(heard_chars)
        self.clock.advance(now)

    def settle(self) -> list[Effect]:
        self.says.play_next(floor_is_free=self.floor.is_free and bool(self.roster.people))
        return self.outbox.take()

    def end(self, reason: str) -> None:
        if not self.ended:
            self.ended = reason
            self.clock.stop()
            self.says.drop("call_ended")
            self.outbox.send(CallEnd(reason), self.roster.operators)
            self.outbox.add(End(reason))

    # People

    def person_joined(self, person: Person) -> None:
        self.clock.cancel("empty")
        self.roster.add(person)
        if self._first_time("greeting") and not self.roster.operators:
            self._delta_says("greeting")

    def person_dropped(self, identity: str) -> None:
        self.floor.give_up(identity)
        if len(self.roster.people) == 1:
            self.says.pause()
            wait_s = DROPPED_WITH_OPERATOR_S if self.roster.operators else EMPTY_ROOM_S
            self.clock.after(wait_s, "empty", lambda: self.end("idle_no_human"))
        self.roster.remove(identity)
        self._resume()

    def voice_began(self, identity: str) -> None:
        self.says.pause()
        self.floor.take(identity)
        self.outbox.send(Hearing(identity, "voice"), self.roster.people)

    def caption(self, identity: str, text: str) -> None:
        if turn := self.floor.turns.get(identity):
            line = Transcript(turn.id, "user", text, turn.began_at, self.roster.people[identity].name, final=False)
            self.outbox.send(line, self.roster.people)

    def voice_ended(self, identity: str, text: str, timings_ms: dict[str, int]) -> None:
        turn, over_a_say = self.floor.give_up(identity), self.says.paused is not None
        if over_a_say and self.phrases.match("hum", text):
            text = ""
        self.outbox.send(Hearing(identity, "words" if text else "nothing"), self.roster.people)
        # "Okay" may be a nod or an answer, so the say goes on and the agent hears it too.
        if not text or (over_a_say and self.phrases.match("nod", text)):
            self._resume()
            cut = None
        else:
            cut = self.says.barge_in()
        if text:
            self._deliver(identity, turn, text, cut, timings_ms)

    def typed(self, identity: str, text: str) -> None:
        self._deliver(identity, self.floor.new_turn(), text, self.says.barge_in(), {})

    def _resume(self) -> None:
        if self.floor.is_free:
            self.says.resume()

    def _deliver(self, identity: str, turn: OpenTurn, text: str, cut: Say | None, timings_ms: dict[str, int]) -> None:
        annotated = f"{cut_in_mark(cut)} {text}" if cut and cut.owner else None
        line = Transcript(turn.id, "user", text, turn.began_at, self.roster.people[identity].name, annotated=annotated)
        self.outbox.send(line, self.roster.everyone)
        self.outbox.add(Keep(line, timings_ms))
        self.floor.await_answer()
        if not self.roster.operators:
            self.says.withdraw(None)
            self._delta_says("sound_check", text=text[:SOUND_CHECK_CHARS])
            if self._first_time("how_to_invite"):
                self._delta_says("how_to_invite")

    # Operators

    def operator_joined(self, operator: Operator) -> None:
        for timer in ("idle", "stream"):
            self.clock.cancel((timer, operator.identity))
        if operator.identity not in self.roster.operators:
            self.says.withdraw(None)
            self.clock.after(
                UNANNOUNCED_S, ("announce", operator.identity), lambda: self._delta_says("joined", label=operator.label)
            )
        self.roster.add(operator)
        self.operator_active(operator.identity)

    def operator_active(self, identity: str, for_s: float = 0) -> None:
        if limit_s := self.roster.operators[identity].idle_timeout_s:
            self.clock.after(for_s + limit_s, ("idle", identity), lambda: self.operator_left(identity, "idle_timeout"))

    def operator_streaming(self, identity: str, for_s: float) -> None:
        """A client that has used the event stream and then stays away has died."""
        gone_s = for_s + STREAM_GONE_S
        self.clock.after(gone_s, ("stream", identity), lambda: self.operator_left(identity, "idle_timeout"))

    def operator_left(self, identity: str, reason: str) -> None:
        """Its says are still spoken: the last is usually its goodbye."""
        label = self.roster.operators[identity].label
        for timer in ("announce", "idle", "stream"):
            self.clock.cancel((timer, identity))
        self.roster.remove(identity)
        self.outbox.add(Dismiss(identity, reason))
        if not any(say.owner == identity for say in self.says.unfinished):
            self._delta_says("left", label=label)
        self.strict = self.strict and bool(self.roster.operators)

    def say(self, identity: str, seq: int | str, text: str, mode: Mode = "append", *, urgent: bool = False) -> None:
        self.clock.cancel(("announce", identity))
        label = self.roster.operators[identity].label
        say = Say(self._say_id(), text, self.language, label, identity, seq, urgent, timings_ms=self.floor.answered())
        self.says.add(say, mode)

    # Trouble

    def trouble(self, kind: str, *, cause: str = "", aloud: bool = False) -> None:
        self.outbox.send(Notice(kind, f"{self.phrases.line(kind)} {cause}".strip()), self.roster.everyone)
        if aloud and self._first_time(kind):
            self.says.add(Say(self._say_id(), self.phrases.line(kind), self.phrases.language, fixed=True))

    def _delta_says(self, name: str, **fields: str) -> None:
        if not (self.strict or self.ended):
            text = self.phrases.line(name, **fields)
            self.says.add(Say(self._say_id(), text, self.phrases.language, fixed=not fields))

    def _say_id(self) -> str:
        return f"say-{next(self._say_numbers)}"

    def _first_time(self, name: str) -> bool:
        first = name not in self._told
        self._told.add(name)
        return first


def cut_in_mark(say: Say) -> str:
    last_words = " ".join(say.text[: say.heard].split()[-CUT_IN_WORDS:])
    return f'[cut in on {say.seq} after "{last_words}"]' if last_words else f"[cut in before {say.seq}]"
