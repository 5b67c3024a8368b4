import pytest

from tests.etl.tables.reading import read_facts


@pytest.fixture
def read(tmp_path):
    return lambda table, option=None, **fields: read_facts(table, tmp_path, option, **fields)
