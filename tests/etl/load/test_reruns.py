"""Skipping, continuing, filters, and coming through kills and full disks."""

import gzip
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import geoloc
from geoloc.errors import StudyError, UsageError
from geoloc.etl.load import coordinator as dumps
from geoloc.study.file import open_study
from tests.etl.made_up import CHICAGO, PUBLIC, lines, query, tables, tweet, tweets
from tests.files.test_archives import tar
from tests.studies import add_result

EVERYTHING = [*PUBLIC, "ledger", "ledger_details", "rejected_lines", "arrays"]
KILLS = int(os.environ.get("GEOLOC_TEST_KILLS", 4))
FIRST_FACTS_BYTES = 1_100_000
"""A little more than an empty study has."""
# Blocks are cut by the parent, so small ones give a kill many more moments to land in.
ETL = """
import sys
import geoloc.files.blocks as blocks, geoloc.api.load
blocks.BLOCK_BYTES = 50_000
print(flush=True)
geoloc.load(sys.argv[1], db=sys.argv[2], workers=int(sys.argv[3]), scheduler=sys.argv[4] or None)
"""


def start(folder, db, workers=1, scheduler="", **options):
    """Returns once the imports are done."""
    command = [sys.executable, "-c", ETL, folder, db, str(workers), scheduler]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True, **options)
    with process.stdout:
        process.stdout.readline()
    return process


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A folder of dumps, the tables of one clean run, and how long that took."""
    folder = tmp_path_factory.mktemp("reruns") / "dumps"
    geoloc.simulate(folder, users=150, posts=2500, seed=5, rich=True, workers=1)
    deletions = lines(*({"delete": {"status": {"id": id_}}} for id_ in range(1, 3000, 7)))
    (folder / "a.jsonl").write_bytes(deletions + b"{broken\n" + tweets(1500))
    (folder / "b.tar").write_bytes(tar(gzip.compress(tweets(150, 1400)), tweets(150, 2000), b"\x1f\x8bcut"))
    db = folder.with_name("clean.db")
    process, began = start(folder, db), time.monotonic()
    assert process.wait() == 0
    return folder, tables(db, EVERYTHING), time.monotonic() - began


@pytest.fixture
def same_blocks(monkeypatch):
    monkeypatch.setattr("geoloc.files.blocks.BLOCK_BYTES", 50_000)


def test_a_kill_at_any_moment_and_a_rerun_give_the_same_tables(corpus, tmp_path, same_blocks):
    folder, clean, seconds = corpus
    moments, landed = random.Random(1), 0
    for attempt in range(10 * KILLS):
        db = tmp_path / f"{attempt}.db"
        process = start(folder, db, workers=1 + landed % 2)
        wait_until(lambda db=db: db.exists() and db.stat().st_size > FIRST_FACTS_BYTES)
        time.sleep(moments.uniform(0, seconds))
        process.kill()
        if process.wait() == -signal.SIGKILL and is_unfinished(db):
            landed += 1
        else:
            seconds /= 2
        geoloc.load(folder, db=db, workers=1)
        assert tables(db, EVERYTHING) == clean
        if landed == KILLS:
            return
    pytest.fail(f"Only {landed} kills landed during a load.")


def is_unfinished(db):
    """By a copy, so that the rerun still finds the journal that the kill left."""
    for path in db.parent.glob(f"{db.name}*"):
        shutil.copy(path, path.with_name(f"copy of {path.name}"))
    return query(
        db.with_name(f"copy of {db.name}"), "select value from settings where name = 'unfinished'"
    ) == [("true",)]


@pytest.mark.parametrize("room", [100_000, 900_000, 1_400_000])
def test_a_full_disk_and_a_rerun_give_the_same_tables(corpus, tmp_path, same_blocks, room):
    folder, clean, _ = corpus
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(StudyError, match="full"):
            geoloc.load(folder, db=tmp_path / "study.db", workers=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    geoloc.load(folder, db=tmp_path / "study.db", workers=1)
    assert tables(tmp_path / "study.db", EVERYTHING) == clean


def test_two_workers_give_the_same_tables(corpus, tmp_path):
    assert start(corpus[0], tmp_path / "study.db", workers=2).wait() == 0
    assert tables(tmp_path / "study.db", EVERYTHING) == corpus[1]


def test_dask_gives_the_same_tables(corpus, tmp_path, same_blocks, cluster):
    geoloc.load(corpus[0], db=tmp_path / "study.db", scheduler=cluster.scheduler_address)
    assert cluster.scheduler.n_tasks > 10
    assert tables(tmp_path / "study.db", EVERYTHING) == corpus[1]


def group_members(leader):
    states = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            states.append(path.read_text().rpartition(")")[2].split())
        except OSError:
            continue
    return [state for state in states if int(state[2]) == leader and state[0] != "Z"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_the_command(corpus, tmp_path, same_blocks, stop):
    db = tmp_path / "study.db"
    process = start(corpus[0], db, workers=2, stderr=subprocess.DEVNULL)
    wait_until(lambda: len(group_members(process.pid)) >= 3 and db.stat().st_size > FIRST_FACTS_BYTES)
    process.send_signal(stop)
    assert process.wait() == -stop
    wait_until(lambda: not group_members(process.pid))
    geoloc.load(corpus[0], db=db, workers=1)
    assert tables(db, EVERYTHING) == corpus[1]


def test_an_interrupted_load_hides_old_results_and_carries_on_where_it_stopped(
    study, small_blocks, monkeypatch
):
    study.load(tweet(5000))
    with open_study(study.db, write=True) as opened:
        add_result(opened)
    path, store, stored = study.folder / "big.jsonl", dumps._Loader.store, iter(range(3))
    path.write_bytes(tweets(100))

    def interrupted(*arguments):
        if next(stored, None) is None:
            raise KeyboardInterrupt
        store(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(dumps._Loader, "store", interrupted)
        geoloc.load(path, db=study.db)
    assert (study.count("posts"), study.count("results")) == (1, 0)
    with pytest.raises(StudyError, match="did not finish"), open_study(study.db):
        pass
    assert 60 < geoloc.load(path, db=study.db)["lines"].sum() < 80
    assert study.count("posts") == 101


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("large", [False, True])
def test_a_file_is_skipped_continued_or_read_again(study, request, pack, large):
    if large:
        request.getfixturevalue("small_blocks")
    path = study.folder / "growing"

    def lines_read(data):
        path.write_bytes(pack(data))
        return geoloc.load(path, db=study.db)["lines"].sum()

    assert lines_read(tweets(400)[:-1]) == 400
    with open_study(study.db, write=True) as opened:
        add_result(opened)
    assert geoloc.load(path, db=study.db)["skipped"].all()
    assert lines_read(tweets(400)[:-1]) == 0
    assert study.count("results") == 1
    assert lines_read(tweets(410) + b"?\n" + tweets(1, 411)[:50]) == 12
    assert study("select line from rejected_lines") == [(411,), (412,)]
    lines_read(tweets(410) + b"?\n" + tweets(2, 411))
    assert study("select lines, rejected from ledger") == [(413, 1)]
    assert (study.count("posts"), study.count("results")) == (412, 0)
    assert lines_read(tweets(5, 1000)) == 5
    assert (study.count("posts"), study("select lines from ledger")) == (417, [(5,)])


FILTERED = [
    tweet(1, 1, year=2019, lang="en"),
    tweet(2, 2, year=2020, lang="pt-BR", at=CHICAGO),
    {
        "data": [
            {"id": "3", "text": "hi", "author_id": "3", "created_at": "2021-01-01T00:00:00Z", "lang": "en"}
        ],
        "includes": {"users": [{"id": "3", "username": "c"}]},
    },
    tweet(4, 2, year=2020, lang="pt", at=CHICAGO),
    {"delete": {"status": {"id": 4}}},
]


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ({"since": "2020-01-01"}, "23"),
        ({"until": "2021-01-01"}, "12"),
        ({"languages": "PT,de"}, "2"),
        ({"geotagged_only": True}, "2"),
    ],
)
def test_filters_keep_out_posts_and_their_authors_but_no_notice(study, filters, kept):
    study.load(*FILTERED, **filters)
    assert (
        study("select post_id from posts order by 1")
        == study("select user_id from users")
        == [(id_,) for id_ in kept]
    )


def test_without_text_the_edges_stay(study):
    study.load(tweet(1, text="some words", mentions=[8]), text=False)
    assert b"some words" not in study.db.read_bytes()
    assert study.edges == [("7", "8", "mention", 1)]


def test_other_filters_are_refused_rather_than_skipping_input(study, cli):
    study.load(*FILTERED, languages=["en"], since="2019-06-01")
    before = study.db.read_bytes()
    with pytest.raises(UsageError, match="--since 2019-06-01 --lang en, and this run has no filters"):
        geoloc.load(study.ledger["path"], db=study.db)
    assert study.db.read_bytes() == before
    assert cli("etl", "--db", study.db, "--since", "June").code == 2
    assert cli("etl", "--db", study.db, "--min-geotags", 1).code == 0
    assert query(study.db, "select count(*) from posts") == [(2,)]
