from pathlib import Path

import geoloc
from geoloc.cli.export import AREA_ID, AREAS, BY, USERS, Level
from geoloc.cli.options import DB, given, option


def chances(
    db: Path = DB,
    by: Level | None = BY,
    areas: Path | None = AREAS,
    area_id: str | None = AREA_ID,
    users: Path | None = USERS,
    out: Path = option("FILE", "A table; - prints CSV.", default=Path("-")),
) -> None:
    """Give each user's chances of living in each area, for your own analyses.

    A row with no area holds the rest of a user's chances. The table is about individuals: do not publish it.
    """
    geoloc.chances(**given(locals()))
