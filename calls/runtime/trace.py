"""What happened on the owner's line, for agents that help to tune it.

Words and sound are kept only while the person shares the trace, and are deleted when they stop.
"""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from uuid import UUID

import numpy as np

from calls.files import store_file, uploads_of, whereabouts
from calls.room.packets import Data, Json, Notice, TraceShared
from calls.room.room import Room
from calls.speech.audio import MODEL_RATE_HZ, Samples, to_wav
from calls.speech.detection.vad import WINDOW_MS
from voicehook.background import spawn
from voicehook.database import in_database
from voicehook.refusal import Refusal

MIME = "application/vnd.voicehook.voice.trace+json"
MOST_EVENTS, MOST_HEARD_MS, MOST_FILES = 200, 30_000, 8
GAP_S = 1

Heard = list[tuple[float, Samples]]


class Trace:
    def __init__(self, call_id: UUID, change: Callable[[], AbstractContextManager[Room]]) -> None:
        self._call_id, self._change = call_id, change
        self.is_shared = False
        self._events: deque[Json] = deque(maxlen=MOST_EVENTS)
        self._heard: deque[tuple[float, Samples]] = deque(maxlen=MOST_HEARD_MS // WINDOW_MS)
        self._files: list[UUID] = []
        self._storing = asyncio.Lock()

    def note(self, name: str, text: str | None = None, **fields: object) -> None:
        words = {"text": text} if self.is_shared and text is not None else {}
        self._events.append({"time": round(time.time(), 3), "name": name, **words, **fields})

    def hear(self, window: Samples) -> None:
        if self.is_shared:
            self._heard.append((time.time(), window))

    def line_opened(self) -> None:
        self.note("line_opened")
        if self.is_shared:
            self._show()

    def share(self, shared: bool) -> None:
        if shared == self.is_shared:
            return
        self.is_shared = shared
        self._show()
        if shared:
            self.send()
        else:
            self._events.clear()
            self._heard.clear()
            spawn(self._store([]))

    def send(self) -> None:
        if self.is_shared:
            self._deliver("json", {"name": "voice trace", "mime": MIME, "payload": list(self._events)})
            spawn(self._store(_without_gaps(list(self._heard))))
            self._events.clear()
            self._heard.clear()

    def _show(self) -> None:
        with self._change() as room:
            room.outbox.send(TraceShared(self.is_shared), [room.roster.owner.identity] if room.roster.owner else [])

    async def _store(self, stretches: list[Heard]) -> None:
        async with self._storing:
            try:
                for stretch in stretches[-MOST_FILES:]:
                    self._deliver("file", await in_database(self._file_of, stretch))
            except Refusal as refusal:
                with self._change() as room:
                    room.outbox.send(Notice("trace_not_stored", refusal.detail), room.roster.people)
            await in_database(self._keep_newest, MOST_FILES if self.is_shared else 0)

    def _file_of(self, stretch: Heard) -> Json:
        began = datetime.fromtimestamp(stretch[0][0], UTC)
        wav = to_wav(np.concatenate([window for _, window in stretch]), MODEL_RATE_HZ)
        file = store_file(self._call_id, wav, "audio/wav", f"heard {began:%Y-%m-%dT%H-%M-%S}Z.wav")
        self._files.append(file.pk)
        return whereabouts(file)

    def _keep_newest(self, count: int) -> None:
        cut = max(0, len(self._files) - count)
        uploads_of(self._call_id).filter(pk__in=self._files[:cut]).delete()
        del self._files[:cut]

    def _deliver(self, kind: str, content: Json) -> None:
        with self._change() as room:
            if self.is_shared and not room.ended and (owner := room.roster.owner):
                to = list(room.roster.operators)
                packet = Data(secrets.token_hex(6), owner.name, owner.identity, "*", to, kind, room.clock.now, content)
                room.outbox.send(packet, to)


def _without_gaps(heard: Heard) -> list[Heard]:
    starts = [at for at in range(len(heard)) if not at or heard[at][0] - heard[at - 1][0] > GAP_S]
    return [heard[start:end] for start, end in zip(starts, [*starts[1:], len(heard)], strict=False)]
