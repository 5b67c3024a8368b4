"""Following a sample whose geography differs from that of the known homes.

A method's chances assume that users live where its training users do, so in each area they should add up to
about the number that is due by the known homes. Suppose that the sample really has `shift` users more there.
The chances show only a part of that, which grows with their clarity, sum(chance²) / sum(chance). And a method
has a bias, which moves the unclear part. So

    gap = sum of chances - due = clarity × shift + (1 - clarity) × bias + luck

Plain EM (Saerens, Latinne and Decaestecker, 2002) takes every gap for a shift, and so blows the bias up. Here
a gap is enlarged as far as the gaps of all areas, or its own, are too large for bias and luck. Otherwise it
is shrunk to the best linear estimate. That is done for countries, and then for the regions in each. The
chances are then tilted until they add up to the result. That moves nobody who is sure to be in an area.
"""

from typing import NamedTuple

import numpy as np

from geoloc.answers.area_chances import AreaChances
from geoloc.arrays import Floats, Ints
from geoloc.places.boundaries import boundaries

MOST_USERS = 50_000
"""A sample of this many tells a shift as well as the chances can."""
BIAS, SMALL_SHIFT = 0.25, 0.05
"""Standard deviations, as shares of an area's users. A shift as small as this is always allowed for."""
TELLING_SHIFT = 0.12
"""Gaps that point to a shift of this size are half believed."""
OUTLIER = 2.5
"""A gap of more standard deviations than this points to a shift in that area alone."""
CLARITY_POWER = 0.55
"""A shift is gap / clarity ** this. It is under 1, since areas that are confused tend to shift together."""
CLEAR_ENOUGH = 0.2
"""Below this clarity, a gap is believed less and less."""
_LEAST_USERS = 30
_MOST_TILT = 30.0
_STEPS = 25
_TINY = 1e-9


class Tilt(NamedTuple):
    factor: Floats
    """What to multiply each area's chances by."""
    belief: float
    """From 0 to 1: how far the sample is taken to have shifted."""


def region_tilt(chances: AreaChances, homes: Floats) -> Tilt | None:
    """`homes` is how many of the known homes each region is taken to have. None for too few users."""
    if len(chances.rest) < _LEAST_USERS:
        return None
    country = np.append(boundaries("region").country, -1) + 1
    by_country = chances.merged(country, country.max() + 1)
    country_homes = np.bincount(country, homes, country.max() + 2).astype(float)
    abroad = _tilt(by_country, country_homes, np.zeros(len(country_homes), int))
    inland = _tilt(chances.tilted(abroad.factor[country]), homes, country)
    return Tilt(abroad.factor[country] * inland.factor, max(abroad.belief, inland.belief))


def for_a_period(chances: AreaChances, all_periods: Floats) -> AreaChances:
    """Those who post in one period may live elsewhere than those of all periods. The bias is the same."""
    if len(chances.rest) < _LEAST_USERS or not chances.is_uncertain().any():
        return chances
    return chances.tilted(_tilt(chances, all_periods, np.zeros(len(all_periods), int), bias=0).factor)


def _tilt(chances: AreaChances, homes: Floats, parent: Ints, bias: float = BIAS) -> Tilt:
    """It keeps the users of each `parent` area as they are."""
    users = chances.sums()

    def shared_out(weights: Floats) -> Floats:
        return weights * (np.bincount(parent, users) / (np.bincount(parent, weights) + _TINY))[parent]

    due, clarity = shared_out(homes), chances.squared().sums() / (users + _TINY)
    gap, size = users - due, (users + due) / 2 + _TINY
    # Even with no shift, the sample and the known homes are both draws by lot.
    by_lot = size + due**2 / (homes + 1) + (SMALL_SHIFT * size) ** 2
    noise = ((1 - clarity) * bias * users) ** 2 + clarity * (1 - clarity) * size + _TINY
    usual = clarity**2 * by_lot + noise
    # The squared size of a shift that would explain the gaps beyond the usual, as a share of an area's users.
    excess = max(np.sum((gap**2 - usual) / (size + 1)), 0)
    shift = excess / (np.sum((clarity * size) ** 2 / (size + 1)) + _TINY)
    clear = np.minimum(clarity / CLEAR_ENOUGH, 1)
    belief = np.maximum(
        shift / (shift + TELLING_SHIFT**2), clear * (1 - OUTLIER**2 * usual / (gap**2 + _TINY))
    )
    enlarged = 1 + clear * (np.maximum(clarity, CLEAR_ENOUGH) ** -CLARITY_POWER - 1)
    gain = belief * enlarged + (1 - belief) * np.minimum(clarity * by_lot / usual, enlarged)
    # Users who are surely there cannot be moved away.
    target = shared_out(np.maximum(due + gain * gap, clarity**2 * users))

    factor = np.ones(len(users))
    for _ in range(_STEPS):
        reached = factor * chances.sums(1 / (chances.means(factor) + _TINY))
        factor = np.clip(factor * (target + _TINY) / (reached + _TINY), 1 / _MOST_TILT, _MOST_TILT)
    return Tilt(factor, float(belief @ users / users.sum()))
