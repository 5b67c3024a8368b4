import pandas as pd
import pytest

import geoloc
from geoloc.places.gazetteer import gazetteer
from tests.studies import query

COLUMNS = ["user_id", "name", "geonames_id", "country", "admin1", "lat", "lon", "method", "confidence"]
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


def test_privacy_an_estimate_is_a_town_and_only_of_a_public_account_without_a_home(db):
    rows = geoloc.predict(db)
    places = gazetteer()
    towns = places.find(rows.geonames_id.to_numpy())
    assert (rows.lat == places.lat[towns]).all() and (rows.lon == places.lon[towns]).all()
    for barred in ("users WHERE protected", "homes"):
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
