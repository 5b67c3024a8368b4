"""Which points and place tags count as geotags."""

from collections.abc import Sequence
from functools import lru_cache
from math import cos, hypot, radians
from typing import Any

from msgspec import Struct

TOWN_MILES = 100.0
"""The longest diagonal of a town's box that still counts as a geotag."""
OTHER_PLACE_MILES = 30.0
"""The same for a place that is not said to be a town or part of one."""

TOWN_OR_FINER = ("city", "neighborhood", "poi")
MILES_PER_DEGREE = 69.1


class Geotag(Struct, frozen=True, gc=False):
    lat: float
    lon: float
    exact: bool = True
    name: str | None = None
    country: str | None = None


def point(lat: float, lon: float) -> Geotag | None:
    """None outside the globe, and at (0, 0), which stands for unknown."""
    return Geotag(lat, lon) if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon) else None


@lru_cache(1 << 16)
def place(
    kind: str | None,
    west: float,
    south: float,
    east: float,
    north: float,
    name: str | None = None,
    country: str | None = None,
) -> Geotag | None:
    """The centre of a box that is no larger than a town, also across longitude 180."""
    if not (abs(west) <= 180 and abs(east) <= 180 and abs(south) <= 90 and abs(north) <= 90):
        return None
    width = (east - west + 180) % 360 - 180
    lat, lon = (south + north) / 2, (west + width / 2 + 180) % 360 - 180
    miles = MILES_PER_DEGREE * hypot(north - south, width * cos(radians(lat)))
    if miles > (TOWN_MILES if kind in TOWN_OR_FINER else OTHER_PLACE_MILES) or not (lat or lon):
        return None
    return Geotag(round(lat, 6), round(lon, 6), False, name or None, country or None)


def ring_place(
    kind: str | None, rings: Sequence[Any] | None, name: str | None = None, country: str | None = None
) -> Geotag | None:
    """From a polygon of longitude, latitude corners in any order. A venue may have a bare point instead."""
    if not rings:
        return None
    is_point = len(rings) == 2 and all(isinstance(number, float) for number in rings)
    corners = [rings] if is_point else rings[0]
    if not (corners and isinstance(corners, list)):
        return None
    lons, lats = zip(*corners, strict=True)
    return place(kind, min(lons), min(lats), max(lons), max(lats), name, country)
