"""`geoloc etl`."""

import json
from pathlib import Path
from typing import Any

from typer import Argument, Option

import geoloc
from geoloc.cli.etl_options import loading
from geoloc.cli.options import DB, JSON, Files, also_takes
from geoloc.cli.printing import table_lines

_COUNTS = ("lines", "loaded", "notices", "blank", "rejected", "bad_records")
_HOMES_FROM = {
    "geotags": "geotags and imported tables",
    "profiles": "profiles that name a town",
    "both": "geotags and imported tables, else profiles that name a town",
}


@also_takes(loading)
def etl(
    db: Path = DB,
    inputs: Files = Argument(
        None, metavar="FILE", help="Dumps, tables, archives or folders of them; - is standard input."
    ),
    mentions: bool | None = Option(
        None, help="Find the places that posts name, for post_places. Default: up to 100,000 posts."
    ),
    as_json: bool = JSON,
    **shared: Any,
) -> None:
    """Load dumps and tables into a study, then derive edges, homes, places and contacts.

    Formats, the layouts of tables and compression are recognised by themselves. Run again, it skips what is
    loaded and carries on where it stopped. The study remembers the options for homes and profiles, and needs
    the same filters every time.
    """
    ledger = geoloc.load(inputs or [], db=db, mentions=mentions, **shared)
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
