"""Where a text table starts, what separates its cells, and what its columns are called."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from geoloc.errors import Refusal
from geoloc.tables.columns import Wanted, distinct, keys_in
from geoloc.tables.contents import Content, content_of

MAX_COLUMNS = 20_000
# Where two fit equally the earlier wins: with decimal commas, a comma fits as well as a semicolon.
SEPARATORS = "\t;,| "
COMMENT = re.compile(r"#(?![A-Z/]+0?[!?]|N/A)|%|```")  # but not a spreadsheet's #REF! or #N/A
_TITLE_LINES, _ROWS_OF_A_TABLE = 40, 2
NAMES_OF_A_HEADER = 2
"""Where no column is required, a line with so many known names is a header."""
_NEVER_A_NAME = {Content.IDS, Content.DECIMALS, Content.TIMES, Content.PERMALINKS}
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_DEFAULT_NAME = re.compile(r"[VX]?\d\d?|(Column|_c)\d\d?")
"""As pandas, R, Excel and Spark name columns that have no names."""


class Dialect(NamedTuple):
    header: list[str]
    """As written. Empty if there is none."""
    by_order: list[str] | None = None
    """The columns' names, where they come from `Wanted.order` and not from the table."""
    separator: str = ""
    """A space stands for any run of white space, and "" for a table of one column."""
    skipped_lines: int = 0
    """Titles, comments and the header."""

    @property
    def names(self) -> list[str]:
        return self.by_order or distinct(self.header)


def split(line: str, separator: str) -> list[str]:
    """The cells of one line, forgiving any misuse of quotes."""
    if not separator:
        quoted = len(line) > 1 and line[0] == line[-1] == '"'
        return [line[1:-1].replace('""', '"') if quoted else line]
    if '"' in line and len(line) < csv.field_size_limit():
        line = " ".join(line.split()) if separator == " " else re.sub("[\r\n]", " ", line)
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(None if separator == " " else separator)


def names_by_order(header: Sequence[str], wanted: Wanted) -> list[str] | None:
    """Where a program has only numbered the columns. Row numbers get no name."""
    row_numbers = 1 if header and header[0] in ("", "Unnamed: 0") else 0
    numbered = header[row_numbers:]
    if wanted.expects_header or not (
        wanted.order and numbered and all(map(_DEFAULT_NAME.fullmatch, numbered))
    ):
        return None
    return [*[""] * row_numbers, *wanted.order, *numbered[len(wanted.order) :]][: len(header)]


def find_dialect(lines: Sequence[str], wanted: Wanted) -> Dialect:
    """Of the table that starts with `lines`."""
    rows = [(at, line) for at, line in enumerate(lines) if line.strip(' \t,;|\r"')]
    body = [(at, line) for at, line in rows if not COMMENT.match(line) and not line.startswith("sep=")]
    if not body:
        raise Refusal("is empty")
    if any(line.count(each) >= MAX_COLUMNS for _, line in body[:2] for each in SEPARATORS.strip(" ")):
        raise Refusal(f"has over {MAX_COLUMNS:,} columns")
    shapes = {each: _usual_width(split(line, each) for _, line in body) for each in SEPARATORS}
    separator = _separator(shapes, wanted)
    top, top_line = body[0]
    if not wanted.keys and len(split(top_line, separator)) == 1 and lines[top + 1 : top + 2] != [""]:
        separator = ""  # with no name to look for, a lone cell right above the rows is taken for their header
    width = shapes[separator][0] if separator else 1

    def is_title(at: int, line: str) -> bool:
        cells = _header_cells(line, separator, width)
        if not separator:
            return lines[at + 1 : at + 2] == [""]
        # Names of groups of columns leave gaps, and the columns' own names follow them.
        below = keys_in(*(split(each, separator) for each in lines[at + 1 : at + 2]))
        names_groups = not all(cells[1:]) and below & wanted.keys and not keys_in(cells) & wanted.keys
        return len(cells) != width or not any(cells[1:]) or bool(names_groups)

    at, line = next((row for row in body if not is_title(*row)), body[0])
    known, named = _best_header(rows[:_TITLE_LINES], wanted, shapes, separator)
    # Among the rows, one cell that reads "user" may well be data.
    is_under_titles = named and (
        named.skipped_lines <= at + 1 or not lines[named.skipped_lines - 2].strip(' "')
    )
    if named and (is_under_titles or known > 1 or not wanted.order):
        return named
    first = _header_cells(line, separator, width)
    if not first[0].isdigit() and (names := names_by_order(first, wanted)):
        return Dialect(first, names, separator, at + 1)
    later = [split(line, separator) for row, line in body if row > at]
    if not wanted.order or _looks_like_header(first, later, wanted):
        return Dialect(first, None, separator, at + 1)
    if len(wanted.order) == 1 and width > 1 and (not later or separator == " "):
        raise Refusal("there are several values, so give one a line or add a header", at + 1)
    if width < len(wanted.required):
        needed = ", ".join(wanted.required)
        raise Refusal(f"has neither a header nor the columns {needed}: line {at + 1} is {line[:60]!r}")
    further = (f"column_{number}" for number in range(len(wanted.order) + 1, width + 1))
    return Dialect([], [*wanted.order, *further][:width], separator, top)


