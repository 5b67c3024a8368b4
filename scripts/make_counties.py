"""Write the counties outside the US that GeoNames lacks, and the polygons that Natural Earth has for others.

    python -m scripts.make_counties FOLDER

FOLDER is that of `make_boundaries`, which must have run first.
"""

import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from geoloc.places import boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.places.polygons import PolygonFinder
from scripts.make_boundaries import NATURAL_EARTH, matched_to_areas, read_shapes, simplified
from scripts.package_data import save_polygons

CITY_PEOPLE = 100_000
TOLERANCE_DEGREES = 0.008
# Natural Earth draws a country's counties if it tells this share of the towns apart as they do.
MIN_AGREEMENT = 0.85
MIN_COUNTIES_A_REGION = 2


class StandIn(NamedTuple):
    """What takes a county's place for towns that have none. No official code looks like its code."""

    code: str
    name: str
    geonames_id: int


def counties_of_unlisted_towns() -> dict[int, int | StandIn]:
    """A town joins the county of its city or of its own name, where there is one. No other is guessed."""
    places = gazetteer()
    listed = np.flatnonzero(places.county >= 0)
    counties_of_region = defaultdict(set)
    for region, county in zip(places.region[listed].tolist(), places.county[listed].tolist(), strict=True):
        counties_of_region[region].add(county)

    def county_of(town: int) -> int | StandIn:
        region, city, country = places.region[town], places.parent[town], places.country[town]
        if places.county[city] >= 0:
            return int(places.county[city])
        region_name, name = places.region_name[region], places.name[city]
        key = ".".join(filter(None, (places.country_code[country], places.region_code[region])))
        if region_name and not counties_of_region[region]:
            return StandIn(key, region_name, places.region_geonames_id[region])
        # Sydney is not the City of Sydney, as North Sydney shows.
        namesakes = [at for at in counties_of_region[region] if f" {name} " in f" {places.county_name[at]} "]
        if len(namesakes) == 1 and places.county_name[namesakes[0]].startswith(name):
            return namesakes[0]
        if places.population[city] >= CITY_PEOPLE:
            return StandIn(f"{key}.{places.geonames_id[city]}", name, places.geonames_id[city])
        return StandIn(f"{key}.rest", f"Rest of {region_name or places.country_name[country]}", 0)

    in_us = places.country_code.take(places.country) == "US"
    return {town: county_of(town) for town in np.flatnonzero((places.county < 0) & ~in_us).tolist()}


def write_stand_ins() -> None:
    places, county_of = gazetteer(), counties_of_unlisted_towns()
    stand_ins = sorted({county for county in county_of.values() if isinstance(county, StandIn)})
    first = len(places.county_code) + np.count_nonzero(boundaries.us_counties().geonames_id == 0)
    position = {stand_in: first + at for at, stand_in in enumerate(stand_ins)}
    towns = sorted(county_of, key=places.geonames_id.__getitem__)
    code, name, geonames_id = zip(*stand_ins, strict=True)
    np.savez_compressed(
        boundaries.STAND_INS,
        code=code,
        name=name,
        geonames_id=np.array(geonames_id, np.int64),
        towns=places.geonames_id[towns].astype(np.int32),
        county=np.array([position.get(county_of[town], county_of[town]) for town in towns], np.int32),
    )
    print(f"{len(towns):,} towns had no county. {len(stand_ins):,} areas now stand in for one.")


def countries_drawn_by_county(shapes: pd.DataFrame) -> list[str]:
    places, counties = gazetteer(), boundaries.boundaries("county")
    towns = pd.DataFrame(
        {
            "country": places.country_code.take(places.country),
            "region": places.region,
            "county": counties.of_town,
            "shape": PolygonFinder(shapes["polygon"].to_numpy()).holding(places.lat, places.lon),
        }
    )[places.county >= 0].query("shape >= 0")
    drawn = []
    for country, its in towns.groupby("country"):
        agreement = its.value_counts(["shape", "county"]).groupby("shape").max().sum() / len(its)
        is_listed = np.mean(places.county[places.country_code.take(places.country) == country] >= 0)
        is_finer = its["county"].nunique() >= MIN_COUNTIES_A_REGION * its["region"].nunique()
        if is_finer and agreement * is_listed >= MIN_AGREEMENT:
            drawn.append(country)
    return drawn


def write_polygons(shapes: pd.DataFrame) -> None:
    places, counties = gazetteer(), boundaries.boundaries("county")
    countries = countries_drawn_by_county(shapes)
    towns = np.flatnonzero(
        np.isin(places.country_code.take(places.country), countries) & (places.county >= 0)
    )
    pieces = matched_to_areas(shapes[shapes["iso_a2"].isin(countries)], towns, counties)
    polygons = simplified(*pieces, len(counties), TOLERANCE_DEGREES)
    drawn = np.flatnonzero(~shapely.is_missing(polygons))
    save_polygons(boundaries.OTHER_COUNTY_POLYGONS, counties.key[drawn].tolist(), polygons[drawn])
    print(f"Drew {len(drawn):,} counties, in {' '.join(countries)}.")


if __name__ == "__main__":
    write_stand_ins()
    write_polygons(read_shapes(Path(sys.argv[1]) / NATURAL_EARTH))
