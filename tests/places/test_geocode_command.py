import csv
import gzip
import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import geoloc
from geoloc.errors import InputError, UsageError

TEXTS = [
    "Portland, ME",
    "",
    "São Paulo",
    "=1+1",
    'a "quote"',
    "Windhoek",
    "Texas",
    "Portland, ME",
    "a\u2028b",
]


@pytest.fixture
def strings(tmp_path):
    path = tmp_path / "strings.txt"
    path.write_text("\n".join(TEXTS) + "\n", "utf-8")
    return path


def records(out):
    return [json.loads(line) for line in out.split("\n")[:-1]]


def test_a_row_for_every_line_in_order(cli, strings):
    rows = records(cli("geocode", strings, "--format", "jsonl").out)
    assert [row["text"] for row in rows] == TEXTS
    assert [row["country"] for row in rows] == ["US", None, "BR", None, None, "NA", "US", "US", None]
    assert rows[0] == {
        "text": "Portland, ME",
        "kind": "city",
        "name": "Portland",
        "geonames_id": 4975802,
        "country": "US",
        "iso_code": "US-ME",
        "admin1": "ME",
        "lat": 43.65737,
        "lon": -70.2589,
        "confidence": 0.99,
        "alternatives": None,
        "is_point": False,
        "county": "23005",
        "metro": "38860",
        "region_name": "Maine",
    }


@pytest.mark.parametrize(("format", "parse"), [("csv", str), ("jsonl", records)])
def test_lines_and_a_column_give_the_same_rows(cli, strings, tmp_path, format, parse):
    table = tmp_path / "table.csv"
    pd.DataFrame({"id": range(len(TEXTS)), "Location": TEXTS}).to_csv(table, index=False, sep=";")
    from_column = cli("geocode", table, "--column", "location", "--format", format).out
    assert parse(from_column) == parse(cli("geocode", strings, "--format", format).out)


def test_csv_holds_no_formula(cli, strings):
    assert list(csv.DictReader(io.StringIO(cli("geocode", strings).out)))[3]["text"] == "'=1+1"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: gzip.compress(text.rstrip("\n").encode()),
    ],
)
def test_files_as_people_save_them(cli, strings, save):
    expected = cli("geocode", strings).out
    strings.write_bytes(save(strings.read_text("utf-8")))
    assert cli("geocode", strings).out == expected


