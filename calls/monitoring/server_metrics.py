"""What only a server measures. None of it runs on the path of a call's audio."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial

from django.conf import settings
from django.db import transaction
from django.dispatch import receiver
from prometheus_client import Gauge, Histogram

from calls.models import TranscriptLine
from calls.runtime.engines import local_engine
from calls.runtime.switchboard import switchboard
from calls.signals import lines_kept
from voicehook.background import spawn

STAGES = ("silence", "recognition", "agent", "synthesis")
PROBE_EVERY_S = 0.25

STAGE_DELAY = Histogram(
    "voicehook_reply_stage_seconds",
    "The stages between a person's last word and the first sound of the answer.",
    ["stage"],
    buckets=(0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30, 120),
)
LOOP_LAG = Histogram(
    "voicehook_event_loop_lag_seconds",
    "How late a timer fires on the loop that carries all audio.",
    buckets=(0.002, 0.005, 0.01, 0.02, 0.04, 0.1, 0.25, 1, 5),
)
Gauge("voicehook_calls_open", "Calls with a person connected, whose room runs here.").set_function(
    lambda: sum(bool(live.lines) for live in list(switchboard.rooms.values()))
)
Gauge("voicehook_calls_limit", "VOICEHOOK_MAX_CALLS.").set(settings.MAX_CALLS)
Gauge("voicehook_speech_pool_depth", "Jobs that wait for a thread.").set_function(lambda: local_engine().pool.depth)
Gauge("voicehook_speech_pool_load", "The threads' busy share.").set_function(lambda: local_engine().pool.load)


@receiver(lines_kept)
def observe_stages(lines: Sequence[TranscriptLine], **_: object) -> None:
    for line in lines:
        for stage in line.timings_ms.keys() & STAGES:
            transaction.on_commit(partial(STAGE_DELAY.labels(stage).observe, line.timings_ms[stage] / 1000))


def start() -> None:
    spawn(_probe_event_loop())


async def _probe_event_loop() -> None:
    while True:
        due = time.monotonic() + PROBE_EVERY_S
        await asyncio.sleep(PROBE_EVERY_S)
        LOOP_LAG.observe(max(0, time.monotonic() - due))
