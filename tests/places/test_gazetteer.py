import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoloc.places import gazetteer as module
from geoloc.places.gazetteer import Gazetteer, gazetteer
from geoloc.places.geometry import miles_between, unit_vectors
from geoloc.places.store import Index


@pytest.fixture(scope="module")
def without_tree():
    """The shared gazetteer may have grown its tree, after which it uses nothing else."""
    gazetteer()
    return Gazetteer(Index("towns", module.SOURCES, build=None))


@pytest.mark.parametrize(
    ("lat", "lon", "name"),
    [
        (41.9217, -87.6478, "Chicago"),  # Lincoln Park
        (40.8079, -73.9454, "New York City"),  # Harlem
        (40.6501, -73.9496, "New York City"),  # Brooklyn
        (38.9096, -77.0434, "Washington"),  # Dupont Circle
        (48.8925, 2.3444, "Paris"),  # Montmartre
        (40.7357, -74.1724, "Newark"),
        (40.7440, -74.0324, "Hoboken"),
        (37.8044, -122.2708, "Oakland"),
        (42.3751, -71.1056, "Cambridge"),
        (34.1478, -118.1445, "Pasadena"),
    ],
)
def test_a_district_belongs_to_its_city_and_a_neighbour_does_not(lat, lon, name):
    places = gazetteer()
    assert places.describe(places.town_at([lat], [lon]))["name"].item() == name


def test_a_district_is_near_its_city():
    places = gazetteer()
    miles = miles_between(places.lat, places.lon, places.lat[places.parent], places.lon[places.parent])
    assert miles.max() <= 12.01
    assert np.median(miles[miles > 0]) < 5
    assert (places.parent[places.parent] == places.parent).all()


@given(lat=st.floats(-90, 90), lon=st.floats(-180, 180))
def test_no_town_is_nearer_than_the_nearest(without_tree, lat, lon):
    places = without_tree
    town = places.nearest(lat, lon)
    closest = np.argmax(places.vectors @ unit_vectors(lat, lon))
    miles = miles_between(lat, lon, places.lat[[town, closest]], places.lon[[town, closest]])
    assert miles[0] == pytest.approx(miles[1], abs=1e-3)


def test_few_points_and_many_get_the_same_towns(without_tree):
    places, rng = gazetteer(), np.random.default_rng(0)
    towns = rng.integers(len(places), size=3000)
    lat, lon = places.lat[towns] + rng.normal(0, 0.05, 3000), places.lon[towns] + rng.normal(0, 0.05, 3000)
    assert (places.nearest(lat, lon)[:150] == without_tree.nearest(lat[:150], lon[:150])).all()


def test_counties_have_fips_codes_also_in_new_york_and_washington():
    points = {
        "36061": (40.7143, -74.0060),
        "36047": (40.6501, -73.9496),
        "36081": (40.7168, -73.8300),
        "36005": (40.8499, -73.8664),
        "36085": (40.5623, -74.1399),
        "11001": (38.8951, -77.0364),
        "06037": (34.0522, -118.2437),
    }
    places = gazetteer()
    counties = places.county[places.nearest(*zip(*points.values(), strict=True))]
    assert places.county_code.take(counties).tolist() == list(points)


def test_every_us_town_has_a_county():
    places = gazetteer()
    in_us = places.country == places.country[places.find(4887398)]
    assert {len(code) for code in places.county_code.take(places.county[in_us])} == {5}


def test_unknown_ids_and_missing_points_are_no_town():
    places = gazetteer()
    towns = places.find([4887398, 1, 10**12])
    assert towns[1:].tolist() == [-1, -1]
    assert places.town_at([np.nan], [0.0]).tolist() == [-1]
    table = places.describe(towns)
    assert table.loc[0, ["name", "admin1", "region_name", "country"]].tolist() == [
        "Chicago",
        "IL",
        "Illinois",
        "US",
    ]
    assert table.iloc[1:].isna().all(axis=None)


def test_a_neighbourhood_that_geonames_gives_its_whole_towns_people_is_a_district():
    towns = gazetteer()
    named = {
        towns.name[town]: town for town in range(30_000) if towns.region_code[towns.region[town]] == "TN"
    }
    assert towns.parent[named["New South Memphis"]] == named["Memphis"]
    assert list(named)[:2] == ["Nashville", "Memphis"]
