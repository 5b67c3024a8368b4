"""What each row of a table is called, and where to mark it on a map."""

from functools import lru_cache

import numpy as np
import pandas as pd

from geoloc.arrays import Floats, Ints
from geoloc.features.residents import own_population
from geoloc.places.boundaries import Areas, boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import lat_lon_of, unit_vectors
from geoloc.reporting.areas.rows import AreaRows
from geoloc.schemas.pooling import OTHER

OWN_CODE = "area_id"
"""The column for the codes of a researcher's own areas."""


def describe_rows(areas: Areas | None, rows: AreaRows) -> pd.DataFrame:
    """Names, codes, a point and a population. Without `areas`, the rows are towns."""
    towns, area = gazetteer(), rows.area
    level, named = "town" if areas is None else areas.level, area >= 0
    if areas is None:
        name, ids, population = towns.name.take(area), towns.geonames_id, towns.population * 1.0
        lat, lon = towns.lat[area], towns.lon[area]
    else:
        name, ids, population = areas.name[area], areas.geonames_id, areas.population
        lat, lon = lat_lon_of(centres(areas)[area])
    table = pd.DataFrame({"name": pd.Series(name, dtype="str").where(named, OTHER)})
    if level != "area":
        table["geonames_id"] = _positive(ids[area], named)
        table["country"] = _text(boundaries("country").code, rows.country)
    if level in ("town", "county", "region"):
        table["iso_code"] = _text(boundaries("region").iso_code, rows.region)
        if areas is not None:  # A county that has a code of its own, as in France, goes by that.
            table["iso_code"] = _text(areas.iso_code, area).fillna(table["iso_code"])
        table["admin1"] = _text(boundaries("region").code, rows.region)
    if level in ("town", "county"):
        table["region_name"] = _text(boundaries("region").name, rows.region)
    if areas is not None and level in ("county", "metro", "area"):
        table[OWN_CODE if level == "area" else level] = _text(areas.code, area)
    table["lat"], table["lon"] = (np.where(named, values.round(5), np.nan) for values in (lat, lon))
    return table.assign(pooled=~named, population=_positive(population[area], named))


@lru_cache(8)
def centres(areas: Areas) -> Floats:
    """Each area's centre of population as a unit vector. It says nothing of the study's users."""
    weighted = gazetteer().vectors.T * own_population()
    sums = np.stack([np.bincount(areas.of_town + 1, axis, len(areas) + 1)[1:] for axis in weighted], axis=1)
    townless = np.flatnonzero(~sums.any(axis=1))
    if len(townless) and areas.level in ("county", "area"):
        import shapely

        points = shapely.point_on_surface(areas.polygons[townless])
        sums[townless] = unit_vectors(shapely.get_y(points), shapely.get_x(points))
    return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12))


def _text(values: np.ndarray, positions: Ints) -> pd.Series:
    return pd.Series(values[positions], dtype="str").where(positions >= 0)


def _positive(values: np.ndarray, named: np.ndarray) -> pd.Series:
    return pd.Series(np.where(named & (values > 0), np.rint(values), np.nan)).astype("Int64")
