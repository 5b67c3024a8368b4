import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import geoloc
from geoloc.answers import post_places

POSTS = pd.DataFrame(
    {
        "id": ["1", "2", "3"],
        "user_id": ["7", "8", "9"],
        "text": ["😀 Evacuations in Paradise and Chico, all of Chico", "Smoke over Butte County", "so tired"],
    }
)
NAMED = [
    ("1", "Paradise", "city", "06007"),
    ("1", "Chico", "city", "06007"),
    ("2", "Butte County", "county", "06007"),
]


def named(db):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute("SELECT post_id, mention, kind, county FROM post_places").fetchall()


@pytest.fixture
def db(tmp_path):
    geoloc.load(POSTS, db=tmp_path / "study.db", workers=1)
    return tmp_path / "study.db"


def test_the_view_says_what_geocode_does(db):
    assert named(db) == NAMED
    with closing(sqlite3.connect(db)) as connection:
        view = pd.read_sql("SELECT * FROM post_places", connection)
    rows = geoloc.geocode(POSTS, "text", mentions=True, keep="id").rename(columns={"id": "post_id"})
    assert rows.index.tolist() == [0, 0, 1]
    pd.testing.assert_frame_equal(rows[view.columns].reset_index(drop=True), view, check_dtype=False)


def test_forgetting_and_deletions_reach_it(db, tmp_path):
    geoloc.forget(db, "8")
    assert named(db) == NAMED[:2]
    notice = tmp_path / "notices.jsonl"
    notice.write_text(json.dumps({"delete": {"status": {"id_str": "1", "user_id_str": "7"}}}) + "\n")
    geoloc.load(notice, db=db, workers=1)
    assert named(db) == []


def test_a_protected_accounts_posts_are_not_read(db):
    geoloc.load(profiles=pd.DataFrame({"user_id": ["7"], "protected": ["true"]}), db=db, workers=1)
    assert named(db) == NAMED[2:]


def test_a_large_study_says_that_the_view_is_not_filled_until_asked(db, monkeypatch):
    monkeypatch.setattr(post_places, "POSTS_SEARCHED_UNASKED", 3)
    geoloc.load(POSTS[2:].assign(id="4"), db=db, workers=1)
    with pytest.raises(sqlite3.OperationalError, match="run geoloc etl --mentions"):
        named(db)
    geoloc.load(db=db, mentions=True)
    assert named(db) == NAMED


def test_the_study_area_and_overrides_apply_to_mentions():
    post = ["Snow in Birmingham and Paris"]
    assert geoloc.geocode(post, mentions=True)["country"].tolist() == ["GB", "FR"]
    rows = geoloc.geocode(post, mentions=True, prefer="Alabama", overrides={"paris": None})
    assert rows["admin1"].tolist() == ["AL"]
