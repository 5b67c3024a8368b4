"""A reader who knows everything but one person's label or town, and who holds two tables.

Each county stands for a study of its own, with one such person in it, since every cell has its own noise.
"""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import geoloc
from geoloc.errors import NotEnoughDataError, UsageError
from geoloc.places.boundaries import boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.reporting.areas.disclosure import KEY_VARIABLE, NOISE, Disclosure, adding_up
from tests.placed import make_study, named, posts_of

STUDIES, TOWNS, NEIGHBOURS, DRAWS = 200, 6, 24, 4


def test_noise_is_unbiased_and_fixed_by_its_subject():
    disclosure, exact = Disclosure(b"secret"), np.full(5000, 50)
    counts = disclosure.shown(exact)
    assert (counts.mean(), counts.std()) == pytest.approx((50, NOISE), abs=0.1)
    assert np.array_equal(Disclosure(b"secret").shown(exact), counts)
    for other in (disclosure.about("more"), Disclosure(b"another")):
        assert abs(np.corrcoef(counts, other.shown(exact))[0, 1]) < 0.05


def test_no_cell_is_under_ten_users_and_its_presence_does_not_tell_ten_from_nine():
    shown = {users: ~np.isnan(Disclosure(b"secret").shown(np.full(5000, users))) for users in (9, 10, 20)}
    assert not shown[9].any()
    assert shown[10].mean() < 0.08
    assert shown[20].mean() > 0.99


@given(arrays(float, (3, 4), elements=st.floats(-100, 100)), arrays(float, 3, elements=st.floats(0, 100)))
def test_noisy_parts_are_made_to_add_up(parts, totals):
    fitted = adding_up(parts, totals)
    assert fitted.min() >= 0
    assert fitted.sum(axis=1) == pytest.approx(totals, abs=1e-6)
    assert adding_up(fitted, totals) == pytest.approx(fitted, abs=1e-6)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """The study, and its users. Each town has the same neighbours, and one in six has the person too."""
    towns, rng = gazetteer(), np.random.default_rng(0)
    counties = boundaries("county")
    own = np.flatnonzero(towns.parent == np.arange(len(towns)))[: 20 * STUDIES * TOWNS]
    own = pd.Series(own, counties.at(towns.lat[own], towns.lon[own]))
    own = own[own.index > 0].groupby(level=0).first().sort_values().to_numpy()[: STUDIES * TOWNS]
    homes = own.reshape(STUDIES, TOWNS)[np.arange(STUDIES), rng.integers(TOWNS, size=STUDIES)]
    town = np.append(np.repeat(own, NEIGHBOURS), homes)
    users = pd.DataFrame(
        {"user_id": np.arange(len(town)) + 1, "lat": towns.lat[town], "lon": towns.lon[town]}
    )
    users["town"], users["county"] = towns.geonames_id[town], counties.at(users["lat"], users["lon"])
    users["is_person"] = users.index >= len(town) - STUDIES
    users["sick"] = np.where(users["is_person"], rng.integers(2, size=len(town)), users.index % 6 > 0)
    text = np.where(users["is_person"], "zebrafish", np.where(users["sick"], "flu", "well"))
    posts = users[["user_id"]].assign(text=text, created_at="2020-03-14T10:00")
    more = posts[users["is_person"] | (users.index % 2 == 0)].assign(created_at="2020-03-14T11:00")
    db = tmp_path_factory.mktemp("world") / "study.db"
    geoloc.load(db=db, homes=users[["user_id", "lat", "lon"]], posts=pd.concat([posts, more]), workers=1)
    return db, users


