"""Runs a tracker's embeddings in the pool."""

import asyncio
import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass

from calls.speech.audio import MODEL_RATE_HZ, Samples
from calls.speech.engine import LocalEngine
from calls.speech.pool import Priority
from calls.speech.speakers.known import KnownVoices, Match
from calls.speech.speakers.tracking import Stretch, Tracker

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class VoicesHeard:
    matches: list[Match]  # in the open turn, so far


class Following:
    def __init__(self, engine: LocalEngine, known: KnownVoices, notify: Callable[[VoicesHeard], None]) -> None:
        self.tracker = Tracker(known, self._embed)
        self._pool, self._encoder, self._notify = engine.pool, engine.speaker_encoder(), notify
        self._jobs: dict[Stretch, asyncio.Future[Samples]] = {}

    @property
    def has_model(self) -> bool:
        """Without it, all speech is the main voice's."""
        return self._encoder.done() and not self._encoder.exception()

    def close(self) -> None:
        for job in self._jobs.values():
            job.cancel()

    def _embed(self, stretch: Stretch, sound: Samples) -> None:
        if not self.has_model:
            return
        if shorter := self._jobs.get(stretch):
            shorter.cancel()
        embed = functools.partial(self._encoder.result().embed, sound)
        # In line with the phrases, or on a busy server the words would always come first and the voice never.
        job = self._jobs[stretch] = self._pool.run(Priority.PHRASE, embed)
        job.add_done_callback(functools.partial(self._embedded, stretch, len(sound) / MODEL_RATE_HZ))

    def _embedded(self, stretch: Stretch, seconds: float, job: asyncio.Future[Samples]) -> None:
        if self._jobs.get(stretch) is job:
            del self._jobs[stretch]
        if job.cancelled():
            return
        if error := job.exception():
            log.error("Embedding a voice failed", exc_info=error)
        elif matches := self.tracker.embedded(stretch, job.result(), seconds):
            self._notify(VoicesHeard(matches))
