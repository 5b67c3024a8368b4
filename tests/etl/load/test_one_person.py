"""One person is one user, whether a table knows them by id or by handle."""

from itertools import permutations

import pandas as pd
import pytest

import geoloc
from tests.etl.made_up import Study, tables

WITH_IDS = pd.DataFrame(
    {"user_id": [7, 8], "screen_name": ["Ann", "bo"], "text": "one", "location": ["Tulsa, OK", None]}
)
HANDLES = pd.DataFrame(
    {"username": ["ANN", "@ann", "Bo", "Cy", "cy"], "text": [f"two {n} @BO" for n in range(5)]}
)
EDGES = pd.DataFrame({"source": ["aNN"], "target": ["CY"]})


def test_handles_join_ids_in_any_letter_case_and_any_order(tmp_path):
    together = Study(tmp_path)
    geoloc.load(WITH_IDS, HANDLES, EDGES, db=together.db)
    posts = together("select lower(user_id), count(*) from posts group by user_id order by 1")
    assert posts == [("7", 3), ("8", 2), ("cy", 2)]
    assert together.count("users") == 3
    assert {
        (source.lower(), target.lower(), kind, count) for source, target, kind, count in together.edges
    } == {
        ("7", "8", "mention", 2),
        ("cy", "8", "mention", 2),
        ("7", "cy", "follow", 1),
    }
    for number, order in enumerate(list(permutations([WITH_IDS, HANDLES, EDGES]))[3:]):
        for frame in order:
            geoloc.load(frame, db=tmp_path / f"{number}.db")
        assert tables(tmp_path / f"{number}.db", ["posts", "edges"]) == tables(
            together.db, ["posts", "edges"]
        )


@pytest.mark.parametrize("times", [None, ["2020-03-01 10:00", "2020-03-02 10:00", "2020-03-03 10:00"]])
@pytest.mark.parametrize("at_once", [True, False])
def test_posts_with_no_ids_count_once_however_their_author_is_named(study, times, at_once):
    posts = pd.DataFrame({"screen_name": "Ann", "text": ["hi", "hi", "bye"], "created_at": times})
    posts = posts.dropna(axis=1)
    frames = [posts.assign(user_id=7), posts.rename(columns={"screen_name": "username"})]
    for some in [frames] if at_once else frames:
        geoloc.load(some, db=study.db)
    assert study("select user_id, text from posts order by 2") == [("7", "bye"), ("7", "hi"), ("7", "hi")]


def test_labels_join_such_posts_from_either_table(study):
    users = [number // 2 for number in range(400)]
    posts = pd.DataFrame({"screen_name": [f"u{user}" for user in users], "location": "Tulsa, OK"})
    posts = posts.assign(text=[f"post {number}" for number in range(400)], sick=[0, 1] * 200)
    frames = [posts.assign(user_id=[user + 1 for user in users]), posts]
    geoloc.load(frames, db=study.db)
    assert study.count("posts") == 400
    for labels in frames:
        [row] = geoloc.export(study.db, labels=labels, where="sick=1").itertuples()
        assert row.total_posts == pytest.approx(400, abs=30)
        assert row.post_share == pytest.approx(0.5, abs=0.1)


def test_rows_that_name_a_handle_get_the_accounts_place(study):
    geoloc.load(WITH_IDS, db=study.db)
    located = geoloc.locate(HANDLES, db=study.db)
    assert located["home_town"][:2].tolist() == ["Tulsa", "Tulsa"]
    assert located.attrs["summary"]["authors"] == 3


@pytest.mark.parametrize("named", ["7", "ANN"])
def test_forget_reaches_every_spelling(study, named):
    zebra = {"Ann": "Zebrafish", "ANN": "ZEBRAFISH", "@ann": "@zebrafish", "aNN": "zebraFISH"}
    frames = [frame.replace(zebra) for frame in (WITH_IDS, HANDLES, EDGES)]
    geoloc.load(frames, db=study.db)
    assert geoloc.forget(study.db, zebra.get(named, named))["posts"].tolist() == [3]
    geoloc.load(frames, db=study.db)
    assert study.count("users") == 2
    assert b"zebrafish" not in study.db.read_bytes().lower()


def test_ids_that_are_no_handles_keep_their_letter_case(study):
    geoloc.load(pd.DataFrame({"user_id": ["aB", "Ab"], "text": "hi"}), db=study.db)
    assert study.count("users") == 2


def test_a_display_name_is_hashed_with_the_studys_salt(tmp_path):
    ids = []
    for study in (Study(tmp_path, "a"), Study(tmp_path, "b")):
        for text in "xy":
            geoloc.load(pd.DataFrame({"user_name": ["Ann Lee"], "text": text}), db=study.db)
        ids += study("select user_id from users")
    assert len(set(ids)) == len(ids) == 2
