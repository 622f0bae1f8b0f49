"""Putting waiting questions to the owner, one at a time, and taking the answer to the one that is being asked.

A permission is granted by voice only if all of this holds: its command was read out whole, sign by sign; nothing has
been said or played since; the turn began after the reading ended; and the turn is a fixed phrase of several words,
in a voice that is not clearly another than the main one.
In live mode the first never holds, because the model may put the command in its own words.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from calls.room.clock import Clock
from calls.room.conversing.outlook import Waiting
from calls.room.conversing.words import Words
from calls.room.decision import Answer
from calls.room.delta.thinking import Thinking
from calls.room.delta.voice import DeltaVoice, gist, sentences
from calls.room.effects import AnswerQuestion, Destination, Outbox
from calls.room.floor import Floor
from calls.room.packets import DecisionChange, Transcript
from calls.room.queue import SayQueue
from calls.room.roster import Person, Roster
from calls.room.say import Say
from voicehook.refusal import Refusal

LONGEST_READ_COMMAND = 200
READ_CHARS = 600
ANSWER_WITHIN_S = 60
JUST_GONE_S = 15
# A space counts beside the signs of a path, or `rm -r / tmp` would sound like `rm -r /tmp`.
COMMAND_PARTS = re.compile(r"[^\W_]+|[^ ]|(?<=[/.~*]) | (?=[/.~*])")
MARKUP = re.compile(r"[^\w.-]+")  # in a name, it could hide the command that follows


@dataclass
class _Reading:
    question: Waiting
    say: Say
    needed_chars: int  # so much must be heard before a turn can be its answer
    may_approve: bool
    heard_at: float | None = None


@dataclass
class Asking:
    _clock: Clock
    _outbox: Outbox
    _roster: Roster
    _floor: Floor
    _says: SayQueue
    _voice: DeltaVoice
    _words: Words
    _thinking: Thinking
    open: dict[str, Waiting] = field(default_factory=dict)
    _agenda: list[str] = field(default_factory=list)
    _reading: _Reading | None = None
    _has_explained: bool = False

    @property
    def is_busy(self) -> bool:
        return bool(self._reading or self._agenda)

    @property
    def being_asked(self) -> Waiting | None:
        return self._reading.question if self._reading else None

    @property
    def awaits_answer(self) -> bool:
        return bool(self._reading and self._reading.heard_at is not None)

    def update(self, questions: Sequence[Waiting]) -> list[Waiting]:
        """Returns those that are new."""
        before, self.open = self.open, {question.id: question for question in questions}
        for gone in before.keys() - self.open.keys():
            self._show(DecisionChange("delete", id=gone))
        new = [question for question in questions if question.id not in before]
        for question in new:
            self._show(DecisionChange("upsert", question.as_item()))
        self._agenda = [question_id for question_id in self._agenda if question_id in self.open]
        if (reading := self._reading) and reading.question.id not in self.open:
            self.put_aside()
            self._clock.after(JUST_GONE_S, "question gone", lambda: None)
            if reading.say.heard:
                self._voice.tell("question_gone")
        return new

    def replay(self, owner: str) -> None:
        for question in self.open.values():
            self._outbox.send(DecisionChange("upsert", question.as_item()), [owner])

    def schedule(self, questions: Sequence[Waiting]) -> None:
        being_asked = self._reading.question.id if self._reading else None
        self._agenda += [each.id for each in questions if each.id not in (*self._agenda, being_asked)]

    def put_aside(self, *, for_now: bool = False) -> None:
        if reading := self._reading:
            self._voice.take_back(reading.say)
            self._clock.cancel("answer awaited")
            self._agenda[:0] = [reading.question.id] * for_now
        self._reading = None

    def click(self, person: Person, question_id: str, answer: Answer) -> None:
        if person.is_guest:
            raise Refusal(403, "not_yours", "Only the call's owner can answer that.")
        self._answer(self.open[question_id], answer)

    def step(self) -> None:
        if not self._roster.owner_listens:
            self.put_aside(for_now=True)
        if reading := self._reading:
            if reading.heard_at is None and reading.say.heard >= reading.needed_chars:
                reading.heard_at = self._clock.now
                self._clock.after(ANSWER_WITHIN_S, "answer awaited", self.put_aside)
            if reading.heard_at is None and reading.say not in self._says.unfinished:
                self.put_aside()
            elif reading.heard_at and any(say is not reading.say for say in self._says.unfinished):
                self.put_aside(for_now=True)  # what the person says next would be about the other thing
        is_quiet = self._floor.is_free and self._roster.owner_listens and not self._says.unfinished
        if self._agenda and is_quiet and not (self._reading or self._words.destination or self._thinking.is_answering):
            self._read(self.open[self._agenda.pop(0)])

    def obey(self, line: Transcript, text: str) -> bool:
        """Fixed phrases about the question that is being asked."""
        phrases, reading = self._voice.phrases, self._reading
        verdict = next((name for name in ("approve", "deny") if phrases.hears(name, text)), None)
        if reading and phrases.hears("later", text):
            self.put_aside()
        elif reading and phrases.hears("again", text):
            self.put_aside(for_now=True)
        elif reading and not reading.question.is_permission:
            return self.is_answered_by(line) and self._pick(reading.question, text)
        elif verdict and not text.endswith("?"):
            return self._decide_permission(line, approves=verdict == "approve")
        elif reading and self.is_answered_by(line) and phrases.hears("unclear_verdict", text):
            self._explain(reading)
        else:
            return False
        return True

    def destination_of(self, line: Transcript) -> Destination | None:
        """Any other words answer a question that has been heard. Either way, they end its asking."""
        reading, is_answer = self._reading, self.is_answered_by(line)
        self.put_aside(for_now=not is_answer)
        if reading and is_answer and not reading.question.is_permission:
            return Destination(reading.question.conversation, question=reading.question.id)
        return None

    def is_answered_by(self, line: Transcript) -> bool:
        return bool(self._reading and self._reading.heard_at is not None and line.t >= self._reading.heard_at)

    def _decide_permission(self, line: Transcript, *, approves: bool) -> bool:
        permissions = [question for question in self.open.values() if question.is_permission]
        if (reading := self._reading) and self.is_answered_by(line):
            if approves and not reading.may_approve:
                self._explain(reading)
            elif approves and line.has_other_voice:
                self._ask(reading.question, self._voice.phrases.line("not_your_voice"), may_approve=True)
            else:
                self._answer(reading.question, Answer("yes" if approves else "no"))
        elif permissions:
            self.put_aside(for_now=True)
            self.schedule(permissions[:1] if not reading else [])
            self._voice.tell("hear_it_first")
        elif self._clock.is_set("question gone"):
            self._voice.tell("question_gone")
        else:
            return False
        return True

    def _explain(self, reading: _Reading) -> None:
        how = self._voice.phrases.line("how_to_approve" if reading.may_approve else "approve_on_page")
        self._ask(reading.question, how, may_approve=reading.may_approve)

    def _pick(self, question: Waiting, text: str) -> bool:
        phrases = self._voice.phrases
        names, picked = [phrases.plain(option) for option in question.options], phrases.match("pick", text)
        if names.count(said := phrases.plain(text)) == 1:
            option = names.index(said)
        elif picked and int(picked["place"]) < len(names):
            option = int(picked["place"])
        else:
            return False
        self._answer(question, Answer("option", option))
        return True

    def _answer(self, question: Waiting, answer: Answer) -> None:
        if self._reading and self._reading.question.id == question.id:
            self.put_aside()
        self._agenda = [question_id for question_id in self._agenda if question_id != question.id]
        self._outbox.add(AnswerQuestion(question, answer))

    def _read(self, question: Waiting) -> None:
        phrases = self._voice.phrases
        if not question.is_permission:
            asked = sentences(phrases.line("asks", label=question.label, text=gist(question.text, READ_CHARS)))
            choices = self._voice.choices(question.label, question.options, question.recommend)
            self._ask(question, sentences(asked, choices), needed_chars=len(asked.rstrip("?.!")))
        elif self._voice.mode != "live" and (command := self._spelled(question.text)):
            closing = phrases.line("may_it" if self._has_explained else "how_to_approve")
            self._has_explained = True
            label, tool = (MARKUP.sub(" ", name) for name in (question.label, question.tool))
            request = phrases.line("wants_to", label=label, tool=tool, command=command)
            self._ask(question, sentences(request, closing), may_approve=True)
        else:
            request = phrases.line("wants_unread", label=question.label, tool=question.tool)
            self._ask(question, sentences(request, phrases.line("approve_on_page")))

    def _ask(self, question: Waiting, text: str, *, needed_chars: int = 0, may_approve: bool = False) -> None:
        self.put_aside()
        if say := self._voice.speak(text, even_if_strict=True):
            self._reading = _Reading(question, say, needed_chars or len(text), may_approve)

    def _spelled(self, command: str) -> str:
        """Empty if it cannot be read faithfully. A voice skips signs, shortens addresses and hides Markdown."""
        signs = self._voice.phrases.signs
        parts = COMMAND_PARTS.findall(command.strip()) if len(command) <= LONGEST_READ_COMMAND else []
        is_sayable = all(part in signs or (part.isalnum() and part.isascii()) for part in parts)
        return " ".join(signs.get(part, part) for part in parts) if is_sayable else ""

    def _show(self, change: DecisionChange) -> None:
        self._outbox.send(change, [self._roster.owner.identity] if self._roster.owner else [])
