"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Db = Annotated[Path, Option("--db", metavar="FILE", help="The study file.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Workers = Annotated[int | None, Option(min=1, metavar="N", help="Processes to use. Default: one a core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
