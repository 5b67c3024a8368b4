"""Bounding what one user adds to a table, and taking together the groups and periods that are too small."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geoloc.arrays import Bools, Floats
from geoloc.errors import NotEnoughDataError
from geoloc.reporting.areas.activity import Activity
from geoloc.reporting.areas.disclosure import Disclosure
from geoloc.reporting.areas.selection import THIN_PERIODS

PROLIFIC_SHARE, KEEN_SHARE = 0.05, 0.005
"""Of the users, those held back by the caps on posts and on matching posts. The second lowers a share."""
_EXTREME_USERS = 1.0
"""At each end of a mean's range, this many times the square root of the users are held back."""


class Caps(NamedTuple):
    """The least and the most that one user adds to a table. They are round numbers, chosen with noise."""

    rows: int
    least_posts: int
    """In a row: 1, unless some users have none."""
    posts: int
    further_matches: int = 0
    """Matching posts beyond the `least_posts`."""
    columns: int = 1
    """The terms or groups that a user counts for."""
    low: float = 0
    high: float = 1
    """Of a user's value in a mean."""


def require_users(activity: Activity, disclosure: Disclosure) -> None:
    selection = activity.selection
    what = "located users have posts that count" if selection.needs_posts else "users are located"
    needs = {what if activity.area is None else "users have posts with a place that count": activity}
    if selection.question.has_shares:
        what = "located users match" if selection.labels else "located users used the term"
        needs[what] = activity.of(activity.matches)
    for what, records in needs.items():
        if _is_small(records, disclosure.about(what)):
            raise NotEnoughDataError(f"{disclosure.too_few} {what}, which is too few to publish.")


def with_rare_groups_pooled(activity: Activity, disclosure: Disclosure) -> tuple[Activity, tuple[str, ...]]:
    """Also the names of the groups that are left. A rare value could be somebody's name."""
    names = activity.selection.names
    if not activity.selection.question.group:
        return activity, names
    # A mean's values are two blocks of columns, each with one for every group.
    blocks = activity.values.reshape(len(activity.user), -1, len(names)).copy()
    kept = []
    for group, name in enumerate(names):
        if not _is_small(activity.of(blocks[:, 0, group] > 0), disclosure.about("group", name)):
            kept.append(group)
        elif name != names[-1]:
            blocks[:, :, -1] += blocks[:, :, group]
    if not kept:
        raise NotEnoughDataError(f"{disclosure.too_few} users are in any group, which is too few to publish.")
    activity = replace(activity, values=blocks[:, :, kept].reshape(len(blocks), -1))
    return activity.by_group() if activity.selection.question.mean else activity, tuple(
        names[at] for at in kept
    )


def capped(activity: Activity, disclosure: Disclosure) -> tuple[Activity, Caps]:
    """The records that count, and the caps that their figures must keep to."""
    activity, rows = _with_rows_capped(activity, disclosure)
    everyone, posts = np.ones(len(activity.user), bool), activity.posts

    def cap(name: str, counts: Floats, chosen: Bools, *share: float) -> int:
        return disclosure.about(name).cap(activity.largest(counts, chosen), *share)

    most = max(cap("posts", posts, posts > 0, PROLIFIC_SHARE), int(posts.any()))
    least = min(most, 1 - cap("silent", 1.0 * (posts == 0), everyone))
    if activity.selection.question.mean:
        share, values = _EXTREME_USERS / np.sqrt(max(len(posts), 1)), activity.values[:, 0]
        low, high = (
            side * disclosure.about(side).top(activity.largest(side * values, everyone), share)
            for side in (-1, 1)
        )
        if low >= high:
            raise NotEnoughDataError("Nearly all users have the same value: ask for a share, with --where.")
        step = 10 ** np.floor(np.log10((high - low) / 5))
        low, high = np.floor(round(low / step, 3)) * step, np.ceil(round(high / step, 3)) * step
        return activity, Caps(rows, least, most, low=low, high=high)
    hits = activity.user_values
    further = np.minimum(posts, most)[:, None] * activity.values - least * hits
    matches = cap("matches", further.max(axis=1, initial=0), activity.matches, KEEN_SHARE)
    columns = cap("columns", hits.sum(axis=1), activity.matches)
    return activity, Caps(rows, least, most, min(matches, most - least), max(columns, 1))


def _with_rows_capped(activity: Activity, disclosure: Disclosure) -> tuple[Activity, int]:
    """Someone in a hundred rows would show through noise that hides them in one."""
    first = np.flatnonzero(np.diff(activity.user, prepend=-1))
    if len(first) == len(activity.user):
        return activity, 1
    rows = np.diff(first, append=len(activity.user))
    most = disclosure.about("rows").cap(rows)
    by_lot = np.argsort(activity.user + disclosure.about("lots").uniform(len(activity.user)) / 2)
    return activity.of(np.sort(by_lot[np.arange(len(by_lot)) - np.repeat(first, rows) < most])), most


def by_group_and_period(activity: Activity, disclosure: Disclosure) -> Iterator[tuple[int, int, Activity]]:
    """The group is 0 unless the records have groups. Periods with too few users are taken together."""
    for group in [0] if activity.group is None else np.unique(activity.group).tolist():
        own = activity if activity.group is None else activity.of(activity.group == group)
        if not activity.selection.per:
            yield group, 0, own
            continue
        order, is_thin = np.argsort(own.period, kind="stable"), np.zeros(len(own.user), bool)
        for records in np.split(order, np.flatnonzero(np.diff(own.period[order])) + 1):
            some, period = own.of(records), int(own.period[records[0]])
            if _is_small(some, disclosure.about("period", group, period)):
                is_thin[records] = True
            else:
                yield group, period, some
        if is_thin.any():
            rest = own.of(is_thin)
            yield group, THIN_PERIODS, rest.merged(np.full(len(rest.user), THIN_PERIODS), rest.area)


def _is_small(records: Activity, disclosure: Disclosure) -> bool:
    return bool(np.isnan(disclosure.users(np.diff(records.user, prepend=-1) != 0)))
