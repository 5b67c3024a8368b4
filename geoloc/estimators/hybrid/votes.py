"""Weighted votes for towns, the candidates that they suggest, and how many fall around each candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from geoloc.arrays import Bools, Floats, Ints, starts_of
from geoloc.kernels import kernel, summing_kernel
from geoloc.places.gazetteer import gazetteer, town_vectors
from geoloc.places.geometry import miles_to_chord

Features = dict[str, np.ndarray]
"""By name, a value for each candidate."""

_RADII_MILES = (0.1, 12.0, 25.0, 60.0, 150.0, 500.0)
TALLIES = ("town", *(f"{miles:.0f} miles" for miles in _RADII_MILES[1:]), "anywhere", "region", "country")
_BRIEF_TALLIES, _SHARES = ("25 miles", "150 miles", "anywhere"), ("12 miles", "25 miles", "60 miles")
_SHARE_SCALE = 3
"""Gives a share about the spread of the other features."""
_RADII_CHORD2 = (miles_to_chord(_RADII_MILES) ** 2).astype(np.float32)
_FAINT_VOTE = 0.003
"""Added before a logarithm is taken."""

_SHORTLIST = 48
_APART_CHORD2 = np.float32(miles_to_chord(12) ** 2)
_HALF_SUPPORT_CHORD2 = np.float32(miles_to_chord(20) ** 2)
_SIZE_EXPONENT = 0.05


class Candidates:
    """The i-th user's candidates are `towns[starts[i]:starts[i + 1]]`."""

    def __init__(self, counts: Ints, towns: Ints) -> None:
        self.counts, self.towns = counts, towns.astype(np.int32)
        self.starts = starts_of(counts)
        self.user: Ints = np.repeat(np.arange(len(counts)), counts)
        """Each candidate's user, as a position in `counts`."""
        self.points, self.areas = town_vectors().take(towns, 0), _areas(towns)
        """Candidates × 3, the unit vector; and × 2, the region and the country."""

    def __len__(self) -> int:
        return len(self.towns)

    def best(self, values: Floats) -> Floats:
        """For each candidate, the highest value among its user's candidates."""
        some = self.counts > 0
        return np.repeat(np.maximum.reduceat(values, self.starts[:-1][some]), self.counts[some])

    def sums(self, values: Floats) -> Floats:
        """For each user, over their candidates."""
        return np.bincount(self.user, values, len(self.counts)).astype(float)

    def rows(self, users: Ints, towns: Ints) -> Ints:
        """The row of each user's town, where each user's candidates are in order of town."""
        return np.searchsorted(self.user << 32 | self.towns, users.astype(np.int64) << 32 | towns)

    def first_in_area(self) -> Bools:
        """Candidates × 2: whether each is its user's first in its region, and in its country."""
        return _first_in_area(self.starts, self.areas)


def _areas(towns: Ints) -> Ints:
    return _areas_of_towns().take(towns, 0)


@cache
def _areas_of_towns() -> Ints:
    return np.stack([gazetteer().region, gazetteer().country], 1, dtype=np.int32)


@kernel
def _first_in_area(starts: Ints, areas: Ints) -> Bools:
    first = np.ones(areas.shape, np.bool_)
    for user in range(len(starts) - 1):
        for row in range(starts[user], starts[user + 1]):
            for earlier in range(starts[user], row):
                for level in range(2):
                    first[row, level] &= areas[earlier, level] != areas[row, level]
    return first


@dataclass(frozen=True)
class Votes:
    """The i-th user's votes are the rows `starts[i]:starts[i + 1]`. A row has a weight in each channel.

    The first channel is roughly the odds that the vote is right, and is the one that suggests candidates.
    """

    starts: Ints
    towns: Ints
    weights: Floats
    channels: tuple[str, ...]

    @classmethod
    def of(cls, starts: Ints, towns: Ints, channels: Mapping[str, np.ndarray]) -> Self:
        weights = np.stack(list(channels.values()), 1, dtype=np.float32)
        return cls(starts.astype(np.int64), towns.astype(np.int32), weights, tuple(channels))

    @classmethod
    def of_matrix(cls, name: str, matrix: Any) -> Self:
        """From a sparse matrix of users × towns."""
        return cls.of(matrix.indptr, matrix.indices, {name: matrix.data})

    @classmethod
    def listed(cls, name: str, towns: Ints, weights: Floats) -> Self:
        """From a row of towns for each user, padded with -1, and their weights."""
        cast = (towns >= 0) & (weights > 0)
        return cls.of(starts_of(cast.sum(axis=1)), towns[cast], {name: weights[cast]})

    @property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    def tally(self, candidates: Candidates) -> Floats:
        """Channels × `TALLIES` × candidates."""
        asked = candidates.starts, candidates.points, candidates.areas
        return _tally(
            *asked, self.starts, town_vectors().take(self.towns, 0), _areas(self.towns), self.weights
        )

    def features(self, tally: Floats) -> Features:
        """The logarithms of the tallies, of which later channels get a few, and the nearest as shares."""
        features = {}
        for row, channel in enumerate(self.channels):
            sums = dict(zip(TALLIES, tally[row], strict=True))
            for name in _BRIEF_TALLIES if row else TALLIES:
                features[f"{channel}: {name}"] = np.log(sums[name] + _FAINT_VOTE)
            scale = _SHARE_SCALE / (sums["anywhere"] + np.float32(1e-9))
            features |= {f"{channel}: share in {name}": sums[name] * scale for name in _SHARES}
        return features


