"""A feed through random histories of events, readers and crashes."""

from hypothesis import given, settings
from hypothesis import strategies as st

from calls.runtime.feed import Feed

STEPS = st.lists(st.sampled_from(["put", "put", "take", "lose the answer", "store", "crash"]), max_size=40)


@settings(derandomize=True, max_examples=300)
@given(STEPS)
def test_a_reader_that_names_its_last_number_gets_each_stored_event_once_and_in_order(steps):
    feed, term, stored, unstored = Feed(50), 0, {}, []
    memory, acknowledged, received, last = feed.remember(), [], [], 0
    for place, step in enumerate([*steps, *["take"] * len(steps)]):
        if step == "put":
            feed.put({"place": place})
            unstored.append(place)
        elif step == "store":
            memory, stored = feed.remember(), stored | feed.take_unstored()
            acknowledged, unstored = acknowledged + unstored, []
        elif step == "crash":
            feed, term, unstored = Feed(50), term + 1, []
            feed.restore(memory, stored, term * 1000)
        else:
            feed.rewind(last)
            for number, event in feed.take(1):
                feed.count_as_received(number)
                if step == "take":
                    last, received = number, [*received, event["place"]]
    assert received == sorted(set(received))
    assert {*acknowledged, *unstored} <= set(received)


def test_what_is_pushed_out_is_counted_and_forgotten_across_a_restart():
    before, feed = Feed(2), Feed(2)
    before.put({"type": "old"})
    stored = before.take_unstored()
    feed.restore(before.remember(), stored, 1000)
    feed.put({"type": "new"})
    feed.put({"type": "newer"})
    assert (feed.missed, [feed.take_unstored()[key] for key in stored]) == (1, [None])
    assert [number for number, _ in feed.take(5)] == [1001, 1002]


def test_a_stale_request_cannot_make_a_reader_see_an_event_twice():
    feed = Feed(10)
    for number in range(3):
        feed.put({"type": "user", "text": str(number)})
    feed.take(2)
    feed.rewind(0)
    feed.rewind(2)
    assert [number for number, _ in feed.take(10)] == [3]
