"""Cuts one person's sound into phrases and turns. Pure: its only clock is the sound itself.

A phrase goes to the recogniser as soon as a pause begins. If the person goes on, a long phrase keeps its
text and a short one is heard again with what follows, so the wait at the end of a turn does not grow with the turn.

`VoiceBegan` and `TurnEnded` alternate. A turn that must end before its words are known is closing:
whatever comes meanwhile waits in a backlog, and belongs to the next turn.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from calls.speech.audio import Samples
from calls.speech.detection.vad import WINDOW_MS
from calls.speech.speakers.tracking import Part, Tracker
from calls.speech.turn_taking.breath import Breath
from calls.speech.turn_taking.pace import SHORTEST_WAIT_MS, Pace
from calls.speech.turn_taking.turn_end import Heard

VOICE_STARTS, VOICE_CONTINUES = 0.5, 0.35
LEAD_IN_MS = 224  # keeps a first soft sound; more makes the recogniser say nothing
ONSET_MS = 64
SURELY_VOICE = 0.8  # needs no second window: the detector hardly ever takes that back
SHORTEST_SPEECH_MS = 160  # the detector fires for up to 128 ms on noise
FALSE_ALARM_MS = 320
PAUSE_MS = 64
TAIL_MS = 192  # of a pause, this much and the lead-in are heard; the rest is left out
RESUMED_MS = 128  # a shorter sound after the tail is a blip, and the pause goes on
KEPT_PHRASE_MS = 5000  # shorter phrases, or shorter pauses between them, cost words
KEPT_PAUSE_MS = 256
LONGEST_PHRASE_MS = 10_000
SHORTEST_REST_MS = 1000  # of a phrase cut for its length: the recogniser makes words up for a scrap
CAPTION_EVERY_MS = 960
LONGEST_TURN_MS = 600_000
LONGEST_BACKLOG_MS = 30_000  # then a closing turn ends without the words it lacks


@dataclass(eq=False)
class Phrase:
    sound: Samples
    earlier_text: str  # what the turn is known to hold before this sound
    caption_only: bool = False


@dataclass(frozen=True)
class Recognise:
    """Answer with `Turns.recognised`, also when recognition fails."""

    phrase: Phrase


@dataclass(frozen=True)
class Abandon:
    phrase: Phrase


@dataclass(frozen=True)
class VoiceBegan:
    pass


@dataclass(frozen=True)
class Caption:
    text: str


@dataclass(frozen=True)
class TurnEnded:
    text: str  # empty if it was only noise
    speech_ms: int
    silence_ms: int
    parts: tuple[Part, ...] = ()  # the text by voice, where voices are tracked


Notice = VoiceBegan | Caption | TurnEnded
Step = Recognise | Abandon | Notice


def quietest(windows: list[Samples]) -> int:
    """Where to cut a phrase that has grown too long."""
    first, last = len(windows) // 2, -SHORTEST_REST_MS // WINDOW_MS
    power = np.square(windows[first:last]).sum(axis=1)
    # Over three windows, because a single quiet one is often inside a word.
    return first + 2 + int(np.convolve(power, np.ones(3), "valid").argmin())


def _joined(*texts: str) -> str:
    return " ".join(filter(None, texts))


class _Transcript:
    """The words of one turn. Each phrase's sound is let go once its words are settled."""

    def __init__(self) -> None:
        self.settled = ""
        self.guess: Phrase | None = None  # the latest phrase, while the pause after it lasts
        self.caption: Phrase | None = None
        self._kept: deque[Phrase] = deque()
        self._heard: dict[Phrase, Heard] = {}
        self._last_settled = Heard("", 1.0)

    @property
    def ending(self) -> Heard | None:
        """How the turn ends so far, or None while words are awaited."""
        if self._kept or self.guess not in self._heard:
            return None
        heard = self._heard[self.guess]
        return heard if heard.text or not self.settled else Heard("", self._last_settled.finished)

    @property
    def text_if_known(self) -> str | None:
        return self._text() if self.ending else None

    def guess_at(self, windows: list[Samples]) -> list[Step]:
        self.guess = Phrase(np.concatenate(windows), self.settled)
        return [*self._drop_caption(), Recognise(self.guess)]

    def caption_for(self, windows: list[Samples]) -> list[Step]:
        dropped = self._drop_caption()
        self.caption = Phrase(np.concatenate(windows), self.settled, caption_only=True)
        return [*dropped, Recognise(self.caption)]

    def keep_guess(self) -> None:
        assert self.guess
        self._kept.append(self.guess)
        self.guess = None
        self._settle()

    def drop_guess(self) -> list[Step]:
        assert self.guess
        guess, self.guess = self.guess, None
        return [] if self._heard.pop(guess, None) else [Abandon(guess)]

    def note(self, phrase: Phrase, heard: Heard) -> list[Step]:
        if phrase is self.caption:
            self.caption = None
            return [Caption(_joined(self.settled, heard.text))]
        if phrase is not self.guess and phrase not in self._kept:
            return []
        self._heard[phrase] = heard
        self._settle()
        return [Caption(self._text())]

    def finish(self) -> tuple[str, list[Step]]:
        awaited = [phrase for phrase in (*self._kept, self.guess) if phrase and phrase not in self._heard]
        return self._text(), [*self._drop_caption(), *map(Abandon, awaited)]

    def _text(self) -> str:
        kept = (self._heard[phrase].as_middle for phrase in self._kept if phrase in self._heard)
        return _joined(self.settled, *kept, self._heard[self.guess].as_end if self.guess in self._heard else "")

    def _settle(self) -> None:
        while self._kept and self._kept[0] in self._heard:
            if (heard := self._heard.pop(self._kept.popleft())).text:
                self.settled, self._last_settled = _joined(self.settled, heard.as_middle), heard

    def _drop_caption(self) -> list[Step]:
        caption, self.caption = self.caption, None
        return [Abandon(caption)] if caption else []


