import json
import logging

import pytest

from voicehook.logs import JsonFormatter, WordlessFormatter

either_format = pytest.mark.parametrize("formatter", [WordlessFormatter(), JsonFormatter()], ids=["text", "json"])


@either_format
def test_a_library_that_quotes_an_exception_logs_only_where_it_came_from(caplog, formatter):
    words = "swordfish"
    try:
        raise KeyError(words)
    except KeyError as error:
        logging.getLogger("daphne.server").error("Exception inside application: %s", error, exc_info=error)
    logged = formatter.format(caplog.records[0])
    assert ("KeyError" in logged, "test_logs.py" in logged, words in logged) == (True, True, False)


@either_format
def test_only_our_own_known_fields_are_written(caplog, formatter):
    logging.getLogger("django.request").error("Failed", extra={"request": "/?ticket=swordfish", "call": "c0ffee"})
    logging.getLogger("celery.worker").error("Failed", extra={"reason": "swordfish"})
    logged = "".join(map(formatter.format, caplog.records))
    assert ("c0ffee" in logged, "swordfish" in logged) == (True, False)


def test_a_json_entry_is_one_line_whatever_it_holds(caplog):
    logging.getLogger("calls").error("One\n%s", '"two"', exc_info=ValueError(), extra={"seconds": 0, "call": None})
    (line,) = JsonFormatter().format(caplog.records[0]).splitlines()
    entry = json.loads(line)
    assert entry.pop("time").endswith("+00:00")
    assert entry == dict(level="error", logger="calls", message='One\n"two"', seconds=0, traceback="ValueError")  # noqa: C408
