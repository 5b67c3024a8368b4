"""Users' posts, added up by period and by the area that they were sent from or that they name."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from geoloc.answers.post_places import ensure_post_places
from geoloc.arrays import Bools, Floats, Ints
from geoloc.errors import InputError, NotEnoughDataError
from geoloc.features.residents import areas_of_points
from geoloc.places.boundaries import Areas, boundaries, look_up
from geoloc.places.gazetteer import gazetteer
from geoloc.reporting.areas.disclosure import fingerprint
from geoloc.reporting.areas.selection import Selection
from geoloc.reporting.areas.within import Within
from geoloc.schemas.user_places import LEVELS
from geoloc.study.activity import (
    PostChunk,
    named_places,
    read_geotagged_posts,
    read_mentions,
    read_posts,
)
from geoloc.study.facts import NO_TIME
from geoloc.study.file import Study

log = logging.getLogger(__name__)

_PERIOD_BITS, _AREA_BITS, _SLOT_BITS = 31, 22, 9


@dataclass(frozen=True)
class Activity:
    """A record for each user, period and area with any posts, in the order of the users."""

    selection: Selection
    user: Ints
    period: Ints
    area: Ints | None
    """That of the posts, or -1. None where posts count at their author's home."""
    posts: Floats
    values: Floats
    """Records × the selection's columns: the mean over the posts, such as the share of them that match."""
    group: Ints | None = None
    """With means by group, each group has records of its own."""

    @classmethod
    def of_nobody(cls) -> Self:
        none = np.empty(0, np.int32)
        return cls(Selection(), none, none, None, none * 1.0, np.empty((0, 0)))

    @property
    def user_values(self) -> Floats:
        """A user matches if any of their posts does, and is shared among groups as their posts are."""
        return self.values if self.selection.question.group else 1.0 * (self.values > 0)

    @property
    def matches(self) -> Bools:
        """In any column."""
        return np.asarray(self.values.any(axis=1))

    def content(self, home: Ints) -> tuple[object, ...]:
        """What was asked, and what was found in whose `home` area, whatever the order of the users."""
        asked, area = self.selection, home[self.user] if self.area is None else self.area
        found = fingerprint(home[self.user], area, self.period, self.posts, *self.values.round(6).T)
        return asked.question, asked.per, asked.since, asked.until, str(asked.zone), found

    def of(self, records: Ints | Bools) -> Self:
        columns: dict[str, Any] = {
            name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)
        }
        return replace(self, **{name: each[records] for name, each in columns.items()})

    def largest(self, values: Floats, records: Bools) -> Floats:
        """Each user's largest value among some records."""
        return np.maximum.reduceat(values[records], np.flatnonzero(np.diff(self.user[records], prepend=-1)))

    def merged(self, period: Ints, area: Ints | None) -> "Activity":
        """With other periods and areas for its records, and one record for those that then coincide."""
        sums = _Sums(int(self.user.max(initial=0)) + 1)
        sums.add(self.user, period, area, self.posts, self.values)
        return sums.activity(self.selection, area is not None, self.values.shape[1])

    def regrouped(self, row: Ints) -> "Activity":
        """With each area replaced by its `row`. The records that then have none are dropped."""
        area = np.append(row, -1)[self.area]
        return self.of(area >= 0).merged(self.period[area >= 0], area[area >= 0])

    def by_group(self) -> Self:
        """For means by group. The values are each group's share of the posts, then its part of the mean."""
        shares, parts = np.split(self.values, 2, axis=1)
        record, group = np.nonzero(shares)
        share, each = shares[record, group], self.of(record)
        return replace(
            each, posts=each.posts * share, values=(parts[record, group] / share)[:, None], group=group
        )

    @property
    def is_plain(self) -> bool:
        """Whether users count whatever they posted."""
        return not (self.selection.needs_posts or self.selection.labels) and self.area is None

    def with_everyone(self, users: Ints, count: int) -> "Activity":
        """For a plain count: a record for each of `users`, with or without posts."""
        posts = np.bincount(self.user, self.posts, count)[users].astype(np.float32)
        return Activity(
            self.selection, users, np.zeros(len(users), np.int32), None, posts, np.empty((len(users), 0))
        )


class _Sums:
    """A sparse table of users × (period, area, slot), so that memory follows its records and not the posts.

    The first slot holds the posts, and each of the others the total of a value.
    """

    def __init__(self, users: int) -> None:
        self._shape = (users, 1 << (_PERIOD_BITS + _AREA_BITS + _SLOT_BITS))
        self._table: Any = sparse.csr_array(self._shape)
        self._waiting: list[tuple[np.ndarray, ...]] = []

    def add(self, user: Ints, period: Ints, area: Ints | None, posts: Floats, values: Floats) -> None:
        key = ((period.astype(np.int64) + 1) << _AREA_BITS | (0 if area is None else area + 1)) << _SLOT_BITS
        row, column = np.nonzero(values)
        self._waiting += [
            (posts, user, key),
            (posts[row] * values[row, column], user[row], key[row] + 1 + column),
        ]
        if sum(len(amounts) for amounts, *_ in self._waiting) > max(self._table.nnz, self._shape[0]) // 4:
            self._fold_in()

    def _fold_in(self) -> None:
        if self._waiting:
            amounts, users, keys = map(np.concatenate, zip(*self._waiting, strict=True))
            self._table += sparse.csr_array((amounts, (users, keys)), self._shape)
            self._waiting = []

    def activity(self, selection: Selection, has_areas: bool, columns: int) -> Activity:
        self._fold_in()
        table = self._table
        slot = (table.indices & ((1 << _SLOT_BITS) - 1)).astype(np.int16)
        is_first, amounts = slot == 0, np.zeros((np.count_nonzero(slot == 0), 1 + columns))
        amounts[np.cumsum(is_first) - 1, slot] = table.data
        user = np.repeat(np.arange(table.shape[0], dtype=np.int32), np.diff(table.indptr))[is_first]
        period, area = (
            part.astype(np.int32) - 1
            for part in np.divmod(table.indices[is_first] >> _SLOT_BITS, 1 << _AREA_BITS)
        )
        posts, values = amounts[:, 0].astype(np.float32), amounts[:, 1:] / amounts[:, :1]
        return Activity(selection, user, period, area if has_areas else None, posts, values)


