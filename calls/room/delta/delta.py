"""Which turns are Delta's. Whatever is not exactly one of its phrases goes to the agents."""

import re
from dataclasses import dataclass

from calls.room.addressing import Address
from calls.room.delta.answers import Answers
from calls.room.delta.arranging import Arranging
from calls.room.delta.deciding import Deciding
from calls.room.delta.updates import Updates
from calls.room.delta.voice import DeltaVoice
from calls.room.floor import Floor
from calls.room.queue import SayQueue
from calls.room.roster import Person


@dataclass
class Delta:
    voice: DeltaVoice
    _floor: Floor
    _says: SayQueue
    _deciding: Deciding
    _arranging: Arranging
    _updates: Updates
    _answers: Answers

    def is_stop(self, address: Address) -> bool:
        """Whether the turn opens with a stop phrase that stands by itself, unlike "Stop the server" or "Done?"."""
        openings = (re.match(pattern, address.rest) for pattern in (r"[^.!?]+(?:[.!]|$)", r"[^.!?,]+,"))
        return any(opening and self.voice.phrases.hears("stop", opening[0]) for opening in openings)

    def obeys(self, person: Person, address: Address) -> bool:
        """Carries out a command, which then reaches no agent."""
        text = self.voice.phrases.without_courtesy(address.rest)
        partner = address.identities[0] if address.by == "name" else None if address.calls_delta else self._floor.asker
        if self._deciding.obey(person, text, partner):
            return True
        # After an agent's question, "make the cards bigger" or "no updates" is its answer.
        return not partner and (self._arranging.obey(text) or self._updates.obey(text, calls_delta=address.calls_delta))

    def answer_to(self, person: Person, address: Address) -> str:
        """An agent that is called by name, has something to say, or waits for an answer, deals with the turn itself."""
        is_awaited = self._floor.asker and not address.rest.endswith("?")
        is_agents_turn = (is_awaited or any(say.owner for say in self._says.unfinished)) and not address.calls_delta
        if self.voice.strict or address.by == "name" or is_agents_turn:
            return ""
        text = self.voice.phrases.without_courtesy(address.rest)
        works = self._answers.asked_about(text)
        self._updates.request_status(works)
        answer = self._answers.status(works) or self._deciding.explain(person, text) or self._answers.about_call(text)
        return answer or self._answers.from_faq(address.rest)
