"""The figures of each row of a table: capped, with noise, and made to agree with each other."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from geoloc.answers.area_chances import AreaChances
from geoloc.arrays import Bools, Floats
from geoloc.reporting.areas.activity import Activity
from geoloc.reporting.areas.bounding import Caps
from geoloc.reporting.areas.disclosure import Disclosure, adding_up
from geoloc.reporting.areas.means import Clues, dispersion, fit_means, leverage
from geoloc.reporting.areas.uncertainty import NoisyMeans, count_interval, count_variance

Columns = dict[str, Any]

MATCHING_POST_NOISE = 2.0
"""Matching posts say again what the matching users said, so they get this many times the usual noise."""
_WHOLE_NOISE = 3.0
"""The same holds for the mean of the whole table."""
_DOUBT_NOISE = 0.4
"""The doubt about one user's area is 0.25 at most, so its sum needs less noise than a count."""
_ROWS_HELD_BACK = 0.025
"""Where users are in several rows, the cap on those takes about this share off a count."""
_LEAST_CLARITY = 0.05
_LARGE_ROW = 4
"""A row of this many times the least users keeps its shares however few match."""
_SHARE_DIGITS = 3
_TINY = 1e-9
_DIFFERS = np.array([None, "higher", "lower"])


@dataclass(frozen=True)
class Figures:
    """Of the rows of one period. `cells` has a row for each of the `records`, and an area for each row."""

    cells: AreaChances
    records: Activity
    users: Floats
    """Each row's noisy count, with which all its other figures agree."""
    clues: Clues
    caps: Caps
    disclosure: Disclosure
    shift: float

    def columns(self) -> list[Columns]:
        """Once for each column of the records' values."""
        question = self.records.selection.question
        if question.has_shares:
            return self._shares()
        counts = {"users": self.users, "posts": self._shown_posts}
        counts |= _with_ends("users", *count_interval(self.users, self._count_variance))
        return [counts | self._mean() if question.mean else counts]

    def _sums(self, values: Floats | Bools | None = None) -> Floats:
        return self.cells.sums(values)[:-1]

    def _noise(self, *subject: object) -> Floats:
        return self.disclosure.about(*subject).noise(len(self.users))

    @cached_property
    def _estimated(self) -> float:
        return _in_tenths(self.cells.is_uncertain())

    @cached_property
    def _clarity(self) -> Floats:
        """sum(chance²) / sum(chance), which is 1 where everyone is surely placed."""
        doubt = self._sums() - self.cells.squared().sums()[:-1]
        doubt += _DOUBT_NOISE * self._noise("doubt") * (self._estimated > 0)
        return np.clip(1 - doubt / self.users, _LEAST_CLARITY, 1)

    @cached_property
    def _count_variance(self) -> Floats:
        believed = _in_tenths(self.clues.is_believed)
        variance = count_variance(self.users, self._clarity, self._estimated, believed, self.shift)
        held_back = _ROWS_HELD_BACK * self.users * (self.caps.rows > 1)
        return np.asarray(variance + held_back**2 + self.disclosure.spread**2)

    @cached_property
    def _own_posts(self) -> Floats:
        return np.clip(self.records.posts, self.caps.least_posts, self.caps.posts)

    @cached_property
    def _posts(self) -> Floats:
        least, most = self.caps.least_posts, self.caps.posts
        # Taken from the middle of their range, a user's posts move the sum by half of that range at most.
        middle = (least + most) / 2
        posts = middle * self.users + self._sums(self._own_posts - middle)
        posts += (most - least) * self._noise("posts")
        return np.asarray(np.rint(np.clip(posts, least * self.users, most * self.users)))

    @cached_property
    def _shown_posts(self) -> Floats:
        if self.caps.least_posts or not self.caps.posts:
            return self._posts
        authors = self.disclosure.about("authors").shown(self._sums(self.records.posts > 0))
        return np.maximum(self._posts, np.minimum(authors, self.users))

    def _noisy_means(self, name: object, values: Floats, centre: float = 0.5, reach: float = 1) -> NoisyMeans:
        """`values` run from 0 to 1. One user moves their sums by `reach` at most, over all columns."""
        fit = fit_means(self.cells, values.astype(float), self.clues)
        clarity, users = self._clarity * fit.used[:-1], self.users
        scale = reach * leverage(users, clarity)
        mean = centre + ((fit.mean[:-1] - centre) * self._sums() + scale * self._noise(name)) / users
        noise = (scale**2 + (mean.clip(0, 1) - centre) ** 2) * (self.disclosure.spread / users) ** 2
        # The rows' noise adds up in their average, so the whole is also measured by itself.
        of_rows, of_whole = float(scale @ scale), (_WHOLE_NOISE * reach) ** 2
        whole = self._sums(values - centre).sum() + np.sqrt(of_whole) * self._noise("whole", name)[0]
        sums = np.array([centre * users.sum() + whole, mean @ users])
        overall = np.clip(np.average(sums, weights=[of_rows, of_whole]) / users.sum(), 0, 1)
        return NoisyMeans(mean, users, clarity, users * clarity / fit.dispersion, noise, overall)

    def _mean(self) -> Columns:
        low, width = self.caps.low, self.caps.high - self.caps.low
        means = self._noisy_means("mean", np.clip((self.records.values[:, 0] - low) / width, 0, 1))
        mean, decimals = means.estimate.clip(0, 1), _SHARE_DIGITS - int(np.floor(np.log10(width)))
        columns = _estimate("mean", mean, means) | {"mean_smoothed": means.smoothed}
        columns = {name: (low + width * values).round(decimals) + 0.0 for name, values in columns.items()}
        return columns | {"differs": _DIFFERS[means.differences()]}

    def _shares(self) -> list[Columns]:
        hits, are_groups = self.records.user_values, bool(self.records.selection.question.group)
        # A user who changes terms or groups leaves some columns and enters others.
        centre, reach = (0.5, 1) if hits.shape[1] == 1 else (0, np.sqrt(2 * self.caps.columns))
        hits = hits / np.sqrt(np.maximum(hits.sum(axis=1, keepdims=True) / self.caps.columns, 1))
        each = [self._noisy_means(column, values, centre, reach) for column, values in enumerate(hits.T)]
        shares, smoothed = (
            adding_up(part, np.ones(len(part))) if are_groups else part.clip(0, 1)
            for part in map(np.column_stack, ([one.estimate for one in each], [one.smoothed for one in each]))
        )
        posts, post_noise = self._matching_posts(hits, shares, reach)
        tables = []
        for column, (means, share) in enumerate(zip(each, shares.T, strict=True)):
            users = self.disclosure.shown(self._sums(hits[:, column] > 0), share * self.users)
            # The interval of a share allows for the luck of who is in the sample. That of a count does not.
            misplaced = share * (1 - share) * self.users * (1 / means.clarity - 1)
            variance = share**2 * self._count_variance + misplaced + means.noise * self.users**2
            counts = {
                "users": users,
                "posts": np.where(np.isnan(users + self._shown_posts), np.nan, np.rint(posts[:, column])),
                "total_users": self.users,
                "total_posts": self._shown_posts,
                **_with_ends("users", *count_interval(users, variance)),
            }
            ratios = _estimate("user_share", share, means)
            ratios |= self._post_share(column, posts[:, column], means, post_noise[:, column])
            is_shown = are_groups | ~np.isnan(users) | (self.users >= _LARGE_ROW * self.disclosure.least)
            ratios = {name: np.where(is_shown, values, np.nan) for name, values in ratios.items()}
            ratios["user_share_smoothed"] = smoothed[:, column]
            ratios = {name: significant(values, _SHARE_DIGITS) for name, values in ratios.items()}
            tables.append(counts | ratios | {"differs": _DIFFERS[means.differences()]})
        return tables

    def _matching_posts(self, hits: Floats, shares: Floats, reach: float) -> tuple[Floats, Floats]:
        """For each row and column: the posts, and the variance of their noise."""
        least, most, users = self.caps.least_posts, self.caps.further_matches, self.users[:, None]
        further, noise, room = shares * 0, shares * 0, self._posts[:, None] - least * users
        if most:
            own = np.clip(self._own_posts[:, None] * self.records.values - least * hits, 0, most * hits)
            for column, values in enumerate(own.T / most):
                means = self._noisy_means(("posts", column), values, 0, MATCHING_POST_NOISE * reach)
                further[:, column], noise[:, column] = means.value, means.noise
            further, noise = further * most * users, noise * (most * users) ** 2
            # Where the noise drowns them, they follow the matching users: first in all, then row by row.
            possible = shares * room
            in_all = _towards(possible.sum(axis=0) / 2, further.sum(axis=0), noise.sum(axis=0), most)
            further = _towards(possible * in_all / (possible.sum(axis=0) + _TINY), further, noise, most)
        if self.records.selection.question.group:
            further = further + shares * _TINY
            further *= room / further.sum(axis=1, keepdims=True)
        else:
            room = np.minimum(
                room, np.maximum((least + most) * np.rint(shares * users) - least * shares * users, 0)
            )
        return least * shares * users + np.minimum(further, room), noise

    def _post_share(self, column: int, matching: Floats, of_users: NoisyMeans, noise: Floats) -> Columns:
        posts, own, caps = np.maximum(self._posts, 1), self._own_posts, self.caps
        share, hits = matching / posts, own * self.records.values[:, column]
        expected = self.cells.means(self.cells.sums(hits) / np.maximum(self.cells.sums(own), 1))
        trials = posts * of_users.clarity / max(dispersion(hits, own, expected), 1)
        noise = noise + (share * (caps.posts - caps.least_posts) * self.disclosure.spread) ** 2
        noise = (noise + of_users.noise * self.users**2) / posts**2
        means = NoisyMeans(share, self.users, of_users.clarity, trials, noise, matching.sum() / posts.sum())
        columns = _estimate("post_share", share, means)
        return {name: np.where(self._shown_posts > 0, values, np.nan) for name, values in columns.items()}


def _in_tenths(chosen: Bools) -> float:
    """The share of some users, too roughly to give one away."""
    return float(np.ceil(10 * chosen.mean()) / 10)


def _towards(due: Floats, noisy: Floats, noise: Floats, most: int) -> Floats:
    """A noisy count of posts, drawn towards what is `due` as far as the variance of its `noise` calls for."""
    doubt = due * most + due**2
    return np.maximum(due + (noisy - due) * doubt / (doubt + noise), 0)


def _estimate(name: str, value: Floats, means: NoisyMeans) -> Columns:
    low, high = means.interval()
    return {name: value, **_with_ends(name, np.minimum(low, value), np.maximum(high, value))}


def _with_ends(name: str, low: Floats, high: Floats) -> Columns:
    return {f"{name}_low": low, f"{name}_high": high}


def significant(values: Floats, digits: int = 4) -> Floats:
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])
