"""Hiding whatever could name a person in the researcher's rows.

A cell is replaced by its pseudonym unless its value, and the others of its column, show it to be harmless.
What a column is called can hide it, but never lets it pass.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from geoloc.pseudonyms import pseudonyms
from geoloc.tables.times import as_times
from geoloc.tables.values import as_flags, as_numbers, as_text, is_missing, matches
from geoloc.traces import MENTION, TRACE

MIN_AUTHORS = 10
"""Who must share a value for it to be a label."""
_SHARE_THAT_SHOWS = 0.8
"""Of a column's cells, that must be of a kind for the column to be of it."""
_LONGEST_LABEL = 60
_MOST_VALUES_TRACKED = 100_000
_EVERYDAY_WORDS = 20_000
_SCORE_DECIMALS = 2
"""With more, a score could be a longitude in London."""
_COUNT = r"^-?\d{1,5}([.,]\d)?$"
_SCORE = r"^-?(0?[.,]\d+|[01]([.,]0+)?|\d(\.\d+)?[eE]-\d+)$"
_NUMBER = r"^-?[\d.,]+([eE][-+]?\d+)?$"
_NO_NAME = re.compile(r"\d{1,3}|..?")
"""These are counts and codes far more often than ids and handles."""
_WORD = re.compile(r"\w+")
_WORD_OF_A_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IDENTIFYING = re.compile(
    r"\b((u|user|author|account|tweet|retweet|status|post|conversation|message)?(id|url)"
    r"|lat|latitude|lon|lng|longitude|coordinates|coords|did|cid|uri|link|permalink|website|avatar|image"
    r"|(user|screen|full|display|nick|real)?name|zip|zipcode|postal|postcode|phone|geohash"
    r"|handle|acct|sn|mention|mentioned|entities|bio|description|desc|email)s?\b"
    r"|\b(users?|author|account|to|by|from|sender|poster|owner|retweeter|reposter|recipient)$"
)
"""A column whose name has such words identifies somebody, even where many rows share a value."""
_IMPERSONAL = re.compile(r"\b(country|city|county|region|state|count)\b")


@dataclass
class _Column:
    """What a first reading shows of a column."""

    cells: Counter[str] = field(default_factory=Counter)
    """How many are `filled`, and how many of those are `counts`, `scores` and `numbers` of any kind."""
    rows: Counter[str] = field(default_factory=Counter)
    authors: dict[str, set[str]] = field(default_factory=dict)
    """Of each value, up to MIN_AUTHORS."""

    def survey(self, values: pd.Series, user_ids: pd.Series) -> None:
        values = values[~is_missing(values)]
        self.cells["filled"] += len(values)
        for kind, pattern in {"counts": _COUNT, "scores": _SCORE, "numbers": _NUMBER}.items():
            self.cells[kind] += int(matches(values, pattern).sum())
        short = values[values.str.len() <= _LONGEST_LABEL]
        pairs = pd.DataFrame({"value": short, "author": user_ids[short.index]}).dropna()
        for value, author in zip(pairs["value"].tolist(), pairs["author"].tolist(), strict=True):
            if value in self.authors or len(self.authors) < _MOST_VALUES_TRACKED:
                self.rows[value] += 1
                if len(authors := self.authors.setdefault(value, set())) < MIN_AUTHORS:
                    authors.add(author)

    def holds(self, kind: str) -> bool:
        return self.cells[kind] >= _SHARE_THAT_SHOWS * self.cells["filled"]


