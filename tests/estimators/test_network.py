import numpy as np
import pytest

from geoloc.errors import NotEnoughDataError, UsageError
from geoloc.estimators.network.curves import fit_curve
from geoloc.estimators.network.methods import FriendlyLocation, Medoid, Nearest
from geoloc.estimators.network.scoring import STEP_MILES, best_towns, count_pairs
from geoloc.features.evidence import Evidence
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import unit_vectors
from tests.estimators import oracle
from tests.estimators.made_up import CHICAGO, DENVER, corpus_of


def each_user(evidence, users):
    """Each user's rows among the located contacts, with those contacts' points and towns."""
    contacts, corpus = evidence.located_contacts(users), evidence.corpus
    by_home = evidence.locations.by_home[contacts.contact]
    lat = np.where(by_home, corpus.home_lat[contacts.contact], corpus.profile_lat[contacts.contact])
    lon = np.where(by_home, corpus.home_lon[contacts.contact], corpus.profile_lon[contacts.contact])
    towns = evidence.located_town[contacts.contact]
    for i in np.flatnonzero(contacts.counts):
        rows = slice(*contacts.starts[i : i + 2])
        yield i, rows, lat[rows], lon[rows], towns[rows]


@pytest.mark.parametrize("parameters", [{"quantiles": 1}, {}, {"strangers": False}])
def test_the_kernels_agree_with_the_papers_formulas(visible, parameters):
    users, places = np.arange(len(visible.corpus)), gazetteer()
    method = FriendlyLocation(**parameters).fit(visible)
    answers = method.predict(users).towns[:, 0]
    contacts = visible.located_contacts(users)
    quantile = method.tree_.quantile(contacts) if method.tree_ else np.zeros(len(contacts), int)
    curves = np.array([(curve.a, curve.b, curve.c) for curve in method.curves_])[quantile]
    overall = method.training_.overall_curve
    overall = overall.a, overall.b, overall.c
    everyone = visible.located_town[visible.locations.known & (visible.ties.degree > 0)]
    strangers = {
        town: oracle.log_strangers(
            places.lat[town], places.lon[town], places.lat[everyone], places.lon[everyone], overall
        )
        for town in set(everyone)
    }

    agree = [
        answers[i]
        == towns[
            oracle.best_contact(
                lat, lon, curves[rows], overall, [strangers[t] * method.strangers for t in towns]
            )
        ]
        for i, rows, lat, lon, towns in each_user(visible, users)
    ]
    assert len(agree) > 1000
    assert np.mean(agree) >= 0.995


def test_medoid_has_the_least_total_distance(visible):
    users = np.arange(len(visible.corpus))
    answers = Medoid().fit(visible).predict(users).towns[:, 0]
    for i, _, lat, lon, towns in each_user(visible, users):
        totals = oracle.haversine_miles(lat[:, None], lon[:, None], lat, lon).sum(axis=1)
        assert totals[towns == answers[i]].min() <= totals.min() * 1.005 + 0.1


@pytest.mark.parametrize("method", [Medoid, Nearest, FriendlyLocation])
def test_exactly_the_users_with_a_located_contact_are_answered(visible, method):
    users = np.arange(len(visible.corpus))
    answered = method().fit(visible).predict(users).towns[:, 0] >= 0
    assert 0 < answered.sum() < len(users)
    np.testing.assert_array_equal(answered, visible.located_contacts(users).counts > 0)


def test_a_known_curve_is_recovered():
    pairs = 1e4 * STEP_MILES
    edges = np.random.default_rng(0).poisson(pairs * 0.008 * (2.1 + STEP_MILES) ** -1.05)
    miles = np.repeat(STEP_MILES, edges)
    curve = fit_curve(miles, np.arange(len(miles)), pairs)
    assert (curve.a, curve.b, curve.c) == pytest.approx((0.008, 2.1, 1.05), rel=0.05)


def test_no_point_of_a_curve_stands_for_fewer_than_ten_users():
    miles = np.repeat([5.0, 500.0], 100)
    curve = fit_curve(miles, np.append(np.arange(100), np.arange(100) % 9), STEP_MILES)
    assert [round(miles) for miles, _ in curve.points] == [5]


def test_pairs_are_counted_at_their_distance():
    chicago, both = (
        unit_vectors(*np.array(points).T).astype(np.float32) for points in ([CHICAGO], [CHICAGO, DENVER])
    )
    miles = np.repeat(STEP_MILES, count_pairs(chicago, both))
    assert miles == pytest.approx([0, oracle.haversine_miles(*CHICAGO, *DENVER)], rel=0.003, abs=0.04)


def test_towns_are_ranked_once_each_by_their_best_score():
    ranked = best_towns(np.array([0, 4, 4]), np.array([7, 8, 7, 9], np.int32), np.array([1.0, 2.0, 3.0, 0.0]))
    assert ranked.tolist() == [[7, 8, 9, -1, -1], [-1] * 5]


def test_stronger_ties_get_steeper_curves(visible):
    curves = FriendlyLocation().fit(visible).curves_
    assert len(curves) > 2
    assert curves[0].c > curves[-1].c


def test_a_small_study_gets_one_quantile_and_a_tiny_one_a_message():
    def ring(count):
        homes = {user: (CHICAGO, DENVER)[user % 7 == 0] for user in range(count)}
        return Evidence(corpus_of(count, [(user, (user + 1) % count, 0) for user in range(count)], homes))

    assert len(FriendlyLocation().fit(ring(40)).curves_) == 1
    with pytest.raises(NotEnoughDataError, match=r"needs 30 ties .* has 10"):
        FriendlyLocation().fit(ring(5))
    with pytest.raises(UsageError, match="quantiles"):
        FriendlyLocation(quantiles=0).fit(ring(40))
