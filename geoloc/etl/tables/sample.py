"""A table's first rows, and finding fields in them: by the user's word, by a layout, or by plain names."""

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
from geoloc.tables.reading import Head
from geoloc.tables.values import Text, as_numbers, is_missing, matches

_SELDOM_FILLED = {
    "coordinates": "latitude longitude lat lon lng coordinates",
    "place": "place_type type full_name bounding_box.coordinates",
}
"""The first rows may not show what lies inside these columns."""


class Sample:
    def __init__(self, head: Head) -> None:
        self.cells, self._written = Cells(head.sample), head.dialect.header
        self.header, self.paths = self.cells.header, self.cells.paths()
        """Plain names are looked for in `paths`: the columns, and the parts of those that hold objects."""
        self.notes: list[str] = []
        """For the user, on how the table is read."""

    def values(self, column: Column) -> Text:
        """Without the missing ones."""
        text = self.cells.read(column)
        return text.filter(~is_missing(text))

    def share(self, columns: Sequence[Column], pattern: str) -> float:
        """Of the first column's values, that hold the pattern."""
        values = self.values(columns[0]) if columns else []
        return float(matches(values, pattern).sum() / max(1, len(values)))

    def are_numbers(self, column: Column) -> bool:
        numbers = as_numbers(self.values(column))
        return len(numbers) > 0 and not np.isnan(numbers).any()

    def ignore(self, names: Iterable[str]) -> None:
        ignored = keys_in(names)
        self.paths = [path for path in self.paths if key(path) not in ignored]

    def named(self, reading: Reading) -> Fields:
        """The fields that the user named. A number stands for the column in that place."""
        fields = Fields()
        for name, column in reading.fields:
            if column.isdecimal() and 0 < int(column) <= len(self.header) and column not in self.header:
                fields[name] = (Column(self.header[int(column) - 1]),)
            elif not column or self.cells.locate(column):
                fields[name] = (Column(column),) if column else ()
            elif reading.is_strict:
                hint = "".join(
                    f"; try {option(name, each)}" for each in get_close_matches(column, self.header, 1)
                )
                raise Refusal(f"has no column {column!r} for --field {name}: {self.its_columns}{hint}")
            else:
                self.notes.append(f"It has no column {column!r}, so --field {name} does not apply to it.")
        return fields

    @property
    def its_columns(self) -> str:
        return f"its columns are {listed(self.header)}"

    def declared(self, layout: Layout, prefix: str = "") -> Fields:
        """The layout's fields of which this table has a column, and those that it says no column gives."""
        fields = Fields()
        for name, columns in layout.fields.items():
            prefixed = (replace(each, column=prefix + each.column) for each in columns)
            present = tuple(each for each in prefixed if self.cells.locate(each.column))
            if present or not columns:
                fields[name] = present
        return fields

    def find(self, names: Names, taken: Fields | None = None) -> Fields:
        """The fields, other than those `taken`, that a free column with a plain name gives."""
        taken = taken or {}
        used = {each.column for columns in taken.values() for each in columns}
        empty = [
            path for path in self.paths if key(path) in _SELDOM_FILLED and not len(self.values(Column(path)))
        ]
        unseen = [f"{path}.{part}" for path in empty for part in _SELDOM_FILLED[key(path)].split()]
        free = [path for path in (*self.paths, *unseen) if path not in used]
        found = find({name: names[name] for name in names if name not in taken}, free, self._suits)
        if twice := [column for column in found.values() if self._written.count(column) > 1]:
            raise Refusal(f"has two columns named {twice[0]!r}: rename or remove one")
        return {name: (Column(column),) for name, column in found.items()}

    def unsure(self, name: str, taken: Fields | None = None) -> tuple[Column, ...]:
        """The first free column with one of the `unsure` names in columns.toml, or none."""
        return self.find({"": plain_names("unsure")[name]}, taken).get("", ())

    def _suits(self, name: str, path: str) -> bool:
        """`tweets` may be a count, `following` a yes or a no, and `user.name` is a display name."""
        if name == "text":
            return path == name or not self.are_numbers(Column(path))
        if name in ("followers", "following"):
            return not len(self.values(Column(path))) or self.share([Column(path)], r"^[^\[]*\d") > 0
        return name != "handle" or not path.endswith(".name")


def option(field: str, column: str) -> str:
    return f"--field {shlex.quote(f'{field}={column}')}"
