"""Reading a table from delimited text, JSON lines, Parquet or a DataFrame."""

import io
import json
import lzma
import os
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, cast

import msgspec
import pandas as pd
from isal.igzip_lib import IsalError
from xopen import xopen, zstd  # type: ignore[attr-defined]

from geoloc.errors import InputError, MissingExtraError
from geoloc.progress import progress
from geoloc.tables.delimited import Chunk, Rejected, blocks_of_lines, read_delimited
from geoloc.tables.layout import Form
from geoloc.tables.values import as_ids, as_text

Source: TypeAlias = str | Path | pd.DataFrame
"""A path ("-" is standard input), or the table itself."""

USER_ID = (
    *("user_id_str", "author_id", "account_id", "uid", "userid_str", "did", "user", "author", "account"),
    *("node_id", "node", "id_str", "id", "user_ids", "users", "ids", "username", "screen_name", "handle"),
)
_ROWS_AT_ONCE = 500_000
_DAMAGE: Any = (EOFError, OSError, UnicodeError, lzma.LZMAError, zlib.error, IsalError, zstd.ZstdError)
_NOT_TABLES = {
    b"PK\x03\x04": "a workbook or a zip archive: save or unpack it as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook: save it as CSV",
    b"SQLite format": "a SQLite database, not a table",
}


def name_of(source: Source) -> str:
    """What to call `source` in a message."""
    if isinstance(source, pd.DataFrame):
        return "The DataFrame"
    return "Standard input" if str(source) == "-" else str(source)


def read_table(source: Source, required: Sequence[str] = ()) -> pd.DataFrame:
    """A whole table with a header, every cell as text. A row that cannot be read is an error.

    The `required` columns are found in any letter case and come back named as asked.
    """
    form = Form(dict.fromkeys(required, ()), required, others=True)
    return _whole(source, form).apply(as_text).fillna("").reset_index(drop=True)


def read_ids(source: Source | Iterable[object]) -> list[str]:
    """Distinct user ids, in order: one a line, a table's id column, or the items of an iterable."""
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        form = Form({"user_id": USER_ID}, ["user_id"], ["user_id"])
        cells, name = _whole(source, form)["user_id"], name_of(source)
    else:
        cells, name = pd.Series(list(source), dtype=object), "The list of ids"
        cells.index += 1
    return list(as_ids(cells, name).dropna().unique())


def _whole(source: Source, form: Form) -> pd.DataFrame:
    frames = []
    for chunk in read_chunks(source, form):
        for line, reason, _ in chunk.rejected:
            raise InputError(f"{name_of(source)}, line {line} cannot be read: {reason}.")
        frames.append(chunk.frame)
    return pd.concat(frames)


def read_chunks(source: Source, form: Form) -> Iterator[Chunk]:
    """The columns of `form`, in at least one chunk. Cells keep their type, where the source has types."""
    name = name_of(source)
    if isinstance(source, pd.DataFrame):
        table = source.reset_index() if any(source.index.names) and _lacks_columns(source, form) else source
        for start in range(0, max(len(table), 1), _ROWS_AT_ONCE):
            yield Chunk(_select(table.iloc[start : start + _ROWS_AT_ONCE], start, form, name))
        return
    try:
        opened = nullcontext(sys.stdin.buffer) if str(source) == "-" else Path(source).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read {name}: {str(error.strerror).lower()}.") from error
    with opened as file:
        raw = cast("io.BufferedReader", file if hasattr(file, "peek") else io.BufferedReader(file))
        if raw.peek(4).startswith(b"PAR1"):
            yield from _read_parquet(raw, form, name)
            return
        size = Path(source).stat().st_size if str(source) != "-" and raw.seekable() else None
        with progress(f"Reading {Path(name).name}", size, "bytes") as advance:
            done = 0
            for chunk in _read_text(raw, form, name):
                yield chunk
                if size and not raw.closed:
                    advance(raw.tell() - done)
                    done = raw.tell()


def _read_text(raw: BinaryIO, form: Form, name: str) -> Iterator[Chunk]:
    try:
        stream = io.BufferedReader(xopen(raw, "rb", threads=0))  # type: ignore[type-var]
        start = stream.peek(16)
        for magic, what in _NOT_TABLES.items():
            if start.startswith(magic):
                raise InputError(f"{name} is {what}.")
        errors, newline = ("replace", "\n") if form.open_ended else ("surrogateescape", None)
        blocks = blocks_of_lines(io.TextIOWrapper(stream, json.detect_encoding(start), errors, newline), name)
        first = next(blocks, [])
        opening = "".join("".join(line[:80] for line in first[:9]).split())
        if opening.startswith('[{"'):
            raise InputError(f"{name} is a JSON array: as a table, write one object a line.")
        is_json = opening.startswith('{"')
        yield from (_read_json_lines if is_json else read_delimited)(chain([first], blocks), form, name)
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged or cut short ({error}).") from error


def _read_json_lines(blocks: Iterator[list[str]], form: Form, name: str) -> Iterator[Chunk]:
    decoder, number = msgspec.json.Decoder(dict[str, Any]), 1
    for lines in blocks:
        records: dict[int, dict[str, Any]] = {}
        rejected: list[Rejected] = []
        for at, line in enumerate(lines, number):
            try:
                if line.strip():
                    records[at] = decoder.decode(line)
            except (msgspec.DecodeError, RecursionError, UnicodeError):
                rejected.append((at, "not a JSON object", line.encode(errors="replace").decode()))
        frame = _select(pd.DataFrame(list(records.values()), dtype=object), 0, form, name)
        yield Chunk(frame.set_axis(list(records)), rejected, len(lines) - len(records) - len(rejected))
        number += len(lines)


def _read_parquet(raw: BinaryIO, form: Form, name: str) -> Iterator[Chunk]:
    if not find_spec("pyarrow"):
        raise MissingExtraError("Parquet", "parquet")
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(raw if raw.seekable() else io.BytesIO(raw.read()))
        header = file.schema_arrow.names
        wanted = [header[at] for at in form.columns(header, name).values()]
        batches = file.iter_batches(_ROWS_AT_ONCE, columns=wanted)
        start = 0
        with progress(f"Reading {Path(name).name}", file.metadata.num_rows, "rows") as advance:
            for batch in batches if file.metadata.num_rows else [file.read(wanted)]:
                # As floats, which is what a gap would make them, long ids lose their last digits.
                table = batch.to_pandas(integer_object_nulls=True, ignore_metadata=True)
                yield Chunk(_select(table, start, form, name))
                start += len(table)
                advance(len(table))
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{name} is a damaged Parquet file ({error}).") from error


def _lacks_columns(table: pd.DataFrame, form: Form) -> bool:
    return not form.match(list(table.columns)).keys() >= set(form.required)


def _select(table: pd.DataFrame, start: int, form: Form, name: str) -> pd.DataFrame:
    header = list(table.columns)
    if header == list(range(len(header))) and form.order:
        header = [*form.order, *header[len(form.order) :]][: len(header)]
    columns = form.columns(header, name)
    chosen = table.iloc[:, list(columns.values())].set_axis(list(columns), axis="columns")
    return chosen.set_axis(pd.RangeIndex(start + 1, start + 1 + len(table)))
