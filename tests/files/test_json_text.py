import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoloc.files.json_text import parsed

WORDS = st.lists(st.sampled_from(["None", "True", "'", '"', "\\", "\n", "é", " a"])).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**62), 2**62) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize("spell", [repr, json.dumps])
@given(value=st.dictionaries(WORDS, VALUES, max_size=3))
def test_an_object_in_a_cell_is_read_back(spell, value):
    assert parsed(spell(value)) == value


def test_nothing_in_a_cell_is_run():
    assert parsed("User(name='a', made=datetime.date(2020, 1, 1), n=exit(1))") == {
        "name": "a",
        "made": None,
        "n": None,
    }
