"""Questions that Delta can answer from the roster, boards and feeds. Each gives "" when it cannot."""

from dataclasses import dataclass

from calls.room.addressing import Addressing
from calls.room.clock import Clock
from calls.room.decisions import Decisions
from calls.room.delta.voice import DeltaVoice, sentences
from calls.room.phrases import LONGEST_PHRASE
from calls.room.roster import Roster
from calls.room.work import Work, Works

OLD_BOARD_S = 180
MOST_HELPERS_TOLD = 3


@dataclass
class Answers:
    _clock: Clock
    _roster: Roster
    _works: Works
    _decisions: Decisions
    _addressing: Addressing
    _voice: DeltaVoice

    def asked_about(self, text: str) -> list[Work]:
        """Whose status the turn asks for."""
        if (said := self._voice.phrases.match("status", text)) is None:
            return []
        identity = self._addressing.operator_named(said["who"]) if "who" in said else None
        return [work for work in self._works.of.values() if "who" not in said or work.operator.identity == identity]

    def status(self, works: list[Work]) -> str:
        return sentences(*(part for work in works for part in self._status(work)))

    def about_call(self, text: str) -> str:
        phrases = self._voice.phrases
        if phrases.hears("who", text):
            people, operators = self._roster.people.values(), self._roster.operators.values()
            names = [*(person.name for person in people), *(operator.label for operator in operators), "Delta"]
            return phrases.line("here", names=phrases.listed(names))
        if phrases.hears("still_open", text):
            lists = {work.operator.label: work.board.open for work in self._works.of.values() if work.board.open}
            return sentences(*(phrases.line("still_open", label=k, text=phrases.listed(v)) for k, v in lists.items()))
        return ""

    def _status(self, work: Work) -> list[str]:
        line, label, board = self._voice.phrases.line, work.operator.label, work.board
        step, age_s = work.news.get("last_step"), self._clock.now - board.at
        if board.doing and age_s < OLD_BOARD_S:
            own = line("doing", label=label, text=board.doing)
        elif step and step.at >= board.at:
            own = line("last_step", label=label, text=step.text)
        elif board.doing:
            own = line("doing_earlier", label=label, text=board.doing, minutes=int(age_s // 60))
        else:
            own = line("finished", label=label, text=board.done[-1]) if board.done else ""
        helpers = [helper for helper in work.boards.values() if helper.sub and helper.doing][:MOST_HELPERS_TOLD]
        return [own, *(line("doing", label=line("helper", label=label, sub=h.sub), text=h.doing) for h in helpers)]

    def from_faq(self, text: str) -> str:
        """Only for the same question, from exactly one source."""
        if len(text) > LONGEST_PHRASE:
            return ""
        boards = [(board.speaker, board.faq) for work in self._works.of.values() for board in work.boards.values()]
        sources = [*boards, *((decision.label, decision.faq) for decision in self._decisions.open.values())]
        asked = self._gist(text)
        found = {(label, pair["a"]) for label, faq in sources for pair in faq if asked == self._gist(pair["q"])}
        if len(found) != 1 or not asked:
            return ""
        ((label, answer),) = found
        return self._voice.phrases.line("faq", label=label, text=answer)

    def _gist(self, question: str) -> list[str]:
        """Its words of substance, and always its first: "Can you deploy it?" is not "Did you deploy it?"."""
        words, common = self._voice.phrases.plain(question).split(), self._voice.phrases.common_words
        return [word.removesuffix("s") for place, word in enumerate(words) if place == 0 or word not in common]
