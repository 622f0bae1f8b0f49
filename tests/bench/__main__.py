import importlib
import sys

BENCHMARKS = (
    "turns",
    "bridgectl",
    "lengths",
    "capacity",
    "protocol",
    "page",
    "home",
    "start",
    "restart",
    "vocabulary",
    "voices",
    "ledger",
    "backup",
    "accounts",
    "rings",
    "control",
    "notes",
    "delta",
    "providers",
    "live",
    "phone",
    "livekit",
    "soak",
    "faults",
    "servers",
    "parsers",
)

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in BENCHMARKS:
        sys.exit(f"Usage: ./run bench {{{','.join(BENCHMARKS)}}} [--help]")
    importlib.import_module(f"tests.bench.{sys.argv[1]}").main(sys.argv[2:])
