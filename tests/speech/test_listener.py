import asyncio
import threading

import numpy as np

from calls.speech.audio import LINE_RATE_HZ, silence
from calls.speech.engine import Ears, LocalEngine
from calls.speech.interfaces import Recognition
from calls.speech.listener import MOST_URGENT_PHRASES, Listener
from calls.speech.pool import Priority
from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.turn_taking.turn_end import TurnJudge
from tests.clients import until
from tests.sound import said


async def test_a_finished_phrase_goes_after_live_speech_and_before_says_fetched_ahead(store):
    engine, order, free = LocalEngine(store, threads=1), [], threading.Event()

    class Recogniser:
        def recognise(self, *_):
            order.append("phrase")
            return Recognition("Yes.", 1.0)

    engine.pool.run(Priority.LIVE, free.wait)
    ahead = engine.pool.run(Priority.SPECULATIVE, lambda: order.append("ahead"))
    listener = Listener(engine, Ears(Recogniser(), TurnJudge("en")), None, Vocabulary, lambda notice: None)
    listener.hear(said("word-yes"))
    listener.hear(silence(LINE_RATE_HZ))
    for _ in range(100):  # the detector takes one window in each round of the loop
        await asyncio.sleep(0)
    engine.pool.run(Priority.LIVE, lambda: order.append("live"))
    free.set()
    await ahead
    assert order == ["live", "phrase", "ahead"]


async def test_a_burst_of_speech_from_one_call_does_not_hold_up_anothers_phrase(store):
    engine, order, free = LocalEngine(store, threads=1), [], threading.Event()

    class Recogniser:
        def recognise(self, *_):
            order.append("burst")
            return Recognition("Yes.", 1.0)

    engine.pool.run(Priority.LIVE, free.wait)
    listener = Listener(engine, Ears(Recogniser(), TurnJudge("en")), None, Vocabulary, lambda notice: None)
    for _ in range(8):
        listener.hear(np.tile(said("lj001-0005"), 2))
        listener.hear(silence(3 * LINE_RATE_HZ))
    await until(lambda: not listener._microphone.waiting)
    engine.pool.run(Priority.PHRASE, lambda: order.append("another's"))
    free.set()
    await until(lambda: len(order) >= 6)
    listener.close()
    assert "another's" in order[: MOST_URGENT_PHRASES + 1]
