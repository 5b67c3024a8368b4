"""`sample`: a sheet of random authors for a person to code."""

from contextlib import suppress
from os import PathLike
from pathlib import Path

import pandas as pd

from geoloc.api.estimated import ensure_estimates
from geoloc.api.opening import open_study
from geoloc.errors import InputError, NotEnoughDataError, UsageError
from geoloc.study.authors import authors, writings
from geoloc.study.inputs import refuse_to_overwrite
from geoloc.tables import check_writable, read_table, write_table

_CHANGED_BY_A_SPREADSHEET = r"^(\d{12,}|0\d+)$"


def sample(
    db: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    size: int = 200,
    unsure: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Draw authors at random, with what they wrote and an empty `place`, and without geoloc's answers.

    The filled-in sheet is for `estimate(truth=...)`. With `unsure`, only authors who have no town are drawn,
    and it is for `load(guesses=...)`. `out` is readable by its owner alone.
    """
    if size < 1 or seed < 0:
        raise UsageError("A sample's size is a whole number from 1 up, and its seed one from 0 up.")
    path = None if out is None else Path(out)
    check_writable(path, keep=[Path(db)])
    if path and path.is_file() and not _is_blank_sheet(path):
        raise UsageError(f"{path} may have been filled in already: name another file.")
    if unsure:
        ensure_estimates(db)
    with open_study(db) as study:
        refuse_to_overwrite(study, out)
        pool = authors(study)
        pool = pool[pool["town"].isna() & (pool["characters"] > 0)] if unsure else pool
        if pool.empty:
            raise NotEnoughDataError(f"The study has no {'unplaced' if unsure else 'public'} author to draw.")
        drawn = writings(study, pool.sample(frac=1, random_state=seed).index[:size].to_numpy())
    rows = [(each.user_id, each.location, each.bio, "\n".join(each.posts), "") for each in drawn]
    sheet = pd.DataFrame(rows, columns=["user_id", "location", "bio", "posts", "place"], dtype="str")
    if path:
        write_table(_for_a_spreadsheet(sheet) if path.suffix.lower() in (".csv", ".tsv") else sheet, path)
    return sheet


def _is_blank_sheet(path: Path) -> bool:
    with suppress(InputError):
        return bool((read_table(path, ["user_id", "place"])["place"] == "").all())
    return False


def _for_a_spreadsheet(sheet: pd.DataFrame) -> pd.DataFrame:
    """An apostrophe keeps an id as text, and a byte-order mark has Excel read and save UTF-8."""
    guarded = sheet["user_id"].str.replace(_CHANGED_BY_A_SPREADSHEET, r"'\1", regex=True)
    return sheet.assign(user_id=guarded).rename(columns={"user_id": "\N{BYTE ORDER MARK}user_id"})
