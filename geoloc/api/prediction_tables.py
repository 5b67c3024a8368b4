"""Other tools' answers, which `estimate` scores beside its methods."""

from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from geoloc.errors import InputError, UsageError
from geoloc.places.geometry import is_place
from geoloc.schemas.corpus import Corpus
from geoloc.study.file import Study
from geoloc.tables.reading import name_of, read_table
from geoloc.tables.values import as_numbers, is_missing
from geoloc.tables.writing import COMPRESSED

_File = str | PathLike[str]
PredictionTables: TypeAlias = _File | pd.DataFrame | Sequence[_File] | Mapping[str, _File | pd.DataFrame]
_REQUIRED = {"user_id": (), "lat": ("latitude",), "lon": ("longitude", "lng", "long")}
_LIMITS = {"lat": (-90, 90), "lon": (-180, 180), "confidence": (0, 1)}


def read_predictions(tables: PredictionTables, taken: Collection[str]) -> dict[str, pd.DataFrame]:
    """By name: `lat`, `lon` and `confidence`, indexed by user id. A row with no point abstains."""
    if isinstance(tables, pd.DataFrame):
        tables = {"predictions": tables}
    if isinstance(tables, str | PathLike):
        tables = [tables]
    named = tables.items() if isinstance(tables, Mapping) else [(_stem(Path(file)), file) for file in tables]
    found: dict[str, pd.DataFrame] = {}
    for name, table in named:
        if name in taken or name in found:
            raise UsageError(f"There is already a method called {name}: rename that table of predictions.")
        found[name] = _read(table if isinstance(table, pd.DataFrame) else Path(table))
    return found


def by_user(study: Study, corpus: Corpus, name: str, table: pd.DataFrame) -> pd.DataFrame:
    """The table, indexed by position in the corpus."""
    users = pd.Index(corpus.keys).get_indexer(study.user_keys(table.index.tolist()))
    if (users < 0).all():
        raise InputError(f"None of the {len(table):,} users in the predictions {name} is in the study.")
    return table.set_axis(users)[users >= 0]


def _stem(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() in COMPRESSED else path.stem


def _read(table: Path | pd.DataFrame) -> pd.DataFrame:
    cells = read_table(table, _REQUIRED, optional=["confidence"]).reindex(columns=["user_id", *_LIMITS])
    rows = pd.DataFrame({name: as_numbers(cells[name]) for name in _LIMITS})
    for name, (least, most) in _LIMITS.items():
        wrong = cells[name][~rows[name].between(least, most) & ~is_missing(cells[name])]
        if len(wrong):
            raise InputError(
                f"{name_of(table)} has the {name} {wrong.iloc[0]}, but it runs from {least} to {most}."
            )
    rows.loc[~is_place(rows["lat"].to_numpy(), rows["lon"].to_numpy())] = np.nan
    rows = (
        rows.assign(user_id=cells["user_id"].replace("", None))
        .dropna(subset=["user_id", "lat"])
        .drop_duplicates()
    )
    if rows.empty:
        raise InputError(f"{name_of(table)} has no row with a user and a point.")
    if len(repeated := rows["user_id"][rows["user_id"].duplicated()]):
        raise InputError(f"{name_of(table)} gives user {repeated.iloc[0]} two places: keep one row a user.")
    return rows.set_index("user_id")
