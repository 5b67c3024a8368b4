"""Users' chances over areas, in a form that stays small for millions of users."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from geoloc.arrays import Bools, Floats, Ints
from geoloc.kernels import kernel

_USERS_A_PRODUCT = 250_000


@dataclass(frozen=True)
class AreaChances:
    """Each user's chances over areas. The last area stands for everywhere else."""

    listed: Any
    """Users × areas, sparse: the chances that are not tiny."""
    rest: Floats
    """Each user's other chances, added up."""
    rest_by_area: Floats
    """Each area's other chances, added up."""

    @classmethod
    def certain(cls, area: Ints, areas: int) -> "AreaChances":
        """Each user wholly in one of `areas`, or elsewhere for -1."""
        listed = one_hot(np.where(area < 0, areas, area), areas + 1).astype(np.float32)
        return cls(listed, np.zeros(len(area), np.float32), np.zeros(areas + 1))

    @classmethod
    def joined(cls, parts: Sequence["AreaChances"]) -> "AreaChances":
        return cls(
            sparse.vstack([part.listed for part in parts], format="csr"),
            np.concatenate([part.rest for part in parts]),
            np.sum([part.rest_by_area for part in parts], axis=0),
        )

    @cached_property
    def rest_shares(self) -> Floats:
        """How any user's `rest` is taken to fall among the areas."""
        return np.asarray(self.rest_by_area / max(self.rest_by_area.sum(), 1e-12))

    def of(self, rows: Ints) -> "AreaChances":
        if len(rows) == len(self.rest) and (np.diff(rows) == 1).all():
            return self
        rest = self.rest[rows]
        return AreaChances(self.listed[rows], rest, self.rest_shares * rest.sum(dtype=float))

    def merged(self, group: Ints, groups: int) -> "AreaChances":
        """The chances over `groups` of areas. `group` is each area's, the last one's too, or -1."""
        if np.array_equal(group, np.append(np.arange(groups), -1)):
            return self
        into = AreaChances.certain(group, groups).listed
        return AreaChances(self.listed @ into, self.rest, self.rest_by_area @ into)

    def tilted(self, factor: Floats) -> "AreaChances":
        """Were each area that many times likelier."""
        scale = 1 / np.maximum(self.means(factor), 1e-30)
        chances = (
            self.listed.data * factor[self.listed.indices] * np.repeat(scale, np.diff(self.listed.indptr))
        )
        rest, shares = self.rest * scale, self.rest_shares * factor
        return AreaChances(with_values(self.listed, chances), rest * shares.sum(), shares * rest.sum())

    def squared(self) -> "AreaChances":
        """Those that are not listed are too small to matter."""
        return AreaChances(
            with_values(self.listed, self.listed.data**2), self.rest * 0, self.rest_by_area * 0
        )

    def is_uncertain(self) -> Bools:
        """For each user."""
        return np.asarray((np.diff(self.listed.indptr) > 1) | (self.rest > 0))

    def sums(self, values: Floats | Ints | Bools | None = None) -> Floats:
        """In each area, the expected total of a value that each user has. Without one, the users."""
        sums = np.zeros(len(self.rest_by_area))
        for rows, listed in self._parts:
            some = np.ones(listed.shape[0]) if values is None else values[rows].astype(float, copy=False)
            sums += some @ listed + self.rest_shares * (some @ self.rest[rows])
        return sums

    def means(self, values: Floats) -> Floats:
        """For each user, the expectation of a value that each area has."""
        means = self.rest * (self.rest_shares @ values)
        for rows, listed in self._parts:
            means[rows] += listed @ values
        return np.asarray(means)

    @cached_property
    def _parts(self) -> list[tuple[slice, Any]]:
        """Views of some users at a time, because SciPy copies all of a float32 matrix to multiply it."""
        whole, parts = self.listed, []
        for start in range(0, len(self.rest), _USERS_A_PRODUCT):
            starts = whole.indptr[start : start + _USERS_A_PRODUCT + 1]
            part = sparse.csr_array((len(starts) - 1, whole.shape[1]))
            own = slice(starts[0], starts[-1])
            part.data, part.indices, part.indptr = whole.data[own], whole.indices[own], starts - starts[0]
            parts.append((slice(start, start + _USERS_A_PRODUCT), part))
        return parts

    def likeliest(self) -> Ints:
        """Each user's likeliest area, or -1."""
        return self.likeliest_and(np.full(len(self.rest), -1))[0]

    def likeliest_and(self, area: Ints) -> tuple[Ints, Floats, Floats]:
        """Each user's likeliest area or -1, its chance, and their chance of `area`."""
        listed = self.listed
        layout = listed.indptr.astype(np.int64), listed.indices.astype(np.int32, copy=False)
        chances = listed.data.astype(np.float32, copy=False)
        return _likeliest(*layout, chances, listed.shape[1] - 1, area.astype(np.int32))


@kernel
def _likeliest(
    starts: Ints, areas: Ints, chances: Floats, elsewhere: int, asked: Ints
) -> tuple[Ints, Floats, Floats]:
    likeliest = np.full(len(asked), -1, np.int32)
    most, there = np.zeros(len(asked), np.float32), np.zeros(len(asked), np.float32)
    for user in range(len(asked)):
        for at in range(starts[user], starts[user + 1]):
            # Of equal chances the first area wins, in whatever order they are listed.
            if areas[at] != elsewhere and (chances[at], -areas[at]) > (most[user], -likeliest[user]):
                likeliest[user], most[user] = areas[at], chances[at]
            there[user] += chances[at] * (areas[at] == asked[user])
    return likeliest, most, there


def one_hot(columns: Ints, width: int) -> Any:
    """A sparse row for each of `columns`, with a 1 there."""
    rows = np.arange(len(columns) + 1, dtype=np.int32)
    return sparse.csr_array((np.ones(len(columns)), columns.astype(np.int32), rows), (len(columns), width))


def with_values(matrix: Any, values: Floats) -> Any:
    """A sparse matrix with other values in the same places."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
