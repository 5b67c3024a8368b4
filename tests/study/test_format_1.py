"""Studies that version 0.1 wrote. The archive holds two, with the made-up files behind them."""

import os
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

import geoloc
from geoloc.errors import UsageError
from tests.etl.made_up import PUBLIC, query, tables
from tests.studies import query as frame

ARCHIVE = Path(__file__).parents[2] / "fixtures" / "studies" / "format-1.tar.xz"
RELEASED = [*PUBLIC, "estimates", "local_words", "runs", "ledger", "ledger_details", "rejected_lines"]
TABLES = {"edges": "edges.csv", "homes": "homes.csv", "checkins": "checkins.csv"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def test_every_public_row_survives_and_places_are_added():
    before = {name: frame("study.db", f"select * from {name}") for name in RELEASED}
    assert query("study.db", "pragma user_version") == [(1,)]
    assert len(before["estimates"]) > 10

    counts = geoloc.export("study.db", "country")
    assert query("study.db", "pragma user_version") == [(3,)]
    for name, rows in before.items():
        assert frame("study.db", f"select * from {name}")[rows.columns].equals(rows), name
    assert counts["country"].tolist() == ["US"]
    assert query("study.db", "select town, source from user_places where user_id = 'ann'") == [
        ("Chicago", "imported")
    ]


def test_its_estimates_give_places_as_sure_as_they_said():
    with closing(sqlite3.connect("study.db")) as connection, connection:
        connection.execute("UPDATE estimate_rows SET confidence = 0.3, country_confidence = 0.9")
    geoloc.export("study.db", "country")
    rows = frame("study.db", "select p.* from user_places as p join estimates using (user_id)")
    assert len(rows) == 19 and rows["town"].isna().all()
    assert rows["country_confidence"].between(0.899, 1).all()


def test_its_scores_are_still_reported():
    assert any("medoid" in table.to_csv() for table in geoloc.report("study.db", "report.html").values())


def test_one_that_cannot_be_written_to_is_read_and_left_as_it_is(monkeypatch):
    before, access = Path("study.db").read_bytes(), os.access
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "study.db" and access(path, mode))
    assert len(geoloc.export("study.db", "country")) == 1
    assert Path("study.db").read_bytes() == before


def test_loading_again_fills_in_what_was_not_stored_and_counts_nothing_twice():
    geoloc.load("posts.jsonl", db="study.db", **TABLES)
    geoloc.load("posts.jsonl", db="new.db", **TABLES)
    geoloc.forget("new.db", "1058")
    assert tables("study.db") == tables("new.db")
    assert query("study.db", "select bio from users where user_id = '1001'") == [("bio of 1001",)]
    assert query("study.db", "select count(*) from ledger") == [(4,)]


def test_a_table_that_was_corrected_since_replaces_what_it_gave():
    Path("edges.csv").write_text("source,target,kind,count\n1001,1004,mention,50\nann,1001,follow,1\n")
    geoloc.load(db="study.db", edges="edges.csv", replace=True)
    # Fifty from the table, and one from a post.
    assert query("study.db", "select count from edges where (source_id, target_id) = ('1001', '1004')") == [
        (51,)
    ]


def test_its_profiles_outlast_the_erasure_of_another():
    before = frame("study.db", "select * from users where user_id <> '1001' order by 1")
    geoloc.forget("study.db", "1001")
    assert frame("study.db", "select * from users order by 1")[before.columns].equals(before)


def test_a_load_that_was_cut_short_is_finished():
    geoloc.load(db="unfinished.db")
    geoloc.load("posts.jsonl", db="new.db")
    for sql in ("select * from posts", "select user_id, handle, location, followers, protected from users"):
        assert query("unfinished.db", f"{sql} order by 1") == query("new.db", f"{sql} order by 1")


def test_its_inputs_are_not_overwritten():
    with pytest.raises(UsageError, match="input of this study"):
        geoloc.predict("study.db", "medoid", out="homes.csv")
