"""Where a study's users are expected to live, before anything is known of one of them.

This is what shares a zone among its towns: the study's own homes, smoothed by population.
"""

from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from geoloc.arrays import Bools, Floats, Ints
from geoloc.features.own_clues import OwnClues, towns_of_points
from geoloc.features.zones import blocks
from geoloc.places.boundaries import Areas, boundaries, look_up, metro_of_counties
from geoloc.places.countries import share_online
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import EARTH_RADIUS_MILES, unit_vectors
from geoloc.schemas.chances import Reach
from geoloc.schemas.corpus import Corpus
from geoloc.schemas.user_places import LEVELS

PROFILE_WEIGHT = 0.25
"""A profile's town counts for less than a home, because people name the nearest large town."""
TOWN_SMOOTHING = 1.0
SMOOTHING = {Reach.COUNTRY: 0.1, Reach.REGION: 1.0, Reach.FAR: 1.0}
"""From countries down to towns, a block that expects e homes and has h is scaled by (h + s) / (e + s)."""
_LEAST_POPULATION = 300
"""GeoNames gives many small towns none."""
_PEOPLE_PER_SQUARE_MILE = 4_000
_LEAST_RADIUS_MILES, _MOST_RADIUS_MILES = 1.0, 12.0
_POINTS_A_TOWN = 24
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class Residents:
    def __init__(self, corpus: Corpus) -> None:
        self.clues = OwnClues(corpus)
        self.corpus = corpus = self.clues.corpus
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
    def labels(self) -> Floats:
        """How many users are seen to live in each town."""
        clues, towns = self.clues, len(gazetteer())
        geotags = clues.label_geotags
        named = clues.label_profiles
        named = named[~np.isin(named, self.corpus.geotag_user[geotags], kind="table")]
        stated = np.bincount(clues.profile_town[named], self.corpus.profile_confidence[named], towns)
        located = np.append(self._homes["district"], clues.geotag_district[geotags])
        return np.asarray(np.bincount(located, minlength=towns) + PROFILE_WEIGHT * over_districts(stated))

    @cached_property
    def _weight_of_label(self) -> Floats:
        return weight_of_label(self.labels)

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


def weight_of_label(labels: Floats) -> Floats:
    """The model. Each town expects (its `labels` + `TOWN_SMOOTHING`) times this many users."""
    expected = people_online() * (max(labels.sum(), 1) / people_online().sum())
    if not labels.any():
        return np.asarray(expected / TOWN_SMOOTHING)
    # Only the last blocks are single towns, so the others are scaled as whole cells.
    cell, blocks_of_cells = _cells()
    seen, before = (np.bincount(cell, each).astype(float) for each in (labels, expected))
    due: Floats = before
    above: Ints = np.zeros(len(due), np.int32)
    for reach, smoothing in SMOOTHING.items():
        due, above = _scaled(due, seen, blocks_of_cells[reach], above, smoothing), blocks_of_cells[reach]
    expected = _scaled(expected * (due / before)[cell], labels, np.arange(len(cell)), cell, TOWN_SMOOTHING)
    return np.asarray(expected / (labels + TOWN_SMOOTHING))


def _scaled(expected: Floats, labels: Floats, block: Ints, above: Ints, smoothing: float) -> Floats:
    """The blocks inside a larger one share its users out afresh, and leave its total as it is."""
    seen, due = np.bincount(block, labels), np.bincount(block, expected)
    scaled = expected * ((seen + smoothing) / (due + smoothing))[block]
    rescale = np.bincount(above, expected) / np.maximum(np.bincount(above, scaled), 1e-30)
    return np.asarray(scaled * rescale[above])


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
def _cells() -> tuple[Ints, dict[Reach, Ints]]:
    """Each town's cell of the map, cut at regions' borders. And each cell's country, region and self."""
    places = gazetteer()
    cell, distinct = pd.factorize(
        blocks(Reach.FAR).astype(np.int64) * len(places.region_code) + places.region
    )
    town = np.empty(len(distinct), np.int64)
    town[cell] = np.arange(len(cell))
    return cell, {
        Reach.COUNTRY: places.country[town],
        Reach.REGION: places.region[town],
        Reach.FAR: cell[town],
    }


@cache
def people_online() -> Floats:
    """In proportion to the users whom each town would have in a worldwide sample."""
    return np.asarray(own_population() * share_online()[gazetteer().country])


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


def over_districts(users: Floats | Ints) -> Floats:
    parent, people = gazetteer().parent, own_population()
    whole = np.bincount(parent, users, len(parent)) / np.maximum(np.bincount(parent, people, len(parent)), 1)
    return np.asarray(whole[parent] * people)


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
        district[own] = towns[(unit_vectors(lat[own], lon[own]) @ places.vectors[towns].T).argmax(axis=1)]
    areas |= {"district": district, "town": towns_of_points(district, lat, lon)}
    return {level: area[codes].astype(np.int32) for level, area in areas.items()}
