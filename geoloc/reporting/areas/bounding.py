"""Bounding what one user adds to a table, and taking together the groups and periods that are too small."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from geoloc.errors import NotEnoughDataError
from geoloc.reporting.areas.activity import Activity
from geoloc.reporting.areas.disclosure import Disclosure

THIN_PERIODS = -1


def require_users(activity: Activity, disclosure: Disclosure) -> None:
    selection = activity.selection
    what = "located users have posts that count" if selection.needs_posts else "users are located"
    needs = {what if activity.area is None else "users have posts with a place that count": activity}
    if selection.has_shares:
        what = "located users match" if selection.labels else "located users used the term"
        needs[what] = activity.of(activity.matches)
    for what, records in needs.items():
        if _is_small(records, disclosure.about(what)):
            raise NotEnoughDataError(f"{disclosure.too_few} {what}, which is too few to publish.")


def with_rare_groups_pooled(activity: Activity, disclosure: Disclosure) -> tuple[Activity, tuple[str, ...]]:
    """Also the names of the groups that are left. A rare value could be somebody's name."""
    names = activity.selection.names
    if not activity.selection.has_groups:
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
    return activity.by_group() if activity.selection.has_mean else activity, tuple(names[at] for at in kept)


def with_rows_capped(activity: Activity, disclosure: Disclosure) -> tuple[Activity, int]:
    """Also the cap. Someone in a hundred rows would show through noise that hides them in one."""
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
