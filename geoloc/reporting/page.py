"""A report as a list of sections, and its rendering as one HTML page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from geoloc.progress import progress
from geoloc.reporting.figures.saving import inline_svg

CellFormat = Callable[[Any], str]
Columns = Mapping[str, str | tuple[str, CellFormat]]
"""The columns to show: a heading for text, or a heading and a format for figures."""
count: CellFormat = "{:,.0f}".format
percent: CellFormat = "{:.1%}".format
whole_percent: CellFormat = "{:.0%}".format
as_written: CellFormat = "{}".format
"""For figures that are text already, such as "fewer than 10"."""


def miles(value: float) -> str:
    return f"{value:,.1f}" if value < 99.95 else f"{value:,.0f}"


def about(users: float) -> str:
    """For a stored count, which cannot be given noise because its users are no longer known."""
    return count(round(users, -1))


def filled(columns: Columns, frame: pd.DataFrame) -> Columns:
    """The columns that are not empty, as that of metro areas is outside the US."""
    return {name: shown for name, shown in columns.items() if frame[name].notna().any()}


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    frame: pd.DataFrame
    columns: Columns
    half: bool = False
    data: pd.DataFrame | None = None
    """The figures behind a frame whose cells are already written out."""

    def figures(self) -> pd.DataFrame:
        return self.frame if self.data is None else self.data

    def cells(self) -> list[tuple[str, bool, list[str]]]:
        """For each column: its heading, whether it holds figures, and its cells."""
        columns = []
        for name, shown in self.columns.items():
            heading, show = (shown, str) if isinstance(shown, str) else shown
            cells = ["–" if pd.isna(cell) else show(cell) for cell in self.frame[name]]
            columns.append((heading, show is not str, cells))
        return columns


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    figure: Figure
    half: bool = False


@dataclass(frozen=True)
class Heading:
    text: str


Block = str | Heading | Table | Chart
"""A string is a paragraph of plain text."""


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]
    headlines: Sequence[tuple[str, str]] = ()
    """Figures for the top of the page, each with what it counts."""


def render(title: str, sections: Sequence[Section], simulated: bool) -> str:
    """Every text is escaped. Only the drawings, which escape their own texts, go in as markup."""
    charts = [block for section in sections for block in section.blocks if isinstance(block, Chart)]
    drawings = {}
    with progress("Drawing", len(charts)) as advance:
        for chart in charts:
            drawings[chart.name] = inline_svg(chart.figure, chart.name)
            advance(1)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.tests["a"] = lambda block, kind: type(block).__name__ == kind
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(title=title, sections=sections, drawings=drawings, simulated=simulated)
