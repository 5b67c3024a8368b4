"""Writing a table by area as the name of its file asks: a table, GeoJSON or a figure."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from geoloc.arrays import Bools
from geoloc.errors import NotEnoughDataError, UsageError
from geoloc.reporting.areas.counts import AreaTable
from geoloc.reporting.areas.geojson import write_geojson
from geoloc.reporting.areas.question import PER_HEAD, Question
from geoloc.reporting.areas.within import Within
from geoloc.tables import check_writable, write_table

log = logging.getLogger(__name__)

PLOTS = ("map", "intervals", "series")
_KINDS = {".geojson": "geojson", ".json": "geojson", ".svg": "figure", ".pdf": "figure", ".png": "figure"}
_MOST_WITHOUT_POPULATION = 0.2


@dataclass(frozen=True)
class Output:
    path: Path
    show: str | None
    per: str | None
    plot: str | None = None
    title: str | None = None

    @property
    def _kind(self) -> str | None:
        return _KINDS.get(self.path.suffix.lower())

    def check(self, keep: Iterable[str | Path]) -> None:
        """Refuse what could not be written, before the work. The files to `keep` are never overwritten."""
        check_writable(self.path, self._kind, keep=keep)
        for option, value in {"--show": self.show, "--plot": self.plot, "--title": self.title}.items():
            if value is not None and self._kind != "figure":
                raise UsageError(f"{option} is for a map or a plot: end --out in .svg, .pdf or .png.")
        if self.plot not in (None, *PLOTS):
            raise UsageError(f"A plot is one of {', '.join(PLOTS)}; not {self.plot!r}.")
        if self.plot == "series" and not self.per:
            raise UsageError("--plot series needs periods, as in --per week.")
        if self.plot in ("map", "intervals") and self.per:
            raise UsageError(
                f"--plot {self.plot} shows one period: choose it with --since and --until, in place of --per."
            )

    def write(self, published: AreaTable, within: Within | None, question: Question, simulated: bool) -> None:
        if self._kind == "geojson":
            write_geojson(published, self.path)
        elif self._kind == "figure":
            self._draw(published, within, question, simulated)
        else:
            write_table(published.table, self.path, private=False)

    def _draw(self, published: AreaTable, within: Within | None, question: Question, simulated: bool) -> None:
        from geoloc.reporting.figures import charts, maps, plots, saving

        table, areas = published.table, published.areas
        is_map = not self.per and self.plot != "intervals"
        show = self.show or _default_column(table, is_map, by_town=areas is None)
        if show == PER_HEAD or (is_map and areas is not None and show == "users" and not self.show):
            _tell_of_missing_populations(table, show)
        title = question.title(show, _level_in_words(published)) if self.title is None else self.title
        words = (show, title, question.meaning(show))
        with charts.house_style():
            if self.per:
                figure = plots.draw_series(table, *words, self.per)
            elif not is_map:
                figure = plots.draw_intervals(table, *words)
            else:
                counted = _counted(published, within)
                drawn = maps.draw_map(table, *words, areas=areas, area=published.area, counted=counted)
                figure, left_out = drawn.figure, drawn.rows_left_out
                if left_out:
                    log.warning(f"The map leaves out {left_out:,} of the table's areas, far from most users.")
            saving.save_figure(figure, self.path, simulated)


def _default_column(table: pd.DataFrame, is_map: bool, by_town: bool) -> str:
    """A plot shows each figure's doubt as an interval. A map cannot, so it shows the smoothed figure."""
    for column in ("user_share_smoothed", "mean_smoothed") * is_map + ("user_share", "mean"):
        if column in table:
            return column
    is_known = table["population"][~table["pooled"]].isna().mean() <= _MOST_WITHOUT_POPULATION
    return PER_HEAD if is_map and is_known and not by_town else "users"


def _tell_of_missing_populations(table: pd.DataFrame, show: str) -> None:
    missing = table["population"][~table["pooled"]].isna()
    cause = (
        f"{missing.sum():,} of the {len(missing):,} rows have no population: give your own with --population"
    )
    if missing.any() and missing.all() and show == PER_HEAD:
        raise NotEnoughDataError(f"There are no figures per head, since {cause}.")
    if missing.any():
        effect = "Some figures per head are missing" if show == PER_HEAD else "The map is not per head"
        log.warning(f"{effect}, since {cause}.")


def _level_in_words(published: AreaTable) -> str:
    level = "town" if published.areas is None else published.areas.level
    if level == "region" and (published.table["country"][published.area >= 0] == "US").all():
        return "state"
    return "metro area" if level == "metro" else level


def _counted(published: AreaTable, within: Within | None) -> Bools | None:
    if not within or (areas := published.areas) is None:
        return None
    counted = np.isin(range(len(areas)), areas.of_town[within.holds(lambda outer: outer.of_town)])
    counted[published.area[published.area >= 0]] = True
    above = {"region": areas.region, "country": areas.country}  # Some counties have no town.
    return counted | within.holds(lambda outer: above.get(outer.level, np.full(len(areas), -1)))