@dataclass
class _Turn:
    words: _Transcript = field(default_factory=_Transcript)
    windows: list[Samples] = field(default_factory=list)  # since the last kept phrase
    breath: Breath = field(default_factory=Breath)  # in the present pause
    announced: bool = False
    closing: bool = False
    length_ms: int = 0
    voiced_ms: int = 0
    silence_ms: int = 0

    @property
    def has_speech(self) -> bool:
        return self.voiced_ms >= SHORTEST_SPEECH_MS


class Turns:
    def __init__(self, patience_ms: int | None = None, voices: Tracker | None = None) -> None:
        """With `patience_ms`, only that much silence or a closing word ends a turn, whatever else was said."""
        self._patience_ms, self._voices = patience_ms, voices
        self._pace = Pace()
        self._turn: _Turn | None = None
        self._held = False
        self._run_ms = 0  # of unbroken voice, up to now
        self._lead_in: deque[Samples] = deque(maxlen=(LEAD_IN_MS + RESUMED_MS) // WINDOW_MS)
        self._backlog: deque[Callable[[], list[Step]]] = deque()

    @property
    def is_open(self) -> bool:
        return self._turn is not None

    @property
    def is_held(self) -> bool:
        return self._held

    def hear(self, window: Samples, voice_chance: float) -> list[Step]:
        return self._in_order(partial(self._hear, window, voice_chance))

    def hold(self) -> list[Step]:
        """Push-to-talk is down: no silence ends the turn."""
        return self._in_order(self._hold)

    def release(self) -> list[Step]:
        """End the turn as soon as its words are known."""
        return self._in_order(self._release)

    def recognised(self, phrase: Phrase, heard: Heard) -> list[Step]:
        captions = self._turn.words.note(phrase, heard) if self._turn else []
        return (self._end_if_due() or captions) + self._catch_up()

    def _in_order(self, action: Callable[[], list[Step]]) -> list[Step]:
        self._backlog.append(action)
        overdue = self._turn and len(self._backlog) * WINDOW_MS > LONGEST_BACKLOG_MS
        return (self._end() if overdue else []) + self._catch_up()

    def _catch_up(self) -> list[Step]:
        steps: list[Step] = []
        while self._backlog and not (self._turn and self._turn.closing):
            steps += self._backlog.popleft()() + self._end_if_due()
        return steps

    def _hold(self) -> list[Step]:
        self._held = True
        self._turn = self._turn or _Turn()
        return self._announce(self._turn)

    def _release(self) -> list[Step]:
        self._held = False
        return self._close(self._turn) if self._turn else []

    def _hear(self, window: Samples, voice_chance: float) -> list[Step]:
        voiced = voice_chance >= (VOICE_CONTINUES if self._run_ms else VOICE_STARTS)
        self._run_ms = self._run_ms + WINDOW_MS if voiced else 0
        if self._turn is None and not voiced:
            self._lead_in.append(window)
            self._pace.note_idle(WINDOW_MS)
            return []
        turn = self._turn = self._turn or _Turn()
        turn.length_ms += WINDOW_MS
        may_be_blip = turn.has_speech and turn.silence_ms >= TAIL_MS and self._run_ms < RESUMED_MS
        steps = self._voice(turn, window, voice_chance) if voiced and not may_be_blip else self._silence(turn, window)
        # Near the limit any pause will do, so that the limit seldom falls in a word.
        if turn.length_ms >= LONGEST_TURN_MS - (LONGEST_PHRASE_MS if turn.words.guess else 0):
            steps += self._close(turn)
        return steps

    def _voice(self, turn: _Turn, window: Samples, voice_chance: float) -> list[Step]:
        turn.windows += [*self._lead_in, window][-(LEAD_IN_MS + self._run_ms) // WINDOW_MS :]
        self._lead_in.clear()
        steps = self._resume(turn) if turn.words.guess else []
        if self._voices:
            self._voices.voiced(window)
        turn.voiced_ms += WINDOW_MS
        turn.silence_ms, turn.breath = 0, Breath()
        if turn.voiced_ms >= ONSET_MS or voice_chance >= SURELY_VOICE:
            steps += self._announce(turn)
        if turn.voiced_ms == SHORTEST_SPEECH_MS:
            self._pace.note_speech()
        if len(turn.windows) * WINDOW_MS >= LONGEST_PHRASE_MS:
            steps += self._cut_at_quietest(turn)
        elif turn.voiced_ms % CAPTION_EVERY_MS == 0:
            steps += turn.words.caption_for(turn.windows)
        return steps

    def _resume(self, turn: _Turn) -> list[Step]:
        pause_ms = turn.silence_ms + WINDOW_MS - self._run_ms
        self._pace.note_pause(pause_ms)
        if self._voices:
            self._voices.resumed(pause_ms, turn.words.text_if_known)
        next_phrase = turn.windows[-(min(pause_ms, LEAD_IN_MS) + self._run_ms) // WINDOW_MS :]
        if pause_ms < KEPT_PAUSE_MS or (len(turn.windows) - len(next_phrase)) * WINDOW_MS < KEPT_PHRASE_MS:
            return turn.words.drop_guess()
        turn.words.keep_guess()
        turn.windows = next_phrase
        return []

    def _silence(self, turn: _Turn, window: Samples) -> list[Step]:
        turn.silence_ms += WINDOW_MS
        turn.breath.listen(window, turn.silence_ms)
        (turn.windows if turn.voiced_ms and turn.silence_ms <= TAIL_MS else self._lead_in).append(window)
        if self._held and not turn.has_speech and turn.silence_ms >= FALSE_ALARM_MS:
            turn.windows, turn.voiced_ms = [], 0  # or clicks would add up to a word
        return self._guess(turn) if turn.silence_ms >= PAUSE_MS else []

    def _guess(self, turn: _Turn) -> list[Step]:
        if turn.words.guess or not turn.has_speech:
            return []
        if self._voices:
            self._voices.paused()
        return turn.words.guess_at(turn.windows)

    def _cut_at_quietest(self, turn: _Turn) -> list[Step]:
        cut = quietest(turn.windows)
        steps = turn.words.guess_at(turn.windows[:cut])
        turn.words.keep_guess()
        turn.windows = turn.windows[cut:]
        return steps

    def _announce(self, turn: _Turn) -> list[Step]:
        announced, turn.announced = turn.announced, True
        return [] if announced else [VoiceBegan()]

    def _close(self, turn: _Turn) -> list[Step]:
        turn.closing = True
        return self._guess(turn)

    def _end_if_due(self) -> list[Step]:
        turn = self._turn
        if turn is None or ((self._held or self._run_ms) and not turn.closing):
            return []
        if not turn.has_speech:
            return self._end() if turn.closing or turn.silence_ms >= FALSE_ALARM_MS else []
        if (ending := turn.words.ending) is None:
            return []
        return self._end() if turn.closing or turn.silence_ms >= self._silence_needed_ms(turn, ending) else []

    def _silence_needed_ms(self, turn: _Turn, ending: Heard) -> int:
        if ending.before_closing_word is not None:
            return SHORTEST_WAIT_MS
        return self._patience_ms or self._pace.silence_needed_ms(ending.finished, turn.breath.heard_at_ms)

    def _end(self) -> list[Step]:
        turn, self._turn = self._turn, None
        assert turn
        if turn.has_speech and not turn.closing:
            self._pace.note_end(after_breath=turn.breath.heard_at_ms is not None)
        text, steps = turn.words.finish()
        parts = self._voices.ended(text) if self._voices else ()
        ended = TurnEnded(text, turn.length_ms - turn.silence_ms, turn.silence_ms, parts)
        return [*steps, ended] if turn.announced else []
