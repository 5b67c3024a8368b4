"""Maps. The gazetteer's towns draw the land, so no boundary files are needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from geoloc.arrays import Bools, Floats
from geoloc.places.gazetteer import gazetteer
from geoloc.reporting.charts import ACCENT, FULL_INCHES, INK

_LAND = (178, 187, 198)
_OUTLIERS = 0.005
_LEAST_DEGREES = 8.0
_LARGEST_POINTS2 = 900
_MOST_DOTS = 3000
_MOST_LABELS = 10


@dataclass(frozen=True)
class Frame:
    """The part of the world that a map shows. `east` passes 180 where it spans the date line."""

    west: float
    east: float
    south: float
    north: float

    @classmethod
    def around(cls, lat: Floats, lon: Floats, users: Floats) -> Self:
        """A landscape frame for all but a few outlying users."""

        def span(values: Floats) -> tuple[float, float]:
            low, high = np.quantile(values, [_OUTLIERS, 1 - _OUTLIERS], weights=users, method="inverted_cdf")
            return float(low), float(high)

        (west, east), (south, north), turned = span(lon), span(lat), span(lon % 360)
        if turned[1] - turned[0] < min(east - west - 1, 150):
            west, east = turned
        squeeze = _squeeze(south, north)
        height = max((north - south) * 1.2, _LEAST_DEGREES)
        width = max((east - west) * 1.12, height * 1.6 / squeeze)
        if width > 220:
            return cls(-170, 190, -56, 74)
        height = max(height, width * squeeze / 2.3)
        x, y = (west + east) / 2, (south + north) / 2
        return cls(x - width / 2, x + width / 2, y - height / 2, y + height / 2)

    @property
    def height_per_width(self) -> float:
        return (self.north - self.south) / (self.east - self.west) / _squeeze(self.south, self.north)

    def x(self, lon: Floats) -> Floats:
        return np.asarray((lon - self.west) % 360 + self.west)

    def holds(self, lat: Floats, lon: Floats) -> Bools:
        return np.asarray((self.x(lon) <= self.east) & (lat >= self.south) & (lat <= self.north))

    def draw_land(self, axes: Axes, dots_across: int) -> None:
        density = self._land(dots_across)
        pixels = np.empty((*density.shape, 4), np.uint8)
        pixels[..., :3], pixels[..., 3] = _LAND, np.choose(np.minimum(density, 3), [0, 130, 190, 255])
        extent = (self.west, self.east, self.south, self.north)
        axes.imshow(pixels, extent=extent, origin="lower", aspect="auto", interpolation="none")
        axes.set(xlim=extent[:2], ylim=extent[2:])
        axes.set_axis_off()

    @cached_property
    def _towns(self) -> tuple[Floats, Floats]:
        places = gazetteer()
        inside = self.holds(places.lat, places.lon)
        return places.lat[inside], self.x(places.lon[inside])

    def _land(self, dots_across: int) -> np.ndarray:
        shape = (round(dots_across * self.height_per_width), dots_across)
        extent = [(self.south, self.north), (self.west, self.east)]
        return np.histogram2d(*self._towns, shape, extent)[0].astype(int)


def _squeeze(south: float, north: float) -> float:
    """How much shorter a degree of longitude is than one of latitude, in the middle of a map."""
    return max(float(np.cos(np.radians((south + north) / 2))), 0.3)


def draw_dots(axes: Axes, frame: Frame, places: pd.DataFrame, points2_per_user: float) -> None:
    """A circle for each row's `users`, the small ones on top."""
    places = places.nlargest(_MOST_DOTS, "users")
    sizes = np.maximum(places["users"].to_numpy(float) * points2_per_user, 3)
    x = frame.x(places["lon"].to_numpy())
    axes.scatter(x, places["lat"], sizes, color=ACCENT, alpha=0.55, edgecolors="white", linewidths=0.4)


def town_map(frame: Frame, towns: pd.DataFrame) -> Figure:
    """`towns` are in order of their users, the most first."""
    figure = Figure((FULL_INCHES, FULL_INCHES * frame.height_per_width))
    axes = figure.add_axes((0, 0, 1, 1))
    frame.draw_land(axes, 640)
    most = float(towns["users"].max())
    scale = _LARGEST_POINTS2 / max(most, 100) * (0.5 if frame.east - frame.west > 220 else 1)
    draw_dots(axes, frame, towns, scale)
    _label(axes, frame, towns.head(4 * _MOST_LABELS), scale)

    top = 10 ** int(np.log10(most))
    keys = [
        size for size in (top // 100, top // 10, top) if size >= 10 and (size * scale >= 3 or size == top)
    ]
    style = {"linestyle": "", "marker": "o", "color": ACCENT, "alpha": 0.55, "markeredgewidth": 0}
    handles = [Line2D([], [], markersize=(size * scale) ** 0.5, **style) for size in keys]  # type: ignore[arg-type]
    names = [f"{size:,} users" for size in keys]
    axes.legend(handles, names, loc="lower left", labelspacing=1.5, handletextpad=1.3, borderpad=1.4)
    return figure


def _label(axes: Axes, frame: Frame, towns: pd.DataFrame, scale: float) -> None:
    """Name the largest towns, passing over any whose name would run into another."""
    width_points = FULL_INCHES * 72
    height_points = width_points * frame.height_per_width
    taken: list[tuple[float, float, float]] = []
    for name, lat, lon, users in towns[["name", "lat", "lon", "users"]].itertuples(index=False):
        east = float(frame.x(lon))
        x = (east - frame.west) / (frame.east - frame.west) * width_points
        y = (lat - frame.south) / (frame.north - frame.south) * height_points + (users * scale) ** 0.5 / 2 + 3
        half = 2.7 * len(name) + 4
        clear = all(abs(x - x0) > half + half0 or abs(y - y0) > 13 for x0, y0, half0 in taken)
        if clear and half < x < width_points - half and y < height_points - 12 and len(taken) < _MOST_LABELS:
            taken.append((x, y, half))
            box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0, "alpha": 0.7}
            at = (x / width_points, y / height_points)
            axes.text(*at, name, transform=axes.transAxes, ha="center", size=8, color=INK, bbox=box)
