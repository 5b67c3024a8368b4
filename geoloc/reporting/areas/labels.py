"""A researcher's own labels of posts or users: which match `--where`, their `--mean`, and their `--group`."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from geoloc.arrays import Bools, Floats, Ints
from geoloc.errors import InputError
from geoloc.reporting.areas.question import Question
from geoloc.schemas.pooling import OTHER
from geoloc.schemas.scores import MIN_USERS_SHOWN
from geoloc.study.activity import keys_of_posts, share_held
from geoloc.study.file import Study
from geoloc.study.ids import UNNAMED_PREFIX
from geoloc.tables.values import as_numbers, is_missing

log = logging.getLogger(__name__)

RowsWithIds = tuple[pd.DataFrame, pd.Series, pd.Series]
"""Some rows of a table, with the id of each one's user and of its post."""
MOST_GROUPS = 200
_TRUTH = {"true": "1", "false": "0"}
_ANSWERS = ("yes", "no", "y", "n", "t", "f")
_LEAST_FOUND_BY_CONTENT = 0.8
_VALUES_NAMED, _VALUE_LENGTH = 8, 30


@dataclass(frozen=True)
class Labels:
    of_posts: bool
    """Or else of users."""
    keys: Ints
    """Ascending."""
    values: Any
    """Keys × columns, sparse: the mean over each key's rows of whether they match, or else of their value.

    With `groups` it has a column for each, and with a mean as well, a second for the group's part of that.
    """
    groups: tuple[str, ...]
    """The last is the pool of rare values."""
    are_mixed: bool
    """Some key's rows differ."""

    def of(self, keys: Ints, unlabelled: float) -> Floats:
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where((self.keys[at] == keys)[:, None], self.values[at].toarray(), unlabelled)


def read_labels(
    study: Study, users: Ints, question: Question, chunks: Iterable[RowsWithIds], source: str
) -> Labels:
    parts = [
        (pd.DataFrame({name: _column(cells, name, source) for name in question.columns}), user_id, post_id)
        for cells, user_id, post_id in chunks
    ]
    if not parts:
        raise InputError(f"{source} has no rows.")
    cells, user_id, post_id = (pd.concat(each, ignore_index=True) for each in zip(*parts, strict=True))
    of_posts, has_id, keys = _keys(study, users, user_id, post_id, source)
    columns = {
        name: _Column(cells[name], question.conditions.get(name, []), source) for name in question.columns
    }

    # A row that fails one condition does not match, whatever it leaves blank.
    matches, fails = np.ones(len(cells), bool), np.zeros(len(cells), bool)
    for name in question.conditions:
        matches &= columns[name].matches
        fails |= columns[name].has_label & ~columns[name].matches
    value: Floats = matches * 1.0
    kept = has_id & (matches | fails)
    for name in filter(None, (question.mean, question.group)):
        kept &= matches & columns[name].has_label
    if not kept.any():
        raise InputError(f"No row of {source} has an id and all the labels that were asked for.")
    group, groups = (
        columns[question.group].groups(kept) if question.group else (np.zeros(len(cells), int), ())
    )
    values = sparse.csr_array((value, (np.arange(len(cells)), group)), (len(cells), max(len(groups), 1)))
    if question.mean:
        value = columns[question.mean].numbers()
        weighted = sparse.diags_array(value) @ values
        values = sparse.hstack([values, weighted], format="csr") if groups else weighted

    for column in columns.values():
        log.info(column.summary(is_mean=column.name == question.mean))
    _tell_rows(question, kept, matches, "post" if of_posts else "user", source)
    keys, first, key = np.unique(keys[kept[has_id]], return_index=True, return_inverse=True)
    means = sparse.csr_array(
        (1 / np.bincount(key)[key], (key, np.flatnonzero(kept))), (len(keys), len(cells))
    )
    are_mixed = any((each[kept] != each[kept][first][key]).any() for each in (value, group))
    return Labels(of_posts, keys, means @ values, groups, are_mixed)


def _keys(
    study: Study, users: Ints, user_id: pd.Series, post_id: pd.Series, source: str
) -> tuple[bool, Bools, Ints]:
    """Whether the rows are joined by post, which of them have an id, and the keys of those."""
    user_keys = study.user_keys(user_id.dropna().tolist())
    posts = keys_of_posts(study, post_id.dropna().tolist())
    if not len(user_keys) and not len(posts):
        raise InputError(f"{source} has no column of ids that is known: call it post_id or user_id.")
    # Content finds only the posts whose text is unchanged, and a few of those are no fair sample.
    by_content = any(id_.startswith(UNNAMED_PREFIX) for id_ in post_id.dropna()[:1])
    of_posts = share_held(study, posts) > (_LEAST_FOUND_BY_CONTENT if by_content else 0)
    of_users = bool(np.isin(user_keys, users).any())
    if of_posts and of_users and user_id.equals(post_id):
        raise InputError(
            f"The ids in {source} could be posts' or users': call their column post_id or user_id."
        )
    if not of_posts and not of_users:
        raise InputError(f"None of the ids in {source} is that of a post or a user in this study.")
    return of_posts, (post_id if of_posts else user_id).notna().to_numpy(), posts if of_posts else user_keys


