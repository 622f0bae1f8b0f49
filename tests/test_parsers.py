"""Each parser's samples, with pieces swapped for those of others and for values that are known to hurt."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.parsers import PARSERS, PIECE, REFUSALS

AWKWARD = ("", "null", "[]", "{}", '""', "-1", "1e999", "NaN", "9" * 5000, "[" * 2000, "²", "٣", "İ", "\0", "\ud800")


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=40)
@given(st.data())
def test_damaged_input_is_read_or_refused(name, data):
    pieces = PIECE.findall(data.draw(st.sampled_from(PARSERS[name].samples)))
    others = st.sampled_from(AWKWARD) | st.sampled_from(pieces.copy()) | st.text(max_size=3)
    for place, other in data.draw(st.dictionaries(st.integers(0, len(pieces) - 1), others, max_size=3)).items():
        pieces[place] = other
    with contextlib.suppress(*REFUSALS):
        PARSERS[name].read("".join(pieces)[: PARSERS[name].longest])


@pytest.mark.parametrize("name", PARSERS)
def test_the_samples_are_sound_so_that_damage_gets_past_the_first_check(name):
    for sample in PARSERS[name].samples:
        PARSERS[name].read(sample)
