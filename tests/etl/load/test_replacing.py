"""A corrected table replaces what it gave, and nothing else."""

import gzip
import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import geoloc
from geoloc.errors import InputError
from geoloc.etl.filters import Filters
from geoloc.etl.finishing import merge
from geoloc.etl.load.coordinator import load_inputs
from geoloc.etl.tables.fields import Reading
from geoloc.files import typed
from geoloc.files.inputs import find_inputs
from geoloc.study.file import open_study
from tests.etl.made_up import CHICAGO, DENVER, lines, query, tables, tweet, user

DB = "study.db"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def visits(point, user="ann"):
    return "user_id,created_at,lat,lon\n" + "".join(
        f"{user},2020-01-0{n},{point[0]},{point[1]}\n" for n in "123"
    )


def edges(count):
    return f"source,target,kind,count\nann,ben,mention,{count}\n"


@pytest.mark.parametrize("option", ["posts", "checkins"])
def test_corrected_geotags_replace_the_old_ones(option):
    geoloc.load(db=DB, **{option: write("a.csv", visits(CHICAGO) + "ben,2020-01-01,30.2,-97.7\n")})
    geoloc.load(db=DB, **{option: write("a.csv", visits(DENVER))}, replace=True)
    geoloc.load(db="new.db", **{option: "a.csv"})
    assert query(DB, "select user_id, lat, geotags from homes") == [("ann", DENVER[0], 3)]
    assert tables(DB) == tables("new.db")


def test_what_another_input_also_gave_stays():
    Path("dump.jsonl").write_bytes(lines(tweet(1, user(7, location="Denver"), "short")))
    table = "post_id,user_id,text,location\n"
    geoloc.load("dump.jsonl", db=DB, posts=write("a.csv", table + "1,7,a longer text,Chicago\n"))
    assert query(DB, "select text, location from posts join users using (user_id)") == [
        ("a longer text", "Chicago")
    ]
    geoloc.load(db=DB, posts=write("a.csv", table + "2,8,other,Austin\n"), replace=True)
    assert query(DB, "select text, location from posts join users using (user_id) order by post_id") == [
        ("short", "Denver"),
        ("other", "Austin"),
    ]


def test_a_deletion_reaches_the_copy_that_was_set_aside():
    Path("dump.jsonl").write_bytes(lines(tweet(1, 7, "sentinel")))
    geoloc.load("dump.jsonl", db=DB, posts=write("a.csv", "post_id,user_id,text\n1,7,a much longer text\n"))
    geoloc.forget(DB, "7")
    assert b"sentinel" not in Path(DB).read_bytes()


def test_a_table_is_known_again_after_its_folder_is_renamed(tmp_path):
    geoloc.load(db=DB, edges=write("data/edges.csv", edges(5)))
    (tmp_path / "project").rename(tmp_path / "renamed")
    geoloc.load(db=DB, edges=write("data/edges.csv", edges(6)), replace=True)
    assert query(DB, "select count from edges") == [(6,)]
    assert query(DB, "select path from ledger") == [(str(tmp_path / "renamed/data/edges.csv"),)]


@pytest.mark.parametrize("edited_at_once", [False, True])
def test_a_table_is_known_again_after_it_alone_has_moved(edited_at_once):
    geoloc.load(db=DB, edges=write("old/edges.csv", edges(5)))
    Path("old").rename("new")
    if not edited_at_once:
        assert geoloc.load(db=DB, edges="new/edges.csv")["skipped"].all()
    geoloc.load(db=DB, edges=write("new/edges.csv", edges(6)), replace=True)
    assert query(DB, "select count from edges") == [(6,)]


def test_another_table_of_the_same_name_replaces_nothing():
    geoloc.load(db=DB, checkins=write("2020/a.csv", visits(CHICAGO)))
    Path("2020/a.csv").unlink()
    geoloc.load(db=DB, checkins=write("2021/a.csv", visits(DENVER, "ben")))
    assert query(DB, "select user_id from homes order by 1") == [("ann",), ("ben",)]


def test_a_table_that_was_archived_under_another_name_stays():
    geoloc.load(db=DB, checkins=write("latest.csv", visits(CHICAGO)))
    Path("latest.csv").rename("january.csv")
    geoloc.load(db=DB, checkins=["january.csv", write("latest.csv", visits(DENVER, "ben"))])
    assert query(DB, "select user_id, geotags from homes order by 1") == [("ann", 3), ("ben", 3)]


