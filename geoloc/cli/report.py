from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import geoloc
from geoloc.cli.export import MinConfidence
from geoloc.cli.options import (
    Db,
    given,
    option,
)


def report(
    db: Db,
    out: Annotated[Path, option("FILE", "The .html page to write.")] = Path("report.html"),
    figures: Annotated[Path | None, option("DIR", "Also save each figure in this folder.")] = None,
    figure_format: Annotated[Literal["svg", "pdf", "png"], Option(help="For --figures.")] = "svg",
    title: Annotated[str, option("TEXT", "The page's heading.")] = "Where the accounts are",
    min_confidence: MinConfidence = None,
) -> None:
    """Write the study up as one self-contained page.

    Run `estimate` and `predict` first to include accuracy and the estimated users.
    """
    geoloc.report(**given(locals()))
