"""Answering and explaining decisions by voice. A lone "yes" never decides anything."""

import string
from dataclasses import dataclass
from typing import cast

from calls.room.clock import Clock
from calls.room.decision import Answer, Choice, Decision
from calls.room.decisions import Decisions
from calls.room.delta.voice import DeltaVoice, sentences
from calls.room.floor import Floor
from calls.room.roster import Person
from voicehook.refusal import Refusal

ASKED_BACK_S = 20
LONGEST_OWN_ANSWER = 4000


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
    _floor: Floor
    _decisions: Decisions
    _voice: DeltaVoice
    _half: _Half | None = None

    def obey(self, person: Person, text: str) -> bool:
        half, self._half = self._half, None
        if not (half and half.person == person.identity and self._clock.now < half.until):
            half = None
        number, answer = self._parse(text)
        if answer is None and half and half.answer and (named := self._voice.phrases.match("number", text)):
            number, answer = int(named["number"]), half.answer
        if answer is None:
            return False
        if number := number or (half.number if half else None):
            decision = self._decisions.numbered(number)
            return decision is not None and self._answer(person, decision, answer)
        return self._answer_unnumbered(person, answer)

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
        options = phrases.line("options", options=self._options(decision)) if decision.options else ""
        if decision.recommend is not None:
            options += " " + phrases.line(
                "recommended", label=decision.label, option=decision.options[decision.recommend]
            )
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

    def _options(self, decision: Decision) -> str:
        lettered = zip(string.ascii_uppercase, decision.options, strict=False)
        return "; ".join(self._voice.phrases.line("option", letter=letter, option=text) for letter, text in lettered)

    def _parse(self, text: str) -> tuple[int | None, Answer | None]:
        phrases = self._voice.phrases
        if marker := phrases.search("own_answer", text):
            before, own = text[: marker.start()].strip(), text[marker.end() :]
            named = phrases.match("number", before) if before else {}
            if named is not None and 0 < len(own) <= LONGEST_OWN_ANSWER:
                return int(named.get("number", 0)), Answer("other", text=own)
        # "Yes for number two?" is a person wondering, not deciding.
        if text.endswith("?") or (said := phrases.match("decide", text)) is None:
            return None, None
        verdict = cast(Choice, said.get("verdict") or said.get("thumb") or "option")
        return int(said.get("number", 0)), Answer(verdict, int(said["option"]) if "option" in said else None)

    def _answer_unnumbered(self, person: Person, answer: Answer) -> bool:
        fitting = [d for d in self._decisions.open.values() if d.options or answer.verdict != "option"]
        # After an agent's spoken question, these words may be for that agent and not for another's decision.
        if not fitting or (self._floor.asker and all(d.owner != self._floor.asker for d in fitting)):
            return False
        if len(fitting) == 1:
            return self._answer(person, fitting[0], answer)
        self._half = _Half(person.identity, self._clock.now + ASKED_BACK_S, answer=answer)
        self._voice.speak(self._voice.phrases.line("which_number"), even_if_strict=True)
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
            said = phrases.line(problem, number=decision.number, options=self._options(decision))
            self._voice.speak(said, even_if_strict=True)
            return True
        chosen = given.text or (phrases.line(given.verdict) if given.option is None else decision.options[given.option])
        self._voice.line("decided", number=decision.number, label=decision.label, answer=chosen[:200].rstrip("."))
        return True
