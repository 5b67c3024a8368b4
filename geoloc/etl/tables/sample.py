"""A table's first rows, and the columns that names point to: the user's, a layout's, or plain ones.

Apart from the user's, a name counts only if the column's values do not contradict it.
"""

import shlex
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
from msgspec.structs import replace

from geoloc.errors import Refusal
from geoloc.etl.tables.cells import Cells
from geoloc.etl.tables.fields import Reading
from geoloc.etl.tables.layouts import Column, Fields, Layout
from geoloc.tables.columns import Names, find, key, keys_in, listed, plain_names
from geoloc.tables.contents import NUMERIC, WORDS, Content, usual_content
from geoloc.tables.reading import Head
from geoloc.tables.times import as_times
from geoloc.tables.values import Text, is_missing, matches, naming_someone

_SELDOM_FILLED = {
    "coordinates": "latitude longitude lat lon lng coordinates",
    "place": "place_type type full_name bounding_box.coordinates",
}
"""The first rows may not show what lies inside these columns."""
_AN_ID = {Content.NUMBERS, Content.IDS, Content.HANDLES, Content.LINKS}
_MAY_HOLD = {
    "user_id": _AN_ID | {Content.NAMES, Content.DECIMALS},
    "post_id": _AN_ID | {Content.PERMALINKS},
    "handle": _AN_ID - {Content.LINKS},
    "name": WORDS,
    "text": WORDS,
    "location": WORDS | NUMERIC | {Content.POINTS},
    "bio": WORDS,
    "repost": {Content.FLAGS},
    "followers": NUMERIC,
    "following": NUMERIC,
}
_LANGUAGE_CODE = r"^\pL{2,3}([-_]\w+)*\.?$"
_MOST = 0.5
_CELLS_JUDGED = 50


