"""A telephone's keys. Each stands for an option or a fixed phrase, so it can do nothing that words could not."""

from dataclasses import dataclass

from calls.room.conversing.asking import Asking
from calls.room.decision import Answer
from calls.room.decisions import Decisions
from calls.room.delta.voice import DeltaVoice
from calls.room.queue import SayQueue
from calls.room.roster import Roster
from calls.room.turns import Turns


@dataclass
class Keypad:
    _roster: Roster
    _says: SayQueue
    _voice: DeltaVoice
    _asking: Asking
    _decisions: Decisions
    _turns: Turns

    def pressed(self, identity: str, key: str) -> None:
        person, question = self._roster.people[identity], self._asking.being_asked
        options = question.options if question and self._asking.awaits_answer and not question.is_permission else ()
        if person.is_guest:
            self._turns.typed(identity, self._voice.phrases.line("key_pressed", key=key))
        elif question and key in _numbered(options):  # not as words, which might be a phrase, such as "Later"
            self._asking.click(person, question.id, Answer("option", int(key) - 1))
        elif words := self._meanings().get(key):
            self._turns.typed(identity, words)
        elif not self._says.unfinished:
            self._voice.tell("key_unused")

    def _meanings(self) -> dict[str, str]:
        line = self._voice.phrases.line
        keys = {"0": line("key_needs_me")}
        if question := self._asking.being_asked:
            keys |= {"*": line("key_again"), "#": line("key_later")}
            if question.is_permission:
                return keys | {"1": line("key_approve"), "2": line("key_deny")}
            takes_verdict = self._asking.awaits_answer and not question.options
            return keys | (_numbered((line("yes"), line("no"))) if takes_verdict else {})
        if self._says.unfinished:
            keys["#"] = line("key_stop")
        if len(self._decisions.open) == 1:
            (decision,) = self._decisions.open.values()
            options = [line("key_option", number=decision.number, letter=x) for x in "ABC"[: len(decision.options)]]
            verdicts = [line("key_verdict", number=decision.number, verdict=line(word)) for word in ("yes", "no")]
            keys |= {"*": line("key_explain", number=decision.number), **_numbered(tuple(options or verdicts))}
        return keys


def _numbered(answers: tuple[str, ...]) -> dict[str, str]:
    return dict(zip("123456789", answers, strict=False))
