"""Speaks what a language model writes, a sentence at a time. Every thought has a way to go on without the model."""

import functools
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from calls.room.allowance import Allowance
from calls.room.clock import Clock
from calls.room.delta import prompts
from calls.room.delta.prompts import Prompt
from calls.room.delta.voice import DeltaVoice, sentences
from calls.room.effects import Outbox, StopThinking, Think
from calls.room.queue import SayQueue
from calls.room.say import SENTENCE_BREAK, Say

HURRIED_S, PATIENT_S = 4, 12  # for a sentence: while something waits behind it, and otherwise
REST_S = 30
LONGEST_THOUGHT = 600
SUMMARISE_FROM = 600
PASSES = re.compile(rf"\W*{prompts.PASS}\b")
CLOSING_QUESTION_CHARS = 300


@dataclass
class Thought:
    begin: Callable[[str], Say | None]  # speaks its first words
    instead: Callable[[], None]  # if it has none
    gives_way: bool = False  # to any agent that speaks
    ending: str = ""
    is_summary: bool = False
    written: str = ""
    spoken_chars: int = 0
    is_whole: bool = False
    says: list[Say] = field(default_factory=list)


@dataclass
class Thinking:
    language: str  # the call's, even if Delta has no phrases in it
    _clock: Clock
    _outbox: Outbox
    _says: SayQueue
    _voice: DeltaVoice
    _tell_of_failure: Callable[[str], None]
    has_model: bool = False
    _has_failed: bool = False
    _thoughts: dict[int, Thought] = field(default_factory=dict)  # until they are written and spoken
    _numbers: "itertools.count[int]" = field(default_factory=lambda: itertools.count(1))
    _requests: Allowance = field(default_factory=lambda: Allowance(20, 60, "Thoughts"))

    @property
    def is_ready(self) -> bool:
        is_off = self._voice.strict or self._clock.is_set("model rests")
        return self.has_model and not is_off and self._requests.allows(self._clock.now)

    @property
    def is_answering(self) -> bool:
        return any(not thought.is_summary for thought in self._thoughts.values())

    def answer(self, prompt: Prompt, instead: Callable[[], None], *, within_s: float, gives_way: bool = False) -> None:
        speak = functools.partial(self._voice.speak, even_if_strict=True, language=self.language)
        self._think(prompt, Thought(speak, instead, gives_way), within_s)

    def summarise(self, say: Say, label: str, reply: str) -> None:
        """The plain reading keeps its place in the queue, and is what plays if no summary comes in time."""
        if len(reply) < SUMMARISE_FROM or not self.is_ready:
            return
        phrases = self._voice.phrases

        def release() -> None:
            say.is_held = False

        def begin(text: str) -> Say:
            say.text = phrases.line("summary", label=label, text=text)
            release()
            return say

        say.is_held = True
        ending = sentences(phrases.line("more_said"), _closing_question(reply))
        thought = Thought(begin, release, ending=ending, is_summary=True, says=[say])
        self._think(prompts.for_summary(reply, self.language), thought, HURRIED_S)

    def wrote(self, number: int, text: str) -> None:
        if not (thought := self._being_written(number)):
            return
        thought.written = (thought.written + text).lstrip()[:LONGEST_THOUGHT]
        stops = [stop.end() for stop in SENTENCE_BREAK.finditer(thought.written, thought.spoken_chars)]
        if stops and self._speak(thought, stops[-1]):
            self._wait(number, PATIENT_S)
        if len(thought.written) == LONGEST_THOUGHT:
            self._close(number, with_rest=not thought.spoken_chars)

    def finished(self, number: int) -> None:
        self._close(number, with_rest=True)

    def failed(self, number: int, cause: str = "") -> None:
        if self._being_written(number):
            self._close(number, with_rest=False)
            self._clock.after(REST_S, "model rests", lambda: None)
            if not self._has_failed:
                self._has_failed = True
                self._tell_of_failure(cause)

    def drop_answers(self) -> None:
        for number, thought in list(self._thoughts.items()):
            if not thought.is_summary:
                self._forget(number)

    def step(self) -> None:
        """A thought falls as a whole when any part of it is cut off."""
        for number, thought in list(self._thoughts.items()):
            unfinished = self._says.unfinished
            left = [say for say in thought.says if say in unfinished]
            if any(say not in left and not say.is_heard_out for say in thought.says):
                self._forget(number)
                self._says.take_back(left.__contains__)
            elif self._voice.strict or (thought.gives_way and any(say.owner for say in unfinished)):
                self._close(number, with_rest=False)
            if thought.is_whole and not left:
                self._thoughts.pop(number, None)

    def _think(self, prompt: Prompt, thought: Thought, within_s: float) -> None:
        self._requests.spend(self._clock.now)
        self._thoughts[number := next(self._numbers)] = thought
        self._outbox.add(Think(number, prompt))
        self._wait(number, within_s)

    def _wait(self, number: int, seconds: float) -> None:
        self._clock.after(seconds, ("thought", number), lambda: self.failed(number))

    def _being_written(self, number: int) -> Thought | None:
        thought = self._thoughts.get(number)
        return thought if thought and not thought.is_whole else None

    def _speak(self, thought: Thought, up_to: int) -> bool:
        text = thought.written[thought.spoken_chars : up_to].strip()
        if PASSES.match(text) or not any(map(str.isalnum, text)):
            return False
        if thought.spoken_chars:
            self._go_on(thought, text)
        elif say := thought.begin(text):
            thought.says = [say]
        else:
            return False
        thought.spoken_chars = up_to
        return True

    def _go_on(self, thought: Thought, text: str) -> None:
        last = thought.says[-1]
        if last.started:
            say_id = f"{thought.says[0].id}-{len(thought.says)}"
            thought.says.append(Say(say_id, text, last.language, last.speaker, last.owner, last.seq, seat=last.seat))
            self._says.add_sequel(thought.says[-1], last)
        else:
            last.text = sentences(last.text, text)

    def _close(self, number: int, *, with_rest: bool) -> None:
        if not (thought := self._being_written(number)):
            return
        self._stop_writing(number)
        if with_rest:
            self._speak(thought, len(thought.written))
        if not thought.spoken_chars:
            thought.instead()
        elif thought.ending:
            self._go_on(thought, thought.ending)

    def _stop_writing(self, number: int) -> None:
        if thought := self._being_written(number):
            thought.is_whole = True
            self._clock.cancel(("thought", number))
            self._outbox.add(StopThinking(number))

    def _forget(self, number: int) -> None:
        self._stop_writing(number)
        del self._thoughts[number]


def _closing_question(reply: str) -> str:
    """What the person will answer must reach them in the agent's own words."""
    last = SENTENCE_BREAK.split(reply.rstrip(" \n*_")[-CLOSING_QUESTION_CHARS:])[-1]
    return last if last.endswith("?") else ""
