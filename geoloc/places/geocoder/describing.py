"""Between the geocoder's numbered places and the fields that users see."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geoloc.arrays import Bools, Ints
from geoloc.places import boundaries
from geoloc.places.gazetteer import SOURCES, gazetteer
from geoloc.places.geocoder.choice import Answers
from geoloc.places.geocoder.kinds import Level
from geoloc.places.geocoder.names import names
from geoloc.places.store import Arrays, Index, Strings, pack_strings

# The fields after `text`, in order, with their pandas types.
PLACE_FIELDS = {
    "kind": "str",
    "name": "str",
    "geonames_id": "Int64",
    "country": "str",
    "iso_code": "str",
    "admin1": "str",
    "lat": "float64",
    "lon": "float64",
    "confidence": "float64",
    "alternatives": "str",
    "is_point": "bool",
    "county": "str",
    "metro": "str",
    "region_name": "str",
}
Columns = dict[str, NDArray[Any]]
# By level, with the last for no place. Only running text gives a county.
_KINDS = np.array(["city", "county", "region", "country", "none"], object)
_AREA_LEVELS = ("county", "metro")


@dataclass(frozen=True)
class Results:
    """The answers to a batch of texts, and which texts held coordinates."""

    answers: Answers
    is_point: Bools

    def columns(self) -> Columns:
        """The values of `PLACE_FIELDS`, with None for a missing one."""
        answers = self.answers
        columns = describe(answers.place) | {
            "confidence": _or_none(answers.confidence, answers.place >= 0),
            "alternatives": list_alternatives(answers.alternatives),
            "is_point": self.is_point,
        }
        return {field: columns[field] for field in PLACE_FIELDS}


def describe(places: Ints) -> Columns:
    """The fields that depend on the place alone. Place -1 is none."""
    index, towns = names(), gazetteer()
    distinct, row = np.unique(places, return_inverse=True)
    level = np.where(distinct < 0, -1, index.level[distinct])
    town, county, region, country = (np.where(distinct < 0, -1, index.area(distinct, at)) for at in Level)
    is_level = [level == each for each in Level]
    region_name = towns.region_name.take(region)
    county_name = towns.county_name.take(np.where(level == Level.COUNTY, county, -1))
    own_names = [towns.name.take(town), county_name, region_name, towns.country_name.take(country)]
    ids = [towns.geonames_id[town], towns.county_geonames_id[county]]
    ids += [towns.region_geonames_id[region], towns.country_geonames_id[country]]
    geonames_id = np.select(is_level, ids)
    columns = {
        "kind": _KINDS[level],
        "name": _or_none(np.select(is_level, own_names), distinct >= 0),
        "geonames_id": _or_none(geonames_id, geonames_id > 0),
        "country": towns.country_code.take(country),
        "iso_code": towns.region_iso_code[region],
        "admin1": towns.region_code.take(region),
        "lat": _or_none(index.lat[distinct], distinct >= 0),
        "lon": _or_none(index.lon[distinct], distinct >= 0),
        "region_name": region_name,
    }
    if (is_county := level == Level.COUNTY).any():
        # A county has the codes of its largest town.
        counties, largest = np.unique(towns.county, return_index=True)
        town[is_county] = largest[np.searchsorted(counties, county[is_county])]
    for area in _AREA_LEVELS:
        columns[area] = Strings(_areas(), f"{area}_code").take(boundaries.look_up(_areas()[area], town))
    return {field: values[row] for field, values in columns.items()}


def _or_none(values: NDArray[Any], is_known: Bools) -> NDArray[np.object_]:
    objects = values.astype(object)
    objects[~is_known] = None
    return objects


def list_alternatives(places: Ints) -> NDArray[np.object_]:
    """Each row's places as "Name, admin1, country (GeoNames id); ...", or None. Rows are padded with -1."""
    distinct, at = np.unique(places, return_inverse=True)
    described = describe(distinct)
    fields = (described[field].tolist() for field in ("kind", "name", "admin1", "country", "geonames_id"))
    labels = [
        f"{', '.join(filter(None, (name, kind == 'city' and admin1, country)))} ({geonames_id})"
        for kind, name, admin1, country, geonames_id in zip(*fields, strict=True)
    ]
    table = np.array(labels, object)[at.reshape(places.shape)]
    listed = _or_none(table[:, 0], places[:, 0] >= 0)
    for column in range(1, places.shape[1]):
        more = places[:, column] >= 0
        listed[more] += "; " + table[more, column]
    return listed


@cache
def _areas() -> Index:
    """Each town's county and metro area. Reading them from `boundaries` would take longer than one string."""
    data = (boundaries.US_COUNTIES, boundaries.TOWN_AREAS, boundaries.STAND_INS)
    return Index("areas", (*SOURCES, *data, Path(boundaries.__file__)), _build_areas)


def _build_areas() -> Arrays:
    arrays: Columns = {}
    for level in _AREA_LEVELS:
        areas = boundaries.boundaries(level)
        arrays |= {level: areas.of_town, **pack_strings(f"{level}_code", (code or "" for code in areas.code))}
    return arrays


def find_geonames_id(geonames_id: int) -> int:
    """The town, region or country with this id, or -1."""
    towns, index = gazetteer(), names()
    for level, ids in ((Level.REGION, towns.region_geonames_id), (Level.COUNTRY, towns.country_geonames_id)):
        if geonames_id and len(found := np.flatnonzero(ids == geonames_id)):
            return int(index.level_start[level] + found[0])
    return int(towns.find(geonames_id))


def find_code(code: str) -> int:
    """The country or region with a GeoNames code such as "CA" or "US.CA", or -1."""
    return _areas_by_code().get(code.strip().upper().replace("-", "."), -1)


@cache
def _areas_by_code() -> dict[str, int]:
    index = names()
    areas = np.arange(index.level_start[Level.REGION], len(index.level))
    fields = (describe(areas)[field] for field in ("kind", "country", "admin1"))
    return {
        f"{country}.{admin1}" if kind == "region" else country: area
        for area, kind, country, admin1 in zip(areas.tolist(), *fields, strict=True)
    }
