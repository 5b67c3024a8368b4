import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import shapely

import geoloc
from geoloc.errors import InputError, NotEnoughDataError, UsageError
from geoloc.schemas.chances import Reach
from tests.placed import POINTS, add_estimates, make_study, named, posts_of
from tests.studies import query

NOISE = 9
"""Four standard deviations of the noise on a count of users."""


def about(expected, noise=NOISE):
    return pytest.approx(expected, abs=noise)


def column(table, name="users", by="name"):
    return dict(zip(table[by], table[name].astype(float), strict=True))


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """All posted in March. Half of Chicago and a tenth of Houston wrote of flu, from Denver, in April."""
    homes = {"Chicago": 200, "Peoria": 9, "Houston": 300, "Austin": 50, "Marfa": 7, "Boise": 9, "Oslo": 9}
    posts = [post for place, users in homes.items() for post in posts_of(place, users)]
    away = dict(zip(("lat", "lon"), POINTS["Denver"], strict=True))
    for place, users in {"Chicago": 100, "Houston": 30, "Austin": 2}.items():
        posts += posts_of(place, users, "I have the #Flu", "2020-04-01", **away)
    folder = tmp_path_factory.mktemp("export")
    pd.DataFrame(posts).rename_axis("post_id").to_csv(folder / "posts.csv")
    geoloc.load(db=folder / "study.db", posts=folder / "posts.csv", workers=1)
    return make_study(folder / "study.db", homes)


def test_small_areas_are_pooled_as_near_home_as_they_can_be(db, tmp_path):
    table = geoloc.export(db)
    assert column(table) == about({"Houston": 300, "Chicago": 200, "Austin": 50, "other": 25})
    assert table.iloc[-1][["country", "pooled"]].tolist() == ["US", True]
    assert table.iloc[-1][["admin1", "geonames_id", "lat", "population"]].isna().all()
    texans = {"Marfa": 9, "Austin": 9, "Houston": 9}
    other = geoloc.export(make_study(tmp_path / "s.db", texans | {"Boise": 9, "Oslo": 9, "Denver": 4}))
    assert column(other.fillna({"admin1": ""}), by="admin1") == about({"TX": 27, "": 22})


def test_each_level_has_its_codes_and_population(db):
    counties, metros, states = (
        geoloc.export(db, by).query("not pooled") for by in ("county", "metro", "state")
    )
    assert column(counties, by="county") == about({"48201": 300, "17031": 200, "48453": 50})
    assert column(metros, by="metro") == about({"26420": 300, "16980": 200, "12420": 50})
    assert column(states, by="admin1") == about({"TX": 357, "IL": 209})
    texas = states.iloc[0]
    assert texas["population"] == pytest.approx(29e6, rel=0.02)
    assert texas["users_per_100k"] == pytest.approx(1e5 * texas["users"] / texas["population"], rel=1e-3)
    assert texas["users_low"] <= 357 <= texas["users_high"] <= 373


def test_a_term_gives_totals_and_shares(db):
    table = geoloc.export(db, terms="flu").set_index("name")
    counts = table.loc["Chicago", ["users", "posts", "total_users", "total_posts"]].tolist()
    assert counts == about([100, 100, 200, 300], 15)
    assert table["user_share"][["Chicago", "Houston"]].tolist() == about([0.5, 0.1], 0.04)
    assert table["post_share"][["Chicago", "Houston"]].tolist() == about([1 / 3, 1 / 11], 0.04)
    assert table.loc["Chicago", ["user_share_low", "user_share_high"]].tolist() == about([0.43, 0.57], 0.05)
    assert table.loc["Austin", ["users", "posts", "users_low", "users_per_100k"]].isna().all()
    assert table.loc["other", ["user_share", "post_share"]].isna().all()


