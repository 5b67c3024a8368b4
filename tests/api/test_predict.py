import shutil

import pandas as pd
import pytest

import geoloc
from geoloc.api.method_options import MethodOptions
from geoloc.estimators.registry import by_name
from geoloc.places.gazetteer import gazetteer
from geoloc.study.estimates import stored_predictions
from geoloc.study.file import open_study
from tests.studies import query

pytestmark = pytest.mark.usefixtures("brief_training")

COLUMNS = ["user_id", "name", "geonames_id", "country", "iso_code", "admin1", "lat", "lon"]
COLUMNS += ["method", "confidence"]
READERS = {
    "csv": pd.read_csv,
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
}


@pytest.mark.parametrize("suffix", READERS)
def test_the_file_and_the_table_hold_the_same_estimates(cli, db, tmp_path, suffix):
    assert cli("predict", "--db", db, "--method", "friendly", "--out", tmp_path / f"x.{suffix}").code == 0
    written, stored = READERS[suffix](tmp_path / f"x.{suffix}"), query(db, "SELECT * FROM estimates")
    assert list(written)[: len(COLUMNS)] == COLUMNS
    assert len(written) > 500
    assert written.geonames_id.tolist() == stored.geonames_id.tolist()
    assert written.confidence.isna().all()


def test_privacy_an_estimate_is_a_town_and_only_of_a_public_account_without_a_home(db, predicted):
    rows = predicted[1]
    places = gazetteer()
    towns = places.find(rows.geonames_id.to_numpy())
    assert (rows.lat == places.lat[towns]).all() and (rows.lon == places.lon[towns]).all()
    on_three_days = """homes JOIN posts USING (user_id)
        WHERE abs(posts.lat - homes.lat) + abs(posts.lon - homes.lon) < 0.5
        GROUP BY 1 HAVING count(DISTINCT date(created_at)) >= 3"""
    for barred in ("users WHERE protected", on_three_days):
        ids = query(db, f"SELECT user_id FROM {barred}").user_id
        assert len(ids) and not rows.user_id.isin(ids).any()
    assert rows.confidence.between(0, 1).all() and (rows.confidence_100mi >= rows.confidence).all()
    movers = query(db, "SELECT user_id FROM dropped_users WHERE reason = 'mover'").user_id
    assert rows.no_single_place[rows.user_id.isin(movers)].tolist() == [True] * len(movers) != []

    sure = geoloc.predict(db, min_confidence=0.9)
    assert sure.user_id.tolist() == rows.user_id[rows.confidence >= 0.9].tolist() != rows.user_id.tolist()


def test_privacy_the_words_of_protected_accounts_are_not_read(tmp_path):
    users = pd.DataFrame({"user_id": [f"u{n}" for n in range(120)]})
    homes = users.assign(lat=[41.9, 39.7, 25.8] * 40, lon=[-87.6, -105.0, -80.2] * 40)
    posts = users.assign(text=["the cubs", "the broncos", "the dolphins"] * 40)
    geoloc.load(
        db=tmp_path / "s.db",
        homes=homes,
        posts=posts,
        profiles=users.assign(protected=[True, False, False] * 40),
    )
    geoloc.predict(tmp_path / "s.db", "words-local")
    assert set(query(tmp_path / "s.db", "SELECT word FROM local_words").word) == {"broncos", "dolphins"}


def test_users_with_a_profile_for_a_home_still_get_a_row(db):
    geoloc.load(db=db, home_source="profiles")
    housed = query(db, "SELECT user_id FROM homes JOIN users USING (user_id) WHERE estimable").user_id
    rows = geoloc.predict(db, "medoid")
    assert housed.isin(rows.user_id).all()
    assert set(rows.method) == {"medoid", "profile"}


def test_only_listed_users_are_placed(db):
    ids = geoloc.predict(db, "majority").user_id[:3].tolist()
    assert geoloc.predict(db, "majority", users=[*ids, "nobody"]).user_id.tolist() == ids
    assert len(query(db, "SELECT * FROM estimates")) > 500
    with pytest.raises(geoloc.GeolocError, match="None of the 1 listed"):
        geoloc.predict(db, "majority", users=["nobody"])


@pytest.fixture(scope="module")
def predicted(world_db, tmp_path_factory):
    db = shutil.copy(world_db, tmp_path_factory.mktemp("predicted") / "study.db")
    return db, geoloc.predict(db)


def test_listed_users_get_the_answers_of_a_full_run(db, predicted):
    some = predicted[1][::9].reset_index(drop=True)
    pd.testing.assert_frame_equal(geoloc.predict(db, users=some.user_id), some)


