"""What may overrule a statement, what counts as evidence, and what the summary says of both."""

import re

import numpy as np
import pandas as pd
import pytest

import geoloc
from tests.estimators.hybrid.made_up import CITIES, crowd
from tests.studies import query

OHARE, DENVER = (41.98, -87.90), CITIES["Denver, CO"]


def posts(user, location, point=(np.nan, np.nan), days=(1,), **columns):
    times = [None if day is None else f"2020-03-{day:02}T12:{at:02}:00Z" for at, day in enumerate(days)]
    row = {"user_id": user, "location": location, "lat": point[0], "lon": point[1], **columns}
    return pd.DataFrame({**row, "created_at": times, "text": [f"hello {at}" for at in range(len(days))]})


def homes(rows, **options):
    return geoloc.locate(rows, workers=1, **options).drop_duplicates("user_id").set_index("user_id")


@pytest.fixture(scope="module")
def visitors(tmp_path_factory):
    """Everyone but the crowd posts from Denver."""
    cases = {
        "once": ("Dallas, Texas", (1,)),
        "all day": ("Dallas, Texas", (1,) * 9),
        "two days": ("Dallas, Texas", (1, 1, 2, 2)),
        "undated": ("Dallas, Texas", (None,) * 4),
        "three days": ("Dallas, Texas", (1, 2, 3)),
        "a region": ("Maine", (1, 1, 1)),
        "a country": ("Germany", (1,)),
        "inside the region": ("Colorado", (1,)),
        "at home": ("Denver, CO", (1,)),
        "silent": ("", (1, 1, 1)),
    }
    rows = [posts(user, location, DENVER, days) for user, (location, days) in cases.items()]
    rows += [
        posts("bio", "", DENVER, bio="Teacher, based in Miami, Florida"),
        posts("no geotag", "Dallas, Texas"),
    ]
    rows += [posts("flying", "Dallas, Texas", point) for point in CITIES.values()]
    db = tmp_path_factory.mktemp("visitors") / "s.db"
    return db, homes(pd.concat([crowd(100), *rows], ignore_index=True), db=db)


def test_only_geotags_from_three_days_overrule_a_clear_statement(visitors):
    _, placed = visitors
    stay = placed.loc[["once", "all day", "two days", "undated", "flying"]]
    assert stay[["home_town", "home_admin1", "home_source"]].drop_duplicates().to_numpy().tolist() == [
        ["Dallas", "TX", "profile"]
    ]
    assert placed.loc["three days", ["home_town", "home_source", "home_town_confidence"]].tolist() == [
        "Denver",
        "geotags",
        1,
    ]
    assert (placed.home_admin1["a region"], placed.home_country["a country"], placed.home_admin1["bio"]) == (
        "ME",
        "DE",
        "FL",
    )


def test_fewer_geotags_move_the_confidence_and_place_those_who_state_nothing(visitors):
    _, placed = visitors
    confidence = placed.home_town_confidence
    assert 0.5 < confidence["once"] < confidence["no geotag"] < confidence["at home"] < 1
    for user in ("silent", "inside the region"):
        assert placed.loc[user, ["home_town", "home_source"]].tolist() == ["Denver", "geotags"]
        assert confidence[user] < 0.99


def test_the_papers_methods_keep_the_papers_homes(visitors):
    assert {"all day", "two days", "silent"} <= set(query(visitors[0], "SELECT user_id FROM homes").user_id)


def test_travel_is_measured_and_both_commands_give_the_same_accuracy(tmp_path):
    rows = crowd(2000, geotagged=0.3)
    usual, flying = rows.index % 11 < 2, rows.index % 7 < 3
    rows.loc[usual & rows.lat.notna(), ["lat", "lon"]] = 36.16, -86.78
    rows.loc[flying & rows.lat.notna(), ["lat", "lon"]] = 33.64, -84.43
    rows = pd.concat(
        [rows, posts("stranded", "", (33.64, -84.43)), posts("London", "London, UK")], ignore_index=True
    )
    located = geoloc.locate(rows, db=tmp_path / "s.db", workers=1)
    assert located.home_country.iloc[-1] == "GB" and located.home_town.iloc[-2] != "Hapeville"
    assert not {"GA", "TN"} & set(located.home_admin1)
    said = located.attrs["summary"]["accuracy"]
    measured = " ".join(
        geoloc.estimate(tmp_path / "s.db", "hybrid", folds=2).attrs["evaluation"]["unchecked"]
    )
    assert "53% posted from more than 25 miles away" in said and "53% posted" in measured
    expected, found = (int(re.search(r"about (\d+)% of the towns", text)[1]) for text in (said, measured))
    assert expected == pytest.approx(found, abs=5)


