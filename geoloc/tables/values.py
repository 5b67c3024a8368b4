"""Cells into ids, numbers and flags. Each function keeps the index, which holds line numbers."""

from decimal import Decimal

import numpy as np
import pandas as pd

from geoloc.errors import InputError

_MISSING = ("", "na", "n/a", "#n/a", "nan", "<na>", "nat", "null", "none", "\\n", "-", "–", "—", ".", "?")
_MISSING_ID = ("", "NA", "N/A", "#N/A", "NaN", "nan", "<NA>", "NULL", "\\N", "n/a")
_SPREADSHEET_ERRORS = ("#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!")
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "wahr", "vrai", "protected", "private"), 1.0),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "falsch", "faux", "public"), 0.0),
}


def as_text(cells: pd.Series) -> pd.Series:
    """Text with no space around it. An empty cell is missing."""
    if cells.dtype == object:
        cells = cells.map(_cell_text, na_action="ignore").where(cells.notna())
    text = cells.astype("str").str.strip()
    return text.mask(text == "")


def _cell_text(cell: object) -> str:
    """Half an emoji, which a Python string can hold, cannot be stored."""
    return (cell if isinstance(cell, bytes) else str(cell).encode(errors="replace")).decode(errors="replace")


def as_prose(cells: pd.Series) -> pd.Series:
    """Text with composed accents and ordinary spaces, whichever system saved it."""
    text = as_text(cells)
    foreign = text[~text.str.isascii()].dropna()
    if len(foreign):
        text.loc[foreign.index] = foreign.str.normalize("NFC").str.replace("\u00a0", " ")
    return text


def is_missing(cells: pd.Series) -> pd.Series:
    """Whether each cell is empty, or one of the marks that programs write for no value."""
    if cells.dtype.kind != "O":
        return cells.isna()
    return as_text(cells).fillna("").str.lower().isin(_MISSING)


def as_ids(cells: pd.Series, source: str) -> pd.Series:
    """Ids as text. Ids that have been through floating point and lost digits are refused."""
    if cells.dtype == np.float32:
        cells = cells.map(lambda cell: f"{cell:.0f}" if cell < 2**24 else f"{cell:e}", na_action="ignore")
    ids = as_text(cells)
    odd = ids[~(ids.str.isdecimal() & ids.str.isascii())].dropna()
    if odd.empty:
        return ids
    foreign = odd[~odd.str.isascii()]
    if len(foreign):  # accents come composed or not, and digits in full width
        ids.loc[foreign.index] = as_prose(foreign).mask(
            foreign.str.isdecimal(), foreign.str.normalize("NFKC")
        )
    rounded = odd[odd.str.fullmatch(r"\d([.,]\d+[eE]\+?|[eE]\+)\d\d?|\d{16,}[.,]0+")]
    if len(rounded):
        ids.loc[rounded.index] = [_whole_id(text, f"{source}, line {line}") for line, text in rounded.items()]
    # 12.0 is from a column of numbers with gaps; ="12" and '12 are how spreadsheets are told to keep text.
    wrapped = odd[odd.str.fullmatch(r"""-?\d+\.0|=".*"|'(\d+|[-+=@].*)""")]
    if len(wrapped):
        ids.loc[wrapped.index] = wrapped.str.replace(r"""^="|"$|^'|\.0$""", "", regex=True)
    return ids.mask(ids.isin(_MISSING_ID + _SPREADSHEET_ERRORS))


def _whole_id(text: str, where: str) -> str:
    """R writes 100000 as 1e+05, which loses nothing. A spreadsheet's 1.3E+18 has lost nearly everything."""
    number = Decimal(text.replace(",", "."))
    has_every_digit = number.adjusted() < len(number.as_tuple().digits)
    if number >= 10**15 or number % 1 or not (has_every_digit or "e" in text):
        raise InputError(
            f"{where}: the id {text} was rounded by a spreadsheet or by floating point and has lost digits, "
            "so export the table again with its ids as text."
        )
    return str(int(number))


def as_numbers(cells: pd.Series, *, whole: bool = False) -> pd.Series:
    """Finite floats, and NaN for the rest. In `whole` numbers 1,234 and 1.234 are thousands."""
    if cells.dtype.kind in "iufb":
        numbers = cells.astype("float64")
    else:
        text = as_text(cells)
        if whole:
            grouped = text.str.fullmatch("[1-9]\\d{0,2}([,.' \u00a0\u202f]\\d{3})+")
            text = text.mask(grouped, text[grouped].str.replace(r"\D", "", regex=True))
        try:
            numbers = text.astype("float64")
        except ValueError:
            numbers = pd.to_numeric(text, errors="coerce").astype("float64")
            typed = text[numbers.isna()].dropna()
            numbers.loc[typed.index] = pd.to_numeric(_respelled(typed), errors="coerce").astype("float64")
    return numbers.where(np.isfinite(numbers))


def _respelled(text: pd.Series) -> pd.Series:
    """Numbers as people write them, in the spelling of programs."""
    text = text.str.normalize("NFKC").str.replace("[−–]", "-", regex=True).str.replace(",", ".")
    text = text.str.replace(r"^'|\s*°", "", regex=True)
    for negative in (r"^\(([\d.]+)\)$", r"^([\d.]+)\s*[-SW]$"):
        text = text.str.replace(negative, r"-\1", regex=True)
    return text.str.replace(r"^([\d.]+)\s*[NE]$", r"\1", regex=True)


def as_flags(cells: pd.Series) -> pd.Series:
    """1 for yes, 0 for no, and NaN for the rest."""
    return as_text(cells).str.lower().map(_FLAGS).astype("float64")
