"""The judges of the run with faults and of the soak can fail."""

from tests.bench import soak
from tests.bench.faults.book import Book


def verdicts(book):
    return [breach.partition(";")[0] for breach in book.breaches()]


def test_what_was_acknowledged_must_turn_up_once_in_each_place():
    book = Book()
    for mark in ("turn1", "turn12", "callback3"):
        book.acknowledge(mark, "someone")
    book.saw("Look at turn12.", "record")
    book.saw("turn12 and turn1", "agent")
    book.saw("Look at turn12.", "agent")
    assert verdicts(book) == [
        "lost: turn1 never reached the record",
        "lost: callback3 never reached the ring",
        "doubled: turn12 reached the agent 2 times",
    ]


def test_a_ring_may_be_pushed_again_but_not_rung_again_even_if_it_was_never_acknowledged():
    book = Book()
    for ring_id in ("a", "a"):
        book.saw("That was callback3.", "ring", ring_id)
    assert verdicts(book) == []
    book.saw("That was callback3.", "ring", "b")
    assert verdicts(book) == ["doubled: callback3 reached the ring 2 times"]


def test_the_soak_tells_a_leak_from_calls_that_come_and_go():
    def sample(number):
        return dict.fromkeys(soak.FIGURES, 100 + number % 7 * 20) | {"descriptors": 50 + number // 10}

    first, _, last = soak.thirds([sample(number) for number in range(300)])
    assert soak.grown(first, last, soak.MAY_GROW) == ["descriptors"]
