"""The report's factor tables against pandas, which starts from the inputs and shares no code with it."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from geopy.distance import great_circle

import geoloc
from geoloc.reporting.areas.disclosure import Disclosure
from geoloc.reporting.factors import distances_by
from tests.placed import POINTS

USERS = 240
NAMED = {
    "Chicago, IL": "Chicago",
    "Houston, TX": "Houston",
    "Denver, CO": "Denver",
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """The report's tables, and a row for each tie with its features."""
    random = np.random.default_rng(1)
    ids = np.array([f"u{number}" for number in range(USERS)])
    users = pd.DataFrame({"location": random.choice(list(NAMED), USERS)}, pd.Index(ids, name="user_id"))
    users[["town_lat", "town_lon"]] = [POINTS[NAMED[name]] for name in users["location"]]
    offset = users["location"].map(dict(zip(NAMED, (0.03, 0.5, 3.0), strict=True)))
    users["lat"] = users["town_lat"] + offset * random.uniform(0.7, 1, USERS)
    users["lon"] = users["town_lon"]
    users["has_home"] = random.random(USERS) < 0.6
    users["protected"] = random.random(USERS) < 0.25
    users[["followers", "following"]] = (10 ** random.uniform(0, 5, (USERS, 2))).astype(int)

    pairs = pd.DataFrame(random.choice(ids, (9000, 2)), columns=["source", "target"]).query(
        "source != target"
    )
    alike = users["location"][pairs["source"]].to_numpy() == users["location"][pairs["target"]].to_numpy()
    pairs = pairs[alike | (random.random(len(pairs)) < 0.15)]
    turned = pairs.rename(columns={"source": "target", "target": "source"})
    kinds = (
        (pairs, "follow", 0.6),
        (turned, "follow", 0.4),
        (pairs, "mention", 0.4),
        (turned, "mention", 0.4),
    )
    edges = pd.concat(
        side.sample(frac=share, random_state=random).assign(kind=kind) for side, kind, share in kinds
    )

    folder = tmp_path_factory.mktemp("factors")
    geoloc.load(db=folder / "s.db", homes=users[users["has_home"]], profiles=users, edges=edges)
    with pytest.MonkeyPatch.context() as without_noise:
        without_noise.setattr(Disclosure, "noise", lambda self, *shape: np.zeros(shape))
        without_noise.setattr(Disclosure, "cap", lambda self, counts, *share: int(counts.max(initial=0)))
        return geoloc.report(folder / "s.db", folder / "r.html"), ties_of(users, edges)


def ties_of(users, edges):
    def miles(a, b):
        return [great_circle(p, q).miles for p, q in zip(a.to_numpy(), b.to_numpy(), strict=True)]

    home, town = users[["lat", "lon"]], users[["town_lat", "town_lon"]].set_axis(["lat", "lon"], axis=1)
    place = home.where(users["has_home"], town, axis=0)
    errors = users.assign(error=miles(home, town))[users["has_home"]]
    said = set(edges[["source", "target", "kind"]].itertuples(index=False, name=None))
    ties = pd.DataFrame(
        sorted({p for a, b, _ in said for p in ((a, b), (b, a))}), columns=["user", "contact"]
    )
    ties["miles"] = miles(place.loc[ties["user"]], place.loc[ties["contact"]])
    around = {user: dict(zip(g["contact"], g["miles"], strict=True)) for user, g in ties.groupby("user")}
    ties = ties[(users["has_home"] & ~users["protected"])[ties["user"]].to_numpy()].reset_index(drop=True)
    by_place = dict(list(errors.groupby("location")["error"]))

    def features(user, contact):
        follows = ((user, contact, "follow") in said, (contact, user, "follow") in said)
        mentions = ((user, contact, "mention") in said, (contact, user, "mention") in said)
        error = by_place[users.at[contact, "location"]].drop(user, errors="ignore").median()
        return {
            "type": [["just mentioned", "just follower"], ["just friend", "reciprocal friend"]][follows[0]][
                follows[1]
            ],
            "mentions": [["neither", "contact mentions"], ["user mentions", "both mention"]][mentions[0]][
                mentions[1]
            ],
            "protected": "protected" if users.at[contact, "protected"] else "public",
            "followers": users.at[contact, "followers"],
            "following": users.at[contact, "following"],
            "shared-contacts": len(around[user].keys() & around[contact].keys()),
            "local-contact-ratio": 100
            * np.mean([d < 25 for leaf, d in around[contact].items() if leaf != user]),
            "location-error": np.nan if users.at[contact, "has_home"] else error,
        }

    return ties.join(pd.DataFrame(map(features, ties["user"], ties["contact"])))


def assert_same(table, ties, groups):
    expected = (
        ties["miles"]
        .groupby(groups)
        .agg(ties="size", local=lambda m: (m <= 25).mean(), median_miles="median")
    )
    assert len(expected) > 2
    exact = ["ties", "local"]
    pd.testing.assert_frame_equal(
        table[exact].sort_index(), expected[exact] * 1.0, check_names=False, rtol=1e-3
    )
    # Distances are published in bands, four to each power of ten.
    assert np.abs(np.log10(table["median_miles"].sort_index() / expected["median_miles"].array)).max() < 0.25


def test_ties_carry_noise_and_one_user_cannot_sway_them():
    users = np.append(np.arange(2000) // 5, np.zeros(3000, int))
    miles = np.where((np.arange(5000) % 2 == 0) & (users > 0), 10.0, 500)
    ties = pd.DataFrame({"user": users, "contact": range(5000), "miles": miles, "kind": "all"})
    rows = pd.concat(distances_by(ties, "kind", Disclosure(bytes([draw]))) for draw in range(1, 20, 2))
    assert rows["ties"].tolist() == pytest.approx([2000] * 10, abs=70)
    assert rows["local"].tolist() == pytest.approx([0.5] * 10, abs=0.02)
    assert rows["local"].nunique() == 10


def test_contact_type(world):
    tables, ties = world
    assert_same(tables["contact-type"].set_index("group"), ties, ties["type"])


@pytest.mark.parametrize("factor", ["mentions", "protected"])
def test_the_papers_tables_2_and_3(world, factor):
    tables, ties = world
    assert_same(tables[factor].set_index(["contact_type", "group"]), ties, [ties["type"], ties[factor]])


@pytest.mark.parametrize(
    "factor", ["followers", "following", "shared-contacts", "local-contact-ratio", "location-error"]
)
def test_banded_factors(world, factor):
    tables, ties = world
    table = tables[factor].set_index("group")
    bands = table.index.drop("known home", errors="ignore")
    lows = bands.str.replace(",", "").str.extract(r"(\d+)", expand=False).astype(int)
    groups = (
        pd.cut(ties[factor], [*lows, np.inf], right=False, labels=bands).astype("str").fillna("known home")
    )
    assert_same(table, ties, groups)


def test_a_group_of_one_celebrity_is_not_shown(study_of, tmp_path):
    ids = [f"Chicago{number}" for number in range(40)]
    edges = list(pairwise(ids)) + [(fan, "Oslo0") for fan in ids]
    profiles = {"user_id": [*ids, "Oslo0"], "followers": [5] * 20 + [50] * 20 + [10**6]}
    db = study_of({"Chicago": 40, "Oslo": 1}, edges=edges, profiles=profiles)
    assert geoloc.report(db, tmp_path / "r.html")["followers"]["group"].tolist() == ["0 to 9", "10 or more"]
