"""Floors under the accuracy in docs/accuracy.md."""

import geoloc


def test_brightkite(shared, tmp_path):
    data, db = shared / "data" / "brightkite", tmp_path / "b.db"
    geoloc.load(db=db, homes=data / "homes.tsv", edges=data / "edges.txt.gz")
    scores = geoloc.estimate(db, ["facebook", "friendly"])
    facebook, friendly = scores.loc["facebook"], scores.loc["friendly"]
    assert facebook.acc_25mi >= 0.51
    assert friendly.acc_25mi >= facebook.acc_25mi + 0.015
    assert friendly.aed_80 < facebook.aed_80
    assert friendly.coverage == facebook.coverage > 0.83


def test_geotext(shared, tmp_path):
    data, db = shared / "data" / "geotext", tmp_path / "g.db"
    geoloc.load(db=db, geotext=data / "user_info.dev.gz", homes=data / "homes-without-text.tsv")
    scores = geoloc.estimate(
        db, ["words-lattice", "hybrid"], test_users=data / "users-with-text.txt", folds=5
    )
    assert scores.acc_100mi_all["words-lattice"] >= scores.acc_100mi_all["majority"] + 0.02
    assert scores.acc_100mi_all["hybrid"] >= 0.59
    assert scores.acc_25mi_all["hybrid"] >= 0.49
    assert scores.calibration_error["hybrid"] <= 0.04
