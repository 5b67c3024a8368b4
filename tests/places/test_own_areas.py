import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from geoloc.errors import InputError, MissingExtraError, UsageError
from geoloc.places.boundaries import boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.places.own_areas import read_areas


def box(west, south, east, north):
    return {
        "type": "Polygon",
        "coordinates": [[[west, south], [east, south], [east, north], [west, north], [west, south]]],
    }


FAULTS = Path(__file__).parents[2] / "fixtures" / "areas"
AUSTIN, DALLAS = box(-98, 30, -97, 31), box(-97, 32, -96, 33)


@pytest.fixture
def read(tmp_path):
    def read(*features, id_property="district", encoding="utf-8", corpus=None):
        features = [
            {"type": "Feature", "geometry": shape, "properties": values} for shape, values in features
        ]
        path = tmp_path / "areas.geojson"
        path.write_text(
            json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False), encoding
        )
        return read_areas(path, id_property, corpus)

    return read


def test_areas_have_codes_names_populations_and_towns(read):
    areas = read(
        (AUSTIN, {"DISTRICT": 7.0, "Name": "Río", "POPULATION": "1,200,000"}),
        (None, {"DISTRICT": 99}),
        (DALLAS, {"DISTRICT": "03", "POPULATION": np.nan}),
        encoding="utf-8-sig",
    )
    assert areas.code.tolist() == ["03", "7"]
    assert areas.name.tolist() == ["03", "Río"]
    np.testing.assert_equal(areas.population, [np.nan, 1_200_000])
    assert areas.at([30.3, 32.8, 40, np.nan], [-97.7, -96.8, -74, 0]).tolist() == [1, 0, -1, -1]
    assert areas.of_towns(gazetteer().nearest([30.3, 40.7], [-97.7, -74])).tolist() == [1, -1]


@pytest.mark.parametrize(("people", "total"), [((10, 10), 10), ((10, 5), 15), ((10, None), 10)])
def test_features_that_share_a_code_are_one_area(read, people, total):
    areas = read(
        *[
            (shape, {"district": 1, "population": n})
            for shape, n in zip((AUSTIN, DALLAS), people, strict=True)
        ]
    )
    assert areas.at([30.3, 32.8], [-97.7, -96.8]).tolist() == [0, 0]
    assert areas.population.tolist() == [total]


@pytest.mark.parametrize("east", [182, -178])
def test_an_area_may_cross_longitude_180(read, east):
    areas = read((box(177, -20, east, -15), {"district": "Fiji"}))
    assert areas.at([-17] * 3, [178, -179, 0]).tolist() == [0, 0, -1]


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(west=st.integers(-179, -100), east=st.integers(100, 179))
def test_a_wide_box_lies_as_it_is_drawn(read, west, east):
    areas = read((box(west, 25, east, 26), {"district": 1}))
    assert areas.at([25.5] * 3, [0, west - 0.5, east + 0.5]).tolist() == [0, -1, -1]


def test_a_wide_box_may_be_wound_either_way(read):
    assert read((box(100, 25, -120, 26), {"district": 1})).at([25.5] * 2, [0, 150]).tolist() == [0, -1]


def test_the_order_of_features_changes_nothing(read):
    features = [(AUSTIN, {"district": "b"}), (box(-97.01, 30, -96, 31), {"district": "a"})]
    for areas in (read(*features), read(*features[::-1])):
        assert areas.code[areas.at([30.5] * 3, [-97.5, -97.005, -96.5])].tolist() == ["b", "a", "a"]


def test_places_that_merely_share_a_code_are_not_merged(read):
    with pytest.raises(InputError, match="France and Kosovo have the same code, -99"):
        read_areas(FAULTS / "shared-code.geojson", "ISO_A2")
    assert len(read_areas(FAULTS / "shared-code.geojson", "NAME")) == 5
    named = [(AUSTIN, {"district": 1, "name": "Austin"}), (DALLAS, {"district": 1, "name": "Dallas"})]
    with pytest.raises(InputError, match="Austin and Dallas have the same code"):
        read(*named, (box(-96, 29, -95, 30), {"district": 2, "name": "Houston"}))
    assert read(*named).name.tolist() == ["1"]


def outline(country, swapped=False):
    countries = boundaries("country")
    polygon = shapely.simplify(countries.polygons[countries.code == country][0], 0.05)
    return shapely.geometry.mapping(shapely.transform(polygon, np.fliplr) if swapped else polygon)


def living_at(lat, lon):
    return SimpleNamespace(home_lat=lat, home_lon=lon, profile_lat=[], profile_lon=[])


