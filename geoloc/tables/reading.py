"""From blocks to cells, for delimited text, JSON records, workbooks, Parquet files and DataFrames."""

import codecs
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from geoloc.errors import InputError, Refusal
from geoloc.files import streams
from geoloc.files.blocks import Block
from geoloc.files.inputs import Input
from geoloc.files.json_text import UNREADABLE, rows_of_frame, values
from geoloc.tables.chunk import MAX_LINES_WITHOUT_A_ROW, NO_ROWS, Chunk
from geoloc.tables.columns import Names, Wanted, find, keys_in, listed, plain_names
from geoloc.tables.delimited import first_lines, read_rows
from geoloc.tables.header import MAX_COLUMNS, Dialect, find_dialect, names_by_order
from geoloc.tables.pasted import without_headers
from geoloc.tables.values import as_ids, as_text, spelled

Table: TypeAlias = str | Path | pd.DataFrame
"""A path ("-" is standard input), or the table itself."""

_SAMPLE_ROWS, _SAMPLE_RECORDS = 200, 1000
_MAX_CELLS = 100_000_000


class Head(NamedTuple):
    dialect: Dialect
    sample: pa.Table
    """The table's first sound rows."""


class TableBlock:
    """One block of a table. Each record of JSON names its own fields, so each block has its own head."""

    def __init__(self, block: Block, wanted: Wanted) -> None:
        self.block, self._wanted = block, wanted

    @cached_property
    def data(self) -> bytes:
        return self.block.read()

    @cached_property
    def head(self) -> Head:
        if self.block.head:
            return _head(self.block.head, self.block.syntax == "arrow", self._wanted)
        return Head(Dialect(self.chunk.cells.column_names), _sound(self.chunk)[:_SAMPLE_RECORDS])

    @cached_property
    def chunk(self) -> Chunk:
        if self.block.syntax == "arrow":
            cells = pa.ipc.open_stream(self.data).read_all().rename_columns(self.head.dialect.names)
            return Chunk(cells, np.arange(len(cells)) + 1, len(cells))
        text = _utf8(self.data)
        if self.block.syntax != "delimited":
            return _read_records(
                values([text.decode()]) if self.block.syntax == "document" else io.BytesIO(text)
            )
        skipped = 0 if self.block.number else self.head.dialect.skipped_lines
        start = sum(map(len, first_lines(text[: len(self.block.head) + 3], skipped))) if skipped else 0
        dialect = self.head.dialect
        return without_headers(read_rows(text[start:], dialect, skipped), dialect.header, self._wanted)


@lru_cache(4)
def _head(head: bytes, is_arrow: bool, wanted: Wanted) -> Head:
    if is_arrow:
        cells = pa.ipc.open_stream(head).read_all()
        dialect = Dialect(cells.column_names, names_by_order(cells.column_names, wanted))
        return Head(dialect, cells.rename_columns(dialect.names))
    lines = first_lines(head.decode("utf-8-sig", "replace").encode(), _SAMPLE_ROWS)
    dialect = find_dialect([line.decode().replace("\0", "").rstrip("\r\n") for line in lines], wanted)
    rows = read_rows(b"".join(lines[dialect.skipped_lines :]), dialect, dialect.skipped_lines)
    return Head(dialect, _sound(without_headers(rows, dialect.header, wanted)))


def _sound(chunk: Chunk) -> pa.Table:
    return chunk.cells.filter(~np.isin(chunk.numbers, list(chunk.faults))) if chunk.faults else chunk.cells


def _utf8(data: bytes) -> bytes:
    data = data.removeprefix(codecs.BOM_UTF8)
    with suppress(pa.ArrowInvalid):
        offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
        pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(data)).validate(full=True)
        return data
    if (text := streams.mended_utf8(data)) is None:
        raise Refusal("starts as UTF-8 and goes on otherwise, so name its encoding, as in --encoding cp1252")
    return text.encode()


def _read_records(lines: Iterable[bytes]) -> Chunk:
    """Each line is an object, or an array of objects, which then count as a line each."""
    records: dict[int, dict[str, Any]] = {}
    faults, number, last_record = {}, 0, 0
    for line in lines:
        rows = _rows_in(line)
        number += not rows
        for row in rows:
            number += 1
            if isinstance(row, dict):
                records[number], last_record = row, number
            else:
                records[number], faults[number] = (
                    {},
                    ("not a JSON object", line[:2000].decode(errors="replace")),
                )
        if number - last_record > MAX_LINES_WITHOUT_A_ROW:
            raise Refusal(NO_ROWS)
    rows, names = list(records.values()), dict.fromkeys(chain.from_iterable(records.values()))
    if len(names) > MAX_COLUMNS or len(names) * len(rows) > _MAX_CELLS:
        raise Refusal(f"has records with {len(names):,} different keys, which are too many for a table")
    cells = pa.table({name: spelled([row.get(name) for row in rows]) for name in names})
    return Chunk(cells, np.fromiter(records, np.int64), number, faults, rows)


