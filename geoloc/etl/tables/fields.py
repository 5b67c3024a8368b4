"""The fields of each kind of table, what the user said of a table, and what the user is told of it."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import NamedTuple

from msgspec import Struct

from geoloc.errors import UsageError
from geoloc.files.streams import check_encoding
from geoloc.tables.columns import Names, Wanted, keys_in, plain_names

_GROUPS = {
    "posts": ("author", "post", "text", "time", "point", "profile", "protection"),
    "profiles": ("author", "profile", "profile_alone", "protection"),
    "homes": ("author", "point", "home", "axes", "protection"),
    "checkins": ("author", "time", "point", "home", "axes", "protection"),
    "edges": ("edge", "protection"),
}
"""For each kind of table, its groups of plain names in columns.toml."""
_ORDERS = {
    "homes": (3, ("user_id", "lat", "lon")),
    "edges": (2, ("source_id", "target_id", "kind", "count")),
    "posts": (1, ("user_id", "text", "created_at", "lat", "lon", "post_id", "lang")),
    "profiles": (1, ("user_id", "location", "followers", "following", "protected", "handle")),
    "checkins": (4, ("user_id", "created_at", "lat", "lon")),
}
"""Of a table without a header: the least number of columns, and their fields."""
_UNNAMED = (1, ("column_1", "column_2"))
"""Further columns are named likewise."""
POINT = ("lat", "lon", "lat_lon", "lon_lat")
PUBLIC_FIELDS = (
    *("user_id", "handle", "name", "post_id", "text", "created_at", "lang", "location", "bio", "time_zone"),
    *("followers", "following", "protected", *POINT, "source_id", "target_id", "kind", "count"),
)


def names_of(kind: str, *more: str) -> Names:
    return plain_names(*_GROUPS[kind], *more)


class Reading(Struct, frozen=True):
    """What the user said of an input."""

    option: str | None = None
    """Such as "homes". None where it is to be recognised, and "dump" to pass over its tables."""
    fields: tuple[tuple[str, str], ...] = ()
    """Each field that was named, with its column. An empty name means that no column gives it."""
    encoding: str | None = None
    is_strict: bool = True
    """It must have the columns that `fields` name. They may instead have been meant for another table."""

    def wanted(self) -> Wanted:
        names = names_of(self.option) if self.option else names_of("posts", "edge")
        unsure = plain_names("unsure")
        ids = () if self.option == "edges" else (*unsure["author"], *unsure["id"])
        least, order = _ORDERS.get(self.option or "", _UNNAMED if self.kind_by_order() else (0, ()))
        keys = keys_in(*names.values(), ids, (name for _, name in self.fields if re.search(r"[^\d+]", name)))
        return Wanted(keys, order[:least], order, expects_header=not self.option)

    def kind_by_order(self) -> str | None:
        """What it holds if it has no header. Without an option, that takes fields named only by numbers."""
        named = {field: name for field, name in self.fields if name}
        if self.option or not re.fullmatch(r"[\d+]+", "".join(named.values())):
            return self.option
        return "edges" if "source_id" in named else "posts" if named.keys() & {"text", *POINT} else "profiles"


def make_reading(fields: Mapping[str, str] | None, encoding: str | None) -> Reading:
    for field in fields or ():
        if field not in PUBLIC_FIELDS:
            likely = get_close_matches(str(field), PUBLIC_FIELDS, 1)
            hint = f" (did you mean {likely[0]}?)" if likely else ""
            raise UsageError(f"There is no field '{field}'{hint}: the fields are {', '.join(PUBLIC_FIELDS)}.")
    named = {field: "" if column is None else str(column) for field, column in (fields or {}).items()}
    return Reading(None, tuple(sorted(named.items())), check_encoding(encoding))


class Summary(NamedTuple):
    """How a table was read."""

    layout: str
    kind: str
    """What its rows are, such as "posts"."""
    columns: dict[str, str]
    """The column of each field."""
    unused: dict[str, str]
    """Columns that look useful, each with the option that would use it."""
    notes: list[str]
    passed_over: Mapping[str, str] = {}
    """All unused columns of times, points or places, each with which it holds."""
    encoding: str = ""
    """That which it was found to have, if not UTF-8."""

    def joined(self, other: "Summary") -> "Summary":
        """With that of another block of the same table."""
        notes = list(dict.fromkeys(self.notes + other.notes))
        return self._replace(
            columns=self.columns | other.columns, unused=self.unused | other.unused, notes=notes
        )
