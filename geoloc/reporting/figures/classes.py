"""A map's classes of colour."""

from dataclasses import dataclass
from typing import Any, Self

import matplotlib
import numpy as np

from geoloc.arrays import Floats, Ints

_CLASSES, _CLASSES_A_SIDE = 6, 3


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
