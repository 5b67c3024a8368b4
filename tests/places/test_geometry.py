import numpy as np
import pytest
from geopy.distance import great_circle
from hypothesis import given
from hypothesis import strategies as st

from geoloc.places.geometry import (
    chord_to_miles,
    group_medians,
    is_place,
    median_points,
    miles_between,
    miles_to_chord,
)

points = st.tuples(st.floats(-90, 90), st.floats(-180, 180))


@given(points, points)
def test_distances_are_geopys(a, b):
    assert miles_between(*a, *b) == pytest.approx(great_circle(a, b).miles, rel=1e-4, abs=1e-3)


@given(st.floats(0, 12_000))
def test_chords_and_miles_are_inverses(miles):
    assert chord_to_miles(miles_to_chord(miles)) == pytest.approx(miles, abs=1e-6)


@given(st.lists(st.lists(st.floats(-1e6, 1e6), min_size=1), min_size=1))
def test_group_medians_are_numpys(groups):
    numbers = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    medians = group_medians(numbers[::-1], np.concatenate(groups)[::-1])
    assert medians.tolist() == pytest.approx([np.median(group) for group in groups])


@given(st.lists(st.floats(-40, 40), min_size=1), st.floats(-180, 180))
def test_a_median_turns_with_the_globe(offsets, centre):
    lon = (np.array(offsets) + centre + 180) % 360 - 180
    lat, median = median_points(np.zeros(len(lon), int), np.full(len(lon), 10.0), lon)
    assert abs(median[0]) <= 180
    assert miles_between(lat[0], median[0], 10, centre + np.median(offsets)) < 1e-6


def test_null_island_and_impossible_points_are_no_place():
    assert is_place([0, 0, 91, np.nan, 10], [0, 9, 0, 0, 181]).tolist() == [False, True, False, False, False]
