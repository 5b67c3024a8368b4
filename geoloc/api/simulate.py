"""`geoloc.simulate`: dumps of a made-up world."""

import logging
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from geoloc.errors import InputError, UsageError
from geoloc.parallel import CORES, executor
from geoloc.progress import progress
from geoloc.simulator import dumps
from geoloc.simulator.dumps import Compression, DumpFormat, Order
from geoloc.simulator.plan import Plan

log = logging.getLogger(__name__)

TRUTH_FOLDER = ".truth"
"""Hidden, so that `etl` of the dump folder does not read the answers."""


def simulate(
    out: str | PathLike[str],
    *,
    format: DumpFormat = "v2",
    order: Order = "time",
    compression: Compression = "none",
    follows: bool = True,
    workers: int | None = None,
    **world: Any,
) -> pd.DataFrame:
    """Write X dumps of a made-up world into the new folder `out`, and return the authors' true homes.

    Keywords shape the `world`. It is like a topical sample, with one or two posts an author and few geotags.
    A `rich` one is like a crawl, with long timelines, many contacts and many points.

    Of the `users` accounts, `authors` (default: all) share the `posts` and have about `contacts` contacts
    each. `geotagged` is the share of authors who geotag, `located` the share of profiles that name a town,
    and `topical` the share of authors who write about flu, which is higher in the north. People live in
    the largest `towns` of `country`, or of the world if that is None, and use `vocabulary` words. The same
    `seed` gives the same world.

    Posts are twarc2 pages (`format="v2"`) or v1.1 lines, in `order` of time, author by author
    ("timeline", the quickest and smallest), or "shuffled". With `follows`, the authors' follow lists and
    every profile are written too, as twarc2 pages. `format="csv"` writes only `tweets.csv`, a table of the
    posts with a column of labels. The true homes and local words go to `out/.truth/`.
    """
    for name, value, choices in (
        ("format", format, DumpFormat),
        ("order", order, Order),
        ("compression", compression, Compression),
    ):
        if value not in get_args(choices):
            raise UsageError(f"--{name} must be one of {', '.join(get_args(choices))}, not {value!r}.")
    plan = Plan(**world)
    folder = Path(out)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder, and two worlds must not be mixed.")
    try:
        with progress("Making the world"):
            made = dumps.world_of(plan)
            parts = list(dumps.parts(plan, folder, format, order, compression, follows))
            homes = made.true_homes()
            (folder / TRUTH_FOLDER).mkdir(parents=True)
            homes.to_csv(folder / TRUTH_FOLDER / "homes.csv", index=False)
            made.true_local_words().to_csv(folder / TRUTH_FOLDER / "local_words.csv", index=False)
        records = sum(part.records for part in parts)
        processes = min(workers or CORES, 1 + records // (2 * dumps.RECORDS_PER_FILE))
        with progress("Writing dumps", records, "records") as advance, executor(processes) as pool:
            for part, _ in pool.in_order(dumps.write, parts):
                advance(part.records)
    finally:
        dumps.release()
    log.info(f"Wrote {plan.post_count:,} made-up posts of a world of {plan.users:,} accounts to {folder}.")
    return homes