def excess(table, column, users):
    """By town: the published figure, less its usual value. The neighbours are the same everywhere."""
    if "geonames_id" in table:
        towns = users.groupby("county")["town"].first()
        county = pd.Series(towns.to_numpy(), boundaries("county").geonames_id[towns.index])
        table = table.assign(
            town=table["geonames_id"].map(county) if "county" in table else table["geonames_id"]
        )
    values = table.groupby("town")[column].sum(min_count=1).astype(float).reindex(users["town"].unique())
    return ((values - values.mean()) / values.std()).fillna(0)


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({"where": "sick=1"}, ["users", "posts", "user_share", "post_share", "user_share_low"]),
        ({"mean": "sick"}, ["mean", "mean_high", "mean_smoothed"]),
        ({"group": "sick"}, ["users", "user_share", "post_share"]),
    ],
)
def test_two_tables_do_not_give_a_label_away(world, monkeypatch, options, columns):
    (db, users), right = world, []
    people = users[users["is_person"]].set_index("town")["sick"]
    for draw in range(DRAWS):
        monkeypatch.setenv(KEY_VARIABLE, f"a secret of some length, {draw}")
        tables = [
            geoloc.export(db, by, labels=users[["user_id", "sick"]], **options) for by in ("town", "county")
        ]
        tables = [table[table["group"] == "1"] if "group" in table else table for table in tables]
        first, second = (
            pd.DataFrame({name: excess(table, name, users) for name in columns}) for table in tables
        )
        rules = pd.concat([first + second, (first + second).sum(axis=1), (first != second) * 1], axis=1)
        rules = rules.loc[people.index]
        right.append((rules > rules.median()).eq(people == 1, axis=0).mean().to_numpy())
    assert 0.55 < np.mean(right, axis=0).max() <= 0.7


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"terms": "flu"}, {"terms": ["flu", "zebrafish"]}),
        ({"until": "2020-03-15"}, {"per": "hour"}),
        ({"terms": ["flu", "zebrafish"], "each_term": True}, {}),
    ],
)
def test_two_tables_do_not_give_a_town_away(world, monkeypatch, first, second):
    (db, users), right = world, []
    is_home = users.groupby("town", sort=False)["is_person"].any().to_numpy().reshape(STUDIES, TOWNS)
    for draw in range(DRAWS):
        monkeypatch.setenv(KEY_VARIABLE, f"a secret of some length, {draw}")
        one, other = (
            [excess(table, name, users) for name in ("users", "posts", "total_users") if name in table]
            for table in (geoloc.export(db, **first), geoloc.export(db, **second))
        )
        rules = [other[0] - one[0], (other[0] - one[0]).abs(), one[-1] + other[-1], sum(one) + sum(other)]
        guesses = [rule.to_numpy().reshape(STUDIES, TOWNS).argmax(axis=1) for rule in rules]
        right.append([is_home[np.arange(STUDIES), guess].mean() for guess in guesses])
    assert 0.22 < np.mean(right, axis=0).max() <= 0.4


def test_any_change_of_the_request_or_the_study_draws_all_the_noise_afresh(world, tmp_path):
    db, users = world
    (copy := tmp_path / "study.db").write_bytes(db.read_bytes())
    before = geoloc.export(copy, terms="flu")
    assert geoloc.export(copy, "city", terms="flu").equals(before)
    others = [geoloc.export(copy, terms=["flu", "unwritten"]), geoloc.export(copy, terms="flu", min_users=11)]
    geoloc.forget(copy, [str(users["user_id"].iloc[-1])])
    for other in (*others, geoloc.export(copy, terms="flu")):
        both = before.merge(other, on="geonames_id")
        assert (both["total_users_x"] == both["total_users_y"]).mean() < 0.2


def test_two_users_who_swap_their_labels_draw_all_the_noise_afresh(world):
    db, users = world
    labels = users[["user_id", "sick"]]
    swapped = labels.assign(sick=labels["sick"].rename({0: NEIGHBOURS + 1, NEIGHBOURS + 1: 0}))
    first, second = (geoloc.export(db, labels=each, where="sick=1") for each in (labels, swapped))
    both = first.merge(second, on="geonames_id")
    assert (both["total_users_x"] == both["total_users_y"]).mean() < 0.2


def test_raising_min_users_does_not_read_off_the_true_count(world):
    db, users = world
    sizes = users["town"].value_counts()
    shown = sizes.index.isin(geoloc.export(db, min_users=NEIGHBOURS + 1)["geonames_id"])
    assert 0.3 < shown[sizes == NEIGHBOURS].mean() < shown[sizes == NEIGHBOURS + 1].mean() < 0.7


