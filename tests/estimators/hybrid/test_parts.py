"""The model's parts, each against a plain version."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from geoloc.estimators.hybrid import resemblance, ridge
from geoloc.estimators.hybrid.neural import Network, as_matrix
from geoloc.estimators.hybrid.reaches import NEAR, REGION, TOWN, WIDER, LabelSums, hits
from geoloc.estimators.hybrid.resemblance import AreaClasses, AreaOdds, TownVotes, normalised
from geoloc.estimators.hybrid.votes import Candidates, Votes, choose_candidates
from geoloc.estimators.hybrid.walk import walk
from geoloc.estimators.hybrid.zones import Zones
from geoloc.features.contacts import Contacts
from geoloc.features.evidence import Evidence
from geoloc.places.gazetteer import gazetteer
from tests.estimators.made_up import CHICAGO, DENVER, LONDON, MIAMI, corpus_of, town
from tests.estimators.words.made_up import HOUSTON, evidence_of, population

EVANSTON, MILWAUKEE = (42.04, -87.69), (43.04, -87.91)


def walked(corpus):
    evidence = Evidence(corpus)
    contacts = Contacts(evidence.locations, [0], located=False)
    return walk(evidence, contacts, np.ones(len(contacts)))


def test_a_contact_without_a_home_passes_on_a_distribution():
    edges = [(0, 1, 0), (1, 2, 0), (1, 3, 0), (1, 4, 0), (1, 5, 0), (5, 6, 0)]
    cast = walked(corpus_of(7, edges, {0: LONDON, 2: CHICAGO, 3: CHICAGO, 4: DENVER, 6: MIAMI}))
    votes = dict(zip(cast.towns.tolist(), cast.weights[:, 0], strict=True))
    assert votes.keys() == {town(CHICAGO), town(DENVER), town(MIAMI)}
    assert votes[town(CHICAGO)] == pytest.approx(2 * votes[town(DENVER)])
    assert votes[town(DENVER)] > votes[town(MIAMI)]


def test_a_celebrity_does_not_blow_up_the_candidates():
    fans, rng = 50_000, np.random.default_rng(0)
    homes = dict(enumerate(zip(rng.uniform(30, 48, fans), rng.uniform(-120, -75, fans), strict=True)))
    votes = walked(corpus_of(fans + 1, [(fan, fans, 0) for fan in range(fans)], homes))
    assert 100 < len(votes.towns) <= 512
    assert len(choose_candidates([votes], [], 16)[0]) == 16


def test_votes_are_tallied_within_each_radius_and_area():
    towns = np.array([town(point) for point in (CHICAGO, EVANSTON, MILWAUKEE, DENVER, LONDON)])
    votes = Votes.of(np.array([0, 5]), towns, {"weight": np.array([1, 2, 4, 8, 16])})
    tally = votes.tally(Candidates(np.array([1]), towns[:1]))
    assert tally.ravel().tolist() == [1, 1, 3, 3, 7, 7, 31, 3, 15]
    chosen, support = choose_candidates([votes], [], 3)
    assert (chosen.towns.tolist(), support.tolist()) == (towns[[4, 3, 2]].tolist(), [16, 8, 4])


@pytest.fixture(scope="module")
def labels():
    large = np.flatnonzero(gazetteer().country == gazetteer().country[town(CHICAGO)])[:1500]
    return np.random.default_rng(0).choice(large, 2000).astype(np.int32)


def test_a_sum_counts_every_label_but_the_users_own(labels):
    users, vectors = np.arange(40), gazetteer().vectors.astype(np.float32)
    counted = LabelSums.counting(labels).around(labels[users], users)
    for user in users:
        others = np.delete(labels, user)
        plain = hits(np.full(len(others), labels[user]), vectors[others], others).sum(axis=0)
        assert_allclose(counted[user, : len(plain)], plain, atol=1e-5)


def test_the_chance_within_each_reach_is_close_to_that_of_users_drawn_from_the_zones(labels):
    counted, vectors = LabelSums.counting(labels), gazetteer().vectors.astype(np.float32)
    towns = np.array([town(point) for point in (CHICAGO, EVANSTON, MILWAUKEE, DENVER)])
    odds = np.random.default_rng(0).random((4, 5)) * [1, 1, 0.3, 0.3, 0.2]
    zones = Zones(Candidates(np.array([4]), towns), counted.around(towns), counted, odds, np.ones(1))
    zones = zones.with_odds(odds, np.ones(1))
    inside = np.stack([hits(np.full(len(labels), each), vectors[labels], labels) for each in towns])
    members = inside.copy()
    members[:, :, WIDER] &= ~inside[:, :, NEAR]
    # A town's own chance needs no label there.
    shares = members[:, :, 1:] / members[:, :, 1:].sum(axis=1, keepdims=True)
    of_label = np.einsum("clr,cr->l", shares, zones.chance[:, 1:]) + zones.anywhere / len(labels)
    at_towns = np.stack([hits(np.full(4, each), vectors[towns], towns) for each in towns])
    plain = np.einsum("clr,l->cr", inside, of_label) + np.einsum("ctr,t->cr", at_towns, zones.chance[:, 0])
    assert_allclose(zones.within()[:, 1:], plain[:, 1:], atol=0.08)


def test_moving_chance_to_an_area_keeps_the_total_and_the_proportions_inside(labels):
    counted, towns = LabelSums.expecting(labels), np.sort([town(at) for at in (CHICAGO, EVANSTON, DENVER)])
    odds = np.random.default_rng(0).random((3, 5))
    zones = Zones(Candidates(np.array([3]), towns), counted.around(towns), counted, odds, np.ones(1))
    zones = zones.with_odds(odds, np.ones(1))
    moved = zones.moved(np.array([0]), np.array([REGION]), np.array([0.5]))
    assert moved.chance.sum() + moved.anywhere[0] == pytest.approx(1)
    assert moved.within()[0, REGION] == pytest.approx(0.5 + zones.within()[0, REGION] / 2, abs=0.02)
    chicago, denver, evanston = (moved.chance / zones.chance)[:, TOWN]
    assert (chicago, denver) == pytest.approx((evanston, 0.5))
    assert moved.chances(np.ones(1, bool)).chance.sum() == pytest.approx(1)


def word_votes(words, labels, users):
    votes = TownVotes("words", words, labels)(users, users >= 0)
    return sparse.csr_array(
        (votes.weights[:, 0], votes.towns, votes.starts), (len(users), len(gazetteer()))
    ).toarray()


@pytest.mark.parametrize("user", [0, 151, 299])
def test_a_training_users_scores_are_those_of_a_fit_without_them(user):
    evidence, one = evidence_of(population()), np.array([user])
    words, labels = evidence.words.matrix, evidence.home_town
    unlabelled = np.where(np.arange(300) == user, -1, labels)
    left_out, unseen = (word_votes(words, each, one) for each in (labels, unlabelled))
    assert_allclose(left_out, unseen, atol=0.02)

    areas = AreaClasses(gazetteer().region[labels], np.bincount(gazetteer().region[labels]) + 1e-3, 5)
    left_out = normalised(AreaOdds(words, areas, 20)(one, one >= 0)[0], areas.share)
    areas.label[user] = -1
    assert_allclose(
        left_out, normalised(AreaOdds(words, areas, 20)(one, one >= 0)[0], areas.share), atol=0.02
    )

    classes, others = np.unique(labels, return_inverse=True)[1], np.delete(np.arange(300), user)
    left_out = ridge.Ridge(evidence.words, np.arange(300), classes, 6).scores(one)
    assert_allclose(left_out, ridge.Ridge(evidence.words, others, classes[others], 6).scores(one), atol=1e-4)


@pytest.mark.parametrize("budget", [2000, 10**6])
def test_a_local_word_votes_and_a_common_one_does_not(monkeypatch, budget):
    monkeypatch.setattr(resemblance, "_MOST_WORDS_LEARNED", budget)
    evidence = evidence_of([*population(), (None, "the rodeo"), (None, "the chat1")])
    local, common = word_votes(evidence.words.matrix, evidence.home_town, np.array([300, 301]))
    assert local.argmax() == HOUSTON and local.max() > 0.5
    assert common.sum() < 0.1


def test_no_block_of_the_ridge_shows_a_user_their_own_home(monkeypatch):
    monkeypatch.setattr(ridge, "_BLOCK_USERS", 70)
    evidence, everybody = evidence_of(population()), np.arange(300)
    labels = np.unique(evidence.home_town, return_inverse=True)[1]
    moved = (labels + (everybody == 151)) % 6
    before, after = (ridge.Ridge(evidence.words, everybody, y, 6).scores(everybody) for y in (labels, moved))
    assert_allclose(before[151], after[151], atol=1e-5)
    assert abs(before - after).max() > 1e-3


def test_the_network_starts_at_zero_and_learns_what_no_line_can():
    x, y = np.random.default_rng(0).normal(size=(2, 500)).astype(np.float32)
    features, target = as_matrix({"x": x, "y": y}), (x * y)[:, None]
    network = Network([features], (24, 16), 1, seed=0)
    assert not network(features).any()
    network.train([(network.scaled(features), lambda outputs: (outputs - target) / 500)] * 600, 600)
    assert np.mean((network(features) - target) ** 2) < 0.05 * target.var()
