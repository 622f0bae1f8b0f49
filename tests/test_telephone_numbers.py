import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calls.models import Carrier, PhoneCall
from calls.speech.mulaw import from_mulaw, to_mulaw
from calls.telephone import costs, numbers
from tests.providers.twilio import decoded
from voicehook.refusal import Refusal

CARRIER = Carrier(number="+12025550100", countries="DE GB US")


@pytest.mark.parametrize(
    ("typed", "number"),
    [
        ("(202) 555-0143", "+12025550143"),
        ("1.202.555.0143\n", "+12025550143"),
        ("tel:+1-202-555-0143", "+12025550143"),
        ("\u202a+1 202\u00a0555‑0143\u202c", "+12025550143"),  # as copied from a contact card
        ("＋１２０２５５５０１４３", "+12025550143"),
        ("+49 (0)30 / 23 125 000", "+493023125000"),
        ("0049 30 23125000", "+493023125000"),
        ("011 44 20 7946 0958", "+442079460958"),
    ],
)
def test_a_number_is_taken_as_people_type_it(typed, number):
    assert numbers.diallable(typed, CARRIER) == number


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        *((typed, "bad_number") for typed in ("", "911", "555-0143", "202 555 0143 ext. 7", "9" * 500, CARRIER.number)),
        ("+1 876 555 0143", "country_not_allowed"),  # Jamaica
        ("+800 1234 5678", "country_not_allowed"),
        *((typed, "special_number") for typed in ("1 900 555 0123", "+49 180 1234567", "+44 70 1234 5678")),
    ],
)
def test_a_number_that_is_not_dialled_is_refused_with_its_cause(typed, reason):
    with pytest.raises(Refusal) as refused:
        numbers.diallable(typed, CARRIER)
    assert refused.value.reason == reason


@given(st.text("+0123456789 ()-x#,;＋a\0", max_size=20))
def test_any_text_is_refused_or_gives_a_number_that_reads_back_the_same(typed):
    try:
        number = numbers.parsed(typed, "DE")
    except Refusal:
        return
    assert numbers.parsed(numbers.written(number)) == number


@given(st.integers(1, 240), st.integers(0, 10**7), st.data())
def test_a_call_within_its_minutes_costs_no_more_than_was_held(minutes, price, data):
    seconds = data.draw(st.integers(0, minutes * 60))
    assert seconds * price / 60 <= costs.cost_of(PhoneCall(minute_microusd=price), seconds, None) <= minutes * price


def test_mulaw_agrees_with_another_codec_and_silence_is_0xff():
    codes = bytes(range(256))
    assert np.array_equal(from_mulaw(codes), decoded(codes))
    assert np.array_equal(from_mulaw(to_mulaw(from_mulaw(codes))), from_mulaw(codes))
    assert to_mulaw(np.zeros(2, np.float32)) == b"\xff\xff"
