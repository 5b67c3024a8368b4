import shutil

import pytest


@pytest.fixture
def db(world_db, tmp_path):
    """A study of the simulated world that a test may change."""
    return shutil.copy(world_db, tmp_path / "study.db")
