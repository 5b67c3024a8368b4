import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import geoloc
from geoloc.estimators.registry import METHODS
from geoloc.study import file as study
from tests.studies import query

FIELDS = {"users", "coverage", "acc_25mi", "acc_100mi", "acc_at_2", "acc_at_3", "acc_at_5", "aed_60"}
FIELDS |= {"aed_80", "aed_100", "median_miles", "acc_25mi_all", "acc_100mi_all"}


def test_by_default_every_supported_method_runs_and_hybrid_is_best(cli, db):
    result = json.loads(cli("estimate", "--db", db, "--json", "--folds", 2).out)
    assert list(result["methods"]) == list(result["common"]) == list(METHODS)
    assert all(scores.keys() >= FIELDS for part in ("methods", "common") for scores in result[part].values())
    assert max(METHODS, key=lambda name: result["methods"][name]["acc_25mi_all"]) == "hybrid"
    assert {scores["coverage"] for scores in result["common"].values()} == {1}
    assert json.loads(query(db, "SELECT value FROM results").value[0]) == result
    assert len(query(db, "SELECT * FROM local_words")) > 0


def test_the_table_says_what_was_scored_and_more_posts_seen_place_more_users(cli, db):
    out = cli("estimate", "--db", db, "--method", "words-local", "--by-posts", "--folds", 2).out
    assert out.index("What `predict` publishes") < out.index("Each method")
    for expected in (
        "majority",
        "homes from geotags",
        "in 2 folds",
        "simulator",
        "ACC@5",
        "number of posts seen",
    ):
        assert expected in out
    scores = json.loads(query(db, "SELECT value FROM results").value[0])["methods"]["words-local"]
    rows = scores["accuracy_by_posts"]
    assert rows[0]["acc_100mi_all"] < rows[-1]["acc_100mi_all"] == scores["acc_100mi_all"]


def test_the_figures_depend_on_the_seed_and_not_on_the_workers(db):
    first, spread, other = (
        geoloc.estimate(db, ["friendly", "words-baseline"], folds=2, **options)
        for options in ({}, {"workers": 2}, {"seed": 1})
    )
    assert first.attrs == spread.attrs
    assert not first.equals(other)


def test_a_cluster_gives_the_same_figures_and_answers(db, cluster):
    (scores, rows), (far_scores, far_rows) = (
        (
            geoloc.estimate(db, "medoid", folds=2, scheduler=address),
            geoloc.predict(db, "medoid", scheduler=address),
        )
        for address in (None, cluster.scheduler_address)
    )
    assert scores.attrs == far_scores.attrs
    pd.testing.assert_frame_equal(rows, far_rows)
    assert cluster.scheduler.n_tasks >= 4


def test_by_default_it_stops_once_enough_users_are_tested(cli, db, monkeypatch):
    monkeypatch.setattr("geoloc.api.estimate.ENOUGH_SINGLE_GEOTAGS", 1)
    everyone = geoloc.estimate(db, "majority", folds=2).attrs["evaluation"]
    some = geoloc.estimate(db, "majority").attrs["evaluation"]
    assert (everyone["testable"], some["testable"], some["folds"]) == (None, everyone["users"], 1)
    assert some["users"] == pytest.approx(everyone["users"] / 5, abs=1)
    assert "a fifth at a time" in cli("estimate", "--db", db, "--method", "majority").out


def test_listed_users_are_hidden_at_once_or_cross_validated(db):
    ids = query(
        db, "SELECT user_id FROM homes JOIN users USING (user_id) WHERE NOT protected LIMIT 40"
    ).user_id
    for folds, expected in ((None, 1), (4, 4)):
        result = geoloc.estimate(db, "medoid", test_users=ids, folds=folds).attrs["evaluation"]
        assert (result["users"], result["folds"]) == (40, expected)


def test_training_and_test_homes_can_come_from_different_sources(db):
    with pytest.raises(geoloc.GeolocError, match="--home-source"):
        geoloc.estimate(db, "words-local", train_source="profiles")
    geoloc.load(db=db, home_source="both")
    options = {"train_source": "profiles", "test_source": "geotags"}
    everyone, prolific = (geoloc.estimate(db, "words-local", min_posts=n, **options) for n in (0, 20))
    assert everyone.attrs["evaluation"]["folds"] == 1
    assert everyone.attrs["evaluation"]["scored_against"].keys() == {"geotags"}
    assert 0 < prolific.users.iloc[0] < everyone.users.iloc[0]
    assert prolific.acc_100mi["words-local"] > prolific.acc_100mi["majority"]


