import csv
import json
import signal
import subprocess
import sys
import time
from datetime import date

import pandas as pd
import pyarrow as pa
import pytest

from geoloc.errors import GeolocError
from geoloc.tables import check_writable, read_ids, read_table, replacing, write_parts, write_table
from geoloc.tables.chunk import Chunk

FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " =1"]


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_a_formula_stays_text_and_a_number_stays_a_number(tmp_path, dtype):
    frame = pd.DataFrame({"=name": pd.Series([*FORMULAS, "a-b", None], dtype=dtype), "lon": -87.5, "n": -3})
    write_table(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "lon", "n"]
    assert [row[0] for row in rows] == [*("'" + text for text in FORMULAS), "a-b", ""]
    assert {tuple(row[1:]) for row in rows} == {("-87.5", "-3")}


def test_guarded_ids_are_read_back_as_they_were(tmp_path):
    ids = ["-100123", "@ann", "=x", "007"]
    write_table(pd.DataFrame({"user_id": ids}), tmp_path / "ids.csv")
    assert (tmp_path / "ids.csv").read_text() == "user_id\n-100123\n'@ann\n'=x\n007\n"
    assert read_ids(tmp_path / "ids.csv") == ids


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.jsonl", "t.parquet", "t.csv.gz", "t.jsonl.zst"])
def test_each_format_round_trips_privately(tmp_path, name):
    frame = pd.DataFrame({"id": ["007", "8"], "text": ['a, "b"\nc', "é"]})
    write_table(frame, tmp_path / name)
    assert read_table(tmp_path / name).equals(frame)
    assert (tmp_path / name).stat().st_mode & 0o077 == 0


def test_parts_with_arrows_types_are_read_back_by_pandas(tmp_path):
    table = pa.table(
        {"id": [1300000000000000001, None], "tags": [["a"], None], "day": [date(2020, 1, 2), None]}
    )
    frame = Chunk(table, [1, 2], 2).frame()
    write_parts([frame[:1], frame[1:]], tmp_path / "t.parquet")
    back = pd.read_parquet(tmp_path / "t.parquet")
    assert (back["id"][0], list(back["tags"][0]), back["day"][0]) == (
        1300000000000000001,
        ["a"],
        date(2020, 1, 2),
    )
    write_parts([frame], tmp_path / "t.jsonl")
    assert '"id":1300000000000000001,"tags":["a"]' in (tmp_path / "t.jsonl").read_text()


def test_json_lines_are_not_guarded(capsys):
    write_table(pd.DataFrame({"text": ["=1"], "lat": [None]}), None, "jsonl")
    assert json.loads(capsys.readouterr().out) == {"text": "=1", "lat": None}


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "out.csv") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "old"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("", "is a folder"), ("no/t.csv", "no folder"), ("t.xlsx", "end it in"), ("study", "destroy it")],
)
def test_a_bad_output_is_refused_beforehand(tmp_path, name, cause):
    (tmp_path / "study").touch()
    with pytest.raises(GeolocError, match=cause):
        check_writable(tmp_path / name, keep=[tmp_path / "study"])


def test_the_package_imports_without_pandas():
    code = "import sys, geoloc.tables; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_writer_that_is_killed_leaves_nothing_beside_its_output(tmp_path, stop):
    code = """
import sys, time
from geoloc.tables import replacing
with replacing(sys.argv[1]) as draft:
    draft.write_text("half")
    print(flush=True)
    time.sleep(60)
"""
    with subprocess.Popen(
        [sys.executable, "-c", code, tmp_path / "out.csv"], stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        assert list(tmp_path.iterdir())
        process.send_signal(stop)
    deadline = time.monotonic() + 30
    while list(tmp_path.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
