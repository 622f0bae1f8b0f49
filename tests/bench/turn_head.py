"""Fits the weights that judge English turn ends. `calls/speech/data/turn_head.LICENSE` names the recordings used.

Each score is a ridge regression on what the recogniser leaves of a phrase's end. The penalties are heavy because
lighter ones, and a hidden layer, do worse on unseen speakers. A run takes about half an hour on one core.
"""

import argparse
from pathlib import Path

import numpy as np

from calls.speech.store import ModelStore
from calls.speech.synthesis.piper import Piper
from calls.speech.turn_taking.turn_end import HEAD
from tests.bench.turn_examples import Examples, recordings

SCRIPT = Path(__file__).with_name("turn_requests.txt")
VOICES = [f"en_US-{name}-medium" for name in ("ljspeech", "john", "bryce", "kristin", "norman")]
WHOLE_PENALTY, FINAL_PENALTY = 20_000, 40_000
COMMA_SHARE = 0.1  # a clause before a comma is often, but not always, whole
WORD_COUNTS = (3, 5, 7, 10, 14)
SHORT_PAUSE_MS, LONG_PAUSE_MS = 250, 1050


def ridge(examples, targets, penalty, shares=None):
    """The weights for the raw numbers, and the bias."""
    endings = np.array([example.recognition.ending for example in examples], float)
    shares = np.ones(len(examples)) if shares is None else np.array(shares)
    mean, spread, usual = np.average(endings, 0, shares), endings.std(axis=0), np.average(targets, 0, shares)
    scaled = (endings - mean) / spread
    shared = scaled.T * shares
    weights = np.linalg.solve(shared @ scaled + penalty * np.eye(len(mean)), shared @ (targets - usual)) / spread
    return weights, usual - mean @ weights


def are_whole(examples):
    return np.array([example.kind in ("end", "comma") for example in examples])


def balanced_by_length(prose):
    """Short phrases in prose are seldom whole, which is not so in a call. These shares take that hint away."""
    shares = np.array([COMMA_SHARE if example.kind == "comma" else 1.0 for example in prose])
    lengths = np.digitize([len(example.recognition.text.split()) for example in prose], WORD_COUNTS)
    groups = 2 * lengths + are_whole(prose)
    return shares * np.bincount(lengths, shares)[lengths] / np.bincount(groups, shares)[groups] / 2


def fit(prose, requests):
    prose, requests = ([example for example in some if example.recognition.text] for some in (prose, requests))
    shares = np.concatenate([balanced_by_length(prose), np.ones(len(requests))])
    whole = ridge(prose + requests, are_whole(prose + requests), WHOLE_PENALTY, shares)
    # How long a reader paused tells a sentence from a clause better than the recogniser's marks do.
    pauses = [example for example in prose if example.kind != "cut"]
    lengths = np.interp([example.pause_ms for example in pauses], (SHORT_PAUSE_MS, LONG_PAUSE_MS), (0, 1))
    final = ridge(
        pauses, 0.75 * lengths + 0.25 * np.array([example.kind == "end" for example in pauses]), FINAL_PENALTY
    )
    weights, biases = np.float32([whole[0], final[0]]), np.float32([whole[1], final[1]])
    np.savez(HEAD, weights=weights, biases=biases)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prose", type=Path, nargs="+", required=True, help="folders of read passages")
    parser.add_argument(
        "--requests", type=Path, nargs="+", required=True, help="folders of recordings of one turn each"
    )
    args, store = parser.parse_args(), ModelStore()
    examples, voices = Examples(store, seed=0), [Piper(store, name) for name in VOICES]
    prose = [example for sound in recordings(args.prose) for example in examples.in_prose(sound)]
    requests = [example for sound in recordings(args.requests) for example in examples.in_request(sound)]
    requests += [example for line in SCRIPT.read_text().splitlines() for example in examples.in_script(line, voices)]
    fit(prose, requests)


if __name__ == "__main__":
    main()
