"""Evidence as weighted votes for towns, the candidates that they suggest, and the tally for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from geoloc.arrays import Floats, Ints
from geoloc.estimators.network.scoring import town_vectors
from geoloc.features.locations import chord2
from geoloc.kernels import across_cores, kernel
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import miles_to_chord

RADII_MILES = (10.0, 25.0, 60.0, 150.0, 500.0)
MOST_CANDIDATES = 16
_SHORTLIST = 48
_RADII_CHORD2 = (miles_to_chord(RADII_MILES) ** 2).astype(np.float32)
_APART_CHORD2 = float(miles_to_chord(12) ** 2)
_SUPPORT_CHORD2 = float(miles_to_chord(20) ** 2)


class Candidates:
    """The i-th user's candidates are `towns[starts[i]:starts[i + 1]]`, the best supported first."""

    def __init__(self, counts: Ints, towns: Ints) -> None:
        self.counts, self.towns = counts, towns
        self.starts: Ints = np.append(0, np.cumsum(counts))
        self.user: Ints = np.repeat(np.arange(len(counts)), counts)
        self.rank: Ints = np.arange(len(towns)) - self.starts[self.user]
        self._firsts = self.starts[:-1][counts > 0]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.counts for part in parts]), np.concatenate([part.towns for part in parts])
        )

    def best(self, values: Floats) -> Floats:
        """For each candidate, the highest value among its user's candidates."""
        return np.repeat(np.maximum.reduceat(values, self._firsts), self.counts[self.counts > 0])

    def winners(self, values: Floats) -> Ints:
        """The candidate with the highest value, of each user who has any."""
        rows = np.where(values == self.best(values), np.arange(len(values)), len(values))
        return np.minimum.reduceat(rows, self._firsts)


@dataclass(frozen=True)
class Votes:
    """The i-th user's votes are the rows `starts[i]:starts[i + 1]`. A row has a weight in each channel."""

    starts: Ints
    towns: Ints
    weights: Floats

    @classmethod
    def of(cls, starts: Ints, towns: Ints, *channels: np.ndarray) -> Self:
        return cls(starts.astype(np.int64), towns.astype(np.int32), np.stack(channels, 1, dtype=np.float32))

    @classmethod
    def listed(cls, towns: Ints, weight: Floats) -> Self:
        """From a row of towns for each user, padded with -1, and that user's weight."""
        counts = (towns >= 0).sum(axis=1)
        return cls.of(np.append(0, np.cumsum(counts)), towns[towns >= 0], np.repeat(weight, counts))

    @property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    def tally(self, candidates: Candidates) -> Floats:
        """[channel, radius, candidate]: the weight within each radius, and last the user's whole weight."""
        tallies = np.zeros((self.weights.shape[1], len(RADII_MILES) + 1, len(candidates.towns)), np.float32)
        arrays = candidates.starts, candidates.towns, self.starts, self.towns, self.weights, town_vectors()
        across_cores(_tally, len(self.counts), *arrays, tallies)
        return tallies


@kernel
def _tally(
    start: int,
    stop: int,
    starts: Ints,
    candidates: Ints,
    vote_starts: Ints,
    towns: Ints,
    weights: Floats,
    vectors: Floats,
    tallies: Floats,
) -> None:
    channels, rings, _ = tallies.shape
    sums = np.empty((rings, channels), np.float32)
    for user in range(start, stop):
        first, end = vote_starts[user], vote_starts[user + 1]
        points, own = vectors[towns[first:end]], weights[first:end]
        for row in range(starts[user], starts[user + 1]):
            sums[:] = 0
            for vote in range(end - first):
                gap = chord2(vectors, candidates[row], points, vote)
                ring = 0
                for radius in _RADII_CHORD2:
                    ring += gap > radius
                for channel in range(channels):
                    sums[ring, channel] += own[vote, channel]
            for channel in range(channels):
                within = np.float32(0)
                for ring in range(rings):
                    within += sums[ring, channel]
                    tallies[channel, ring, row] = within


def choose_candidates(votes: Sequence[Votes]) -> Candidates:
    """Each user's best-supported towns, kept apart so that one city's suburbs don't crowd out the rest.

    Support is the first channel of all the `votes`. Between close rivals, the larger town has the edge.
    """
    users = len(votes[0].counts)
    shape = (users, len(gazetteer()))
    support: sparse.csr_array = sum(
        sparse.csr_array((each.weights[:, 0], each.towns, each.starts), shape, copy=True) for each in votes
    )
    support.sum_duplicates()
    chosen = np.full((users, MOST_CANDIDATES), -1, np.int32)
    arrays = support.indptr.astype(np.int64), support.indices.astype(np.int32), support.data
    across_cores(_choose, users, *arrays, gazetteer().population, town_vectors(), chosen)
    return Candidates((chosen >= 0).sum(axis=1), chosen[chosen >= 0])


@kernel
def _choose(
    start: int,
    stop: int,
    starts: Ints,
    towns: Ints,
    weights: Floats,
    population: Ints,
    vectors: Floats,
    chosen: Ints,
) -> None:
    for user in range(start, stop):
        rows = starts[user] + np.argsort(-weights[starts[user] : starts[user + 1]])[:_SHORTLIST]
        listed, own = towns[rows], weights[rows]
        points = vectors[listed]
        support = np.zeros(len(listed), np.float32)
        for a in range(len(listed)):
            for b in range(len(listed)):
                support[a] += own[b] / (1 + chord2(points, a, points, b) / _SUPPORT_CHORD2)
            support[a] *= (population[listed[a]] + 1000) ** 0.05
        for rank in range(min(len(listed), chosen.shape[1])):
            best = int(np.argmax(support))
            if support[best] <= 0:
                break
            chosen[user, rank] = listed[best]
            for a in range(len(listed)):
                if chord2(points, a, points, best) < _APART_CHORD2:
                    support[a] = 0