def test_mcgees_protocol_is_the_papers_settings_and_table(cli, db):
    out = cli("estimate", "--db", db, "--protocol", "mcgee").out
    methods = ["facebook", "nearest", "friendly-no-strangers", "friendly-no-leafs", "friendly"]
    table = [line.split() for line in out.split("Table 4")[1].splitlines()[1:]]
    assert table[0] == ["method", "coverage", "AED@60", "AED@80", "AED@100", "ACC@25mi"]
    assert [row[0] for row in table[2:]] == methods
    by_hand = geoloc.estimate(db, "friendly", locate_contacts="profiles", parameters={"max_contacts": 25})
    assert table[-1][-2] == f"{by_hand.acc_25mi['friendly']:.1%}"
    assert geoloc.estimate(db, "friendly", folds=2, parameters={"max_contacts": 1}).acc_25mi["friendly"] < 0.6


def test_chengs_protocol_trains_on_profiles_and_says_where_it_departs(cli, db):
    homes = query(db, "SELECT * FROM homes")
    result = json.loads(cli("estimate", "--db", db, "--protocol", "cheng", "--json").out)
    assert (result["folds"], len(result["methods"])) == (1, 7)
    assert "profile" not in result["scored_against"]
    assert result["methods"]["words-lattice"]["acc_100mi"] > result["methods"]["majority"]["acc_100mi"] + 0.1
    [departure] = result["departures"]
    assert "1,000 posts" in departure
    assert query(db, "SELECT * FROM homes").equals(homes)
    assert cli("estimate", "--db", db, "--protocol", "cheng", "--train-source", "geotags").code == 2


def test_with_profiles_for_homes_the_profile_method_is_left_out(db):
    geoloc.load(db=db, home_source="profiles")
    result = geoloc.estimate(db, folds=2, without="words").attrs["evaluation"]
    assert result["skipped"]["profile"] == "It has no answer for any test user."
    assert result["common"]["hybrid"]["users"] > 100
    assert not result["published"]["representative"]
    assert result["methods"]["hybrid"]["calibration_error"] < 0.08


def test_a_file_of_local_words_is_used(cli, db, tmp_path):
    geoloc.predict(db, "words-local")
    words = query(db, "SELECT word FROM local_words ORDER BY word LIMIT 3").word.tolist()
    (tmp_path / "mine.txt").write_text("\n".join(words).upper())
    assert (
        cli("estimate", "--db", db, "--method", "words-local", "--local-words", tmp_path / "mine.txt").code
        == 0
    )
    assert query(db, "SELECT word FROM local_words ORDER BY word").word.tolist() == words


def test_methods_that_the_data_cannot_support_are_named(cli, tmp_path):
    geoloc.load(
        db=tmp_path / "s.db", homes=pd.DataFrame({"user_id": list("abcdef"), "lat": 41.9, "lon": -87.6})
    )
    assert "Not run: medoid" in cli("estimate", "--db", tmp_path / "s.db").out
    asked = cli("estimate", "--db", tmp_path / "s.db", "--method", "friendly")
    assert asked.code == 1
    assert "friendly cannot run: it needs 30 ties" in asked.err


@pytest.mark.parametrize("command", ["estimate", "predict"])
def test_each_failure_is_one_sentence_and_changes_nothing(cli, db, tmp_path, command, monkeypatch):
    monkeypatch.setattr(study, "LOCK_WAIT_SECONDS", 0.01)
    (tmp_path / "notes.db").write_text("not a database, though long enough to have a header\n" * 9)
    (tmp_path / "notices.jsonl").write_text('{"delete": {"status": {"id_str": "1", "user_id_str": "2"}}}\n')
    geoloc.load(tmp_path / "notices.jsonl", db=tmp_path / "empty.db")

    def fails(code, cause, *arguments):
        before = {path: path.read_bytes() for path in tmp_path.glob("*.db") if path != db}
        outcome = cli(command, *arguments)
        assert (outcome.code, outcome.out, outcome.err.count("\n")) == (code, "", 1)
        assert cause in outcome.err
        assert before == {path: path.read_bytes() for path in tmp_path.glob("*.db") if path != db}

    original = db.read_bytes()
    fails(1, "no study", "--db", tmp_path / "missing.db")
    fails(1, "not a geoloc study", "--db", tmp_path / "notes.db")
    fails(1, "study has", "--db", tmp_path / "empty.db")
    fails(2, "no method 'best'", "--db", db, "--method", "best")
    fails(2, "parameter 'depth'", "--db", db, "--method", "friendly", "--set", "depth=3")
    fails(2, "true or false", "--db", db, "--method", "friendly", "--set", "triangles=[1]")
    fails(2, "seed", "--db", db, "--seed", 2**32)
    with closing(sqlite3.connect(db)) as other:
        other.execute("BEGIN IMMEDIATE")
        fails(1, "locked", "--db", db)
    assert db.read_bytes() == original
