import gc
import os
import secrets
import signal
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import settings

import geoloc
from geoloc import parallel
from geoloc.cli import main
from geoloc.crawler.state import frontier

# A shell starts a background job deaf to Ctrl-C, which the processes that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Each study has a random secret, which would give published figures other noise in every run.
os.environ["GEOLOC_NOISE_KEY"] = "the same in every test"

# Tests run side by side, and a numerical library's idle threads would spin on the other tests' cores.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

# Each full collection goes through every module and every test, so have fewer of them.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """That only guards against a power cut. The processes that tests kill do wait."""
    connect = sqlite3.connect

    def unsynced(*arguments, **options):
        connection = connect(*arguments, **options)
        with suppress(sqlite3.Error):
            connection.execute("PRAGMA synchronous = OFF")
        return connection

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite3, "connect", unsynced)
        patch.setattr(os, "fsync", lambda descriptor: None)
        patch.setattr(frontier, "_LOCK", frontier._LOCK.replace("FULL", "OFF"))
        yield


@pytest.fixture(scope="session", autouse=True)
def one_blank_study():
    """The first new study goes through every migration. The others are copies of it, with their own salt."""
    from geoloc.study import migrations

    migrate = migrations.migrate

    def copy_or_migrate(connection):
        if connection.execute("PRAGMA user_version").fetchone()[0]:
            migrate(connection)
        elif blank.execute("PRAGMA user_version").fetchone()[0]:
            blank.backup(connection)
            new_salt = "UPDATE settings SET value = json_quote(?) WHERE name IN ('salt', 'name_salt')"
            connection.execute(new_salt, [secrets.token_hex(16)])
        else:
            migrate(connection)
            connection.backup(blank)

    with (
        closing(sqlite3.connect("", check_same_thread=False)) as blank,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(migrations, "migrate", copy_or_migrate)
        yield


@pytest.fixture(autouse=True)
def one_process_by_default(monkeypatch):
    """A worker takes seconds to start, so only the tests that ask for `workers` get any."""
    import_module("geoloc.kernels")  # Its threads keep every core.
    monkeypatch.setattr(parallel, "CORES", 1)


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which cannot be kept in the repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the third-party data in ../shared is absent")
    return folder


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """The dumps of a small simulated world with ties, words, profiles and geotags, and its true homes."""
    folder = tmp_path_factory.mktemp("world") / "dumps"
    return folder, geoloc.simulate(
        folder, users=1500, contacts=8, towns=40, vocabulary=1000, seed=5, rich=True, workers=1
    )


@pytest.fixture(scope="session")
def world_db(world):
    db = world[0].with_name("study.db")
    geoloc.load(world[0], db=db, workers=1)
    return db


@pytest.fixture(scope="module")
def brief_training():
    """For tests of what runs and what agrees, and not of how accurate `hybrid` is."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("geoloc.estimators.hybrid.ranker._EPOCHS", (1, 1))
        patch.setattr("geoloc.estimators.hybrid.ranker._MOST_MEMBERS", 1)
        yield


@pytest.fixture
def cluster(tmp_path):
    """A real Dask scheduler and two worker processes, on loopback."""
    with pytest.importorskip("distributed").LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        local_directory=tmp_path,
    ) as started:
        yield started


@dataclass
class Exit:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Run `geoloc` with these arguments, in this process."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Exit(stop.value.code or 0, *capfd.readouterr())

    return run
