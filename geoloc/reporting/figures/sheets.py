"""What maps and plots of a published table share: a sheet with a title and a note, and a panel a group."""

from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from geoloc.errors import UsageError
from geoloc.reporting.figures.charts import SOFT

PAPER_INCHES = 7.0
"""The width of a journal's page."""
MARGIN_INCHES, NOTE_INCHES = 0.25, 0.2
MARKERS = {"higher": "^", "lower": "v"}
"""For the values of `differs`."""
_TITLE_INCHES, _TITLE_LETTERS_PER_INCH = 0.22, 10
_NOT_FIGURES = ("lat", "lon", "geonames_id", "not_located_share", "post_cap")


def sheet(inches: float, body_inches: float, title: str | None, note: str) -> Figure:
    """From the bottom: a note of `NOTE_INCHES`, room for the body, and a title."""
    title = fill(title or "", int(_TITLE_LETTERS_PER_INCH * inches))
    height = NOTE_INCHES + body_inches + (_TITLE_INCHES * (title.count("\n") + 1.6) if title else 0)
    figure = Figure((inches, height))
    figure.text(MARGIN_INCHES / inches, 1 - 0.1 / height, title, size=11, weight="bold", va="top")
    figure.text(MARGIN_INCHES / inches, 0.06 / height, note, size=6, color=SOFT)
    return figure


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


def largest(rows: pd.DataFrame, column: str, most: int, what: str) -> tuple[list[str], str]:
    """The groups or areas that there is room for, and a note if there are more."""
    size = rows["users"] * (rows["value"] if column == "group" else 1)
    names = size.groupby(rows[column], sort=False).sum().sort_values(ascending=False, kind="stable").index
    return list(names[:most]), f"The {most} largest of {len(names):,} {what}. " * (len(names) > most)
