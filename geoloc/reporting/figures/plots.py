"""Plots of a published table: each area's figure with its interval, and its course over time."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from geoloc.errors import NotEnoughDataError, UsageError
from geoloc.reporting.figures.charts import ACCENT, COLOURS, INK, SOFT, WARM
from geoloc.reporting.figures.sheets import MARKERS, PAPER_INCHES, Sheet, largest, not_located, readings
from geoloc.schemas.pooling import OTHER

_MOST_ROWS, _MOST_COLUMNS, _MOST_PANELS = 52, 6, 12
_ROW_INCHES, _PANEL_INCHES = 0.155, 1.7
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
    note += more + not_located(table) + "Lines are 95% intervals."
    sheet = Sheet(PAPER_INCHES, len(groups), len(groups), 0.5 + _ROW_INCHES * len(names), title, note)
    for axes, group in zip(sheet.panels, groups, strict=True):
        its = rows[rows["group"] == group]
        for differs, some in its.groupby(its["differs"].fillna("")):
            (colour, label), y = _KINDS[differs], order.get_indexer(some["name"])
            axes.hlines(y, some["low"], some["high"], colour, lw=1.1)
            axes.plot(some["value"], y, MARKERS.get(differs, "o"), color=colour, ms=4, label=label)
        if its["whole"].notna().any():
            axes.axvline(its["whole"].max(), color=INK, lw=0.7, linestyle="--", label="Overall")
        axes.set_title(group, size=8.5)
        _format(axes, axes.xaxis, show)
        axes.set_yticks(range(len(order)), order)
        axes.set_ylim(-0.7, len(order) - 0.3)
        axes.tick_params(axis="y", labelcolor=INK, labelleft=axes is sheet.panels[0])
    return _finished(sheet, meaning, has_legend=rows["whole"].notna().any())


def draw_series(table: pd.DataFrame, show: str, title: str, meaning: str, per: str) -> Figure:
    """A panel for each area, with a line for each group. A period that was not published is a gap."""
    rows = _named_rows(table[table["period"] != OTHER], show)
    rows["time"] = pd.to_datetime(table["period"][rows.index])
    times = pd.date_range(rows["time"].min(), rows["time"].max(), freq=_STEPS[per])
    if len(times) < 2:
        raise NotEnoughDataError(f"Only one {per} has an area with enough users, which makes no series.")
    names, note = largest(rows, "name", _MOST_PANELS, "areas")
    groups, more = largest(rows, "group", len(COLOURS), "groups")
    note += more + not_located(table)
    note += "Bands are 95% intervals. " * bool(rows["low"].notna().any()) + "Gaps had too few users."
    columns = 1 + (len(names) > 2) + (len(names) > 4)
    sheet = Sheet(PAPER_INCHES, len(names), columns, _PANEL_INCHES, title, note)
    for axes, name in zip(sheet.panels, names, strict=True):
        for group, colour in zip(groups, COLOURS, strict=False):
            its = rows[(rows["name"] == name) & (rows["group"] == group)].set_index("time").reindex(times)
            axes.fill_between(times, its["low"], its["high"], color=colour, alpha=0.18, lw=0)
            axes.plot(times, its["value"], ".-", color=colour, lw=1.1, ms=3, label=group)
            alone = its[its["value"].shift(1).isna() & its["value"].shift(-1).isna()]
            axes.vlines(alone.index, alone["low"], alone["high"], colour, alpha=0.18, lw=3)
        axes.set_title(name, size=8.5, loc="left")
        dates = AutoDateLocator(minticks=2, maxticks=12 // columns + 1)  # type: ignore[no-untyped-call]
        axes.xaxis.set(major_locator=dates, major_formatter=ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
        _format(axes, axes.yaxis, show)
    return _finished(sheet, f"{meaning}, each {per}", has_legend=len(groups) > 1)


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


def _format(axes: Axes, axis: Axis, show: str) -> None:
    """`axis` is the one that has the figures."""
    axes.tick_params(labelsize=7.5, length=0)
    axes.xaxis.get_offset_text().set_fontsize(7.5)
    axis.set_major_formatter((lambda share, _: f"{100 * share:.4g}%") if "share" in show else "{x:,.6g}")


def _finished(sheet: Sheet, meaning: str, has_legend: bool) -> Figure:
    marks = {str(line.get_label()): line for axes in sheet.panels for line in axes.lines if has_legend}
    sheet.add_legend(marks, meaning, "center", 4)
    return sheet.figure
