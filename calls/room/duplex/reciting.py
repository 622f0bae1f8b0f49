"""Has the model pass on the room's says, and judges how each one went.

The model phrases a say itself and never tells when it is done. So a say is handed over only while all is quiet, the
sound that follows is taken to be the say, and the next silence is its end.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from calls.room.duplex import prompts
from calls.room.duplex.prompts import Note
from calls.room.duplex.timeline import Fragment, Passage
from calls.room.phrases import words_of
from calls.room.room import Room
from calls.room.say import Say

BEGIN_WITHIN_S, LOOK_EVERY_S = 4, 0.1
GAP_S = 1  # of silence, which ends what the model is saying
LATE_WORDS_S = 1.5  # more, for the words that would explain why it broke off
BRAKE_S, BRAKE_S_PER_CHAR = 10, 0.15
OVERLAP_MS = 300  # by which an answer may begin before the end of its question
COVERED_SHARE, FEWEST_KEY_WORDS = 0.8, 3


@dataclass
class _Recital:
    say: Say
    has_sounded: bool = False
    first_ms: float = math.inf
    last_ms: float = math.inf

    @property
    def seems_whole(self) -> bool:
        said = self.say.spoken_as.rstrip("\"'”“ ")
        return said.endswith((".", "!", "?")) and 2 * len(said) >= len(self.say.text)


class Reciting:
    def __init__(self, room: Room, tell: Callable[[Note], None]) -> None:
        self._room, self._clock, self._says, self._tell = room, room.clock, room.says, tell
        self.delegation: str | None = None  # the latest that led to anything
        self._recital: _Recital | None = None
        self._previewed: Say | None = None
        self._said_since_preview: set[str] = set()
        self._ended_ms, self._ended_at = math.inf, 0.0  # of the last whole say: its last word, and when that was known

    @property
    def is_sounding(self) -> bool:
        return self._clock.is_set("model sounding")

    def play(self) -> None:
        self._clock.after(0, "recite", self._look)

    def prepare(self) -> None:
        for say in self._says.waiting[:1]:
            self._preview(say)

    def hush(self) -> None:
        recital, self._recital = self._recital, None
        if recital and (recital.has_sounded or recital.say not in self._says.unfinished):
            self._tell(Note("instructions", prompts.STOP))

    def sound(self, unplayed_s: float) -> None:
        self._room.floor.last_sound_at = self._clock.now
        self._clock.after(unplayed_s + GAP_S, "model sounding", self._fell_silent)
        self._clock.cancel("broken off")
        if recital := self._current:
            self._begin(recital)

    def claims(self, fragment: Fragment) -> bool:
        """Whether these words of the model belong to a say."""
        if not (recital := self._current):
            self._said_since_preview.update(words_of(fragment.text) if self._previewed else ())
            return False
        self._begin(recital)
        say = recital.say
        say.spoken_as += fragment.text
        last_letter = next((at for at in reversed(range(len(say.text))) if say.text[at].isalnum()), 0)
        guess = min(len(say.spoken_as), last_letter)  # which must never say "all"
        say.heard = max(say.heard, say.text.rfind(" ", 0, guess + 1) + 1 or guess)  # nor leave half a word
        recital.first_ms, recital.last_ms = min(recital.first_ms, fragment.start_ms), fragment.end_ms
        return True

    def spoken_over(self, passage: Passage, *, is_complete: bool) -> bool:
        """Whether the person's words cut a say off. Those from before it only arrived late."""
        recital, phrases = self._current, self._room.phrases
        if not recital or passage.start_ms <= recital.first_ms:
            return False
        may_become_a_nod = not is_complete and passage.text.isalpha()  # as "I" may become "I see"
        if may_become_a_nod and self._clock.is_set("broken off"):
            self._fell_silent()  # so that it waits for the rest
        if recital.seems_whole and passage.start_ms >= recital.last_ms - OVERLAP_MS:
            self._finish()
        elif not (may_become_a_nod or phrases.hears("hum", passage.text) or phrases.hears("nod", passage.text)):
            self._recital = None  # the model stops by itself
            self._says.pause()
            self._says.barge_in()
            self._recital = recital if self._says.playing is recital.say else None  # a last goodbye goes on
            return not self._recital
        return False

    def not_before(self, passage: Passage) -> float:
        """The end of a say is noticed late. To the rules, words that followed it must not seem to be older."""
        return self._ended_at if passage.start_ms >= self._ended_ms - OVERLAP_MS else 0

    @property
    def _current(self) -> _Recital | None:
        return self._recital if self._recital and self._recital.say is self._says.playing else None

    def _look(self) -> None:
        say, recital, is_free = self._says.playing, self._current, self._room.floor.is_free
        if not say or (recital and recital.has_sounded):
            return
        self._clock.after(LOOK_EVERY_S, "recite", self._look)
        if not (recital and is_free):
            self._says.watch(BEGIN_WITHIN_S)
        if recital:
            return
        if say.aside and say.fixed:  # a receipt, on top of the model's own acknowledgement
            self._says.take_back(lambda other: other is say)
        elif say is self._says.last_words or (is_free and (say.urgent or not self.is_sounding)):
            self._hand_over(say)
        else:
            self._preview(say)

    def _preview(self, say: Say) -> None:
        """While the person talks, the model may work an agent's news into its answer."""
        if say.owner and say is not self._previewed and not (self._room.floor.is_free or say.began_at):
            self._previewed, self._said_since_preview = say, set()
            self._tell(Note("thinking", prompts.COMING.format(speaker=say.speaker, text=say.text)))

    def _hand_over(self, say: Say) -> None:
        if self._is_covered(say):
            self._says.covered()
            return
        self._recital = _Recital(say)
        if say.fixed and not say.owner:
            self._tell(Note("instructions", prompts.SAY.format(text=say.text)))
        else:
            frame = prompts.MESSAGE_AGAIN if say.retried or say.heard else prompts.MESSAGE
            self._tell(Note("commentary", frame.format(speaker=say.speaker, text=say.text), self.delegation))

    def _is_covered(self, say: Say) -> bool:
        if say is not self._previewed:
            return False
        self._previewed, key_words = None, set(words_of(say.text)) - self._room.phrases.common_words
        said = len(key_words & self._said_since_preview)
        return said >= max(FEWEST_KEY_WORDS, COVERED_SHARE * len(key_words))

    def _begin(self, recital: _Recital) -> None:
        if not recital.has_sounded:
            recital.has_sounded, say = True, recital.say
            say.heard = max(say.heard, say.start + 1)
            self._says.sounding()
            self._says.watch(BRAKE_S + BRAKE_S_PER_CHAR * len(say.text))

    def _fell_silent(self) -> None:
        if (recital := self._current) and recital.has_sounded:
            self._clock.after(0 if recital.seems_whole else LATE_WORDS_S, "broken off", self._finish)

    def _finish(self) -> None:
        if (recital := self._current) and recital.has_sounded:
            self._recital, self._ended_ms, self._ended_at = None, recital.last_ms, self._clock.now
            self._says.played_out()