class Pseudonymiser:
    """Reads all the rows once, so that a value is treated alike in every part of them.

    Each part's `attrs` name its `user_column`, `text_column`, `time_column`, `location_column` and
    `identifying_columns`. Its user ids are missing where a row was rejected.
    """

    def __init__(self, parts: Iterable[tuple[pd.DataFrame, pd.Series]], key: bytes, keep_text: bool) -> None:
        from wordfreq import top_n_list

        self._key, self._keep_text = key, keep_text
        self._columns: dict[object, _Column] = defaultdict(_Column)
        self._kept: dict[str, str] = {}
        names: set[str] = set()
        locations = set()
        for cells, user_ids in parts:
            user_ids = user_ids.reset_index(drop=True)
            names.update(user_ids.dropna().tolist())
            locations.add(cells.attrs.get("location_column"))
            for name, column in cells.items():
                values = as_text(column).to_pandas().dropna()
                names.update(MENTION.findall(" ".join(values[matches(values, "[@＠]")].tolist())))
                if name in cells.attrs.get("identifying_columns", ()):
                    names.update(values[matches(values, r"^[\w.-]{1,30}$")].tolist())
                if not _identifies(name, cells):
                    self._columns[name].survey(values, user_ids)
        names = {name.lower() for name in names if not _NO_NAME.fullmatch(name)}
        self._names = names - set(top_n_list("en", _EVERYDAY_WORDS))
        """The rows' ids and handles, which are hidden wherever they stand."""
        self._labels = {
            name: self._shared_values(column, names, name in locations)
            for name, column in self._columns.items()
        }

    def _shared_values(self, column: _Column, names: set[str], is_location: bool) -> list[str]:
        shared = [value for value, authors in column.authors.items() if len(authors) == MIN_AUTHORS]
        column.cells["shared"] = sum(column.rows[value] for value in shared)
        are_accounts = sum(value.lower() in names for value in shared) > len(shared) / 2
        if not is_location and (are_accounts or not column.holds("shared")):
            return []
        return [value for value in shared if not TRACE.search(value) and not self._names_someone(value)]

    def kept(self) -> dict[str, str]:
        """What is left of each column that `hide` has not wholly replaced."""
        return self._kept

    def hide(self, cells: pd.DataFrame, user_ids: pd.Series) -> pd.DataFrame:
        """The author's column gets the same pseudonyms as in `predict`."""
        result = cells.reset_index(drop=True)
        user_ids = user_ids.reset_index(drop=True)
        for position, (name, column) in enumerate(list(result.items())):
            result.isetitem(position, self._hidden(name, column, user_ids, cells))
        if cells.index.dtype.kind in "iu" and cells.index.name is None:
            return result.set_axis(cells.index)
        return result.set_axis(pseudonyms(map(str, cells.index), self._key))

    def _hidden(self, name: object, column: pd.Series, user_ids: pd.Series, cells: pd.DataFrame) -> pd.Series:
        values = as_text(column).to_pandas()
        if name == _author_column(cells):
            return self._replaced(user_ids.astype("str").fillna(values))
        if _identifies(name, cells):
            return self._replaced(values)
        # A rejected row may be ragged, so any cell of it may belong to another column.
        is_sound = user_ids.notna()
        if name == cells.attrs.get("text_column"):
            if not self._keep_text:
                return self._replaced(values)
            self._kept[str(name)] = "text, without handles, links, points and long numbers"
            scrubbed = values[is_sound].map(self._scrubbed, na_action="ignore")
            return self._replaced(values[~is_sound]).reindex(values.index).fillna(scrubbed).astype("str")

        survey = self._columns[name]
        is_blank = is_missing(values)
        is_sound &= ~values.map(self._names.__contains__).astype(bool)
        if name == cells.attrs.get("time_column"):
            without_zone = values.str.replace(r" [A-Z]{3,4}$", "", regex=True)
            kind, passes = "times", ~np.isnan(as_times(as_text(without_zone)))
            if not survey.holds("numbers"):  # An id would be read as a Unix time.
                passes &= ~matches(values, _NUMBER)
        elif survey.holds("counts"):
            kind, passes = "numbers under 100,000; other cells are emptied", matches(values, _COUNT)
        elif survey.holds("scores"):
            kind, passes = f"scores, to {_SCORE_DECIMALS} decimals", matches(values, _SCORE)
            column = pd.Series(as_numbers(column).round(_SCORE_DECIMALS)).astype(column.dtype)
        else:
            passes = values.isin(self._labels[name]) | ~np.isnan(as_flags(values))
            if passes.any():
                self._kept[str(name)] = f"values that {MIN_AUTHORS} or more authors share"
            if column.dtype.kind == "b":
                return column
            return values.where(passes | is_blank, self._replaced(values[~passes & ~is_blank]))
        if survey.cells["filled"]:
            self._kept[str(name)] = kind
        # A pseudonym would turn a column of numbers or times into text.
        column = column.convert_dtypes() if column.dtype.kind in "iu" else column
        return column.where(passes & is_sound | is_blank)

    def _replaced(self, values: pd.Series) -> pd.Series:
        codes, distinct = pd.factorize(values)
        hashes = pd.array(pseudonyms(distinct.tolist(), self._key), "str")
        return pd.Series(hashes.take(codes, allow_fill=True), values.index)

    def _names_someone(self, text: str) -> bool:
        return not self._names.isdisjoint(_WORD.findall(text.lower()))

    def _scrubbed(self, text: str) -> str:
        def of_trace(trace: re.Match[str]) -> str:
            handle = trace["handle"]
            return ("@" if handle else "") + pseudonyms([handle or trace[0]], self._key)[0]

        def of_word(word: re.Match[str]) -> str:
            return pseudonyms([word[0]], self._key)[0] if word[0].lower() in self._names else word[0]

        text = TRACE.sub(of_trace, text)
        return _WORD.sub(of_word, text) if self._names_someone(text) else text


def _author_column(cells: pd.DataFrame) -> object:
    author = cells.attrs.get("user_column")
    # An id that is inside an object replaces that object.
    return author.partition(".")[0] if isinstance(author, str) and author not in cells else author


def _identifies(name: object, cells: pd.DataFrame) -> bool:
    if name == _author_column(cells) or name in cells.attrs.get("identifying_columns", ()):
        return True
    words = " ".join(_WORD_OF_A_NAME.findall(str(name))).lower()
    return bool(_IDENTIFYING.search(words) and not _IMPERSONAL.search(words))
