"""Drawing polygons, borders and names in a view, with no more detail than the page can show."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path

from geoloc.arrays import Floats, Ints
from geoloc.places.boundaries import boundaries
from geoloc.places.polygons import Polygons
from geoloc.reporting.figures.charts import SOFT
from geoloc.reporting.figures.views import View

LAND, BORDER = "#eceef1", "#7d8694"
_DETAIL_POINTS = 0.25
_STRAIGHT_DEGREES = 1.0
# An azimuthal projection smears the far side of the Earth around its rim, which is 2 radii from the centre.
_RIM_RADII = 1.9
_MOST_NAMES = 14
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (0.8, -0.8), (-0.8, 0.8), (-0.8, -0.8), (0.8, 0.8))


class Shapes:
    """Polygons as they appear in a view that is so many inches wide."""

    def __init__(self, polygons: Polygons, view: View, inches: float) -> None:
        left, bottom, right, top = view.box
        self.radii_per_point = (right - left) / (72 * inches)
        detail = _DETAIL_POINTS * self.radii_per_point
        parts, owner = shapely.get_parts(polygons, return_index=True)
        if not (view.is_world or view.insets):  # Most of the world is too far from the centre to be seen.
            low, high = np.split(shapely.bounds(parts), 2, axis=1)
            radii = np.hypot(*view.project((low + high) / 2).T) - np.radians(np.hypot(*(high - low).T)) / 2
            is_near = radii <= np.hypot(max(-left, right), max(-bottom, top))
            parts, owner = parts[is_near], owner[is_near]
        # Simplifying comes first, as it leaves far fewer points to project.
        parts = shapely.simplify(parts, np.degrees(detail), preserve_topology=False)
        parts, part = shapely.get_parts(shapely.segmentize(parts, _STRAIGHT_DEGREES), return_index=True)
        rings, ring_part = shapely.get_rings(shapely.orient_polygons(parts), return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        projected = view.project(points)
        starts = np.flatnonzero(np.diff(ring, prepend=-1))
        low, high = np.minimum.reduceat(projected, starts), np.maximum.reduceat(projected, starts)
        seen = np.asarray(((high >= (left, bottom)) & (low <= (right, top))).all(axis=1))
        if not view.is_world:
            seen &= np.maximum.reduceat(np.hypot(*projected.T), starts) < _RIM_RADII
        # Of a stretch of border that stays beyond one side of the frame, only the ends matter.
        beyond = np.c_[projected < (left, bottom), projected > (right, top)] @ (1, 2, 4, 8)
        is_inner = (np.diff(ring, prepend=-1) == 0) & (np.diff(ring, append=-1) == 0)
        is_needless = (
            is_inner & (beyond > 0) & (beyond == np.roll(beyond, 1)) & (beyond == np.roll(beyond, -1))
        )
        kept = seen[ring] & ~is_needless
        self._points, self._owner = projected[kept], owner[part[ring_part[ring[kept]]]]
        self._is_first = np.diff(ring[kept], prepend=-1) != 0
        # Polygons are cut at longitude 180, where there is no border to draw.
        at_180 = np.abs(points[kept, 0]) > 179.999
        self._is_cut = at_180 & np.roll(at_180, 1)

    def seen(self) -> Ints:
        """The polygons that are in the view and large enough to draw."""
        return np.unique(self._owner)

    def fill(self, axes: Axes, which: Ints, **style: Any) -> None:
        chosen = np.isin(self._owner, which)
        self._draw(axes, self._points[chosen], self._is_first[chosen], linewidth=0, **style)

    def outline(self, axes: Axes, colour: str, width: float) -> None:
        style = {"fill": False, "edgecolor": colour, "linewidth": width, "joinstyle": "round"}
        self._draw(axes, self._points, self._is_first | self._is_cut, **style)

    @staticmethod
    def _draw(axes: Axes, points: Floats, is_move: Any, **style: Any) -> None:
        if len(points):
            # `add_patch` would walk the path in Python, to find limits that are already set.
            path = Path(points, np.where(is_move, Path.MOVETO, Path.LINETO))
            axes.add_artist(PathPatch(path, in_layout=False, **style))


class BaseMap:
    """The land and borders of a view. One base map can be drawn on several axes."""

    def __init__(self, view: View, inches: float) -> None:
        self.view, self.inches = view, inches

    def draw_land(self, axes: Axes) -> None:
        left, bottom, right, top = self.view.box
        axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        axes.set_axis_off()
        if not (self.view.is_world or self.view.insets):
            axes.add_artist(
                Rectangle((0, 0), 1, 1, transform=axes.transAxes, fill=False, edgecolor=BORDER, zorder=3)
            )
        self._countries.fill(axes, self._countries.seen(), facecolor=LAND)

    def draw_borders(self, axes: Axes, regions: bool, width: float = 0.45) -> None:
        if regions and self.view.country >= 0:
            self._regions.outline(axes, BORDER, 0.8 * width)
        self._countries.outline(axes, BORDER, width)

    def label_insets(self, axes: Axes) -> None:
        for x, y, label in self.view.insets:
            axes.text(x, y, label, ha="center", va="center", size=min(7, 1.4 * self.inches), color=SOFT)

    def draw_names(self, axes: Axes, names: Sequence[str], centres: Floats, radii_points: Floats) -> None:
        """Name the first circles, each on a side where the name covers no other name and no large circle."""
        size = np.array([1, self.view.height_per_width]) * self.inches * 72
        centres = (centres - self.view.box[:2]) / self._countries.radii_per_point
        circles = list(zip(centres, radii_points, strict=True))[: 2 * _MOST_NAMES]
        # Rectangles in points, each a centre and half its sides.
        named: list[tuple[Floats, Floats]] = []
        for name, (centre, radius) in zip(names[:_MOST_NAMES], circles, strict=False):
            half = np.array([2.4 * len(name) + 1, 5.5])
            taken = named + [(at, np.full(2, 0.8 * other)) for at, other in circles if other > radius / 2]
            for side in _SIDES:
                at = centre + np.array(side) * (half + radius + 1)
                clear = all((abs(at - other) >= half + extent).any() for other, extent in taken)
                if clear and (half < at).all() and (at < size - half).all():
                    named.append((at, half))
                    x, y = at / size
                    box = {"boxstyle": "round,pad=0.1", "facecolor": "white", "linewidth": 0, "alpha": 0.6}
                    axes.text(
                        x, y, name, transform=axes.transAxes, ha="center", va="center", size=8, bbox=box
                    )
                    break

    @cached_property
    def _countries(self) -> Shapes:
        polygons = boundaries("country").polygons
        return Shapes(polygons[[self.view.country]] if self.view.insets else polygons, self.view, self.inches)

    @cached_property
    def _regions(self) -> Shapes:
        regions = boundaries("region")
        return Shapes(regions.polygons[regions.country == self.view.country], self.view, self.inches)
