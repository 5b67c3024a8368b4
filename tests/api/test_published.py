"""`estimate` scores what `predict` publishes, and says against what."""

import numpy as np
import pandas as pd
import pytest

import geoloc
from geoloc.features.residents import areas_of_points
from geoloc.places.boundaries import boundaries
from geoloc.places.geometry import miles_between
from tests.studies import query

pytestmark = pytest.mark.usefixtures("brief_training")

TOWNS = pd.DataFrame(
    [("Chicago, IL", 41.85, -87.65), ("Denver, CO", 39.74, -104.98), ("Miami, FL", 25.77, -80.19)],
    columns=["location", "lat", "lon"],
)


def stream(db, geotags):
    """300 users with a true profile, of whom the first have so many geotags each."""
    users = pd.concat([TOWNS] * 100, ignore_index=True).assign(user_id=[f"u{n}" for n in range(300)])
    tagged = users.loc[np.repeat(np.arange(len(geotags)), geotags), ["user_id", "lat", "lon"]]
    posts = pd.concat([users[["user_id"]], tagged], ignore_index=True)
    posts["text"] = [f"post {n}" for n in posts.index]
    geoloc.load(db=db, profiles=users[["user_id", "location"]], posts=posts, workers=1)
    return db


def test_the_scores_are_those_of_user_places_in_a_study_without_the_hidden_homes(world_db, tmp_path):
    homes = query(world_db, "SELECT user_id, lat, lon FROM homes JOIN users USING (user_id) WHERE estimable")
    hidden = homes[::3].set_index("user_id")
    tables = {
        "edges": query(world_db, "SELECT * FROM edges"),
        "profiles": query(world_db, "SELECT user_id, location FROM users WHERE location NOT GLOB '*[0-9]*'"),
    }
    geoloc.load(db=tmp_path / "all.db", homes=homes, **tables)
    geoloc.load(db=tmp_path / "rest.db", homes=homes[~homes.user_id.isin(hidden.index)], **tables)
    scores = geoloc.estimate(tmp_path / "all.db", "hybrid", test_users=hidden.index).attrs["evaluation"]
    geoloc.predict(tmp_path / "rest.db")
    places = (
        query(tmp_path / "rest.db", "SELECT * FROM user_places").set_index("user_id").reindex(hidden.index)
    )

    levels = {row["level"]: row for row in scores["published"]["levels"]}
    near = miles_between(hidden.lat, hidden.lon, places.lat, places.lon) <= 25
    county = boundaries("county").code[
        areas_of_points(hidden.lat.to_numpy(), hidden.lon.to_numpy())["county"]
    ]
    for level, right in (("town", near), ("county", places.county == county)):
        filled = places[level].notna()
        assert levels[level]["accuracy"] == pytest.approx(right[filled].mean())
        assert levels[level]["confidence"] == pytest.approx(
            places[f"{level}_confidence"][filled].mean(), abs=1e-4
        )
    assert levels["town"]["coverage"] == places.town.notna().mean()
    assert {each["source"] for each in scores["published"]["by_source"]} == {"profile", "estimate"}


@pytest.mark.parametrize(
    ("geotags", "against"),
    [([3] * 6 + [1] * 90, {"geotags": 6, "single geotags": 90}), ([1, 2] * 40, {"single geotags": 80})],
)
def test_where_homes_are_few_single_geotags_are_tested_and_profiles_stay_readable(tmp_path, geotags, against):
    result = geoloc.estimate(stream(tmp_path / "s.db", geotags), ["profile", "hybrid"], folds=2).attrs[
        "evaluation"
    ]
    assert result["scored_against"] == against
    assert result["methods"]["profile"]["acc_25mi_all"] == result["methods"]["hybrid"]["acc_25mi_all"] == 1
    assert result["published"]["representative"]
    assert [each["source"] for each in result["published"]["by_source"]] == ["profile"]
    assert "single geotag" in result["unchecked"][0]


@pytest.mark.parametrize("geotags", [[], [3]])
def test_with_next_to_no_geotags_it_says_what_could_not_be_checked(cli, tmp_path, geotags):
    db = stream(tmp_path / "s.db", geotags)
    result = geoloc.estimate(db, folds=2).attrs["evaluation"]
    assert result["scored_against"] == {"profile": 300 - len(geotags)}
    assert not result["published"]["representative"]
    assert max(scores["acc_25mi_all"] for scores in result["methods"].values()) < 0.5
    assert "could not be checked" in " ".join(
        cli("estimate", "--db", db, "--method", "majority", "--folds", 2).out.split()
    )
