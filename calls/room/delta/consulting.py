"""Which turns are put to the language model, and what it may know."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from calls.room.addressing import Address
from calls.room.clock import Clock
from calls.room.conversing.conversing import Conversing
from calls.room.decisions import Decisions
from calls.room.delta import prompts
from calls.room.delta.prompts import within
from calls.room.delta.thinking import HURRIED_S, PATIENT_S, Thinking
from calls.room.delta.voice import DeltaVoice
from calls.room.effects import Effect, Keep
from calls.room.floor import Floor
from calls.room.queue import SayQueue
from calls.room.roster import Roster
from calls.room.say import SENTENCE_BREAK
from calls.room.work import LINE_PREFIX, Work, Works

# With a persona they come to 9,500 characters, which leaves room to answer in a context of 4,096 tokens.
WORK_CHARS, WAITING_CHARS, ROSTER_CHARS, HISTORY_CHARS, QUESTION_CHARS = 3000, 1000, 1000, 2000, 1000
REMEMBERED_LINES = 20
FEED_LINES = 5


class Said(NamedTuple):
    text: str
    began_at: float = 0


@dataclass
class Consulting:
    _clock: Clock
    _roster: Roster
    _floor: Floor
    _says: SayQueue
    _works: Works
    _decisions: Decisions
    _conversing: Conversing
    _voice: DeltaVoice
    thinking: Thinking
    _persona: Callable[[], str]
    _history: deque[Said] = field(default_factory=lambda: deque(maxlen=REMEMBERED_LINES))
    _guests_since: dict[str, float] = field(default_factory=dict)

    def remember(self, earlier: Iterable[tuple[str, str]]) -> None:
        """Speakers and their words from the call before, which no guest has heard."""
        self._history = deque([*(Said(": ".join(line)) for line in earlier), *self._history], REMEMBERED_LINES)

    def overhear(self, effects: Iterable[Effect]) -> None:
        if not self.thinking.has_model:
            return
        self._guests_since = {guest: self._joined_at(guest) for guest in self._roster.guests}
        for effect in effects:
            if isinstance(effect, Keep) and effect.line.text:
                self._history.append(Said(f"{effect.line.speaker}: {effect.line.text}", effect.line.t))

    def takes(self, text: str, address: Address, instead: Callable[[], None]) -> bool:
        """Whether the turn is the model's alone. It may also try a question that is on its way to the agents."""
        if not self.thinking.is_ready or address.by == "name":
            return False
        if not self._roster.operators:
            self.thinking.answer(self._prompt(text), instead, within_s=PATIENT_S)
            return True
        if self._asks_only_delta(text, address):
            self.thinking.answer(self._prompt(address.rest), instead, within_s=HURRIED_S)
            return True
        if not address.calls_delta and self._is_question(address.rest) and self._may_answer_beside_agents:
            self.thinking.answer(self._prompt(address.rest), lambda: None, within_s=PATIENT_S, gives_way=True)
        return False

    def _asks_only_delta(self, text: str, address: Address) -> bool:
        """Unlike "Delta is too large." or "Delta, why is it red? Fix it.", which an agent must not wait for."""
        if not (address.calls_delta and all(map(self._is_question, SENTENCE_BREAK.split(address.rest.strip())))):
            return False
        before, _, after = text.partition(address.rest)
        return bool(after.strip()) or before.rstrip().endswith(tuple(",:.!?")) or text.endswith("?")

    def _is_question(self, text: str) -> bool:
        return bool(self._voice.phrases.search("question", self._voice.phrases.without_courtesy(text)))

    @property
    def _may_answer_beside_agents(self) -> bool:
        """A conversation is not told what Delta said, so it would say it again."""
        is_agents_turn = self._floor.asker or any(say.owner for say in self._says.unfinished)
        return not (is_agents_turn or self._conversing.partner.current)

    def _joined_at(self, guest: str) -> float:
        return self._guests_since.get(guest, self._clock.now)

    def _prompt(self, question: str) -> prompts.Prompt:
        """Everyone hears the answer. So with a guest in the call, it may draw only on what the guest can know."""
        guests, partner = self._roster.guests, self._conversing.partner
        private = partner.current.identity if guests and partner.current else None
        works = [work for identity, work in self._works.of.items() if identity != private]
        since = max(map(self._joined_at, guests), default=-1)
        history = [said.text for said in reversed(self._history) if said.began_at > since]
        waiting = [f"{each.label} asks: {each.question} {each.context}" for each in self._decisions.open.values()]
        roster: Iterable[str] = ()
        if not guests:
            label = partner.current.label if partner.current else ""
            history += [f"{label if said.is_reply else 'The person'}: {said.text}" for said in partner.context]
            waiting += [f"{each.label} asks: {each.text}" for each in self._conversing.asking.open.values()]
            listed = self._conversing.directory.listed.values()
            roster = (f"{each.names[0] if each.names else each.label}: {each.word}. {each.activity}" for each in listed)
        notes = {
            "background": self._persona(),
            "people in the call": [person.name for person in self._roster.people.values()],
            "running agents": within(ROSTER_CHARS, roster),
            "said so far": within(HISTORY_CHARS, history)[::-1],
            "agents in the call": [within(WORK_CHARS // len(works), self._notes_on(work)) for work in works],
            "waiting for the person": within(WAITING_CHARS, waiting),
        }
        language = self.thinking.language
        return prompts.for_answer(notes, question[:QUESTION_CHARS], language, may_pass=bool(self._roster.operators))

    def _notes_on(self, work: Work) -> Iterator[str]:
        """Most telling first."""
        board, minutes = work.board, int((self._clock.now - work.board.at) // 60)
        yield f"Name: {work.operator.label}"
        yield board.doing and f"Doing{f' {minutes} minutes ago' if minutes else ''}: {board.doing}"
        yield from (f"{pair['q']} {pair['a']}" for pair in board.faq)
        yield from (f"Still open: {item}" for item in board.open)
        yield from (f"Done: {item}" for item in reversed(board.done))
        yield from (f"Recent step: {LINE_PREFIX.sub('', line)}" for line in reversed(work.lines[-FEED_LINES:]))
        yield from (f"Its helper {each.sub}: {each.doing}" for each in work.boards.values() if each.sub and each.doing)