@pytest.fixture(scope="module")
def bluesky(tmp_path_factory):
    languages = ["fr"] * 25 + ["en"] * 70 + ["es"] * 6 + [None] * 6
    rows = pd.DataFrame({"user_id": [f"did:plc:u{n}" for n in range(107)], "lang": languages})
    db = tmp_path_factory.mktemp("bluesky") / "s.db"
    return db, geoloc.locate(
        rows.assign(text=[f"so tired of this {n}" for n in rows.index]), db=db, workers=1
    )


def test_a_language_gives_a_country_where_it_can_and_nothing_else_is_invented(bluesky):
    db, rows = bluesky
    assert rows.home_country.fillna("").tolist() == ["FR"] * 25 + [""] * 82
    assert rows.home_town.isna().all()
    assert set(geoloc.predict(db).evidence) == {"language"}
    assert set(query(db, "SELECT country FROM estimates").country) == {"FR"}


def test_the_summary_says_why_most_have_no_place_and_what_would_help(bluesky):
    why, help_ = bluesky[1].attrs["summary"]["advice"]
    assert "0% a bio" in why and "crawl bluesky --seeds FILE --profiles-only" in help_


@pytest.mark.parametrize("others", [0, 300])
def test_an_author_with_nothing_to_go_on_gets_no_answer(others):
    rows = pd.DataFrame({"user_id": [f"u{n}" for n in range(others + 50)], "text": "hello there"})
    placed = homes(rows.assign(location=["Oslo"] * others + [""] * 50))
    assert placed.home_source.notna().tolist() == [True] * others + [False] * 50


def test_places_in_posts_place_their_authors_unless_everybody_names_them():
    texts = ["Back at work in Boise, Idaho"] * 2 + ["Thinking of everyone in Wuhan, China"] * 200
    rows = pd.concat([crowd(300), pd.DataFrame({"user_id": [f"u{n}" for n in range(202)], "text": texts})])
    placed = homes(rows.reset_index(drop=True))
    assert placed.home_town_confidence["u0"] > 0.15 and placed.home_country["u0"] == "US"
    assert "CN" not in set(placed.home_country)


def guessed(rows, guesses, **options):
    return homes(rows, **options, guesses=pd.DataFrame(guesses, columns=["user_id", "place", "confidence"]))


def test_a_guess_places_at_its_own_level_teaches_and_never_overrules(tmp_path):
    unknown = pd.DataFrame(
        {"user_id": [f"u{n}" for n in range(9)], "text": "hello", "bio": [""] * 2 + ["go zorbs"] * 7}
    )
    rows = pd.concat([crowd(200), unknown, posts("maine", "Maine")], ignore_index=True)
    guesses = [
        ("u0", "Ohio", 0.9),
        ("u1", "Peru", None),
        ("maine", "Boise, ID", 0.99),
        ("crowd0", "Boise, ID", 0.6),
    ]
    placed = guessed(
        rows,
        guesses
        + [(f"u{n}", "Boise, ID", 0.9) for n in range(2, 8)]
        + [(f"crowd{n}", "Denver, CO", 0.9) for n in range(1, 200, 5)],
        db=tmp_path / "s.db",
    )
    assert (placed.home_admin1["u0"], placed.home_country["u1"]) == ("OH", "PE") and placed.home_town[
        ["u0", "u1"]
    ].isna().all()
    assert (placed.home_admin1["maine"], placed.home_town["crowd0"]) == ("ME", "Chicago")
    assert placed.home_town["u2"] == "Boise"
    assert query(tmp_path / "s.db", "SELECT name FROM estimates WHERE user_id = 'u8'").name[0] == "Boise"


def test_a_guesser_who_is_wrong_about_known_users_is_passed_over():
    rows = pd.concat([crowd(200), posts("unknown", "")], ignore_index=True)
    placed = guessed(rows, [(user, "Boise, ID", 0.9) for user in rows.user_id])
    assert "ID" not in set(placed.home_admin1)
