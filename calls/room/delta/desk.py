"""Which turns are Delta's. Whatever is not exactly one of its phrases goes to the agents."""

import re
from dataclasses import dataclass

from calls.room.addressing import Address
from calls.room.delta.answers import Answers
from calls.room.delta.arranging import Arranging
from calls.room.delta.deciding import Deciding
from calls.room.delta.updates import Updates
from calls.room.delta.voice import DeltaVoice
from calls.room.phrases import LONGEST_PHRASE
from calls.room.queue import SayQueue
from calls.room.roster import Person


@dataclass
class Delta:
    voice: DeltaVoice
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
        text = self._without_courtesy(address.rest)
        if self._deciding.obey(person, text):
            return True
        if address.by == "name":
            return False
        return self._arranging.obey(text) or self._updates.obey(text, calls_delta=address.calls_delta)

    def answer_to(self, person: Person, address: Address) -> str:
        """An agent that is called by name, or has something to say, answers for itself."""
        agents_are_speaking = any(say.owner for say in self._says.unfinished)
        if self.voice.strict or address.by == "name" or (agents_are_speaking and not address.calls_delta):
            return ""
        text = self._without_courtesy(address.rest)
        works = self._answers.asked_about(text)
        self._updates.request_status(works)
        return self._answers.status(works) or self._deciding.explain(person, text) or self._answers.other(text)

    def _without_courtesy(self, text: str) -> str:
        for _ in ("before", "after"):
            if len(text) <= LONGEST_PHRASE and (courtesy := self.voice.phrases.search("polite", text)):
                text = text[: courtesy.start()] + text[courtesy.end() :]
        return text
