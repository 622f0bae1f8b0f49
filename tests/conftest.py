import atexit
import contextlib
import os
import tempfile

import django
import hypothesis
import pytest

from calls.speech.detection.vad import VoiceDetector
from calls.speech.recognition.moonshine import Moonshine
from calls.speech.synthesis.piper import Piper
from tests import processes

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def start_django():
    """In a throwaway data folder; with TEST_SERVICES=1, also on a throwaway PostgreSQL and Redis."""
    cleanup = contextlib.ExitStack()
    atexit.register(cleanup.close)
    settings = {"VOICEHOOK_DATA": cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))}
    if os.environ.get("TEST_SERVICES"):
        settings["DATABASE_URL"] = cleanup.enter_context(processes.postgresql())
        settings["REDIS_URL"] = cleanup.enter_context(processes.redis())
    environment = processes.environment(DJANGO_SETTINGS_MODULE="voicehook.settings", **settings)
    os.environ.clear()
    os.environ.update(environment)
    django.setup()


start_django()


@pytest.fixture(scope="session")
def store():
    from calls.runtime.engines import model_store

    return model_store()


@pytest.fixture(scope="session")
def moonshine(store):
    return Moonshine(store)


@pytest.fixture(scope="session")
def voice(store):
    return Piper(store, "en_US-ljspeech-medium")


@pytest.fixture(scope="session")
def detector():
    return VoiceDetector()