def test_periods_and_dates(db):
    table = geoloc.export(db, "country", per="week")
    assert column(table.query("not pooled"), by="period") == about({"2020-03-09": 575, "2020-03-30": 132}, 13)
    april = geoloc.export(db, since="2020-04-01")
    assert column(april) == about({"Chicago": 100, "Houston": 30})
    assert column(geoloc.export(db, per="month").query("period == '2020-04'")) == about(column(april), 15)
    assert column(geoloc.export(db, "region", until="2020-04-01"), "posts")["Texas"] == about(357)


def test_thin_periods_are_taken_together(study_of):
    days = {"2020-03-14": range(30)} | {
        f"2020-04-0{day}": range(22 + 8 * day, 31 + 8 * day) for day in (1, 2, 3)
    }
    posts = [post for day, users in days.items() for post in posts_of("Chicago", users, day=day)]
    table = geoloc.export(study_of({"Chicago": 60}, posts=posts), per="day")
    assert column(table, by="period") == about({"2020-03-14": 30, "other": 25})


def test_hours_and_dates_in_a_time_zone(study_of):
    posts = posts_of("Chicago", 40, day="2020-03-08T05:30Z") + posts_of(
        "Chicago", range(40, 99), day="2020-03-08T08:30Z"
    )
    db, zone = study_of({"Chicago": 99}, posts=posts), {"time_zone": "america/chicago"}
    hours = column(geoloc.export(db, per="hour", **zone), by="period")
    assert hours == about({"2020-03-07T23:00": 40, "2020-03-08T03:00": 59})  # Summer time began between.
    assert column(geoloc.export(db, per="day"), by="period") == about({"2020-03-08": 99})
    assert column(geoloc.export(db, since="2020-03-08", **zone)) == about({"Chicago": 59})
    assert column(geoloc.export(db, since="2020-03-08T00:00Z", **zone)) == about({"Chicago": 99})


def test_each_term_has_rows_of_its_own(db):
    table = geoloc.export(db, terms=["flu", "hello"], each_term=True).query("name == 'Chicago'")
    assert column(table, "user_share", by="group") == about({"flu": 0.5, "hello": 1}, 0.08)
    assert table["total_users"].nunique() == 1


def test_the_place_of_a_post(db):
    assert column(geoloc.export(db, place_of="post")) == about({"Denver": 132})
    assert column(geoloc.export(db, "state", place_of="post", users=named("Houston", 50))) == about(
        {"Colorado": 30}
    )


def test_locals_and_others(db):
    assert column(geoloc.export(db, place_of="post", home_within="Illinois")) == about({"Denver": 100})
    assert column(geoloc.export(db, place_of="post", home_outside="US-IL")) == about({"Denver": 32})
    others = geoloc.export(db, "state", within="US", home_outside=["Illinois", "Harris County, TX"])
    assert column(others.query("not pooled")) == about({"Texas": 57})


def test_the_places_that_posts_name(study_of):
    posts = posts_of("Chicago", 60, "Flooding in Houston, Texas and in Austin, Texas tonight")
    posts += posts_of("Chicago", range(30, 90), "Evacuations in Harris County, Texas")
    posts += posts_of("Houston", 40, "Pray for Texas")
    db = study_of({"Chicago": 90, "Houston": 40}, posts=posts)

    def users(by, **options):
        return column(geoloc.export(db, by, place_of="mention", **options))

    assert users("town") == about({"Houston": 60, "Austin": 60}, 13)
    assert users("county") == about({"Harris County": 90, "Travis County": 60}, 13)
    assert users("county", terms="evacuations", within="Harris County, TX") == about({"Harris County": 60})
    assert users("state", home_within="Texas") == about({"Texas": 40})
    texas = geoloc.export(db, "state", place_of="mention")
    assert texas[["users", "posts"]].to_numpy()[0] == about([130, 160], 15)


