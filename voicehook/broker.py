"""Celery's in-memory broker, but a task wakes the worker. The stock one polls, which would delay every ring."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

_posted = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        super()._put(queue, message, **kwargs)
        _posted.set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        while True:
            _posted.clear()
            try:
                self.cycle.get(self._deliver)  # type: ignore[union-attr]
                return
            except Empty:
                if not _posted.wait(timeout):
                    raise TimeoutError from None
