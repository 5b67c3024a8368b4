import pytest

from benchmarks.geocoder_accuracy import (
    OWN_LABELS,
    bio_agreement,
    cheng_shares,
    judge,
    location_agreement,
    precision_and_recall,
    round_trips,
    tag_shares,
    tagged_authors,
)
from benchmarks.mentions import scores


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


def test_confidence_foretells_how_often_a_profile_is_near_its_authors_post(shared):
    authors = tagged_authors([shared / "data" / "world-2020" / "posts.jsonl.gz"])
    locations, bios = location_agreement(authors), bio_agreement(authors)
    # People travel, so even the surest strings are near only four times in five.
    assert locations.near.iloc[-1] > 0.78
    assert locations.stated.between(locations.near, locations.near / locations.near.iloc[-1]).all()
    assert bios.near.is_monotonic_increasing
    assert bios.near.iloc[-1] > 0.5
    assert tag_shares(authors)[0] > 0.88


def test_the_places_that_disaster_posts_name(shared):
    assert scores(sorted((shared / "data" / "disasters").glob("*.jsonl")))[2] >= 0.9
