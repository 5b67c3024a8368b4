"""Official codes, and a county for everyone."""

import re

import numpy as np
import pandas as pd
import pytest
import shapely

import geoloc
from geoloc.places.boundaries import boundaries
from geoloc.places.gazetteer import gazetteer
from tests.studies import query

CITIES = {
    "São Paulo, Brasil": ("BR-SP", "São Paulo"),
    "Tokyo, Japan": ("JP-13", "Tokyo"),
    "Istanbul, Turkey": ("TR-34", "Istanbul"),
    "Jakarta, Indonesia": ("ID-JK", "Jakarta"),
    "Seoul, South Korea": ("KR-11", "Seoul"),
    "Mexico City": ("MX-CMX", "Mexico City"),
    "Berlin, Germany": ("DE-BE", "Berlin"),
    "Lyon, France": ("FR-ARA", "Rhône"),
}
AUTHORS = 300


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    db = tmp_path_factory.mktemp("codes") / "study.db"
    locations = [*CITIES] * AUTHORS
    geoloc.load(
        db=db, profiles=pd.DataFrame({"user_id": range(1, len(locations) + 1), "location": locations})
    )
    return db


def test_geocode_gives_the_official_code_and_a_county():
    found, counties = geoloc.geocode([*CITIES]), boundaries("county")
    names = dict(zip(counties.key, counties.name, strict=True))
    keys = found["country"] + "." + found["admin1"] + "." + found["county"]
    assert list(zip(found["iso_code"], keys.map(names), strict=True)) == list(CITIES.values())
    assert geoloc.geocode(["Alagoas", "Brazil", ""])["iso_code"].fillna("").tolist() == ["BR-AL", "", ""]


@pytest.mark.parametrize("view", ["user_places", "profile_places"])
def test_a_study_s_views_give_it(db, view):
    codes = query(db, f"SELECT iso_code FROM {view} WHERE iso_code NOT NULL")["iso_code"]
    assert set(codes) == {code for code, _ in CITIES.values()}


def test_nobody_falls_out_of_a_table_by_county(db):
    counties, countries = (
        geoloc.export(db, by).groupby("country")["users"].sum() for by in ("county", "country")
    )
    large = countries[countries >= 200]
    assert len(large) == len(CITIES)
    assert counties[large.index].tolist() == pytest.approx(large.tolist(), rel=0.1)


def test_a_row_has_the_code_of_its_county_or_else_of_its_region(db):
    counties, regions = (geoloc.export(db, by).query("not pooled") for by in ("county", "region"))
    assert counties.set_index("name")["iso_code"][["Rhône", "São Paulo"]].tolist() == ["FR-69", "BR-SP"]
    assert set(regions["iso_code"]) >= {code for code, _ in CITIES.values()}
    assert list(regions).index("iso_code") < list(regions).index("admin1")


@pytest.mark.parametrize("level", ["county", "region"])
def test_codes_are_well_formed_and_name_one_area_of_their_country(level):
    areas = boundaries(level)
    coded = pd.notna(areas.iso_code)
    for code, key in zip(areas.iso_code[coded], areas.key[coded], strict=True):
        assert re.fullmatch(key[:2] + "-[A-Z0-9]{1,3}", code)
    assert len(set(areas.iso_code[coded])) == coded.sum()
    assert len(set(areas.key)) == len(areas)


def test_every_town_has_a_county_in_its_region_and_keeps_the_one_of_geonames():
    places, counties = gazetteer(), boundaries("county")
    assert (counties.of_town >= 0).all()
    assert (counties.region[counties.of_town] == places.region)[places.county < 0].all()
    listed = (places.county >= 0) & (places.country_code.take(places.country) != "US")
    assert (counties.of_town == places.county)[listed].all()


@pytest.mark.parametrize(("country", "least"), [("GB", 180), ("ES", 52), ("FR", 96), ("IT", 107)])
def test_second_levels_are_drawn_around_their_towns_and_coded(country, least):
    places, counties = gazetteer(), boundaries("county")
    its = np.array([key.startswith(country) for key in counties.key])
    assert np.count_nonzero(its & ~shapely.is_missing(counties.polygons)) >= least
    assert np.count_nonzero(its & pd.notna(counties.iso_code)) >= least - 2
    towns = np.flatnonzero(its[counties.of_town])[::10]
    polygons = counties.polygons[counties.of_town[towns]]
    assert shapely.contains_xy(polygons, places.lon[towns], places.lat[towns]).mean() > 0.85
