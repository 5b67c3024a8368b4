"""Privacy rule 2: no published cell is under ten users, and comparing two tables gives nobody away.

This is the Gaussian mechanism of differential privacy. What one user adds to a figure is capped, the noise is
scaled to that cap, and what is shown is decided on the noisy figures. The noise is drawn from a secret, the
request and the data. So the same export gives the same file, and any other has unrelated noise in every cell.
"""

import hashlib
import hmac
import os
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from geoloc.arrays import Bools, Floats, Ints
from geoloc.errors import UsageError
from geoloc.pseudonyms import MIN_KEY_LENGTH
from geoloc.schemas.corpus import Corpus
from geoloc.schemas.scores import MIN_USERS_SHOWN
from geoloc.study.file import Study

KEY_VARIABLE = "GEOLOC_NOISE_KEY"
NOISE = 2.25
"""The standard deviation of the noise on a figure that one user can move by 1."""
MARGIN = 4
"""A cell is shown from this far above ten noisy users. With none, its mere presence would tell 10 from 9."""
CAPPED_SHARE = 0.02
"""A cap holds back about this share of the users, and at least about ten of them."""
_TOTAL_NOISE = 1.25
"""A total counts its users a second time, so it gets this many times the usual noise."""
_ROUNDING = 1e-3
"""Ten whole users' chances may add up to a little under 10."""


@dataclass(frozen=True)
class Disclosure:
    """A source of noise. It gives the same draw every time, so each figure takes its own with `about`."""

    secret: bytes
    least: int = MIN_USERS_SHOWN
    """The fewest noisy users that the researcher wants in a cell."""
    rows_a_user: int = 1
    """The most rows that one user counts in."""

    @classmethod
    def of(cls, study: Study, corpus: Corpus, least: int = MIN_USERS_SHOWN) -> Self:
        key = os.environ.get(KEY_VARIABLE) or study.settings.salt
        if len(key) < MIN_KEY_LENGTH:
            raise UsageError(f"The secret in {KEY_VARIABLE} needs at least {MIN_KEY_LENGTH} characters.")
        users = fingerprint(corpus.home_lat.round(4), corpus.profile_place, corpus.posts, corpus.estimable)
        return cls(os.fsencode(key), least).about(least, users, sorted(study.settings.totals.items()))

    def about(self, *subject: object) -> Self:
        """A source whose noise is unrelated to that of any other subject."""
        return replace(self, secret=hmac.digest(self.secret, repr(subject).encode(), "sha256"))

    @property
    def spread(self) -> float:
        """The standard deviation of `noise`."""
        return float(NOISE * np.sqrt(self.rows_a_user))

    @property
    def threshold(self) -> float:
        """The least noisy count of users that is shown."""
        return max(self.least, MIN_USERS_SHOWN + MARGIN * self.spread / NOISE)

    @property
    def too_few(self) -> str:
        return f"Fewer than about {self.threshold:.0f}"

    def uniform(self, *shape: int) -> Floats:
        # NumPy's generators are not made to keep a secret, nor to give the same numbers in every version.
        bits = np.frombuffer(hashlib.shake_256(self.secret).digest(8 * int(np.prod(shape))), "<u8")
        return np.asarray(((bits >> np.uint64(12)) + 0.5).reshape(shape) / 2.0**52)

    def noise(self, *shape: int) -> Floats:
        return np.asarray(self.spread * ndtri(self.uniform(*shape)))

    def shown(self, exact: Floats | Ints, noisy: Floats | None = None) -> Floats:
        """What may be published of some counts of users: whole numbers with noise, and NaN for too few."""
        noisy = np.rint(exact + self.noise(*exact.shape) if noisy is None else noisy)
        return np.where(is_under_ten(exact) | (noisy < self.threshold), np.nan, noisy)

    def evened(self, shown: Floats, exact: Floats, parent: Ints) -> Floats:
        """Counts moved towards a noisy total of each `parent`, since their own noise adds up in a sum."""
        rows, noise = np.bincount(parent), _TOTAL_NOISE * self.noise(parent.max(initial=-1) + 1)
        step = (np.bincount(parent, exact - shown) + noise) / (rows + _TOTAL_NOISE**2)
        # Rounding by lot keeps a step of less than a half from being lost.
        moved = np.floor(shown + step[parent] + self.about("lots").uniform(len(shown)))
        return np.asarray(np.maximum(moved, self.least))

    def count(self, group: Ints, groups: int | None = None) -> Floats:
        """What may be published of the number of users in each group. `group` is each user's, or -1."""
        exact = np.bincount(group[group >= 0], minlength=groups or 0)
        return self.about(exact.tolist()).shown(exact)

    def users(self, chosen: Bools | Ints) -> float:
        """What may be published of the number of some distinct users."""
        exact = int(np.count_nonzero(chosen)) if chosen.dtype == bool else len(chosen)
        return float(self.about(exact).shown(np.array([exact]))[0])

    def top(self, values: Floats | Ints, share: float = CAPPED_SHARE) -> float:
        """A value that about `share` of the users exceed. Each has one of `values`, and its rank is noisy."""
        rank = max(MIN_USERS_SHOWN, share * len(values)) + NOISE * ndtri(self.uniform(1)[0])
        at = len(values) - 1 - int(min(max(rank, 1), len(values) // 2))
        return float(np.partition(values, at)[at]) if len(values) else 0.0

    def cap(self, counts: Floats | Ints, share: float = CAPPED_SHARE) -> int:
        """The most that a user may add to a count: `top`, rounded up to 1 to 10, 20, 30, … 100, 200 …"""
        top = max(self.top(counts, share), 0)
        step = 10 ** int(np.log10(max(top, 1)))
        return int(np.ceil(round(top / step, 3)) * step)


def is_under_ten(users: Floats | Ints) -> Bools:
    """Such a cell is never shown, whatever its noise."""
    return np.asarray(users < MIN_USERS_SHOWN - _ROUNDING)


def fingerprint(*columns: np.ndarray) -> int:
    """A hash of a table's rows, whatever their order."""
    table = pd.DataFrame(dict(enumerate(columns)), copy=False)
    return int(pd.util.hash_pandas_object(table, index=False).to_numpy().sum())


def adding_up(parts: Floats, totals: Floats) -> Floats:
    """The nearest figures to each row of noisy `parts` that are not negative and add up to its total."""
    running = np.cumsum(-np.sort(-parts, axis=1), axis=1)
    excess = (running - totals[:, None]) / np.arange(1, parts.shape[1] + 1)
    return np.asarray(np.maximum(parts - excess.max(axis=1, keepdims=True), 0))
