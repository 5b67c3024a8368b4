from pathlib import Path
from typing import Annotated

from typer import Option

from geoloc.cli.export import AreaId, Areas, By, Users
from geoloc.cli.options import Db


def chances(
    db: Db,
    by: By = None,
    areas: Areas = None,
    area_id: AreaId = None,
    users: Users = None,
    out: Annotated[Path, Option(metavar="FILE", help="A table; - prints CSV.")] = Path("-"),
) -> None:
    """Give each user's chances of living in each area, for your own analyses.

    A row with no area holds the rest of a user's chances. The table is about individuals: do not publish it.
    """
    from geoloc.api.chances import chances

    chances(db, by and by.value, out=out, users=users, areas=areas, area_id=area_id)
