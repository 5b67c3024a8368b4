"""GeoNames' towns of 500 people and more, with their counties, regions and countries."""

from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geoloc.arrays import Floats, Ints
from geoloc.iso_codes import iso_codes
from geoloc.places import sources
from geoloc.places.geometry import unit_vectors
from geoloc.places.store import Arrays, Index, Strings

if TYPE_CHECKING:
    import pandas as pd

SOURCES = (
    sources.TOWNS,
    sources.COUNTRIES,
    sources.AREAS,
    Path(__file__).with_name("gazetteer_build.py"),
)
# Below this many points, trying every town for each is quicker than importing SciPy for a tree.
_FEW_POINTS = 20


class Gazetteer:
    """A town is a position in these read-only arrays, which run from the most populous to the least.

    `region`, `country` and `county` number each town's areas (a county of -1 is unknown), and the `region_`,
    `country_` and `county_` lists describe them. `parent` is the town that it is a district of, or itself.
    """

    def __init__(self, index: Index) -> None:
        self.geonames_id: Ints = index["geonames_id"]
        self.lat: Floats = index["lat"]
        self.lon: Floats = index["lon"]
        self.vectors: Floats = index["vectors"]
        self.population: Ints = index["population"]
        self.region: Ints = index["region"]
        self.country: Ints = index["country"]
        self.county: Ints = index["county"]
        self.parent: Ints = index["parent"]
        self.name = Strings(index, "name")
        self.region_code = Strings(index, "region_code")
        self.region_name = Strings(index, "region_name")
        self.region_geonames_id: Ints = index["region_geonames_id"]
        self.country_code = Strings(index, "country_code")
        self.country_name = Strings(index, "country_name")
        self.country_geonames_id: Ints = index["country_geonames_id"]
        self.county_code = Strings(index, "county_code")
        self.county_name = Strings(index, "county_name")
        self.county_geonames_id: Ints = index["county_geonames_id"]

    def __len__(self) -> int:
        return len(self.lat)

    @cached_property
    def region_iso_code(self) -> NDArray[np.object_]:
        """Each region's ISO 3166-2 code, or None. A last None stands for region -1."""
        country = np.zeros(len(self.region_code), int)
        country[self.region] = self.country
        keys = (f"{self.country_code[its]}.{self.region_code[at]}" for at, its in enumerate(country.tolist()))
        return np.array([*map(iso_codes().get, keys), None], object)

    def nearest(self, lat: ArrayLike, lon: ArrayLike) -> Ints:
        """The nearest town to each point, be it only a neighbourhood. -1 for a missing point."""
        points = unit_vectors(np.asarray(lat, float), np.asarray(lon, float))
        known = np.isfinite(points).all(axis=-1)
        towns = np.full(known.shape, -1)
        points = points[known]
        if len(points) < _FEW_POINTS and "_tree" not in vars(self):
            # Not by BLAS, whose threads would spin for far longer than the sums take.
            towns[known] = [np.einsum("ij,j", self.vectors, point).argmax() for point in points]
        else:
            tree, planted = self._tree
            towns[known] = planted[tree.query(points, workers=-1 if len(points) > 10_000 else 1)[1]]
        return towns

    def town_at(self, lat: ArrayLike, lon: ArrayLike) -> Ints:
        """The town that each point belongs to: Chicago rather than Lincoln Park. -1 for a missing point."""
        towns = self.nearest(lat, lon)
        return np.where(towns < 0, towns, self.parent[towns])

    def find(self, geonames_ids: ArrayLike) -> Ints:
        """The town with each id, or -1."""
        order, ids = self._by_id
        at = np.minimum(np.searchsorted(ids, geonames_ids), len(ids) - 1)
        return np.where(ids[at] == geonames_ids, order[at], -1)

    def describe(self, towns: ArrayLike) -> "pd.DataFrame":
        """A row for each town, with its region and country. The row of town -1 is empty."""
        import pandas as pd

        distinct, codes = np.unique(np.asarray(towns, np.int64), return_inverse=True)
        region, country = self.region[distinct], self.country[distinct]
        table = pd.DataFrame(
            {
                "name": _text(self.name, distinct),
                "geonames_id": self.geonames_id[distinct],
                "country": _text(self.country_code, country),
                "iso_code": pd.Series(self.region_iso_code[region], dtype="str"),
                "admin1": _text(self.region_code, region),
                "lat": self.lat[distinct],
                "lon": self.lon[distinct],
                "population": self.population[distinct],
                "region_name": _text(self.region_name, region),
                "country_name": _text(self.country_name, country),
            }
        )
        if (distinct < 0).any():
            table = table.astype({"geonames_id": "Int64", "population": "Int64"})[distinct >= 0]
        return table.reindex(codes).reset_index(drop=True)

    @cached_property
    def _tree(self) -> tuple[Any, Ints]:
        from scipy.spatial import KDTree

        # Of towns that share a point, only the most populous is planted, as `argmax` would choose.
        planted = np.unique(self.lat + 1j * self.lon, return_index=True)[1]
        return KDTree(self.vectors[planted], balanced_tree=False), planted

    @cached_property
    def _by_id(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.geonames_id)
        return order, self.geonames_id[order]


def _text(strings: Strings, positions: Ints) -> "pd.Series":
    import pandas as pd

    return pd.Series(strings.take(positions), dtype="str")


def _build() -> Arrays:
    from geoloc.places.gazetteer_build import build

    return build()


@cache
def gazetteer() -> Gazetteer:
    """The gazetteer, mapped from its index."""
    return Gazetteer(Index("towns", SOURCES, _build))


@cache
def town_vectors() -> Floats:
    """Each town's unit vector, in the single precision that the kernels take."""
    return gazetteer().vectors.astype(np.float32)
