from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import geoloc
from benchmarks.calibration import is_right
from geoloc.api.evidence import read_evidence
from geoloc.api.opening import open_study
from geoloc.estimators.hybrid.findings import KINDS
from geoloc.estimators.hybrid.method import Hybrid
from geoloc.estimators.hybrid.reaches import NEAR, hits
from geoloc.estimators.scatter import has_no_single_place
from geoloc.features import reading
from geoloc.features.descriptions import Descriptions, Field
from geoloc.features.evidence import Evidence
from geoloc.places.geometry import miles_between
from tests.estimators.hybrid.made_up import all_evidence, crowd, load
from tests.estimators.made_up import CHICAGO, DENVER, LONDON, MIAMI, corpus_of, town
from tests.studies import query

TOKYO, BERLIN = (35.69, 139.69), (52.52, 13.41)


@pytest.fixture(scope="module")
def rich(world_db):
    return all_evidence(world_db)


def share_near(evidence, users, estimates):
    near = hits(estimates.towns[:, 0], evidence.home_vectors(users), evidence.home_town[users])
    return near[:, NEAR].mean()


@pytest.mark.parametrize("kinds", [{"contacts", "wider network"}, {"words"}, {"profile"}], ids=sorted)
def test_it_works_with_one_kind_of_evidence(rich, hidden, kinds):
    estimates = Hybrid(set(KINDS) - kinds).fit(rich.hiding(hidden)).predict(hidden)
    answered = estimates.towns[:, 0] >= 0
    assert {kind for row in estimates.columns["evidence"][answered] for kind in row.split(", ")} == kinds
    assert share_near(rich, hidden, estimates) > 0.3
    np.testing.assert_array_equal(np.isnan(estimates.confidence), ~answered)
    chances = estimates.chances
    totals = np.bincount(
        np.repeat(np.arange(len(hidden)), np.diff(chances.starts)), chances.chance, len(hidden)
    )
    np.testing.assert_allclose(totals, answered, atol=1e-4)


@pytest.mark.parametrize("kind", ["language", "time zone"])
def test_a_setting_alone_tells_countries_apart(kind):
    count = 1500
    which, everyone = np.arange(count) % 3, np.arange(count)
    homes = np.array([CHICAGO, TOKYO, BERLIN])[which]
    field = Field.of(count, everyone, np.array(["us", "jp", "de"])[which].tolist())
    described = replace(Descriptions.blank(count), language=field, time_zone=field)
    evidence = Evidence(corpus_of(count, homes=dict(enumerate(homes))), descriptions=described)
    hidden = everyone[:90]
    estimates = Hybrid(set(KINDS) - {kind}).fit(evidence.hiding(hidden)).predict(hidden)
    assert share_near(evidence, hidden, estimates) > 0.9
    assert set(estimates.columns["evidence"]) == {kind}


def test_a_contact_with_no_label_is_placed_by_their_bio_and_passes_that_on():
    described = replace(Descriptions.blank(3), bio=Field.of(3, [1], ["Teacher, based in Denver, Colorado"]))
    evidence = Evidence(corpus_of(3, [(0, 1, 0)], {2: LONDON}), descriptions=described)
    estimates = Hybrid().fit(evidence).predict(np.array([0]))
    assert "contacts" in estimates.columns["evidence"][0]
    assert town(DENVER) in estimates.towns[0, :2]


def test_listing_users_changes_nobodys_answer(tmp_path):
    db = load(tmp_path / "s.db", crowd(300, 0.5).assign(location=lambda rows: rows.location[::2]))
    everybody = geoloc.predict(db).set_index("user_id")
    some = geoloc.predict(db, users=everybody.index[::7].tolist()).set_index("user_id")
    pd.testing.assert_frame_equal(some, everybody.loc[some.index])


@pytest.mark.parametrize("home_source", [None, "profiles"])
def test_confidence_holds_against_the_simulators_true_homes(world, tmp_path, home_source):
    folder, truth = world
    truth = truth.astype({"user_id": str})
    geoloc.load(folder, db=tmp_path / "s.db", home_source=home_source, workers=1)
    if home_source:
        # With no homes to check them by, the defaults expect real profiles, of which a sixth are wrong.
        stated = query(
            tmp_path / "s.db", "SELECT user_id, location FROM users WHERE location NOT NULL ORDER BY 1"
        )[::8]
        geoloc.load(
            db=tmp_path / "s.db", profiles=stated.assign(location=np.roll(stated.location, 1)), workers=1
        )
    rows = geoloc.predict(tmp_path / "s.db").merge(truth, on="user_id", suffixes=("", "_true"))
    right = miles_between(*(rows[name].to_numpy() for name in ("lat", "lon", "lat_true", "lon_true"))) <= 25
    assert len(rows) > 700
    assert -0.1 < rows.confidence.mean() - right.mean() < 0.04
    confident = rows.confidence > rows.confidence.median()
    assert np.sum(~right[confident]) < np.sum(~right[~confident]) / 3


@pytest.mark.parametrize("without", [(), ("profile", "bio")], ids=str)
def test_users_seen_through_one_tie_are_not_placed_like_well_crawled_ones(crawl, without):
    db, plan = crawl
    rows = geoloc.predict(db, without=without)
    thin = ~rows.evidence.str.contains("profile")
    assert thin.sum() > 2000
    assert rows.confidence[thin].mean() == pytest.approx(is_right(rows, plan)[thin].mean(), abs=0.05)


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    plan = {"users": 12_000, "authors": 500, "geotagged": 1, "towns": 300, "vocabulary": 1000, "rich": True}
    folder = tmp_path_factory.mktemp("crawl")
    geoloc.simulate(folder / "dumps", workers=1, **plan)
    geoloc.load(folder / "dumps", db=folder / "s.db", workers=1)
    return folder / "s.db", plan


def test_movers_and_scattered_broadcasters_have_no_single_place():
    fans = range(4, 64)
    homes = {fan: (CHICAGO, DENVER, MIAMI, LONDON, (34.05, -118.24), (47.6, -122.3))[fan % 6] for fan in fans}
    edges = [(fan, 0, 0) for fan in fans] + [(fan, 1, 0) for fan in fans] + [(1, fan, 0) for fan in fans]
    homes |= dict.fromkeys(range(64, 100), CHICAGO)
    edges += [(fan, 2, 0) for fan in range(64, 100)]
    evidence = Evidence(corpus_of(100, edges, homes, mover=np.arange(100) == 3))
    flags = has_no_single_place(evidence, np.arange(4), np.full(4, town(CHICAGO)))
    # A national broadcaster, a person with far-flung friends, a local paper, a mover.
    assert flags.tolist() == [True, False, False, True]


def test_only_the_longest_timelines_of_a_large_study_are_sampled(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_POSTS", 110)
    posts = pd.DataFrame({"user_id": ["1"] * 10 + ["2"] * 1000, "text": [f"word{n}x" for n in range(1010)]})
    geoloc.load(db=tmp_path / "s.db", posts=posts, workers=1)
    with open_study(tmp_path / "s.db") as study:
        sampled, whole = (
            read_evidence(study, study.corpus(), ["words"], every_post=each) for each in (False, True)
        )
    assert whole.words.matrix.sum(axis=1).tolist() == [10, 1000]
    assert sampled.words.matrix.sum(axis=1).tolist() == [10, pytest.approx(100, abs=25)]
