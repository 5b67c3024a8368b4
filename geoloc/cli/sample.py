"""`geoloc sample`."""

import sys
from pathlib import Path

import geoloc
from geoloc.cli.options import DB, SEED, flag, given, option, required


def sample(
    db: Path = DB,
    out: Path = required("FILE", "The sheet, such as sample.csv. It is private."),
    size: int = option("N", "How many authors.", default=200),
    unsure: bool = flag("--unsure", "Only authors with no town, for --guesses."),
    seed: int = SEED,
) -> None:
    """Write a sheet of random authors for a person to place, without geoloc's answers."""
    sheet = geoloc.sample(**given(locals()))
    command = "etl --guesses" if unsure else "estimate --truth"
    print(
        f"Wrote {len(sheet):,} authors to {out}. Fill in `place` as Town, Region, Country, or as much of "
        f"that as you can tell. Then pass the sheet to `geoloc {command}`.",
        file=sys.stderr,
    )
