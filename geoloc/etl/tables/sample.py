"""A table's first rows, and the columns that names point to: the user's, a layout's, or plain ones.

Apart from the user's, a name counts only if the column's values do not contradict it.
"""

import re
import shlex
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache

import numpy as np
from msgspec.structs import replace

from geoloc.arrays import Floats
from geoloc.errors import Refusal
from geoloc.etl.tables.cells import Cells
from geoloc.etl.tables.fields import Reading
from geoloc.etl.tables.layouts import Column, Fields, Layout
from geoloc.tables.columns import Names, find, key, keys_in, listed, plain_names
from geoloc.tables.contents import NUMERIC, WORDS, Content, usual_content
from geoloc.tables.reading import Head
from geoloc.tables.times import in_both_orders
from geoloc.tables.values import Text, as_prose, is_missing, matches, naming_someone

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
_NO_PLACE = re.compile("[a-z]{2,3}|[@#].*")
"""Codes such as "de" and "ca" are more often languages, and @Leeds is an account."""
_SHARE_OF_PLACES = 0.4
"""Of the location strings that people type, over half name a place."""
_MOST, MOSTLY = 0.5, 0.9
_CELLS_JUDGED, _PLACES_TRIED = 50, 60


class Sample:
    def __init__(self, head: Head) -> None:
        self.cells, self._written = Cells(head.sample), head.dialect.header
        self.header, self._paths = self.cells.header, self.cells.paths()
        self.rows, self.by_order = len(head.sample), bool(head.dialect.by_order)
        # Choosing and advising ask these of the same columns many times.
        self.listed, self.values = cache(self._listed), cache(self._values)
        self.content, self.distinct = cache(self._content), cache(self._distinct)
        self.are_places, self.times = cache(self._are_places), cache(self._times)
        self.start_afresh()

    def start_afresh(self) -> None:
        self.paths = self._paths
        """Plain names are looked for in these: the columns, and the parts of those that hold objects."""
        self.notes: list[str] = []
        """For the user, on how the table is read."""
        self.doubts: dict[str, str] = {}
        """By field, why a column that is named like it does not give it."""

    def _listed(self, column: Column) -> list[str | None]:
        return self.cells.read(column).to_pylist()  # type: ignore[no-any-return]

    def _values(self, column: Column) -> Text:
        """Without the missing ones."""
        text = self.cells.read(column).drop_null()
        return naming_someone(text.filter(~is_missing(text))).drop_null() if len(text) else text

    def _content(self, column: Column) -> Content:
        cells = self.values(column).to_pylist()
        return usual_content(cells[:: 1 + len(cells) // _CELLS_JUDGED])

    def _distinct(self, *columns: Column) -> int:
        """How many different values they have together, in the rows where each has one."""
        return len(set(filter(all, zip(*map(self.listed, columns), strict=True))))

    def _are_places(self, column: Column) -> bool:
        if self.content(column) not in (Content.HANDLES, Content.NAMES):
            return False
        from geoloc.places.geocoder import Geocoder

        tried = as_prose(self.values(column).unique()[:_PLACES_TRIED]).to_pylist()
        texts = [each for each in tried if not _NO_PLACE.fullmatch(each)]
        return bool(texts and (Geocoder().locate(texts).answers.place >= 0).mean() >= _SHARE_OF_PLACES)

    def _times(self, column: Column) -> Floats:
        return in_both_orders(self.cells.read(column))

    def holding(self, taken: Fields, *contents: Content) -> list[str]:
        """The free columns with one of these."""
        return [path for path in self.free(taken) if self.content(Column(path)) in contents]

    def share(self, columns: Sequence[Column], pattern: str) -> float:
        """Of the first column's values, that hold the pattern."""
        values = self.values(columns[0]) if columns else []
        return float(matches(values, pattern).sum() / max(1, len(values)))

    def is_filled(self, column: Column) -> bool:
        return len(self.values(column)) > _MOST * self.rows

    def suits(self, field: str, column: Column) -> bool:
        """`tweets` may be a count, `date` may say "2h", and `screen_name` may hold display names."""
        if (content := self.content(column)) == Content.NOTHING:
            return True
        if field == "created_at":
            suits = np.isfinite(self.times(column)).sum(axis=1).max() >= _MOST * len(self.values(column))
        elif field == "lang":
            suits = self.share([column], _LANGUAGE_CODE) >= _MOST
        else:
            suits = content in _MAY_HOLD.get(field, Content)
        if not suits:
            what = "no times in a known format" if field == "created_at" else content
            self.doubts.setdefault(field, f"{column.column!r} holds {what}")
        return bool(suits) and not (field == "handle" and column.column.endswith(".name"))

    def ignore(self, names: Iterable[str]) -> None:
        ignored = keys_in(names)
        self.paths = [path for path in self.paths if key(path) not in ignored]

    def free(self, taken: Fields) -> list[str]:
        used = {name for columns in taken.values() for each in columns for name in each.parts}
        return [path for path in self.paths if path not in used]

    def named(self, reading: Reading) -> Fields:
        """The fields that the user named. A number stands for the column in that place, and + joins two."""
        fields = Fields()
        for name, typed in reading.fields:
            parts = [typed] if self.cells.locate(typed) else [part.strip() for part in typed.split("+")]
            first, *then = columns = [self._numbered(part) for part in parts]
            if not typed or all(map(self.cells.locate, columns)):
                fields[name] = (Column(first, then=tuple(then)),) if typed else ()
            elif reading.is_strict:
                likely = get_close_matches(typed, self.header, 1)
                hint = f"; try {option(name, likely[0])}" if likely else ""
                raise Refusal(f"has no column {typed!r} for --field {name}: {self.its_columns}{hint}")
            else:
                self.notes.append(f"It has no column {typed!r}, so --field {name} does not apply to it.")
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
        empty = [path for path in free if key(path) in _SELDOM_FILLED and self.is_empty(path)]
        free += [f"{path}.{part}" for path in empty for part in _SELDOM_FILLED[key(path)].split()]
        wanted = {name: names[name] for name in names if name not in taken}
        found = find(
            wanted, free, lambda name, path: not self.is_empty(path) and self.suits(name, Column(path))
        )
        unfound = {name: wanted[name] for name in wanted if name not in found}
        found |= find(unfound, free, lambda _, path: self.is_empty(path))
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

    def is_empty(self, path: str) -> bool:
        return self.content(Column(path)) == Content.NOTHING

    def unsure(self, name: str, taken: Fields | None = None) -> tuple[Column, ...]:
        """The first free column with one of the `unsure` names in columns.toml, or none."""
        field = name if name in ("post_id", "post_type", "repost") else "user_id"
        others = {each: columns for each, columns in (taken or {}).items() if each != field}
        return self.find({field: plain_names("unsure")[name]}, others).get(field, ())


def option(field: str, column: str) -> str:
    return f"--field {shlex.quote(f'{field}={column}')}"