def test_ones_own_populations(db, tmp_path):
    (file := tmp_path / "people.csv").write_text('Name;FIPS;Population\nHarris;48201;"1,000"\nX;6037;5\n')
    table = geoloc.export(db, "county", population=file).set_index("name")
    assert table["population"].dropna().to_dict() == {"Harris County": 1000}
    assert table["users_per_100k"]["Harris County"] == 100 * table["users"]["Harris County"]
    states = pd.DataFrame({"code": ["us-il", "US-TX"], "population": [10, 20]})
    assert geoloc.export(db, "state", population=states)["population"][:2].tolist() == [20, 10]
    for codes, cause in {("IL", "TX"): "such as US-TX", ("US-TX", "US-TX"): "several populations"}.items():
        with pytest.raises(InputError, match=cause):
            geoloc.export(db, "state", population=states.assign(code=codes))


def test_one_traveller_does_not_fill_a_pool(tmp_path):
    def sent_from(place, users):
        lat, lon = POINTS[place]
        return posts_of("Chicago", users, f"had a long day at work in {place}", lat=lat, lon=lon)

    posts = [
        *sent_from("Denver", 30),
        *(post for town in POINTS if town != "Denver" for post in sent_from(town, 9)),
    ]
    table = geoloc.export(make_study(tmp_path / "s.db", {"Chicago": 30}, posts=posts), place_of="post")
    assert table["name"].tolist() == ["Denver"]


@pytest.mark.parametrize("area", ["Texas", "tx", "US.TX", "US-TX", "Texas, USA"])
def test_within_a_state(db, area):
    assert column(geoloc.export(db, "county", within=area), by="county") == about({"48201": 300, "48453": 50})


def test_within_other_areas(db):
    assert geoloc.export(db, "state", within="Harris County, TX")["population"].isna().all()
    assert geoloc.export(db, "metro", within="TX")["population"].notna().all()
    assert geoloc.export(db, within=["Travis County, TX", "16980"])["name"].tolist() == ["Chicago", "Austin"]
    assert geoloc.export(db, within="Illinois", min_confidence=0.5)["name"].tolist() == ["Chicago"]
    for area, cause in {"Georgia": "US.GA", "CA": "Canada", "Narnia": "is no country"}.items():
        with pytest.raises(UsageError, match=cause):
            geoloc.export(db, within=area)


def alike(table, other):
    """Up to the noise."""
    figures = ["users", "posts", "total_users", "total_posts"]
    return np.allclose(*(each[figures][:1].astype(float) for each in (table, other)), atol=20)


def test_labels_of_posts_give_what_the_term_gives(db, tmp_path):
    posts = pd.read_csv(db.with_name("posts.csv"))
    posts["Topic"] = np.where(posts["text"].str.contains("Flu"), "Flu", "other")
    posts.to_csv(tmp_path / "coded.csv", sep=";", index=False)
    by_term = geoloc.export(db, terms="flu")
    assert alike(geoloc.export(db, labels=tmp_path / "coded.csv", where="topic = flu"), by_term)
    # A list of the matches alone leaves the other posts as not matching.
    matches = posts.query("Topic == 'Flu'")
    assert alike(geoloc.export(db, labels=matches, where={"Topic": "flu"}, only_matches=True), by_term)


def test_labels_join_by_the_ids_that_the_study_gave(tmp_path):
    posts = posts_of("Chicago", 40, "flu") + posts_of("Chicago", 100)
    db = make_study(tmp_path / "s.db", {"Chicago": 100}, posts=posts)
    by_term = geoloc.export(db, terms="flu")
    with_ids = query(db, "SELECT post_id AS id, text AS topic FROM posts")
    assert alike(geoloc.export(db, labels=with_ids, where="topic=flu"), by_term)
    assert alike(geoloc.export(db, labels=pd.DataFrame(posts), where="text=flu"), by_term)
    # With only user ids, each user's posts match in the same share as their rows.
    by_user = pd.DataFrame(posts).drop(columns="created_at").rename(columns={"text": "topic"})
    assert alike(geoloc.export(db, labels=by_user, where="topic=flu"), by_term)
    with pytest.raises(InputError, match="differ from row to row"):
        geoloc.export(db, labels=by_user, where="topic=flu", per="month")
    with pytest.raises(InputError, match="None of the ids"):
        geoloc.export(db, labels=pd.DataFrame({"id": ["1", "2"], "a": ["x", "y"]}), where="a=x")


