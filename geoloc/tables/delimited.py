"""Delimited text into cells, so that a bad row costs only itself.

Arrow parses text whose quotes are in order. What it cannot take is read row by row with the `csv` module.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from geoloc.arrays import Ints
from geoloc.errors import Refusal
from geoloc.tables.chunk import MAX_LINES_WITHOUT_A_ROW, NO_ROWS, Chunk
from geoloc.tables.header import COMMENT, SEPARATORS, Dialect, split
from geoloc.tables.mending import mend

MAX_ROW_LINES = 500
"""Where quotes are out of order, one that is not closed within so many lines is taken to be never closed."""

_BAD_ROWS_FOR_ARROW = 1000
_ROWS_COMPARED = 200
_LONGEST_MENDED = 10_000
_QUOTE, _LINE_FEED, _RETURN = b'"\n\r'
_LONE_RETURN = re.compile(rb"\r(?![\r\n])")
_SPACED_NUMBERS = re.compile(r"[\d.-]+( +[\d.-]+)+ *")  # a row typed into a table of tabs

_Line = tuple[int, list[str] | None, str]
"""Its number, its cells unless a quote is never closed, and its text."""


def first_lines(head: bytes, count: int) -> list[bytes]:
    """With their endings. Where quotes are in order, a line break in a quoted cell ends no line."""
    ends = _row_ends(head, SEPARATORS, may_be_open=True)
    if ends is None or not len(ends):
        return re.findall(rb"[^\n]*\n|[^\n]+", head)[:count]
    return [head[start:end] for start, end in pairwise([0, *(ends[:count] + 1).tolist()])]


def read_rows(data: bytes, dialect: Dialect, skipped: int = 0) -> Chunk:
    """Whole rows of UTF-8, which come after so many `skipped` lines. Cells are text, exactly as written."""
    data = data.replace(b"\0", b"")  # SQLite and pandas both cut a text short at one.
    if not (chunk := _by_arrow(data, dialect)):
        body = data.rstrip(b"\r\n")
        chunk = _chunk(_lines(body.decode(), dialect), dialect)
        chunk.lines += max(0, data.count(b"\n", len(body)) - bool(body))
    faults = {skipped + line: fault for line, fault in chunk.faults.items()}
    return Chunk(chunk.cells, skipped + chunk.numbers, skipped + chunk.lines, faults)


def _row_ends(data: bytes, separators: str, *, may_be_open: bool = False) -> Ints | None:
    """Where each row's line feed is, or would be. None unless every quote opens or closes a cell."""
    text = np.frombuffer(data, np.uint8)
    breaks, quotes = np.flatnonzero(text == _LINE_FEED), np.flatnonzero(text == _QUOTE)
    if not data.endswith(b"\n"):
        breaks = np.append(breaks, len(text))
    opening, closing = quotes[::2], quotes[1::2]
    is_edge = np.zeros(256, bool)
    is_edge[list(f'{separators}"\r\n'.encode())] = True
    # A doubled quote closes the cell and opens it again.
    neighbours = np.concatenate([opening[opening > 0] - 1, closing[closing < len(text) - 1] + 1])
    if not is_edge[text[neighbours]].all() or (len(quotes) % 2 and not may_be_open):
        return None
    outside: Ints = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
    return outside


def _by_arrow(data: bytes, dialect: Dialect) -> Chunk | None:
    """None where Arrow would misread the text."""
    separator, names = dialect.separator, dialect.names
    has_comments = not dialect.header and re.search(rb"(?m)^[#%`]", data)
    is_aligned = separator == " " and any(gap in data for gap in (b"  ", b"\t", b" \n", b"\n "))
    if not (data and separator) or has_comments or is_aligned or (ends := _row_ends(data, separator)) is None:
        return None
    if (
        separator == "\t"
        and len(ends) < data.count(b"\n") + (data[-1] != _LINE_FEED)
        and _are_rows(data.decode().split("\n"), dialect)
    ):
        return None
    lengths = np.diff(ends, prepend=-1) - 1
    is_empty = (lengths == 0) | ((lengths == 1) & (np.frombuffer(data, np.uint8)[ends - 1] == _RETURN))
    numbers = np.flatnonzero(~is_empty) + 1
    bad: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        bad[row.number - 1] = row.text
        return "skip" if len(bad) < _BAD_ROWS_FOR_ARROW else "error"

    # pandas leaves a carriage return in a text unquoted, and Arrow would end the row there.
    data, returns = _LONE_RETURN.subn(b"\0", data) if b"\r" in data else (data, 0)
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=max(1 << 20, 2 * int(lengths.max())), column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        ).combine_chunks()
    except pa.ArrowInvalid:
        return None
    if len(cells) + len(bad) != len(numbers):  # Arrow has seen other line ends.
        return None
    if returns:
        cells = pa.table([pc.replace_substring(column, "\0", "\r") for column in cells.columns], names)
    if not bad:
        return Chunk(cells, numbers, len(ends))
    texts = {int(numbers[at]): text.replace("\0", "\r") for at, text in bad.items()}
    lines = ((at, _row_at(text.split("\n"), 0, dialect)[0], text) for at, text in texts.items())
    sound = zip(*(column.fill_null("").to_pylist() for column in cells[:_ROWS_COMPARED].columns), strict=True)
    rest = _chunk(lines, dialect, sound)
    numbers = np.concatenate([np.delete(numbers, list(bad)), rest.numbers])
    cells = pa.concat_tables([cells, rest.cells]).take(np.argsort(numbers))
    return Chunk(cells, np.sort(numbers), len(ends), rest.faults)


