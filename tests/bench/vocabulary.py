"""How many listed terms come out right, what a list does to ordinary speech, and what it costs.

None of these terms, sentences or voices was used to fit the matcher. The voices are synthetic, and a term is
said either as it is written or as people say it, by turns.
"""

import argparse
import asyncio
import inspect
import logging
import re
import tarfile
import time
from threading import Event

import jiwer
import numpy as np
import onnxruntime
import soxr

from calls.speech.audio import MODEL_RATE_HZ
from calls.speech.recognition.moonshine import Moonshine
from calls.speech.recognition.terms import terms_in
from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.recognition.whisper import Whisper
from calls.speech.store import ModelStore
from calls.speech.synthesis.piper import Piper
from tests.sound import clips, normalised, room_noise

VOICES = ["en_US-bryce-medium", "en_US-kristin-medium", "en_US-norman-medium"]
SAID_AS = {
    "scipy": "sigh pie", "matplotlib": "mat plot lib", "SQLAlchemy": "sequel alchemy", "gunicorn": "gee unicorn",
    "RabbitMQ": "rabbit M Q", "MongoDB": "mongo D B", "journalctl": "journal control", "OpenAPI": "open A P I",
    "pyright": "pie right", "Next.js": "next J S", "ffmpeg": "F F em peg", "rsync": "are sink", "JWT": "J W T",
    "asyncio": "a sink I O", "HAProxy": "H A proxy", "package.json": "package dot jason", "DuckDB": "duck D B",
    "Xcode": "ex code",
}  # fmt: skip
TERMS = [
    *SAID_AS, "Prometheus", "Elasticsearch", "TypeScript", "Cloudflare", "Podman", "Alembic", "Memcached", "Pulumi",
    "Dockerfile", "GitLab", "Datadog", "Haskell", "Keycloak", "Clojure", "Varnholt", "Pellucia", "Grimsby",
    "Nimbuzo", "Takeshi", "Orlix", "Foxglade", "Banterly",
]  # fmt: skip
FRAMES = [
    "Is {} still giving us trouble?",
    "Tell me how {} is configured here.",
    "I would rather not depend on {}.",
    "The ticket about {} can wait until Monday.",
    "Find out who changed {} yesterday.",
    "We use {} in two other places.",
    "Could you update {} and then report back?",
]
ORDINARY = [
    "Go ahead and merge it when the checks pass.",
    "I would like a closer look at the error message.",
    "That is right, but the data is a day old.",
    "Open the next file and read me the first line.",
    "Get the latest changes before you start.",
    "The package arrived, so we can close the ticket.",
    "Type the script into a new window.",
    "Keep the lock until the job has finished.",
    "How many people signed up last week?",
    "Ask all of them to stop and wait for me.",
    "Set the level to warning and restart the loop.",
    "It probably makes sense to take a short break.",
]


def spoken(voice, text):
    speech = voice.speak(text.split())
    sound = soxr.resample(np.concatenate(list(speech.pieces)), speech.rate_hz, MODEL_RATE_HZ)
    return as_a_phrase(sound)


def as_a_phrase(sound):
    """With the quiet that a call leaves on either side."""
    sound = np.pad(sound, MODEL_RATE_HZ // 5)
    return sound + room_noise(len(sound) / MODEL_RATE_HZ + 1, MODEL_RATE_HZ)[: len(sound)]


def term_sentences(turn):
    for index, term in enumerate(TERMS, turn):
        yield term, FRAMES[index % len(FRAMES)].format(SAID_AS.get(term, term) if index % 2 else term)


def long_list():
    """The terms, and then what an agent at work on Python's own library might mention."""
    modules = asyncio.base_events, logging, tarfile
    return Vocabulary([*TERMS, *terms_in(" ".join(map(inspect.getsource, modules)))]).terms[:400]


def material(store):
    """Pairs of a term and a sentence that holds it, and pairs of an ordinary sentence and its sound."""
    onnxruntime.set_seed(0)
    with_terms = []
    ordinary = [(clip.text, as_a_phrase(clip.at(MODEL_RATE_HZ))) for clip in clips().values() if clip.language == "en"]
    for turn, name in enumerate(VOICES):
        voice = Piper(store, name)
        with_terms += [(term, spoken(voice, sentence)) for term, sentence in term_sentences(turn)]
        ordinary += [(sentence, spoken(voice, sentence)) for sentence in ORDINARY]
    return with_terms, [(text, sound) for text, sound in ordinary if text]


def hear_all(recogniser, pairs, vocabulary):
    """The texts, and the CPU milliseconds for each second of sound."""
    began = time.process_time()
    texts = [recogniser.recognise(sound, vocabulary, Event()).text for _, sound in pairs]
    return texts, (time.process_time() - began) * 1000 * MODEL_RATE_HZ / sum(len(sound) for _, sound in pairs)


def holds(text, term):
    return bool(re.search(rf"(?<!\w){re.escape(term)}(?!\w)", text))


def report(recogniser, with_terms, ordinary):
    print("Terms listed | Right, as listed | CPU ms/s | Word errors in ordinary speech | CPU ms/s")
    for terms in (), TERMS, long_list():
        vocabulary = Vocabulary(terms)
        hear_all(recogniser, ordinary[:1], vocabulary)  # pronunciations are worked out once
        texts, term_cost = hear_all(recogniser, with_terms, vocabulary)
        right = sum(holds(text, term) for text, (term, _) in zip(texts, with_terms, strict=True))
        texts, cost = hear_all(recogniser, ordinary, vocabulary)
        errors = jiwer.wer([normalised(text) for text, _ in ordinary], list(map(normalised, texts)))
        share = f"{right} of {len(with_terms)} ({right / len(with_terms):.0%})"
        print(f"{len(terms):12} | {share:>16} | {term_cost:8.1f} | {errors:30.1%} | {cost:8.1f}", flush=True)


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whisper", choices=["base", "small"], help="measure this size of Whisper, not Moonshine")
    size = parser.parse_args(arguments).whisper
    store = ModelStore()
    report(Whisper(store, size, "en") if size else Moonshine(store), *material(store))