def test_a_colleague_with_the_key_gets_the_same_figures(tmp_path, monkeypatch):
    homes = pd.DataFrame([(user, 30.27, -97.74 + 10 * (n % 3)) for n, user in enumerate(named("u", 150))])
    for name, rows in (("ours.db", homes), ("theirs.db", homes[::-1])):
        geoloc.load(db=tmp_path / name, homes=rows, posts=pd.DataFrame(posts_of("u", 100, "flu")), workers=1)

    def tables():
        return (geoloc.export(tmp_path / name, "state", terms="flu") for name in ("ours.db", "theirs.db"))

    monkeypatch.delenv(KEY_VARIABLE)
    assert not pd.DataFrame.equals(*tables())
    monkeypatch.setenv(KEY_VARIABLE, "what the two of us agreed")
    assert pd.DataFrame.equals(*tables())
    monkeypatch.setenv(KEY_VARIABLE, "short")
    with pytest.raises(UsageError, match="at least 16"):
        next(tables())


@pytest.mark.parametrize("options", [{}, {"terms": "flu"}, {"per": "month"}])
def test_a_prolific_accounts_town_does_not_stand_out(tmp_path, options):
    homes = dict.fromkeys(("Austin", "Chicago", "Boise", "Denver"), 30)
    posts = [post for town in homes for n in range(5) for post in posts_of(town, 30, f"flu {n}")]
    posts += [post for n in range(3000) for post in posts_of("Boise", 1, f"flu again {n}")]
    table = geoloc.export(make_study(tmp_path / "s.db", homes, posts=posts), **options)
    assert table["post_cap"].tolist() == [5] * 4
    assert table["posts"].max() <= 5 * table["users"].max() < 200


def test_an_account_that_posts_every_day_does_not_show_through_a_series(study_of):
    days = [f"2020-03-{day:02}" for day in range(1, 29)]
    posts = [
        post for n, day in enumerate(days) for post in posts_of("Austin", range(40 * n, 40 * n + 40), day=day)
    ]
    posts += [post for day in days for post in posts_of("Austin", range(1120, 1125), day=day)]
    table = geoloc.export(study_of({"Austin": 1125}, posts=posts), per="day")
    assert table["users"].sum() == pytest.approx(1125, abs=50)


def test_the_figures_of_a_row_agree(world):
    db, _ = world
    plain, rates = geoloc.export(db), geoloc.export(db, terms="flu").dropna(subset="users")
    assert (plain["users"] <= plain["posts"]).all()
    assert ((rates["users"] <= rates["posts"]) & (rates["posts"] <= rates["total_posts"])).all()
    assert ((rates["users"] <= rates["total_users"]) & (rates["total_users"] <= rates["total_posts"])).all()
    for share, part in (("user_share", "users"), ("post_share", "posts")):
        assert (rates[share] * rates[f"total_{part}"] - rates[part]).abs().max() < 0.6
        assert rates[share].between(rates[f"{share}_low"], rates[f"{share}_high"]).all()


def test_the_noise_of_many_counties_does_not_pile_up_in_their_country():
    exact, country, disclosure = np.full(4000, 20.0), np.arange(4000) // 10, Disclosure(b"secret")
    counts = disclosure.about("countries").evened(np.rint(exact + disclosure.noise(4000)), exact, country)
    assert np.bincount(country, counts - exact).std() < 3.5 < NOISE * np.sqrt(10)
    assert (counts - exact).std() > 0.9 * NOISE


def test_one_prolific_user_is_not_ten(study_of):
    posts = [post for number in range(40) for post in posts_of("Chicago", [0], f"flu {number}")]
    db = study_of({"Chicago": 30}, posts=posts + posts_of("Chicago", range(1, 5)))
    assert geoloc.export(db)["posts"].isna().all()
    with pytest.raises(NotEnoughDataError, match="too few to publish"):
        geoloc.export(db, terms="flu")
