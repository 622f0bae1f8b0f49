"""The few threads that run models for all calls, most urgent work first."""

import asyncio
import itertools
import math
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from enum import IntEnum
from typing import Any, TypeVar

T = TypeVar("T")

LOAD_MEMORY_S = 5
FULL_LOAD = 0.7  # beyond this share of the threads' time, work mostly waits for other work


class Priority(IntEnum):
    LIVE = 0  # someone is waiting for it
    PHRASE = 1  # someone is, unless they go on speaking
    SPECULATIVE = 2  # someone may be, soon
    CAPTION = 3
    BACKGROUND = 4  # one job at a time, however many wait, so that it takes one thread at most


class Pool:
    """Its queue is bounded by its users: each call keeps a few jobs in it, and no call is admitted when it is full."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._jobs: queue.PriorityQueue[tuple[Priority, int, Future[Any], Callable[[], Any]]] = queue.PriorityQueue()
        self._order = itertools.count()
        self._background = ThreadPoolExecutor(1, "background")
        self._work_s, self._work_at = 0.0, time.monotonic()
        for _ in range(threads):
            threading.Thread(target=self._work, name="speech", daemon=True).start()

    @property
    def has_spare_thread(self) -> bool:
        """Whether one more job would still leave a thread free for a live turn."""
        return self._jobs.unfinished_tasks + 1 < self._threads

    @property
    def depth(self) -> int:
        return self._jobs.qsize()

    @property
    def load(self) -> float:
        """The share of the threads' time that recent work took, without work that can wait."""
        return self._recent_work_s() / LOAD_MEMORY_S / self._threads

    @property
    def is_full(self) -> bool:
        return self.load > FULL_LOAD

    def run(self, priority: Priority, job: Callable[[], T]) -> asyncio.Future[T]:
        """Cancelling the result drops a job that has not begun."""
        if priority == Priority.BACKGROUND:
            return asyncio.wrap_future(self._background.submit(lambda: self._put(priority, job).result()))
        return asyncio.wrap_future(self._put(priority, job))

    def _put(self, priority: Priority, job: Callable[[], T]) -> Future[T]:
        result: Future[T] = Future()
        self._jobs.put((priority, next(self._order), result, job))
        return result

    def _recent_work_s(self) -> float:
        return self._work_s * math.exp((self._work_at - time.monotonic()) / LOAD_MEMORY_S)

    def _work(self) -> None:
        while True:
            self._do(*self._jobs.get())  # in a call of its own, so that an idle thread holds no sound

    def _do(self, priority: Priority, _order: int, result: Future[T], job: Callable[[], T]) -> None:
        began = time.monotonic()
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(job())
            except Exception as error:
                result.set_exception(error)
        if priority < Priority.CAPTION:
            ended = time.monotonic()
            self._work_s, self._work_at = self._recent_work_s() + ended - began, ended
        self._jobs.task_done()
