"""Questions that Delta can answer from the roster, boards and feeds. Each gives "" when it cannot."""

from dataclasses import dataclass

from rapidfuzz import fuzz

from calls.room.addressing import Addressing
from calls.room.clock import Clock
from calls.room.decisions import Decisions
from calls.room.delta.voice import DeltaVoice, sentences
from calls.room.phrases import LONGEST_PHRASE
from calls.room.roster import Roster
from calls.room.work import Work, Works

OLD_BOARD_S = 180
MOST_HELPERS_TOLD = 3
SAME_WORD = 85  # forgives a plural or a misheard letter, but not green for red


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

    def other(self, text: str) -> str:
        phrases = self._voice.phrases
        if phrases.hears("who", text):
            people, operators = self._roster.people.values(), self._roster.operators.values()
            names = [*(person.name for person in people), *(operator.label for operator in operators), "Delta"]
            return phrases.line("here", names=phrases.listed(names))
        if phrases.hears("still_open", text):
            lists = {work.operator.label: work.board.open for work in self._works.of.values() if work.board.open}
            return sentences(*(phrases.line("still_open", label=k, text=phrases.listed(v)) for k, v in lists.items()))
        return self._from_faq(text) if len(text) <= LONGEST_PHRASE else ""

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

    def _from_faq(self, text: str) -> str:
        """Only a question with the same words of substance, from exactly one source."""
        boards = [(board.speaker, board.faq) for work in self._works.of.values() for board in work.boards.values()]
        sources = [*boards, *((decision.label, decision.faq) for decision in self._decisions.open.values())]
        asked = self._substance(text)
        found = {(label, pair["a"]) for label, faq in sources for pair in faq if self._same(asked, text, pair["q"])}
        if len(found) != 1:
            return ""
        ((label, answer),) = found
        return self._voice.phrases.line("faq", label=label, text=answer)

    def _substance(self, text: str) -> list[str]:
        return [
            word for word in self._voice.phrases.plain(text).split() if word not in self._voice.phrases.common_words
        ]

    def _same(self, asked: list[str], text: str, question: str) -> bool:
        # "Deploy it." has the substance of "Will you deploy it?", but is an order.
        if not text.endswith("?"):
            return self._voice.phrases.plain(text) == self._voice.phrases.plain(question)
        listed = self._substance(question)
        pairs = zip(asked, listed, strict=False)
        return 0 < len(asked) == len(listed) and all(fuzz.ratio(one, other) >= SAME_WORD for one, other in pairs)
