"""Building the gazetteer's arrays from GeoNames."""

import msgspec
import numpy as np
from scipy.spatial import KDTree

from geoloc.arrays import Floats, Ints
from geoloc.places import sources
from geoloc.places.geometry import miles_to_chord, unit_vectors, vector_miles
from geoloc.places.store import Arrays, pack_strings
from geoloc.progress import progress

# GeoNames lists neighbourhoods as towns, and this extract does not say which they are.
_PARENT_PEOPLE = 100_000
_MAX_REACH_MILES = 12.0
_CORE_PEOPLE_PER_SQUARE_MILE = 40_000
_EDGE_PEOPLE_PER_SQUARE_MILE = 3_000
# A municipality has its name in many languages; a neighbourhood seldom has.
_MUNICIPALITY_NAMES = 8
_MIN_DOUBLE_PEOPLE, _DOUBLE_NAMES = 25_000, 5
_DOUBLE_RATIOS = (0.94, 1.16)
# A guess at how many such neighbourhoods make up a town.
_PARTS_OF_A_TOWN = 10
_BOROUGHS = ("US.NY.005", "US.NY.047", "US.NY.061", "US.NY.081", "US.NY.085")


class Town(msgspec.Struct, gc=False):
    geonameid: int
    name: str
    latitude: float
    longitude: float
    countrycode: str
    population: int
    admin1code: str
    alternatenames: list[str]


def read_towns() -> list[Town]:
    """Every town, in the gazetteer's order: the most populous first."""
    towns = list(msgspec.json.decode(sources.TOWNS.read_bytes(), type=dict[str, Town]).values())
    for double in _doubles([town for town in towns if town.population >= _MIN_DOUBLE_PEOPLE]):
        double.population //= _PARTS_OF_A_TOWN
    return sorted(towns, key=lambda town: (-town.population, town.geonameid))


def _doubles(towns: list[Town]) -> list[Town]:
    """Neighbourhoods to which GeoNames gives the people of their whole town, as it does New South Memphis."""
    vectors = unit_vectors([town.latitude for town in towns], [town.longitude for town in towns])
    doubles = {}
    for pair in KDTree(vectors).query_pairs(miles_to_chord(_MAX_REACH_MILES)):
        town, part = sorted((towns[at] for at in pair), key=lambda each: len(each.name))
        is_alike = _DOUBLE_RATIOS[0] < part.population / town.population < _DOUBLE_RATIOS[1]
        is_obscure = len(part.alternatenames) < _DOUBLE_NAMES <= len(town.alternatenames)
        if is_alike and is_obscure and part.name != town.name and f" {town.name} " in f" {part.name} ":
            doubles[part.geonameid] = part
    return list(doubles.values())


