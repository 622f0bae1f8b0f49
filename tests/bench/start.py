"""How soon a later start is healthy, and what the idle server holds."""

import argparse
import tempfile
import time

import psutil

from tests.processes import ROOT, Install


def main(arguments=()):
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    with tempfile.TemporaryDirectory() as folder:
        install = Install(folder)
        install.command = (ROOT / "run",)
        for start in ("first", "second", "third"):
            began = time.monotonic()
            with install.serving() as process:
                ready_s, server = time.monotonic() - began, psutil.Process(process.pid)
                time.sleep(2)  # the worker is still starting
                cpu_s = sum(server.cpu_times()[:2])
                time.sleep(4)
                idle = (sum(server.cpu_times()[:2]) - cpu_s) / 4
                memory_mb = server.memory_info().rss / 1e6
                print(f"{start}: healthy in {ready_s:.1f} s; {memory_mb:.0f} MB, {idle:.1%} of a core")
