"""A map's classes of colour, and the key to its colours and symbols."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from geoloc.arrays import Floats, Ints
from geoloc.reporting.figures.charts import ACCENT, SOFT
from geoloc.reporting.figures.layers import BORDER
from geoloc.reporting.figures.sheets import MARGIN_INCHES, NOTE_INCHES
from geoloc.schemas.scores import MIN_USERS_SHOWN

KEY_INCHES = 0.66
_CLASSES, _CLASSES_A_SIDE = 6, 3
_SWATCH_INCHES, _BAR_BOTTOM, _BAR_HEIGHT = 0.46, 0.22, 0.13
_TITLE_BOTTOM = _BAR_BOTTOM + _BAR_HEIGHT + 0.07
_INCHES_PER_LETTER = 0.062


@dataclass(frozen=True)
class Classes:
    """Ranges with round limits, and their colours. A class includes its lower limit."""

    limits: list[float]
    colours: Floats
    is_share: bool

    @classmethod
    def of(cls, values: Floats, is_share: bool) -> Self:
        """About as many areas in each, from ColorBrewer's yellow to blue, which keeps its order in grey."""
        cuts = np.quantile(values, np.linspace(0, 1, min(_CLASSES, len(values)) + 1))
        low, high = cuts[0], cuts[-1]
        # Two digits, or more where the values lie close together.
        digits = 2 + int(np.log10(max(abs(high) / (high - low), 1))) if high > low else 3
        inner = {_rounded(cut, digits, np.round) for cut in cuts[1:-1]}
        inside = sorted(cut for cut in inner if low < cut < high)
        colours = matplotlib.colormaps["YlGnBu"](np.linspace(0.88, 0.12, len(inside) + 1)[::-1])
        return cls(
            [_rounded(low, digits, np.floor), *inside, _rounded(high, digits, np.ceil)], colours, is_share
        )

    @classmethod
    def around(cls, whole: float, values: Floats, error: float, is_share: bool) -> Self:
        """Even steps to blue below the whole and red above it. None is finer than an area's usual `error`.

        Classes with as many areas each would spread any values, however alike, over all the colours.
        """
        least = max(np.quantile(np.abs(values - whole), 0.95) / (_CLASSES_A_SIDE + 0.5), error, 1e-6)
        power = 10 ** np.floor(np.log10(least))
        step = min(times * power for times in (1, 2, 4, 6, 10) if times * power >= least)
        middle = round(2 * whole / step) * step / 2
        offsets = np.floor((values - middle) / step + 0.5)
        first, last = min(offsets.min(), -1), max(offsets.max(), 1)
        steps = np.arange(max(first, -_CLASSES_A_SIDE), min(last, _CLASSES_A_SIDE) + 1)
        limits = (middle + step * (np.r_[first, steps[1:], last + 1] - 0.5)).round(12)
        if is_share and values.min() >= 0:
            limits = limits.clip(0, 1)
            steps, limits = steps[np.diff(limits) > 0], np.unique(limits)
        colours = matplotlib.colormaps["RdYlBu"](0.5 - 0.43 * steps / _CLASSES_A_SIDE)
        return cls([float(f"{limit:.9g}") for limit in limits], colours, is_share)

    def classify(self, values: Floats) -> Ints:
        return np.searchsorted(self.limits[1:-1], values, "right")

    def label(self, limit: float, digits: int = 6) -> str:
        if self.is_share:
            return f"{100 * limit:.{min(digits, 4)}g}%"
        return (
            f"{limit / 1e6:.4g}M" if abs(limit) >= 1e6 else f"{limit:,.{digits if abs(limit) < 100 else 6}g}"
        )


def _rounded(value: float, digits: int, way: Any) -> float:
    if value == 0:
        return 0.0
    step = 10.0 ** (np.floor(np.log10(abs(value))) - digits + 1)
    return float(f"{way(round(value / step, 9)) * step:.12g}")


class Key:
    """A strip under a map, measured in inches and filled from the left."""

    def __init__(self, figure: Figure, title: str) -> None:
        self._inches, height = figure.get_size_inches()
        self._axes = figure.add_axes((0, NOTE_INCHES / height, 1, KEY_INCHES / height))
        self._title, self._x = title, MARGIN_INCHES

    def restart(self) -> None:
        """Each of several maps fills the key alike."""
        self._axes.clear()
        self._axes.set(xlim=(0, self._inches), ylim=(0, KEY_INCHES))
        self._axes.set_axis_off()
        self._x = MARGIN_INCHES
        self._axes.text(self._x, _TITLE_BOTTOM, self._title, size=9, va="bottom")

    def add_remark(self, text: str) -> None:
        self._axes.text(self._inches - MARGIN_INCHES, _TITLE_BOTTOM, text, size=7.5, ha="right", va="bottom")

    def add_classes(self, classes: Classes) -> None:
        edges = self._x + _SWATCH_INCHES * np.arange(len(classes.limits))
        for (left, right), colour in zip(pairwise(edges), classes.colours, strict=True):
            self._axes.add_artist(Rectangle((left, _BAR_BOTTOM), right - left, _BAR_HEIGHT, facecolor=colour))
        for x, limit in zip(edges, classes.limits, strict=True):
            self._axes.text(x, _BAR_BOTTOM - 0.04, classes.label(limit), size=7.5, ha="center", va="top")
        self._x = edges[-1] + 0.3

    def add_swatch(self, label: str, **style: Any) -> None:
        corner = (self._x, _BAR_BOTTOM)
        self._axes.add_artist(Rectangle(corner, 0.24, _BAR_HEIGHT, linewidth=0, **style))
        self._axes.add_artist(Rectangle(corner, 0.24, _BAR_HEIGHT, fill=False, edgecolor=BORDER, lw=0.4))
        self._add_label(label, 0.24)

    def add_circles(self, most: float, points2_per_unit: float, unit: str) -> None:
        power = 10 ** int(np.log10(max(most, 1)))
        top = max(step * power for step in (1, 2, 5) if step * power <= max(most, 1))
        for size in sorted({min(max(top // 10, MIN_USERS_SHOWN), top), top}):
            inches = np.sqrt(size * points2_per_unit) / 72
            middle = (self._x + inches / 2, _BAR_BOTTOM + _BAR_HEIGHT / 2 - 0.04)
            self._axes.scatter(
                *middle, s=size * points2_per_unit, color=ACCENT, alpha=0.55, lw=0, clip_on=False
            )
            self._add_label(f"{size:,} {unit}".strip(), inches, -0.04)

    def _add_label(self, label: str, after_inches: float, lift: float = 0) -> None:
        x, y = self._x + after_inches + 0.06, _BAR_BOTTOM + _BAR_HEIGHT / 2 + lift
        self._axes.text(x, y, label, size=7.5, va="center", color=SOFT)
        self._x = x + _INCHES_PER_LETTER * max(map(len, label.split("\n"))) + 0.15