def at_home(study: Study, keys: Ints, selection: Selection) -> Activity:
    """Every selected post, wherever it was sent from."""
    labels = selection.labels
    posts = read_posts(
        study, selection.terms, ids=bool(labels and labels.of_posts), times=selection.needs_times
    )
    if labels and not selection.needs_posts:
        # A user's label counts even if they have no post, so each gets one more, which is then taken off.
        labelled = PostChunk(keys if selection.question.only_matches else np.intersect1d(labels.keys, keys))
        activity = _added_up(((some, None) for some in chain(posts, [labelled])), keys, selection, False)
        return replace(activity, posts=activity.posts - 1)
    return _added_up(((some, None) for some in posts), keys, selection, has_areas=False)


def where_sent(
    study: Study, keys: Ints, selection: Selection, areas: Areas | None, within: Within | None
) -> Activity:
    """The selected posts that have a geotag, by their `areas` or else their towns."""

    def area_of(posts: PostChunk) -> Ints:
        assert posts.lat is not None and posts.lon is not None
        found = areas_of_points(posts.lat, posts.lon)
        level = "town" if areas is None else areas.level
        area = found[level] if areas is None or level in found else areas.at(posts.lat, posts.lon)
        return np.where(within.holds(lambda outer: found[outer.level]), area, -1) if within else area

    posts = read_geotagged_posts(study, selection.terms)
    return _added_up(((some, area_of(some)) for some in posts), keys, selection, has_areas=True)


def where_named(
    study: Study, keys: Ints, selection: Selection, areas: Areas | None, within: Within | None
) -> Activity:
    """The selected posts that name a place, once in each area that holds one. A state is in no county."""
    ensure_post_places(study)
    places, towns = named_places(study), gazetteer()
    # The largest town of a county, region or country stands for it at the levels above.
    town, size = towns.find(places["geonames_id"]), np.zeros(len(places), int)
    for level in ("county", "region", "country"):
        own, its = places["kind"] == level, boundaries(level)
        largest = pd.Series(look_up(its.geonames_id, its.of_town)).drop_duplicates()
        town[own] = pd.Series(largest.index, largest).reindex(places["geonames_id"][own], fill_value=-1)
        size[own] = LEVELS.index(level)

    def area_among(outer: Areas | None) -> Ints:
        level = outer.level if outer and outer.level in LEVELS else "town"
        return np.where(size <= LEVELS.index(level), outer.of_towns(town) if outer else town, -1)

    area = np.where(within.holds(area_among), area_among(areas), -1) if within else area_among(areas)

    def by_area(posts: PostChunk) -> tuple[PostChunk, Ints]:
        its_area = area[np.searchsorted(places["place"], posts.place)]  # type: ignore[arg-type]
        first = np.unique(np.c_[posts.post, its_area], axis=0, return_index=True)[1]
        columns = {name: each[first] for name, each in vars(posts).items() if each is not None}
        return PostChunk(**columns), its_area[first]

    return _added_up(map(by_area, read_mentions(study, selection.terms)), keys, selection, has_areas=True)


def _added_up(
    chunks: Iterable[tuple[PostChunk, Ints | None]], keys: Ints, selection: Selection, has_areas: bool
) -> Activity:
    sums, labels = _Sums(len(keys)), selection.labels
    splits_users = selection.needs_times or selection.terms or has_areas
    if splits_users and labels and not labels.of_posts and labels.are_mixed:
        raise InputError(
            "Some users' labels differ from row to row, and the rows cannot be matched to their posts: "
            "give the labels a column of post ids, or keep each post's time and text as they were loaded."
        )
    read = undated = 0
    for posts, area in chunks:
        values, period = selection.values_of(posts), np.zeros(len(posts.user), np.int64)
        kept = ~np.isnan(values).any(axis=1)
        if selection.needs_times and posts.time is not None:
            undated += int(np.count_nonzero(posts.time == NO_TIME))
            kept &= posts.time > (NO_TIME if selection.since is None else selection.since - 1)
            kept &= True if selection.until is None else posts.time < selection.until
            period[kept] = selection.periods_of(posts.time[kept])
        read += len(posts.user)
        # Sorted keys are found many times faster.
        authors, author = np.unique(posts.user[kept], return_inverse=True)
        user = np.searchsorted(keys, authors).astype(np.int32)[author]
        sums.add(user, period[kept], None if area is None else area[kept], np.ones(len(user)), values[kept])
    if undated and undated == read:
        raise NotEnoughDataError("No post has a time, so none can be counted by its date.")
    if undated:
        log.info(f"{undated:,} posts have no time and are left out.")
    return sums.activity(selection, has_areas, selection.columns)