def build() -> Arrays:
    """The arrays of towns, regions, countries and counties."""
    with progress("Indexing towns (first use only)", total=3) as advance:
        towns = read_towns()
        advance(1)
        areas = {row[0]: row for row in sources.read_rows(sources.AREAS)}
        countries = msgspec.json.decode(sources.COUNTRIES.read_bytes())
        country_numbers = {code: at for at, code in enumerate(sorted(countries))}
        regions, region = np.unique([f"{t.countrycode}.{t.admin1code}" for t in towns], return_inverse=True)
        region_rows = [areas.get(code, [code, "0", ""]) for code in regions.tolist()]
        counties = [row for code, row in areas.items() if code.count(".") == 2]
        county_of = {int(town): at for at, row in enumerate(counties) for town in row[3].split()}
        lat, lon = np.array([(t.latitude, t.longitude) for t in towns]).T.copy()
        vectors = unit_vectors(lat, lon)
        population = np.array([t.population for t in towns], np.int64)
        listed = np.array([county_of.get(t.geonameid, -1) for t in towns], np.int32)
        in_us = np.array([t.countrycode == "US" for t in towns])
        county = _fill_counties(listed, region, vectors, np.unique(region[in_us]))
        advance(1)
        boroughs = [at for at, row in enumerate(counties) if row[0] in _BOROUGHS]
        in_new_york = np.isin(county, boroughs)
        is_obscure = np.array([len(t.alternatenames) < _MUNICIPALITY_NAMES for t in towns]) | in_new_york
        parent = _parents(vectors, population, region, np.where(in_new_york, boroughs[0], county), is_obscure)
        return {
            "geonames_id": np.array([t.geonameid for t in towns], np.int64),
            "lat": lat,
            "lon": lon,
            "vectors": vectors,
            "population": population,
            "region": region.astype(np.int32),
            "country": np.array([country_numbers[t.countrycode] for t in towns], np.int32),
            "county": county,
            "parent": parent,
            "region_geonames_id": np.array([int(row[1]) for row in region_rows]),
            "country_geonames_id": np.array([countries[code]["geonameid"] for code in country_numbers]),
            "county_geonames_id": np.array([int(row[1]) for row in counties]),
            **pack_strings("name", (t.name for t in towns)),
            **pack_strings("region_code", (row[0].partition(".")[2] for row in region_rows)),
            **pack_strings("region_name", (row[2] for row in region_rows)),
            **pack_strings("country_code", country_numbers),
            **pack_strings("country_name", (countries[code]["name"].strip() for code in country_numbers)),
            **pack_strings("county_code", _county_codes([row[0] for row in counties])),
            **pack_strings("county_name", (row[2] for row in counties)),
        }


def _county_codes(geonames_codes: list[str]) -> list[str]:
    """FIPS codes in the United States, and GeoNames' second-level codes elsewhere."""
    fips = {f"US.{c['state']}": c["fips"][:2] for c in msgspec.json.decode(sources.US_COUNTIES.read_bytes())}
    return [fips.get(region, "") + own for region, _, own in (c.rpartition(".") for c in geonames_codes)]


def _fill_counties(county: Ints, region: Ints, vectors: Floats, regions: Ints) -> Ints:
    """Give each town of `regions` that lacks a county that of its nearest neighbour in the region."""
    county = county.copy()
    for one in regions:
        known, unknown = (np.flatnonzero((region == one) & side) for side in (county >= 0, county < 0))
        if len(known) and len(unknown):
            county[unknown] = county[known[KDTree(vectors[known]).query(vectors[unknown])[1]]]
    return county


def _parents(vectors: Floats, population: Ints, region: Ints, county: Ints, is_obscure: Ints) -> Ints:
    """For each town, the larger town of which it is a district, or itself.

    A district lies in its parent's region and county. It is much smaller and in the parent's core, or else
    obscure and within the area that its parent's people would cover at a suburban density.
    """
    everyone = np.arange(len(population), dtype=np.int32)
    parent, pull = everyone.copy(), np.zeros(len(population))
    tree = KDTree(vectors, balanced_tree=False)
    for big in np.flatnonzero(population >= _PARENT_PEOPLE):
        if parent[big] != big:
            continue
        densities = np.array([_CORE_PEOPLE_PER_SQUARE_MILE, _EDGE_PEOPLE_PER_SQUARE_MILE])
        core, edge = np.minimum(np.sqrt(population[big] / densities / np.pi), _MAX_REACH_MILES)
        near = np.array(tree.query_ball_point(vectors[big], miles_to_chord(edge)))
        miles = vector_miles(vectors[near], vectors[big])
        attraction = population[big] / (1 + miles) ** 2
        unknown_county = (county[near] < 0) | (county[big] < 0)
        same_county = (county[near] == county[big]) & ~unknown_county
        is_central = (population[near] * 2 <= population[big]) & (miles <= core / np.where(same_county, 1, 2))
        inside = (
            (near > big)
            & (region[near] == region[big])
            & (same_county | unknown_county)
            & (is_central | is_obscure[near])
            & (attraction > pull[near])
        )
        parent[near[inside]], pull[near[inside]] = big, attraction[inside]
    return parent
