"""Studies that version 0.2 wrote. The archive holds two, with the made-up files behind them."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

import geoloc
from geoloc.answers.stored_places import read_places
from geoloc.api.opening import open_study
from geoloc.places.boundaries import boundaries
from tests.etl.made_up import PUBLIC, query, tables
from tests.studies import query as frame

ARCHIVE = Path(__file__).parents[2] / "fixtures" / "studies" / "format-2.tar.xz"
RELEASED = [*PUBLIC, "user_places", "estimates", "runs", "ledger", "ledger_details", "rejected_lines"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def test_every_public_row_survives():
    before = {name: frame("study.db", f"select * from {name}") for name in RELEASED}
    assert query("study.db", "pragma user_version") == [(2,)]
    assert len(before["estimates"]) > 10

    assert "US" in geoloc.export("study.db", "country")["country"].tolist()
    assert query("study.db", "pragma user_version") == [(3,)]
    for name, rows in before.items():
        assert frame("study.db", f"select * from {name}")[rows.columns].equals(rows), name


def test_its_stored_answers_gain_official_codes():
    geoloc.export("study.db", "country")
    for view in ("user_places", "estimates"):
        rows = frame("study.db", f"select * from {view} where country = 'US' and admin1 not null")
        assert len(rows) and (rows["iso_code"] == "US-" + rows["admin1"]).all()


def test_a_stored_region_without_a_code_is_still_found():
    with closing(sqlite3.connect("study.db")) as connection, connection:
        connection.execute("UPDATE place_names SET region_key = 'SG.None'")
    with open_study("study.db") as study:
        regions = read_places(study, study.corpus()).area["region"]
    assert set(boundaries("region").key[regions[regions >= 0]]) == {"SG."}


def test_a_home_from_the_geotags_of_under_three_days_is_marked_as_brief():
    with closing(sqlite3.connect("study.db")) as connection, connection:
        connection.execute("UPDATE post_facts SET created_at = row WHERE user = 1000")
        connection.execute(
            "UPDATE post_facts SET created_at = row + 86400 * (row = (SELECT min(row) FROM geotag_rows WHERE "
            "user = 1001)) WHERE user = 1001"
        )
    with open_study("study.db") as study:
        corpus = study.corpus()
    assert corpus.keys[corpus.brief_home].tolist() == [1000, 1001]


def test_its_scores_are_still_reported():
    assert any("medoid" in table.to_csv() for table in geoloc.report("study.db", "report.html").values())


def test_naming_its_inputs_again_counts_nothing_twice():
    counts = "select (select count(*) from posts), (select count(*) from ledger), sum(count) from edges"
    before = query("study.db", counts)
    files = ["posts.jsonl", "table.csv", "names.csv", "beitraege.csv", "anonymous.csv"]
    geoloc.load(files, db="study.db", edges="edges.csv", homes="homes.csv", checkins="checkins.csv")
    assert query("study.db", counts) == before


def test_a_load_that_was_cut_short_is_finished():
    geoloc.load(db="unfinished.db")
    geoloc.load("posts.jsonl", "table.csv", db="new.db")
    assert tables("unfinished.db") == tables("new.db")


def test_its_tables_come_back_located_with_the_fields_that_they_had():
    posts = query("study.db", "select count(*) from posts")
    located = geoloc.locate("beitraege.csv", "names.csv", db="study.db")
    assert located["home_country"].tolist() == ["DE"] * 4 + ["GB", "US"]
    assert query("study.db", "select count(*) from posts") == posts
    assert query("study.db", "select count(*) from users where user_id like 'name-%'") == [(2,)]


def test_rows_that_may_hold_a_forgotten_user_are_not_read_again():
    with pytest.raises(geoloc.GeolocError, match="use a new study"):
        geoloc.locate("anonymous.csv", db="study.db")