def _lines(text: str, dialect: Dialect) -> Iterator[_Line]:
    lines = text.replace("\r\n", "\n").split("\n") if text else []
    at = number = last_row = 0
    while at < len(lines):
        cells, length = _row_at(lines, at, dialect)
        number += 1
        yield number, cells, "\n".join(lines[at : at + length])
        if cells and len(cells) >= len(dialect.names) and lines[at].strip():
            last_row = number
        elif number - last_row > MAX_LINES_WITHOUT_A_ROW:
            raise Refusal(NO_ROWS)
        at += length


def _chunk(lines: Iterable[_Line], dialect: Dialect, others: Iterable[Sequence[str]] = ()) -> Chunk:
    """`others` are some sound rows of the same table."""
    width, rows, broken, number = len(dialect.names), {}, {}, 0
    for number, cells, text in lines:
        fits = cells is not None and len(cells) >= width and not "".join(cells[width:]).strip()
        is_blank = cells is not None and not fits and (text.startswith("# ") or not "".join(cells).strip())
        if is_blank or text.startswith("```") or (not dialect.header and COMMENT.match(text)):
            continue
        if cells and fits:
            rows[number] = cells
        else:
            broken[number] = cells, text
    sound = [*others, *islice(rows.values(), _ROWS_COMPARED)] if broken else []
    mended, faults = mend(broken, sound, width, dialect.separator)
    numbers = sorted(rows := rows | mended)
    columns = [pa.array([rows[line][at] or None for line in numbers], pa.string()) for at in range(width)]
    return Chunk(pa.table(columns, dialect.names), np.array(numbers, np.int64), number, faults)


def _row_at(lines: list[str], at: int, dialect: Dialect) -> tuple[list[str] | None, int]:
    """The cells of the row that starts at `lines[at]`, and how many lines it takes."""
    line, separator = lines[at].rstrip("\r"), dialect.separator
    if '"' not in line or separator == " ":
        return split(line, " " if separator == "\t" and _SPACED_NUMBERS.fullmatch(line) else separator), 1
    ahead = range(at, min(at + MAX_ROW_LINES, len(lines)))
    for escape in (None, "\\") if '\\"' in line else (None,):  # Spark and R write \" for ""
        reader = csv.reader(
            (lines[i].rstrip("\r").replace("\r", "\0") + "\n" for i in ahead),
            delimiter=separator or "\x1f",
            escapechar=escape,
            skipinitialspace=True,
            strict=True,
        )
        try:
            row = [cell.replace("\0", "\r") for cell in next(reader)]
        except csv.Error:
            continue
        taken = reader.line_num
        if taken == 1 or (len(row) == len(dialect.names) and not _are_rows(lines[at : at + taken], dialect)):
            return row, taken
    if separator in ("\t", ""):  # often written with no quoting at all
        return line.split(separator or "\n"), 1
    # Some writers put quotes round a text without doubling those inside it.
    cell = rf'(?:^|{re.escape(separator)})(?:"(.*?)"|(?!")(.*?))(?={re.escape(separator)}|$)'
    cells = [quoted or bare for quoted, bare in re.findall(cell, line)] if len(line) < _LONGEST_MENDED else []
    if len(cells) == len(dialect.names):
        return cells, 1
    return (None if line.count('"') % 2 else split(line, separator)), 1


def _are_rows(lines: list[str], dialect: Dialect) -> bool:
    """Whether lines between two quotes are each a whole row, so that the quotes are only text."""
    tabs = len(dialect.names) - 1
    return dialect.separator == "\t" and all(line.count("\t") >= tabs for line in lines if line.strip())
