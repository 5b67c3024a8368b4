"""The study's users by area, as the report's sections share them."""

from functools import cache, cached_property

import numpy as np
import pandas as pd

from geoloc.arrays import Floats
from geoloc.errors import NotEnoughDataError
from geoloc.features.residents import own_population
from geoloc.places.boundaries import boundaries
from geoloc.reporting.areas.counts import AreaCounts
from geoloc.reporting.figures.views import ONE_COUNTRY_SHARE

PLURALS = {
    "town": "towns",
    "county": "counties",
    "metro": "metro areas",
    "region": "regions",
    "country": "countries",
}


def share_to_move(gaps: pd.Series) -> float:
    """The share of users who would have to change area to close these gaps between two sets of shares.

    The areas that are too small to show count as one, so the true figure is at least this.
    """
    return float(gaps.abs().sum() + abs(gaps.sum())) / 2


class Sample:
    def __init__(self, counts: AreaCounts, min_confidence: float | None) -> None:
        self.counts, self.min_confidence, self.table = counts, min_confidence, cache(self._table)

    def _table(self, level: str, min_confidence: float | None) -> pd.DataFrame:
        """The rows that `export` would write, the most users first, with each one's `area`: -1 for a pool."""
        try:
            published = self.counts.table(level, min_confidence)
        except NotEnoughDataError:
            return pd.DataFrame({"name": [], "users": np.zeros(0), "area": np.zeros(0, int)})
        table = published.table.assign(area=published.area).astype({"users": float})
        return table.sort_values("users", ascending=False, kind="stable")

    def areas(self, level: str) -> pd.DataFrame:
        """The rows that stand for one area each."""
        table = self.table(level, self.min_confidence)
        return table[table["area"] >= 0]

    def total(self, level: str) -> float:
        return float(self.table(level, self.min_confidence)["users"].sum())

    @cached_property
    def country(self) -> int:
        """The country that nearly all users are in, or -1."""
        largest = self.areas("country").head(1)
        is_one = largest["users"].sum() >= ONE_COUNTRY_SHARE * self.total("country") > 0
        return int(largest["area"].iloc[0]) if is_one else -1

    @property
    def level(self) -> str:
        """The level at which to describe the whole study."""
        return "region" if self.country >= 0 else "country"

    @cached_property
    def people(self) -> Floats:
        """The population of each area of `level`. It is 0 outside the study's country, if it has one."""
        areas = boundaries(self.level)
        people = (
            areas.population if self.has_census else np.bincount(areas.of_town, own_population(), len(areas))
        )
        return np.where((self.country < 0) | (areas.country == self.country), np.nan_to_num(people), 0)

    @cached_property
    def has_census(self) -> bool:
        """Whether `people` are whole populations. Otherwise they are those of the gazetteer's towns."""
        regions = boundaries("region")
        return self.country < 0 or bool((regions.population[regions.country == self.country] > 0).any())
