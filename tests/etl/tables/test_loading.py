"""Tables get what dumps have: containers, blocks, workers, resuming and filters."""

import gzip
import io
import json
import sys
import zipfile

import pandas as pd
import pytest

import geoloc
from geoloc.errors import InputError, UsageError
from geoloc.etl.filters import Filters
from geoloc.etl.load import coordinator
from geoloc.etl.rows import OwnRows, rows_with_ids
from geoloc.etl.tables.fields import Reading
from geoloc.files import blocks, typed
from geoloc.files.inputs import find_inputs
from geoloc.study.file import open_study
from geoloc.study.ids import keys_of
from tests.etl.made_up import query, tables, tweet, tweets
from tests.files.test_archives import tar, zipped

FRAME = pd.DataFrame(
    {
        "post_id": range(1, 301),
        "user_id": [number % 7 + 1 for number in range(300)],
        "created_at": pd.date_range("2020-01-01", periods=300),
        "text": [f'"post" {number},\nuser_id,1,2\nfor @u1' for number in range(300)],
        "bio": "a secret",
    }
)
CSV = FRAME.to_csv(index=False).encode()
POSTS = [
    (str(post), str(user), f"{time:%Y-%m-%d}T00:00:00Z", text) for post, user, time, text, _ in FRAME.values
]


def posts(db):
    return query(db, "select post_id, user_id, created_at, text from posts order by 0 + post_id")


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def ods(file):
    def cell(value):
        paragraphs = "".join(f"<text:p>{line}</text:p>" for line in str(value).split("\n"))
        return f'<table:table-cell office:value-type="string">{paragraphs}</table:table-cell>'

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in [FRAME, *FRAME.values]
    )
    body = f'<office:spreadsheet><table:table table:name="Posts">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:document-content>{body}</office:document-content>")


@pytest.fixture
def many_blocks(small_blocks, monkeypatch):
    monkeypatch.setattr(blocks, "ROW_END_BYTES", 500)
    monkeypatch.setattr(typed, "BLOCK_ROWS", 100)


CONTAINERS = {
    "csv": lambda: CSV,
    "utf-16": lambda: CSV.decode().encode("utf-16"),
    "in a tar with notes": lambda: gzip.compress(tar(b"Some notes.\n", CSV)),
    "stata": lambda: saved(lambda file: FRAME.to_stata(file, write_index=False)),
    "xlsx": lambda: saved(FRAME.to_excel),
    "ods in a zip": lambda: zipped(saved(ods)),
    "parquet": lambda: saved(FRAME.set_index("user_id").to_parquet),
    "json": lambda: FRAME.to_json(orient="records", lines=True, date_format="iso").encode(),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_every_row(study, many_blocks, container):
    assert study.load(CONTAINERS[container]())[["loaded", "rejected"]].tolist() == [300, 0]
    assert posts(study.db) == POSTS


def test_a_data_frame_and_a_pipe(study, many_blocks, monkeypatch):
    assert geoloc.load(FRAME, db=study.db).attrs["tables"][0]["columns"]["text"] == "text"
    assert geoloc.load(FRAME.copy(), db=study.db)["skipped"].all()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV)))
    geoloc.load("-", db=study.folder / "piped.db")
    assert posts(study.db) == posts(study.folder / "piped.db") == POSTS


def test_tables_that_are_given_together_add_up(study):
    january = pd.DataFrame({"source": [1, 2], "target": [2, 3], "kind": "mention", "count": 5})
    geoloc.load(db=study.db, edges=[january, january.assign(count=2)])
    assert study.edges == [("1", "2", "mention", 7), ("2", "3", "mention", 7)]


def test_workers_and_an_interruption_change_nothing(study, many_blocks, monkeypatch):
    study.load(CSV)
    path, db, store, stored = study.ledger["path"][0], study.folder / "b.db", coordinator._Loader.store, []

    def interrupted(*arguments):
        stored.append(store(*arguments))
        if len(stored) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(coordinator._Loader, "store", interrupted)
        geoloc.load(path, db=db)
    assert 0 < geoloc.load(path, db=db, workers=2)["loaded"].sum() < 250
    assert tables(db) == tables(study.db)


