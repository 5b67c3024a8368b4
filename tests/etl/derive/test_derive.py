from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from geopy.distance import great_circle

import geoloc
from geoloc.errors import GeolocError, InputError
from geoloc.etl.derive import homes
from geoloc.study.file import open_study
from tests.etl.made_up import CHICAGO, DENVER, PUBLIC, tables, tweet, user

TULSA = (36.15, -95.99)


def geotagger(id_, *points, location=None):
    return [
        tweet(id_ * 100 + n, user(id_, location=location), at=at) for n, at in enumerate(points or [None])
    ]


PEOPLE = [
    *geotagger(1, CHICAGO, CHICAGO, DENVER, location="Denver, CO"),
    *geotagger(2, CHICAGO, DENVER, (25.8, -80.2), location="Tulsa, OK"),
    *geotagger(3, CHICAGO, CHICAGO, location="Tulsa, OK"),
    *geotagger(4, location="Texas"),
]


def test_homes_follow_the_rules_and_the_study_remembers_them(study):
    def sources(**rules):
        geoloc.load(db=study.db, **rules)
        return study("select user_id, source from homes")

    study.load(*PEOPLE)
    assert study("select user_id, lat, lon, geotags from homes") == [("1", *CHICAGO, 3)]
    assert study("select * from dropped_users") == [("2", "mover"), ("3", "too_few_geotags")]
    with open_study(study.db) as opened:
        corpus = opened.corpus()
    assert corpus.geotag_user.tolist() == [2, 2]
    assert sources(home_source="both") == sources() == [("1", "geotags"), ("3", "profile")]
    assert sources(home_source="profiles") == [("1", "profile"), ("3", "profile")]
    assert sources(home_source="geotags", min_geotags=2) == [("1", "geotags"), ("3", "geotags")]
    assert len(sources(max_spread_miles=5000)) == 3


def test_profiles_are_homes_only_while_there_is_no_other_home(study):
    study.load(*PEOPLE[3:])
    assert (study("select user_id from homes"), study.ledger.attrs["home_source"]) == ([("3",)], "profiles")
    study.load(*PEOPLE[:3])
    assert (study("select user_id from homes"), study.ledger.attrs["home_source"]) == ([("1",)], "geotags")


def test_homes_match_pandas(study, monkeypatch):
    monkeypatch.setattr(homes, "_GEOTAGS_AT_A_TIME", 7)
    random = np.random.default_rng(0)
    tags = pd.DataFrame(
        {
            "user_id": random.integers(1, 60, 300).astype(str),
            "lat": random.normal(40, 0.1, 300),
            "lon": random.normal(-90, 0.1, 300),
        }
    )
    geoloc.load(db=study.db, posts=tags)
    groups = tags.groupby("user_id")
    expected = groups.median()[groups.size() >= 3]
    assert study("select user_id, lat, lon from homes order by 1") == list(expected.itertuples(name=None))


def test_profile_places_and_place_errors_match_an_independent_computation(study):
    lives = {1: CHICAGO, 2: TULSA, 3: (36.0, -96.0), 4: (36.3, -95.9), 5: DENVER}
    stated = dict.fromkeys((1, 2, 3, 4, 6), "Tulsa, OK") | {5: "Denver, CO", 7: "in your heart"}
    study.load(
        *(post for id_ in stated for post in geotagger(id_, *[lives.get(id_)] * 3, location=stated[id_]))
    )
    places = {
        row[0]: row[1:]
        for row in study("select user_id, kind, name, geonames_id, lat, lon from profile_places")
    }
    assert [places[id_][:2] for id_ in "567"] == [("city", "Denver"), ("city", "Tulsa"), ("none", None)]
    *_, tulsa, lat, lon = places["1"]
    miles = np.median([great_circle(lives[id_], (lat, lon)).miles for id_ in (1, 2, 3, 4)])
    assert study("select * from place_errors") == [(tulsa, 4, pytest.approx(miles, abs=0.01))]


def test_mentions_in_a_tables_text_become_edges(study, cli):
    texts = [
        "so @BOB: hi @user_c, @bob",
        "@Stranger x@mail.example x.example/@page",
        "@stranger@ @1 @ANN @ann@town.example",
    ]
    posts = {"user_id": ["1", "1", "USER_C"], "text": texts, "screen_name": ["@Ann", None, None]}
    geoloc.load(db=study.db, posts=pd.DataFrame(posts))
    assert ("1", "@BOB", "mention", 1) in study.edges
    geoloc.load(db=study.db, profiles=pd.DataFrame({"user_id": ["2"], "handle": ["Bob"]}))
    assert [edge[:2] for edge in study.edges] == [
        *(("1", target) for target in ("2", "@Stranger", "USER_C")),
        *(("USER_C", target) for target in ("1", "@Stranger", "@ann@town.example")),
    ]
    assert study("select user_id from users where estimable order by 1") == [("1",), ("2",), ("USER_C",)]
    assert "2 are handles that match no profile" in cli("etl", "--db", study.db).out
    assert study("select distinct lat, geo_kind, created_at from posts") == [(None, None, None)]
    assert study.count("posts where post_id like 'content-%' and text like 'so @BOB%'") == 1