def test_swapped_coordinates_are_refused_though_they_land_on_towns(read):
    with pytest.raises(InputError, match="would lie in Italy"):
        read_areas(FAULTS / "latitude-first.geojson", "code")
    with pytest.raises(InputError, match="would lie in Italy"):
        read((outline("IT", swapped=True), {"district": 1}))
    in_rome = living_at([41.9, 41.8, np.nan], [12.5, 12.4, np.nan])
    with pytest.raises(InputError, match="would lie in Italy"):
        read((box(36.6, 6.6, 47, 18.5), {"district": 1}), corpus=in_rome)


def test_areas_that_mirror_a_country_with_more_towns_are_accepted(read):
    in_addis_rome_and_austin = living_at([9.0, 41.9, 30.3], [38.7, 12.5, -97.7])
    for shape in (outline("ET"), outline("YE"), outline("AE"), box(36.6, 6.6, 47, 18.5)):
        assert (read((shape, {"district": 1}), corpus=in_addis_rome_and_austin).of_town == 0).any()


def write_london(path, crs="EPSG:27700", layer=None):
    """A square of ten kilometres around Charing Cross, on the British National Grid."""
    square = np.array([shapely.box(525_000, 175_000, 535_000, 185_000).wkb], object)
    columns = [np.array(["007"], object), np.array(["Westminstér"], object), np.array([200_000])]
    pytest.importorskip("pyogrio.raw").write(
        path, square, columns, ["CODE", "NAME", "POPULATION"], layer=layer, crs=crs, geometry_type="Polygon"
    )
    return path


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.zip"])
def test_shapefiles_and_geopackages_are_read_in_any_projection(tmp_path, name):
    (folder := tmp_path / "files").mkdir()
    path = write_london(folder / name.replace("zip", "shp"))
    areas = read_areas(shutil.make_archive(tmp_path / "a", "zip", folder) if "zip" in name else path, "code")
    assert (areas.code[0], areas.name[0], areas.population[0]) == ("007", "Westminstér", 200_000)
    assert areas.at([51.507, 51.507], [-0.128, -0.03]).tolist() == [0, -1]


def test_such_files_are_refused_by_cause(tmp_path, monkeypatch):
    write_london(tmp_path / "a.shp").with_suffix(".prj").unlink()
    for layer in ("wards", "boroughs"):
        write_london(tmp_path / "a.gpkg", layer=layer)
    (tmp_path / "b.shp").write_bytes(b"\0\0\x27\n")
    causes = {
        "a.shp": r"needs its \.prj",
        "a.gpkg": "wards, boroughs",
        "b.shp": "as a shapefile",
        "c.shp": "No such",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_areas(tmp_path / name, "code")
    monkeypatch.setitem(sys.modules, "pyogrio.errors", None)
    with pytest.raises(MissingExtraError, match="the 'gis' extra"):
        read_areas(tmp_path / "a.shp", "code")


def test_a_ring_that_crosses_itself_is_mended(read):
    bow_tie = {"type": "Polygon", "coordinates": [[[-98, 30], [-96, 32], [-96, 30], [-98, 32], [-98, 30]]]}
    assert read((bow_tie, {"district": 1})).at([31, 31, 30.1], [-97.9, -96.1, -97]).tolist() == [0, 0, -1]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ([(box(3.1e6, 1e7, 3.2e6, 1.1e7), {"district": 1})], "projected coordinates"),
        ([(box(30, -98, 31, -97), {"district": 1})], "longitude first"),
        ([(box(40, -75, 41, -73), {"district": 1})], "would lie in United States"),
        ([({"type": "Point", "coordinates": [1, 2]}, {"district": 1})], "must be polygons"),
        ([({"type": "Polygon", "coordinates": [[[1, 2], [3]]]}, {"district": 1})], "not valid GeoJSON"),
        ([(AUSTIN, {"district": 1}), (DALLAS, {})], "Feature 2 .* has no value"),
        ([(AUSTIN, {"district": 1, "population": "many"})], "not a number of people"),
        ([(AUSTIN, {"district": 1}), (box(-100, 25, -90, 35), {"district": 2})], "1 and 2 overlap"),
        ([(AUSTIN, {"district": 2}), (box(-97.2, 30, -96, 31), {"district": 1})], "1 and 2 overlap.* 20%"),
        ([], "holds no polygons"),
    ],
)
def test_bad_polygons_are_refused_by_cause(read, features, message):
    with pytest.raises(InputError, match=message):
        read(*features)


def test_an_unknown_property_is_answered_with_the_choices(read):
    with pytest.raises(UsageError, match="Its properties: code, name"):
        read((AUSTIN, {"code": 1, "name": "x"}))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.kml", b"<kml/>"), ("a.json", b'{"type": "Topology"}'), ("a.json", b"a,b"), ("a.json", b"[]")],
)
def test_other_formats_are_told_how_to_convert(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="ogr2ogr"):
        read_areas(tmp_path / name, "id")
