"""The declarations in layouts.toml: which column holds which field, in the tables that other tools write."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal

import msgspec
from msgspec import Struct


class Column(Struct, frozen=True, forbid_unknown_fields=True):
    """Where a field's values are."""

    column: str
    pattern: str | None = None
    """The value is the first group of this regular expression."""
    where: str | None = None
    equals: str = ""
    """Only rows count in which the column `where` has this value, in any letter case."""
    then: tuple[str, ...] = ()
    """Columns whose text continues it, as a time continues a date, and a state a town."""

    @property
    def parts(self) -> tuple[str, ...]:
        return self.column, *self.then


Fields = dict[str, tuple[Column, ...]]
"""The columns that give each field. The first that has a value in a row counts."""


def supplied(fields: Fields) -> Fields:
    """Without those that no column gives."""
    return {name: columns for name, columns in fields.items() if columns}


class Layout(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    marks: tuple[str, ...] = ()
    fields: Fields = {}
    kind: Literal["posts", "profiles"] = "posts"
    originals: tuple[str, ...] = ()
    """Prefixes under which the same fields describe a post that the row reposts or quotes."""
    ignored: tuple[str, ...] = ()
    """Columns that are not what their plain names suggest."""
    refusal: str = ""
    """Why such a table is not read, unless an option says what it holds. It continues the table's name."""
    is_platform_json: bool = False
    """Its columns are the keys of a platform's own JSON, and as JSON it goes to that platform's reader."""
    escaped: bool = True
    """Texts have X's `&amp;`, `&lt;` and `&gt;`."""
    escaped_line_breaks: bool = False
    points_may_be_places: bool = False
    """In a row with a place tag, the point may be just somewhere on that place's box."""


PLAIN = Layout("plain column names")


@cache
def layouts() -> list[Layout]:
    declared = tomllib.loads((files(__package__) / "layouts.toml").read_text("utf-8"))
    return [_layout(name, **declaration) for name, declaration in declared.items()]


def _layout(name: str, fields: dict[str, Any] | None = None, **rest: Any) -> Layout:
    listed = {field: each if isinstance(each, list) else [each] for field, each in (fields or {}).items()}
    columns = {
        field: [{"column": one} if isinstance(one, str) else one for one in each]
        for field, each in listed.items()
    }
    return msgspec.convert({"name": name, "fields": columns, **rest}, Layout)


@lru_cache(1 << 12)
def spelling(name: str) -> str:
    """A column's name without its case and punctuation, but with the dots that say what lies in what."""
    return re.sub(r"[^\w.]|_", "", name[:200].casefold().replace("/", "."))


def layout_of(names: Iterable[str]) -> Layout:
    """From a table's columns, and the dotted names of what lies inside them."""
    present = set(map(spelling, names))
    return next((each for each in layouts() if present.issuperset(map(spelling, each.marks))), PLAIN)