@pytest.mark.parametrize("post_id", [{}, {"post_id": "Nr"}])
def test_the_loaded_table_labels_its_own_posts_period_by_period(tmp_path, post_id):
    posts = posts_of("Chicago", 60, "a", "2020-01-05", Thema="flu") + posts_of(
        "Chicago", 60, "b", "2020-02-05", Thema="-"
    )
    table = pd.DataFrame(posts).rename(columns={"user_id": "Wer"}).rename_axis("Nr")
    table.to_csv(tmp_path / "a.csv", index=bool(post_id))
    geoloc.load(tmp_path / "a.csv", db=tmp_path / "s.db", fields={"user_id": "Wer", **post_id}, workers=1)
    db = make_study(tmp_path / "s.db", {"Chicago": 60})
    table = geoloc.export(db, labels=tmp_path / "a.csv", where="Thema=flu", per="month")
    for share in ("user_share", "post_share"):
        assert table[share].tolist() == about([1, 0], 0.15)
        assert (table[f"{share}_high"] - table[f"{share}_low"]).max() < 0.3


def test_labels_of_users_are_shares_of_those_who_have_one(db):
    ids = named("Houston", 200)
    labels = pd.DataFrame({"user_id": ids, "sick": [1.0] * 50 + [0.0] * 50 + [None] * 100})
    table = geoloc.export(db, labels=labels, where="sick=TRUE")
    assert table[["users", "total_users", "posts", "total_posts"]].iloc[0].tolist() == about(
        [50, 100, 80, 130], 15
    )
    for where, cause in {"sic=1": "did you mean sick", "sick=2": "commonest values"}.items():
        with pytest.raises(InputError, match=cause):
            geoloc.export(db, labels=labels, where=where)


