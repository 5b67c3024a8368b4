import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from geoloc.places.geometry import miles_between, unit_vectors
from geoloc.places.neighbours import Neighbours


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(8, 400), st.floats(0, 0.9), st.integers(0, 99))
def test_it_finds_the_points_in_a_ring_and_no_others(lat, lon, miles, inner_share, seed):
    offsets = np.random.default_rng(seed).normal(0, miles / 70, (2, 200))
    lats, lons = np.clip(lat + offsets[0], -90, 90), lon + offsets[1]
    points, inner = unit_vectors(lats, lons), inner_share * miles
    starts, found = Neighbours(points, miles).around(points[:5], inner)
    for centre in range(5):
        apart = miles_between(lats, lons, lats[centre], lons[centre])
        listed = np.bincount(found[starts[centre] : starts[centre + 1]], minlength=len(lats))
        clear = (abs(apart - miles) > 0.01) & (abs(apart - inner) > 0.01)
        assert (listed == ((inner <= apart) & (apart <= miles)))[clear].all()
