from tests.etl.conftest import small_blocks, study

__all__ = ["small_blocks", "study"]
