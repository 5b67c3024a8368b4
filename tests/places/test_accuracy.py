import pytest

from benchmarks.geocoder_accuracy import OWN_LABELS, cheng_shares, judge, precision_and_recall, round_trips


def assert_accurate(path):
    precision, recall = precision_and_recall(judge(path))
    assert precision >= 0.95
    assert recall >= 0.92


def test_our_own_labelled_strings():
    assert_accurate(OWN_LABELS)


@pytest.mark.parametrize("name", ["real.jsonl", "world.jsonl"])
def test_other_labelled_strings(shared, name):
    assert_accurate(shared / "data" / "profile-strings" / name)


def test_towns_come_back_from_their_own_names():
    assert min(round_trips()) >= 0.98


def test_chengs_users_get_a_city_unless_they_name_only_a_state_or_country(shared):
    path = shared / "data" / "profile-strings" / "cheng-2010.tsv"
    city, wider = cheng_shares(path)
    assert city >= 0.975
    assert city + wider >= 0.998
