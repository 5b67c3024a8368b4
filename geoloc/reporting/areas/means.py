"""Means by area that misplacement has not flattened. A rate is the mean of ones and noughts.

An average weighted by chances pulls every area towards the overall mean. Here a user's expected value is the
sum, over areas, of their chance of living there times its mean, and EM finds the means that fit best.
Values run from 0 to 1.
"""

from typing import NamedTuple

import numpy as np

from geoloc.answers.area_chances import AreaChances
from geoloc.arrays import Bools, Floats

PRIOR_USERS = 1.5
"""While it is fitted, a mean is drawn towards the overall one as if by this many users."""
TELLING_GAP = 3.0
"""A sign of overshooting is half believed at this many standard errors."""
_TOLERANCE = 3e-4
_STEPS = (15, 200)
_CHANCES_READ = 300_000_000
"""A large study gets fewer steps."""
_TINY = 1e-9


class Means(NamedTuple):
    mean: Floats
    used: Floats
    """The share of each area's information that its mean rests on, to a tenth."""
    dispersion: float


class Clues(NamedTuple):
    """For each user."""

    is_anchor: Bools
    """Their place does not rest on what they post."""
    is_believed: Bools
    """It rests on their own word alone."""
    names_home: Bools
    """Their posts name a place near where they are taken to live."""


def fit_means(chances: AreaChances, values: Floats, clues: Clues) -> Means:
    """The fit takes it that a value did not help to place its user, and overshoots where it did.

    Two things show that. The anchors disagree with the rest, and then an area leans on them. Or the values go
    with naming the area: then the chances already allow for them, and it leans on the plain weighted mean.
    """
    users, ones = chances.sums() + _TINY, np.ones(len(values))
    plain, used = chances.sums(values) / users, np.ones(len(users))
    if not chances.is_uncertain().any():
        return Means(plain, used, dispersion(values, ones, chances.means(plain)))
    (mean, expected), squares, anchors = _fit(chances, values), chances.squared(), clues.is_anchor
    spread = dispersion(values, ones, expected)
    if anchors.any() and not anchors.all():
        anchored = _fit(chances.of(np.flatnonzero(anchors)), values[anchors])[0]
        of_all, of_anchors = squares.sums() + PRIOR_USERS, squares.sums(anchors) + PRIOR_USERS
        middle = (mean + anchored + values.mean()) / 3
        variance = spread * middle * (1 - middle) * (1 / of_anchors - 1 / of_all)
        lean = _lean(mean - anchored, variance) * (1 - PRIOR_USERS / of_anchors)
        mean, used = mean + lean * (anchored - mean), 1 - lean * (1 - of_anchors / of_all)
    names, residual = clues.names_home, values - expected
    naming = chances.sums(names) / users
    weights = (1 - naming) ** 2 * squares.sums(names) + naming**2 * squares.sums(~names)
    covariance = chances.sums(names * residual) - naming * chances.sums(residual)
    lean = _lean(covariance, spread * plain * (1 - plain) * weights)
    return Means(mean + lean * (plain - mean), (used + lean * (1 - used)).round(1).clip(0.1), spread)


def _lean(gap: Floats, variance: Floats) -> Floats:
    """From 0 to 1, as a gap grows too large for chance."""
    return np.asarray(1 - 1 / (1 + (gap**2 / (variance + _TINY) / TELLING_GAP**2) ** 2))


def _fit(chances: AreaChances, values: Floats) -> tuple[Floats, Floats]:
    """Each area's mean, and each user's expected value."""
    overall = (values.sum() + _TINY) / (len(values) + 2 * _TINY)
    shrunk = np.full(len(chances.rest_by_area), overall)
    for _ in range(int(np.clip(_CHANCES_READ // max(chances.listed.nnz, 1), *_STEPS))):
        expected = np.clip(chances.means(shrunk), _TINY, 1 - _TINY)
        yes = shrunk * chances.sums(values / expected)
        both = yes + (1 - shrunk) * chances.sums((1 - values) / (1 - expected))
        shrunk, before = (yes + PRIOR_USERS * overall) / (both + PRIOR_USERS), shrunk
        if np.abs(shrunk - before).max() < _TOLERANCE * np.sqrt(overall):
            break
    # Without the prior, so that where every user is surely placed this is the plain mean.
    return (yes + _TINY * overall) / (both + _TINY), expected


def leverage(users: Floats, clarity: Floats) -> Floats:
    """How many times further one sure user moves a fitted mean than a plain one.

    `clarity` is sum(chance²) / sum(chance). The unclear users follow the mean that the clear ones set.
    """
    return np.asarray(1 + (1 - clarity) * users / (clarity * users + PRIOR_USERS))


def dispersion(hits: Floats, trials: Floats, expected: Floats) -> float:
    """The variance of users' `hits`, as a multiple of that of independent yes-or-no `trials`.

    It is under 1 for values between 0 and 1, and over 1 for a user's posts, which are alike. It is rounded,
    because an interval would give an exact one away.
    """
    hits, trials = hits.astype(float), trials.astype(float)
    if np.isin(hits / np.maximum(trials, _TINY), (0, 1)).all():
        ratio = trials @ trials / (trials.sum() + _TINY)
    else:
        ratio = ((hits - trials * expected) ** 2).sum() / (trials @ (expected * (1 - expected)) + _TINY)
    return float(2 ** (np.rint(3 * np.log2(ratio + _TINY)) / 3))