def _rows_in(line: bytes) -> list[Any]:
    try:
        value = msgspec.json.decode(line)
    except UNREADABLE:  # NaN, half an emoji, a comma after the record, or no record
        try:
            value = list(map(msgspec.json.decode, values([line.decode()])))
        except UNREADABLE:
            return [None]
    if isinstance(value, dict) and isinstance(value.get("features"), list):  # GeoJSON
        value = value["features"]
    if isinstance(value, list):
        return list(map(_flat_feature, value))
    return (isinstance(value, dict) and rows_of_frame(value)) or [_flat_feature(value)]


def _flat_feature(record: Any) -> Any:
    match record:
        case {"type": "Feature", "properties": dict(properties), "geometry": geometry}:
            return properties | {"geometry": geometry}
    return record


def name_of(table: Table) -> str:
    """What to call `table` in a message."""
    return "The DataFrame" if isinstance(table, pd.DataFrame) else streams.name_of(table)


def read_table(
    table: Table,
    required: Sequence[str] | Names = (),
    encoding: str | None = None,
    *,
    optional: Sequence[str] | Names = (),
) -> pd.DataFrame:
    """A whole table with a header, every cell as text. A row that cannot be read is an error.

    The `required` and `optional` columns are found in any letter case and come back named as asked. A mapping
    gives each one's synonyms. If `user_id` is asked for, it has the usual synonyms, and holds clean ids.
    """
    names = {**_with_synonyms(required), **_with_synonyms(optional)}
    return _read(table, names, Wanted(keys_in(*names.values()), tuple(required)), encoding)


def read_ids(table: Table | Iterable[object]) -> list[str]:
    """Distinct user ids, in order: one a line, a table's id column, or the items of an iterable."""
    if not isinstance(table, str | os.PathLike | pd.DataFrame):
        table = pd.DataFrame({"user_id": list(table)}, dtype=object)
    names = _with_synonyms(["user_id"])
    ids = _read(table, names, Wanted(keys_in(*names.values()), ("user_id",), ("user_id",)))["user_id"]
    return list(ids[ids != ""].unique())


def _with_synonyms(names: Sequence[str] | Names) -> Names:
    sure, unsure = plain_names("author"), plain_names("unsure")
    usual = {"user_id": (*sure["user_id"], *unsure["author"], *unsure["id"], *sure["handle"])}
    given = names if isinstance(names, Mapping) else dict.fromkeys(names, ())
    return {name: (name, *more, *usual.get(name, ())) for name, more in given.items()}


def _read(table: Table, names: Names, wanted: Wanted, encoding: str | None = None) -> pd.DataFrame:
    """Of an archive or a workbook, the first table."""
    parts, lines, member = [], 0, None
    try:
        for block, _ in Input(table if isinstance(table, pd.DataFrame) else Path(table)).blocks(encoding):
            if block.problem:
                raise Refusal(block.problem)
            if block.member != (member := block.member if member is None else member):
                break
            part = TableBlock(block, wanted)
            parts.append(_cells(part, names, wanted))
            lines += part.chunk.lines
        if not parts:
            raise Refusal("is empty")
    except Refusal as refusal:
        raise InputError(refusal.about(name_of(table), lines)) from None
    return pd.concat(parts, ignore_index=True).drop(columns="", errors="ignore").fillna("")


def _cells(part: TableBlock, names: Names, wanted: Wanted) -> pd.DataFrame:
    chunk, dialect = part.chunk, part.head.dialect
    for line, (reason, _) in chunk.faults.items():
        raise Refusal(f"it cannot be read: {reason}", line)
    found = find(names, dialect.names)
    if missing := [name for name in wanted.required if name not in found]:
        raise Refusal(f"has no column {' or '.join(missing)}: its columns are {listed(dialect.header)}")
    if twice := [column for column in found.values() if dialect.header.count(column) > 1]:
        raise Refusal(f"has two columns named {twice[0]!r}: rename or remove one")
    cells = {name: as_text(chunk.cells[name]) for name in dialect.names}
    if user := found.get("user_id"):
        cells[user] = as_ids(cells[user], chunk.numbers)
    return pa.table(cells).to_pandas().rename(columns={column: name for name, column in found.items()})
