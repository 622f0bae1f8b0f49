"""Answering and explaining decisions by voice. A lone "yes" never decides anything."""

from dataclasses import dataclass
from typing import cast

from calls.room.clock import Clock
from calls.room.decision import LONGEST_OWN_ANSWER, Answer, Choice, Decision
from calls.room.decisions import Decisions
from calls.room.delta.voice import DeltaVoice, sentences
from calls.room.roster import Person
from voicehook.refusal import Refusal

ASKED_BACK_S = 20


@dataclass(frozen=True)
class _Said:
    answer: Answer
    number: int | None
    is_bare: bool = False  # "yes for two", without the word "number"


@dataclass(frozen=True)
class _Half:
    """What a person has given so far, while Delta asks for the rest."""

    person: str
    until: float
    answer: Answer | None = None
    number: int | None = None


@dataclass
class Deciding:
    _clock: Clock
    _decisions: Decisions
    _voice: DeltaVoice
    _half: _Half | None = None

    def obey(self, person: Person, text: str, partner: str | None) -> bool:
        """`partner` is an agent that the turn calls or answers. Unless it says "number", it can decide only theirs."""
        half, self._half = self._half, None
        if not (half and half.person == person.identity and self._clock.now < half.until):
            half = None
        said = self._parse(text, half)
        if said is None:
            return False
        within_reach = [d for d in self._decisions.open.values() if partner in (None, d.owner)]
        if said.number is None:
            return self._answer_one_of(person, within_reach, said.answer)
        decision = self._decisions.numbered(said.number)
        if decision is None or (said.is_bare and partner not in (None, decision.owner)):
            return False
        return self._answer(person, decision, said.answer)

    def explain(self, person: Person, text: str) -> str:
        phrases = self._voice.phrases
        if phrases.hears("decisions", text):
            return sentences(self.count_waiting() or phrases.line("no_decisions"), *map(self._read, self._first_open()))
        asked = phrases.match("explain", text)
        if not asked or not (decision := self._decisions.numbered(int(asked["number"]))):
            return ""
        background = decision.context or decision.recent or sentences(*(pair["a"] for pair in decision.faq))
        if not background and decision.state == "open":
            self._decisions.report_unclear(person, decision)
            background = phrases.line("unclear", label=decision.label)
        options = self._voice.choices(decision.label, decision.options, decision.recommend)
        return sentences(self._read(decision), options, background)

    def count_waiting(self) -> str:
        count = len(self._decisions.open)
        return self._voice.phrases.line("one_decision" if count == 1 else "decisions", count=count) if count else ""

    def _first_open(self) -> list[Decision]:
        return list(self._decisions.open.values())[:3]

    def _read(self, decision: Decision) -> str:
        return self._voice.phrases.line(
            "question", number=decision.number, label=decision.label, question=decision.question
        )

    def _parse(self, text: str, half: _Half | None) -> _Said | None:
        phrases = self._voice.phrases
        if marker := phrases.search("own_answer", text):
            named, own = phrases.match("number", text[: marker.start()]), text[marker.end() :]
            if named and 0 < len(own) <= LONGEST_OWN_ANSWER:
                return _Said(Answer("other", text=own), int(named["number"]))
        if text.endswith("?"):  # a person wondering, not deciding
            return None
        if said := phrases.match("decide", text):
            verdict = cast(Choice, said.get("verdict") or said.get("thumb") or "option")
            answer = Answer(verdict, int(said["option"]) if "option" in said else None)
            number = int(said["number"]) if "number" in said else half.number if half else None
            return _Said(answer, number, is_bare="bare" in said)
        if half and half.answer and (named := phrases.match("number", text)):
            return _Said(half.answer, int(named["number"]))
        return None

    def _answer_one_of(self, person: Person, decisions: list[Decision], answer: Answer) -> bool:
        fitting = [decision for decision in decisions if decision.options or answer.verdict != "option"]
        if not fitting:
            return False
        if len(fitting) == 1:
            return self._answer(person, fitting[0], answer)
        self._half = _Half(person.identity, self._clock.now + ASKED_BACK_S, answer=answer)
        self._voice.tell("which_number")
        return True

    def _answer(self, person: Person, decision: Decision, answer: Answer) -> bool:
        phrases = self._voice.phrases
        try:
            given = self._decisions.answer(person, decision.id, answer).answer or answer
        except Refusal as refusal:
            if refusal.reason == "already_decided":
                problem = "already_decided"
            else:
                problem = "which_option" if decision.options else "yes_or_no"
                self._half = _Half(person.identity, self._clock.now + ASKED_BACK_S, number=decision.number)
            self._voice.tell(problem, number=decision.number, options=self._voice.lettered(decision.options))
            return True
        chosen = given.text or (phrases.line(given.verdict) if given.option is None else decision.options[given.option])
        self._voice.line("decided", number=decision.number, label=decision.label, answer=chosen[:200].rstrip("."))
        return True
