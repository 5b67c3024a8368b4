"""Tables in which someone names a place for each user: guesses, or a sample coded as the truth."""

import logging
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from geoloc.errors import InputError
from geoloc.places.geocoder import Geocoder
from geoloc.study.erasure import are_users
from geoloc.study.file import Study
from geoloc.study.guesses import save_table_guesses
from geoloc.tables import read_table
from geoloc.tables.values import as_numbers, is_missing

log = logging.getLogger(__name__)

Sheet: TypeAlias = str | PathLike[str] | pd.DataFrame


def read_sheet(sheet: Sheet, what: str, encoding: str | None = None) -> pd.DataFrame:
    """The `user_id`, `place` and `confidence` of each row that names a place."""
    table = sheet if isinstance(sheet, pd.DataFrame) else Path(sheet).expanduser()
    cells = read_table(table, ["user_id", "place"], encoding, optional=["confidence"])
    cells = cells[(cells["user_id"] != "") & ~np.asarray(is_missing(cells["place"]))]
    if cells.empty:
        raise InputError(f"No row of the {what} has both a user_id and a place.")
    stated = cells["confidence"] if "confidence" in cells else pd.Series("", cells.index, "str")
    percent = stated.str.endswith("%").to_numpy(bool)
    confidence = np.asarray(as_numbers(stated.str.removesuffix("%"))) / np.where(percent, 100, 1)
    wrong = stated[~((confidence >= 0) & (confidence <= 1) | np.asarray(is_missing(stated)))]
    if len(wrong):
        raise InputError(f"A confidence in the {what} runs from 0 to 1, or is empty: not {wrong.iloc[0]!r}.")
    rows = cells[["user_id", "place"]].assign(confidence=confidence).drop_duplicates(["user_id", "place"])
    if len(twice := rows["user_id"][rows["user_id"].duplicated()]):
        raise InputError(f"The user {twice.iloc[0]} has two different places in the {what}: keep one.")
    return rows


def of_known_users(study: Study, rows: pd.DataFrame, what: str) -> pd.DataFrame:
    """The rows of users whom the study holds, each with their `key`. So nobody who was erased comes back."""
    keys = study.user_keys(rows["user_id"])
    known = are_users(study, keys)
    if not known.any():
        raise InputError(f"The study has none of the users in the {what}, such as {rows['user_id'].iloc[0]}.")
    if not known.all():
        log.warning(f"{np.sum(~known):,} user(s) in the {what} are not in the study, and are left out.")
    return rows.assign(key=keys)[known]


def load_guesses(study: Study, rows: pd.DataFrame) -> None:
    rows = of_known_users(study, rows, "guesses")
    places = Geocoder(**study.settings.geocoder).table(rows["place"].tolist())
    if len(unknown := places["text"][places["kind"] == "none"]):
        log.warning(
            f"{len(unknown):,} of the guesses name no known place and will not count, such as "
            f"{', '.join(map(repr, unknown.unique()[:5]))}. Write them as Town, Region, Country."
        )
    save_table_guesses(study, rows[["key", "place", "confidence"]].itertuples(index=False, name=None))
