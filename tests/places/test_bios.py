import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoloc.places.bios import stated_location


@pytest.mark.parametrize(
    ("bio", "location"),
    [
        ("Writer. 📍 St. Louis, MO | she/her", "St. Louis, MO"),
        ("📍Berlin\nPhotos and cats", "Berlin"),
        ("Historian based in Leeds, UK. Views my own.", "Leeds, UK"),
        ("Living in Oslo with two dogs", "Oslo"),
        ("Location: Washington, D.C. • opinions mine", "Washington, D.C."),
        ("A Chicago-based illustrator", "Chicago"),
        ("Brooklyn-based, Texas-born", "Brooklyn"),
        ("Evidence-based policy. Living in Ghent.", "Ghent"),
        ("Jornalista, moro em São Paulo", "São Paulo"),
        ("Wohnort: Köln", "Köln"),
        ("猫が好き。札幌在住。", "札幌"),
        ("she/her | NYC | cats", "NYC"),
        ("Nurse. Runner. Austin, TX.", "Austin, TX"),
        ("poeta • São Paulo • ela/dela", "São Paulo"),
        ("Jane Doe, MD | runner", None),
        ("Jazz | Reading | Cats", None),
        ("Boston → Denver", "Denver"),
        ("Next trip ✈️ Rome for a week", None),
        ("A bakery located in Valdosta, Ga", "Valdosta, Ga"),
        ("📍 Scotsdale, AZ", "Scotsdale, AZ"),
        ("Living in Peru, IN. Go Tigers", "Peru, IN"),
        ("Based in Leeds, where it always rains", "Leeds"),
        ("Seattle, WA 📍", "Seattle, WA"),
        ("Dad | Liverpool fan | beer", None),
        ("I study the history of Paris and Rome", None),
        ("Formerly based in Boston", None),
        ("I'd love to live in Tokyo", None),
        ("Helping refugees living in Jordan", None),
        ("Reporting on people who live in Gaza", None),
        ("📍 https://example.org/map", None),
        ("", None),
    ],
)
def test_only_a_marked_place_counts(bio, location):
    assert stated_location(bio) == location


def test_a_field_named_as_a_location_comes_before_the_bio():
    fields = [("Home", "https://example.org"), ("Favourite city", "Rome"), ("📍 Location", " Lyon ")]
    assert stated_location("Based in Paris", fields) == "Lyon"
    assert stated_location("", fields[:2]) is None


def test_a_field_that_is_cut_short_does_not_end_in_a_space():
    assert stated_location("", [("Location", "Lyon " * 30)]) == " ".join(["Lyon"] * 20)


@given(st.text(), st.lists(st.tuples(st.text(), st.text()), max_size=2))
def test_the_result_is_short_and_taken_from_the_profile(bio, fields):
    found = stated_location(f"📍{bio}", fields)
    assert found is None or (
        len(found) <= 100 and any(found in text for text in (bio, *(v for _, v in fields)))
    )
