"""Runs voice detection once for every microphone that has sound waiting.

It runs on the event loop: a step takes 60 microseconds, which is less than handing it to a thread.
"""

import asyncio
from collections import deque
from collections.abc import Callable

import numpy as np

from calls.speech.audio import Samples
from calls.speech.detection.vad import VoiceDetector, VoiceMemory

ABOVE_FLOOR = 1.7  # in power; speech as loud as the noise around it doubles that
FLOOR_RISE = 1.03  # for each window, so about 4 dB a second
DIGITAL_SILENCE = 1e-10
SURELY_NOISE = 0.1
HANGOVER_WINDOWS = 8


def _power(window: Samples) -> float:
    return max(float(np.dot(window, window)) / len(window), DIGITAL_SILENCE)


class Microphone:
    """One person's windows of sound on their way through the detector, in order."""

    def __init__(self, on_window: Callable[[Samples, float], None]) -> None:
        self.memory = VoiceMemory()
        self.waiting: deque[Samples] = deque()
        self._on_window = on_window
        self._passed = 0
        self._actions: deque[tuple[int, Callable[[], None]]] = deque()
        self._floor = 0.0
        self._hangover = 0

    def when_heard(self, action: Callable[[], None]) -> None:
        """Do it once the sound that came before it has been passed on."""
        if self.waiting:
            self._actions.append((self._passed + len(self.waiting), action))
        else:
            action()

    def pass_quiet_windows(self) -> None:
        """Most of a call is a room's steady noise, which needs no model to be told from a voice."""
        while self.waiting and not self._hangover and (power := _power(self.waiting[0])) <= self._floor * ABOVE_FLOOR:
            self._floor = min(power, self._floor * FLOOR_RISE)
            self._pass_on(0.0)

    def pass_judged_window(self, voice_chance: float) -> None:
        power, is_noise = _power(self.waiting[0]), voice_chance < SURELY_NOISE
        is_quiet = is_noise and power <= self._floor * ABOVE_FLOOR
        self._hangover = max(0, self._hangover - 1) if is_quiet else HANGOVER_WINDOWS
        if is_noise:
            self._floor = min(power, self._floor * FLOOR_RISE or power)
        self._pass_on(voice_chance)

    def _pass_on(self, voice_chance: float) -> None:
        self._passed += 1
        self._on_window(self.waiting.popleft(), voice_chance)
        while self._actions and self._actions[0][0] <= self._passed:
            self._actions.popleft()[1]()


class DetectionBatch:
    def __init__(self, detector: VoiceDetector) -> None:
        self._detector = detector
        self._due: dict[Microphone, None] = {}

    def add(self, microphone: Microphone) -> None:
        microphone.pass_quiet_windows()
        if microphone.waiting:
            if not self._due:
                asyncio.get_running_loop().call_soon(self._step)
            self._due[microphone] = None

    def _step(self) -> None:
        """One window of each, so that a burst from one microphone holds up no other."""
        due, self._due = [microphone for microphone in self._due if microphone.waiting], {}
        if not due:
            return
        chances = self._detector.chances([m.memory for m in due], [m.waiting[0] for m in due])
        for microphone, chance in zip(due, chances, strict=True):
            microphone.pass_judged_window(chance)
            self.add(microphone)