def test_a_refusal_in_a_late_block_names_its_line_and_leaves_nothing(study, many_blocks):
    study.load(b"user_id,location\n99,Leeds\n")
    before = tables(study.db)
    with pytest.raises(InputError, match=r"line 302: the id 1.3E\+18 was rounded"):
        study.load(CSV + b"301,1.3E+18,2020-01-01,hi,\n")
    assert tables(study.db) == before


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (gzip.compress(CSV, mtime=0)[:-30], {}, "is truncated"),
        (
            b"user,text\n" + b"a,b\n" * 30 + b"c," + b"d" * (5 << 20) + b"\ne,caf\xe9\n",
            {},
            "goes on otherwise.* --encoding",
        ),
        (b"user,text\nann,\x81\n", {"encoding": "cp1252"}, "not cp1252 text"),
        (b"user,text\n", {}, "it has no rows"),
        (b"user,text\nann,hi\n" + b" \n" * 200_000, {}, "100,000 lines in a row"),
        (b"source,target,type\n1,2,cousin\n", {}, r"nothing usable: line 2 .* \(kind is not"),
        (b"user,text" + b",x" * 20_000 + b"\n", {}, "over 20,000 columns"),
    ],
    ids=["cut", "late 1252", "wrong encoding", "header", "spaces", "kind", "wide"],
)
def test_a_refused_table_leaves_no_study(study, data, options, cause):
    with pytest.raises(InputError, match=cause):
        study.load(data, **options)
    assert not study.db.exists()


def test_the_summary_names_the_encoding_and_the_unused_columns(study, cli):
    path = study.folder / "mine.csv"
    path.write_bytes("user,text,location,seen,place\nann,thé et café,Besançon,,Paris\n".encode("cp1252"))
    printed = " ".join(cli("etl", "--db", study.db, path).out.split())
    assert "encoding: cp1252" in printed
    assert "Not used: place (places)" in printed


def test_json_in_another_encoding(study):
    study.load(json.dumps(tweet(1, text="thé et café"), ensure_ascii=False).encode("latin-1"))
    assert study("select text from posts") == [("thé et café",)]


def test_an_unknown_encoding_is_a_usage_error(study):
    with pytest.raises(UsageError, match="no text encoding 'ansii'"):
        study.load(CSV, encoding="ansii")


def test_one_damaged_character_in_utf_8_costs_only_itself(study):
    study.load("user,text\na,café\nb,thé\nc,caf".encode() + b"\xc3\n")
    assert study("select text from posts order by user_id") == [("café",), ("thé",), ("caf\ufffd",)]


def test_millions_of_blank_lines_are_only_counted(study):
    ledger = study.load(b"user,text\na,hi\n" + b"\n" * 2_000_000 + b"b,ho\n,who\n" + b"\r\n" * 1_000_000)
    assert ledger[["loaded", "blank"]].tolist() == [2, 3_000_001]
    assert study("select line from rejected_lines") == [(2_000_004,)]


def test_filters_apply_but_protection_survives_them(study):
    study.load(
        b"user_id,created_at,text,bio,protected\n1,2019-01-01,a secret,a secret,\n1,2021-01-01,b,,yes\n"
        b"2,2019-01-01,c,,no\n3,2019-01-01,d,,\n3,never,a secret,a secret,yes\n",
        until="2020-01-01",
        text=False,
    )
    assert study("select user_id, estimable from users order by 1") == [("1", 0), ("2", 1), ("3", 0)]
    assert study.count("posts") == 3
    assert b"secret" not in study.db.read_bytes()


@pytest.mark.parametrize("option", ["homes", "checkins", "profiles"])
def test_protection_counts_under_any_option(study, option):
    frame = pd.DataFrame({"user_id": [1, 2], "lat": 41.88, "lon": -87.63, "protected": [True, False]})
    geoloc.load(db=study.db, **{option: frame})
    assert study("select user_id from users where estimable") == [("2",)]


