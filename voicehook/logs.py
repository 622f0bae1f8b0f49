import logging
import traceback
from typing import Any


class WordlessFormatter(logging.Formatter):
    """Logs where an exception came from but not its message, which may quote words or secrets."""

    def formatException(self, ei: Any) -> str:
        kind, _, trace = ei
        return "".join([*traceback.format_tb(trace), kind.__qualname__]) if kind else ""
