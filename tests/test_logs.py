import logging

from voicehook.logs import WordlessFormatter


def test_a_library_that_quotes_an_exception_logs_only_where_it_came_from(caplog):
    words = "swordfish"
    try:
        raise KeyError(words)
    except KeyError as error:
        logging.getLogger("daphne.server").error("Exception inside application: %s", error, exc_info=error)
    logged = WordlessFormatter().format(caplog.records[0])
    assert ("KeyError" in logged, "test_logs.py" in logged, words in logged) == (True, True, False)