def test_the_summarys_advice_can_be_followed(study, cli):
    path = study.folder / "mine.csv"
    path.write_text("screen_name,text,city\nann,hi @Bo,Leeds\nbo,ho,\n")
    outcome = cli("etl", "--db", study.db, path)
    assert "user_id=screen_name, handle=screen_name, text=text" in outcome.out
    assert "--field location=city" in outcome.err
    assert cli("etl", "--db", study.db, path, "--field", "location=city").code == 0
    assert study("select user_id, location from users order by 1") == [("ann", "Leeds"), ("bo", None)]
    assert study.edges == [("ann", "bo", "mention", 1)]


def given_back(study, table):
    """Its cells, and each row's user."""
    ledger = geoloc.load(table, db=study.db)
    with open_study(study.db) as opened:
        parts = list(OwnRows(opened, find_inputs([table]), ledger["input"].tolist()))
        users = [id_ for _, keys in parts for id_ in opened.user_ids(keys)]
    return parts[0][0].attrs, pd.concat(cells for cells, _ in parts), users


def with_ids(study, table):
    with open_study(study.db, create=True) as opened:
        (rows,) = rows_with_ids(opened, table)
    return rows


def test_rows_come_back_whole_beside_their_users(study, tmp_path):
    (tmp_path / "t.csv").write_text('Title\n\nuser,text,n,n\n007, a ,1.50,\n,b,2,\n8,c\n9,d,1,2,3\n\n10,"e\n')
    _, cells, users = given_back(study, tmp_path / "t.csv")
    assert list(cells) == ["user", "text", "n", "n"]
    assert cells.fillna("").to_numpy().tolist()[:4] == [
        ["007", " a ", "1.50", ""],
        ["", "b", "2", ""],
        ["8", "", "", ""],
        ["9", "", "", ""],
    ]
    assert users == ["007", None, None, None, None]


def test_a_data_frame_comes_back_as_it_is(study, many_blocks):
    frame = FRAME.set_axis(["a"] * 300)
    _, cells, users = given_back(study, frame)
    assert cells.equals(frame)
    assert users == frame["user_id"].astype(str).tolist()


@pytest.mark.parametrize(
    ("columns", "user", "post"),
    [
        ({"tweet_id": 5}, "", "5"),
        ({"status_id": "x5"}, "", "5"),
        ({"id": 5}, "5", "5"),
        ({"user": 5}, "5", ""),
        ({"id": 5, "location": "Leeds"}, "5", ""),
        ({"tweet_id": 5, "user_id": 7, "location": "Leeds"}, "7", "5"),
    ],
)
def test_ids_of_a_table_of_labels(study, columns, user, post):
    rows = with_ids(study, pd.DataFrame([columns | {"label": "flu"}]))
    assert (rows.user_id.fillna("").tolist(), rows.post_id.fillna("").tolist()) == ([user], [post])


def test_posts_without_ids_are_found_again_by_their_content(study):
    frame = FRAME.drop(columns="post_id").rename(columns={"text": "Beitrag"})
    geoloc.load(frame, db=study.db, fields={"text": "Beitrag"})
    rows = with_ids(study, frame.assign(label=1))
    assert set(keys_of(rows.post_id.tolist())) == {key for (key,) in study("select post from post_facts")}


def test_the_versions_of_an_edited_post_are_one_post(study):
    study.load(b'id,user,text,edit_history_tweet_ids\n10,a,old,"[""10""]"\n11,a,new,"[""10"", ""11""]"\n')
    assert study("select text from posts") == [("new",)]


def test_rows_without_an_author_can_each_count_as_one(study):
    frame, fields = (
        pd.DataFrame({"id": [1, 2], "text": "fire", "location": ["Leeds", "Tulsa"]}),
        {"user_id": ""},
    )
    geoloc.load(frame, db=study.db, fields=fields)
    roles, _, users = given_back(study, frame)
    assert study("select user_id, location from users order by 2") == list(
        zip(users, frame["location"], strict=True)
    )
    assert roles["identifying_columns"] == ["id"]


def test_only_the_dumps_of_an_archive(study):
    (study.folder / "both.zip").write_bytes(zipped(CSV, tweets(3)))
    with open_study(study.db, create=True) as opened:
        named = [(each, Reading("dump")) for each in find_inputs([study.folder / "both.zip"])]
        (outcome,) = coordinator.load_inputs(opened, named, Filters())
    assert (outcome.tally.loaded, outcome.tables, outcome.problems) == (3, {}, [])
