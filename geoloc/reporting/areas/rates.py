"""Rates by area that misplacement has not flattened.

An average weighted by chances pulls every area towards the overall rate. Here a user's chance of a match is
the sum over areas of their chance of living there times its rate, and EM finds the rates that fit best.
"""

from dataclasses import dataclass

import numpy as np

from geoloc.answers.area_chances import AreaChances
from geoloc.arrays import Floats

Z_95 = 1.96
MODEL_ERROR = 0.3
"""The correction for misplacement may be off by about this share, however many users there are."""
_PRIOR_USERS = (1.0, 5.0)
"""While it is fitted, a rate is drawn towards the overall one as if by this many users, at least and most."""
_SOME_USERS = 20
_TOLERANCE = 1e-4
_STEPS = (15, 200)
_CHANCES_READ = 300_000_000
"""A large study gets fewer steps."""
_TINY = 1e-9


@dataclass(frozen=True)
class Rates:
    rate: Floats
    trials: Floats
    """How many independent trials of surely placed users would tell as much."""


def fit_rates(chances: AreaChances, hits: Floats, trials: Floats) -> Rates:
    """Each user has some `hits` in some `trials`: one trial for a share of users, or one for each post."""
    hits, trials = hits.astype(float), trials.astype(float)
    # Half a user each way keeps the rate, and with it the variance, above 0 where none or all match.
    overall = (hits.sum() + trials.mean() / 2) / (trials.sum() + trials.mean() + _TINY)
    squares = chances.squared()
    between = _variance_between_areas(chances, squares, hits - trials * overall, trials)
    # The more the areas' rates are seen to differ, the weaker the prior.
    prior = np.clip(overall * (1 - overall) / between - 1, *_PRIOR_USERS) * trials.mean()
    shrunk = np.full(len(chances.rest_by_area), overall)
    for _ in range(int(np.clip(_CHANCES_READ // max(chances.listed.nnz, 1), *_STEPS))):
        expected = np.clip(chances.means(shrunk), _TINY, 1 - _TINY)
        yes = shrunk * chances.sums(hits / expected)
        both = yes + (1 - shrunk) * chances.sums((trials - hits) / (1 - expected))
        shrunk, before = (yes + prior * overall) / (both + prior + _TINY), shrunk
        if np.abs(shrunk - before).max() < _TOLERANCE * overall:
            break
    # Without the prior, so that where every user is surely placed this is the plain share.
    rate = yes / np.maximum(both, _TINY)

    # One user's posts are alike, so the variance is taken over users. Where few have a hit that is unsteady,
    # so a low one is drawn up towards what the whole study's design effect implies.
    errors, binomial = (hits - trials * expected) ** 2, trials * expected * (1 - expected)
    design_effect = max(errors.sum() / max(binomial.sum(), _TINY), 1)
    if not 0 < hits.sum() < trials.sum():  # Nothing shows that a user's posts ever differ.
        design_effect = trials @ trials / (trials.sum() + _TINY)
    information = squares.sums(trials) + _TINY
    own, usual = squares.sums(errors), design_effect * squares.sums(binomial)
    variance = np.maximum(own, (own + usual) / 2) / information**2
    unclear = 1 - squares.sums() / (chances.sums() + _TINY)
    variance += (MODEL_ERROR * unclear) ** 2 * ((shrunk - overall) ** 2 + between)
    return Rates(rate, np.minimum(shrunk * (1 - shrunk) / (variance + _TINY**2), information))


def _variance_between_areas(
    chances: AreaChances, squares: AreaChances, residual: Floats, trials: Floats
) -> float:
    """Of their true rates, by the method of moments."""
    information = squares.sums(trials)
    # Each area of some size counts alike, or the largest, which sets the overall rate, would decide.
    weight = 1 / (information + _SOME_USERS * trials.mean() + _TINY) ** 2
    excess = weight @ (chances.sums(residual) ** 2 - squares.sums(residual**2))
    return max(float(excess / (weight @ information**2 + _TINY)), _TINY)


def wilson(share: Floats, trials: Floats) -> tuple[Floats, Floats]:
    """The 95% interval of a share."""
    weight = Z_95**2 / np.maximum(trials, _TINY)
    middle = (share + weight / 2) / (1 + weight)
    half = np.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return np.clip(middle - half, 0, share), np.clip(middle + half, share, 1)