class Sample:
    def __init__(self, head: Head) -> None:
        self.cells, self._written = Cells(head.sample), head.dialect.header
        self.header, self.paths = self.cells.header, self.cells.paths()
        """Plain names are looked for in `paths`: the columns, and the parts of those that hold objects."""
        self.rows, self.by_order = len(head.sample), bool(head.dialect.by_order)
        self.notes: list[str] = []
        """For the user, on how the table is read."""
        self.doubts: dict[str, str] = {}
        """By field, why a column that is named like it does not give it."""
        self._values: dict[Column, Text] = {}
        self._contents: dict[Column, Content] = {}

    def values(self, column: Column) -> Text:
        """Without the missing ones."""
        if column not in self._values:
            text = self.cells.read(column).drop_null()
            self._values[column] = (
                naming_someone(text.filter(~is_missing(text))).drop_null() if len(text) else text
            )
        return self._values[column]

    def content(self, column: Column) -> Content:
        if column not in self._contents:
            cells = self.values(column).to_pylist()
            self._contents[column] = usual_content(cells[:: 1 + len(cells) // _CELLS_JUDGED])
        return self._contents[column]

    def share(self, columns: Sequence[Column], pattern: str) -> float:
        """Of the first column's values, that hold the pattern."""
        values = self.values(columns[0]) if columns else []
        return float(matches(values, pattern).sum() / max(1, len(values)))

    def is_filled(self, column: Column) -> bool:
        return len(self.values(column)) > _MOST * self.rows

    def distinct(self, *columns: Column) -> int:
        """How many different values they have together, in the rows where each has one."""
        rows = zip(*(self.cells.read(column).to_pylist() for column in columns), strict=True)
        return len(set(filter(all, rows)))

    def suits(self, field: str, column: Column) -> bool:
        """`tweets` may be a count, `date` may say "2h", and `screen_name` may hold display names."""
        if (content := self.content(column)) == Content.NOTHING:
            return True
        if field == "created_at":
            times = (as_times(self.values(column), day_first) for day_first in (True, False))
            suits = any((~np.isnan(each)).mean() >= _MOST for each in times)
        elif field == "lang":
            suits = self.share([column], _LANGUAGE_CODE) >= _MOST
        else:
            suits = content in _MAY_HOLD.get(field, Content)
        if not suits:
            what = "no times in a known format" if field == "created_at" else content
            self.doubts.setdefault(field, f"{column.column!r} holds {what}")
        return suits and not (field == "handle" and column.column.endswith(".name"))

    def ignore(self, names: Iterable[str]) -> None:
        ignored = keys_in(names)
        self.paths = [path for path in self.paths if key(path) not in ignored]

    def free(self, taken: Fields) -> list[str]:
        used = {name for columns in taken.values() for each in columns for name in (each.column, *each.then)}
        return [path for path in self.paths if path not in used]

    def named(self, reading: Reading) -> Fields:
        """The fields that the user named. A number stands for the column in that place, and + joins two."""
        fields = Fields()
        for name, given in reading.fields:
            parts = [given] if self.cells.locate(given) else [part.strip() for part in given.split("+")]
            first, *then = columns = [self._numbered(part) for part in parts]
            if not given or all(map(self.cells.locate, columns)):
                fields[name] = (Column(first, then=tuple(then)),) if given else ()
            elif reading.is_strict:
                hint = "".join(
                    f"; try {option(name, each)}" for each in get_close_matches(given, self.header, 1)
                )
                raise Refusal(f"has no column {given!r} for --field {name}: {self.its_columns}{hint}")
            else:
                self.notes.append(f"It has no column {given!r}, so --field {name} does not apply to it.")
        return fields

    def _numbered(self, name: str) -> str:
        is_number = name.isdecimal() and 0 < int(name) <= len(self.header) and name not in self.header
        return self.header[int(name) - 1] if is_number else name

    def label(self, name: str) -> str:
        """What the user can call a column."""
        return str(self.header.index(name) + 1) if self.by_order and name in self.header else name

    @property
    def its_columns(self) -> str:
        return f"its columns are {listed(self.header)}"

    def declared(self, layout: Layout, prefix: str = "") -> Fields:
        """The layout's fields for which this table has a column, and those that it says no column gives."""
        fields = Fields()
        for name, columns in layout.fields.items():
            prefixed = (replace(each, column=prefix + each.column) for each in columns)
            present = tuple(
                each for each in prefixed if self.cells.locate(each.column) and self.suits(name, each)
            )
            if present or not columns:
                fields[name] = present
        return fields

    def find(self, names: Names, taken: Fields | None = None) -> Fields:
        """The fields, other than those `taken`, that a free column with a plain name gives."""
        taken = taken or {}
        free = self.free(taken)
        empty = [path for path in free if key(path) in _SELDOM_FILLED and self._is_empty(path)]
        free += [f"{path}.{part}" for path in empty for part in _SELDOM_FILLED[key(path)].split()]
        wanted = {name: names[name] for name in names if name not in taken}
        found = find(
            wanted, free, lambda name, path: not self._is_empty(path) and self.suits(name, Column(path))
        )
        found |= find(
            {name: wanted[name] for name in wanted if name not in found},
            free,
            lambda _, path: self._is_empty(path),
        )
        return {name: (Column(column),) for name, column in found.items()}

    def refuse_if_named_twice(self, fields: Fields, chosen: Fields) -> None:
        """Unless the user or a layout has `chosen` between the two columns."""
        for field, (first, *_) in fields.items():
            name = first.column
            is_open = self._written.count(name) > 1 and name in self.free(chosen)
            if is_open and not self.cells.at(name).equals(self.cells.at(f"{name}.1")):
                way = option(field, str(self.header.index(name) + 1))
                raise Refusal(f"has two columns named {name!r}: choose one by its number, as in {way}")

    def is_guessed(self, path: str) -> bool:
        """Whether it is something that an empty column may turn out to have inside."""
        return path not in self.paths and path.partition(".")[0] in self.paths

    def _is_empty(self, path: str) -> bool:
        return self.content(Column(path)) == Content.NOTHING

    def unsure(self, name: str, taken: Fields | None = None) -> tuple[Column, ...]:
        """The first free column with one of the `unsure` names in columns.toml, or none."""
        field = name if name in ("post_id", "post_type", "repost") else "user_id"
        others = {each: columns for each, columns in (taken or {}).items() if each != field}
        return self.find({field: plain_names("unsure")[name]}, others).get(field, ())


def option(field: str, column: str) -> str:
    return f"--field {shlex.quote(f'{field}={column}')}"
