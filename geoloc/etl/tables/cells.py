"""Reading a declared column of some rows, also inside the objects that its cells hold."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from geoloc.etl.tables.layouts import Column, spelling
from geoloc.files.json_text import parsed
from geoloc.tables.values import Text, as_text, extracted, is_among, is_missing, matches, without

AN_OBJECT = r"^(\{|\w+\(\w+=)"
"""In JSON's spelling, or as Python prints a dictionary or a class's instance."""
_DEPTH_NAMED = 3


class Cells:
    """A name with dots may reach into a cell."""

    def __init__(self, table: pa.Table) -> None:
        self._table, self.header = table, table.column_names
        self._by_spelling = {spelling(name): name for name in reversed(self.header)}
        self._by_spelling |= {name: name for name in self.header}
        self._texts: dict[str, Text] = {}
        self._objects: dict[str, tuple[list[Any], pa.Array]] = {}
        self.empty = pa.nulls(len(table), pa.string())

    def locate(self, path: str) -> tuple[str, list[str]] | None:
        """The column that holds `path`, and the keys that lead on from its cells."""
        steps = path.split(".")
        for length in range(len(steps), 0, -1):
            start = ".".join(steps[:length])
            if (
                name := self._by_spelling.get(start, self._by_spelling.get(spelling(start) or "?"))
            ) is not None:
                return name, steps[length:]
        return None

    def read(self, column: Column, separator: str = " ") -> Text:
        text = self.at(column.column)
        if column.where:
            text = without(text, ~is_among(pc.utf8_lower(self.at(column.where)), [column.equals]))
        for more in column.then:
            text, rest = (without(each, is_missing(each)) for each in (text, self.at(more)))
            text = pc.coalesce(pc.binary_join_element_wise(text, rest, separator), text, rest)
        return extracted(text, column.pattern) if column.pattern else text

    def at(self, path: str) -> Text:
        if path not in self._texts:
            name, steps = self.locate(path) or (None, [])
            if name is not None and steps:
                objects, positions = self._objects_in(name)
                self._texts[path] = as_text([_inside(each, steps) for each in objects]).take(positions)
            else:
                self._texts[path] = self.empty if name is None else as_text(self._table[name])
        return self._texts[path]

    def _objects_in(self, name: str) -> tuple[list[Any], pa.Array]:
        """The distinct objects and lists of a column, and which of them each row has."""
        if name not in self._objects:
            coded = without(self.at(name), ~matches(self.at(name), rf"{AN_OBJECT}|^\[")).dictionary_encode()
            self._objects[name] = list(map(parsed, coded.dictionary.to_pylist())), coded.indices
        return self._objects[name]

    def paths(self) -> list[str]:
        """The columns' names, but for a column of objects the dotted names of their parts."""
        paths: list[str] = []
        for name in self.header:
            objects = [each for each in self._objects_in(name)[0] if isinstance(each, dict)]
            paths += _paths(name, objects, _DEPTH_NAMED) if objects else [name]
        return paths


def _inside(value: Any, steps: Sequence[str]) -> Any:
    """From a list of objects comes a list. A list of one, such as a profile's web addresses, is that one."""
    for step in steps:
        if isinstance(value, list):
            value = [item[step] for item in value if isinstance(item, dict) and item.get(step) is not None]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return next(iter(value), None) if isinstance(value, list) and len(value) < 2 else value


def _paths(name: str, objects: Sequence[dict[Any, Any]], depth: int) -> Iterator[str]:
    for key in {key: None for each in objects for key in each}:
        if not (inner := [each[key] for each in objects if isinstance(each.get(key), dict)]):
            yield f"{name}.{key}"
        elif depth > 1:
            yield from _paths(f"{name}.{key}", inner, depth - 1)
