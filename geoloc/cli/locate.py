"""`geoloc locate`."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer import Argument

import geoloc
from geoloc.cli.etl_options import loading
from geoloc.cli.options import SEED, also_takes, flag, given, option, required
from geoloc.cli.printing import asking_lines, table_lines

_LEVELS = {
    "town": "are placed in a town",
    "county": "in a county, but no town",
    "metro": "in a metro area, but no county",
    "region": "in a state or region only",
    "country": "in a country only",
}
_SOURCES = {
    "geotags": "geotags",
    "imported": "imported home",
    "profile": "profile",
    "estimate": "estimate from other clues",
}


@also_takes(loading)
def locate(
    files: list[Path] = Argument(
        metavar="FILE", help="Tables or dumps of posts or profiles, or folders of them."
    ),
    out: Path = required("FILE", "The rows with places: .csv, .tsv, .jsonl or .parquet. - prints CSV."),
    db: Path | None = option(
        "FILE", "Keep the study, for `export` and `report`. Default: remove it.", "--db"
    ),
    pseudonymise: bool = flag(
        "--pseudonymise",
        "Replace each cell that could name someone by a hash keyed with $GEOLOC_PSEUDONYM_KEY.",
    ),
    ask: str | None = option("URL", "Ask a language model on this server, as `ask` does."),
    model: str | None = option("NAME", "The model to ask."),
    seed: int = SEED,
    **shared: Any,
) -> None:
    """Give your rows back with the place where each author lives.

    Every row of each FILE comes back in order, with home_ columns added, down to the finest level that is
    more likely right than not. A dump gives a row for each post. Tables named with options such as --edges
    only add evidence. The output is about individuals: use `export` for what you publish.
    """
    rows = geoloc.locate(files, **given(locals(), "files", "shared"), **shared, return_rows=False)
    lines = [*table_lines(rows.attrs["tables"]), *_summary(rows.attrs["summary"], out, db)]
    print(*lines, sep="\n", file=sys.stderr if str(out) == "-" else sys.stdout)


def _summary(summary: dict[str, Any], out: Path, db: Path | None) -> Iterator[str]:
    authors, placed = summary["authors"], summary["placed"]
    yield f"Wrote {_counted(summary['rows'], 'row')} by {_counted(authors, 'author')} to {out}."
    for level, count in summary["levels"].items():
        yield f"  {count:>9,} {count / authors:4.0%}  {_LEVELS[level]}"
    if unplaced := authors - placed:
        yield f"  {unplaced:>9,} {unplaced / authors:4.0%}  have no place: too few clues, or protected"
    if placed:
        sources = (f"{_SOURCES[source]}: {count:,}" for source, count in summary["sources"].items())
        yield f"Placed by {', '.join(sources)}."
    for reason, count in summary["rejected"].items():
        yield f"{_counted(count, 'row')} rejected: {reason}."
    if filtered := summary["filtered"]:
        yield f"{_counted(filtered, 'post')} left out by the filters, as is any with no date or language."
    for reason, count in summary["opted_out"].items():
        yield f"{_counted(count, 'account')} left out for opting out: {reason}."
    if summary["asked"]:
        yield from asking_lines(summary["asked"])
    if kept := summary["kept"]:
        yield "Every column holds pseudonyms, except for what is kept in these:"
        yield from (f"  {column}: {what}" for column, what in kept.items())
    if summary["simulated"]:
        yield "The data is simulated."
    yield from summary["advice"]
    if not placed:
        return
    if summary["accuracy"]:
        yield summary["accuracy"]
    study = shlex.quote(str(db or "study.db"))
    yield "Next:" if db else "Next, run this again with --db study.db to keep the study, and then:"
    yield f"  geoloc export --db {study} --by region --out regions.csv   # counts that are fit to publish"
    yield f"  geoloc estimate --db {study}   # measures the accuracy on these data"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
