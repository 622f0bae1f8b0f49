"""How well voices are told apart, and what it costs a turn."""

import argparse
import asyncio
import itertools
import json
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from calls.speech.audio import LINE_RATE_HZ, MODEL_RATE_HZ
from calls.speech.detection.vad import VoiceDetector
from calls.speech.engine import LocalEngine
from calls.speech.listener import Listener
from calls.speech.recognition.vocabulary import Vocabulary
from calls.speech.speakers.following import Following, VoicesHeard
from calls.speech.speakers.known import ESTABLISHED_S, KnownVoices, Voiceprint
from calls.speech.store import ModelStore
from calls.speech.turn_taking.turns import TurnEnded
from tests.sound import CLIPS, at_peak, clips, room_noise, said
from tests.speakers import Replay

FRAME = LINE_RATE_HZ // 25
TIMED = ("word-yes", "libri-1688-142285-0002", "libri-3331-159605-0004", "libri-3005-163389-0007")


class Noting(KnownVoices):
    def __init__(self):
        super().__init__(itertools.count(1))
        self.samples = []

    def learn(self, sample):
        self.samples.append(sample)
        return super().learn(sample)


def share(flags):
    return f"{sum(flags)} of {len(flags)} ({np.mean(flags):.1%})" if flags else "none tried"


def accuracy(folder, encoder):
    detector, sounds, turns = VoiceDetector(), clips(folder), defaultdict(list)
    for entry in json.loads((folder / "manifest.json").read_text()):
        if entry["text"] and entry.get("speaker"):
            sound = at_peak(sounds[Path(entry["file"]).stem].at(MODEL_RATE_HZ))
            Replay(detector, encoder, known := Noting()).turn(sound)
            turns[entry["speaker"]].append(known.samples)
    split, kept, told, told_short, doubted, stopped = [], [], [], [], [], []
    for speaker, own in turns.items():
        for first, *later in (own[at:] + own[:at] for at in range(len(own)) if len(own) > 1):
            known = KnownVoices(itertools.count(1))
            split.append(len({known.learn(sample).number for turn in (first, *later) for sample in turn}) > 1)
            for others in (theirs for other, theirs in turns.items() if other != speaker):
                known, has_main = KnownVoices(itertools.count(1)), sum(first, Voiceprint()).seconds >= ESTABLISHED_S
                for sample in first:
                    known.learn(sample)
                for theirs, mine in zip(itertools.cycle(others), later):
                    for turn, is_own in ((theirs, False), (mine, True)):
                        matches = [known.learn(sample) for sample in turn]
                        is_long = sum(turn, Voiceprint()).seconds >= 1
                        tags = kept if is_own else told if is_long else told_short
                        tags.append(all((match.number == 1) == is_own for match in matches))
                        if has_main:
                            is_other = any(match.is_background or match.is_doubtful for match in matches)
                            (doubted if is_own else stopped).append(is_other)
    print(f"{sum(map(len, turns.values()))} recordings of {len(turns)} speakers")
    print(f"Calls of one speaker in which a second voice appears: {share(split)}")
    print(f"Calls of two. The first speaker's turns keep their tag: {share(kept)}")
    print(f"  The other's get another tag: {share(told)}; those under 1 s: {share(told_short)}")
    print(f"  Could not approve: the first speaker {share(doubted)}; the other {share(stopped)}")


async def time_turn(engine, sound, *, tracked, hurried=False):
    """In real time: ms from the last sound to the turn's end, of CPU, and from the first sound to the first guess."""
    first_at = {}

    def note(notice):
        first_at.setdefault(type(notice), time.monotonic())

    voices = Following(engine, KnownVoices(itertools.count(1)), note)
    voices.tracker.in_a_hurry = hurried
    listener = Listener(engine, await engine.ears("en"), 200, Vocabulary, note, voices.tracker if tracked else None)
    heard, began, cpu = np.concatenate([sound, room_noise(3, LINE_RATE_HZ)]), time.monotonic(), time.process_time()
    for at in range(0, len(heard), FRAME):
        await asyncio.sleep(began + (at + FRAME) / LINE_RATE_HZ - time.monotonic())
        listener.hear(heard[at : at + FRAME])
        if at <= len(sound):
            first_at.pop(TurnEnded, None)
        elif TurnEnded in first_at:
            break
    ended_s = first_at[TurnEnded] - began - len(sound) / LINE_RATE_HZ
    known_s = first_at.get(VoicesHeard, np.nan) - began
    return np.array([ended_s, time.process_time() - cpu, known_s]) * 1000


async def speed(engine):
    await engine.ears("en")
    timings = defaultdict(list)
    for name, tracked in itertools.product(TIMED * 2, (False, True)):
        timings[tracked].append(await time_turn(engine, said(name), tracked=tracked))
    for tracked, label in ((False, "Without voices"), (True, "With voices")):
        ended_ms, cpu_ms, _ = np.mean(timings[tracked], axis=0)
        print(f"{label}: a turn ends {ended_ms:.0f} ms after its last sound, and takes {cpu_ms:.0f} ms of CPU (means)")
    known_ms = [(await time_turn(engine, said(name), tracked=True, hurried=True))[2] for name in TIMED[1:]]
    print(f"A named voice is known {np.median(known_ms):.0f} ms after its first sound (median)")


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=Path, default=CLIPS, help="a folder whose manifest names each `speaker`")
    parser.add_argument("--only", choices=("accuracy", "speed"))
    args, engine = parser.parse_args(arguments), LocalEngine(ModelStore(), threads=2)
    encoder = engine.speaker_encoder().result()
    if args.only != "speed":
        accuracy(args.clips, encoder)
    if args.only != "accuracy":
        asyncio.run(speed(engine))
