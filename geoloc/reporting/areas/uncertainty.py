"""What noisy figures say: their 95% intervals, smoothed estimates, and which areas really differ.

Only noisy figures come in, so nothing here can give a user away.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logsumexp, ndtr

from geoloc.arrays import Floats, Ints

Z_95 = 1.96
COUNT_ERROR, MORE_AFTER_A_SHIFT = 0.22, 0.23
"""By about this share, an area may hold more or fewer of the uncertain users than their chances say."""
SURPRISES = 0.08
"""However sure the chances are, this share of the estimated users may be somewhere else."""
STATED_DOUBT = 0.35
"""A user who is counted where they say that they live is in as much doubt as one with a chance of 0.65."""
CORRECTION_ERROR = 0.3
"""The correction of a mean for misplacement may be off by about this share, however many users there are."""
FALSE_MARKS = 0.05
"""Of the areas that are marked as different, about this share at most are so by chance."""
TELLING_ODDS, MARKING_ODDS = 4, 10
"""Bayes factors that some area differs. At the first, half of each gap is shown. Marks need the second."""
_GRID, _STEPS, _SIZES, _STEEPNESS = 40, 30, 8, 3
_TINY = 1e-9


def count_variance(users: Floats, clarity: Floats, estimated: float, believed: float, shift: float) -> Floats:
    """From each user's being there or not, and from the chances' being a little off for all of them.

    `estimated` and `believed` are the shares of users whose place is uncertain, and taken on their word.
    `shift` is the belief in one, from 0 to 1.
    """
    doubt = users * (1 - clarity + STATED_DOUBT * believed)
    return doubt + ((COUNT_ERROR + shift * MORE_AFTER_A_SHIFT) * doubt) ** 2 + SURPRISES * estimated * users


def count_interval(users: Floats, variance: Floats) -> tuple[Floats, Floats]:
    # On the scale of square roots, as a count can err further upwards than downwards.
    half = Z_95 * np.sqrt(variance / users) / 2
    return np.floor(np.maximum(np.sqrt(users) - half, 0) ** 2), np.ceil((np.sqrt(users) + half) ** 2)


@dataclass(frozen=True)
class NoisyMeans:
    """A mean on the scale from 0 to 1 for each row of a table."""

    value: Floats
    """Noise may have taken it off that scale."""
    users: Floats
    clarity: Floats
    trials: Floats
    """How many independent yes-or-no trials of surely placed users would tell as much."""
    noise: Floats
    """Its variance."""
    overall: float
    """The mean of all the rows' users."""

    def _variance(self, mean: Floats | float) -> Floats:
        """Of each row's value, were its true mean this. The unclear users vary as everyone does."""
        of_user = self.clarity * mean * (1 - mean) + (1 - self.clarity) * self.overall * (1 - self.overall)
        return np.asarray(of_user / self.trials + self.noise)

    @property
    def estimate(self) -> Floats:
        """The expected mean stands in for the noise, and for the unclear users, whose luck is magnified."""
        own = self.clarity * (1 - self.noise / self._variance(self._expected))
        return np.asarray(own * self.value + (1 - own) * self._expected)

    @property
    def smoothed(self) -> Floats:
        """With no sign that any area differs, all get the overall mean."""
        weight = expit(_STEEPNESS * (self._evidence - np.log(TELLING_ODDS)))
        return np.asarray(self.overall + weight * (self._expected - self.overall))

    def interval(self) -> tuple[Floats, Floats]:
        """Wilson's, widened by the noise and by the doubt about the correction for misplacement."""
        mean = self.value.clip(0, 1)
        excess = (self.value - self.overall) ** 2 - self._variance(self.overall)
        between = max(np.average(excess, weights=self.users), 0)
        more = np.maximum(self._variance(mean) - mean * (1 - mean) / self.trials, self.noise)
        more += (CORRECTION_ERROR * (1 - self.clarity)) ** 2 * ((mean - self.overall) ** 2 + between)
        weight = Z_95**2 / self.trials
        to_middle = weight * (0.5 - mean) / (1 + weight)
        half = np.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
        below, above = (np.hypot(half + side * to_middle, Z_95 * np.sqrt(more)) for side in (-1, 1))
        return np.maximum(mean - below, 0), np.minimum(mean + above, 1)

    def differences(self) -> Ints:
        """1 or -1 where a row is really above or below the whole, by Benjamini and Hochberg's rule."""
        gap = self.value - self.overall
        by_chance = 2 * ndtr(-np.abs(gap) / np.sqrt(self._even_variance))
        ordered = np.sort(by_chance)
        passing = ordered[ordered <= FALSE_MARKS * np.arange(1, len(gap) + 1) / len(gap)]
        is_marked = (by_chance <= passing.max(initial=-1)) & (self._evidence > np.log(MARKING_ODDS))
        return np.asarray(np.sign(gap) * is_marked, int)

    @cached_property
    def _even_variance(self) -> Floats:
        """Were no area to differ. A rare match is skewed, so that half way to the value counts too."""
        return np.maximum(
            self._variance(self.overall), self._variance((self.overall + self.value.clip(0, 1)) / 2)
        )

    @cached_property
    def _evidence(self) -> float:
        """The log of the Bayes factor that any area differs: one, a fifth or all, by little or by much."""
        gap, even = np.abs(self.value - self.overall), self._even_variance
        sizes = np.geomspace(np.sqrt(even.min()) / 2, gap.max() + np.sqrt(even.min()), _SIZES)[:, None, None]
        shares = np.array([1 / len(gap), 0.2, 1])[:, None].clip(max=1 - _TINY)
        wider = even + sizes**2
        log_ratio = gap**2 * (1 / even - 1 / wider) / 2 + np.log(even / wider) / 2
        evidence = np.logaddexp(np.log1p(-shares), np.log(shares) + log_ratio).sum(axis=-1)
        return float(logsumexp(evidence) - np.log(evidence.size))

    @cached_property
    def _expected(self) -> Floats:
        """Empirical Bayes: EM finds how the true means are spread, and each row gets its expected mean.

        The spread may have any shape, so one area that is far out does not unsettle the others.
        """
        seen, steps = self.value.clip(0, 1), np.linspace(0, 1, _GRID)
        grid = np.r_[self.overall, np.quantile(seen, steps), seen.min() + np.ptp(seen) * steps][:, None]
        variance = self._variance(grid)
        likelihood = np.exp(-((self.value - grid) ** 2) / variance / 2) / np.sqrt(variance) + _TINY**2
        areas = np.ones_like(grid)
        for _ in range(_STEPS):
            posterior = areas * likelihood / (areas * likelihood).sum(axis=0)
            areas = posterior.sum(axis=1, keepdims=True)
        return np.asarray((grid * posterior).sum(axis=0))
