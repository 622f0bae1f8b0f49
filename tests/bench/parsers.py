"""Whether a parser's time grows faster than its input: each piece of each sample is repeated up to the limit."""

import argparse
import contextlib
import gc
import sys
import time

import tests.conftest  # noqa: F401 (it starts Django)
from tests.parsers import PARSERS, PIECE, REFUSALS

MOST_GROWTH = 30  # for ten times the input
HARMLESS_S = 0.02


def cpu_seconds(read, text):
    began = time.process_time()
    with contextlib.suppress(*REFUSALS):
        read(text)
    return time.process_time() - began


def swellings(samples):
    """(before, what is repeated, after), with each run of one to three pieces once."""
    found = {}
    for pieces in map(PIECE.findall, samples):
        for start in range(len(pieces)):
            for end in range(start + 1, start + 4):
                run = "".join(pieces[start:end])
                found.setdefault(run, ("".join(pieces[:start]), run, "".join(pieces[end:])))
    return found.values()


def is_linear(name):
    (read, longest, samples), slowest_s, linear = PARSERS[name], 0, True
    for before, run, after in swellings(samples):
        times = (longest - len(before + after)) // len(run)
        large, small = before + run * times + after, before + run * (times // 10) + after
        if (large_s := cpu_seconds(read, large)) > HARMLESS_S:
            small_s = cpu_seconds(read, small)
            if large_s > MOST_GROWTH * small_s and (large_s := cpu_seconds(read, large)) > MOST_GROWTH * small_s:
                print(
                    f"  {run!r} after {before[-20:]!r}: {small_s * 1000:.1f} ms, and ten times as much {large_s:.3f} s"
                )
                linear = False
        slowest_s = max(slowest_s, large_s)
    print(f"{name}: at most {slowest_s * 1000:.0f} ms for {longest} characters", flush=True)
    return linear


def main(arguments):
    parser = argparse.ArgumentParser(prog="bench parsers", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARSERS, default=PARSERS)
    gc.freeze()  # as the server does
    sys.exit(0 if all(list(map(is_linear, parser.parse_args(arguments).only))) else 1)
