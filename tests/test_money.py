import pytest
from hypothesis import given
from hypothesis import strategies as st

from billing.money import parse_usd
from voicehook.refusal import Refusal


@given(st.integers(0, 999_999_999), st.sampled_from(["{}.{:02}", "${}.{:02}", " {},{:02} ", "{}.{:02} USD"]))
def test_an_amount_is_exact_however_it_is_written(cents, form):
    assert parse_usd(form.format(*divmod(cents, 100))) == cents * 10_000


@pytest.mark.parametrize("typed", ["", "-5", "nan", "inf", "1e3", "1,000", "1.000", "10000000", "5 EUR"])
def test_an_unclear_amount_is_refused(typed):
    with pytest.raises(Refusal, match="not an amount"):
        parse_usd(typed)
