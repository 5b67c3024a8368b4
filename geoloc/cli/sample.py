"""`geoloc sample`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from geoloc.cli.options import Db, Seed


def sample(
    db: Db,
    out: Annotated[Path, Option(metavar="FILE", help="The sheet, such as sample.csv. It is private.")],
    size: Annotated[int, Option(metavar="N", help="How many authors.")] = 200,
    unsure: Annotated[bool, Option("--unsure", help="Only authors with no town, for --guesses.")] = False,
    seed: Seed = 0,
) -> None:
    """Write a sheet of random authors for a person to place, without geoloc's answers."""
    from geoloc.api.sample import sample as run

    sheet = run(db, out, size=size, unsure=unsure, seed=seed)
    command = "etl --guesses" if unsure else "estimate --truth"
    print(
        f"Wrote {len(sheet):,} authors to {out}. Fill in `place` as Town, Region, Country, or as much of "
        f"that as you can tell. Then pass the sheet to `geoloc {command}`.",
        file=sys.stderr,
    )
