"""A table by area, fit to publish."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from geoloc.answers.area_chances import AreaChances
from geoloc.arrays import Bools, Floats, Ints
from geoloc.errors import NotEnoughDataError
from geoloc.places.boundaries import Areas, boundaries
from geoloc.reporting.areas import bounding
from geoloc.reporting.areas.activity import Activity
from geoloc.reporting.areas.bounding import Caps
from geoloc.reporting.areas.disclosure import Disclosure, fingerprint, is_under_ten
from geoloc.reporting.areas.figures import Figures, significant
from geoloc.reporting.areas.located import Residence
from geoloc.reporting.areas.names import describe_rows
from geoloc.reporting.areas.rows import AreaRows
from geoloc.reporting.areas.selection import Selection
from geoloc.reporting.areas.shift import for_a_period
from geoloc.reporting.areas.within import Within
from geoloc.schemas.corpus import Corpus
from geoloc.schemas.scores import MIN_USERS_SHOWN
from geoloc.study.file import Study

_WHOLE_NUMBERS = ("users", "posts", "total_users", "total_posts", "users_low", "users_high")


@dataclass(frozen=True)
class AreaTable:
    table: pd.DataFrame
    areas: Areas | None
    """None for towns."""
    area: Ints
    """Each row's position in `areas` or the gazetteer, or -1 for a pool."""
    caps: Caps
    users: Ints
    """Those who were located, in any area or none. Neither they nor what follows are for publication."""
    elsewhere: float
    """The share of the located users who are in none of the areas."""
    held_back: float
    """The share of the records that the cap on a user's rows left out."""


class AreaCounts:
    """Makes any number of tables of one study, or of its `wanted` users."""

    def __init__(
        self, study: Study, corpus: Corpus, wanted: Bools | None = None, least: int = MIN_USERS_SHOWN
    ) -> None:
        self._corpus = corpus
        self.residence = Residence(study, corpus, wanted)
        self.disclosure = Disclosure.of(study, corpus, least)

    def table(
        self,
        by: str | Areas,
        min_confidence: float | None = None,
        activity: Activity | None = None,
        within: Within | None = None,
        homes: Within | None = None,
        request: tuple[object, ...] = (),
    ) -> AreaTable:
        """Sums of chances, or with `min_confidence` whole users.

        Where `activity` has areas of its own, its users count as far as they live in `homes`. The `request`
        names these areas and any listed users, so that the noise differs whenever that does.
        """
        areas, activity = areas_named(by), activity or Activity.of_nobody()
        if activity.area is None:
            users, chances = self.residence.counted(areas, within, min_confidence)
        else:
            users, chances = self.residence.living_in(homes)
        asked = (by if isinstance(by, str) else by.code.tolist(), min_confidence, any(request) and request)
        home = np.full(len(self._corpus), -1, np.int32)
        home[users] = chances.likeliest()
        found = None if activity.is_plain else activity.content(home)
        disclosure = self.disclosure.about(asked, found, content_of(chances))
        if activity.is_plain:
            activity = activity.with_everyone(np.sort(users), len(self._corpus))
        activity = activity.of(np.isin(activity.user, users, kind="table"))
        bounding.require_users(activity, disclosure)

        # An area with under ten users in all periods can have no row. Pooling it now saves work.
        rows = AreaRows.of(areas)
        most = (chances if activity.area is None else AreaChances.certain(activity.area, len(rows))).sums()
        rows, row = rows.with_pools_for(is_under_ten(most[:-1]))
        if activity.area is None:
            chances = chances.merged(np.append(row, -1), len(rows))
        else:
            activity = activity.regrouped(row)
        activity, names = bounding.with_rare_groups_pooled(activity, disclosure)
        kept, caps = bounding.capped(activity, disclosure)
        disclosure = replace(disclosure, rows_a_user=caps.rows)
        tilt = self.residence.tilt if activity.area is None and min_confidence is None else None
        parts = list(self._parts(rows, kept, users, chances, caps, disclosure, tilt.belief if tilt else 0))
        if not parts:
            raise NotEnoughDataError(f"{disclosure.too_few} users are in these areas, too few to publish.")

        table, area = _published(
            pd.concat(parts, ignore_index=True), areas, within, activity.selection, names
        )
        if activity.area is None or homes:
            counts = np.array([np.count_nonzero(self.residence.wanted) - len(users), len(users)])
            counts = np.maximum(counts + disclosure.about("located").noise(2), 0)
            table["not_located_share"] = round(counts[0] / counts.sum(), 2)
        left_out = most[-1] / most.sum(), 1 - len(kept.user) / len(activity.user)
        return AreaTable(table.assign(post_cap=caps.posts), areas, area, caps, users, *left_out)

    def _parts(
        self,
        rows: AreaRows,
        activity: Activity,
        users: Ints,
        chances: AreaChances,
        caps: Caps,
        disclosure: Disclosure,
        shift: float,
    ) -> Iterator[pd.DataFrame]:
        """The figures of each period and group. `chances` has a row for each of the `users`."""
        position, all_periods = np.full(len(self._corpus), -1, np.int32), chances.sums()
        position[users] = np.arange(len(users))
        for group, period, records in bounding.by_group_and_period(activity, disclosure):
            homes, noise = chances.of(position[records.user]), disclosure.about(group, period)
            if records.area is None and records.selection.per:
                homes = for_a_period(homes, all_periods)
            shown, counts, cells, records = _pooled(rows, records, homes, noise)
            if rows.level == "county" and records.is_plain:
                counts = noise.about("countries").evened(counts, cells.sums()[:-1], shown.country + 1)
            if len(shown):
                clues = self.residence.clues(records.user, rows.level if records.area is None else None)
                figures = Figures(cells, records, counts, clues, caps, noise, shift)
                place = {"area": shown.area, "region": shown.region, "country": shown.country}
                for column, columns in enumerate(figures.columns()):
                    yield pd.DataFrame(place | columns | {"period": period, "group": group + column})


