"""Cuts one person's sound into phrases and turns. Pure: its only clock is the sound itself.

A phrase goes to the recogniser as soon as a pause begins. If the person goes on, a long phrase keeps its
text and a short one is heard again with what follows, so the wait at the end of a turn does not grow with the turn.
"""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from calls.speech.audio import Samples
from calls.speech.turn_end import Heard, Pace
from calls.speech.vad import WINDOW_MS

VOICE_STARTS, VOICE_CONTINUES = 0.5, 0.35
LEAD_IN_MS = 224  # keeps a first soft sound; more makes the recogniser say nothing
ONSET_MS = 64
SHORTEST_SPEECH_MS = 160  # the detector fires for up to 128 ms on noise
FALSE_ALARM_MS = 320
PAUSE_MS = 64
TAIL_MS = 192
KEPT_PHRASE_MS = 3000
KEPT_PAUSE_MS = 160
LONGEST_PHRASE_MS = 10_000
CAPTION_EVERY_MS = 960
LONGEST_TURN_MS = 600_000


@dataclass(eq=False)
class Phrase:
    sound: Samples
    earlier_text: str
    caption_only: bool = False
    heard: Heard | None = None


@dataclass(frozen=True)
class Recognise:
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


Notice = VoiceBegan | Caption | TurnEnded
Step = Recognise | Abandon | Notice


@dataclass
class _Turn:
    kept: list[Phrase] = field(default_factory=list)
    windows: list[Samples] = field(default_factory=list)  # since the last kept phrase
    guess: Phrase | None = None  # those windows, while a pause lasts
    caption: Phrase | None = None
    announced: bool = False
    length_ms: int = 0
    voiced_ms: int = 0
    silence_ms: int = 0

    @property
    def phrases(self) -> list[Phrase]:
        return [*self.kept, self.guess] if self.guess else self.kept


def _text(phrases: list[Phrase]) -> str:
    return " ".join(phrase.heard.text for phrase in phrases if phrase.heard and phrase.heard.text)


class Turns:
    def __init__(self, patience_ms: int | None = None) -> None:
        """With `patience_ms`, only that much silence ends a turn, whatever was said."""
        self._patience_ms = patience_ms
        self._pace = Pace()
        self._lead_in: deque[Samples] = deque(maxlen=LEAD_IN_MS // WINDOW_MS)
        self._turn: _Turn | None = None
        self._held = False
        self._released = False

    @property
    def is_open(self) -> bool:
        return self._turn is not None

    def hear(self, window: Samples, voice_chance: float) -> list[Step]:
        turn = self._turn
        in_voice = turn is not None and turn.voiced_ms > 0 and turn.silence_ms == 0
        if voice_chance >= (VOICE_CONTINUES if in_voice else VOICE_STARTS):
            turn = self._turn = turn or _Turn()
            steps = self._voice(turn, window)
        elif turn:
            steps = self._silence(turn, window)
        else:
            self._lead_in.append(window)
            return []
        turn.length_ms += WINDOW_MS
        return steps + self._end_if_due(turn)

    def recognised(self, phrase: Phrase, heard: Heard) -> list[Step]:
        phrase.heard = heard
        turn = self._turn
        if turn is None or (phrase not in turn.phrases and phrase is not turn.caption):
            return []
        shown = [*turn.kept, phrase] if phrase.caption_only else turn.phrases
        return self._end_if_due(turn) or [Caption(_text(shown))]

    def hold(self) -> list[Step]:
        """Push-to-talk is down: no silence ends the turn."""
        self._held, self._released = True, False
        self._turn = self._turn or _Turn()
        return self._announce(self._turn)

    def release(self) -> list[Step]:
        """End the turn as soon as its words are known."""
        self._held = False
        if (turn := self._turn) is None:
            return []
        self._released = True
        return self._guess(turn) + self._end_if_due(turn)

    def _announce(self, turn: _Turn) -> list[Step]:
        announced, turn.announced = turn.announced, True
        return [] if announced else [VoiceBegan()]

    def _voice(self, turn: _Turn, window: Samples) -> list[Step]:
        steps: list[Step] = []
        if turn.guess:
            self._pace.note_pause(turn.silence_ms)
            if len(turn.windows) * WINDOW_MS >= KEPT_PHRASE_MS and turn.silence_ms >= KEPT_PAUSE_MS:
                turn.kept.append(turn.guess)
                turn.windows = turn.windows[-2:]
            else:
                steps.append(Abandon(turn.guess))
            turn.guess = None
        turn.windows += [*self._lead_in, window]
        self._lead_in.clear()
        turn.voiced_ms += WINDOW_MS
        turn.silence_ms = 0
        if turn.voiced_ms >= ONSET_MS:
            steps += self._announce(turn)
        if len(turn.windows) * WINDOW_MS >= LONGEST_PHRASE_MS:
            steps += self._cut_at_quietest(turn)
        elif turn.voiced_ms % CAPTION_EVERY_MS == 0:
            steps += self._drop_caption(turn)
            turn.caption = Phrase(np.concatenate(turn.windows), _text(turn.kept), caption_only=True)
            steps.append(Recognise(turn.caption))
        return steps

    def _silence(self, turn: _Turn, window: Samples) -> list[Step]:
        turn.silence_ms += WINDOW_MS
        (turn.windows if turn.voiced_ms and turn.silence_ms <= TAIL_MS else self._lead_in).append(window)
        return self._guess(turn) if turn.silence_ms >= PAUSE_MS else []

    def _guess(self, turn: _Turn) -> list[Step]:
        if turn.guess or turn.voiced_ms < SHORTEST_SPEECH_MS:
            return []
        turn.guess = Phrase(np.concatenate(turn.windows), _text(turn.kept))
        return [*self._drop_caption(turn), Recognise(turn.guess)]

    def _drop_caption(self, turn: _Turn) -> list[Step]:
        caption, turn.caption = turn.caption, None
        return [Abandon(caption)] if caption else []

    def _cut_at_quietest(self, turn: _Turn) -> list[Step]:
        half = len(turn.windows) // 2
        cut = half + int(np.square(turn.windows[half:-1]).sum(axis=1).argmin())
        turn.kept.append(Phrase(np.concatenate(turn.windows[: cut + 1]), _text(turn.kept)))
        turn.windows = turn.windows[cut:]
        return [*self._drop_caption(turn), Recognise(turn.kept[-1])]

    def _end_if_due(self, turn: _Turn) -> list[Step]:
        if self._held and turn.length_ms < LONGEST_TURN_MS:
            return []
        forced = self._released or turn.length_ms >= LONGEST_TURN_MS
        if turn.voiced_ms < SHORTEST_SPEECH_MS:
            if not forced and turn.silence_ms < FALSE_ALARM_MS:
                return []
        elif not (turn.guess and turn.guess.heard and all(phrase.heard for phrase in turn.kept)) or (
            not forced and turn.silence_ms < (self._patience_ms or self._pace.silence_needed_ms(turn.guess.heard))
        ):
            return []
        self._turn, self._released = None, False
        ended = TurnEnded(_text(turn.phrases), turn.length_ms - turn.silence_ms, turn.silence_ms)
        return [ended] if turn.announced else []
