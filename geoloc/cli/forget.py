"""`geoloc forget`."""

from pathlib import Path

from typer import Argument

import geoloc
from geoloc.cli.options import DB, Files, Texts, given, option


def forget(
    db: Path = DB,
    users: Texts = Argument(None, metavar="USER_ID", help="Ids as the study's users view has them."),
    file: Path | None = option("FILE", "More ids: one a line, or a table's user_id column.", "--users"),
    crawl: Files = option("DIR", "Purge this crawl folder too. May be repeated."),
) -> None:
    """Erase users from a study for good. Later loads leave them out.

    Scores and estimates are cleared, since they were made with these users. Dumps are never changed, so
    those that still hold the users are listed.
    """
    erased = geoloc.forget(**given(locals()))
    found = int(erased["found"].sum())
    print(f"Users erased: {found:,}. Posts erased: {erased['posts'].sum():,}.")
    if missing := len(erased) - found:
        print(f"Ids that are not in the study, and that later loads will leave out: {missing:,}.")
    if holders := erased.attrs["still_held_by"]:
        print("These inputs still hold them:", *holders, sep="\n  ")
