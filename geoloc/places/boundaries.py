"""Counties, US metro areas, regions and countries: their codes, names, populations, towns and polygons.

The areas of towns are stored, so shapely is imported only for polygons and for the areas of other points.
`scripts.make_boundaries` and `scripts.make_counties` make the data.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from geoloc.arrays import Floats, Ints
from geoloc.iso_codes import iso_codes
from geoloc.places import sources
from geoloc.places.gazetteer import gazetteer
from geoloc.places.store import Strings

if TYPE_CHECKING:
    from geoloc.places.boundary_search import BoundarySearch

LEVELS = ("county", "metro", "region", "country")

US_COUNTIES = sources.DATA / "us_counties.tsv.gz"
COUNTRY_POPULATIONS = sources.DATA / "country_populations.tsv.gz"
TOWN_AREAS = sources.DATA / "town_areas.npz"
STAND_INS = sources.DATA / "stand_in_counties.npz"
COUNTY_POLYGONS = sources.DATA / "county_polygons.npz"
OTHER_COUNTY_POLYGONS = sources.DATA / "other_county_polygons.npz"
REGION_POLYGONS = sources.DATA / "region_polygons.npz"

VINTAGES = {
    "county": "US counties have the Census Bureau's boundaries and FIPS codes of 2016, and its population "
    "estimates for July 2020. Connecticut has since replaced its eight counties by nine planning regions, "
    "and Valdez-Cordova in Alaska (02261) has been split into 02063 and 02066. Other counties are GeoNames' "
    "second-level divisions. Where it gives a town none, the town's city or region stands in for one.",
    "metro": "Metro areas are the Metropolitan Statistical Areas of September 2018 in the 50 states and DC, "
    "with the Census Bureau's population estimates for July 2020. The revision of July 2023 changed some "
    "codes and member counties.",
    "region": "Regions are GeoNames' first-level divisions, with ISO 3166-2 codes. US states have the Census "
    "Bureau's boundaries of 2016 and its population estimates for July 2020. Other boundaries are Natural "
    "Earth's at 1:10 million, and are approximate where GeoNames divides a country more finely.",
    "country": "Countries have ISO 3166 codes and GeoNames' populations. Boundaries are Natural Earth's at "
    "1:10 million, and the Census Bureau's for the US. Disputed land goes with its towns in GeoNames.",
}


@dataclass(frozen=True, eq=False)
class Areas:
    """The areas of one level. An area is a position in these arrays, and -1 stands for none."""

    level: str
    vintage: str
    """Where the boundaries and populations come from, in words that a paper can cite."""
    code: NDArray[np.object_]
    name: NDArray[np.object_]
    population: Floats
    """NaN where it is unknown."""
    geonames_id: Ints
    """0 where there is none."""
    region: Ints
    country: Ints
    """The region and the country that each area lies in."""
    of_town: Ints
    """The area of each town of the gazetteer."""
    _find: Callable[[Floats, Floats], Ints] = field(repr=False)
    _load_polygons: Callable[[], NDArray[Any]] = field(repr=False)

    def __len__(self) -> int:
        return len(self.code)

    def of_towns(self, towns: ArrayLike) -> Ints:
        """The area of each town, and -1 for town -1."""
        return look_up(self.of_town, np.asarray(towns))

    def at(self, lat: ArrayLike, lon: ArrayLike) -> Ints:
        """The area of each point, and -1 for a missing point."""
        lat, lon = np.broadcast_arrays(np.asarray(lat, float), np.asarray(lon, float))
        known = np.isfinite(lat) & np.isfinite(lon)
        areas = np.full(lat.shape, -1, np.int32)
        if known.any():
            areas[known] = self._find(lat[known], lon[known])
        return areas

    @cached_property
    def key(self) -> NDArray[np.object_]:
        """What tells each area from all others of its level, such as US.TX.48453. Codes alone repeat."""
        if self.level not in ("county", "region"):
            return self.code
        level, above = ("region", self.region) if self.level == "county" else ("country", self.country)
        parts = zip(boundaries(level).key[above], self.code, strict=True)
        return np.array([f"{outer}.{code or ''}" for outer, code in parts], object)

    @cached_property
    def iso_code(self) -> NDArray[np.object_]:
        """Each area's own ISO 3166-2 code, or None. Most regions have one, and some countries' counties."""
        codes = iso_codes() if self.level in ("county", "region") else {}
        return np.array([codes.get(key) for key in self.key], object)

    @cached_property
    def polygons(self) -> NDArray[Any]:
        """A shapely geometry for each area, or None. They are wound and cut at 180° as GeoJSON asks."""
        return self._load_polygons()


@cache
def boundaries(level: str) -> Areas:
    """The areas of one of `LEVELS`. Regions and countries have the positions that the gazetteer gives them.

    So have counties. After them come those that only the Census Bureau lists, and then the cities and regions
    that stand in for one, so that every town has a county.
    """
    return {"county": _counties, "metro": _metros, "region": _regions, "country": _countries}[level]()


def look_up(values: Ints, positions: Ints) -> Ints:
    """`values[positions]`, where a position of -1 gives -1."""
    return np.where(positions >= 0, values[positions], -1).astype(np.int32)


class UsCounties(NamedTuple):
    """The Census Bureau's counties, column by column."""

    fips: NDArray[np.object_]
    name: NDArray[np.object_]
    geonames_id: Ints
    population: Floats
    metro_code: NDArray[np.object_]
    metro_name: NDArray[np.object_]
    county: Ints
    region: Ints
    """Positions in `boundaries`."""


