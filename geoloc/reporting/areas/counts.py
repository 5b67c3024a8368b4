"""A table by area, fit to publish."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from geoloc.answers.area_chances import AreaChances
from geoloc.arrays import Bools, Floats, Ints
from geoloc.errors import NotEnoughDataError
from geoloc.places.boundaries import Areas, boundaries
from geoloc.reporting.areas.activity import Activity, period_name
from geoloc.reporting.areas.disclosure import Disclosure
from geoloc.reporting.areas.figures import figures, significant
from geoloc.reporting.areas.located import Residence
from geoloc.reporting.areas.names import describe_rows
from geoloc.reporting.areas.rows import Rows
from geoloc.reporting.areas.shift import for_a_period
from geoloc.reporting.areas.within import Within
from geoloc.schemas.corpus import Corpus
from geoloc.schemas.pooling import OTHER
from geoloc.schemas.scores import MIN_USERS_SHOWN
from geoloc.schemas.user_places import UserPlaces
from geoloc.study.file import Study

_WHOLE_NUMBERS = ("users", "posts", "total_users", "total_posts", "users_low", "users_high")
_THIN_PERIODS = -1


@dataclass(frozen=True)
class AreaTable:
    table: pd.DataFrame
    areas: Areas | None
    """None for towns."""
    area: Ints
    """Each row's position in `areas` or the gazetteer, or -1 for a pool."""
    users: Ints
    """Those who were located, in any area or none."""
    elsewhere: float
    """The share of the located users who are in none of the areas. Not for publication."""


