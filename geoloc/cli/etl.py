"""`geoloc etl`."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from geoloc.cli import etl_options as shared
from geoloc.cli.options import Db, Json, Scheduler, Workers

_WIDTH = 110
_COUNTS = ("lines", "loaded", "notices", "blank", "rejected", "bad_records")
_HOMES_FROM = {
    "geotags": "geotags and imported tables",
    "profiles": "profiles that name a town",
    "both": "geotags and imported tables, else profiles that name a town",
}


def etl(
    db: Db,
    inputs: Annotated[
        list[Path] | None,
        Argument(metavar="FILE", help="Dumps, tables, archives or folders of them; - is standard input."),
    ] = None,
    field: shared.Fields = None,
    encoding: shared.Encoding = None,
    homes: shared.Homes = None,
    edges: shared.Edges = None,
    posts: shared.Posts = None,
    profiles: shared.Profiles = None,
    checkins: shared.Checkins = None,
    geotext: shared.GeoText = None,
    guesses: shared.Guesses = None,
    replace: shared.Replace = False,
    add: shared.Add = False,
    home_source: shared.HomesFrom = None,
    min_geotags: shared.MinGeotags = None,
    max_spread_miles: shared.MaxSpread = None,
    prefer: shared.Prefer = None,
    overrides: shared.Overrides = None,
    since: shared.Since = None,
    until: shared.Until = None,
    lang: shared.Languages = None,
    geotagged_only: shared.GeotaggedOnly = False,
    no_text: shared.NoText = False,
    mentions: Annotated[
        bool | None,
        Option(help="Find the places that posts name, for post_places. Default: up to 100,000 posts."),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Load dumps and tables into a study, then derive edges, homes, places and contacts.

    Formats, the layouts of tables and compression are recognised by themselves. Run again, it skips what is
    loaded and carries on where it stopped. The study remembers the options for homes and profiles, and needs
    the same filters every time.
    """
    options = shared.load_arguments(locals())
    from geoloc.api.load import load

    ledger = load(inputs or [], db=db, mentions=mentions, **options)
    counts = {name: int(ledger[name].sum()) for name in _COUNTS}
    summary = {
        "ledger": counts,
        **ledger.attrs,
        "skipped_inputs": int(ledger["skipped"].sum()),
        "problems": ledger["problem"].dropna().tolist(),
    }
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        _print_summary(db, summary)


def table_lines(tables: list[dict[str, Any]]) -> Iterator[str]:
    """How each table was read. Those that were read alike are described once."""
    alike: dict[tuple[str, str, str], list[str]] = {}
    for table in tables:
        columns = ", ".join(f"{field}={column}" for field, column in table["columns"].items())
        alike.setdefault((table["kind"], table["layout"], columns), []).append(table["name"])
    for (kind, layout, columns), names in alike.items():
        others = f" and {len(names) - 1:,} more" if names[1:] else ""
        yield f"{names[0]}{others}: {kind} (layout: {layout})"
        yield from (f"  {line}" for line in textwrap.wrap(columns, _WIDTH, break_long_words=False))


def _print_summary(db: Path, summary: dict[str, Any]) -> None:
    for line in table_lines(summary["tables"]):
        print(line)
    counts = summary["ledger"]
    parts = " + ".join(f"{counts[name]:,} {name}" for name in ("loaded", "notices", "blank", "rejected"))
    parts = parts.replace("blank", "blank or headers") if summary["tables"] else parts
    print(f"Lines: {counts['lines']:,} = {parts}")
    notes = {"bad records inside lines that loaded": counts["bad_records"], **summary["details"]}
    notes["inputs skipped, being loaded already"] = summary["skipped_inputs"]
    for note, count in notes.items():
        if count:
            print(f"  {note}: {count:,}")
    if counts["rejected"] or counts["bad_records"]:
        print("  The study's rejected_lines view gives the file, line and reason of each.")
    print(
        f"{db} holds "
        + "{users:,} users, {posts:,} posts, {edges:,} edges and {homes:,} homes.".format(**summary["totals"])
    )
    if unresolved := summary["totals"]["unresolved_handles"]:
        print(
            f"Of those users, {unresolved:,} are handles that match no profile, and serve as contacts only."
        )
    if remote := summary["totals"].get("far_from_towns"):
        print(f"{remote:,} more would-be homes are far from any town, and are left out.")
    for reason, count in summary["opted_out"].items():
        print(f"Accounts left out for opting out ({reason}): {count:,}")
    print(f"Homes come from {_HOMES_FROM[summary['home_source']]}.")
