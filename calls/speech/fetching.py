"""Downloads and prepares a model in the background, without loading it."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from calls.speech.store import ModelStore, ModelUnavailable

log = logging.getLogger(__name__)


class Fetch:
    def __init__(self, store: ModelStore, get: Callable[[ModelStore], object]) -> None:
        self.problem = ""  # it stands until a later try succeeds
        self.done_bytes = self.total_bytes = 0  # of the file that is downloading
        self.attempt: Future[None] = Future()
        self._store, self._get = replace(store, on_progress=self._note), get
        self._turn = threading.Lock()
        self._begin()

    def retry(self) -> None:
        with self._turn:
            if self.problem and self.attempt.done():
                self.attempt = Future()
                self._begin()

    def _begin(self) -> None:
        self.attempt.set_running_or_notify_cancel()  # so that nobody who waits can cancel it
        threading.Thread(target=self._run, name="fetch", daemon=True).start()  # it must not hold up a shutdown

    def _run(self) -> None:
        try:
            self._get(self._store)
            self.problem = ""
        except ModelUnavailable as refusal:
            self.problem = refusal.detail
        except Exception:
            log.exception("Cannot fetch a model")
            self.problem = "The server ran into an error. Its log says where."
        self._note(0, 0)
        self.attempt.set_result(None)

    def _note(self, done_bytes: int, total_bytes: int) -> None:
        self.done_bytes, self.total_bytes = done_bytes, total_bytes
