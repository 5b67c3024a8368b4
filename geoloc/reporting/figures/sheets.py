"""What maps and plots of a published table share: a sheet with a title and a note, and a panel a group."""

from collections.abc import Mapping
from math import ceil
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from geoloc.errors import UsageError
from geoloc.reporting.figures.charts import INK, SOFT
from geoloc.reporting.figures.classes import Classes

PAPER_INCHES = 7.0
"""The width of a journal's page."""
MARKERS = {"higher": "^", "lower": "v"}
"""For the values of `differs`."""
_MARGIN_INCHES, _NOTE_INCHES, _KEY_INCHES, _SWATCH_INCHES = 0.3, 0.2, 0.66, 0.46
_TITLE_INCHES, _TITLE_LETTERS_PER_INCH = 0.22, 10
_NOT_FIGURES = ("lat", "lon", "geonames_id", "not_located_share", "post_cap")


class Sheet:
    """From the top: a title, panels so many abreast, a strip for their key, and a note."""

    def __init__(
        self, inches: float, panels: int, abreast: int, panel_inches: float, title: str | None, note: str
    ) -> None:
        title, lines = fill(title or "", int(_TITLE_LETTERS_PER_INCH * inches)), ceil(panels / abreast)
        below = _NOTE_INCHES + _KEY_INCHES if note else 0
        height = below + lines * panel_inches + _TITLE_INCHES * (title.count("\n") + 1.6) * bool(title)
        self.figure = figure = Figure((inches, height))
        figure.set_layout_engine(
            "constrained", rect=(0.01, below / height, 0.98, lines * panel_inches / height)
        )
        figure.text(_MARGIN_INCHES / inches, 1 - 0.1 / height, title, size=11, weight="bold", va="top")
        figure.text(_MARGIN_INCHES / inches, 0.06 / height, note, size=6, color=SOFT)
        self.panels = [figure.add_subplot(lines, abreast, 1)]
        for at in range(2, panels + 1):
            self.panels.append(
                figure.add_subplot(lines, abreast, at, sharex=self.panels[0], sharey=self.panels[0])
            )

    def add_legend(self, marks: Mapping[str, Any], title: str, side: str, columns: int) -> None:
        """At one `side` of the strip: left, center or right."""
        width, height = self.figure.get_size_inches()
        strip = (
            _MARGIN_INCHES / width,
            0,
            1 - 2 * _MARGIN_INCHES / width,
            (_NOTE_INCHES + _KEY_INCHES) / height,
        )
        look: dict[str, Any] = {
            "loc": f"upper {side}",
            "ncols": columns,
            "alignment": side,
            "labelspacing": 1.3,
        }
        self.figure.legend(
            marks.values(),
            list(marks),
            title=title,
            borderaxespad=0,
            handlelength=3.2,
            bbox_to_anchor=strip,
            **look,
        )

    def add_colour_bar(self, classes: Classes, title: str) -> None:
        (width, height), count = self.figure.get_size_inches(), len(classes.colours)
        box = np.array([_MARGIN_INCHES, _NOTE_INCHES + 0.28, _SWATCH_INCHES * count, 0.13])
        axes = self.figure.add_axes(box / (width, height, width, height), yticks=[], frame_on=False)
        axes.pcolormesh(classes.colours[None])
        axes.set_xticks(range(count + 1), map(classes.label, classes.limits))
        axes.tick_params(length=0, labelsize=7.5, labelcolor=INK, grid_alpha=0)
        axes.set_title(title, loc="left", size=9)


def readings(table: pd.DataFrame, show: str) -> pd.DataFrame:
    """Each row's `name`, `group`, `users` in all, and the `value` to show, with its `low` and `high` ends.

    A share or a mean also has that of the `whole` group, and whether the row `differs` from it.
    """
    choices = [name for name in table.select_dtypes("number") if name not in _NOT_FIGURES]
    if show not in choices:
        raise UsageError(f"A figure cannot show {show!r}. This table has: {', '.join(choices)}.")
    plain = show.removesuffix("_smoothed")
    columns = {"value": show, "low": f"{plain}_low", "high": f"{plain}_high", "lat": "lat", "lon": "lon"}
    columns["users"] = "total_users" if "total_users" in table else "users"
    rows = table.reindex(columns=list(columns.values())).astype(float).set_axis(list(columns), axis=1)
    rows = rows.assign(
        users=rows["users"].fillna(1).clip(1), name=table["name"], group=table.get("group", "")
    )
    if plain not in ("user_share", "mean") or "differs" not in table:
        return rows.assign(whole=np.nan, differs=None)
    weighted = rows["users"] * table[plain].fillna(table[f"{plain}_smoothed"])
    totals, users = (part.groupby(rows["group"]).transform("sum") for part in (weighted, rows["users"]))
    return rows.assign(whole=totals / users, differs=table["differs"])


def not_located(table: pd.DataFrame) -> str:
    """For the note."""
    share = np.max(table.get("not_located_share", 0))
    return f"{share:.0%} of users are not located. " if share else ""


def largest(rows: pd.DataFrame, column: str, most: int, what: str) -> tuple[list[str], str]:
    """The groups or areas that there is room for, and a note if there are more."""
    size = rows["users"] * (rows["value"] if column == "group" else 1)
    names = size.groupby(rows[column], sort=False).sum().sort_values(ascending=False, kind="stable").index
    return list(names[:most]), f"The {most} largest of {len(names):,} {what}. " * (len(names) > most)
