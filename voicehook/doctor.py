"""`voicehook doctor`: tries each part for real, and changes nothing."""

import asyncio
import stat
import threading
import time
from collections.abc import Callable

import numpy as np
from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from calls.livekit.doctor import check_livekit
from calls.runtime.engines import model_store
from calls.speech.audio import MODEL_RATE_HZ, Resampler
from calls.speech.engine import LocalEngine
from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.speakers.encoder import SpeakerEncoder
from calls.telephone import setup
from voicehook.health import Unhealthy, check_database, check_redis

SOUND_CHECK = "The build has finished, and all the tests pass."


def check_data_folder() -> str:
    if stat.S_IMODE(settings.DATA_FOLDER.stat().st_mode) & 0o077:
        raise Unhealthy(f"Other users can look into it. Run: chmod 700 {settings.DATA_FOLDER}")
    return str(settings.DATA_FOLDER)


def _needs_migrating() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def check_tables() -> str:
    database = check_database()
    if _needs_migrating():
        raise Unhealthy(f"{database} is not up to date. `voicehook serve` migrates it.")
    return database


def check_address() -> str:
    if settings.PUBLIC_URL.startswith("http:") and settings.ALLOWED_HOSTS[-1] not in settings.LOOPBACK_HOSTS:
        raise Unhealthy("Browsers give no microphone to plain HTTP. Serve HTTPS and put that address in VOICEHOOK_URL.")
    return settings.PUBLIC_URL or "this machine only; set VOICEHOOK_URL to an HTTPS address for others"


def check_telephone() -> str:
    check_database()
    return "not checked until the database is up to date" if _needs_migrating() else setup.check()


def check_speech() -> str:
    engine = LocalEngine(model_store(may_download=False), threads=1)
    ears, voice = asyncio.run(engine.ears("en")), asyncio.run(engine.voice("en"))
    began = time.perf_counter()
    speech = voice.speak(SOUND_CHECK.split())
    sound = Resampler(speech.rate_hz, MODEL_RATE_HZ)(np.concatenate(list(speech.pieces)), last=True)
    spoken = time.perf_counter()
    heard = ears.recogniser.recognise(sound, Vocabulary(), threading.Event()).text
    if "finished" not in heard:
        raise Unhealthy(f'"{SOUND_CHECK}" came back as "{heard}". Delete {engine.store.folder / "voicehook"}.')
    return (
        f"{type(voice).__name__} spoke {len(sound) / MODEL_RATE_HZ:.1f} s in {(spoken - began) * 1000:.0f} ms; "
        f'{type(ears.recogniser).__name__} heard "{heard}" in {(time.perf_counter() - spoken) * 1000:.0f} ms '
        f"(models in {engine.store.folder})"
    )


def check_voices() -> str:
    SpeakerEncoder(model_store(may_download=False))
    return "told apart by Resemblyzer's speaker encoder"


CHECKS: dict[str, Callable[[], str]] = {
    "Data folder": check_data_folder,
    "Database": check_tables,
    "Redis": check_redis,
    "Address": check_address,
    "LiveKit": check_livekit,
    "Telephone": check_telephone,
    "Speech": check_speech,
    "Voices": check_voices,
}
