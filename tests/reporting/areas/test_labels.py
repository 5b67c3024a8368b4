import logging

import numpy as np
import pandas as pd
import pytest

import geoloc
from geoloc.errors import InputError
from tests.placed import make_study, named, posts_of

HOMES = {"Chicago": 1000, "Houston": 500}
IDS = named("Chicago", 1000)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    posts = [
        post | {"post_id": f"p{post['user_id']}"} for town in HOMES for post in posts_of(town, HOMES[town])
    ]
    return make_study(tmp_path_factory.mktemp("labels") / "study.db", HOMES, posts=posts)


def in_turn(**columns):
    """Chicago's users, who take the values in turn."""
    return pd.DataFrame(
        {"user_id": IDS} | {name: np.resize(values, len(IDS)) for name, values in columns.items()}
    )


@pytest.mark.parametrize(
    ("columns", "where"),
    [
        ({"market": ["EU", "NA", "NA", "NA", "AS"]}, "market=eu"),
        ({"market": ["NA", "EU", "EU", "AS", "AS"]}, "market=NA"),
        ({"sick": ["1", "0", "0", "0", "0.0", "NA", "NA", ""]}, "sick=TRUE"),
        ({"sick": ["Yes", "no", "no", "no", "no", "NA", "n/a", ""]}, "sick=yes"),
        ({"relevant": ["yes", "yes", "no", "no", "no"], "topic": ["flu", "cold", "", "", ""]},
         ["relevant=yes", "topic=flu"]),
        ({"code": ["1.1", "1.10", "1.10", "1.2", "2"]}, "code=1.1"),
        ({"code": ["01", "1", "1", "2", "2"]}, "code=01"),
    ],
)  # fmt: skip
def test_a_true_share_of_a_fifth(db, tmp_path, columns, where):
    in_turn(**columns).to_csv(tmp_path / "labels.csv", index=False)
    table = geoloc.export(db, labels=tmp_path / "labels.csv", where=where)
    assert table["user_share"].tolist() == pytest.approx([0.2], abs=0.02)


def test_whether_a_table_lists_only_the_matches_is_the_users_choice(db, caplog):
    labels = in_turn(sick=[1])[:200]
    assert geoloc.export(db, labels=labels, where="sick=1")["user_share"][0] > 0.95
    assert "--only-matches" in caplog.text
    table = geoloc.export(db, labels=labels, where="sick=1", only_matches=True)
    assert table["user_share"].tolist() == pytest.approx([0.2, 0], abs=0.02)


def test_users_with_no_posts_count_in_a_list_of_matches(study_of):
    table = geoloc.export(study_of(HOMES), labels=in_turn(sick=[1])[:200], where="sick=1", only_matches=True)
    assert table["total_users"].tolist() == pytest.approx([1000, 500], abs=9)


def test_the_summary_counts_each_value_and_the_rows_left_out(db, caplog):
    with caplog.at_level(logging.INFO, "geoloc"):
        geoloc.export(db, labels=in_turn(topic=["flu", "Flu", "flu", "NA", ""]), where="topic=flu")
    for words in ("600 'flu', 200 'NA'; 200 have no label", "800 rows", "200 are left out", "at most 1 post"):
        assert words in caplog.text


def test_a_mean_is_over_users_and_holds_back_an_outlier(db, tmp_path):
    labels = pd.concat(
        [in_turn(score=["-0,5", "1,5", "NA", "2"]), in_turn(score=["900"])[:1], in_turn(score=["2"])[3::4]]
    )
    labels.to_csv(tmp_path / "labels.csv", sep=";", index=False)
    [row] = geoloc.export(db, labels=tmp_path / "labels.csv", mean="Score").itertuples()
    assert (row.users, row.mean) == (pytest.approx(750, abs=9), pytest.approx(1, abs=0.035))
    assert row.mean_high - row.mean_low == pytest.approx(2 * 1.96 * 1.08 / np.sqrt(750), rel=0.15)
    with pytest.raises(InputError, match=r"needs numbers, but score .* has 'high'"):
        geoloc.export(db, labels=in_turn(score=["1", "high"]), mean="score")
    with pytest.raises(InputError, match="thousands or decimals"):
        geoloc.export(db, labels=in_turn(score=["12", "1,234"]), mean="score")


def test_the_shares_of_groups_add_up_and_a_rare_value_is_not_named(db):
    labels = in_turn(airline=["United", "united", "Delta", "United", "Virgin"])
    labels.loc[:29, "airline"] = named("@someone", 30)
    twice = pd.DataFrame(
        {"user_id": named("Houston", 500) * 2, "airline": np.repeat(["Delta", "Virgin"], 500)}
    )
    one_fan = pd.DataFrame({"user_id": ["Houston0"] * 50, "airline": "@me"})
    table = geoloc.export(db, labels=pd.concat([labels, twice, one_fan]), group="airline")
    shares = table.pivot(index="name", columns="group", values="user_share")[
        ["United", "Delta", "Virgin", "other"]
    ]
    assert shares.to_numpy() == pytest.approx(
        np.array([[0.58, 0.19, 0.19, 0.03], [0, 0.5, 0.5, 0]]), abs=0.03
    )
    sums = table.groupby("name")[["user_share", "post_share", "user_share_smoothed"]].sum()
    assert len(table) == 8
    assert sums.to_numpy() == pytest.approx(1, abs=0.002)


def test_means_by_group_of_the_rows_that_are_chosen(db):
    labels = in_turn(airline=["a", "b", "a", "b"], score=[1, 4, 1, 1], spam=[0, 0, 0, 1])
    labels = labels.assign(post_id="p" + labels.pop("user_id"))
    table = geoloc.export(db, labels=labels, group="airline", mean="score", where="spam=0", per="day")
    assert table["group"].tolist() == ["a", "b"]
    assert table["mean"].tolist() == pytest.approx([1, 4], abs=0.1)
    assert table["users"].tolist() == pytest.approx([500, 250], abs=9)
