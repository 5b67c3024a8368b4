"""Plots of a published table: each area's figure with its interval, and its course over time."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from geoloc.errors import NotEnoughDataError, UsageError
from geoloc.reporting.figures.charts import ACCENT, COLOURS, INK, SOFT, WARM
from geoloc.reporting.figures.sheets import MARKERS, NOTE_INCHES, PAPER_INCHES, largest, readings, sheet
from geoloc.schemas.pooling import OTHER

_MOST_ROWS, _MOST_COLUMNS, _MOST_PANELS = 52, 6, 12
_ROW_INCHES, _PANEL_INCHES, _LEGEND_INCHES = 0.155, 1.5, 0.58
_STEPS = {"hour": "h", "day": "D", "week": "7D", "month": "MS"}
_KINDS = {
    "higher": (WARM, "Clearly higher"),
    "lower": (ACCENT, "Clearly lower"),
    "": (SOFT, "No clear difference"),
}


def draw_intervals(table: pd.DataFrame, show: str, title: str, meaning: str) -> Figure:
    """A line for each area, in order of its figure. Groups stand side by side."""
    rows = _named_rows(table, show)
    if rows["low"].isna().all() or show.endswith("_smoothed"):
        choices = [name.removesuffix("_low") for name in table if name.endswith("_low")]
        raise UsageError(f"{show} has no interval. These have: {', '.join(choices)}.")
    names, note = largest(rows, "name", _MOST_ROWS, "areas")
    groups, more = largest(rows, "group", _MOST_COLUMNS, "groups")
    rows = rows[rows["name"].isin(names)]
    first = rows[rows["group"] == groups[0]].set_index("name")["value"]
    order = first.reindex(names).sort_values(na_position="first").index
    note += more + "Lines are 95% intervals."
    figure, panels = _panels(1, len(groups), 0.5 + _ROW_INCHES * len(names), title, note)
    for axes, group in zip(panels, groups, strict=True):
        its = rows[rows["group"] == group]
        for differs, some in its.groupby(its["differs"].fillna("")):
            (colour, label), y = _KINDS[differs], order.get_indexer(some["name"])
            axes.hlines(y, some["low"], some["high"], colour, lw=1.1)
            axes.plot(some["value"], y, MARKERS.get(differs, "o"), color=colour, ms=4, label=label)
        if its["whole"].notna().any():
            axes.axvline(its["whole"].max(), color=INK, lw=0.7, linestyle="--", label="Overall")
        axes.set_title(group, size=8.5)
        _format(axes.xaxis, show)
    panels[0].set_yticks(range(len(order)), order)
    panels[0].set_ylim(-0.7, len(order) - 0.3)
    panels[0].tick_params(axis="y", labelcolor=INK)
    _finish(figure, meaning, has_legend=rows["whole"].notna().any())
    return figure


def draw_series(table: pd.DataFrame, show: str, title: str, meaning: str, per: str) -> Figure:
    """A panel for each area, with a line for each group. A period that was not published is a gap."""
    rows = _named_rows(table[table["period"] != OTHER], show)
    rows["time"] = pd.to_datetime(table["period"][rows.index])
    times = pd.date_range(rows["time"].min(), rows["time"].max(), freq=_STEPS[per])
    if len(times) < 2:
        raise NotEnoughDataError(f"Only one {per} has an area with enough users, which makes no series.")
    names, note = largest(rows, "name", _MOST_PANELS, "areas")
    groups, more = largest(rows, "group", len(COLOURS), "groups")
    note += more + "Bands are 95% intervals. " * bool(rows["low"].notna().any()) + "Gaps had too few users."
    columns = 1 + (len(names) > 2) + (len(names) > 4)
    lines = ceil(len(names) / columns)
    figure, panels = _panels(lines, columns, 0.5 + _PANEL_INCHES * lines, title, note)
    for axes, name in zip(panels, names, strict=False):
        for group, colour in zip(groups, COLOURS, strict=False):
            its = rows[(rows["name"] == name) & (rows["group"] == group)].set_index("time").reindex(times)
            axes.fill_between(times, its["low"], its["high"], color=colour, alpha=0.18, lw=0)
            axes.plot(times, its["value"], ".-", color=colour, lw=1.1, ms=3, label=group)
            alone = its[its["value"].shift(1).isna() & its["value"].shift(-1).isna()]
            axes.vlines(alone.index, alone["low"], alone["high"], colour, alpha=0.18, lw=3)
        axes.set_title(name, size=8.5, loc="left")
        dates = AutoDateLocator(minticks=2, maxticks=12 // columns + 1)  # type: ignore[no-untyped-call]
        axes.xaxis.set(major_locator=dates, major_formatter=ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
        axes.tick_params(labelbottom=True)
        _format(axes.yaxis, show)
    for unused in panels[len(names) :]:
        unused.remove()
    _finish(figure, f"{meaning}, each {per}", has_legend=len(groups) > 1)
    return figure


def _named_rows(table: pd.DataFrame, show: str) -> pd.DataFrame:
    """The areas that have a figure, with namesakes told apart by their codes."""
    rows = readings(table, show)
    for code in [name for name in ("country", "iso_code", "lat") if name in table]:
        has_namesake = rows.groupby("name")["lat"].transform("nunique") > 1
        helps = has_namesake & (table[code].groupby(rows["name"]).transform("nunique") > 1)
        rows["name"] = rows["name"].mask(helps, rows["name"] + ", " + table[code].astype("str").fillna("?"))
    rows = rows[~table["pooled"]].dropna(subset="value")
    if rows.empty:
        raise NotEnoughDataError(f"No area has a figure for {show}: count by a larger kind of area.")
    return rows


def _panels(lines: int, columns: int, inches: float, title: str, note: str) -> tuple[Figure, Any]:
    figure = sheet(PAPER_INCHES, inches + _LEGEND_INCHES, title, note)
    height = figure.get_figheight()
    bottom = (NOTE_INCHES + _LEGEND_INCHES) / height
    figure.set_layout_engine("constrained", rect=(0.02, bottom, 0.95, inches / height))
    panels = np.ravel(figure.subplots(lines, columns, sharex=True, sharey=True))
    for axes in panels:
        axes.tick_params(labelsize=7.5, length=0)
        axes.xaxis.get_offset_text().set_fontsize(7.5)
    return figure, panels


def _format(axis: Any, show: str) -> None:
    axis.set_major_formatter((lambda share, _: f"{100 * share:.4g}%") if "share" in show else "{x:,.6g}")


def _finish(figure: Figure, meaning: str, has_legend: bool) -> None:
    """One legend for all the panels, under them."""
    marks = {str(line.get_label()): line for axes in figure.axes for line in axes.lines if has_legend}
    place: dict[str, Any] = {"loc": "upper center", "ncols": 4, "borderaxespad": 0}
    place["bbox_to_anchor"] = (0.5, (NOTE_INCHES + _LEGEND_INCHES) / figure.get_figheight())
    figure.legend(marks.values(), list(marks), title=meaning, title_fontsize=9, **place)