def test_workers_and_parts_give_the_same_answers(db, predicted, monkeypatch):
    pd.testing.assert_frame_equal(geoloc.predict(db, workers=2), predicted[1])
    monkeypatch.setattr("geoloc.estimators.prediction.USERS_AT_ONCE", 300)
    assert geoloc.predict(db, return_rows=False).empty
    for view in ("estimates", "user_places"):
        sql = f"SELECT * FROM {view} ORDER BY user_id"
        pd.testing.assert_frame_equal(query(db, sql), query(predicted[0], sql))


def test_the_rows_agree_with_user_places(predicted):
    db, rows = predicted
    both = rows[~rows.no_single_place].merge(query(db, "SELECT * FROM user_places"), on="user_id")
    shown = both[both.town.notna()]
    assert len(shown) == ((rows.confidence >= 0.5) & ~rows.no_single_place).sum() > 100
    assert (shown.geonames_id_x == shown.geonames_id_y).all()
    assert (shown.confidence == shown.town_confidence).all()
    for level, column in (("region", "admin1"), ("country", "country")):
        same = both[both[f"{column}_x"] == both[f"{column}_y"]]
        assert len(same) >= len(shown)
        assert (same[f"{level}_confidence_x"] == same[f"{level}_confidence_y"]).all()


def test_a_profile_does_not_escape_the_minimum_confidence(db):
    geoloc.load(db=db, home_source="profiles")
    sure = geoloc.predict(db, min_confidence=0.8)
    places = query(db, "SELECT * FROM user_places")
    homes = query(db, "SELECT user_id FROM homes JOIN users USING (user_id) WHERE estimable").user_id
    assert 0 < homes.isin(sure.user_id).mean() < 1
    assert places.user_id.isin(sure.user_id).all() and (places.town_confidence >= 0.8).all()


def test_the_study_knows_which_runs_its_estimates_come_from(db):
    rows = geoloc.predict(db, "majority")
    geoloc.predict(db, "medoid", users=rows.user_id[:40])
    again = geoloc.predict(db, "friendly", users=rows.user_id[:40], parameters={"quantiles": 3})
    with open_study(db) as study:
        runs = stored_predictions(study)
    assert [(run.method, run.users) for run in runs] == [
        ("majority", len(rows) - 40),
        ("friendly", len(again)),
    ]
    assert runs[1].settings["quantiles"] == 3


def test_an_input_is_never_overwritten(cli, tmp_path):
    homes, link, db = tmp_path / "homes.csv", tmp_path / "link.csv", tmp_path / "s.db"
    homes.write_text("user_id,lat,lon\na,41.9,-87.6\n")
    link.symlink_to(homes)
    geoloc.load(db=db, homes=homes)
    before = db.read_bytes()
    for out in (homes, link, db):
        outcome = cli("predict", "--db", db, "--method", "majority", "--out", out)
        assert outcome.code == 2 and "is an input" in outcome.err
    assert homes.read_text().startswith("user_id,lat,lon") and db.read_bytes() == before


def test_a_confidence_cannot_be_required_of_a_method_that_has_none(db):
    with pytest.raises(geoloc.GeolocError, match="gives no confidence"):
        geoloc.predict(db, "medoid", min_confidence=0.5)


def test_pseudonyms_depend_on_the_key_which_reaches_no_file(cli, db, tmp_path, monkeypatch):
    monkeypatch.delenv("GEOLOC_PSEUDONYM_KEY", raising=False)
    assert cli("predict", "--db", db, "--pseudonymise").code == 2
    real = set(geoloc.predict(db, "medoid").user_id)
    names = []
    for key in ("the first long secret", "the first long secret", "the second long secret"):
        monkeypatch.setenv("GEOLOC_PSEUDONYM_KEY", key)
        names.append(set(geoloc.predict(db, "medoid", pseudonymise=True, out=tmp_path / "x.csv").user_id))
    assert len(names[0]) == len(real) and names[0] == names[1]
    assert not names[0] & (real | names[2])
    assert set(pd.read_csv(tmp_path / "x.csv").user_id) == names[2]
    assert not any(b"long secret" in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("methods", "every_post"), [(["hybrid", "friendly"], False), (["hybrid", "words-lattice"], True)]
)
def test_only_methods_that_allow_it_get_a_sample_of_long_timelines(methods, every_post):
    assert MethodOptions(by_name(methods), None, (), "homes", 0).every_post is every_post
