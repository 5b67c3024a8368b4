"""Where a study's users are expected to live, before anything is known of one of them.

This is what shares a zone among its towns: the study's own homes, smoothed by population.
"""

from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from geoloc.arrays import Bools, Floats, Ints
from geoloc.features.zones import blocks
from geoloc.places.boundaries import Areas, boundaries, look_up, metro_of_counties
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import EARTH_RADIUS_MILES, unit_vectors
from geoloc.schemas.chances import Reach
from geoloc.schemas.corpus import Corpus, PlaceKind
from geoloc.schemas.user_places import LEVELS

PROFILE_WEIGHT = 0.25
"""A profile's town counts for less than a home, because people name the nearest large town."""
TOWN_SMOOTHING = 1.0
SMOOTHING = {Reach.COUNTRY: 0.1, Reach.REGION: 1.0, Reach.FAR: 1.0, Reach.NEAR: TOWN_SMOOTHING}
"""From countries down to towns, a block that expects e homes and has h is scaled by (h + s) / (e + s)."""
_LEAST_POPULATION = 300
"""GeoNames gives many small towns none."""
_PEOPLE_PER_SQUARE_MILE = 4_000
_LEAST_RADIUS_MILES, _MOST_RADIUS_MILES = 1.0, 12.0
_POINTS_A_TOWN = 24
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class Residents:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.housed = np.flatnonzero(corpus.has_observed_home)
        self._lat, self._lon = corpus.home_lat[self.housed], corpus.home_lon[self.housed]

    @cached_property
    def _homes(self) -> dict[str, Ints]:
        return areas_of_points(self._lat, self._lon)

    def home_areas(self, areas: Areas | None) -> Ints:
        """The area of each of the `housed`. Without `areas`, the town."""
        if areas is None:
            return self._homes["town"]
        return self._homes[areas.level] if areas.level in self._homes else areas.at(self._lat, self._lon)

    @cached_property
    def geotag_town(self) -> Ints:
        """Of each geotag of the users who have too few for a home."""
        return _towns(self._geotag_district, self.corpus.geotag_lat, self.corpus.geotag_lon)

    @cached_property
    def _geotag_district(self) -> Ints:
        return gazetteer().nearest(self.corpus.geotag_lat, self.corpus.geotag_lon)

    @cached_property
    def profile_town(self) -> Ints:
        """The town that each profile names, or the largest in the region or country that it names, or -1."""
        corpus, places = self.corpus, gazetteer()
        named = np.flatnonzero(corpus.profile_kind)
        codes, ids = pd.factorize(corpus.profile_place[named])
        towns = places.find(ids)
        for area_ids, of_town in (
            (places.region_geonames_id, places.region),
            (places.country_geonames_id, places.country),
        ):
            if (towns < 0).any():
                areas, largest = np.unique(of_town, return_index=True)
                known = pd.Series(largest, area_ids[areas]).groupby(level=0).min().drop(0, errors="ignore")
                towns = np.where(towns < 0, known.reindex(ids, fill_value=-1), towns)
        result = np.full(len(corpus), -1, np.int32)
        result[named] = towns[codes]
        unlisted = named[result[named] < 0]
        result[unlisted] = places.nearest(corpus.profile_lat[unlisted], corpus.profile_lon[unlisted])
        return result

    @cached_property
    def labels(self) -> Floats:
        """How many users are seen to live in each town."""
        corpus, towns = self.corpus, len(gazetteer())
        geotags = np.bincount(corpus.geotag_user, minlength=len(corpus))
        named = (corpus.profile_kind == PlaceKind.TOWN) & ~corpus.has_observed_home & (geotags == 0)
        named &= self.profile_town >= 0
        stated = np.bincount(self.profile_town[named], corpus.profile_confidence[named], towns)
        return np.asarray(
            np.bincount(self._homes["district"], minlength=towns)
            + np.bincount(self._geotag_district, 1 / geotags[corpus.geotag_user], towns)
            + PROFILE_WEIGHT * _over_districts(stated)
        )

    @cached_property
    def _weight_of_label(self) -> Floats:
        """Each town expects (labels + `TOWN_SMOOTHING`) times this many users."""
        expected = own_population() * (max(self.labels.sum(), 1) / own_population().sum())
        if not self.labels.any():
            return np.asarray(expected / TOWN_SMOOTHING)
        above = blocks(Reach.ANYWHERE)
        for reach, smoothing in SMOOTHING.items():
            block = _cells_in_regions() if reach == Reach.FAR else blocks(reach)
            seen, due = np.bincount(block, self.labels), np.bincount(block, expected)
            scaled = expected * ((seen + smoothing) / (due + smoothing))[block]
            # The blocks inside a larger one share its users out afresh, and leave its total as it is.
            rescale = np.bincount(above, expected) / np.maximum(np.bincount(above, scaled), 1e-30)
            expected = scaled * rescale[above]
            above = block
        return np.asarray(expected / (self.labels + TOWN_SMOOTHING))

    def people(self, areas: Areas | None, inside: Bools | None = None, home_areas: Ints | None = None) -> Any:
        """Towns × `areas` (or towns): how many users are expected. A last column stands for elsewhere.

        That takes the towns that are not `inside`, and the homes whose `home_areas` are -1.
        """
        towns, homes = len(gazetteer()), self._homes["district"]
        count = towns if areas is None else len(areas)
        town, area, share = _parts_of_towns(areas)
        unhoused = self.labels - np.bincount(homes, minlength=towns) + TOWN_SMOOTHING
        users = np.append(unhoused[town] * share, np.ones(len(homes)))
        area = area if inside is None else np.where(inside[town], area, -1)
        area = np.append(area, self.home_areas(areas) if home_areas is None else home_areas)
        town = np.append(town, homes)
        places = (town.astype(np.int32), np.where(area < 0, count, area).astype(np.int32))
        return sparse.csr_array((users * self._weight_of_label[town], places), (towns, count + 1))


