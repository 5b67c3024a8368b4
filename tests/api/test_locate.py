import csv
import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import geoloc
from geoloc.errors import InputError, UsageError
from geoloc.files import typed
from tests.etl.made_up import lines, tweet, user
from tests.studies import query

LAYOUTS = Path(__file__).parents[2] / "fixtures" / "layouts"
LEVELS = ("town", "county", "metro", "region", "country")
PLACE = ("source", "town", "geonames_id", "lat", "lon", "county", "metro")
PLACE += ("iso_code", "admin1", "region_name", "country")
HOME = [*(f"home_{name}" for name in PLACE), *(f"home_{level}_confidence" for level in LEVELS)]
POSTS = """\
user_id,text,location,protected,label,followers
1,hello,"Austin, TX",false,007,5
2,"two
lines, and a ""quote""\",Maine,false,1.50,5
3,private,"Chicago, IL",true,,5
,no author,"Denver, CO",false,x,5
1,@friend again,"Austin, TX",false,NA,5
4,bad count,"Denver, CO",false,-3,many
5,nothing to go on,,false,y,5
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", None)
    Path("posts.csv").write_text(POSTS)


def cells(path, **options):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, **options))


def read(path):
    return pd.read_csv(path, dtype="str", keep_default_na=False)


def test_every_row_comes_back_unchanged_with_its_place(cli):
    outcome = cli("locate", "posts.csv", "--out", "located.csv")
    assert outcome.code == 0, outcome.err
    given, located = cells("posts.csv"), cells("located.csv")
    assert [row[:6] for row in located] == given
    assert located[0][6:] == HOME
    rows = read("located.csv")
    assert rows["home_town"].tolist() == ["Austin", "", "", "", "Austin", "Denver", ""]
    assert rows["home_iso_code"].tolist()[:6] == ["US-TX", "US-ME", "", "", "US-TX", "US-CO"]
    assert rows["home_admin1"].tolist()[:6] == ["TX", "ME", "", "", "TX", "CO"]
    assert rows.loc[0, ["home_county", "home_source"]].tolist() == ["48453", "profile"]
    assert (rows.loc[[2, 3], HOME] == "").all(axis=None)
    assert Path("located.csv").stat().st_mode & 0o777 == 0o600
    assert list(Path("tmp").iterdir()) == []
    for said in (
        "7 rows by 5 authors",
        "2  40%  are placed in a town",
        "1 row rejected: no user_id",
        "geoloc export",
    ):
        assert said in outcome.out


def test_a_dataframe_keeps_its_index_and_types_across_blocks(monkeypatch):
    monkeypatch.setattr(typed, "BLOCK_ROWS", 2)
    frame = pd.DataFrame(
        {
            "wer": [1, 2, 1],
            "text": "hi",
            "wo": ["Austin, TX", "Paris, France", None],
            "score": [0.1, 0.2, 0.3],
        },
        index=["c", "a", "a"],
    )
    before = frame.copy()
    located = geoloc.locate(frame, fields={"user_id": "wer", "location": "wo"})
    pd.testing.assert_frame_equal(located[frame.columns], before)
    pd.testing.assert_frame_equal(frame, before)
    assert located["home_country"].tolist() == ["US", "FR", "US"]
    assert located.attrs["summary"]["authors"] == 2


@pytest.mark.parametrize("path", sorted(LAYOUTS.glob("*.csv")), ids=lambda path: path.stem)
def test_each_layout_comes_back_and_agrees_with_the_study(path):
    geoloc.locate(path, out="located.csv", db="study.db")
    given = cells(path)
    assert [row[: len(given[0])] for row in cells("located.csv")] == given
    places = query("study.db", "select town, region_name, country from user_places").fillna("")
    located = read("located.csv")[["home_town", "home_region_name", "home_country"]]
    assert set(located.itertuples(False, None)) - {("", "", "")} <= set(places.itertuples(False, None))


def test_a_dump_gives_a_row_for_each_of_its_own_posts_and_no_coordinates():
    austin = user(7, location="Austin, TX")
    Path("a.jsonl").write_bytes(lines(tweet(1, austin), tweet(2, austin, at=(30.2711, -97.7411))))
    Path("b.jsonl").write_bytes(lines(tweet(2, austin), tweet(3, 8)))
    first = geoloc.locate("a.jsonl", db="study.db")
    assert first[["post_id", "user_id", "home_town"]].to_numpy().tolist() == [
        [n, "7", "Austin"] for n in "12"
    ]
    assert "30.2711" not in first.to_csv()
    assert geoloc.locate("b.jsonl", db="study.db")["post_id"].tolist() == ["2", "3"]


def test_inputs_with_different_columns_share_one_header():
    Path("more.csv").write_text("user_id,text,note,note,home_town\n1,more,a,b,theirs\n")
    Path("a.jsonl").write_bytes(lines(tweet(1, 1)))
    geoloc.locate("posts.csv", "more.csv", "a.jsonl", out="located.csv")
    header, *rows = cells("located.csv")
    assert header[6:] == ["note", "note", "input_home_town", "post_id", "created_at", "lang", *HOME]
    assert rows[7][:9] == ["1", "more", "", "", "", "", "a", "b", "theirs"]
    assert len(rows) == 9


def test_an_archive_gives_its_tables_rows_and_its_dumps_posts_but_no_edges():
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("a.csv", "user_id,text\n1,from the table\n")
        archive.writestr("b.jsonl", lines(tweet(5, 2, "from the dump")))
        archive.writestr("edges.csv", "source_id,target_id\n1,2\n")
    assert geoloc.locate("all.zip")["text"].tolist() == ["from the table", "from the dump"]


def test_cells_stay_text_in_a_spreadsheet():
    risky = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "-2-3", "- a list", "@SUM(1)", "@a|b", " =1"]
    pd.DataFrame({"user_id": "1", "location": "Austin", "text": risky}).to_csv("risky.csv", index=False)
    geoloc.locate("risky.csv", out="located.csv")
    assert read("located.csv")["text"].tolist() == [f"'{text}" for text in risky]


@pytest.mark.parametrize("name", ["twarc-csv.csv", "rtweet.csv", "pandas-v1.csv", "snscrape-2023.jsonl"])
def test_pseudonyms_replace_every_name_and_join_with_predict(name, monkeypatch):
    monkeypatch.setenv("GEOLOC_PSEUDONYM_KEY", "sixteen characters or more")
    located = geoloc.locate(LAYOUTS / name, db="study.db", pseudonymise=True)
    shown = located.to_csv()
    people = query("study.db", "select user_id, handle from users where handle not null")
    assert len(people) == 3
    assert [name for name in people.to_numpy().ravel() if name in shown] == []
    assert any(name in shown for name in geoloc.predict("study.db", pseudonymise=True)["user_id"])


@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        ("posts.csv", {"out": "posts.csv"}),
        (".", {"out": "posts.csv"}),
        ("other.csv", {"out": "posts.csv", "profiles": "posts.csv"}),
        ("other.csv", {"out": "same.csv", "db": "same.csv"}),
    ],
)
def test_no_input_is_overwritten(inputs, options):
    Path("other.csv").write_text(POSTS)
    with pytest.raises(UsageError):
        geoloc.locate(inputs, **options)
    assert Path("posts.csv").read_text() == POSTS


def test_a_failure_leaves_neither_a_study_nor_an_output():
    Path("bad.csv").write_text("colour,size\nred,3\n")
    with pytest.raises(InputError):
        geoloc.locate("bad.csv", out="located.csv")
    assert sorted(path.name for path in Path().rglob("*")) == ["bad.csv", "posts.csv", "tmp"]


def test_the_temporary_study_goes_even_when_the_command_is_killed():
    code = """
