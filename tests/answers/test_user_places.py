import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import geoloc
from geoloc.answers.chances import People, ZoneMatrix
from geoloc.answers.stored_places import read_places, refresh_places
from geoloc.features.residents import Residents, areas_of_points
from geoloc.features.zones import zones_of
from geoloc.places.boundaries import boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import vector_miles
from geoloc.schemas.chances import Reach
from geoloc.schemas.corpus import Corpus, HomeSource
from geoloc.schemas.user_places import LEVELS
from geoloc.study.file import open_study
from geoloc.study.places import clear_chances, user_place_table
from tests.placed import POINTS, add_estimates, make_study, town
from tests.studies import query

BROOKLYN = (40.6501, -73.9496)
PROFILES = {
    "town": "Austin, TX",
    "district": "Brooklyn, NY",
    "region": "Maine",
    "country": "Germany",
    "point": "ÜT: 41.9012,-87.6345",
    "nowhere": "the moon",
    "protected": "Austin, TX",
    "visitor": "Austin, TX",
    "tagged": "",
    "broadcaster": "",
    "torn": "",
}


@pytest.fixture
def db(tmp_path):
    tags = [("visitor", "Denver"), ("tagged", "Denver"), ("torn", "Denver"), ("torn", "Oslo")]
    checkins = [{"user_id": user, "lat": POINTS[at][0] + 0.01, "lon": POINTS[at][1]} for user, at in tags]
    profiles = [
        {"user_id": user, "location": text, "protected": user == "protected"}
        for user, text in PROFILES.items()
    ]
    make_study(tmp_path / "s.db", {}, profiles=profiles, checkins=checkins)
    homes = tmp_path / "homes.csv"
    homes.write_text(f"user_id,lat,lon\nhoused,{BROOKLYN[0]},{BROOKLYN[1]}\nprotected,40,-80\n")
    geoloc.load(db=tmp_path / "s.db", homes=homes, workers=1)
    return tmp_path / "s.db"


def answers(db, columns="source, town, county, admin1, country"):
    rows = query(db, f"SELECT user_id, {columns} FROM user_places").set_index("user_id")
    return {user: tuple(row) for user, *row in rows.astype(object).where(rows.notna(), None).itertuples()}


def test_before_predict_each_clue_answers_at_its_own_level(db):
    assert answers(db) | {"torn": None} == {
        "housed": ("imported", "New York City", "36047", "NY", "US"),
        "town": ("profile", "Austin", "48453", "TX", "US"),
        "district": ("profile", "Brooklyn", "36047", "NY", "US"),
        "region": ("profile", None, None, "ME", "US"),
        "country": ("profile", None, None, None, "DE"),
        "point": ("profile", "Chicago", "17031", "IL", "US"),
        "visitor": ("profile", "Austin", "48453", "TX", "US"),
        "tagged": ("geotags", "Denver", "08031", "CO", "US"),
        "torn": None,
    }
    assert answers(db, "town, admin1").get("torn", (None, None)) == (None, None)
    points = answers(db, "lat, lon")
    assert [points[user] for user in ("housed", "point", "tagged")] == [
        POINTS[name] for name in ("New York City", "Chicago", "Denver")
    ]


