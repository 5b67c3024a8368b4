"""Adding each author's place to their rows, and keeping count of who was placed."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from geoloc.arrays import Ints
from geoloc.study.file import Study
from geoloc.study.ids import NOBODY
from geoloc.study.places import place_finder

log = logging.getLogger(__name__)

PREFIX = "home_"
_FINEST_FIRST = {
    "town": "town",
    "county": "county",
    "metro": "metro",
    "admin1": "region",
    "country": "country",
}
RUNS_AS_A_FORMULA = (
    r"\s*[=＝＋－]|[\t\r]|\s*[+\-](?s:.*)[^\d\s.,:-]|\s*[+\-][\d\s.]*\d[+\-]|\s*[@＠](?s:.*)[(|]"
)
"""Cells should come back unchanged, so two harmless kinds are spared: lists of numbers, such as a point, and
replies, which start with @ and call nothing without a bracket or a bar."""


def all_columns(headers: Iterable[Sequence[str]]) -> list[str]:
    """In the order of their first appearance. A name that one header repeats is repeated."""
    return [name for name, _ in dict.fromkeys(each for header in headers for each in _numbered(header))]


def _numbered(header: Iterable[str]) -> list[tuple[str, int]]:
    seen = defaultdict[str, Iterator[int]](count)
    return [(name, next(seen[name])) for name in header]


class HomeColumns:
    """Gives every part of the rows the same columns: all the inputs' own, and then those of `user_places`."""

    def __init__(self, study: Study, own_columns: Sequence[str]) -> None:
        self._places_of, self._own = place_finder(study), list(own_columns)
        added = self._places_of(np.empty(0, np.int64)).add_prefix(PREFIX).columns
        self._renamed = {name: f"input_{name}" for name in added if name in self._own}
        if self._renamed:
            name, new = next(iter(self._renamed.items()))
            log.warning(f"The input has columns such as {name} already, which come back as {new}.")
        self.rows = 0
        self._authors: set[int] = {NOBODY}
        self._levels, self._sources = Counter[str](), Counter[str]()

    def add(self, cells: pd.DataFrame, users: Ints) -> pd.DataFrame:
        """`users` has the key of each row's author."""
        places = self._places_of(users)
        keys, first = np.unique(users, return_index=True)
        self._count(places.take(first[np.array([key not in self._authors for key in keys.tolist()], bool)]))
        self._authors.update(keys.tolist())
        self.rows += len(cells)
        if list(cells.columns) != self._own:
            position = {column: at for at, column in enumerate(_numbered(cells.columns))}
            empty = pd.Series(None, cells.index, "str")
            columns = [
                cells.iloc[:, position[each]] if each in position else empty for each in _numbered(self._own)
            ]
            cells = pd.concat(columns, axis="columns").set_axis(self._own, axis="columns")
        homes = places.add_prefix(PREFIX).set_axis(cells.index)
        return pd.concat([cells.rename(columns=self._renamed), homes], axis="columns")

    def at_least_a_header(self, parts: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        yield from parts
        if not self.rows:
            yield self.add(pd.DataFrame(columns=self._own), np.empty(0, np.int64))

    def _count(self, places: pd.DataFrame) -> None:
        named = places[list(_FINEST_FIRST)].notna()
        placed = named.any(axis="columns")
        self._levels.update(named[placed].idxmax(axis="columns").map(_FINEST_FIRST).value_counts().to_dict())
        self._sources.update(places["source"][placed].value_counts().to_dict())

    def summary(self) -> dict[str, Any]:
        """`levels` counts each placed author once, at the finest level that they have."""
        return {
            "rows": self.rows,
            "authors": len(self._authors) - 1,
            "placed": self._levels.total(),
            "levels": {level: self._levels[level] for level in _FINEST_FIRST.values() if self._levels[level]},
            "sources": dict(self._sources.most_common()),
        }
