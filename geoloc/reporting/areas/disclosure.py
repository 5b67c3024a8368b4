"""Privacy rule 2: no published cell is under ten users, and subtracting one from another reveals nobody.

This is the cell-key method of statistical offices. Each user has a secret random key, and a cell's noise is
drawn from the sum of its users' keys. The same users always get the same noise, so asking again learns
nothing, and one user more gives unrelated noise, so a difference does not single that user out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from geoloc.answers.area_chances import AreaChances
from geoloc.arrays import Bools, Floats, Ints
from geoloc.schemas.scores import MIN_USERS_SHOWN

USER_NOISE = 1.25
"""The standard deviation of the noise on a count of users."""
NOISE_PER_LARGEST = 0.5
"""That on a total of posts is this share of what the cell's most prolific user adds, if that is more."""
_TAIL = 0.005
"""The normal curve is cut here at each end, so a count of users moves by 3 at most."""
_KEY_BITS = 20
"""Few enough that a sum of keys times posts is exact in a float."""
_ROUNDING = 1e-3
"""Ten whole users' chances may add up to a little under 10."""


@dataclass(frozen=True)
class Noisy:
    """A figure for each cell."""

    exact: Floats
    """Never to be published."""
    value: Floats
    """With noise, but neither rounded nor withheld."""
    variance: Floats
    """Of the noise."""
    shown: Floats
    """What may be published: whole numbers, and NaN for a cell of too few users."""


class Disclosure:
    """Users are positions in the corpus whose `keys` are given."""

    def __init__(self, salt: str, keys: Ints, least: int = MIN_USERS_SHOWN) -> None:
        self.least = least
        self._secret = np.frombuffer(bytes.fromhex(salt).ljust(16)[:16], "<u8")
        self._keys = (self._scrambled(keys) >> np.uint64(64 - _KEY_BITS)).astype(np.int32) + 1

    def is_small(self, users: Floats | Ints) -> Bools:
        return np.asarray(users < self.least - _ROUNDING)

    def sums(self, users: Ints, cells: AreaChances, values: Floats | Ints | None = None) -> Noisy:
        """Each cell's total of `values`, or without them its users. `cells` has a row for each of `users`."""
        added = np.ones(len(users)) if values is None else values.astype(float)
        spread = self._spread(cells, added)
        return self._noisy(users, cells, added, cells.sums(added), spread, cells.sums(added > 0))

    def matches(
        self,
        users: Ints,
        cells: AreaChances,
        values: Floats,
        fitted: Floats,
        matching_users: Floats,
        whole: Noisy,
    ) -> Noisy:
        """The matching part of a `whole`, as it was `fitted`. It is used for a share even where it is small.

        A small part gets the noise of the whole, so that a cell with no match looks like one with a match.
        """
        spread = np.where(self.is_small(matching_users), np.sqrt(whole.variance), self._spread(cells, values))
        return self._noisy(users, cells, values, fitted, spread, matching_users)

    def _spread(self, cells: AreaChances, values: Floats) -> Floats:
        return np.asarray(np.maximum(USER_NOISE, NOISE_PER_LARGEST * cells.largest(values)))

    def _noisy(
        self,
        users: Ints,
        cells: AreaChances,
        values: Floats,
        totals: Floats,
        spread: Floats,
        contributors: Floats,
    ) -> Noisy:
        # The values are part of the key: the same users may have more posts in a month than in its week.
        cell_keys = np.rint(cells.sums(self._keys[users] * values.astype(float)))
        if not cell_keys.all():  # Empty cells would all share one noise, and be known by it.
            cell_keys = np.where(cell_keys, cell_keys, -np.rint(cells.sums(self._keys[users])))
        uniform = (self._scrambled(cell_keys.astype(np.int64)) >> np.uint64(11)) / 2.0**53
        noisy = np.maximum(totals + spread * ndtri(_TAIL + (1 - 2 * _TAIL) * uniform), 0)
        shown = np.where(self.is_small(contributors), np.nan, np.maximum(np.rint(noisy), self.least))
        return Noisy(totals, noisy, spread**2, shown)

    def total(self, group: Ints, values: Floats | Ints | None, groups: int | None = None) -> Floats:
        """What may be published of a value's total in each group. `group` is each user's, or -1."""
        users = np.flatnonzero(group >= 0)
        cells = AreaChances.certain(
            group[users], int(group.max(initial=-1)) + 1 if groups is None else groups
        )
        return self.sums(users, cells, None if values is None else values[users]).shown[:-1]

    def count(self, group: Ints, groups: int | None = None) -> Floats:
        """What may be published of the number of users in each group."""
        return self.total(group, None, groups)

    def users(self, chosen: Bools | Ints, values: Floats | Ints | None = None) -> float:
        """What may be published of the number of some distinct users, or of the total of their `values`."""
        users = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp)
        return float(self.sums(users, AreaChances.certain(np.zeros_like(users), 1), values).shown[0])

    def _scrambled(self, numbers: Ints) -> Ints:
        """Two rounds of SplitMix64's mixing, each under half of the study's secret."""
        mixed = numbers.astype(np.int64).view(np.uint64)
        for secret in self._secret:
            mixed = mixed ^ secret
            for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
                mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
        return mixed