def _parts_of_towns(areas: Areas | None) -> tuple[Ints, Ints, Floats]:
    """Towns, areas, and the share of the town that is in the area."""
    places = gazetteer()
    towns = np.arange(len(places))
    if areas is None or areas.level in LEVELS:
        return towns, places.parent if areas is None else areas.of_town, np.ones(len(towns))

    # A researcher's areas may cut a town up, so each is taken as points spread evenly over a disc.
    import shapely

    step = np.arange(_POINTS_A_TOWN)
    offsets = np.sqrt(step / _POINTS_A_TOWN) * np.exp(1j * _GOLDEN_ANGLE * step)
    miles = np.minimum(np.sqrt(own_population() / _PEOPLE_PER_SQUARE_MILE / np.pi), _MOST_RADIUS_MILES)
    large = np.flatnonzero(miles >= _LEAST_RADIUS_MILES)
    degrees = np.degrees(miles[large, None] / EARTH_RADIUS_MILES) * offsets
    lat = places.lat[large, None] + degrees.real
    lon = (places.lon[large, None] + degrees.imag / np.cos(np.radians(lat)) + 180) % 360 - 180
    area = areas.at(lat, lon)
    # Nobody lives in the sea, or on the far side of their town's state line.
    cut = np.flatnonzero((area < 0).any(axis=1) & (area >= 0).any(axis=1))
    regions = boundaries("region").polygons[places.region[large[cut]]]
    shapely.prepare(regions)
    lived_in = np.ones(area.shape, bool)
    lived_in[cut] = (area[cut] >= 0) | shapely.contains_xy(regions[:, None], lon[cut], lat[cut])
    small = np.setdiff1d(towns, large)
    return (
        np.append(small, np.repeat(large, _POINTS_A_TOWN)),
        np.append(areas.of_town[small], area),
        np.append(np.ones(len(small)), lived_in / lived_in.sum(axis=1, keepdims=True)),
    )


@cache
def _cells_in_regions() -> Ints:
    cells = blocks(Reach.FAR).astype(np.int64)
    return np.asarray(pd.factorize(cells * len(gazetteer().region_code) + gazetteer().region)[0])


@cache
def own_population() -> Floats:
    """Each town's people, less those of its districts, which the gazetteer lists as towns too."""
    places = gazetteer()
    people = np.maximum(places.population, _LEAST_POPULATION).astype(float)
    is_district = places.parent != np.arange(len(places))
    in_districts = np.bincount(places.parent, people * is_district, len(places))
    # Districts overlap, so together they can claim more people than the town has.
    scale = np.minimum(0.9 * people / np.maximum(in_districts, 1), 1)
    return np.asarray(np.where(is_district, people * scale[places.parent], people - in_districts * scale))


def _over_districts(users: Floats | Ints) -> Floats:
    parent, people = gazetteer().parent, own_population()
    whole = np.bincount(parent, users, len(parent)) / np.maximum(np.bincount(parent, people, len(parent)), 1)
    return np.asarray(whole[parent] * people)


def _towns(district: Ints, lat: Floats, lon: Floats) -> Ints:
    """A point belongs to its district's town. A place tag sits on the entry that it names, and keeps it."""
    places = gazetteer()
    return np.where(
        (places.lat[district] == lat) & (places.lon[district] == lon), district, places.parent[district]
    )


def areas_of_points(lat: Floats, lon: Floats) -> dict[str, Ints]:
    """Each point's area at every level, and its `district`: the nearest town, be it only a part of one.

    Polygons decide the region, and the town is the nearest one on the same side of the border.
    """
    places = gazetteer()
    codes, points = pd.factorize(lat + 1j * lon)
    lat, lon = points.real, points.imag
    areas = {level: boundaries(level).at(lat, lon) for level in ("county", "region")}
    areas["metro"] = look_up(metro_of_counties(), areas["county"])
    areas["country"] = look_up(boundaries("region").country, areas["region"])
    district = places.nearest(lat, lon)
    across = np.flatnonzero((places.region[district] != areas["region"]) & (areas["region"] >= 0))
    for region in np.unique(areas["region"][across]):
        towns, own = np.flatnonzero(places.region == region), across[areas["region"][across] == region]
        district[own] = towns[KDTree(places.vectors[towns]).query(unit_vectors(lat[own], lon[own]))[1]]
    areas |= {"district": district, "town": _towns(district, lat, lon)}
    return {level: area[codes].astype(np.int32) for level, area in areas.items()}