def test_a_moved_dump_counts_once_in_the_ledger():
    Path("old").mkdir()
    Path("old/a.jsonl").write_bytes(lines(tweet(1), tweet(2)))
    geoloc.load("old", db=DB)
    Path("old").rename("new")
    geoloc.load("new", db=DB)
    assert query(DB, "select lines from ledger") == [(2,)]


def test_a_correction_that_is_refused_leaves_the_old_version():
    geoloc.load(db=DB, edges=write("edges.csv", edges(5)))
    with pytest.raises(InputError, match="rounded"):
        geoloc.load(db=DB, edges=write("edges.csv", "source,target\n1.23457E+17,1.23458E+17\n"), replace=True)
    assert query(DB, "select count from edges") == [(5,)]


def homes(*points):
    return pd.DataFrame(
        [(f"u{n}", *point) for n, point in enumerate(points)], columns=["user_id", "lat", "lon"]
    )


@pytest.mark.parametrize("points", [(DENVER, CHICAGO), (CHICAGO, DENVER), (DENVER, CHICAGO, DENVER)])
def test_the_last_dataframe_holds(points):
    for point in points:
        geoloc.load(db=DB, homes=homes(point))
    assert query(DB, "select lat, lon from homes") == [points[-1]]


def test_a_dataframe_that_has_grown_counts_once_and_its_chunks_add_up():
    frame = pd.DataFrame({"source_id": list("abcd"), "target_id": "z", "kind": "mention", "count": 5})
    for part in (frame[:2], frame[:3], frame[3:]):
        geoloc.load(db=DB, edges=part)
    assert query(DB, "select source_id, count from edges order by 1") == [(name, 5) for name in "abcd"]


def test_a_dataframe_that_mends_a_few_homes_keeps_the_others():
    geoloc.load(db=DB, homes=homes(CHICAGO, CHICAGO, CHICAGO))
    geoloc.load(db=DB, homes=homes(DENVER))
    assert query(DB, "select lat from homes order by user_id") == [(DENVER[0],), (CHICAGO[0],), (CHICAGO[0],)]


@pytest.mark.parametrize("newer", ["private.csv", "public.csv"])
@pytest.mark.parametrize("order", [1, -1])
def test_no_files_time_makes_a_protected_account_public(newer, order):
    files = [
        write("private.csv", "user_id,protected\n7,true\n"),
        write("public.csv", "user_id,protected\n7,false\n"),
    ]
    os.utime(newer, (2e9, 2e9))
    geoloc.load(db=DB, profiles=files[::order])
    assert query(DB, "select protected, estimable from users") == [(1, 0)]


@pytest.mark.parametrize(
    "command", ["predict --method medoid --out", "export --by country --out", "locate data/posts.csv --out"]
)
@pytest.mark.parametrize("name", ["data/dump.jsonl", "data/edges.csv", "link.csv"])
def test_no_output_overwrites_an_input(cli, tmp_path, command, name):
    write("data/dump.jsonl", lines(tweet(1)).decode())
    write("data/posts.csv", "user_id,text\nann,hello\n")
    geoloc.load("data/dump.jsonl", db=DB, edges=write("data/edges.csv", edges(5)))
    (tmp_path / "project").rename(tmp_path / "renamed")
    os.link("data/edges.csv", "link.csv")
    before = Path(name).read_bytes()
    outcome = cli(*command.split(), name, "--db", DB)
    assert (outcome.code, Path(name).read_bytes()) == (2, before)
    assert "input" in outcome.err


def test_filters_with_no_input_are_refused_rather_than_ignored(cli):
    geoloc.load(db=DB, edges=write("edges.csv", edges(5)))
    outcome = cli("etl", "--db", DB, "--since", "2020-01-01")
    assert outcome.code == 2
    assert "was loaded with no filters" in outcome.err


def test_two_tables_that_number_their_rows_lose_no_post():
    header = "id,user_id,text\n"
    first, second = (
        write("a.csv", header + "1,ann,hi\n2,ann,same\n"),
        write("b.csv", header + "1,ben,yo\n2,ann,same\n"),
    )
    geoloc.load(first, second, db=DB)
    assert query(DB, "select user_id, text from posts order by 1, 2") == [
        ("ann", "hi"),
        ("ann", "same"),
        ("ben", "yo"),
    ]