def test_own_areas(db, tmp_path):
    def square(code, place, **more):
        lat, lon = POINTS[place]
        shape = shapely.geometry.mapping(shapely.box(lon - 1, lat - 1, lon + 1, lat + 1))
        return {"type": "Feature", "geometry": shape, "properties": {"district": code, **more}}

    features = [square("007", "Austin", population=1000), square("8", "Chicago"), square("9", "Marfa")]
    (tmp_path / "own.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    for options in ({}, {"min_confidence": 0.9}):
        table = geoloc.export(db, areas=tmp_path / "own.geojson", area_id="district", **options)
        assert column(table, by="district") == about({"8": 200, "007": 50})
        assert table["users_per_100k"][1] == 100 * table["users"][1]


@pytest.fixture(scope="module")
def estimated(tmp_path_factory):
    groups = {"torn": 100, "sure": 40, "unrated": 30, "brand": 20, "hidden": 20, "Jersey": 50}
    ids = [user for group, users in groups.items() for user in named(group, users)]
    profiles = {
        "user_id": ids,
        "protected": [user.startswith("hidden") for user in ids],
        "location": ["New Jersey" if user.startswith(("Jersey", "hidden")) else "" for user in ids],
    }
    homes = {"Chicago": 300, "Denver": 540, "Birmingham": 190, "Oslo": 30}
    db = make_study(tmp_path_factory.mktemp("estimated") / "study.db", homes, profiles=profiles)
    torn = {("Chicago", Reach.TOWN): 0.4, ("Denver", Reach.TOWN): 0.35, ("Birmingham", Reach.TOWN): 0.25}
    add_estimates(db, named("torn", 100), "Chicago", 0.4, torn)
    add_estimates(
        db, named("sure", 40), "Denver", 0.9, {("Denver", Reach.TOWN): 0.9, ("Oslo", Reach.TOWN): 0.1}
    )
    add_estimates(db, named("unrated", 30), "Boise")
    add_estimates(db, named("brand", 20), "Boise", 0.9, no_single_place=True)
    add_estimates(db, named("hidden", 20), "Boise", 0.9)
    return db


def test_users_count_by_their_chances(estimated):
    table = geoloc.export(estimated, "region").set_index("name")
    truth = {"Illinois": 340, "Colorado": 611, "Alabama": 215, "Idaho": 30, "New Jersey": 46}
    assert table["users"][list(truth)].tolist() == about(list(truth.values()), 18)
    assert table["users"].sum() == about(1280, 20)
    widths = table["users_high"] - table["users_low"]
    assert widths["Illinois"] > 2 * widths["Idaho"]


@pytest.mark.parametrize("by", ["town", "county", "metro", "region", "country"])
def test_whole_users_agree_with_user_places(estimated, by):
    name = {"town": "geonames_id", "region": "admin1"}.get(by, by)
    places = query(estimated, f"SELECT {name} AS area FROM user_places WHERE {by}_confidence >= 0.5")
    table = geoloc.export(estimated, by, min_confidence=0.5)
    assert column(table, by=name) == about(places["area"].value_counts().to_dict())


def test_the_threshold_decides_who_counts_whole(estimated):
    def users(least):
        counts = column(geoloc.export(estimated, min_confidence=least))
        return [counts.get(place, 0) for place in ("Chicago", "Denver", "Boise")]

    assert users(0.95) == about([300, 540, 0])
    assert users(0.4) == about([400, 580, 0])
    assert users(0) == about([400, 580, 30])


def test_chances_add_up_to_one_and_to_the_counts(estimated, cli, tmp_path):
    assert cli("chances", "--db", estimated, "--by", "state", "--out", tmp_path / "c.csv").code == 0
    assert (tmp_path / "c.csv").stat().st_mode & 0o077 == 0
    table = pd.read_csv(tmp_path / "c.csv")
    totals = table.groupby("user_id")["chance"].sum()
    assert totals.to_numpy() == pytest.approx(1, abs=1e-3)
    assert not totals.index.str.startswith("hidden").any()
    assert table.query("user_id == 'brand0'")["name"].isna().tolist() == [True]
    assert set(table.query("user_id == 'torn0'")["iso_code"]) == {"US-IL", "US-CO", "US-AL"}
    counts = column(geoloc.export(estimated, "state").query("not pooled"))
    assert table.groupby("name")["chance"].sum()[list(counts)].to_dict() == about(counts)
    assert set(geoloc.chances(estimated, users=["Oslo0", "sure1"])["user_id"]) == {"Oslo0", "sure1"}


def test_a_table_says_what_share_is_not_located(study_of):
    db = study_of({"Chicago": 300}, posts=posts_of("Chicago", 300) + posts_of("silent", 100, "hi @x @y"))
    for options in ({}, {"per": "day"}, {"min_confidence": 0.5}):
        assert geoloc.export(db, **options)["not_located_share"].tolist() == about([0.25], 0.025)


@pytest.mark.parametrize("homes", [{}, {"Chicago": 200}])
def test_groups_that_state_a_place_are_counted_there(study_of, homes):
    towns = {"Oslo": "Oslo, Norway", "Madrid": "Madrid, Spain", "Windhoek": "Windhoek", "Paris": "Paris"}
    posts = [post for name, text in towns.items() for post in posts_of(name, 300, location=text)]
    posts += posts_of("Texas", 300, location="Texas") + posts_of("silent", 300, "x")
    db = study_of(homes, posts=posts)
    geoloc.predict(db)
    for by, per in (("country", None), ("county", None), ("town", None), ("region", None), ("region", "day")):
        table = geoloc.export(db, by, per=per).query("not pooled")
        assert table.query("country != 'US'")["users"].tolist() == about([300] * 4, 10), by
        assert table["not_located_share"][0] > 0.13
    assert table.query("name == 'Texas'")["users"].tolist() == about([300], 10)


def test_a_study_with_no_evidence_gives_no_row(study_of):
    db = study_of({}, posts=posts_of("somebody", 200, "so it goes"))
    with suppress(NotEnoughDataError):
        geoloc.predict(db)
    with pytest.raises(NotEnoughDataError, match="users are located"):
        geoloc.export(db, "country")


def test_export_refuses_once_loading_has_cleared_the_estimates(study_of):
    db = study_of({"Chicago": 40}, profiles={"user_id": named("near", 40), "location": "Peoria, IL"})
    geoloc.predict(db, "majority")
    assert geoloc.export(db)["users"].sum() == about(80)
    geoloc.load(db=db, profiles=pd.DataFrame({"user_id": ["new"], "location": "Oslo"}), workers=1)
    for command in (geoloc.export, geoloc.chances):
        with pytest.raises(NotEnoughDataError, match="run `geoloc predict` again"):
            command(db)
    geoloc.predict(db, "majority")
    assert geoloc.export(db)["users"].sum() == about(81)


def test_files_hold_the_same_counts_and_no_ids(db, cli, tmp_path):
    for name in ("out.csv", "out.parquet", "out.geojson", "again.geojson", "out.svg"):
        assert cli("export", "--db", db, "--by", "county", "--out", tmp_path / name).code == 0
        assert b"Chicago0" not in (tmp_path / name).read_bytes()
    assert (tmp_path / "out.geojson").read_bytes() == (tmp_path / "again.geojson").read_bytes()
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert shapely.geometry.shape(features[0]["geometry"]).contains(shapely.Point(POINTS["Houston"][::-1]))
    assert features[-1]["geometry"] is None
    users = [feature["properties"]["users"] for feature in features]
    assert users == pd.read_parquet(tmp_path / "out.parquet")["users"].tolist()
    assert cli("export", "--db", db, "--by", "county").out == (tmp_path / "out.csv").read_text()


def test_no_input_is_overwritten(db, tmp_path):
    listed = tmp_path / "users.csv"
    listed.write_text("user_id,label\n" + "".join(f"{user},1\n" for user in named("Chicago", 50)))
    loaded = db.with_name("posts.csv")
    for out, options in (
        (loaded, {}),
        (listed, {"users": listed}),
        (listed, {"labels": listed, "where": "label=1"}),
    ):
        before = out.read_bytes()
        with pytest.raises(UsageError, match="is an input"):
            geoloc.export(db, out=out, **options)
        assert out.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["--min-users", 9], 2, "at least 10 users"),
        (["--min-users", 1000], 1, "Fewer than about 1000 users are located"),
        (["--min-confidence", 50], 2, "from 0 to 1"),
        (["--term", "measles"], 1, "used the term"),
        (["--since", "2021-01-01"], 1, "have posts"),
        (["--since", "soon"], 2, "is not a date"),
        (["--within", "Japan"], 1, "in these areas"),
        (["--where", "a=b"], 2, "go together"),
        (["--mean", "score"], 2, "go together"),
        (["--each-term"], 2, "goes with --term"),
        (["--only-matches"], 2, "goes with --labels"),
        (["--time-zone", "Mars"], 2, "is no time zone"),
        (["--area-id", "code"], 2, "go together"),
        (["--show", "users"], 2, "is for a map"),
        (["--place-of", "post", "--min-confidence", 0.5], 2, "about homes"),
    ],
)
def test_refusals(db, cli, tmp_path, arguments, code, cause):
    outcome = cli("export", "--db", db, "--out", tmp_path / "out.csv", *arguments)
    assert (outcome.code, cause in " ".join(outcome.err.split())) == (code, True)
    assert not (tmp_path / "out.csv").exists()