@cache
def us_counties() -> UsCounties:
    places = gazetteer()
    columns = np.array(sources.read_rows(US_COUNTIES), object).T
    fips, name, ids, state_ids, population, metro_code, metro_name = columns
    ids = ids.astype(np.int64)
    county = _positions(ids, places.county_geonames_id)
    county[ids == 0] = len(places.county_code) + np.arange(np.count_nonzero(ids == 0))
    region = _positions(state_ids.astype(np.int64), places.region_geonames_id)
    return UsCounties(fips, name, ids, population.astype(float), metro_code, metro_name, county, region)


def _counties() -> Areas:
    places, us = gazetteer(), us_counties()
    added = int(np.count_nonzero(us.geonames_id == 0))
    with np.load(STAND_INS) as stored:
        stand_ins = dict(stored)

    def joined(listed: NDArray[Any], in_us: NDArray[Any], standing_in: NDArray[Any]) -> NDArray[Any]:
        values = np.concatenate([listed, np.zeros(added, listed.dtype), standing_in.astype(listed.dtype)])
        values[us.county] = in_us
        return values

    of_town = places.county.astype(np.int32)
    with np.load(TOWN_AREAS) as stored:
        of_town[places.find(stored["us_towns"])] = us.county[stored["us_county"]]
    of_town[places.find(stand_ins["towns"])] = stand_ins["county"]
    code = joined(_all(places.county_code), us.fips, stand_ins["code"])
    region, population = _containing(of_town, places.region, len(code)), np.full(len(code), np.nan)
    region[us.county], population[us.county] = us.region, us.population
    return _built_in(
        "county",
        code=code,
        name=joined(_all(places.county_name), us.name, stand_ins["name"]),
        population=population,
        geonames_id=joined(places.county_geonames_id, us.geonames_id, stand_ins["geonames_id"]),
        region=region,
        country=look_up(_country_of_regions(), region),
        of_town=of_town,
    )


def _metros() -> Areas:
    us, metro = us_counties(), metro_of_counties()
    members = np.flatnonzero(metro[us.county] >= 0)
    member_of = metro[us.county[members]]
    first = members[np.unique(member_of, return_index=True)[1]]
    return _built_in(
        "metro",
        code=us.metro_code[first],
        name=us.metro_name[first],
        population=np.bincount(member_of, us.population[members]),
        geonames_id=np.zeros(len(first), np.int64),
        region=np.full(len(first), -1, np.int32),
        country=_country_of_regions()[us.region[first]],
        of_town=look_up(metro, boundaries("county").of_town),
    )


@cache
def metro_of_counties() -> Ints:
    """The metro area of each county, or -1. Metro areas are numbered in the order of their codes."""
    us = us_counties()
    metro = np.full(len(boundaries("county")), -1, np.int32)
    # The empty code of a county in no metro area sorts first.
    metro[us.county] = np.unique(us.metro_code.astype(str), return_inverse=True)[1] - 1
    return metro


