"""The rows of a table: the areas that are large enough, and pools of the others."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from geoloc.arrays import Bools, Floats, Ints, examples_of
from geoloc.places.boundaries import Areas
from geoloc.places.gazetteer import gazetteer
from geoloc.reporting.areas.disclosure import Disclosure

_MOST_AREAS = 2**20
"""Enough to number every town, so that a row's area, region and country fit in one integer."""
_OWN_STEPS = {"region": 1, "country": 2}
"""At these levels, so many steps of pooling would leave an area by itself."""


@dataclass(frozen=True)
class AreaRows:
    """A pool has the area -1. It has a region or a country if all that it holds lies in one."""

    area: Ints
    region: Ints
    country: Ints
    level: str = "town"

    @classmethod
    def of(cls, areas: Areas | None) -> Self:
        """A row for each of `areas`, or else for each town."""
        source = gazetteer() if areas is None else areas
        return cls(np.arange(len(source)), source.region, source.country, areas.level if areas else "town")

    def __len__(self) -> int:
        return len(self.area)

    def with_pools_for(self, small: Bools) -> tuple["AreaRows", Ints]:
        """These rows with the `small` ones pooled by region, and the row that each has gone into."""
        return replace(self, area=np.where(small, -1, self.area))._distinct()

    def pooled(
        self, users_in: Callable[[Ints, int], Floats], disclosure: Disclosure
    ) -> tuple["AreaRows", Ints, Floats]:
        """The rows that can be published, the one that each of these goes into or -1, and their noisy users.

        Small areas join those of their region, small pools those of their country, and then all the rest.
        `users_in(group, groups)` counts the users of each group, were these rows grouped so.
        """
        rows = AreaRows(self.area.copy(), self.region.copy(), self.country.copy())
        users = np.full(len(self), np.nan)
        for step, column in enumerate([rows.area, rows.region, rows.country, np.zeros(len(self), int)]):
            # Each count is drawn once: the one that decides on a row is the one that is published.
            tried = np.isnan(users) & (column >= 0)
            if tried.any() and not 0 < step <= _OWN_STEPS.get(self.level, 0):
                groups, group = rows._distinct()
                users[tried] = disclosure.about(step).shown(users_in(group, len(groups)))[group[tried]]
            column[np.isnan(users)] = -1
        kept, row = np.flatnonzero(~np.isnan(users)), np.full(len(self), -1)
        published, row[kept] = AreaRows(rows.area[kept], rows.region[kept], rows.country[kept])._distinct()
        return published, row, users[kept][np.unique(row[kept], return_index=True)[1]]

    def _distinct(self) -> tuple["AreaRows", Ints]:
        packed = np.ravel_multi_index((self.area + 1, self.region + 1, self.country + 1), [_MOST_AREAS] * 3)
        row = pd.factorize(packed, sort=True)[0]
        example = examples_of(row)
        return AreaRows(self.area[example], self.region[example], self.country[example], self.level), row
