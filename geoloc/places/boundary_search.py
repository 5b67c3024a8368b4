"""The search for the county and the region of points.

A point belongs to the polygon that holds it. Natural Earth's coasts and borders can be a mile or two out, so
beside a town that they put in the wrong place, the town decides. A point just offshore belongs to the nearest
polygon, and one far out at sea to the areas of the nearest town.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import shapely

from geoloc.arrays import Bools, Floats, Ints
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import unit_vectors, vector_miles
from geoloc.places.polygons import PolygonFinder, Polygons

_OFFSHORE_DEGREES = 0.25
_BESIDE_TOWN_MILES = 3.0
# A fourth coordinate sets regions this far apart, which is longer than any chord of the unit sphere.
_BETWEEN_REGIONS = 4.0


class BoundarySearch:
    """Areas are positions, as in `boundaries`.

    Args:
        counties: The polygon of each county in the US, and None for the others.
        load_regions: Gives the polygon of each region outside the US, and None for the others.
        region_of_county: For each county.
        county_of_town: For each town.
        is_misplaced: Whether the regions' polygons put each town at sea, or in another region than its own.
    """

    def __init__(
        self,
        counties: Polygons,
        load_regions: Callable[[], Polygons],
        region_of_county: Ints,
        county_of_town: Ints,
        is_misplaced: Bools,
    ) -> None:
        self._counties, self._load_regions = PolygonFinder(counties), load_regions
        # A last entry, so that county -1 lies in region -1.
        self._region_of_county = np.append(region_of_county, np.int32(-1))
        self._states = np.unique(region_of_county[~shapely.is_missing(counties)])
        self._county_of_town, self._is_misplaced = county_of_town, is_misplaced

    @cached_property
    def _regions(self) -> PolygonFinder:
        return PolygonFinder(self._load_regions())

    def counties_and_regions(self, lat: Floats, lon: Floats) -> tuple[Ints, Ints]:
        """A point's county lies in its region."""
        county = self._counties.holding(lat, lon)
        region = self._region_of_county[county]
        if (rest := county < 0).any():
            county[rest], region[rest] = self._outside_us_counties(lat[rest], lon[rest])
        return county, region

    def _outside_us_counties(self, lat: Floats, lon: Floats) -> tuple[Ints, Ints]:
        places = gazetteer()
        town = places.nearest(lat, lon)
        county, region = np.full((2, len(town)), -1, np.int32)
        beside = np.flatnonzero(self._is_misplaced[town])
        miles = vector_miles(unit_vectors(lat[beside], lon[beside]), places.vectors[town[beside]])
        beside = beside[miles <= _BESIDE_TOWN_MILES]
        region[beside] = places.region[town[beside]]
        rest = region < 0
        region[rest] = self._regions.holding(lat[rest], lon[rest])

        near_us = np.isin(places.region[town], self._states)
        off_us, off_others = (region < 0) & near_us, (region < 0) & ~near_us
        county[off_us] = self._counties.nearest(lat[off_us], lon[off_us], _OFFSHORE_DEGREES)
        region[off_us] = self._region_of_county[county[off_us]]
        region[off_others] = self._regions.nearest(lat[off_others], lon[off_others], _OFFSHORE_DEGREES)
        region = np.where(region < 0, places.region[town], region)

        # Outside the US, a point is in the county of its region's nearest town.
        if (across := (places.region[town] != region) & (county < 0)).any():
            town[across] = _nearest_in_region(lat[across], lon[across], region[across])
        return np.where(county < 0, self._county_of_town[town], county), region


def _nearest_in_region(lat: Floats, lon: Floats, region: Ints) -> Ints:
    from scipy.spatial import KDTree

    places = gazetteer()
    towns = np.flatnonzero(np.isin(places.region, region))
    tree = KDTree(np.c_[places.vectors[towns], places.region[towns] * _BETWEEN_REGIONS], balanced_tree=False)
    return np.asarray(towns[tree.query(np.c_[unit_vectors(lat, lon), region * _BETWEEN_REGIONS])[1]])
