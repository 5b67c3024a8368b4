import shutil

import numpy as np
import pandas as pd
import pytest

import geoloc
from geoloc.errors import InputError
from geoloc.study.file import open_study
from geoloc.study.guesses import stored_guesses
from tests.studies import query

POSTS = pd.DataFrame({"user_id": ["1", "2", "3"], "text": "hello", "location": ["Austin, TX", "", ""]})


@pytest.fixture(scope="module")
def predicted(tmp_path_factory):
    path = tmp_path_factory.mktemp("guesses") / "study.db"
    geoloc.load(POSTS, db=path)
    geoloc.predict(path, "profile")
    return path


@pytest.fixture
def db(predicted, tmp_path):
    return shutil.copy(predicted, tmp_path / "study.db")


def guesses(*rows):
    return pd.DataFrame(rows, columns=["user_id", "place", "confidence"], dtype="str")


def stored(db):
    with open_study(db) as study:
        return stored_guesses(study)


def test_a_spreadsheets_guesses_are_stored_and_a_later_one_wins(cli, db, tmp_path):
    (tmp_path / "g.csv").write_text("User ID;Place;Confidence\n2;Ohio;0,4\n3;Leeds;\n1;;\n9;Oslo;80%\n")
    assert (
        "1 user(s) in the guesses are not in the study"
        in cli("etl", "--db", db, "--guesses", tmp_path / "g.csv").err
    )
    np.testing.assert_equal(stored(db), ([2, 3], ["Ohio", "Leeds"], [0.4, np.nan], [0, 0], [0, 0]))
    geoloc.load(db=db, guesses=guesses(["3", "York", "80%"]))
    np.testing.assert_equal(stored(db)[1:3], (["Ohio", "York"], [0.4, 0.8]))


def test_a_guess_that_names_no_place_is_warned_of(db, caplog):
    geoloc.load(db=db, guesses=guesses(["2", "Ohio", ""], ["3", "no idea at all", ""]))
    assert "1 of the guesses name no known place and will not count, such as 'no idea at all'" in caplog.text


def test_only_new_guesses_clear_the_estimates(db):
    geoloc.load(db=db, guesses=guesses(["2", "Ohio", ""]))
    assert query(db, "select * from estimates").empty
    assert "Austin" in query(db, "select town from user_places")["town"].tolist()
    geoloc.predict(db, "profile")
    geoloc.load(db=db, guesses=guesses(["2", "Ohio", ""]))
    assert not query(db, "select * from estimates").empty


def test_forget_reaches_guesses_and_they_do_not_come_back(db):
    table = guesses(["2", "Zanesville", ""], ["3", "Leeds", ""])
    geoloc.load(db=db, guesses=table)
    geoloc.forget(db, ["2"])
    geoloc.load(POSTS, db=db, guesses=table)
    assert query(db, "select user_id from guesses")["user_id"].tolist() == ["3"]
    assert b"Zanesville" not in db.read_bytes()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["2", "Ohio", "80"]], "from 0 to 1"),
        ([["2", "Ohio", "high"]], "from 0 to 1"),
        ([["2", "Ohio", ""], ["2", "Iowa", ""]], "two different places"),
        ([["2", "", ""]], "No row"),
        ([["9", "Ohio", ""]], "none of the users"),
    ],
)
def test_bad_guesses_are_refused(db, rows, message):
    with pytest.raises(InputError, match=message):
        geoloc.load(db=db, guesses=guesses(*rows))
    assert not query(db, "select * from estimates").empty
