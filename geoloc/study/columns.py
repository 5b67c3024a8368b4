"""Moving whole columns into and out of SQLite."""

import gc
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from geoloc.arrays import Ints

NULL = float("nan")
"""SQLite stores NaN as NULL, and Python binds it several times faster than None."""

AMONG = "IN (SELECT value FROM json_each(?))"
"""A test against any number of integers, which `as_list` makes into one parameter."""

_ROWS_A_STATEMENT = 128
_ROWS_BOUND = 16 * _ROWS_A_STATEMENT
"""At a time, so that their objects stay in the processor's cache."""
_ROWS_A_CHUNK = 1 << 18
_ROWS_JOINED, _LAST_ROW = 1 << 15, 2**63 - 1
BETWEEN = b"\xff"
"""A byte that UTF-8 never has."""
_ONE_QUERY = threading.Lock()
"""Threads that share a connection take turns here, since they could deadlock on SQLite's own lock."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """Rows form no cycles, and searching millions of them for some would take a third of the time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def insert_columns(
    connection: sqlite3.Connection, table: str, columns: Mapping[str, Any], on_conflict: str = ""
) -> None:
    """Append a row for each position in `columns`, which are sequences or arrays, numpy's or Arrow's."""
    width, length = len(columns), len(next(iter(columns.values())))
    head, row = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ", f"({', '.join('?' * width)})"
    for start in range(0, length, _ROWS_BOUND):
        stop = min(length, start + _ROWS_BOUND)
        values: list[Any] = [None] * (width * (stop - start))
        for at, column in enumerate(columns.values()):
            values[at::width] = _bindable(column[start:stop])
        whole = len(values) - len(values) % (width * _ROWS_A_STATEMENT)
        for rows, first, last in (_ROWS_A_STATEMENT, 0, whole), (1, whole, len(values)):
            each = (values[at : at + width * rows] for at in range(first, last, width * rows))
            if last > first:
                connection.executemany(f"{head}{', '.join([row] * rows)} {on_conflict}", each)


def _bindable(column: Any) -> Sequence[Any]:
    if isinstance(column, np.ndarray):
        return (column.view(np.uint8) if column.dtype == bool else column).tolist()  # type: ignore[no-any-return]
    values = column if isinstance(column, Sequence) else column.to_pylist()
    return [NULL if value is None else value for value in values]


def array_chunks(cursor: sqlite3.Cursor, types: str) -> Iterator[np.ndarray]:
    """A query's rows as record arrays with its column names. `types` is such as "i8,f8"; NULL is NaN."""
    dtype = np.dtype(list(zip([column[0] for column in cursor.description], types.split(","), strict=True)))
    while True:
        chunk = np.fromiter(islice(cursor, _ROWS_A_CHUNK), dtype)
        yield chunk
        if len(chunk) < _ROWS_A_CHUNK:
            return


def read_array(cursor: sqlite3.Cursor, types: str) -> np.ndarray:
    return np.concatenate(list(array_chunks(cursor, types)))


def column_chunks(cursor: sqlite3.Cursor) -> Iterator[list[tuple[Any, ...]]]:
    """A query's rows, some at a time, as a tuple for each column."""
    while rows := cursor.fetchmany(_ROWS_A_CHUNK // 8):
        yield list(zip(*rows, strict=True))


def joined_chunks(
    connection: sqlite3.Connection, table: str, *columns: str, where: str = "true"
) -> Iterator[tuple[bytes, ...]]:
    """For one stretch of rows after another, each column's values joined. None may be NULL.

    With `integers` and `texts`, that is twice as fast as fetching rows, and other threads run meanwhile.
    """
    joined = ", ".join(f"CAST(group_concat({column}, x'{BETWEEN.hex()}') AS BLOB)" for column in columns)
    query = f"SELECT {joined} FROM {table} WHERE rowid BETWEEN ? AND ? AND {where}"
    following = f"SELECT rowid FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1 OFFSET {_ROWS_JOINED}"
    start: int | None = -_LAST_ROW - 1
    while start is not None:
        with _ONE_QUERY:
            (stop,) = connection.execute(following, (start,)).fetchone() or (None,)
            (chunk,) = connection.execute(query, (start, _LAST_ROW if stop is None else stop - 1)).fetchall()
        if chunk[0]:
            yield chunk
        start = stop


def integers(joined: bytes) -> Ints:
    return np.fromstring(joined.replace(BETWEEN, b" "), np.int64, sep=" ")


def texts(joined: bytes | None) -> list[str]:
    return (joined or b"").decode(errors="surrogateescape").split(BETWEEN.decode(errors="surrogateescape"))


def as_list(keys: Any) -> str:
    return str(np.asarray(keys, np.int64).tolist())
