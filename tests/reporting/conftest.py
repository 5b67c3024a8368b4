from functools import partial

import pytest

import geoloc
from tests.placed import make_study


@pytest.fixture
def study_of(tmp_path):
    """A study with so many homes in each town, of users named Chicago0, Chicago1 and so on."""
    return partial(make_study, tmp_path / "study.db")


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A study with something for every section. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("simulated")
    geoloc.simulate(
        folder / "dumps", users=800, posts=7000, towns=8, contacts=12, geotagged=0.7, rich=True, workers=1
    )
    geoloc.load(folder / "dumps", db=folder / "study.db", workers=1)
    geoloc.estimate(folder / "study.db", ["friendly", "words-local", "hybrid"], folds=2)
    geoloc.predict(folder / "study.db", "hybrid")
    return folder / "study.db"
