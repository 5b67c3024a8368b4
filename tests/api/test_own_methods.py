"""What docs/extending.md promises to researchers who compare methods."""

import json
import re
import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest

import geoloc
from geoloc.api.method_options import MethodOptions
from geoloc.estimators.hybrid.method import Hybrid
from geoloc.estimators.registry import by_name
from tests.studies import query

pytestmark = pytest.mark.usefixtures("brief_training")

PAGE = Path(__file__).parents[2] / "docs" / "extending.md"


@pytest.fixture
def example(tmp_path, monkeypatch):
    code = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    assert code.count("\n") < 30
    (tmp_path / "similar.py").write_text(code)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return runpy.run_path("similar.py")["SimilarWriter"]


def test_the_documented_method_keeps_the_contract_and_is_scored_beside_hybrid(cli, db, example):
    geoloc.check_estimator(example())
    name = "similar:SimilarWriter"
    options = ("--method", name, "--method", "hybrid", "--set", "min_users=3", "--workers", 2, "--folds", 2)
    scores = json.loads(cli("estimate", "--db", db, *options, "--json").out)["methods"]
    assert scores["majority"]["acc_25mi"] < scores[name]["acc_25mi"] < scores["hybrid"]["acc_25mi"]

    table = geoloc.estimate(db, {"mine": example(3), "other": example(40)}, folds=2)
    assert table.acc_25mi["mine"] == scores[name]["acc_25mi"] != table.acc_25mi["other"]
    assert set(geoloc.predict(db, example()).method) == {"SimilarWriter"}
    assert len(query(db, "SELECT * FROM user_places WHERE source = 'estimate'"))
    with pytest.raises(geoloc.GeolocError, match="cannot do without words"):
        geoloc.estimate(db, example(), without="words")


def test_evidence_is_left_out_by_without_alone():
    class Reader(Hybrid):
        reads = ("texts", "bio", "hours")

    options = MethodOptions(by_name(Reader(without=("hours",))), None, "words", "homes", 0)
    assert options.factories["Reader"]().without == ("hours", "texts")
    assert "texts" not in options.reads
    with pytest.raises(geoloc.GeolocError, match="takes the parameter 'without'"):
        MethodOptions(by_name("hybrid"), {"without": "bio"}, (), "homes", 0)


def test_a_table_of_predictions_is_scored_by_its_own_points(cli, db, tmp_path):
    homes = query(db, "SELECT user_id, lat, lon FROM homes JOIN users USING (user_id) WHERE estimable")[:40]
    answers = homes.assign(lat=homes.lat + ([0] * 20 + [5] * 10 + [None] * 10), confidence=0.5)
    answers.rename(columns=str.upper).to_csv(tmp_path / "peer.csv.gz", index=False, sep=";", decimal=",")
    homes.user_id.to_csv(tmp_path / "test.txt", index=False, header=False)
    options = ("--method", "medoid", "--test-users", tmp_path / "test.txt", "--json")
    result = json.loads(cli("estimate", "--db", db, "--predictions", tmp_path / "peer.csv.gz", *options).out)
    peer = result["methods"]["peer"]
    assert (peer["coverage"], peer["acc_25mi_all"], peer["from_file"]) == (0.75, 0.5, True)
    assert peer["median_miles"] < 0.001
    assert peer["calibration_error"] == pytest.approx(2 / 3 - 0.5)
    assert not query(db, "SELECT parameters FROM runs").parameters.str.contains("peer").any()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"user_id": ["1"], "lat": [1]}, "lon"),
        ({"user_id": ["1"], "lat": [-122.4], "lon": [37.8]}, "lat -122.4, but it runs from -90 to 90"),
        ({"user_id": ["1"], "lat": ["north"], "lon": [3]}, "lat north"),
        ({"user_id": ["1", "1"], "lat": [1, 2], "lon": [3, 3]}, "two places"),
        ({"user_id": ["nobody"], "lat": [1], "lon": [3]}, "None of the 1 users"),
    ],
)
def test_a_faulty_table_of_predictions_is_refused(db, rows, cause):
    with pytest.raises(geoloc.GeolocError, match=cause):
        geoloc.estimate(db, "medoid", predictions=pd.DataFrame(rows))


def test_evidence_that_is_left_out_is_not_used(cli, db):
    def kinds(rows):
        return set(rows.evidence.str.split(", ").explode())

    assert not kinds(geoloc.predict(db, without=["Profile", "place-names"])) & {"profile", "place names"}
    result = geoloc.estimate(db, folds=2, without="words, contacts").attrs["evaluation"]
    assert list(result["methods"]) == ["majority", "profile", "hybrid"]
    assert result["skipped"]["friendly"] == "It cannot do without contacts."
    assert not {"words", "contacts"} & set(result["methods"]["hybrid"]["reads"])
    refused = cli("estimate", "--db", db, "--without", "names")
    assert refused.code == 2 and "choose from profile" in refused.err
