"""Shifts, rates and intervals, on made-up users whose chances are known to be right."""

import numpy as np
import pytest
from scipy import sparse

from geoloc.answers.area_chances import AreaChances
from geoloc.places.boundaries import boundaries
from geoloc.reporting.areas.rates import fit_rates, wilson
from geoloc.reporting.areas.shift import for_a_period, region_tilt

STATES = np.flatnonzero(boundaries("region").population > 0)[:40]
AREAS = len(boundaries("region")) + 1
TRUTHFUL = 0.7


def users_living_in(shares, count, rng):
    """Each has one clue, which sometimes names a random state. Their chances assume equal states."""
    home = rng.choice(len(STATES), count, p=shares / shares.sum())
    clue = np.where(rng.random(count) < TRUTHFUL, home, rng.integers(len(STATES), size=count))
    listed = sparse.csr_array((np.full(count, TRUTHFUL), (np.arange(count), STATES[clue])), (count, AREAS))
    rest = np.full(count, 1 - TRUTHFUL)
    return STATES[home], AreaChances(listed, rest, expected() * rest.sum())


def expected():
    return np.bincount(STATES, minlength=AREAS) / len(STATES)


def wrong_share(chances, home, tilt):
    counts = (chances if tilt is None else chances.tilted(tilt.factor)).sums()
    return np.abs(counts - np.bincount(home, minlength=AREAS)).sum() / 2 / len(home)


def test_counts_follow_a_sample_that_leans():
    home, chances = users_living_in(np.repeat([8.0, 1.0], [8, 32]), 3000, np.random.default_rng(0))
    assert wrong_share(chances, home, None) > 0.2
    assert wrong_share(chances, home, region_tilt(chances, 10_000 * expected())) < 0.14


def test_counts_follow_those_who_post_in_one_period():
    home, chances = users_living_in(np.repeat([40.0, 1.0], [1, 39]), 1000, np.random.default_rng(0))
    assert chances.sums()[STATES[0]] < 0.55 * np.count_nonzero(home == STATES[0])
    assert for_a_period(chances, 20_000 * expected()).sums()[STATES[0]] > 0.65 * np.count_nonzero(
        home == STATES[0]
    )


def test_a_sample_that_does_not_lean_is_left_alone():
    home, chances = users_living_in(np.ones(40), 1000, np.random.default_rng(0))
    tilt = region_tilt(chances, 10_000 * expected())
    assert wrong_share(chances, home, tilt) < wrong_share(chances, home, None) + 0.015


def test_misplacement_does_not_flatten_rates():
    rng = np.random.default_rng(0)
    home, chances = users_living_in(np.ones(40), 20_000, rng)
    rate = rng.choice([0.1, 0.5], AREAS)
    hits = (rng.random(len(home)) < rate[home]) * 1.0
    assert np.abs(chances.sums(hits)[STATES] / chances.sums()[STATES] - rate[STATES]).mean() > 0.09
    fitted = fit_rates(chances, hits, np.ones(len(home)))
    low, high = wilson(fitted.rate[STATES], fitted.trials[STATES])
    assert np.abs(fitted.rate - rate)[STATES].mean() < 0.04
    assert ((low <= rate[STATES]) & (rate[STATES] <= high)).mean() >= 0.9


def test_the_interval_of_a_share_of_posts_allows_for_prolific_users():
    rng, areas = np.random.default_rng(0), 300
    home = np.repeat(np.arange(areas), 100)
    posts = rng.geometric(0.05, len(home))
    hits = rng.binomial(posts, rng.beta(0.3, 1.2, len(home)))
    fitted = fit_rates(AreaChances.certain(home, areas), hits, posts)
    assert fitted.rate[:-1] == pytest.approx(np.bincount(home, hits) / np.bincount(home, posts))

    def coverage(trials):
        low, high = wilson(fitted.rate[:-1], trials)
        return ((low <= 0.2) & (high >= 0.2)).mean()

    assert coverage(np.bincount(home, posts)) < 0.5
    assert 0.9 <= coverage(fitted.trials[:-1]) < 0.99