def _tell_rows(question: Question, kept: Bools, matches: Bools, what: str, source: str) -> None:
    counted = f"{kept.sum():,} rows of {source} count, and {(~kept).sum():,} are left out."
    if question.only_matches:
        log.info(f"{counted} Each {what} with no label counts as not matching.")
    elif matches[kept].all() and not (question.mean or question.group):
        log.warning(
            f"{counted} Every one matches. If the table lists only the matches, say so with --only-matches."
        )
    else:
        log.info(f"{counted} The figures are of the {what}s that have a label.")


class _Column:
    """A column of labels. Each distinct spelling is looked at once."""

    def __init__(self, cells: pd.Series, wanted: list[str], source: str) -> None:
        self.name, self._source = str(cells.name), source
        self._spelling, spellings = pd.factorize(cells)
        self._spellings, self._plain = pd.Series(spellings), _comparable(spellings)
        self._numbers = np.asarray(as_numbers(self._plain))
        is_wanted, is_mark = self._plain.isin(_comparable(wanted)), np.asarray(is_missing(self._plain))
        # NA is how R writes no value, but among words it may be North America.
        has_words = (np.isnan(self._numbers) & ~is_mark & ~self._plain.isin(_ANSWERS)).any()
        self._is_label = (is_wanted | ((self._plain != "") & (has_words | ~is_mark))).to_numpy()
        self.matches, self.has_label = is_wanted.to_numpy()[self._spelling], self._is_label[self._spelling]
        if wanted and not is_wanted.any():
            raise InputError(f"No row of {source} has {self.name}={wanted[0]}. {self.summary()}")

    def numbers(self) -> Floats:
        words = np.isnan(self._numbers) & ~np.asarray(is_missing(self._plain))
        if words.any():
            word = self._spellings[words].iloc[0][:_VALUE_LENGTH]
            raise InputError(f"--mean needs numbers, but {self.name} in {self._source} has {word!r}.")
        commas = self._plain[self._plain.str.contains(",")]
        if len(commas) and commas.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
            raise InputError(
                f"The comma of {commas.iloc[0]} in {self._source} may mark thousands or decimals."
            )
        return np.asarray(np.nan_to_num(self._numbers)[self._spelling])

    def groups(self, rows: Bools) -> tuple[Ints, tuple[str, ...]]:
        """Each row's group, and the groups' names. A value that ten of the `rows` do not have is pooled."""
        values = self._values(rows).sort_index()
        values = values[(values["rows"] >= MIN_USERS_SHOWN) & (values.index != OTHER)]
        if len(values) > MOST_GROUPS:
            raise InputError(
                f"{self.name} has {len(values):,} common values, and --group takes {MOST_GROUPS} at most."
            )
        group = values.index.get_indexer(self._plain) % (len(values) + 1)
        return group[self._spelling], (*values["name"], OTHER)

    def summary(self, is_mean: bool = False) -> str:
        blank = f"{(~self.has_label).sum():,} have no label"
        if is_mean:
            return f"In {self.name}, {self.has_label.sum():,} rows have a number, and {blank}."
        values = self._values(self.has_label).sort_values("rows", ascending=False, kind="stable")
        named = [f"{rows:,} {name[:_VALUE_LENGTH]!r}" for name, rows in values[:_VALUES_NAMED].to_numpy()]
        named += [f"{rest:,} others"] if (rest := values["rows"][_VALUES_NAMED:].sum()) else []
        return f"The commonest values of {self.name}, in rows: {', '.join(named) or 'none'}; {blank}."

    def _values(self, rows: Bools) -> pd.DataFrame:
        """Each value's commonest spelling, and how many of the `rows` have it."""
        counts = np.bincount(self._spelling[rows], minlength=len(self._plain))
        table = pd.DataFrame({"name": self._spellings.str.strip(), "rows": counts}).set_axis(self._plain)
        table = table[counts > 0].sort_values(["rows", "name"], ascending=[False, True])
        return table.groupby(level=0).agg({"name": "first", "rows": "sum"})


def _column(cells: pd.DataFrame, name: str, source: str) -> pd.Series:
    columns = list(map(str, cells.columns))
    spelled = [column.strip().casefold() for column in columns]
    if name.casefold() in spelled:
        at = columns.index(name) if name in columns else spelled.index(name.casefold())
        return cells.iloc[:, at].astype("str").fillna("").reset_index(drop=True)
    likely = get_close_matches(name.casefold(), spelled, 1)
    hint = f"did you mean {columns[spelled.index(likely[0])]}?" if likely else f"it has {', '.join(columns)}."
    raise InputError(f"{source} has no column {name}; {hint}")


def _comparable(values: Iterable[str]) -> pd.Series:
    """In which Flu is flu, and 1 is 1.0 and TRUE, since tools rewrite these. The code 1.10 is not 1.1."""
    text = pd.Series(list(values), dtype="str").str.normalize("NFKC").str.strip().str.casefold()
    return text.replace(_TRUTH).str.replace(r"^(-?\d+)[.,]0$", r"\1", regex=True)
