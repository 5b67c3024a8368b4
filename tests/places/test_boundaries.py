import subprocess
import sys

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from geoloc.places.boundaries import LEVELS, boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.places.polygons import PolygonFinder, load_polygons
from scripts.package_data import save_polygons

points = st.lists(st.tuples(st.floats(-90, 90), st.floats(-180, 180)), min_size=1, max_size=30)


def codes_at(lat, lon):
    found = {level: int(boundaries(level).at(lat, lon)) for level in LEVELS}
    return tuple(boundaries(level).code[at] if at >= 0 else None for level, at in found.items())


@pytest.mark.parametrize(
    ("lat", "lon", "codes"),
    [
        (30.2672, -97.7431, ("48453", "12420", "TX", "US")),
        pytest.param(39.10, -94.600, ("29095", "28140", "MO", "US"), id="Kansas City, east of the line"),
        pytest.param(39.10, -94.615, ("20209", "28140", "KS", "US"), id="Kansas City, west of the line"),
        pytest.param(40.56, -73.98, ("36047", "35620", "NY", "US"), id="off Coney Island"),
        pytest.param(41.76, -72.68, ("09003", "25540", "CT", "US"), id="Hartford has its county"),
        pytest.param(61.13, -146.35, ("02261", None, "AK", "US"), id="Valdez"),
        pytest.param(52.9, 173.1, ("02016", None, "AK", "US"), id="Attu, beyond 180"),
        pytest.param(15.0, -155.6, ("15001", None, "HI", "US"), id="far out at sea"),
    ],
)
def test_us_points_have_the_areas_of_their_polygons(lat, lon, codes):
    assert codes_at(lat, lon) == codes


@pytest.mark.parametrize(
    ("lat", "lon", "region", "country"),
    [
        pytest.param(32.52, -117.03, "02", "MX", id="Tijuana"),
        pytest.param(42.31, -83.03, "08", "CA", id="Windsor"),
        pytest.param(43.735, 7.42, None, "MC", id="Monaco"),
        pytest.param(53.0, -1.5, "ENG", "GB", id="GeoNames divides less finely"),
        pytest.param(-0.09, 34.76, "26", "KE", id="GeoNames divides more finely"),
        pytest.param(-16.8, -179.95, "03", "FJ", id="Taveuni, beyond 180"),
    ],
)
def test_other_points_have_the_codes_of_geonames(lat, lon, region, country):
    _, metro, found_region, found_country = codes_at(lat, lon)
    assert (metro, found_country) == (None, country)
    assert region in (None, found_region)


def test_missing_points_and_towns_have_no_area():
    for areas in map(boundaries, LEVELS):
        assert areas.at([np.nan, 30.3], [0, np.nan]).tolist() == [-1, -1]
        assert areas.at([], []).tolist() == []
        assert areas.of_towns([-1]).tolist() == [-1]


@pytest.mark.parametrize("level", LEVELS)
def test_towns_lie_in_their_own_areas(level):
    places, areas = gazetteer(), boundaries(level)
    assert np.mean(areas.at(places.lat[::20], places.lon[::20]) == areas.of_town[::20]) > 0.998


@settings(max_examples=15)
@given(points)
def test_levels_nest(points):
    lat, lon = np.array(points).T
    county, metro, region, country = (boundaries(level).at(lat, lon) for level in LEVELS)
    assert (boundaries("county").region[county] == region)[county >= 0].all()
    assert (boundaries("metro").country[metro] == country)[metro >= 0].all()
    assert (boundaries("region").country[region] == country).all()


def test_populations_add_up():
    county, metro, region, country = map(boundaries, LEVELS)
    us = country.code.tolist().index("US")
    assert np.nansum(county.population) == np.nansum(region.population) == 329_484_123
    assert np.count_nonzero(region.population > 0) == 51
    assert np.count_nonzero(county.population > 0) == 3142
    assert (county.population[county.of_town[country.of_town == us]] > 0).all()
    austin = metro.code.tolist().index("12420")
    assert metro.name[austin] == "Austin-Round Rock-Georgetown, TX"
    assert 2.2e6 < metro.population[austin] < 2.4e6
    assert 3e8 < country.population[us] < 3.5e8


def test_polygons_are_valid_and_wound_for_geojson():
    for level in LEVELS:
        parts = shapely.get_parts(boundaries(level).polygons)
        assert shapely.is_valid(parts).all()
        assert shapely.is_ccw(shapely.get_exterior_ring(parts)).all()


def test_the_areas_of_towns_need_no_shapely_and_a_us_point_no_other_country():
    program = """if True:
        import sys
        from geoloc.places import boundaries
        for areas in map(boundaries.boundaries, boundaries.LEVELS):
            areas.of_town, areas.iso_code, areas.at([], [])
        assert not {"shapely", "pandas"} & set(sys.modules)
        boundaries.REGION_POLYGONS = boundaries.OTHER_COUNTY_POLYGONS = None
        assert areas.code[areas.at(30.3, -97.7)] == "US"
    """
    gazetteer()
    subprocess.run([sys.executable, "-c", program], check=True)


def test_locate_loads_no_polygons_for_a_table_without_geotags(tmp_path):
    (tmp_path / "a.csv").write_text("user_id,text,location\n1,hi,Austin TX\n2,hi,Tokyo\n3,hi,\n")
    program = "import sys, geoloc; geoloc.locate('a.csv', workers=1); sys.exit('shapely' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path)


@given(
    points, st.lists(st.tuples(st.integers(-170, 170), st.integers(-80, 80), st.integers(1, 60)), min_size=1)
)
def test_the_finder_agrees_with_testing_every_polygon(points, circles):
    lat, lon = np.array(points).T
    rings = np.array(
        [shapely.Point(x, y).buffer(r) - shapely.Point(x, y).buffer(r / 2) for x, y, r in circles]
    )
    holds = shapely.intersects_xy(rings[:, None], lon, lat)
    expected = np.where(holds.any(axis=0), holds.argmax(axis=0), -1)
    finder = PolygonFinder(rings)
    assert finder.holding(lat, lon).tolist() == expected.tolist()
    outside = shapely.points(lon, lat)[expected < 0]
    nearest = rings[finder.nearest(lat[expected < 0], lon[expected < 0], 500)]
    assert np.allclose(
        shapely.distance(nearest, outside), shapely.distance(rings[:, None], outside).min(axis=0)
    )


def test_stored_polygons_come_back(tmp_path):
    ring = shapely.box(-179.9999, -3, 180, 4.0001) - shapely.box(0, 0, 1, 1)
    save_polygons(tmp_path / "some.npz", ["a", "b"], np.array([ring, shapely.box(1, 2, 3, 4)]))
    assert load_polygons(tmp_path / "some.npz")["a"].equals(ring)
