"""Shifts, rates and intervals, on made-up users whose chances are known to be right."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from geoloc.answers.area_chances import AreaChances
from geoloc.places.boundaries import boundaries
from geoloc.reporting.areas.activity import Activity
from geoloc.reporting.areas.bounding import capped
from geoloc.reporting.areas.disclosure import Disclosure
from geoloc.reporting.areas.figures import Figures
from geoloc.reporting.areas.means import Clues, fit_means
from geoloc.reporting.areas.question import Question
from geoloc.reporting.areas.selection import Selection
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
    # Real users are confused with their neighbours, and a correction that reaches 0.12 here overshoots there.
    assert wrong_share(chances, home, region_tilt(chances, 10_000 * expected())) < 0.14


def test_counts_follow_those_who_post_in_one_period():
    home, chances = users_living_in(np.repeat([40.0, 1.0], [1, 39]), 1000, np.random.default_rng(0))
    assert chances.sums()[STATES[0]] < 0.55 * np.count_nonzero(home == STATES[0])
    tilted = for_a_period(chances, 20_000 * expected())
    assert tilted.sums()[STATES[0]] > 0.65 * np.count_nonzero(home == STATES[0])


def test_a_sample_that_does_not_lean_is_left_alone():
    home, chances = users_living_in(np.ones(40), 1000, np.random.default_rng(0))
    tilt = region_tilt(chances, 10_000 * expected())
    assert wrong_share(chances, home, tilt) < wrong_share(chances, home, None) + 0.015


def shares(chances, matching, posts=None, draw=0):
    """The published figures of areas that all have a row, from each user's share of matching posts."""
    users, nobody = np.arange(len(matching)), np.zeros(len(matching), bool)
    posts, disclosure = np.ones(len(users)) if posts is None else posts * 1.0, Disclosure(bytes([draw + 1]))
    records = Activity(Selection(Question(["flu"])), users, users * 0, None, posts, matching[:, None] * 1.0)
    counts = disclosure.about("users").shown(chances.sums()[:-1])
    figures = Figures(
        chances, records, counts, Clues(nobody, nobody, nobody), capped(records, disclosure)[1], disclosure, 0
    )
    return pd.DataFrame(figures.columns()[0])


def by_state(chances):
    return chances.merged(pd.Index(STATES).get_indexer(range(AREAS)), len(STATES))


def test_misplacement_does_not_flatten_rates():
    rng = np.random.default_rng(0)
    home, chances = users_living_in(np.ones(40), 20_000, rng)
    rate = rng.choice([0.1, 0.5], AREAS)
    hits = (rng.random(len(home)) < rate[home]) * 1.0
    assert np.abs(chances.sums(hits)[STATES] / chances.sums()[STATES] - rate[STATES]).mean() > 0.09
    table = shares(by_state(chances), hits)
    errors = table[["user_share", "user_share_smoothed"]].sub(rate[STATES], axis=0).abs().mean()
    assert errors["user_share_smoothed"] <= errors["user_share"] < 0.04
    assert pd.Series(rate[STATES]).between(table["user_share_low"], table["user_share_high"]).mean() >= 0.9
    assert (table["differs"] == np.where(rate[STATES] > 0.3, "higher", "lower")).mean() >= 0.9


@pytest.mark.parametrize(("rate", "most"), [(0.65, 0.05), (0.02, 0.01)])
def test_an_even_rate_is_smoothed_flat_and_not_marked(rate, most):
    rng, tables = np.random.default_rng(0), []
    home, chances = users_living_in(np.geomspace(1, 30, 40), 5000, rng)
    tables = pd.concat(shares(by_state(chances), rng.random(len(home)) < rate, draw=n) for n in range(10))
    assert (tables["user_share"] - rate).abs().max() > most
    assert (tables["user_share_smoothed"] - rate).abs().max() <= most
    assert tables["differs"].notna().mean() <= 0.05


def test_one_area_that_differs_is_marked_and_keeps_its_rate():
    home = np.repeat(np.arange(50), 200)
    table = shares(
        AreaChances.certain(home, 50), np.random.default_rng(0).random(len(home)) < 0.2 + 0.4 * (home == 7)
    )
    assert table["differs"].dropna().to_dict() == {7: "higher"}
    assert table["user_share_smoothed"].tolist() == pytest.approx(0.2 + 0.4 * (table.index == 7), abs=0.07)


@pytest.mark.parametrize("sign", ["anchors", "names"])
def test_a_label_that_helps_to_place_people_does_not_overshoot(sign):
    """Half of the hub's people fly its airline, and a tenth of the others. Some users state their place."""
    rng, prior, rate = np.random.default_rng(0), np.array([0.1, 0.9]), np.array([0.5, 0.1])
    home = rng.choice(2, 5000, p=prior)
    flies, states = rng.random(5000) < rate[home], rng.random(5000) < 0.3
    chances = np.where(flies[:, None], rate, 1 - rate) * prior
    chances = np.where(states[:, None], np.eye(2)[home], chances / chances.sum(axis=1, keepdims=True))
    chances, nobody = (
        AreaChances(sparse.csr_array(chances), np.zeros(5000), np.zeros(2)),
        np.zeros(5000, bool),
    )
    assert fit_means(chances, flies * 1.0, Clues(nobody, nobody, nobody)).mean[0] > 0.7
    clues = (
        Clues(states, states, nobody)
        if sign == "anchors"
        else Clues(nobody, nobody, flies & (rng.random(5000) < 0.5))
    )
    assert fit_means(chances, flies * 1.0, clues).mean[0] == pytest.approx(0.5, abs=0.06)


def test_the_interval_of_a_share_of_posts_allows_for_prolific_users():
    rng, areas = np.random.default_rng(0), 100
    home = np.repeat(np.arange(areas), 1000)
    posts = rng.geometric(0.05, len(home))
    hits = rng.binomial(posts, rng.beta(0.3, 1.2, len(home)))
    table = shares(AreaChances.certain(home, areas), hits / posts, posts)
    assert ((table["post_share"] - 0.2).abs() < 1.96 * np.sqrt(0.16 / table["total_posts"])).mean() < 0.5
    assert ((table["post_share_low"] <= 0.2) & (table["post_share_high"] >= 0.2)).mean() >= 0.9
    assert (table["post_share_high"] - table["post_share_low"]).max() < 0.08
