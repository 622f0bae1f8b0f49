import pytest
from django.utils import translation
from hypothesis import given
from hypothesis import strategies as st

from billing.money import TOO_MUCH, as_typed, dollars, parse_usd
from voicehook.refusal import Refusal


@given(st.integers(0, 999_999_999), st.sampled_from(["{}.{:02}", "${}.{:02}", " {},{:02} ", "{}.{:02} USD"]))
def test_an_amount_is_exact_however_it_is_written(cents, form):
    assert parse_usd(form.format(*divmod(cents, 100))) == cents * 10_000


@pytest.mark.parametrize(
    ("microusd", "spellings"),
    [
        (5_000_000, ["5", "$5.00", "5.", "5,-", "US$ 5", "usd 5", "5 Dollar", "５", "05", "5.0000000"]),
        (500_000, [".5", ",50", "0.500"]),
        (6_000, ["0.006", "0,006\N{NO-BREAK SPACE}$"]),
        (1_200_500_000, ["1,200.50", "1.200,50 $", "1 200,5", "1'200.50", "1\N{NARROW NO-BREAK SPACE}200,50"]),
        (10**12, ["1,000,000", "1.000.000"]),
    ],
)
def test_an_amount_is_taken_as_people_type_it(microusd, spellings):
    assert {typed: parse_usd(typed) for typed in spellings} == dict.fromkeys(spellings, microusd)


@pytest.mark.parametrize(
    ("why", "spellings"),
    [
        ("negative", ["-5", "$-5", "-$5", "−0.01"]),
        ("two ways. Write 1000 or 1.0000", ["1,000", "$1.000"]),
        ("under ten million", ["10000000", "9" * 40]),
        ("six decimals", ["0.0000001"]),
        ("too long", ["9" * 5000]),
        ("US dollars", ["", "$", ".", "nan", "inf", "1e3", "5 EUR", "5 €", "1,2,3", "1,200,50", "5 5", "٥", "(5)"]),
    ],
)
def test_an_unclear_amount_is_refused_with_the_reason(why, spellings):
    for typed in spellings:
        with pytest.raises(Refusal, match=f"not an amount.*{why}"):
            parse_usd(typed)


@given(st.integers(0, TOO_MUCH - 1) | st.integers(0, 10**6).map(lambda n: n * 1000))
def test_a_form_takes_back_the_amount_that_it_shows(microusd):
    assert parse_usd(as_typed(microusd)) == microusd


def test_an_amount_is_shown_in_the_readers_language():
    amounts = [0, 34, 1_200_504_000, -60_000]
    assert list(map(dollars, amounts)) == ["$0.00", "$0.000034", "$1,200.50", "−$0.06"]
    with translation.override("de"):
        assert dollars(1_200_504_000) == "1.200,50\N{NO-BREAK SPACE}$"
