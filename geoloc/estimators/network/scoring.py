"""The kernels that sum a function of distance over points.

A function of distance is tabulated against the top bits of the float32 squared chord between two unit
vectors. That is a logarithmic scale with steps of 0.4% at most, and it needs no root, arcsine or logarithm.
"""

from functools import cache

import numpy as np

from geoloc.arrays import Floats, Ints
from geoloc.estimators.contract import RANKS, no_towns
from geoloc.features.locations import chord2
from geoloc.kernels import across_cores, kernel
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import chord_to_miles

_DROPPED_BITS = 16
_FIRST = int(np.float32(2.0**-34).view(np.int32)) >> _DROPPED_BITS  # 50 metres
_LAST = int(np.float32(4.0).view(np.int32)) >> _DROPPED_BITS  # the far side of the Earth
_MIDDLES = (np.arange(_FIRST, _LAST + 1, dtype=np.int32) << _DROPPED_BITS) + (1 << _DROPPED_BITS - 1)

STEP_MILES: Floats = chord_to_miles(np.sqrt(_MIDDLES.view(np.float32).astype(float)))
"""The distance that each step of a table stands for."""


@kernel
def step(squared_chord: float) -> int:
    bits = np.float32(squared_chord).view(np.int32) >> _DROPPED_BITS
    return np.uint32(min(max(bits, _FIRST), _LAST) - _FIRST)  # type: ignore[return-value]


def sum_over_contacts(
    candidate_starts: Ints, candidates: Floats, starts: Ints, contacts: Floats, curves: Ints, tables: Floats
) -> Floats:
    """For each candidate of each user, the sum over that user's contacts of `tables[curve, distance]`."""
    scores = np.empty(len(candidates), np.float32)
    arrays = candidate_starts, candidates, starts, contacts, curves, tables.astype(np.float32), scores
    across_cores(_sum_over_contacts, len(starts) - 1, *arrays)
    return scores


@kernel
def _sum_over_contacts(
    start: int,
    stop: int,
    candidate_starts: Ints,
    candidates: Floats,
    starts: Ints,
    contacts: Floats,
    curves: Ints,
    tables: Floats,
    scores: Floats,
) -> None:
    for user in range(start, stop):
        own = contacts[starts[user] : starts[user + 1]]
        own_curves = curves[starts[user] : starts[user + 1]]
        for candidate in range(candidate_starts[user], candidate_starts[user + 1]):
            total = 0.0
            for contact in range(len(own)):
                total += tables[own_curves[contact], step(chord2(candidates, candidate, own, contact))]
            scores[candidate] = total


@cache
def town_vectors() -> Floats:
    return gazetteer().vectors.astype(np.float32)


class TownSums:
    """For any town, the sum of `table[distance]` over some users' towns. Each is worked out once."""

    def __init__(self, towns_of_users: Ints, table: Floats) -> None:
        places, users = np.unique(towns_of_users, return_counts=True)
        self._terms = np.ascontiguousarray(town_vectors()[places].T), users.astype(float), table.astype(float)
        self._sums = np.full(len(town_vectors()), np.nan)

    def __call__(self, towns: Ints) -> Floats:
        new = np.unique(towns[np.isnan(self._sums[towns])])
        sums = np.empty(len(new))
        across_cores(_sum_over_places, len(new), town_vectors()[new], *self._terms, sums)
        self._sums[new] = sums
        return self._sums[towns]


@kernel
def _steps_from(point: Floats, axes: Floats, steps: Ints) -> None:
    """Points are laid out by axis so that this loop compiles to vector instructions."""
    x, y, z, xs, ys, zs = point[0], point[1], point[2], axes[0], axes[1], axes[2]
    for i in range(len(steps)):
        a, b, c = xs[i] - x, ys[i] - y, zs[i] - z
        steps[i] = step(a * a + b * b + c * c)


@kernel
def _sum_over_places(
    start: int, stop: int, points: Floats, axes: Floats, weights: Floats, table: Floats, sums: Floats
) -> None:
    steps = np.empty(len(weights), np.uint32)
    for point in range(start, stop):
        _steps_from(points[point], axes, steps)
        total = 0.0
        for place in range(len(steps)):
            total += weights[place] * table[steps[place]]
        sums[point] = total


def count_pairs(some: Floats, others: Floats) -> Ints:
    """How many of all the pairs of `some` and `others` are at each step of distance."""
    return np.asarray(sum(across_cores(_count_pairs, len(some), some, np.ascontiguousarray(others.T))))


@kernel
def _count_pairs(start: int, stop: int, points: Floats, axes: Floats) -> Ints:
    counts = np.zeros(_LAST - _FIRST + 1, np.int64)
    steps = np.empty(axes.shape[1], np.uint32)
    for point in range(start, stop):
        _steps_from(points[point], axes, steps)
        for at in steps:
            counts[at] += 1
    return counts


def best_towns(starts: Ints, towns: Ints, scores: Floats) -> Ints:
    """Each user's distinct towns by falling score, as `Estimates.towns`. The first of equals wins."""
    ranked = no_towns(len(starts) - 1)
    across_cores(_best_towns, len(ranked), starts, towns, scores.astype(np.float32), ranked)
    return ranked


@kernel
def _best_towns(start: int, stop: int, starts: Ints, towns: Ints, scores: Floats, ranked: Ints) -> None:
    for user in range(start, stop):
        rows = range(starts[user], starts[user + 1])
        for rank in range(RANKS):
            best = -np.inf
            for row in rows:
                if scores[row] > best:
                    best, ranked[user, rank] = scores[row], towns[row]
            for row in rows:
                if towns[row] == ranked[user, rank]:
                    scores[row] = -np.inf