def test_windows_that_overlap_lose_nothing_and_count_once():
    posts = pd.DataFrame({"post_id": range(10**9, 10**9 + 20), "user_id": "ann", "text": "hi"})
    ties = pd.DataFrame({"source_id": range(1, 21), "target_id": "z", "kind": "mention", "count": 5})
    for window in (slice(0, 10), slice(4, 20)):
        geoloc.load(db=DB, posts=posts[window], edges=ties[window])
    assert query(DB, "select count(*) from posts") == [(20,)]
    assert query(DB, "select count(*), min(count), max(count) from edges") == [(20, 5, 5)]


def test_a_dataframe_with_other_columns_adds_to_the_same_users():
    frame = pd.DataFrame({"user_id": ["7"], "location": "Denver", "protected": True, "followers": 3})
    geoloc.load(db=DB, profiles=frame[["user_id", "location", "protected"]])
    geoloc.load(db=DB, profiles=frame[["user_id", "followers"]])
    assert query(DB, "select location, protected, followers from users") == [("Denver", 1, 3)]


def test_a_forgotten_field_option_makes_nobody_public():
    table = "user_id,text,location,geheim\n7,hi,Denver,true\n"
    geoloc.load(write("a.csv", table), db=DB, fields={"protected": "geheim"})
    assert geoloc.load("a.csv", db=DB)["skipped"].all()
    geoloc.load(write("a.csv", table + "8,hi,Austin,false\n"), db=DB)
    assert query(DB, "select user_id from user_places") == [("8",)]
    geoloc.load(write("a.csv", "user_id,text,location\n7,ho,Denver\n"), db=DB, replace=True)
    assert query(DB, "select user_id, protected from users") == [("7", 1)]


def test_a_table_counts_once_with_or_without_its_option_or_compression():
    geoloc.load(db=DB, edges=write("edges.csv", edges(5)), posts=write("a.csv", visits(CHICAGO)))
    geoloc.load("edges.csv", write("a.csv", visits(DENVER)), db=DB, replace=True)
    Path("edges.csv.gz").write_bytes(gzip.compress(Path("edges.csv").read_bytes()))
    Path("edges.csv").unlink()
    geoloc.load("edges.csv.gz", db=DB)
    assert query(DB, "select count from edges") == [(5,)]
    assert query(DB, "select lat, geotags from homes") == [(DENVER[0], 3)]


def test_one_file_may_give_both_homes_and_posts():
    write("a.csv", "user_id,text,lat,lon\nann,hi,41.88,-87.63\n")
    geoloc.load("a.csv", db=DB)
    geoloc.load(db=DB, homes="a.csv")
    assert query(DB, "select text, source from posts join homes using (user_id)") == [("hi", "imported")]


def month(name, count=50):
    return pd.DataFrame(
        {"id": range(1, count + 1), "user_id": "ann", "text": [f"{name} {n}" for n in range(count)]}
    )


def texts():
    return sorted(text for (text,) in query(DB, "select text from posts"))


def test_a_dataframe_removes_nothing_unless_told_to():
    january, february = month("january"), month("february")
    for frame in (january, february, month("february", 51), february.head(30), january):
        geoloc.load(frame, db=DB)
    assert texts() == sorted([*january["text"], *month("february", 51)["text"]])
    geoloc.load(february.head(40), db=DB, replace=True)
    assert texts() == sorted([*january["text"], *february["text"][:40]])


def test_a_file_that_is_overwritten_each_day_is_refused_until_the_user_says_what_it_is(cli):
    geoloc.load(write("today.csv", month("monday").to_csv()), db=DB)
    before = Path(DB).read_bytes()
    outcome = cli("etl", "--db", DB, write("today.csv", month("tuesday").to_csv()))
    assert (outcome.code, Path(DB).read_bytes()) == (1, before)
    assert "--replace" in outcome.err
    assert "--add" in outcome.err
    assert cli("etl", "--db", DB, "today.csv", "--add").code == 0
    assert len(texts()) == 100
    assert cli("etl", "--db", DB, "today.csv", "--add", "--replace").code == 2


def test_a_copy_that_was_loaded_under_another_name_stays():
    geoloc.load(write("today.csv", month("monday").to_csv()), db=DB)
    geoloc.load(write("monday.csv", month("monday").to_csv()), db=DB)
    geoloc.load(write("today.csv", month("tuesday").to_csv()), db=DB)
    assert len(texts()) == 100


