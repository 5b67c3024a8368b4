"""Reading a whole table: delimited text, JSON records, a workbook's first sheet, Parquet or a DataFrame."""

import codecs
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from geoloc.errors import InputError
from geoloc.tables import kinds, opening, typed
from geoloc.tables.chunk import Chunk, Refusal
from geoloc.tables.delimited import dialect_of, read_rows
from geoloc.tables.header import USER_ID, Wanted, listed
from geoloc.tables.records import read_records
from geoloc.tables.values import as_ids, as_text

Table: TypeAlias = str | Path | pd.DataFrame
"""A path ("-" is standard input), or the table itself."""
Names: TypeAlias = Sequence[str] | Mapping[str, Sequence[str]]

_PARQUET_ROWS_AT_ONCE = 1 << 20


def name_of(table: Table) -> str:
    """What to call `table` in a message."""
    return "The DataFrame" if isinstance(table, pd.DataFrame) else opening.name_of(table)


def read_table(
    table: Table, required: Names = (), encoding: str | None = None, *, optional: Names = ()
) -> pd.DataFrame:
    """A whole table with a header, every cell as text. A row that cannot be read is an error.

    The `required` and `optional` columns are found in any letter case and come back named as asked. A mapping
    gives each one's synonyms. If `user_id` is asked for, it has the usual synonyms, and holds clean ids.
    """
    names = {**_with_synonyms(required), **_with_synonyms(optional)}
    cells = _read(table, Wanted(names, list(required)), encoding)
    cells = cells.drop(columns="", errors="ignore")
    if "user_id" in names and "user_id" in cells:
        cells["user_id"] = ids_in(cells["user_id"], name_of(table))
    return pd.DataFrame({name: as_text(cells[name]).fillna("") for name in cells}).reset_index(drop=True)


def _with_synonyms(names: Names) -> dict[str, Sequence[str]]:
    given = names if isinstance(names, Mapping) else dict.fromkeys(names, ())
    return {name: (*more, *(USER_ID if name == "user_id" else ())) for name, more in given.items()}


def read_ids(table: Table | Iterable[object]) -> list[str]:
    """Distinct user ids, in order: one a line, a table's id column, or the items of an iterable."""
    if isinstance(table, str | os.PathLike | pd.DataFrame):
        wanted = Wanted({"user_id": USER_ID}, required=["user_id"], order=["user_id"])
        cells, name = _read(table, wanted)["user_id"], name_of(table)
    else:
        cells, name = pd.Series(list(table), dtype=object), "The list of ids"
        cells.index += 1
    return list(ids_in(cells, name).dropna().unique())


def ids_in(cells: pd.Series, table_name: str) -> pd.Series:
    """`as_ids`, with its refusal as an error that names the table."""
    try:
        return as_ids(cells)
    except Refusal as refusal:
        raise InputError(refusal.about(table_name)) from None


def _read(table: Table, wanted: Wanted, encoding: str | None = None) -> pd.DataFrame:
    """Every column, with the wanted ones under their wanted names."""
    try:
        if isinstance(table, pd.DataFrame):
            chunk = typed.as_chunk(typed.as_arrow(typed.with_named_index(table)))
            header = wanted.names_for(list(chunk.frame)) or list(map(str, typed.with_named_index(table)))
        else:
            chunk, header = _read_file(table, wanted, encoding)
        for line, (reason, _) in chunk.faults.items():
            raise InputError(f"{name_of(table)}, line {line} cannot be read: {reason}.")
        found = wanted.match(header)
        if missing := [name for name in wanted.required if name not in found]:
            raise Refusal(f"has no column {' or '.join(missing)}: its columns are {listed(header)}")
        if twice := [header[at] for at in found.values() if header.count(header[at]) > 1]:
            raise Refusal(f"has two columns named {twice[0]!r}: rename or remove one")
    except Refusal as refusal:
        raise InputError(refusal.about(name_of(table))) from None
    return chunk.frame.rename(columns={chunk.frame.columns[at]: name for name, at in found.items()})


def _read_file(path: str | Path, wanted: Wanted, encoding: str | None) -> tuple[Chunk, list[str]]:
    with opening.open_bytes(path) as stream:
        head = stream.peek(8)
        if head.startswith((kinds.PARQUET_MARK, kinds.ZIP_MARK, kinds.OLD_WORKBOOK_MARK)):
            data = stream.read()
        else:
            data = _text(kinds.with_line_feeds(opening.as_utf8(stream, encoding)))
    if head.startswith(kinds.PARQUET_MARK):
        parts = typed.parquet_tables(io.BytesIO(data), _PARQUET_ROWS_AT_ONCE)
        chunk = typed.as_chunk(pa.concat_tables(parts))
        return chunk, list(chunk.frame)
    if kinds.is_workbook(head, io.BytesIO(data)):
        data = next((text for _, text in typed.sheets(io.BytesIO(data))), b"")
    elif head.startswith(kinds.ZIP_MARK):
        raise Refusal("is a zip archive: unpack it")
    elif kinds.is_binary(data):
        raise Refusal("is not a table")
    elif _is_json(data := data.removeprefix(codecs.BOM_UTF8)):
        chunk = read_records([data] if data.lstrip().startswith(b"[") else io.BytesIO(data))
        return chunk, list(chunk.frame)
    dialect = dialect_of(data, wanted)
    chunk = read_rows(data, dialect, None, is_start=True)
    return chunk, dialect.names if dialect.by_order else dialect.header


def _is_json(data: bytes) -> bool:
    return data.lstrip().startswith((b"{", b"[")) and kinds.is_json(data)


def _text(stream: opening.Stream) -> bytes:
    chunks, line = [], 0
    for chunk in stream.chunks():
        chunks.append(chunk)
        line = len(chunk) - chunk.rfind(b"\n") if b"\n" in chunk else line + len(chunk)
        if line > kinds.MAX_LINE_BYTES:
            raise Refusal(kinds.LINE_TOO_LONG)
    return b"".join(chunks)
