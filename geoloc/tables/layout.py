"""Where a text table starts, what parts its cells, and which column is which."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from geoloc.errors import InputError

SAMPLE_LINES = 200
# Where two fit equally the earlier wins: with decimal commas, a comma fits as well as a semicolon.
_SEPARATORS = ("\t", ";", ",", "|", " ")
_TITLE_LINES = 40
COMMENT = re.compile(r"#(?![A-Z/]+0?[!?]|N/A)|%|```")  # but not a spreadsheet's #REF! or #N/A
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


@dataclass(frozen=True)
class Form:
    """The columns that a caller looks for."""

    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each column's name and its synonyms, best first."""
    required: Sequence[str] = ()
    order: Sequence[str] = ()
    """The columns of a table without a header. If empty, there must be a header."""
    others: bool = False
    """Keep the columns that were not asked for too."""
    open_ended: bool = False
    """The last cell runs to the line feed, whatever separators and carriage returns it holds."""

    def match(self, header: Sequence[object]) -> dict[str, int]:
        """The position in `header` of each column that it has."""
        keys = [_key(str(cell)) for cell in header]
        found: dict[str, int] = {}
        for name, synonyms in self.names.items():
            if name in header:
                found[name] = header.index(name)
                continue
            free = (keys.index(key) for key in map(_key, (name, *synonyms)) if key in keys)
            if (at := next((at for at in free if at not in found.values()), None)) is not None:
                found[name] = at
        return found

    def columns(self, header: Sequence[object], source: str) -> dict[str, int]:
        """The columns to read under `header`, which must have the required ones, each once."""
        found = self.match(header)
        if missing := [name for name in self.required if name not in found]:
            seen = ", ".join(repr(str(cell)[:30]) for cell in header[:12])
            raise InputError(f"{source} has no column {' or '.join(missing)}: its columns are {seen}.")
        for at in found.values():
            if header.count(header[at]) > 1:
                raise InputError(f"{source} has two columns named {header[at]!r}: rename or remove one.")
        if not self.others:
            return found
        names = {at: name for name, at in found.items()}
        every: dict[str, int] = {}
        for at, cell in enumerate(header):
            name = names.get(at, str(cell))
            if name:
                every[f"{name}.{at}" if name in every else name] = at
        return every


@dataclass(frozen=True)
class Layout:
    separator: str
    """A space stands for any run of white space, and "" for a table of one column."""
    skipped_lines: int
    """Titles, comments and the header."""
    width: int
    columns: dict[str, int]
    header: list[str]


def split(line: str, separator: str) -> list[str]:
    """The cells of one line, forgiving any misuse of quotes."""
    if not separator:
        quoted = len(line) > 1 and line[0] == line[-1] == '"'
        return [line[1:-1].replace('""', '"') if quoted else line]
    if '"' in line and len(line) < csv.field_size_limit():
        line = " ".join(line.split()) if separator == " " else line.replace("\r", " ")
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(None if separator == " " else separator)


def find_layout(lines: Sequence[str], form: Form, source: str) -> Layout:
    """The layout of the table that starts with `lines`."""
    rows = [(at, line) for at, line in enumerate(lines) if line.strip(" \t,;|\r")]
    body = [(at, line) for at, line in rows if not COMMENT.match(line) and not line.startswith("sep=")]
    if not body:
        raise InputError(f"{source} is empty.")
    shapes = {
        separator: _usual_width(split(line, separator) for _, line in body) for separator in _SEPARATORS
    }

    def fit(separator: str) -> tuple[bool, float]:
        width, share = shapes[separator]
        # Words are parted by spaces in any table, so spaces separate cells only where nothing else does.
        return width >= len(form.required), share / 2 if separator == " " else share

    parting = [s for s, (width, share) in shapes.items() if width > 1 and (s != " " or share > 0.5)]
    separator = max(parting, key=fit, default="")
    if not form.required and len(split(body[0][1], separator)) == 1 and lines[body[0][0] + 1 :][:1] != [""]:
        separator = ""  # with no name to look for, a lone cell right above the rows is taken for their header
    width = shapes[separator][0] if separator else 1

    def is_title(at: int, line: str) -> bool:
        cells = split(line, separator)
        return (len(cells) != width or not any(cells[1:])) if separator else lines[at + 1 : at + 2] == [""]

    at, line = next((row for row in body if not is_title(*row)), body[0])
    if named := _find_header(rows[:_TITLE_LINES], form, shapes, separator):
        header_at, header, parted_by = named
        # Among the rows, one cell that reads "user" may well be data.
        if header_at <= at or len(form.match(header)) > 1 or not form.order:
            return Layout(parted_by, header_at + 1, len(header), form.columns(header, source), header)
    first = [cell.strip() for cell in split(line, separator)]
    later = [split(line, separator) for row, line in body if row > at]
    if not form.order or _looks_like_header(first, later, form):
        return Layout(separator, at + 1, width, form.columns(first, source), first)
    if len(form.order) == 1 and width > 1 and (not later or separator == " "):
        raise InputError(f"{source}, line {at + 1} has several values: give one a line, or add a header.")
    if width < len(form.required):
        raise InputError(
            f"{source} has neither a header nor the columns {', '.join(form.required)}: "
            f"line {at + 1} is {line[:60]!r}."
        )
    width = min(width, len(form.order)) if form.open_ended else width
    return Layout(separator, body[0][0], width, {name: i for i, name in enumerate(form.order[:width])}, [])


def _find_header(
    rows: Sequence[tuple[int, str]], form: Form, shapes: Mapping[str, tuple[int, float]], usual: str
) -> tuple[int, list[str], str] | None:
    """The line that names the required columns and most others, with its cells and separator."""
    if not form.required:
        return None
    candidates = []
    for at, line in rows:
        commented = COMMENT.match(line)
        for separator, (width, _) in shapes.items():
            header = [cell.strip() for cell in split(line.lstrip("#% ") if commented else line, separator)]
            if separator in "\t " and line.startswith('"') and len(header) == width - 1:
                header.insert(0, "")  # R gives its column of row names no heading
            found = form.match(header)
            if not found.keys() >= set(form.required):
                continue
            if separator == " " and usual != " ":
                continue  # a sentence that happens to hold the names
            if commented:  # SNAP parts these names with tabs, whatever parts the rows
                if usual and len(header) != shapes[usual][0]:
                    continue
                separator = usual
            is_table = len(header) == width > 1
            candidates.append(((len(found), is_table, -at), at, header, separator if header[1:] else ""))
    return max(candidates, key=lambda candidate: candidate[0])[1:] if candidates else None


def _looks_like_header(first: Sequence[str], later: Sequence[Sequence[str]], form: Form) -> bool:
    if any(_NUMBER.fullmatch(cell) for cell in first):
        return False
    if len(form.match(first)) >= min(2, len(first)):
        return True
    below = zip(*(row for row in later if len(row) == len(first)), strict=True)
    return any(
        name and all(_NUMBER.fullmatch(cell.strip()) for cell in cells)
        for name, cells in zip(first[: len(form.required)], below, strict=False)
    )


def _usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it. Titles have one cell."""
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda cells: widths[cells] * (3 if cells > 1 else 1))
    return width, widths[width] / widths.total()


def _key(name: str) -> str:
    """A name without its case, punctuation and bracketed unit."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", name[:200].casefold())