def test_a_correction_needs_no_option_however_it_is_saved():
    month("january").to_csv("a.csv", index=False)
    geoloc.load("a.csv", db=DB)
    mended = month("january", 49).replace("january 7", "mended")
    mended.to_csv("a.csv", index=False, sep=";", quoting=1, lineterminator="\r\n")
    geoloc.load("a.csv", db=DB)
    assert texts() == sorted(mended["text"])


def test_equal_undated_rows_are_separate_posts_and_are_not_doubled(monkeypatch):
    monkeypatch.setattr(typed, "BLOCK_ROWS", 2)
    geoloc.load(pd.DataFrame({"user_id": "ann", "text": ["hi"] * 5}), db=DB)
    geoloc.load(write("again.csv", "user_id,text\n" + "ann,hi\n" * 5 + "ann,new\n"), db=DB)
    assert query(DB, "select count(*), count(distinct post_id) from posts") == [(6, 6)]


def test_a_row_that_two_tables_of_edges_happen_to_share_counts_in_both():
    for targets in ("abc", "axy"):
        geoloc.load(db=DB, edges=pd.DataFrame({"source": "z", "target": list(targets), "kind": "mention"}))
    assert query(DB, "select count from edges where target_id = 'a'") == [(2,)]


def test_replace_may_be_said_afterwards_and_saying_it_again_removes_no_more():
    mended = month("january").replace("january 7", "mended")
    for frame in (month("january"), month("february"), mended):
        geoloc.load(frame, db=DB)
    for _ in range(2):
        geoloc.load(mended, db=DB, replace=True)
        assert texts() == sorted([*mended["text"], *month("february")["text"]])


def test_a_dataframe_does_not_guess_which_of_several_it_replaces():
    for name in ("january", "february"):
        geoloc.load(month(name), db=DB)
    with pytest.raises(InputError, match="unclear which to replace"):
        geoloc.load(month("JANUARY"), db=DB, replace=True)
    assert len(texts()) == 100


def test_edges_that_come_again_with_another_column_count_once():
    frame = pd.DataFrame({"source": range(10), "target": 99, "kind": "mention", "count": 5})
    for edges in (frame, frame.assign(label="x")[::-1], write("a.csv", frame.to_csv())):
        geoloc.load(db=DB, edges=edges)
    assert query(DB, "select sum(count) from edges") == [(50,)]


STEP = st.tuples(
    st.sampled_from(["a.csv", "b.csv", "frame", "move"]),
    st.frozensets(st.integers(0, 5), min_size=1),
    st.integers(0, 1),
    st.sampled_from([None, None, "add", "replace"]),
)


@settings(max_examples=25)
@given(st.lists(STEP, min_size=2, max_size=5), st.sampled_from(["id", "created_at", "neither"]))
def test_no_order_of_loading_editing_and_moving_loses_or_doubles_a_row(tmp_path_factory, steps, column):
    """Each step saves some rows of one of two months, which number their rows alike."""
    folder, at_path, safe, ever = tmp_path_factory.mktemp("steps"), {}, [], set()
    with open_study(folder / "study.db", create=True) as study:
        for name, numbers, which, mode in steps:
            numbers = sorted(numbers)
            said = {"id": numbers, "created_at": [f"2020-01-1{n}" for n in numbers], "neither": "x"}[column]
            frame = pd.DataFrame({column: said, "user_id": "ann", "text": [f"{which} {n}" for n in numbers]})
            if name == "move" and "a.csv" in at_path:
                name, rows = "c.csv", at_path.pop("a.csv")
                (folder / "a.csv").replace(folder / name)
            else:
                name, rows = name.replace("move", "c.csv"), set(frame["text"])
                frame.to_csv(folder / name, index=False)
            (source,) = find_inputs([frame if name == "frame" else folder / name])
            at_path[name] = rows
            try:
                load_inputs(study, [(source, Reading())], Filters(), mode=mode)
            except InputError as error:
                assert "--add" in str(error)
                assert mode == ("replace" if name == "frame" else None)
                continue
            merge(study)
            stored = [text for (text,) in study.connection.execute("select text from post_facts")]
            is_correction = {
                where for where, old in safe if name != "frame" and 2 * len(old & rows) > len(old)
            }
            may_go = mode is None and (
                name in is_correction or (name == "c.csv" and "a.csv" in is_correction)
            )
            safe = [
                (where, old)
                for where, old in safe
                if mode != "replace" and not (may_go and 2 * len(old & rows) > len(old))
            ]
            safe.append((name, rows))
            ever |= rows
            assert len(stored) == len(set(stored))
            assert set().union(*(old for _, old in safe)) <= set(stored) <= ever
