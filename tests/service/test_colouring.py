import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semitones_service.views.colouring import by_change, by_numbers
from semitones_service.views.palette import GREY, group_colours


@pytest.mark.parametrize(
    ("values", "are_groups"),
    [
        ([0, 1, 1], True),
        ([2019, 2021], True),
        (range(1, 61), True),
        (range(20, 81), False),
        (range(500), False),
        ([0.5, 1], False),
    ],
)
def test_whole_numbers_are_groups_if_they_are_few_or_count_from_the_start(values, are_groups):
    assert (by_numbers("", np.array(values, float)).groups is not None) == are_groups


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(width=32), min_size=1, max_size=300))
def test_any_numbers_are_coloured_in_their_order_and_only_missing_ones_are_grey(numbers):
    values = np.array(numbers)
    found, known = by_numbers("", values), np.isfinite(values)
    assert np.array_equal(np.array(found.palette)[found.shades] != GREY, known)
    shades = found.shades[known][np.argsort(values[known])].astype(int)
    assert (np.diff(shades) >= 0).all()
    if len(set(values[known])) > 1:
        assert shades[0] < shades[-1]
        assert not found.scale or found.scale.low_text != found.scale.high_text


def test_changes_are_on_a_scale_that_is_even_around_zero():
    found = by_change("", np.array([-3, 0, 1, np.nan], np.float32), "")
    assert (found.scale.low, found.scale.high) == (-3, 3)
    assert list(found.shades) == [1, 65, 86, 0]


def test_a_hundred_groups_have_a_hundred_colours():
    assert len(set(group_colours(100))) == 100
