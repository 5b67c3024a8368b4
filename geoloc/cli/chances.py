from pathlib import Path
from typing import Annotated

import geoloc
from geoloc.cli.export import AreaId, Areas, By, Users
from geoloc.cli.options import (
    Db,
    given,
    option,
)


def chances(
    db: Db,
    by: By = None,
    areas: Areas = None,
    area_id: AreaId = None,
    users: Users = None,
    out: Annotated[Path, option("FILE", "A table; - prints CSV.")] = Path("-"),
) -> None:
    """Give each user's chances of living in each area, for your own analyses.

    A row with no area holds the rest of a user's chances. The table is about individuals: do not publish it.
    """
    geoloc.chances(**given(locals()))
