"""A room is its parts, wired together.

Whoever runs it calls `advance` with the time, then any of the parts' inputs, then `settle` for the effects.
"""

from calls.room.addressing import Addressing
from calls.room.airtime import Airtime
from calls.room.clock import Clock
from calls.room.conversing.asking import Asking
from calls.room.conversing.conversing import Conversing
from calls.room.conversing.directory import Directory
from calls.room.conversing.hold import Hold
from calls.room.conversing.partner import Partner
from calls.room.conversing.progress import Progress
from calls.room.conversing.words import Words
from calls.room.decision import Answer
from calls.room.decisions import Decisions
from calls.room.delta.answers import Answers
from calls.room.delta.arranging import Arranging
from calls.room.delta.catching_up import CatchingUp
from calls.room.delta.consulting import Consulting
from calls.room.delta.deciding import Deciding
from calls.room.delta.delta import Delta
from calls.room.delta.prompts import Brief
from calls.room.delta.thinking import Thinking
from calls.room.delta.updates import Updates
from calls.room.delta.voice import DeltaVoice
from calls.room.effects import Effect, End, Outbox
from calls.room.floor import Floor
from calls.room.keypad import Keypad
from calls.room.operators import Operators
from calls.room.packets import CallEnd, CallMode, Heartbeat, Notice
from calls.room.parting import Parting
from calls.room.people import People
from calls.room.phrases import phrases_for
from calls.room.purse import Purse
from calls.room.queue import SayQueue
from calls.room.roster import Person, Roster
from calls.room.say import SayReports
from calls.room.screen import Screen
from calls.room.third_party import DiscreetVoice, Representative, ThirdPartyTurns
from calls.room.time_limit import TimeLimit
from calls.room.turns import Turns
from calls.room.voices import Voices
from calls.room.work import Works

HEARTBEAT_S = 30
QUIET_CHECK_S = 0.25


