"""`chances`: each user's chances by area, for analyses that `export` does not do."""

from pathlib import Path

import numpy as np
import pandas as pd

from geoloc.api.area_options import File, files_among, level_of, require_estimates, with_own_code
from geoloc.api.method_options import UserList, listed_users
from geoloc.api.opening import open_study
from geoloc.reporting.areas.counts import areas_named
from geoloc.reporting.areas.located import Residence
from geoloc.reporting.areas.names import describe_rows
from geoloc.reporting.areas.rows import AreaRows
from geoloc.schemas.user_places import CONFIDENCE_DIGITS
from geoloc.study.inputs import refuse_to_overwrite
from geoloc.tables import check_writable, write_table


def chances(
    db: File,
    by: str | None = None,
    *,
    out: File | None = None,
    users: UserList | None = None,
    areas: File | None = None,
    area_id: str | None = None,
) -> pd.DataFrame:
    """Give each user's chances of living in each area: those that `export`, which has these options, adds up.

    Returns:
        A row for each user and likely area, with its `chance`. A row with no area holds the rest, so that a
        user's chances add up to 1. This is data about individuals, and is not fit to publish.
    """
    with open_study(db) as study:
        check_writable(None if out is None else Path(out), keep=files_among(db, users, areas))
        refuse_to_overwrite(study, out)
        require_estimates(study)
        corpus = study.corpus()
        level = areas_named(level_of(by, areas, area_id, corpus))
        residence = Residence(study, corpus, None if users is None else listed_users(study, corpus, users)[0])
        located, by_area = residence.by_chances(level)
        listed, everyone = by_area.listed[:, :-1].tocoo(), np.flatnonzero(residence.wanted)
        ids = pd.Series(study.user_ids(corpus.keys[everyone]), everyone, "str")
    rest = 1 - np.bincount(located[listed.row], listed.data, len(corpus))[everyone]
    user, chance = np.append(located[listed.row], everyone), np.append(listed.data, rest)
    area = np.append(listed.col, np.full(len(everyone), -1))
    order = np.lexsort((-chance, area < 0, user))
    # Rounding the running sum keeps each user's total at 1.
    chance[order] = np.diff(chance[order].cumsum().round(CONFIDENCE_DIGITS), prepend=0).round(
        CONFIDENCE_DIGITS
    )
    order = order[chance[order] > 0]
    distinct, rows = np.unique(area[order]), AreaRows.of(level)
    names = describe_rows(level, AreaRows(distinct, rows.region[distinct], rows.country[distinct]))
    names.index = distinct
    table = names[distinct >= 0].drop(columns="pooled").reindex(area[order]).reset_index(drop=True)
    table.insert(0, "user_id", ids[user[order]].array)
    table = with_own_code(table.assign(chance=chance[order]), area_id)
    if out is not None:
        write_table(table, Path(out))
    return table