def _regions() -> Areas:
    places, us = gazetteer(), us_counties()
    regions = len(places.region_code)
    population = np.bincount(us.region, us.population, regions)
    return _built_in(
        "region",
        code=_all(places.region_code),
        name=_all(places.region_name),
        population=np.where(population > 0, population, np.nan),
        geonames_id=places.region_geonames_id,
        region=np.arange(regions, dtype=np.int32),
        country=_country_of_regions(),
        of_town=places.region,
    )


def _countries() -> Areas:
    places = gazetteer()
    codes = _all(places.country_code)
    people = {row[0]: row[1] for row in sources.read_rows(COUNTRY_POPULATIONS)}
    return _built_in(
        "country",
        code=codes,
        name=_all(places.country_name),
        population=np.array([people.get(code, "nan") for code in codes], float),
        geonames_id=places.country_geonames_id,
        region=np.full(len(codes), -1, np.int32),
        country=np.arange(len(codes), dtype=np.int32),
        of_town=places.country,
    )


def _built_in(level: str, **columns: NDArray[Any]) -> Areas:
    find, load_polygons = partial(_areas_at, level), partial(_polygons, level)
    return Areas(level, VINTAGES[level], **columns, _find=find, _load_polygons=load_polygons)


def _areas_at(level: str, lat: Floats, lon: Floats) -> Ints:
    county, region = _search().counties_and_regions(lat, lon)
    if level == "metro":
        return look_up(metro_of_counties(), county)
    return {"county": county, "region": region, "country": _country_of_regions()[region]}[level]


def _polygons(level: str) -> NDArray[Any]:
    """Only counties and the regions outside the US are stored. The rest are made of those."""
    from geoloc.places.polygons import join_polygons, load_polygons

    counties, regions = boundaries("county"), boundaries("region")
    if level == "county":
        # These are only drawn. They are too rough to tell a point's county better than its nearest town does.
        others = load_polygons(OTHER_COUNTY_POLYGONS)
        others |= {f"{key}.{key}": whole for key, whole in zip(regions.key, _region_polygons(), strict=True)}
        pairs = zip(counties.key, _us_county_polygons(), strict=True)
        return np.array([others.get(key, in_us) for key, in_us in pairs], object)
    if level == "metro":
        return join_polygons(_us_county_polygons(), metro_of_counties(), len(boundaries(level)))
    if level == "region":
        states = join_polygons(_us_county_polygons(), counties.region, len(regions))
        return np.where(np.isin(np.arange(len(regions)), us_counties().region), states, _region_polygons())
    return join_polygons(regions.polygons, _country_of_regions(), len(boundaries(level)))


@cache
def _us_county_polygons() -> NDArray[Any]:
    from geoloc.places.polygons import load_polygons

    by_fips, polygons = load_polygons(COUNTY_POLYGONS), np.full(len(boundaries("county")), None, object)
    polygons[us_counties().county] = [by_fips[fips] for fips in us_counties().fips]
    return polygons


@cache
def _region_polygons() -> NDArray[Any]:
    from geoloc.places.polygons import load_polygons

    by_key = load_polygons(REGION_POLYGONS)
    return np.array([by_key.get(key) for key in boundaries("region").key], object)


@cache
def _search() -> "BoundarySearch":
    from geoloc.places.boundary_search import BoundarySearch

    with np.load(TOWN_AREAS) as stored:
        is_misplaced = np.isin(gazetteer().geonames_id, stored["misplaced_towns"])
    counties = boundaries("county")
    return BoundarySearch(
        _us_county_polygons(), _region_polygons, counties.region, counties.of_town, is_misplaced
    )


@cache
def _country_of_regions() -> Ints:
    places = gazetteer()
    return _containing(places.region, places.country, len(places.region_code))


def _containing(small_of_town: Ints, large_of_town: Ints, small_areas: int) -> Ints:
    """The large area that holds the towns of each small one."""
    large = np.full(small_areas + 1, -1, np.int32)
    large[small_of_town] = large_of_town
    return large[:-1]


def _positions(ids: Ints, among: Ints) -> Ints:
    order = np.argsort(among)
    return order[np.searchsorted(among, ids, sorter=order)].astype(np.int32)


def _all(strings: Strings) -> NDArray[np.object_]:
    return strings.take(np.arange(len(strings)))
