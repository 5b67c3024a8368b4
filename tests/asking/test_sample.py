import codecs
import stat

import pandas as pd
import pytest

import geoloc
from geoloc.errors import InputError, UsageError
from geoloc.reporting.sections.readers import coded_sample
from geoloc.study.file import open_study
from tests.asking.conftest import FIRST_ID, STATED, UNPLACED
from tests.studies import query


def test_a_sample_is_private_seeded_and_without_our_answers(cli, db, tmp_path):
    out = tmp_path / "sample.csv"
    assert cli("sample", "--db", db, "--out", out).code == 0
    sheet = pd.read_csv(out, dtype="str")
    assert list(sheet) == ["user_id", "location", "bio", "posts", "place"] and sheet["place"].isna().all()
    assert len(sheet) == STATED + UNPLACED and "a secret" not in out.read_text("utf-8")
    assert out.read_bytes().startswith(codecs.BOM_UTF8 + b"user_id,")
    assert cli("sample", "--db", db, "--out", out).code == 0
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    first, again, other = (geoloc.sample(db, size=9, seed=seed)["user_id"].tolist() for seed in (1, 1, 2))
    assert first == again != other
    unsure = geoloc.sample(db, unsure=True)["user_id"].map(int) - FIRST_ID
    assert sorted(unsure) == list(range(STATED, STATED + UNPLACED))


def coded(db, tmp_path):
    """Of 60 stated towns, 12 are coded in another country and 6 elsewhere in the same region."""
    geoloc.sample(db, tmp_path / "sample.csv")
    sheet = pd.read_csv(tmp_path / "sample.csv")  # As a spreadsheet does, this takes digits for numbers.
    sheet["place"] = sheet["location"]
    sheet.loc[sheet.index[sheet["location"] == "Leeds, England"][:12], "place"] = "München"
    sheet.loc[sheet.index[sheet["location"] == "Austin, TX"][:6], "place"] = "El Paso, Texas"
    sheet.loc[sheet.index[sheet["location"].isna()][:3], "place"] = ["Ohio", "zzyzzq", "?"]
    return sheet


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_planted_errors_come_back_within_their_interval(db, tmp_path, caplog, suffix):
    sheet, path = coded(db, tmp_path), tmp_path / f"coded{suffix}"
    if suffix == ".csv":
        sheet.to_csv(path, sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    else:
        sheet.to_excel(path, index=False)
    before = query(db, "select * from user_places")
    scores = geoloc.estimate(db, truth=path).set_index(["source", "level"])
    for level, users, errors in (("town", 60, 18), ("region", 61, 12), ("country", 61, 12)):
        score = scores.loc["all", level]
        assert (score.users, score.answered) == (users, 60)
        assert score.low < score.accuracy == pytest.approx(1 - errors / 60) and score.accuracy < score.high
    assert scores.loc["profile", "town"].high - scores.loc["profile", "town"].low == pytest.approx(
        0.23, abs=0.01
    )
    assert "1 coded place(s) are left out" in caplog.text and "zzyzzq" in caplog.text
    pd.testing.assert_frame_equal(query(db, "select * from user_places"), before)
    assert b"El Paso, Texas" not in db.read_bytes()


def test_the_report_shows_the_scores_until_the_places_change(cli, db, tmp_path):
    coded(db, tmp_path).to_csv(tmp_path / "coded.csv", index=False)
    assert "70.0%" in cli("estimate", "--db", db, "--truth", tmp_path / "coded.csv").out
    with open_study(db) as study:
        assert coded_sample(study).blocks[1].cells()[4][2][0] == "70%"
    geoloc.predict(db, "profile")
    with open_study(db) as study:
        assert coded_sample(study) is None


def test_a_coded_sheet_is_neither_overwritten_nor_its_own_test(db, tmp_path):
    path = tmp_path / "coded.csv"
    sheet = coded(db, tmp_path)
    for saved in (sheet.rename(columns={"place": "mine"}), sheet.assign(user_id=1), sheet):
        saved.to_csv(path, index=False)
        with pytest.raises(UsageError, match="filled in already"):
            geoloc.sample(db, path)
    geoloc.load(db=db, guesses=path)
    with pytest.raises(InputError, match="loaded as --guesses"):
        geoloc.estimate(db, truth=path)
