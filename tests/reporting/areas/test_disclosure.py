import numpy as np
import pytest

import geoloc
from geoloc.answers.area_chances import AreaChances
from geoloc.reporting.areas.activity import Activity, Selection
from geoloc.reporting.areas.disclosure import Disclosure
from geoloc.reporting.areas.figures import figures
from geoloc.study.file import open_study
from geoloc.terms import Terms
from tests.placed import SALT, add_estimates, make_study, named, posts_of

KEYS = np.arange(100_000) * 7919


def test_noise_is_small_unbiased_and_fixed_by_the_users_and_the_study():
    group = np.arange(len(KEYS)) // 50
    counts = Disclosure(SALT, KEYS).count(group)
    assert (np.abs(counts - 50).max(), counts.mean()) == (3, pytest.approx(50, abs=0.1))
    assert counts.std() == pytest.approx(1.25, abs=0.1)
    assert np.array_equal(Disclosure(SALT, KEYS[::-1]).count(group[::-1]), counts)
    assert Disclosure(SALT, KEYS).users(np.arange(50)) == counts[0]
    one_fewer = Disclosure(SALT, KEYS).count(np.where(np.arange(len(KEYS)) % 50, group, -1))
    for other in (one_fewer, Disclosure("ab" * 16, KEYS).count(group)):
        assert abs(np.corrcoef(counts, other)[0, 1]) < 0.1


def test_no_cell_is_under_ten_users():
    disclosure, group = Disclosure(SALT, KEYS), np.arange(len(KEYS))
    assert np.isnan(disclosure.count(group // 9)).all()
    assert disclosure.count(group // 10).min() == 10
    assert np.isnan(disclosure.total(group // 100, np.where(group % 100 < 9, 50, 0))).all()


def test_the_interval_of_a_share_does_not_give_the_exact_count_back():
    group, disclosure = np.arange(6000) // 30, Disclosure(SALT, KEYS)
    matches = np.arange(6000) % 2 == 0
    selection, none = Selection(terms=Terms(["flu"])), np.zeros(6000)
    activity = Activity(selection, np.arange(6000), none, None, none, none, matches)
    columns = {
        name: values[:-1]
        for name, values in figures(AreaChances.certain(group, 200), activity, disclosure, 0).items()
    }
    share, total = columns["user_share"], columns["total_users"]
    # What a reader finds who takes the stated noise off, and solves Wilson's interval for its trials.
    below = np.sqrt((share - columns["user_share_low"]) ** 2 - (1.96 * 1.25 / total) ** 2 * (1 + share**2))
    trials = 1.96**2 * (share - below) * (1 - share + below) / below**2
    assert np.corrcoef(trials, total)[0, 1] > 0.9


def test_a_cell_with_no_match_looks_like_one_with_a_match():
    users, cells = np.arange(50_000), 1000
    matches = (users % 50 == 0) & (users < 25_000)
    posts = np.where(users % 50 == 0, 30.0, 1.0)
    activity = Activity(
        Selection(terms=Terms(["hiv"])), users, users * 0, None, posts, posts * matches, matches
    )
    columns = figures(AreaChances.certain(users // 50, cells), activity, Disclosure(SALT, KEYS), 0)
    for share in ("user_share", "post_share"):
        with_one, with_none = columns[share][:-1].reshape(2, -1)
        assert 0.4 < (with_none > 0).mean() < 0.6
        assert (with_none > np.quantile(with_one, 0.25)).mean() > 0.05


STUDIES, MOST_POSTS = 60, 30
COUNTY_LESS_TOWN = ({"by": "county"}, {"by": "town"})
MONTH_LESS_WEEK = ({"by": "country", "per": "month"}, {"by": "country", "per": "week"})
LOW_LESS_HIGH = ({"by": "region", "min_confidence": 0.5}, {"by": "region", "min_confidence": 0.7})


@pytest.mark.parametrize("exports", [COUNTY_LESS_TOWN, MONTH_LESS_WEEK, LOW_LESS_HIGH])
def test_subtraction_tells_a_lone_users_posts_no_more_often_than_guessing(tmp_path, exports):
    """Each of 30 users has one post in Austin in one week, which leaves the lone user the least cover."""
    rng, hits, errors = np.random.default_rng(0), 0, []
    lone = "Pflugerville" if exports is COUNTY_LESS_TOWN else "lone" if exports is LOW_LESS_HIGH else "Austin"
    homes = {"Austin": 30} | ({lone: 1} if exports is COUNTY_LESS_TOWN else {})
    for number, secret in enumerate(rng.integers(1, MOST_POSTS + 1, STUDIES // 10)):
        own = [post for n in range(secret) for post in posts_of(lone, 1, f"post {n}", "2020-03-25")]
        db = make_study(tmp_path / f"{number}.db", homes, posts=posts_of("Austin", 30) + own)
        if exports is LOW_LESS_HIGH:
            add_estimates(db, named(lone, 1), "Austin", 0.6, {("Austin", 0): 0.6, ("Oslo", 0): 0.4})
        for _ in range(10):
            with open_study(db, write=True) as study, study.transaction():
                study.settings.salt = rng.bytes(16).hex()
            whole, part = (geoloc.export(db, **options)["posts"][0] for options in exports)
            hits += whole - part == secret
            errors.append((whole - part - secret) / secret)
    # Guessing is right twice in 60 on average, and more than five times in under 2% of such tests.
    assert hits <= 5
    assert np.std(errors) > 0.35
