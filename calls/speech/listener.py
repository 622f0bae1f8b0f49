"""Turns one person's microphone into notices: a voice began, a caption, a turn ended."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from calls.speech.audio import LINE_RATE_HZ, MODEL_RATE_HZ, Resampler, Samples, silence
from calls.speech.detection.batch import Microphone
from calls.speech.detection.echo import EchoCanceller
from calls.speech.detection.vad import WINDOW
from calls.speech.engine import Ears, LocalEngine
from calls.speech.interfaces import Recognition, RemoteRecogniser
from calls.speech.pool import Priority
from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.speakers.tracking import Tracker
from calls.speech.turn_taking.turn_end import Heard
from calls.speech.turn_taking.turns import Abandon, Notice, Phrase, Recognise, Step, Turns
from voicehook.refusal import Refusal

log = logging.getLogger(__name__)

# Most pauses are over sooner, and cost nothing. No turn ends before it has passed.
SEND_AFTER_S = 0.08
MOST_URGENT_PHRASES = 3


@dataclass(frozen=True)
class RecognitionFailed:
    pass


class Listener:
    def __init__(
        self,
        engine: LocalEngine,
        ears: Ears,
        patience_ms: int | None,
        vocabulary: Callable[[], Vocabulary],
        notify: Callable[[Notice | RecognitionFailed], None],
        voices: Tracker | None = None,
        overhear: Callable[[Samples], None] = lambda window: None,
    ) -> None:
        self._engine, self._ears, self._vocabulary, self._notify = engine, ears, vocabulary, notify
        self._turns = Turns(patience_ms, voices)
        self._overhear = overhear
        self._microphone = Microphone(self._judged)
        self._echo = EchoCanceller()
        self._heard_to_model = Resampler(LINE_RATE_HZ, MODEL_RATE_HZ)
        self._played_to_model = Resampler(LINE_RATE_HZ, MODEL_RATE_HZ)
        self._unwindowed = silence(0)
        self._jobs: dict[Phrase, tuple[asyncio.Future[Heard], threading.Event]] = {}
        self.recognition_ms = 0  # of the latest phrase, with its wait for a thread

    @property
    def in_turn(self) -> bool:
        return self._turns.is_open or bool(self._microphone.waiting)

    @property
    def is_held(self) -> bool:
        return self._turns.is_held

    def hear(self, sound: Samples) -> None:
        sound = np.concatenate((self._unwindowed, self._heard_to_model(sound)))
        whole = len(sound) - len(sound) % WINDOW
        self._unwindowed = sound[whole:]
        self._microphone.waiting.extend(self._echo.clean(sound[at : at + WINDOW]) for at in range(0, whole, WINDOW))
        self._engine.detection.add(self._microphone)

    def expect_echo(self, sound: Samples) -> None:
        self._echo.queue(self._played_to_model(sound))

    def playback_flushed(self) -> None:
        self._echo.flush()

    def hold(self) -> None:
        self._microphone.when_heard(lambda: self._take(self._turns.hold()))

    def release(self) -> None:
        self._microphone.when_heard(lambda: self._take(self._turns.release()))

    def close(self) -> None:
        self._microphone.waiting.clear()
        self._take([Abandon(phrase) for phrase in self._jobs])

    @property
    def _urgency(self) -> Priority:
        """Speech that comes faster than anyone talks waits behind that of other calls."""
        waiting = sum(not phrase.caption_only for phrase in self._jobs)
        return Priority.PHRASE if waiting < MOST_URGENT_PHRASES else Priority.CAPTION

    def _judged(self, window: Samples, voice_chance: float) -> None:
        self._overhear(window)
        self._take(self._turns.hear(window, voice_chance))

    def _take(self, steps: list[Step]) -> None:
        for step in steps:
            match step:
                case Recognise(phrase):
                    self._recognise(phrase)
                case Abandon(phrase):
                    if job := self._jobs.pop(phrase, None):
                        job[0].cancel()
                        job[1].set()
                case _:
                    self._notify(step)

    def _recognise(self, phrase: Phrase) -> None:
        if phrase.caption_only and not self._engine.pool.has_spare_thread:
            return
        sound, vocabulary, abandoned, began = phrase.sound, self._vocabulary(), threading.Event(), time.monotonic()

        def recognise() -> Heard:
            recognition = self._ears.recogniser.recognise(sound, vocabulary, abandoned)
            if phrase.caption_only or abandoned.is_set():
                return Heard(recognition.text, 0.0)
            return self._ears.judge.judge(sound, recognition, phrase.earlier_text)

        def finish(job: asyncio.Future[Heard]) -> None:
            if self._jobs.pop(phrase, None) is None or job.cancelled():
                return
            if error := job.exception():
                log.error("Recognition failed", exc_info=error)
                self._notify(RecognitionFailed())
            if not phrase.caption_only:
                self.recognition_ms = round((time.monotonic() - began) * 1000)
            self._take(self._turns.recognised(phrase, Heard("", 1.0) if error else job.result()))

        job: asyncio.Future[Heard]
        if (remote := self._ears.remote) and not (remote.is_lost or phrase.caption_only):
            job = asyncio.create_task(self._recognise_remotely(remote, phrase, vocabulary, abandoned))
        else:
            job = self._engine.pool.run(Priority.CAPTION if phrase.caption_only else self._urgency, recognise)
        job.add_done_callback(finish)
        self._jobs[phrase] = job, abandoned

    async def _recognise_remotely(
        self, remote: RemoteRecogniser, phrase: Phrase, vocabulary: Vocabulary, abandoned: threading.Event
    ) -> Heard:
        """A quick local recogniser listens too, because it tells the end of a turn better than a full stop does."""

        urgency = self._urgency

        def listen_here() -> asyncio.Future[Recognition]:
            hear = self._ears.recogniser.recognise
            return self._engine.pool.run(urgency, lambda: hear(phrase.sound, vocabulary, abandoned))

        here = listen_here() if self._ears.is_quick else None
        try:
            await asyncio.sleep(SEND_AFTER_S)
            recognition = await remote.recognise(phrase.sound, vocabulary)
            if here:
                recognition = replace(await here, text=recognition.text or (await here).text)
        except Refusal:
            recognition = await (here or listen_here())
        finally:
            if here:
                here.cancel()
        return self._ears.judge.judge(phrase.sound, recognition, phrase.earlier_text)
