"""Floors under the headline accuracies."""

import geoloc
from tests.studies import query


def test_brightkite(shared, tmp_path):
    """To be quick it tests a fifth of the users, and so allows for noise."""
    data, db = shared / "data" / "brightkite", tmp_path / "b.db"
    geoloc.load(db=db, homes=data / "homes.tsv", edges=data / "edges.txt.gz", workers=1)
    fifth = query(db, "SELECT user_id FROM homes ORDER BY 1").user_id[::5]
    scores = geoloc.estimate(db, ["facebook", "friendly", "hybrid"], test_users=fifth)
    common = {name: row["acc_25mi"] for name, row in scores.attrs["evaluation"]["common"].items()}
    assert common["facebook"] >= 0.51
    assert common["friendly"] >= max(0.525, common["facebook"] + 0.015)
    assert common["hybrid"] >= 0.575
    assert scores.aed_80["friendly"] < scores.aed_80["facebook"]
    assert scores.coverage["friendly"] == scores.coverage["facebook"] > 0.82
    assert scores.calibration_error["hybrid"] <= 0.03


def test_geotext(shared, tmp_path):
    data, db = shared / "data" / "geotext", tmp_path / "g.db"
    geoloc.load(db=db, geotext=data / "user_info.dev.gz", homes=data / "homes-without-text.tsv", workers=1)
    scores = geoloc.estimate(
        db, ["words-lattice", "hybrid"], test_users=data / "users-with-text.txt", folds=5
    )
    assert scores.acc_100mi_all["words-lattice"] >= scores.acc_100mi_all["majority"] + 0.02
    assert scores.acc_100mi_all["hybrid"] >= 0.59
    assert scores.acc_25mi_all["hybrid"] >= 0.49
    assert scores.calibration_error["hybrid"] <= 0.03
