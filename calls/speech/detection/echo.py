"""Takes our own voice out of a person's microphone, when their browser has failed to.

The microphone's samples are the clock. Until its sound is seen to resemble what was played, it passes untouched.
Windows that do resemble it are silenced, and a few in a row start an EchoPath. From then on the echo is
subtracted, and what remains passes only if there is more of it than the echo explains.
"""

from collections import deque

import numpy as np

from calls.speech.audio import MODEL_RATE_HZ, Samples, silence
from calls.speech.detection.echo_path import EchoPath, energy
from calls.speech.detection.echo_search import DELAYS, HEARD, PLAYED, likeness
from calls.speech.detection.vad import WINDOW, WINDOW_MS

LONGEST_QUEUE = 5 * MODEL_RATE_HZ  # beyond this the microphone has stopped, and the oldest sound is forgotten
JITTER = MODEL_RATE_HZ // 10  # how far the player's starts and stops may be from where we place them
LONGEST_ECHO_MS = 1280  # the longest delay and then the room
UNSETTLED_MS = 1536  # after playback starts, the delay may turn out to have changed
CONVINCING_MS = 1280  # of playback without an echo
LONGEST_HANGOVER_MS = 256
SURELY_PERSON_MS = 96  # after this much, a chance likeness no longer silences them

QUIETEST_ROOM = 5e-5  # the energy of a window
LOUD = 0.05  # likewise; playback this loud would show any echo
NOISE_RISE = 1.05  # for each window that passes
ABOVE_NOISE = 2

# The likeness that counts as an echo. Another voice can reach it for a window, but seldom twice at one delay.
ALIKE, ALIKE_AT_ONCE = 0.3, 0.7
STILL_ALIKE = 0.24  # keeps a known echo silenced until its new path is found
SCEPTICISM = 1.6  # raises the bar once playback has convincingly made no echo
SIGHTINGS = 5
SAME_DELAY = 200  # samples: a vowel matches itself a pitch period later


class EchoCanceller:
    """One for each person. All sound is at MODEL_RATE_HZ."""

    def __init__(self) -> None:
        self._queued = silence(0)
        self._flushed = False
        self._played = silence(PLAYED + 2 * WINDOW)
        self._heard = deque([silence(WINDOW)] * (HEARD // WINDOW), maxlen=HEARD // WINDOW)
        self._remaining = self._heard.copy()  # the same windows, after subtraction
        self._noise = np.inf
        self._path: EchoPath | None = None
        self._likeness = silence(len(DELAYS))  # at the latest search
        self._alike = False
        self._sightings = self._sighted_delay = 0
        self._since_start_ms = self._echoless_ms = 0
        self._since_end_ms = LONGEST_ECHO_MS
        self._person_ms = 0  # grows while someone else is heard and runs down after, which bridges their soft sounds

    def queue(self, sound: Samples) -> None:
        """This was just sent to the loudspeaker, to play after what was sent before."""
        if self._flushed or not len(self._queued):
            self._queued, self._flushed, self._since_start_ms = silence(0), False, 0
        self._queued = np.concatenate((self._queued, sound[-LONGEST_QUEUE:]))[-LONGEST_QUEUE:]

    def flush(self) -> None:
        """The player was told to drop what it has not played yet."""
        self._queued, self._flushed = self._queued[:JITTER], True

    def clean(self, window: Samples) -> Samples:
        """The microphone's next WINDOW samples, without our own voice."""
        self._noise = min(self._noise, max(energy(window), QUIETEST_ROOM))
        self._heard.append(window)
        self._remaining.append(window)
        self._since_end_ms = 0 if len(self._queued) else self._since_end_ms + WINDOW_MS
        if self._since_end_ms >= LONGEST_ECHO_MS:
            self._person_ms = self._sightings = 0
        elif self._is_only_echo(window):
            return silence(WINDOW)
        self._noise *= NOISE_RISE
        return self._remaining[-1]

    def _is_only_echo(self, window: Samples) -> bool:
        self._play_a_window()
        if self._path and self._path.is_gone:
            self._path, self._echoless_ms = None, 0
        if self._path is None:
            return self._resembles_playback(worth_a_look=True)

        rest = self._path.remove(window, self._played)
        self._remaining[-1] = rest.sound
        unexplained = rest.other_energy > ABOVE_NOISE * self._noise
        astray = self._resembles_playback(worth_a_look=unexplained or energy(rest.sound) > energy(window) / 2)
        is_person = unexplained and (not astray or self._person_ms >= SURELY_PERSON_MS)
        self._person_ms = min(max(0, self._person_ms + (WINDOW_MS if is_person else -WINDOW_MS)), LONGEST_HANGOVER_MS)
        lost_in_noise = rest.expected_energy < self._noise / 4
        return not is_person and (astray or not (self._person_ms or lost_in_noise))

    def _play_a_window(self) -> None:
        playing, self._queued = self._queued[:WINDOW], self._queued[WINDOW:]
        self._played = np.concatenate((self._played[WINDOW:], playing, silence(WINDOW - len(playing))))
        self._since_start_ms += WINDOW_MS
        if energy(playing) > LOUD:
            self._echoless_ms += WINDOW_MS

    def _resembles_playback(self, *, worth_a_look: bool) -> bool:
        """Whether what remains is still an echo, which means that the path is unknown or has changed."""
        if not worth_a_look or energy(self._remaining[-1]) < ABOVE_NOISE * self._noise:
            return False
        now = likeness(np.concatenate(self._remaining), self._played)
        scores = np.maximum(now * (ALIKE / ALIKE_AT_ONCE), np.minimum(now, self._likeness))
        self._likeness = now
        if self._path and self._since_start_ms < UNSETTLED_MS:
            scores = np.where(np.abs(DELAYS - self._path.delay) < JITTER, now, scores)
        elif not self._path and self._echoless_ms > CONVINCING_MS:
            scores /= SCEPTICISM
        self._alike = bool(scores.max() >= (STILL_ALIKE if self._path and self._alike else ALIKE))
        if self._alike:
            self._note_sighting()
        else:
            self._sightings = 0
        return self._alike

    def _note_sighting(self) -> None:
        heard = np.concatenate(self._heard)
        delay = int(DELAYS[likeness(heard, self._played).argmax()])
        self._sightings = self._sightings + 1 if abs(delay - self._sighted_delay) < SAME_DELAY else 1
        self._sighted_delay = delay
        if self._sightings == SIGHTINGS:
            self._path, self._sightings = EchoPath(delay, heard, self._played), 0
