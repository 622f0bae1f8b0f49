"""Plays recordings of one turn each through the real detector, recogniser and turn rules, on the sound's own clock.

So a busy machine gives the same figures as an idle one. The time that recognition takes is modelled.
"""

import argparse
from pathlib import Path

import numpy as np

from calls.speech.audio import MODEL_RATE_HZ, silence
from calls.speech.detection.batch import Microphone
from calls.speech.detection.vad import WINDOW, WINDOW_MS
from calls.speech.store import ModelStore
from calls.speech.turn_taking.turn_end import TurnJudge
from calls.speech.turn_taking.turns import Recognise, TurnEnded, Turns
from tests.bench.turn_examples import Examples, recordings

SAMPLES_PER_MS = MODEL_RATE_HZ // 1000
RECOGNITION_MS, RECOGNITION_SHARE = 15, 0.022  # for any phrase, and of its length
ROOM_NOISE = 0.0005
AFTERWARDS = 3 * MODEL_RATE_HZ


class Call:
    def __init__(self, examples):
        self.examples, self.judge, self.turns = examples, TurnJudge("en"), Turns()
        self.microphone = Microphone(lambda window, chance: self.follow(self.turns.hear(window, chance)))
        self.now_ms, self.due_ms, self.ends_ms = 0, {}, []

    def say(self, speech, rest):
        """When turns ended, in ms after `speech`. `rest` is what the recording holds after it."""
        lead = silence(self.examples.random.integers(WINDOW, 2 * WINDOW) + MODEL_RATE_HZ)
        sound = np.concatenate([lead, speech, rest, silence(AFTERWARDS)])
        sound += self.examples.random.normal(0, ROOM_NOISE, len(sound))
        self.now_ms, self.ends_ms = -(len(lead) + len(speech)) / SAMPLES_PER_MS, []
        for window in sound[: len(sound) // WINDOW * WINDOW].reshape(-1, WINDOW):
            self.pass_time(self.now_ms + WINDOW_MS)
            self.microphone.waiting.append(window)
            self.microphone.pass_quiet_windows()
            if self.microphone.waiting:
                self.microphone.pass_judged_window(*self.examples.detector.chances([self.microphone.memory], [window]))
        return self.ends_ms

    def pass_time(self, until_ms):
        for phrase in [phrase for phrase, due_ms in self.due_ms.items() if due_ms <= until_ms]:
            self.now_ms = self.due_ms.pop(phrase)
            heard = self.judge.judge(phrase.sound, self.examples.hear(phrase.sound), phrase.earlier_text)
            self.follow(self.turns.recognised(phrase, heard))
        self.now_ms = until_ms

    def follow(self, steps):
        for step in steps:
            if isinstance(step, Recognise) and not step.phrase.caption_only:
                length_ms = len(step.phrase.sound) / SAMPLES_PER_MS
                self.due_ms[step.phrase] = self.now_ms + RECOGNITION_MS + RECOGNITION_SHARE * length_ms
            elif isinstance(step, TurnEnded) and step.text:
                self.ends_ms.append(self.now_ms)


def replay(examples, sounds, *, trimmed):
    """For each recording with speech in it, the ends of turns."""
    call = Call(examples)
    for sound in sounds:
        if runs := examples.runs_of_speech(sound):
            start, end = runs[0][0], runs[-1][1]
            yield call.say(sound[start:end], silence(0) if trimmed else sound[end:])


def summary(ends):
    delays_ms = [after[0] for some in ends if (after := [at for at in some if at > 0])]
    cut_off = np.mean([any(at <= 0 for at in some) for some in ends])
    return (
        f"Last sound to the turn's end: median {np.median(delays_ms):.0f} ms, mean {np.mean(delays_ms):.0f} ms. "
        f"Cut off {cut_off:.0%}, missed {len(ends) - len(delays_ms)} of {len(ends)}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--passes", type=int, default=3, help="each has other noise, and the windows fall elsewhere")
    parser.add_argument("--untrimmed", action="store_true", help="keep what was recorded after the last word")
    args, examples = parser.parse_args(), Examples(ModelStore(), seed=0)
    sounds = list(recordings(args.folders)) * args.passes
    print(summary(list(replay(examples, sounds, trimmed=not args.untrimmed))))


if __name__ == "__main__":
    main()
