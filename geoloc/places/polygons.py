"""Polygons in longitude and latitude: reading stored ones, and finding the one that holds a point."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from geoloc.arrays import Floats, Ints, expand_ranges

Polygons = NDArray[Any]
"""Shapely polygons and multipolygons, with None for an area that has none."""

STEPS_PER_DEGREE = 10_000
"""Stored points lie on a grid, whose step is about 11 metres."""
_EDGES_IN_STRETCH = 16
_PAIRS_AT_ONCE = 100_000


def load_polygons(path: Path) -> dict[str, Any]:
    """The polygons that `scripts.package_data.save_polygons` stored, by key."""
    with np.load(path) as stored:
        points = np.ascontiguousarray(stored["steps"].cumsum(axis=1).T) / STEPS_PER_DEGREE
        starts = (stored["rings"], stored["parts"], stored["areas"])
        polygons = shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, points, starts)
        return dict(zip(stored["keys"].tolist(), polygons, strict=True))


def join_polygons(polygons: Polygons, group: Ints, groups: int) -> Polygons:
    """The outline of each group of polygons, whose shared borders must match point for point."""
    joined = np.full(groups, None, object)
    group = np.where(shapely.is_missing(polygons), -1, group)
    for one in np.unique(group[group >= 0]):
        joined[one] = shapely.orient_polygons(shapely.coverage_union_all(polygons[group == one]))
    return joined


class PolygonFinder:
    """Finds the polygons of many points at once."""

    def __init__(self, polygons: Polygons) -> None:
        # Islands are searched one by one, since the box around them all may span an ocean.
        self._parts, self._polygon = shapely.get_parts(polygons, return_index=True)
        self._boxes = shapely.bounds(self._parts)

    def holding(self, lat: Floats, lon: Floats) -> Ints:
        """The first polygon that holds each point, inside or on its border, or -1."""
        found = np.full(len(lat), -1, np.int32)
        for parts, points in self._in_boxes(lat, lon):
            shapely.prepare(self._parts[np.unique(parts)])
            untaken = found[points] < 0
            parts, points = parts[untaken], points[untaken]
            inside = shapely.intersects_xy(self._parts[parts], lon[points], lat[points])
            held, first = np.unique(points[inside], return_index=True)
            found[held] = self._polygon[parts[inside][first]]
        return found

    def _in_boxes(self, lat: Floats, lon: Floats) -> Iterator[tuple[Ints, Ints]]:
        """Parts, in order, each paired with every point in its box."""
        order, (west, south, east, north) = np.argsort(lon), self._boxes.T
        lat, lon = lat[order], lon[order]
        starts = lon.searchsorted(west)
        sizes = lon.searchsorted(east, "right") - starts
        turns = np.flatnonzero(np.diff(sizes.cumsum() // _PAIRS_AT_ONCE)) + 1
        for some in np.split(np.arange(len(sizes)), turns):
            owner, at = expand_ranges(starts[some], sizes[some])
            lats = lat[at]
            kept = (lats >= south[some].repeat(sizes[some])) & (lats <= north[some].repeat(sizes[some]))
            yield some[owner[kept]], order[at[kept]]

    def nearest(self, lat: Floats, lon: Floats, max_degrees: float) -> Ints:
        """For points outside every polygon, the nearest one, or -1 if none is within `max_degrees`."""
        found = np.full(len(lat), -1, np.int32)
        points = shapely.points(lon, lat)
        # The borders of the whole world take longer to index than a study's few points offshore to find.
        reach = shapely.box(*(self._boxes + np.array([-1, -1, 1, 1]) * max_degrees).T) if len(lat) else []
        near = np.unique(shapely.STRtree(reach).query(points)[1])
        if len(near):
            tree, polygon = self._borders(near)
            point, stretch = tree.query_nearest(points, max_degrees, all_matches=False)
            found[point] = polygon[stretch]
        return found

    def _borders(self, parts: Ints) -> tuple[Any, Ints]:
        """Short stretches of border, to which distances are quicker to measure than to whole polygons."""
        rings, part = shapely.get_rings(self._parts[parts], return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        ends = np.cumsum(shapely.get_num_coordinates(rings))
        firsts = np.r_[0, ends[:-1]]
        starts = np.flatnonzero((np.arange(len(points)) - firsts[ring]) % _EDGES_IN_STRETCH == 0)
        corners = np.minimum(starts[:, None] + np.arange(_EDGES_IN_STRETCH + 1), ends[ring[starts], None] - 1)
        return shapely.STRtree(shapely.linestrings(points[corners])), self._polygon[parts[part[ring[starts]]]]