def _separator(shapes: Mapping[str, tuple[int, float]], wanted: Wanted) -> str:
    def fit(separator: str) -> tuple[bool, float]:
        width, share = shapes[separator]
        # Any table has spaces between words, so spaces separate cells only where nothing else does.
        return width >= len(wanted.required), share / 2 if separator == " " else share

    possible = [each for each, (width, share) in shapes.items() if width > 1 and (each != " " or share > 0.5)]
    return max(possible, key=fit, default="")


def _header_cells(line: str, separator: str, width: int) -> list[str]:
    cells = [cell.strip() for cell in split(line, separator)]
    # R gives its column of row names no heading.
    return ["", *cells] if separator in "\t " and line.startswith('"') and len(cells) == width - 1 else cells


def _best_header(
    rows: Sequence[tuple[int, str]], wanted: Wanted, shapes: Mapping[str, tuple[int, float]], usual: str
) -> tuple[int, Dialect | None]:
    """By the line that has the most known names, with how many those are. It is never below a table."""
    best, dialect, rows_below = (0, False), None, 0
    for at, line in rows:
        if rows_below >= _ROWS_OF_A_TABLE and best[0] >= NAMES_OF_A_HEADER:
            break
        rows_below += dialect is not None and len(split(line, dialect.separator)) == len(dialect.header)
        commented = COMMENT.match(line)
        for separator, (width, _) in shapes.items():
            if separator == " " and usual != " ":
                continue  # a sentence that happens to hold the names
            header = _header_cells(line.lstrip("#% ") if commented else line, separator, width)
            fit = len(keys_in(header) & wanted.keys), len(header) == width > 1
            is_prose = commented and usual and len(header) != shapes[usual][0]
            if fit > best and fit[0] >= (len(wanted.required) or NAMES_OF_A_HEADER) and not is_prose:
                # SNAP has tabs between the names in its comment, whatever separates the rows.
                its_separator = (usual if commented else separator) if header[1:] else ""
                best, dialect, rows_below = fit, Dialect(header, None, its_separator, at + 1), 0
    return best[0], dialect


def are_values(first: Sequence[str], wanted: Wanted) -> bool:
    """As opposed to names. A survey has sentences for names, but beside them plainer ones."""
    contents = set(map(content_of, first))
    return bool(contents & _NEVER_A_NAME) or (Content.PROSE in contents and not keys_in(first) & wanted.keys)


def _looks_like_header(first: Sequence[str], later: Sequence[Sequence[str]], wanted: Wanted) -> bool:
    if wanted.expects_header:
        return not are_values(first, wanted)
    if any(_NUMBER.fullmatch(cell) for cell in first):
        return False
    below = zip(*(row for row in later if len(row) == len(first)), strict=True)
    return bool(keys_in(first) & wanted.keys) or any(
        name and all(_NUMBER.fullmatch(cell.strip()) for cell in cells)
        for name, cells in zip(first[: len(wanted.required)], below, strict=False)
    )


def _usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it. Titles have one cell."""
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda cells: widths[cells] * (3 if cells > 1 else 1))
    return width, widths[width] / widths.total()
