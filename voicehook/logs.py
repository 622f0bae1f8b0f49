import copy
import logging
import traceback
from typing import Any

CAREFUL_LOGGERS = ("accounts", "billing", "calls", "voicehook", "django.request")


class WordlessFormatter(logging.Formatter):
    """Logs where an exception came from but not its message, which may quote words or secrets."""

    def format(self, record: logging.LogRecord) -> str:
        record = copy.copy(record)
        record.exc_text = None  # another handler may have filled it in
        if record.exc_info and not record.name.startswith(CAREFUL_LOGGERS):
            # Daphne, asyncio and Celery put the exception into their own message too.
            record.msg, record.args = f"An error in {record.name}", ()
        return super().format(record)

    def formatException(self, ei: Any) -> str:
        kind, _, trace = ei
        return "".join([*traceback.format_tb(trace), kind.__qualname__]) if kind else ""