def test_a_handle_serves_as_the_id_where_a_table_has_no_other(study):
    geoloc.load(db=study.db, posts=pd.DataFrame({"username": ["ann", "Bob"], "text": ["@bob", "hi"]}))
    assert study.edges == [("ann", "Bob", "mention", 1)]


def test_in_geotext_a_handle_is_an_id(study):
    (study.folder / "users.tsv").write_text("USER_a\t41.9\t-87.6\thi @USER_b\nUSER_c\t39.7\t-105.0\thi\n")
    geoloc.load(db=study.db, geotext=study.folder / "users.tsv")
    assert study("select user_id from users where estimable order by 1") == [
        ("USER_a",),
        ("USER_b",),
        ("USER_c",),
    ]


def test_a_doubtful_profile_is_no_home(study):
    study.load(*geotagger(1, location="Springfield"), *geotagger(2, location="Springfield, IL"))
    assert study("select kind from profile_places") == [("city",)] * 2
    assert study("select user_id from homes") == [("2",)]


def test_a_table_counts_once_and_a_corrected_one_replaces_it(study):
    edges, copy = study.folder / "edges.csv", study.folder / "copy.csv"
    for path in (edges, copy):
        path.write_text(
            "source_id,target_id,kind,count\n1,2,mention,3\n1,2,mention,2\n1,3,follow,1\n1,3,follow,1\n"
        )
        geoloc.load(db=study.db, edges=path)
        assert study.edges == [("1", "2", "mention", 5), ("1", "3", "follow", 1)]
    copy.write_text("source_id,target_id,kind,count\n1,2,mention,4\n")
    geoloc.load(db=study.db, edges=copy, replace=True)
    assert study.edges == [("1", "2", "mention", 4)]


def test_an_imported_home_outranks_geotags(study):
    study.load(*PEOPLE)
    geoloc.load(db=study.db, homes=pd.DataFrame({"user_id": ["1", "2"], "lat": TULSA[0], "lon": TULSA[1]}))
    assert study("select user_id, lat, source from homes") == [(id_, TULSA[0], "imported") for id_ in "12"]
    assert study.count("dropped_users where reason = 'mover'") == 0


def test_a_refused_table_changes_nothing(study):
    study.load(*PEOPLE)
    geoloc.predict(study.db, "profile")
    views = [*PUBLIC, "estimates", "user_places", "ledger"]
    before = tables(study.db, views)
    with pytest.raises(InputError):
        geoloc.load(db=study.db, edges=pd.DataFrame({"a": []}))
    assert tables(study.db, views) == before


def test_only_unprotected_accounts_whose_profile_was_seen_are_estimable(study):
    study.load(tweet(1, user(1), mentions=[3]), tweet(2, user(2, protected=True)))
    with open_study(study.db) as opened:
        assert opened.corpus().estimable.tolist() == [True, False, False]


def test_a_simulated_study_says_so(study):
    study.load(tweet(1, text='{"simulated": true}'))
    assert study.count("settings where name = 'simulated'") == 0
    geoloc.simulate(study.folder / "world", users=20, workers=1)
    geoloc.load(study.folder / "world", db=study.db)
    assert study("select value from settings where name = 'simulated'") == [("true",)]


def test_the_geocoder_can_be_guided(study):
    places = "select country, admin1 from profile_places order by user_id"
    study.load(
        *geotagger(1, location="Portland"), *geotagger(2, location="the big onion ring"), prefer="Maine"
    )
    geoloc.load(db=study.db, overrides=pd.DataFrame({"text": ["the big onion ring"], "place": ["Tulsa, OK"]}))
    assert study(places) == [("US", "ME"), ("US", "OK")]
    with pytest.raises(GeolocError, match="Zzyqq"):
        geoloc.load(db=study.db, prefer="Zzyqq")
    geoloc.load(db=study.db, prefer=[])
    assert study(places) == [("US", "OR"), ("US", "OK")]


def test_several_imported_homes_of_one_user_count_as_geotags_do(study):
    rows = [("near", 47.6, -122.3)] * 2 + [("near", 25.8, -80.2), ("torn", *CHICAGO), ("torn", *DENVER)]
    geoloc.load(db=study.db, homes=pd.DataFrame(rows, columns=["user_id", "lat", "lon"]))
    assert study("select user_id, lat, lon from homes") == [("near", 47.6, -122.3)]
    assert study("select * from dropped_users") == [("torn", "mover")]


def test_a_point_far_from_every_town_places_nobody(study):
    at_sea = (35.0, -45.0)
    study.load(*(tweet(id_, 7, at=at_sea) for id_ in (1, 2, 3)), tweet(4, 8, at=at_sea))
    geoloc.load(db=study.db, homes=pd.DataFrame({"user_id": ["9"], "lat": 35.0, "lon": -45.0}))
    assert study.count("homes") == study.count("user_places") == 0
    assert study("select user_id from dropped_users where reason = 'far_from_towns' order by 1") == [
        ("7",),
        ("9",),
    ]


def test_a_place_tag_keeps_its_town(study):
    geoloc.load(Path(__file__).parents[3] / "fixtures/faults/place-tags.jsonl", db=study.db)
    assert study("select town, county from user_places where user_id = '1000'") == [("Los Angeles", "06037")]
    assert ("Denver", "08031") in study("select town, county from user_places")
    assert study("select count(*) from user_places where town in ('Culver City', 'Glendale')") == [(0,)]