def areas_named(by: str | Areas) -> Areas | None:
    """None stands for towns."""
    return None if by == "town" else boundaries(by) if isinstance(by, str) else by


def per_head(
    table: pd.DataFrame, population: pd.Series, areas: Areas | None, area: Ints, within: Within | None
) -> pd.DataFrame:
    if within and areas is not None:  # Only a part of these areas' people could have been counted.
        population = population.mask(within.cuts(areas)[area])
    ratio = (1e5 * table["users"] / population).to_numpy(float, na_value=np.nan)
    return table.assign(population=population, users_per_100k=significant(ratio))


def content_of(chances: AreaChances) -> tuple[int, float]:
    """It differs where a user's chances do, but not by the last digits of another machine's arithmetic."""
    return fingerprint(chances.likeliest()), round(float(chances.squared().sums().sum()), 1)


def _pooled(
    rows: AreaRows, records: Activity, homes: AreaChances, disclosure: Disclosure
) -> tuple[AreaRows, Floats, AreaChances, Activity]:
    """The rows that can be published, their noisy users, and each of the records' chances of those rows."""
    if records.area is None:
        exact = homes.sums()[:-1]
        rows, row, users = rows.pooled(lambda row, count: np.bincount(row, exact, count) * 1.0, disclosure)
        return rows, users, homes.merged(np.append(row, -1), len(rows)), records
    is_local = homes.means(np.array([1.0, 0.0]))

    def regrouped(row: Ints, count: int) -> tuple[AreaChances, Activity]:
        """One user may have posts in several of a pool's areas. A non-local counts as elsewhere."""
        merged = records.regrouped(row)
        local, record = is_local[np.searchsorted(records.user, merged.user)], np.arange(len(merged.user))
        cells = (np.r_[record, record], np.r_[merged.area, np.full(len(record), count)])
        listed = sparse.csr_array((np.r_[local, 1 - local], cells), (len(record), count + 1))
        listed.eliminate_zeros()
        return AreaChances(listed, np.zeros(len(record)), np.zeros(count + 1)), merged

    rows, row, users = rows.pooled(lambda row, count: regrouped(row, count)[0].sums()[:-1], disclosure)
    return rows, users, *regrouped(row, len(rows))


def _published(
    figures: pd.DataFrame,
    areas: Areas | None,
    within: Within | None,
    selection: Selection,
    names: tuple[str, ...],
) -> tuple[pd.DataFrame, Ints]:
    """Named, and in order: by period, with pools last, and the largest first. Then each row's area."""
    rows = AreaRows(*(figures.pop(name).to_numpy() for name in ("area", "region", "country")))
    period, group, table = figures.pop("period"), figures.pop("group"), describe_rows(areas, rows)
    population = table.pop("population")
    kinds = dict.fromkeys(_WHOLE_NUMBERS, "Int64") | {"differs": "str"}
    table = table.join(figures.astype({name: kind for name, kind in kinds.items() if name in figures}))
    table = per_head(table, population, areas, rows.area, within)
    if names:
        table.insert(0, "group", pd.Series(names, dtype="str").to_numpy()[group])
    if selection.per:
        table.insert(0, "period", period.map({each: selection.period_name(each) for each in set(period)}))
    size = "total_users" if names and "total_users" in table else "users"
    order = [name for name in ("period", "pooled", size, "name") if name in table]
    table = table.sort_values(order, ascending=[not name.endswith("users") for name in order], kind="stable")
    return table.reset_index(drop=True), rows.area[table.index]
