"""The parts of a table as CSV, TSV, JSON lines or Parquet."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from geoloc.arrays import Bools
from geoloc.files.typed import as_array, as_table
from geoloc.parallel import Pool
from geoloc.tables.columns import distinct
from geoloc.tables.values import Text, matches, spelled, to_mask

_THREADS = 2
_PLAIN_NUMBER = r"^-\d+(\.\d+)?([eE][-+]?\d+)?$"
"""It runs nothing, and as an id or a longitude it must stay as it is."""


def as_lines(frames: Iterable[pd.DataFrame], format: str, formula: str) -> Iterator[bytes]:
    """Threads render some parts while the next is made."""
    separator = "\t" if format == "tsv" else ","
    render = _json_lines if format == "jsonl" else partial(_delimited, separator=separator, formula=formula)
    with ThreadPoolExecutor(_THREADS) as threads:
        for number, (frame, lines) in enumerate(Pool(threads.submit, 1, local=True).in_order(render, frames)):
            if format != "jsonl" and not number:
                yield render(pd.DataFrame([list(map(str, frame.columns))], dtype="str"))
            yield lines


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
    """As pandas spells them. Most columns need no change, which is quick to see."""
    if cells.dtype.kind in "iuf":
        text = spelled((numbers := as_array(cells)).cast(pa.string()))
        is_whole = cells.dtype.kind == "f" and to_mask(pc.equal(numbers, pc.floor(numbers)))
        return _changed(
            text, is_whole, lambda whole: pc.replace_substring_regex(whole, r"^(-?\d+)$", r"\1.0")
        )
    text = spelled(cells.astype("str") if cells.dtype.kind in "bM" else cells)
    if text.null_count == len(text):
        return text
    if not pc.all(pc.ascii_is_alnum(pc.utf8_slice_codeunits(text, 0, 1))).as_py():
        risky = matches(text, f"^(?:{formula})")
        text = _changed(
            text, risky, lambda each: pc.if_else(matches(each, _PLAIN_NUMBER), each, _joined("", "'", each))
        )
    signs, written = f'"\n\r{separator}', text.buffers()[2].to_pybytes()
    needs_quotes = any(sign in written for sign in signs.encode()) and matches(text, f"[{signs}]")
    return _changed(
        text, needs_quotes, lambda each: _joined("", '"', pc.replace_substring(each, '"', '""'), '"')
    )


def _changed(text: Text, chosen: Bools | bool, change: Callable[[Text], Text]) -> Text:
    return (
        pc.replace_with_mask(text, pa.array(chosen), change(text.filter(chosen))) if np.any(chosen) else text
    )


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
