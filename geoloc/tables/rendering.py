"""The parts of a table as CSV, TSV, JSON lines or Parquet."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from geoloc.files.typed import as_array, as_table
from geoloc.tables.columns import distinct
from geoloc.tables.values import Text, matches, spelled

_PLAIN_NUMBER = r"^-\d+(\.\d+)?([eE][-+]?\d+)?$"
"""It runs nothing, and as an id or a longitude it must stay as it is."""


def as_lines(frames: Iterable[pd.DataFrame], format: str, formula: str) -> Iterator[bytes]:
    separator = "\t" if format == "tsv" else ","
    for number, frame in enumerate(frames):
        if format != "jsonl" and not number:
            yield _delimited(pd.DataFrame([list(map(str, frame.columns))], dtype="str"), separator, formula)
        yield _json_lines(frame) if format == "jsonl" else _delimited(frame, separator, formula)


def _json_lines(frame: pd.DataFrame) -> bytes:
    def plain(value: Any) -> Any:
        is_time = isinstance(value, pd.Timestamp | pd.Timedelta)
        return value.isoformat() if is_time else value.tolist() if hasattr(value, "tolist") else str(value)

    names = distinct(map(str, frame.columns))
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return msgspec.json.Encoder(enc_hook=plain).encode_lines(
        [dict(zip(names, row, strict=True)) for row in rows]
    )


def _delimited(frame: pd.DataFrame, separator: str, formula: str) -> bytes:
    """Arrow joins the cells. Its own CSV writer would put quotes round every text, and so change them all."""
    columns = [_cells(cells, separator, formula) for _, cells in frame.items()]
    if len(columns) == 1:  # An empty line would be no row.
        columns = [pc.replace_substring_regex(columns[0].fill_null(""), "^$", '""')]
    columns[-1] = _joined("", columns[-1], "\n")
    rows = _joined(separator, *columns)
    return rows.buffers()[2].to_pybytes()[: pc.sum(pc.binary_length(rows)).as_py()] if len(rows) else b""


def _cells(cells: pd.Series, separator: str, formula: str) -> Text:
    """As pandas spells them."""
    if cells.dtype.kind in "iuf":
        text = spelled(as_array(cells).cast(pa.string()))
        return (
            _changed(text, r"^-?\d+$", lambda whole: _joined("", whole, ".0"))
            if cells.dtype.kind == "f"
            else text
        )
    text = spelled(cells.astype("str") if cells.dtype.kind in "bM" else cells)
    text = _changed(
        text,
        f"^(?:{formula})",
        lambda risky: pc.if_else(matches(risky, _PLAIN_NUMBER), risky, _joined("", "'", risky)),
    )
    return _changed(
        text, f'["\n\r{separator}]', lambda raw: _joined("", '"', pc.replace_substring(raw, '"', '""'), '"')
    )


def _changed(text: Text, pattern: str, change: Callable[[Text], Text]) -> Text:
    chosen = matches(text, pattern) if text.null_count < len(text) else np.zeros(0, bool)
    return pc.replace_with_mask(text, pa.array(chosen), change(text.filter(chosen))) if chosen.any() else text


def _joined(separator: str, *texts: Text | str) -> Text:
    return pc.binary_join_element_wise(*texts, separator, null_handling="replace")


def write_parquet(frames: Iterable[pd.DataFrame], path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    frames = (frame.set_axis(distinct(map(str, frame)), axis="columns") for frame in frames)
    first = as_table(frame := next(frames))
    # With its note of these types, pandas reads whole numbers beside a gap without making them floats.
    noted = pa.Schema.from_pandas(frame.select_dtypes("integer"), preserve_index=False).metadata
    with ParquetWriter(path, first.schema.with_metadata(noted)) as writer:
        for table in chain([first], map(as_table, frames)):
            writer.write_table(table.cast(first.schema))
