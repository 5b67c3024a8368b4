"""What every reader of tables returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from geoloc.arrays import Ints
from geoloc.tables.values import spelled

MAX_LINES_WITHOUT_A_ROW = 100_000
NO_ROWS = f"has {MAX_LINES_WITHOUT_A_ROW:,} lines in a row that are empty or unreadable"


@dataclass
class Chunk:
    """Some rows of a table. Lines are numbered as a spreadsheet numbers rows, so a quoted cell is on one."""

    cells: pa.Table
    """No two columns have the same name. An empty cell is null."""
    numbers: Ints
    """Each row's line, from 1."""
    lines: int
    """Including those that hold no row: empty ones, titles, comments and headers."""
    faults: dict[int, tuple[str, str]] = field(default_factory=dict)
    """By line, why a row's cells cannot be told apart, and its text."""
    records: list[dict[str, Any]] | None = None
    """The JSON that the cells were made from."""

    def frame(self) -> pd.DataFrame:
        """The cells with their own types. Whole numbers stay whole, where a gap would make them floats."""
        if self.records is not None:
            names = self.cells.column_names
            return pd.DataFrame(
                {name: [each.get(name) for each in self.records] for name in names}, dtype=object
            )
        return self.cells.to_pandas(types_mapper=_dtype, ignore_metadata=True)

    def hashes(self) -> Ints:
        """The same for rows that are the same in every cell."""
        return hashes_of([spelled(cells) for cells in self.cells.columns], len(self.cells))


def _dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    is_lossy = pa.types.is_integer(kind) or pa.types.is_nested(kind) or pa.types.is_date(kind)
    return pd.ArrowDtype(kind) if is_lossy or pa.types.is_boolean(kind) or pa.types.is_decimal(kind) else None


def hashes_of(columns: list[pa.Array], rows: int) -> Ints:
    filled = [cells for cells in columns if cells.null_count < rows]
    joined = pc.binary_join_element_wise(pa.repeat("", rows), *filled, "\x1f", null_handling="skip")
    hashes = map(xxh3_64_intdigest, joined.cast(pa.binary()).to_pylist())
    return np.fromiter(hashes, np.uint64, rows).view(np.int64)
