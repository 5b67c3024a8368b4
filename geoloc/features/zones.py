"""Zones: the parts of the map, around a town, over which a user's chances are held."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from geoloc.arrays import Floats, Ints, expand_ranges, starts_of
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import EARTH_RADIUS_MILES, LOCAL_MILES
from geoloc.schemas.chances import Chances, Reach

RING_MILES = {Reach.NEAR: (0.0, LOCAL_MILES), Reach.WIDER: (LOCAL_MILES, 100.0), Reach.FAR: (100.0, 400.0)}
CELL_MILES = {Reach.WIDER: 12.0, Reach.FAR: 50.0}
"""A wide ring is made of whole cells of a grid, each this far across."""


@cache
def blocks(reach: Reach) -> Ints:
    """Each town's block, for zones of this reach."""
    places = gazetteer()
    if reach in CELL_MILES:
        x, y, z = np.floor((places.vectors.T + 1) * EARTH_RADIUS_MILES / CELL_MILES[reach]).astype(np.int64)
        return np.asarray(pd.factorize(x << 40 | y << 20 | z)[0], np.int32)
    if reach in (Reach.TOWN, Reach.NEAR):
        return np.arange(len(places), dtype=np.int32)
    whole = {
        Reach.REGION: places.region,
        Reach.COUNTRY: places.country,
        Reach.ANYWHERE: np.zeros(len(places), np.int32),
    }
    return whole[reach]


def largest_towns(area: Ints) -> Ints:
    """From each town's area or -1, each area's most populous town or -1."""
    largest, towns = np.full(area.max() + 2, len(area)), np.arange(len(area))
    np.minimum.at(largest, area, towns)
    return np.where(largest < len(area), largest, -1)[:-1]


def zones_of(town: Ints, shares: dict[Reach, Floats]) -> Chances:
    """For each user, zones around one town. A user whose town is -1 has none."""
    chance = np.stack(list(shares.values()), axis=1).astype(np.float32)
    kept = (chance > 0) & (town >= 0)[:, None]
    users, columns = np.nonzero(kept)
    reaches = np.array(list(shares), np.uint8)
    return Chances(starts_of(kept.sum(axis=1)), town[users].astype(np.int32), reaches[columns], chance[kept])


def no_zones(users: int) -> Chances:
    return zones_of(np.full(users, -1), {Reach.TOWN: np.zeros(users)})


def chances_of(chances: Chances, users: Ints) -> Chances:
    """The zones of some of the users."""
    lengths = np.diff(chances.starts)[users]
    _, rows = expand_ranges(chances.starts[users], lengths)
    return Chances(starts_of(lengths), chances.town[rows], chances.reach[rows], chances.chance[rows])


def joined_chances(parts: Sequence[Chances]) -> Chances:
    columns = zip(*((np.diff(p.starts), p.town, p.reach, p.chance) for p in parts), strict=True)
    lengths, town, reach, chance = map(np.concatenate, columns)
    return Chances(starts_of(lengths), town, reach, chance)
