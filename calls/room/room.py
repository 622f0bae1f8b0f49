"""A room is its parts, wired together.

Whoever runs it calls `advance` with the time, then any of the parts' inputs, then `settle` for the effects.
"""

from calls.room.addressing import Addressing
from calls.room.airtime import Airtime
from calls.room.clock import Clock
from calls.room.decisions import Decisions
from calls.room.delta.answers import Answers
from calls.room.delta.arranging import Arranging
from calls.room.delta.catching_up import CatchingUp
from calls.room.delta.deciding import Deciding
from calls.room.delta.delta import Delta
from calls.room.delta.updates import Updates
from calls.room.delta.voice import DeltaVoice
from calls.room.effects import Effect, End, Outbox
from calls.room.floor import Floor
from calls.room.operators import Operators
from calls.room.packets import CallEnd, Heartbeat, Notice
from calls.room.people import People
from calls.room.phrases import phrases_for
from calls.room.purse import Purse
from calls.room.queue import SayQueue
from calls.room.roster import Roster
from calls.room.say import SayReports
from calls.room.screen import Screen
from calls.room.turns import Turns
from calls.room.work import Works

HEARTBEAT_S = 30


class Room:
    def __init__(self, name: str, language: str, now: float, *, solo: bool = True) -> None:
        self.name, self.language = name, language
        self.persona = ""
        self.ended: str | None = None

        phrases = self.phrases = phrases_for(language)
        clock, outbox = self.clock, self.outbox = Clock(now), Outbox()
        roster = self.roster = Roster(outbox)
        floor = self.floor = Floor(clock, roster)
        addressing = Addressing(roster, floor, phrases)
        says = self.says = SayQueue(clock, outbox, floor, SayReports(clock, outbox, roster, addressing))
        works = self.works = Works(clock, outbox, roster)
        decisions = self.decisions = Decisions(clock, outbox, roster)
        screen = self.screen = Screen(clock, outbox, roster)

        voice = self.delta = DeltaVoice(phrases, says)
        deciding = Deciding(clock, decisions, voice)
        updates = Updates(clock, outbox, floor, says, works, voice)
        answers = Answers(clock, roster, works, decisions, addressing, voice)
        delta = Delta(voice, floor, says, deciding, Arranging(clock, screen, works, voice), updates, answers)
        catching_up = CatchingUp(clock, says, works, deciding, voice)
        works.on_board = [updates.board_changed, lambda work: decisions.owner_acted(work.operator.identity)]

        self.operators = Operators(language, solo, clock, outbox, roster, floor, says, works, decisions, voice)
        self.turns = Turns(outbox, roster, floor, says, addressing, self.operators, delta)
        self.airtime = Airtime(clock, floor, says)
        self.purse = Purse(clock, outbox, roster, floor, says, voice, self.end)
        replays = [self.purse.replay, works.replay, screen.replay, decisions.replay]
        self.people = People(clock, outbox, roster, floor, says, self.turns, voice, catching_up, replays, self.end)
        clock.after(HEARTBEAT_S, "heartbeat", self._beat)

    def advance(self, now: float, heard_chars: int = 0) -> None:
        self.says.progress(heard_chars)
        self.clock.advance(now)
        self.airtime.count()

    def settle(self) -> list[Effect]:
        if not self.ended:
            self.says.play_next()
        return self.outbox.take()

    def end(self, reason: str) -> None:
        if not self.ended:
            self.ended = reason
            self.airtime.stop()
            self.purse.tell_cost()
            self.says.drop("call_ended")
            self.clock.stop()
            self.outbox.send(CallEnd(reason), self.roster.operators)
            self.outbox.add(End(reason))

    def trouble(self, kind: str, *, cause: str = "", aloud: bool = False) -> None:
        self.outbox.send(Notice(kind, f"{self.phrases.line(kind)} {cause}".strip()), self.roster.everyone)
        if aloud:
            self.delta.once(kind, even_if_strict=True)

    def _beat(self) -> None:
        self.outbox.send(Heartbeat(self.clock.now, self.name), self.roster.everyone)
        self.clock.after(HEARTBEAT_S, "heartbeat", self._beat)