import time
import zipfile
from geoloc.files.temporary import temporary_folder
with temporary_folder() as folder:
    (folder / 'study.db').touch()
    print(flush=True)
    time.sleep(60)
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        process.stdout.readline()
        assert len(list(Path("tmp").glob("*/study.db"))) == 1
        os.killpg(process.pid, signal.SIGKILL)
    deadline = time.monotonic() + 30
    while list(Path("tmp").iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("out", ["located.jsonl", "located.parquet"])
def test_other_formats(out):
    geoloc.locate("posts.csv", out=out, return_rows=False)
    if out.endswith("jsonl"):
        rows = list(map(json.loads, Path(out).read_text().splitlines()))
    else:
        rows = pd.read_parquet(out).to_dict("records")
    assert (len(rows), rows[0]["label"], rows[0]["home_county"]) == (7, "007", "48453")


def test_a_second_run_without_its_fields_gives_each_row_its_own_authors_place():
    Path("a.csv").write_text("user_id,wer,text,wo\n2,1,hi,Austin TX\n1,2,ho,Denver CO\n")
    geoloc.locate("a.csv", db="study.db", fields={"user_id": "wer", "location": "wo"})
    assert geoloc.locate("a.csv", db="study.db")["home_town"].tolist() == ["Austin", "Denver"]


def test_json_lines_keep_every_digit_and_microsecond():
    numbers = {"tiny": 1e-12, "digits": 0.12345678901234566, "id": 1300000000000000001}
    Path("a.jsonl").write_bytes(
        lines({"user": "ann", "text": "hi", "location": "Maine", "more": numbers, **numbers})
    )
    geoloc.locate("a.jsonl", out="located.jsonl")
    row = json.loads(Path("located.jsonl").read_text())
    assert {name: row[name] for name in numbers} == row["more"] == numbers

    time = pd.Timestamp("2020-03-14T12:00:00.123456Z")
    geoloc.locate(pd.DataFrame([{"user": "ann", "text": "hi", "at": time, **numbers}]), out="located.jsonl")
    row = json.loads(Path("located.jsonl").read_text())
    assert ({name: row[name] for name in numbers}, pd.Timestamp(row["at"])) == (numbers, time)


@pytest.mark.parametrize("earlier", ["o.csv", "other.jsonl.gz", "other.parquet"])
def test_a_folder_does_not_give_its_own_earlier_output(earlier):
    Path("data").mkdir()
    Path("posts.csv").rename("data/posts.csv")
    geoloc.locate("data", out=f"data/{earlier}")
    assert len(geoloc.locate("data", out="data/o.csv")) == 7


def test_an_archive_with_the_name_of_a_table_keeps_all_its_columns():
    with zipfile.ZipFile("all.csv", "w") as archive:
        archive.writestr("a.csv", "user_id,text\n1,hi\n")
        archive.writestr("b.csv", "user_id,text,label\n2,ho,flu\n")
    assert geoloc.locate("all.csv")["label"].fillna("").tolist() == ["", "flu"]


@pytest.mark.parametrize("stray", ["A1048576", "AX1048576", "XFD1048576", "XFD3"])
def test_a_stray_cell_of_a_workbook_costs_only_itself(stray):
    book = openpyxl.Workbook()
    for row in (["user_id", None, "text", "location"], [1, None, "hi", "Maine"]):
        book.active.append(row)
    book.active[stray] = "x"
    book.save("a.xlsx")
    located = geoloc.locate("a.xlsx")
    assert (located.shape[0], located["home_admin1"][0]) == (2, "ME")
    assert located.shape[1] <= 5 + len(HOME)


def test_an_old_pandas_in_a_running_notebook_is_named(monkeypatch):
    monkeypatch.setattr(pd, "__version__", "2.2.2")
    with pytest.raises(geoloc.GeolocError, match=r"needs pandas 3.*2\.2\.2: restart"):
        geoloc.load("posts.csv", db="study.db")


def test_every_row_of_a_table_without_a_header_comes_back(tmp_path):
    (path := tmp_path / "posts.csv").write_text("2020-03-14,hi,ann,Leeds\n2020-03-15,ho,bo,Tulsa\n")
    rows = geoloc.locate(path, fields={"user_id": 3, "text": 2, "location": 4}, workers=1)
    assert rows["home_town"].tolist() == ["Leeds", "Tulsa"]
    assert rows.columns[:4].tolist() == ["column_1", "column_2", "column_3", "column_4"]
