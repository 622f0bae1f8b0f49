import copy
import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any

CAREFUL_LOGGERS = ("accounts", "billing", "calls", "voicehook", "django.request")
# No other `extra` is written: Django adds a request with its query, and Celery a task's arguments.
FIELDS = ("call", "ring", "account", "mode", "kind", "reason", "outcome", "seconds")


def _fields(record: logging.LogRecord) -> dict[str, object]:
    given = vars(record) if record.name.startswith(CAREFUL_LOGGERS) else {}
    return {name: given[name] for name in FIELDS if given.get(name) is not None}


class WordlessFormatter(logging.Formatter):
    """Logs where an exception came from but not its message, which may quote words or secrets."""

    def format(self, record: logging.LogRecord) -> str:
        record = copy.copy(record)
        record.exc_text = None  # another handler may have filled it in
        if record.exc_info and not record.name.startswith(CAREFUL_LOGGERS):
            # Daphne, asyncio and Celery put the exception into their own message too.
            record.msg, record.args = f"An error in {record.name}", ()
        return self.write(record)

    def write(self, record: logging.LogRecord) -> str:
        return super().format(record)

    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = (f"{name}={value}" for name, value in _fields(record).items())
        return " ".join([self.formatTime(record), record.message, *fields])

    def formatException(self, ei: Any) -> str:
        kind, _, trace = ei
        return "".join([*traceback.format_tb(trace), kind.__qualname__]) if kind else ""


class JsonFormatter(WordlessFormatter):
    def write(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": record.getMessage()}
        failure = {"traceback": self.formatException(record.exc_info)} if record.exc_info else {}
        return json.dumps(entry | _fields(record) | failure, default=str)
