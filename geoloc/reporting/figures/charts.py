"""How figures look, and the charts that several sections draw."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from geoloc.schemas.pooling import OTHER

INK, SOFT, GREY, FAINT = "#1c2430", "#586374", "#aab1bc", "#d9dee5"
ACCENT, WARM = "#0b5c99", "#d55e00"
# Okabe and Ito's colours, which stay distinct with colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
HALF_INCHES, FULL_INCHES = 4.6, 9.6
_LONGEST_NAME = 20

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": SOFT,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9ecf0",
    "xtick.color": SOFT,
    "ytick.color": SOFT,
    "lines.linewidth": 1.7,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.title_fontsize": 8.5,
    "hatch.linewidth": 0.4,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}


@contextmanager
def house_style() -> Iterator[None]:
    """Make and save figures inside this. The user's own matplotlib settings neither apply nor change."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


def plot(x_label: str, y_label: str, legend_rows: int = 0) -> tuple[Figure, Axes]:
    """A figure half a page wide, with room for a legend above it."""
    height = 3.0 + 0.19 * legend_rows
    figure = Figure((HALF_INCHES, height))
    axes = figure.add_axes((0.155, 0.5 / height, 0.785, 2.35 / height))
    axes.set(xlabel=x_label, ylabel=y_label)
    return figure, axes


def legend_above(axes: Axes, columns: int) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0.3, labelspacing=0.35)


def miles_axis(axes: Axes) -> None:
    axes.set(xscale="log", xlim=(1, 10_000))
    axes.set_xticks([1, 10, 25, 100, 1000, 10_000], ["1", "10", "25", "100", "1,000", "10,000"])
    axes.xaxis.set_minor_locator(NullLocator())


def percent_axis(axis: Any) -> None:
    axis.set_major_formatter(PercentFormatter(1, decimals=0))


def graded(count: int) -> list[Any]:
    """Colours for lines that have an order."""
    return list(matplotlib.colormaps["viridis"](np.linspace(0, 0.88, count)))


def distance_curves(
    curves: Mapping[str, Sequence[tuple[float, float]]], x_label: str, y_label: str, ordered: bool = False
) -> Figure:
    """Cumulative shares against miles, a line for each name."""
    columns = 2 if max(map(len, curves)) > 13 else 3
    figure, axes = plot(x_label, y_label, ceil(len(curves) / columns))
    colours = graded(len(curves)) if ordered else COLOURS
    for (name, points), colour in zip(curves.items(), colours, strict=False):
        look = {"color": SOFT, "linestyle": ":"} if name == OTHER else {"color": colour}
        axes.plot(*zip(*points, strict=True), label=name, **look)
    miles_axis(axes)
    axes.set_ylim(0, 1.005)
    percent_axis(axes.yaxis)
    legend_above(axes, columns)
    return figure


def paired_bars(names: Sequence[str], shares: Mapping[str, Any]) -> Figure:
    """For each name, a bar for each of two kinds of share."""
    height = 0.6 + 0.27 * max(len(names), 3)
    figure = Figure((HALF_INCHES, height))
    axes = figure.add_axes((0.3, 0.28 / height, 0.66, 1 - 0.55 / height))
    rows = np.arange(len(names))
    for (label, values), offset, colour in zip(shares.items(), (-0.19, 0.19), (ACCENT, GREY), strict=True):
        axes.barh(rows + offset, values, 0.36, color=colour, label=label)
    axes.set_yticks(
        rows, [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names]
    )
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, labelcolor=INK, labelsize=8, grid_alpha=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    percent_axis(axes.xaxis)
    legend_above(axes, 2)
    return figure
