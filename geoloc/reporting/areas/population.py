"""`--population`: the researcher's own figures, joined to a table by the areas' codes."""

import logging
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from geoloc.errors import InputError
from geoloc.reporting.areas.counts import AreaTable, per_head
from geoloc.reporting.areas.names import OWN_CODE
from geoloc.reporting.areas.within import Within
from geoloc.tables import read_table
from geoloc.tables.values import as_numbers

log = logging.getLogger(__name__)

_POPULATION = {"population": ["pop", "people", "inhabitants", "residents", "total population"]}
_CODES = {
    "town": ("geonames_id",),
    "county": ("county", "geonames_id"),
    "metro": ("metro",),
    "region": ("iso_code", "geonames_id", "name"),
    "country": ("country", "geonames_id", "name"),
    "area": (OWN_CODE,),
}
"""`admin1` is not among them: it looks like an official code, and would be joined to the wrong regions."""


def with_own_population(
    published: AreaTable,
    file: str | PathLike[str] | pd.DataFrame,
    encoding: str | None,
    within: Within | None,
) -> AreaTable:
    """The `file` is joined by the column that holds most of one of the areas' codes."""
    areas, rows = published.areas, published.table
    codes = [code for code in _CODES["town" if areas is None else areas.level] if code in rows]
    file = file if isinstance(file, pd.DataFrame) else Path(file)
    given, source = read_table(file, _POPULATION, encoding), file if isinstance(file, Path) else "the table"
    people = np.asarray(as_numbers(given.pop("population"), whole=True))
    named = rows.loc[~rows["pooled"], codes]
    found = {
        (code, column): _plain(named[code]).drop_duplicates().isin(_plain(given[column]).dropna()).sum()
        for code in codes
        for column in given
    }
    code, column = max(found, key=found.__getitem__, default=("", ""))
    if not found.get((code, column)):
        example = f", such as {named[codes[0]].iloc[0]}" if len(named) else ""
        raise InputError(f"No column of {source} holds the areas' {' or '.join(codes)}{example}.")
    figures = (
        pd.DataFrame({"code": _plain(given[column]), "people": people})[people > 0].dropna().drop_duplicates()
    )
    ours = _plain(named[code])
    if len(twice := figures["code"][figures["code"].duplicated() & figures["code"].isin(ours)]):
        raise InputError(f"There are several populations for {twice.iloc[0].upper()} in {source}.")
    population = ours.map(figures.drop_duplicates("code").set_index("code")["people"])
    missing = ours[population.isna()].nunique(dropna=False)
    log.info(f"The populations of {source} are joined by {column}. {missing:,} of the areas have none there.")
    population = population.reindex(rows.index).round().astype("Int64")
    return replace(published, table=per_head(rows, population, areas, published.area, within))


def _plain(codes: pd.Series) -> pd.Series:
    """A spreadsheet drops the 0 of 06037."""
    text = codes.astype("str").str.strip().str.casefold().str.replace(r"^0*(\d+?)(\.0)?$", r"\1", regex=True)
    return text.mask(text == "")