@kernel
def _tally(
    starts: Ints,
    centres: Floats,
    areas: Ints,
    vote_starts: Ints,
    points: Floats,
    vote_areas: Ints,
    weights: Floats,
) -> Floats:
    channels, rings = weights.shape[1], len(_RADII_CHORD2) + 1
    tallies = np.zeros((channels, rings + 2, len(centres)), np.float32)
    sums = np.empty((rings + 2, channels), np.float32)
    for user in range(len(starts) - 1):
        if vote_starts[user] == vote_starts[user + 1]:
            continue
        for row in range(starts[user], starts[user + 1]):
            sums[:] = 0
            x, y, z = centres[row, 0], centres[row, 1], centres[row, 2]
            for vote in range(vote_starts[user], vote_starts[user + 1]):
                chord2 = (points[vote, 0] - x) ** 2 + (points[vote, 1] - y) ** 2 + (points[vote, 2] - z) ** 2
                ring = 0
                for radius in _RADII_CHORD2:
                    ring += chord2 > radius
                in_region, in_country = (
                    vote_areas[vote, 0] == areas[row, 0],
                    vote_areas[vote, 1] == areas[row, 1],
                )
                for channel in range(channels):
                    sums[ring, channel] += weights[vote, channel]
                    sums[rings, channel] += weights[vote, channel] * in_region
                    sums[rings + 1, channel] += weights[vote, channel] * in_country
            for channel in range(channels):
                for ring in range(1, rings):
                    sums[ring, channel] += sums[ring - 1, channel]
                for ring in range(rings + 2):
                    tallies[channel, ring, row] = sums[ring, channel]
    return tallies


def choose_candidates(votes: Sequence[Votes], hints: Sequence[Votes], most: int) -> tuple[Candidates, Floats]:
    """Each user's best-supported towns, kept 12 miles apart so that suburbs don't crowd out the rest.

    support(t) = population(t)^0.05 · Σ over votes and hints v of weight(v) / (1 + (miles(t, v) / 20)²)

    Also gives each candidate's votes within 12 miles.
    """
    every = [*votes, *hints]
    offsets = starts_of(np.array([len(each.towns) for each in every]))
    starts = np.stack([each.starts + offset for each, offset in zip(every, offsets, strict=False)], axis=1)
    towns = np.concatenate([each.towns for each in every])
    weights = np.concatenate([each.weights[:, 0] for each in every])
    chosen, nearby = _choose(starts, len(votes), towns, weights, town_vectors(), _size_factors(), most)
    return Candidates((chosen >= 0).sum(axis=1), chosen[chosen >= 0]), nearby[chosen >= 0]


@cache
def _size_factors() -> Floats:
    return np.asarray((gazetteer().population.astype(np.float32) + 1000) ** np.float32(_SIZE_EXPONENT))


@summing_kernel
def _choose(
    starts: Ints, voting: int, towns: Ints, weights: Floats, vectors: Floats, size: Floats, most: int
) -> tuple[Ints, Floats]:
    """Users × `most`: the chosen towns, padded with -1, and their votes. The first sources are `voting`."""
    users = len(starts) - 1
    chosen, nearby = np.full((users, most), -1, np.int32), np.zeros((users, most), np.float32)
    sums, met = np.zeros(len(vectors), np.float32), np.empty(len(towns) + 1, np.int32)
    short, support = np.empty(_SHORTLIST, np.int32), np.empty(_SHORTLIST, np.float32)
    xs, ys, zs, heavy = np.empty((4, _SHORTLIST), np.float32)
    for user in range(users):
        distinct = listed = 0
        for source in range(starts.shape[1]):
            for row in range(starts[user, source], starts[user + 1, source]):
                met[distinct] = towns[row]
                distinct += (sums[towns[row]] == 0) & (weights[row] > 0)
                sums[towns[row]] += weights[row]
        for town in met[:distinct]:
            # An insertion sort that keeps only the heaviest.
            weight, sums[town] = sums[town], 0
            if listed < _SHORTLIST or weight > heavy[-1]:
                listed = min(listed + 1, _SHORTLIST)
                at = listed - 1
                while at > 0 and heavy[at - 1] < weight:
                    short[at], heavy[at] = short[at - 1], heavy[at - 1]
                    at -= 1
                short[at], heavy[at] = town, weight
        for a in range(listed):
            xs[a], ys[a], zs[a] = vectors[short[a], 0], vectors[short[a], 1], vectors[short[a], 2]
        for a in range(listed):
            total = np.float32(0)
            for b in range(listed):
                chord2 = (xs[b] - xs[a]) ** 2 + (ys[b] - ys[a]) ** 2 + (zs[b] - zs[a]) ** 2
                total += heavy[b] * _HALF_SUPPORT_CHORD2 / (_HALF_SUPPORT_CHORD2 + chord2)
            support[a] = total * size[short[a]]
        for rank in range(min(listed, most)):
            best = 0
            for a in range(listed):
                best = a if support[a] > support[best] else best
            if support[best] <= 0:
                break
            chosen[user, rank], x, y, z = short[best], xs[best], ys[best], zs[best]
            for a in range(listed):
                support[a] *= (xs[a] - x) ** 2 + (ys[a] - y) ** 2 + (zs[a] - z) ** 2 >= _APART_CHORD2
            for source in range(voting):
                for row in range(starts[user, source], starts[user + 1, source]):
                    at = towns[row]
                    chord2 = (vectors[at, 0] - x) ** 2 + (vectors[at, 1] - y) ** 2 + (vectors[at, 2] - z) ** 2
                    nearby[user, rank] += weights[row] * (chord2 < _APART_CHORD2)
    return chosen, nearby