def test_an_estimate_comes_after_a_home_and_before_a_profile(db):
    sure = {("Houston", Reach.TOWN): 0.9, ("Oslo", Reach.TOWN): 0.1}
    add_estimates(db, ["housed", "region", "protected"], "Houston", 0.9, sure)
    add_estimates(db, ["town"], "Austin", 0.3, {("Austin", Reach.TOWN): 0.3, ("Austin", Reach.FAR): 0.7})
    add_estimates(db, ["nowhere"], "Boise")
    add_estimates(db, ["broadcaster", "district"], "Houston", 0.9, sure, no_single_place=True)
    add_estimates(db, ["point"], "Houston", 0.9, sure, unsure=True)
    found = answers(db, "source, town, admin1, town_confidence")
    assert found["housed"] == ("imported", "New York City", "NY", 1)
    assert found["region"] == ("estimate", "Houston", "TX", 0.9)
    assert found["town"] == ("profile", None, "TX", 0.3)
    assert found["nowhere"] == ("estimate", "Boise", "ID", None)
    assert not {"protected", "broadcaster", "point"} & set(found)
    assert "district" in found, "a clear statement is a single place"

    with open_study(db, write=True) as study, study.transaction():
        clear_chances(study, study.user_keys(["region"]))
        refresh_places(study)
        table = user_place_table(study, study.user_keys(["nowhere", "protected", "region", "nowhere"]))
        places = read_places(study, study.corpus())
    assert table["admin1"].fillna("").tolist() == ["ID", "", "ME", "ID"]
    assert table.columns.tolist() == query(db, "SELECT * FROM user_places").columns[1:].tolist()
    shown = query(
        db, "SELECT count(town), count(county), count(metro), count(admin1), count(country) FROM user_places"
    )
    assert [np.count_nonzero(places.shown(level) >= 0) for level in LEVELS] == shown.iloc[0].tolist()


def test_forgetting_a_user_takes_their_place_and_all_chances(db):
    add_estimates(db, ["nowhere"], "Boise")
    geoloc.forget(db=db, users=["town"])
    assert not {"town", "nowhere"} & set(answers(db))
    assert query(db, "SELECT * FROM chance_arrays").empty


@given(st.integers(0, 30_000), st.floats(-0.3, 0.3), st.floats(-0.3, 0.3))
def test_the_areas_of_a_point_nest(near, north, east):
    towns = gazetteer()
    areas = {
        level: at[0]
        for level, at in areas_of_points(towns.lat[[near]] + north, towns.lon[[near]] + east).items()
    }
    assert (towns.region[areas["town"]], towns.country[areas["town"]]) == (areas["region"], areas["country"])
    assert areas["county"] < 0 or boundaries("county").region[areas["county"]] == areas["region"]


@pytest.mark.parametrize(
    ("reach", "miles", "tolerance"),
    [(Reach.NEAR, (0, 25), 1e-4), (Reach.WIDER, (25, 100), 0.1), (Reach.FAR, (100, 400), 0.1)],
)
def test_a_ring_is_shared_as_its_towns_people_are(reach, miles, tolerance):
    towns, regions = gazetteer(), boundaries("region")
    expected = Residents(Corpus.of(0)).people(regions)
    centres = np.array([town("New York City"), town("Chicago"), town("Oslo")])
    chances = ZoneMatrix(zones_of(centres, {reach: np.ones(3)})).by_area(People(expected))
    plain = np.zeros(len(regions) + 1)
    for centre in centres:
        distance = vector_miles(towns.vectors, towns.vectors[centre])
        people = ((distance >= miles[0]) & (distance <= miles[1])) @ expected
        plain += people / people.sum()
    assert np.abs(chances.sums() - plain).sum() / 2 / 3 < tolerance
    assert chances.means(np.ones(len(plain))) == pytest.approx(1, abs=1e-5)


def test_a_town_is_shared_among_its_counties_by_homes_or_else_by_population():
    def share_of_brooklyn(corpus):
        counties = boundaries("county")
        zones = ZoneMatrix(zones_of(np.array([town("New York City")]), {Reach.TOWN: np.ones(1)}))
        return zones.by_area(People(Residents(corpus).people(counties))).sums()[counties.at(*BROOKLYN)]

    assert 0.2 < share_of_brooklyn(Corpus.of(0)) < 0.45
    homes = {"home_lat": [BROOKLYN[0]] * 500, "home_lon": [BROOKLYN[1]] * 500}
    assert share_of_brooklyn(Corpus.of(500, home_source=[HomeSource.IMPORTED] * 500, **homes)) > 0.7
