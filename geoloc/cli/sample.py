"""`geoloc sample`."""

import sys
from pathlib import Path
from typing import Annotated

import geoloc
from geoloc.cli.options import (
    Db,
    Seed,
    flag,
    given,
    option,
)


def sample(
    db: Db,
    out: Annotated[Path, option("FILE", "The sheet, such as sample.csv. It is private.")],
    size: Annotated[int, option("N", "How many authors.")] = 200,
    unsure: Annotated[bool, flag("--unsure", "Only authors with no town, for --guesses.")] = False,
    seed: Seed = 0,
) -> None:
    """Write a sheet of random authors for a person to place, without geoloc's answers."""
    sheet = geoloc.sample(**given(locals()))
    command = "etl --guesses" if unsure else "estimate --truth"
    print(
        f"Wrote {len(sheet):,} authors to {out}. Fill in `place` as Town, Region, Country, or as much of "
        f"that as you can tell. Then pass the sheet to `geoloc {command}`.",
        file=sys.stderr,
    )
