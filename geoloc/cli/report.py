from pathlib import Path
from typing import Literal

from typer import Option

import geoloc
from geoloc.cli.export import MIN_CONFIDENCE
from geoloc.cli.options import DB, given, option


def report(
    db: Path = DB,
    out: Path = option("FILE", "The .html page to write.", default=Path("report.html")),
    figures: Path | None = option("DIR", "Also save each figure in this folder."),
    figure_format: Literal["svg", "pdf", "png"] = Option("svg", help="For --figures."),
    title: str = option("TEXT", "The page's heading.", default="Where the accounts are"),
    min_confidence: float | None = MIN_CONFIDENCE,
) -> None:
    """Write the study up as one self-contained page.

    Run `estimate` and `predict` first to include accuracy and the estimated users.
    """
    geoloc.report(**given(locals()))