class AreaCounts:
    """Makes any number of tables of one study, or of its `wanted` users."""

    def __init__(
        self, study: Study, corpus: Corpus, wanted: Bools | None = None, least: int = MIN_USERS_SHOWN
    ) -> None:
        self._corpus = corpus
        self.residence = Residence(study, corpus, wanted)
        self.disclosure = Disclosure(study.settings.salt, corpus.keys, least)

    @property
    def places(self) -> UserPlaces:
        return self.residence.places

    @property
    def outcome(self) -> Ints:
        return self.residence.outcome

    @cached_property
    def _by_town(self) -> tuple[Ints, AreaChances]:
        """Kept for a report, which needs it twice."""
        return self.residence.by_chances(None)

    def by_groups_of_towns(self, group_of_town: Ints, groups: int) -> Floats:
        """The users who may be published as living in each group of towns. A town's group may be -1."""
        users, chances = self._by_town
        return self.disclosure.sums(users, chances.merged(np.append(group_of_town, -1), groups)).shown[:-1]

    def table(
        self,
        by: str | Areas,
        min_confidence: float | None = None,
        activity: Activity | None = None,
        within: Within | None = None,
    ) -> AreaTable:
        """Sums of chances, or with `min_confidence` whole users. `activity` may say where posts were sent."""
        just_towns = by == "town" and activity is None and within is None
        areas, activity = areas_named(by), activity or Activity.of_nobody()
        is_small = self.disclosure.is_small
        rows, position = Rows.of(areas), np.full(len(self._corpus), -1, np.int32)
        if activity.area is None:
            if min_confidence is None:
                users, chances = self._by_town if just_towns else self.residence.by_chances(areas, within)
            else:
                users, chances = self.residence.whole(areas, min_confidence, within)
            position[users] = np.arange(len(users))
            if not activity.selection.needs_posts:
                activity = activity.with_everyone(users, self._corpus.keys)
            activity = activity.of(position[activity.user] >= 0)
        else:
            activity = activity.of((self.residence.wanted & self._corpus.estimable)[activity.user])
            users = pd.unique(activity.user)
            chances = AreaChances.certain(activity.area, len(rows))  # type: ignore[arg-type]
        self._require_users(activity)

        # No period has more users in an area than this, so pooling by it first spares each of them the work.
        most = chances.sums()
        if by == "county" and not within:  # Outside the US, some towns have none. They join the last pool.
            rows, elsewhere = rows.with_last_pool(), 0.0
        else:
            most, elsewhere = most[:-1], most[-1] / most.sum()
        rows, group = rows.pooled(lambda group, groups: is_small(np.bincount(group, most, groups)))
        group = np.append(group, -1)[: len(chances.rest_by_area)]
        chances = chances.merged(group, len(rows))
        if activity.area is not None:
            activity = activity.merged(activity.period, group[activity.area])

        tilt = self.residence.tilt if activity.area is None and min_confidence is None else None
        parts, shift, all_periods = [], tilt.belief if tilt else 0.0, chances.sums()
        for period, records in self._periods(activity):
            homes = chances.of(position[records.user]) if records.area is None else None
            if homes is not None and activity.selection.per:
                homes = for_a_period(homes, all_periods)
            parts.append(self._period_rows(rows, records, homes, shift).assign(period=period))
        table = pd.concat(parts, ignore_index=True)
        if table.empty:
            raise NotEnoughDataError(
                f"Fewer than {self.disclosure.least} users are in these areas, which is too few to publish."
            )
        return _published(table, areas, within, activity.selection.per, users, elsewhere)

    def _period_rows(
        self, rows: Rows, records: Activity, homes: AreaChances | None, shift: float
    ) -> pd.DataFrame:
        """`homes` has a row for each record, unless the records have areas of their own."""
        is_small = self.disclosure.is_small
        if homes is None:

            def regrouped(group: Ints, groups: int) -> tuple[Activity, AreaChances]:
                # One user may have posted from several of a pool's areas.
                merged = records.merged(records.period, np.append(group, -1)[records.area])
                return merged, AreaChances.certain(merged.area, groups)  # type: ignore[arg-type]

            rows, group = rows.pooled(lambda *grouping: is_small(regrouped(*grouping)[1].sums()[:-1]))
            records, cells = regrouped(group, len(rows))
        else:
            users = homes.sums()[:-1]
            rows, group = rows.pooled(lambda group, groups: is_small(np.bincount(group, users, groups)))
            cells = homes.merged(np.append(group, -1), len(rows))
        columns = figures(cells, records, self.disclosure, shift)
        return pd.DataFrame(vars(rows) | {name: values[:-1] for name, values in columns.items()})

    def _require_users(self, activity: Activity) -> None:
        least, selection = self.disclosure.least, activity.selection
        if len(pd.unique(activity.user)) < least:
            what = "located users have posts that count" if selection.needs_posts else "users are located"
            what = what if activity.area is None else "users have geotagged posts that count"
            raise NotEnoughDataError(f"Fewer than {least} {what}, which is too few to publish.")
        if selection.has_rates and len(pd.unique(activity.user[activity.matches])) < least:
            what = "match" if selection.labels else "used the term"
            raise NotEnoughDataError(f"Fewer than {least} located users {what}, which is too few to publish.")

    def _periods(self, activity: Activity) -> Iterator[tuple[int, Activity]]:
        """Periods with too few users are taken together."""
        if not activity.selection.per:
            yield 0, activity
            return
        order = np.argsort(activity.period, kind="stable")
        thin = []
        for records in np.split(order, np.flatnonzero(np.diff(activity.period[order])) + 1):
            if len(pd.unique(activity.user[records])) < self.disclosure.least:
                thin.append(records)
            else:
                yield int(activity.period[records[0]]), activity.of(records)
        if thin:
            rest = activity.of(np.concatenate(thin))
            yield _THIN_PERIODS, rest.merged(np.full(len(rest.user), _THIN_PERIODS), rest.area)


def areas_named(by: str | Areas) -> Areas | None:
    """None stands for towns."""
    return None if by == "town" else boundaries(by) if isinstance(by, str) else by


def _published(
    figures: pd.DataFrame,
    areas: Areas | None,
    within: Within | None,
    per: str | None,
    users: Ints,
    elsewhere: float,
) -> AreaTable:
    """Named, and in order: by period, with pools last, and the largest first."""
    rows = Rows(*(figures.pop(name).to_numpy() for name in ("area", "region", "country")))
    period, table = figures.pop("period"), describe_rows(areas, rows)
    population = table.pop("population")
    if within and areas is not None:  # Only a part of these areas' people could have been counted.
        population = population.mask(within.cuts(areas)[rows.area])
    table = table.join(figures.astype({name: "Int64" for name in _WHOLE_NUMBERS if name in figures}))
    table["population"] = population
    table["users_per_100k"] = significant(
        (1e5 * table["users"] / population).to_numpy(float, na_value=np.nan)
    )
    if per:
        names = {first: OTHER if first == _THIN_PERIODS else period_name(first, per) for first in set(period)}
        table.insert(0, "period", period.map(names).astype("str"))
    order = [name for name in ("period", "pooled", "users", "total_users", "name") if name in table]
    table = table.sort_values(order, ascending=[not name.endswith("users") for name in order], kind="stable")
    return AreaTable(table.reset_index(drop=True), areas, rows.area[table.index], users, elsewhere)