class Room:
    def __init__(
        self,
        name: str,
        language: str,
        now: float,
        *,
        solo: bool = True,
        seat: int = 0,
        mode: CallMode = "pipeline",
        by_telephone: bool = False,
        brief: Brief | None = None,
    ) -> None:
        self.name, self.language = name, language
        self.persona = ""
        self.ended: str | None = None

        phrases = self.phrases = phrases_for(
            language, "third_party" if brief else "telephone" if by_telephone else "page"
        )
        clock, outbox = self.clock, self.outbox = Clock(now), Outbox()
        roster = self.roster = Roster(outbox)
        floor = self.floor = Floor(clock, roster)
        addressing = Addressing(roster, floor, phrases)
        says = self.says = SayQueue(clock, outbox, floor, SayReports(clock, outbox, roster, addressing, mode))
        works = self.works = Works(clock, outbox, roster)
        decisions = self.decisions = Decisions(clock, outbox, roster)
        screen = self.screen = Screen(clock, outbox, roster)

        discreet = DiscreetVoice(phrases, says, seat=seat, mode=mode, brief=brief) if brief else None
        voice = self.delta = discreet or DeltaVoice(phrases, says, seat=seat, mode=mode)
        thinking = self.thinking = Thinking(language, clock, outbox, says, voice, self._model_failed)
        voice.on_remarks_dropped = thinking.drop_answers
        deciding = Deciding(clock, decisions, voice)
        updates = Updates(clock, outbox, floor, says, works, voice)
        answers = Answers(clock, roster, works, decisions, addressing, voice)
        delta = Delta(voice, floor, says, deciding, Arranging(clock, screen, works, voice), updates, answers)
        catching_up = CatchingUp(clock, says, works, deciding, voice)
        works.on_board = [updates.board_changed, lambda work: decisions.owner_acted(work.operator.identity)]

        self.operators = Operators(language, solo, seat, clock, outbox, roster, floor, says, works, decisions, voice)
        parting = self._parting = Parting(clock, floor, says, voice, self.end)
        self.time_limit = TimeLimit(clock, says, voice, self.trouble, self.end)

        partner = Partner(outbox, roster, floor, says, works, self.operators, voice, thinking)
        words = Words(clock, outbox, roster, floor, voice)
        asking = Asking(clock, outbox, roster, floor, says, voice, words, thinking)
        directory = Directory(outbox, roster, voice, partner, asking)
        progress = Progress(clock, voice)
        hold = Hold(clock, outbox, roster, floor, says, works, decisions, voice, parting, partner, asking, progress)
        self.conversing = Conversing(clock, roster, floor, voice, self.end, partner, words, asking, directory, hold)

        self.consulting = Consulting(
            clock, roster, floor, says, works, decisions, self.conversing, voice, thinking, lambda: self.persona
        )
        self.voices = Voices(outbox, roster)
        hearers = (addressing, self.operators, delta, self.conversing, self.consulting, self.voices)
        self.representative: Representative | None = None
        if discreet:
            self.representative = Representative(clock, roster, floor, says, discreet, thinking, parting, self.end)
            self.turns: Turns = ThirdPartyTurns(
                outbox, roster, floor, says, *hearers, representative=self.representative
            )
        else:
            self.turns = Turns(outbox, roster, floor, says, *hearers)
        self.keypad = Keypad(roster, says, voice, asking, decisions, self.turns)
        self.airtime = Airtime(clock, floor, says)
        self.purse = Purse(clock, outbox, roster, floor, says, voice, parting, self.end)
        replays = [self.purse.replay, works.replay, screen.replay, self.replay_decisions]
        self.people = People(
            clock,
            outbox,
            roster,
            floor,
            says,
            self.turns,
            voice,
            catching_up,
            replays,
            self.end,
            self.conversing.owner_gone,
        )
        clock.after(HEARTBEAT_S, "heartbeat", self._beat)

    def advance(self, now: float, heard_chars: int = 0) -> None:
        self.says.progress(heard_chars)
        self.clock.advance(now)
        self.airtime.count()

    def settle(self) -> list[Effect]:
        for step in (
            self.thinking.step,
            self.conversing.step,
            *([self.representative.step] if self.representative else []),
            self._parting.step,
            self.says.play_next,
            self.voices.step,
        ):
            if not self.ended:
                step()
        effects = self.outbox.take()
        (self.representative or self.consulting).overhear(effects)
        return effects

    def end(self, reason: str) -> None:
        if not self.ended:
            self.ended = reason
            self.conversing.owner_gone()
            self.airtime.stop()
            self.purse.tell_cost()
            self.says.drop("call_ended")
            self.clock.stop()
            self.outbox.send(CallEnd(reason), self.roster.operators)
            self.outbox.add(End(reason))

    def click(self, person: Person, decision_id: str, answer: Answer, revision: int | None) -> None:
        """The page shows the call's own decisions and other waiting questions alike."""
        if decision_id in self.conversing.asking.open:
            self.conversing.asking.click(person, decision_id, answer)
        else:
            self.decisions.answer(person, decision_id, answer, revision)

    def replay_decisions(self, identity: str) -> None:
        self.decisions.replay(identity)
        self.conversing.replay(identity)

    def trouble(self, kind: str, *, cause: str = "", aloud: bool = False) -> None:
        self.outbox.send(Notice(kind, f"{self.phrases.line(kind)} {cause}".strip()), self.roster.everyone)
        if aloud:
            self.delta.once(kind, even_if_strict=True)

    def mention(self, line: str) -> None:
        """Once, and when nobody is talking, for the end of a turn would drop it."""
        if self.floor.is_free and not self.says.unfinished:
            self.delta.once(line, even_if_strict=True)
        else:
            self.clock.after(QUIET_CHECK_S, f"mention {line}", lambda: self.mention(line))

    def _model_failed(self, cause: str) -> None:
        self.trouble("model_failed", cause=cause)
        self.mention("model_failed")

    def _beat(self) -> None:
        self.outbox.send(Heartbeat(self.clock.now, self.name), self.roster.everyone)
        self.clock.after(HEARTBEAT_S, "heartbeat", self._beat)
