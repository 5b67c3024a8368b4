"""Tables whose cells have types: workbooks, Parquet and Stata files, and DataFrames.

Arrow and pandas are imported where they are used, because a worker that reads JSON needs neither.
"""

import codecs
import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product
from string import ascii_uppercase
from typing import IO, TYPE_CHECKING, Any

import msgspec

from geoloc.errors import Refusal
from geoloc.files.archives import Members
from geoloc.files.streams import Stream

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

PARQUET_MARK, OLD_WORKBOOK_MARK = b"PAR1", b"\xd0\xcf\x11\xe0"
STATA_MARK = re.compile(rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\x00")
BLOCK_ROWS = 50_000
HEAD_ROWS = 200
MAX_WORKBOOK_BYTES = 4 << 30
"""Unpacked. A sheet has to be read whole."""
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_POSITION = re.compile(rb' r="([A-Z]{0,3})(\d+)"')
"""Of a cell or a row."""
_FAR_ROWS, _FAR_COLUMN = 10_000, re.compile(rb' r="[A-Z]{3}\d')
_LARGEST_EXACT_NUMBER = 10**15
"""A spreadsheet keeps 15 digits."""
_as_json = msgspec.json.Encoder(
    enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
)

Parts = Iterator[tuple[bytes, bytes]]
"""Some rows at a time, each beside the table's first rows, in Arrow's format for streams."""


def is_workbook(file: IO[bytes]) -> bool:
    """Of a file that starts as a zip does."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        if not _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise Refusal(f"is a workbook of over {MAX_WORKBOOK_BYTES >> 30} GB unpacked: save it as CSV")
            return True
    return False


def sheets(file: IO[bytes]) -> Members:
    """Each visible sheet that is not empty, as CSV, to be read like any other."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    file = _without_gaps(file) if zipfile.is_zipfile(file) else file
    file.seek(0)
    workbook = CalamineWorkbook.from_filelike(file)
    for sheet in workbook.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:
            cells, text = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False), io.StringIO()
            if cells.height:
                rows = (map(_shown, row) if row.count("") < len(row) else () for row in cells.iter_rows())
                csv.writer(text, lineterminator="\n").writerows(rows)
                yield sheet.name, Stream([codecs.BOM_UTF8, text.getvalue().encode()])


def _without_gaps(file: IO[bytes]) -> IO[bytes]:
    """A sheet is held as one rectangle, which a stray cell in a far corner would make gigabytes large."""
    with zipfile.ZipFile(file) as parts:
        names = (name for name in parts.namelist() if name.startswith("xl/worksheets/"))
        if not (sparse := {name: xml for name in names if _is_sparse(xml := parts.read(name))}):
            return file
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as closed:
            for name in parts.namelist():
                closed.writestr(name, _renumbered(sparse[name]) if name in sparse else parts.read(name))
    return copy


def _is_sparse(xml: bytes) -> bool:
    last = _POSITION.search(xml, xml.rfind(b"row ") + 1)
    has_far_row = last is not None and int(last[2]) > 2 * xml.count(b"row ") + _FAR_ROWS
    return has_far_row or _FAR_COLUMN.search(xml) is not None


def _renumbered(xml: bytes) -> bytes:
    """Without its empty rows and columns."""
    letters, numbers = (
        sorted(set(each), key=lambda name: (len(name), name))
        for each in zip(*_POSITION.findall(xml), strict=True)
    )
    names = (bytes(name) for length in range(4) for name in product(ascii_uppercase.encode(), repeat=length))
    columns = dict(zip(dict.fromkeys([b"", *letters]), names, strict=False))
    rows = {number: at for at, number in enumerate(numbers, 1)}
    return _POSITION.sub(lambda cell: b' r="%b%d"' % (columns[cell[1]], rows[cell[2]]), xml)


def _shown(cell: Any) -> Any:
    if not isinstance(cell, float):
        return cell
    if abs(cell) >= _LARGEST_EXACT_NUMBER:
        return f"{cell:.14E}"
    return int(cell) if cell.is_integer() else cell


def parquet_parts(file: IO[bytes]) -> Parts:
    import pyarrow as pa
    import pyarrow.parquet

    def tables() -> Iterator[pa.Table]:
        parquet, done = pyarrow.parquet.ParquetFile(file), 0
        # An index that pandas stored is a column like any other, if it has a name.
        names = [name for name in parquet.schema_arrow.names if not name.startswith("__index_level_")]
        indexes = (parquet.schema_arrow.pandas_metadata or {}).get("index_columns", ())
        counted = [index for index in indexes if isinstance(index, dict) and index["name"]]
        for batch in parquet.iter_batches(BLOCK_ROWS) if parquet.metadata.num_rows else [parquet.read()]:
            table = pa.table(batch).select(names).replace_schema_metadata()
            for index in counted:  # Evenly spaced numbers are stored as a rule, and not as a column.
                numbers = range(index["start"], index["stop"], index["step"])[done : done + len(table)]
                table = table.add_column(0, str(index["name"]), pa.array(numbers, pa.int64()))
            done += len(table)
            yield table

    try:
        yield from _parts(tables())
    except (pa.ArrowException, OSError) as error:
        raise Refusal(f"is a damaged Parquet file ({error})") from error


def stata_parts(file: IO[bytes]) -> Parts:
    import pandas as pd

    file.seek(0)
    return frame_parts(pd.read_stata(file))


def frame_parts(frame: "pd.DataFrame") -> Parts:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    return _parts(as_table(frame.iloc[at : at + BLOCK_ROWS]) for at in range(0, len(frame) or 1, BLOCK_ROWS))


def _parts(tables: "Iterable[pa.Table]") -> Parts:
    import pyarrow as pa

    def packed(table: pa.Table) -> bytes:
        with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as writer:
            writer.write_table(table)
        return sink.getvalue()

    head = b""
    for table in tables:
        head = head or packed(table.slice(0, HEAD_ROWS))
        yield packed(table), head


def as_table(frame: "pd.DataFrame") -> "pa.Table":
    import pyarrow as pa

    return pa.table([as_array(cells) for _, cells in frame.items()], list(map(str, frame.columns)))


def as_array(cells: "pd.Series") -> "pa.Array":
    """Python's objects become text, because one part of a column need not show the types in the others."""
    import pandas as pd
    import pyarrow as pa

    is_plain = isinstance(cells.dtype, pd.StringDtype | pd.ArrowDtype) or cells.dtype.kind in "iufbM"
    if is_plain and not isinstance(cells.dtype, pd.SparseDtype):
        return pa.array(cells, from_pandas=True)
    return pa.array(list(map(text_of, cells.astype(object).where(cells.notna(), None))), pa.large_string())


def text_of(cell: object) -> str | None:
    """With lists and dictionaries in JSON's spelling."""
    if cell is None:
        return None
    if isinstance(cell, dict | list | tuple) or getattr(cell, "shape", None):
        with suppress(TypeError, ValueError, RecursionError):
            cell = _as_json.encode(cell)
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    # Half an emoji, which a Python string can hold, cannot be stored.
    return text if text.isascii() else text.encode(errors="replace").decode()
