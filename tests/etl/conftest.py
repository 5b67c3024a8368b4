import pytest

from geoloc.files import blocks
from tests.etl.made_up import Study


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of some kilobytes a large one, for loads in this process."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2000)