@pytest.mark.parametrize(
    ("content", "arguments", "code", "message"),
    [
        (None, [], 1, "no such file"),
        (b"S\x81o Paulo", ["--encoding", "cp1252"], 1, "not cp1252 text"),
        (gzip.compress(b"Paris\n" * 99, mtime=0)[:-9], [], 1, "truncated"),
        (gzip.compress(b"Paris\n" * 99, mtime=0)[:10] + b"\xff" * 30, [], 1, "damaged"),
        (b"\x28\xb5\x2f\xfd" + b"\xff" * 30, [], 1, "damaged"),
        (b"a" * 3_000_000, [], 1, "over a million characters"),
        (b"id,place\n1,Paris\n", ["--column", "location"], 1, "no column location"),
        (b"Paris", ["--prefer", "Narnia"], 2, "no known place"),
        (b"Paris", ["--keep", "id"], 2, "--column"),
        (b"Paris", ["--nominatim", "localhost:8080"], 2, "needs an address"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_sentence(cli, tmp_path, content, arguments, code, message):
    path = tmp_path / "input"
    if content:
        path.write_bytes(content)
    outcome = cli("geocode", path, *arguments)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (code, "", 1)
    assert message in outcome.err


def test_out_writes_the_printed_rows_privately_and_never_over_an_input(cli, strings, tmp_path):
    out, before = tmp_path / "places.csv", strings.read_bytes()
    cli("geocode", strings, "--out", out)
    assert out.read_text("utf-8") == cli("geocode", strings).out
    assert out.stat().st_mode & 0o077 == 0
    for arguments in ([strings], [out, "--overrides", strings]):
        assert cli("geocode", *arguments, "--out", strings).code == 2
    assert strings.read_bytes() == before


def test_areas_are_given_only_as_finely_as_the_string_allows():
    table = geoloc.geocode(["Brooklyn", "Hope, AR", "Texas", "Peru"])[["county", "metro", "region_name"]]
    assert table.fillna("").values.tolist() == [
        ["36047", "35620", "New York"],
        ["05057", "", "Arkansas"],
        ["", "", "Texas"],
        ["", "", ""],
    ]


def test_a_kept_column_may_have_the_name_of_a_field():
    frame = pd.DataFrame({"name": ["Ann"], "input_name": ["A"], "text": ["hi"], "where": ["Lyon"]})
    row = geoloc.geocode(frame, "where", keep=["name", "input_name", "text"]).iloc[0]
    assert row.iloc[:4].to_dict() == {
        "input_input_name": "Ann",
        "input_name": "A",
        "input_text": "hi",
        "text": "Lyon",
    }
    assert row["name"] == "Lyon"


@pytest.mark.parametrize("arguments", [[], ["--column", "where"]])
def test_another_encoding_can_be_named(cli, strings, arguments):
    strings.write_text("where\nSão Paulo\n", "cp1252")
    assert "São Paulo,city,São Paulo" in cli("geocode", strings, "--encoding", "cp1252", *arguments).out


def test_an_empty_file_gives_a_header(cli, strings):
    strings.write_text("")
    assert cli("geocode", strings).out.startswith("text,kind,name,")


def test_one_string_from_standard_input_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "geoloc", "geocode"]
    geoloc.geocode("Paris")
    done = subprocess.run(command, input="47.61,-122.33\n", capture_output=True, text=True, check=True)
    assert "Seattle" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"pandas", "scipy", "numba", "geopy"}


def test_a_dataframe_keeps_its_index_and_chosen_columns():
    frame = pd.DataFrame({"user": ["a", "b", "c"], "where": ["Lyon", None, "Lyon"]}, index=[7, 7, 9])
    table = geoloc.geocode(frame, "where", keep=["user"])
    assert table.index.tolist() == [7, 7, 9]
    assert table[["user", "kind"]].values.tolist() == [["a", "city"], ["b", "none"], ["c", "city"]]
    assert geoloc.geocode(frame["where"]).equals(table.drop(columns="user"))
    assert geoloc.geocode([]).columns.equals(table.columns[1:])
    with pytest.raises(UsageError):
        geoloc.geocode(frame)


@pytest.mark.parametrize(
    ("text", "area", "admin1"),
    [
        ("Birmingham", "US", "AL"),
        ("Portland", "Maine", "ME"),
        ("Paris", "US-TX", "TX"),
        ("Cambridge", "Boston", "MA"),
    ],
)
def test_a_study_area_chooses_among_namesakes(text, area, admin1):
    assert geoloc.geocode(text).admin1.item() != admin1
    assert geoloc.geocode(text, prefer=area).admin1.item() == admin1


def test_a_study_area_overrules_no_qualifier_and_makes_no_word_a_place():
    table = geoloc.geocode(["Birmingham, UK", "Paris, France", "London", "Hope"], prefer=["US", "Texas"])
    assert table.country.fillna("").tolist() == ["GB", "FR", "GB", ""]


def test_overrides_come_first(cli, strings, tmp_path):
    overrides = tmp_path / "overrides.csv"
    overrides.write_text('text,place\ntexas,none\nWINDHOEK,4887398\nsao  paulo,"Lyon, France"\n')
    rows = records(cli("geocode", strings, "--overrides", overrides, "--format", "jsonl").out)
    assert [rows[at]["name"] for at in (0, 2, 5, 6)] == ["Portland", "Lyon", "Chicago", None]
    assert geoloc.geocode("the farm", overrides={"The Farm": 4736286}).name.item() == "Texas"


@pytest.mark.parametrize("overrides", [{"x": "Narnia"}, {"x": 1}, {"x": "Lyon", "X": "Paris"}])
def test_a_bad_override_is_refused(overrides):
    with pytest.raises(InputError):
        geoloc.geocode("x", overrides=overrides)
