"""`geoloc locate`."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from geoloc.cli import etl_options as etl
from geoloc.cli.ask import asking_lines
from geoloc.cli.etl import table_lines
from geoloc.cli.options import Scheduler, Seed, Workers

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


def locate(
    files: Annotated[
        list[Path], Argument(metavar="FILE", help="Tables or dumps of posts or profiles, or folders of them.")
    ],
    out: Annotated[
        Path,
        Option(metavar="FILE", help="The rows with places: .csv, .tsv, .jsonl or .parquet. - prints CSV."),
    ],
    db: Annotated[
        Path | None,
        Option("--db", metavar="FILE", help="Keep the study, for `export` and `report`. Default: remove it."),
    ] = None,
    pseudonymise: Annotated[
        bool,
        Option(
            "--pseudonymise",
            help="Replace each cell that could name someone by a hash keyed with $GEOLOC_PSEUDONYM_KEY.",
        ),
    ] = False,
    ask: Annotated[
        str | None, Option(metavar="URL", help="Ask a language model on this server, as `ask` does.")
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="The model to ask.")] = None,
    field: etl.Fields = None,
    encoding: etl.Encoding = None,
    homes: etl.Homes = None,
    edges: etl.Edges = None,
    posts: etl.Posts = None,
    profiles: etl.Profiles = None,
    checkins: etl.Checkins = None,
    geotext: etl.GeoText = None,
    guesses: etl.Guesses = None,
    replace: etl.Replace = False,
    add: etl.Add = False,
    home_source: etl.HomesFrom = None,
    min_geotags: etl.MinGeotags = None,
    max_spread_miles: etl.MaxSpread = None,
    prefer: etl.Prefer = None,
    overrides: etl.Overrides = None,
    since: etl.Since = None,
    until: etl.Until = None,
    lang: etl.Languages = None,
    geotagged_only: etl.GeotaggedOnly = False,
    no_text: etl.NoText = False,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Give your rows back with the place where each author lives.

    Every row of each FILE comes back in order, with home_ columns added, down to the finest level that is
    more likely right than not. A dump gives a row for each post. Tables named with options such as --edges
    only add evidence. The output is about individuals: use `export` for what you publish.
    """
    arguments = etl.load_arguments(locals())
    from geoloc.api.locate import locate as run

    arguments |= {"pseudonymise": pseudonymise, "ask": ask, "model": model, "seed": seed}
    rows = run(files, out=out, db=db, return_rows=False, **arguments)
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
