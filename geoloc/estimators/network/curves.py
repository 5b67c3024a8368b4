"""The chance that two users are in contact, against their distance: p(d) = a (b + d)^-c."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from geoloc.arrays import Floats, Ints
from geoloc.estimators.network.scoring import STEP_MILES
from geoloc.schemas.scores import MIN_USERS_SHOWN

_BIN_EDGES_MILES = np.logspace(0, 4, 41)
_BIN_OF_STEP = np.searchsorted(_BIN_EDGES_MILES, STEP_MILES)
_BINS = len(_BIN_EDGES_MILES) + 1
_MOST_LIKELY = 0.5
"""In a tiny study the curve can pass 1, where log(1 - p) has no value."""


@dataclass(frozen=True)
class Curve:
    a: float
    b: float
    c: float
    edges: int = 0
    points: tuple[tuple[float, float], ...] = ()
    """What it was fitted to: miles, and actual over possible edges."""

    def __call__(self, miles: Floats) -> Floats:
        return np.minimum(self.a * (self.b + miles) ** -self.c, _MOST_LIKELY)

    def summary(self) -> dict[str, Any]:
        return dict(vars(self))


def fit_curve(edge_miles: Floats, edge_users: Ints, pairs_by_step: Floats) -> Curve:
    """Fit to actEdges(d) / stgrEdges(d), both in logarithmic bins, by maximum likelihood.

    A bin's edges are Poisson with mean pairs * p(d). For any b and c, the best a then makes the totals agree.
    """
    from scipy.optimize import minimize  # Slow to import, and `hybrid` does without it.

    bin_of_edge = np.searchsorted(_BIN_EDGES_MILES, edge_miles)
    pairs = np.bincount(_BIN_OF_STEP, pairs_by_step, _BINS)
    bins = np.flatnonzero(pairs)
    miles = np.bincount(_BIN_OF_STEP, pairs_by_step * STEP_MILES, _BINS)[bins] / pairs[bins]
    edges, pairs = np.bincount(bin_of_edge, minlength=_BINS)[bins], pairs[bins]
    total = max(edges.sum(), 1)

    def loss(parameters: Floats) -> float:
        log_shape = -parameters[1] * np.log(np.exp(parameters[0]) + miles)
        return float(np.log(pairs @ np.exp(log_shape)) - edges @ log_shape / total)

    with threadpool_limits(1):  # On a problem so small, more threads only spin.
        log_b, c = minimize(loss, [np.log(2), 1], bounds=[(np.log(0.1), np.log(1000)), (0.01, 4)]).x
    b = np.exp(log_b)
    users = np.bincount(np.unique(edge_users * _BINS + bin_of_edge) % _BINS, minlength=_BINS)[bins]
    shown = users >= MIN_USERS_SHOWN
    points = tuple(zip(miles[shown].tolist(), (edges / pairs)[shown].tolist(), strict=True))
    return Curve(float(total / (pairs @ (b + miles) ** -c)), float(b), float(c), len(edge_miles), points)
