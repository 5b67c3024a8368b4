import logging
from pathlib import Path
from typing import Any

import geoloc
from geoloc.cli.method_options import tuning
from geoloc.cli.options import DB, also_takes, flag, given, option

log = logging.getLogger(__name__)


@also_takes(tuning)
def predict(
    db: Path = DB,
    method: str = option("NAME", "Any method of `estimate`.", default="hybrid"),
    users: Path | None = option("FILE", "Only these users, one id a line."),
    out: Path | None = option("FILE", "Also write a .csv, .tsv, .jsonl or .parquet file."),
    min_confidence: float = option(
        "P", "Abstain where the chance of being within 25 miles is lower.", default=0.0
    ),
    pseudonymise: bool = flag(
        "--pseudonymise", "In --out, replace ids by a hash keyed with $GEOLOC_PSEUDONYM_KEY."
    ),
    **shared: Any,
) -> None:
    """Estimate a town for each user without a known home.

    The answers replace the study's `estimates` table, and renew `user_places`.
    """
    rows = geoloc.predict(**given(locals(), "shared"), **shared, return_rows=False)
    placed, asked, never = (rows.attrs[count] for count in ("placed", "asked", "never_estimated"))
    log.info(f"Estimated a town for {placed:,} of the {asked:,} users without a geotag or imported home.")
    if never:
        log.info(f"{never:,} more are never estimated: they are protected, or their profile was not seen.")
