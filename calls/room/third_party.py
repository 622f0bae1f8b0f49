"""A call made on the owner's behalf. Whoever answers is only ever listened to: nothing that they say is a command."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from calls.room.clock import Clock
from calls.room.delta import prompts
from calls.room.delta.prompts import Brief, Role
from calls.room.delta.thinking import PATIENT_S, Thinking
from calls.room.delta.voice import DeltaVoice, sentences
from calls.room.effects import Effect, Keep
from calls.room.floor import Floor
from calls.room.packets import Transcript
from calls.room.parting import Parting
from calls.room.queue import SayQueue
from calls.room.roster import Person, Roster
from calls.room.say import Say
from calls.room.turns import Turns

MOST_INTRODUCTIONS = 3
REMEMBERED_LINES = 40
# The quiet that ends the call: after a goodbye, with nobody to answer for the owner, and otherwise.
AFTER_GOODBYE_S, UNATTENDED_S, QUIET_S = 2, 15, 60
LOOK_EVERY_S = 0.5


@dataclass(kw_only=True)
class DiscreetVoice(DeltaVoice):
    """Delta's own remarks are for the owner: who has joined, what is on a board, how a decision went."""

    brief: Brief
    introductions: list[Say] = field(default_factory=list)

    def speak(self, text: str, *, even_if_strict: bool = False, **manner: Any) -> Say | None:
        return super().speak(text, even_if_strict=True, **manner) if even_if_strict else None

    def drop_remarks(self) -> None:
        """An agent usually joins during the introduction, which must not start again for that."""
        self._says.take_back(lambda say: not say.owner and say not in self.introductions)
        self.on_remarks_dropped()


@dataclass
class Representative:
    """Says first that this is an automated assistant. Then an operator speaks, or else Delta's model."""

    _clock: Clock
    _roster: Roster
    _floor: Floor
    _says: SayQueue
    _voice: DiscreetVoice
    _thinking: Thinking
    _parting: Parting
    _end: Callable[[str], None]
    _history: deque[tuple[Role, str]] = field(default_factory=lambda: deque(maxlen=REMEMBERED_LINES))
    _has_begun: bool = False
    _has_had_operator: bool = False
    _has_said_goodbye: bool = False
    _active_at: float = 0

    @property
    def brief(self) -> Brief:
        return self._voice.brief

    @property
    def is_introduced(self) -> bool:
        """In live mode the carrier has said it, because the model may put things in its own words."""
        return self._voice.mode == "live" or any(say.is_heard_out for say in self._voice.introductions)

    def step(self) -> None:
        if not self._roster.people:
            return
        if not self.is_introduced:
            self._introduce()
        if not self._has_begun:
            self._has_begun, self._active_at = True, self._clock.now
            self._look()
            if not self.brief.opening:
                self.answer("")
        self._has_had_operator |= bool(self._roster.operators)

    def answer(self, words: str) -> None:
        if not self.brief.by_delta or self._voice.mode == "live" or self._roster.operators:
            return
        if self._thinking.is_ready:
            prompt = prompts.for_third_party(self.brief, self._history, words, self._thinking.language)
            self._thinking.answer(prompt, self._give_up, within_s=PATIENT_S)
        else:
            self._give_up()

    def overhear(self, effects: Iterable[Effect]) -> None:
        for effect in effects:
            if isinstance(effect, Keep) and (line := effect.line).text:
                is_theirs, self._active_at = line.role == "user", self._clock.now
                self._history.append(("user" if is_theirs else "assistant", line.text))
                self._has_said_goodbye = line.role == "agent" and bool(
                    self._voice.phrases.search("farewell", line.text)
                )

    def _introduce(self) -> None:
        """Nothing plays before it, and it is said again if it was lost."""
        if not any(say in self._says.unfinished for say in self._voice.introductions):
            if len(self._voice.introductions) == MOST_INTRODUCTIONS:
                return self._end("not_introduced")
            text = sentences(self._voice.phrases.line("disclosure", name=self.brief.on_behalf_of), self.brief.opening)
            self._voice.introductions += filter(None, [self._voice.speak(text, even_if_strict=True)])
        return self._says.waiting.sort(key=lambda say: say not in self._voice.introductions)

    def _give_up(self) -> None:
        self._parting.insist("no_speaker", self._voice.phrases.line("goodbye_cannot_go_on"))

    def _look(self) -> None:
        self._clock.after(LOOK_EVERY_S, "third party", self._look)
        if self._says.unfinished or self._thinking.is_answering or not self._floor.is_free:
            self._active_at = self._clock.now
            return
        quiet_s, is_attended = self._clock.now - self._active_at, self.brief.by_delta or self._roster.operators
        if (self._has_had_operator and not is_attended) or (self._has_said_goodbye and quiet_s >= AFTER_GOODBYE_S):
            self._end("completed")
        elif quiet_s >= (QUIET_S if is_attended else UNATTENDED_S):
            reason = "silence" if is_attended else "completed" if self.brief.opening else "no_speaker"
            self._parting.insist(reason, self._voice.phrases.line("goodbye_silence"))


@dataclass(kw_only=True)
class ThirdPartyTurns(Turns):
    """Turns are taken as in any call, but go only to the record and to whoever speaks for the owner."""

    representative: Representative

    def overheard(self, person: Person, line: Transcript, *, has_cut_in: bool) -> bool:
        return False

    def delegated(self, person: Person, lines: list[Transcript]) -> None:
        pass

    def _deliver(self, person: Person, line: Transcript, timings_ms: dict[str, int], *, cuts_in: bool) -> None:
        unheard: list[Say] = []
        if not self.representative.is_introduced:
            self._says.set_back()  # most people answer with a "Hello?"
        elif cuts_in:
            self._says.pause()
            self._delta.voice.drop_remarks()
            unheard = list(filter(None, [self._says.paused]))
            self._says.barge_in()
            self.representative.answer(line.text)
        line = replace(line, addressed_by="all", wake={"scope": "agents", "ids": list(self._roster.operators)})
        self._pass_on(line, unheard)
        self._outbox.add(Keep(line, timings_ms))
