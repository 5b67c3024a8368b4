"""What users say of themselves, in studies with no labels, with profiles alone, and with geotags."""

import numpy as np
import pandas as pd
import pytest

import geoloc
from geoloc.errors import NotEnoughDataError
from geoloc.estimators.hybrid.labels import Labels
from geoloc.estimators.hybrid.method import Hybrid
from geoloc.features.evidence import Evidence
from geoloc.features.own_clues import OwnClues
from geoloc.schemas.corpus import HomeSource
from tests.estimators.hybrid.made_up import CITIES, all_evidence, crowd, load, places_of
from tests.estimators.made_up import corpus_of

SPEAKERS = pd.DataFrame(
    [
        {"user_id": "maine", "location": "Maine"},
        {"user_id": "germany", "location": "Germany"},
        {"user_id": "iceland", "location": "Reykjavik, Iceland"},
        {"user_id": "joke", "location": "Central Perk"},
        {"user_id": "bio", "bio": "she/her | NYC | cats"},
        {"user_id": "tagged", "lat": 36.16, "lon": -86.78},
        {"user_id": "check-in", "text": "I'm at Ryman Auditorium in Nashville, TN https://t.co/x"},
    ]
)


@pytest.fixture(scope="module", params=[(0, 0), (400, 0), (400, 0.01), (400, 1)], ids=str)
def places(request, tmp_path_factory):
    db = tmp_path_factory.mktemp("stated") / "study.db"
    return places_of(load(db, pd.concat([crowd(*request.param), SPEAKERS])))


def test_a_region_or_a_country_is_kept_and_gives_no_town(places):
    maine, germany = places.loc["maine"], places.loc["germany"]
    assert (maine.admin1, maine.home_admin1, germany.country, germany.home_country) == (
        "ME",
        "ME",
        "DE",
        "DE",
    )
    assert pd.isna(maine.home_town) and pd.isna(germany.home_town) and pd.isna(germany.home_admin1)


def test_a_town_is_believed_where_nobody_else_lives_but_a_joke_is_not(places):
    assert places.loc["iceland"].home_town == "Reykjavík"
    assert places.reindex(["joke"]).home_town.isna().all()


def test_bios_geotags_and_check_ins_place_users(places):
    assert places.loc[["bio", "tagged", "check-in"], "name"].tolist() == [
        "New York City",
        "Nashville",
        "Nashville",
    ]
    assert "bio" in places.evidence["bio"]
    assert "geotags" in places.evidence["tagged"] and "geotags" in places.evidence["check-in"]
    assert places.confidence["tagged"] > 0.5


def test_every_answer_has_a_confidence_below_certainty(places):
    assert places.confidence.between(0, 1, inclusive="left").all()
    crowded = places[places.index.str.startswith("crowd")]
    assert (crowded.confidence > 0.7).all()


def test_the_study_chooses_among_namesakes(tmp_path):
    rows = pd.DataFrame(
        {"location": ["Bangor, Maine", "Portland, Maine", "Augusta, Maine"] * 40 + ["Portland"]}
    )
    places = places_of(load(tmp_path / "s.db", rows.assign(user_id=[f"u{n}" for n in rows.index])))
    assert places.loc["u120", ["name", "admin1"]].tolist() == ["Portland", "ME"]


def test_a_local_spelling_is_learned_from_those_who_use_it(tmp_path):
    lat, lon = CITIES["Denver, CO"]
    local = pd.DataFrame(
        {"user_id": [f"u{n}" for n in range(9)], "location": "qqburg", "lat": lat, "lon": lon}
    )
    local.loc[0, ["lat", "lon"]] = np.nan
    assert places_of(load(tmp_path / "s.db", pd.concat([crowd(200, 1), local]))).home_town["u0"] == "Denver"


def test_geotags_from_one_place_do_not_overrule_profiles_from_elsewhere(tmp_path):
    rows = crowd(1500)
    rows.loc[rows.location == "Denver, CO", ["lat", "lon"]] = CITIES["Denver, CO"]
    # Visitors, who teach that a profile from elsewhere is wrong.
    rows.loc[(rows.location != "Denver, CO") & (rows.index < 60), ["lat", "lon"]] = CITIES["Denver, CO"]
    places = places_of(load(tmp_path / "s.db", rows.assign(text="hello")))
    assert (
        places.loc[rows.user_id[(rows.location == "Miami, FL") & rows.lat.isna()]].home_town == "Miami"
    ).all()


@pytest.mark.parametrize(
    ("home_source", "labels"),
    [
        (None, {HomeSource.GEOTAGS: 10, HomeSource.PROFILE: 30}),
        ("geotags", {HomeSource.GEOTAGS: 10}),
        ("profiles", {HomeSource.PROFILE: 40}),
    ],
)
def test_every_label_is_learned_from_unless_a_source_is_named(tmp_path, home_source, labels):
    evidence = all_evidence(load(tmp_path / "s.db", crowd(40, 0.25), home_source=home_source))
    labelled = Labels(evidence, OwnClues(evidence.corpus)).evidence
    assert pd.Series(labelled.corpus.home_source[labelled.training]).value_counts().to_dict() == labels


def test_a_profile_can_fail_the_minimum_confidence(tmp_path):
    rows = geoloc.predict(load(tmp_path / "s.db", pd.concat([crowd(100), SPEAKERS])), min_confidence=0.5)
    assert {"maine", "joke"}.isdisjoint(rows.user_id) and "crowd0" in set(rows.user_id)


def test_a_study_with_nothing_to_go_on_says_so():
    with pytest.raises(NotEnoughDataError, match="profiles, posts, geotags or known homes"):
        Hybrid().fit(Evidence(corpus_of(3, [(0, 1, 0)])))


def test_bios_are_labels_where_there_are_no_others(tmp_path):
    rows = crowd(300)
    rows["bio"] = ("Living in " + rows.pop("location"))[rows.index >= 10]
    places = places_of(load(tmp_path / "s.db", rows))
    assert places.loc[rows.user_id[:5], "name"].str[:5].tolist() == [city[:5] for city in CITIES]
