from hypothesis import example, given
from hypothesis import strategies as st

from geoloc.study.ids import key_of, keys_of

NUMBERS = st.one_of(st.integers(0, 2**65), st.integers(2**63 - 2, 2**63 + 2))
IDS = st.one_of(NUMBERS, NUMBERS.map(str), st.text("019,-+ ._e", max_size=4), st.text(max_size=3))


@given(st.lists(IDS, max_size=4))
@example(["1,2", "3"])
@example(["1", ""])
@example(["", "07"])
@example(["1", "07", "0"])
@example(["1", "9" * 30])
def test_many_keys_at_once_are_each_ids_key(ids):
    assert keys_of(ids).tolist() == [key_of(id_) for id_ in ids]


@given(IDS)
def test_a_key_that_is_not_negative_spells_its_id(id_):
    assert key_of(id_) < 0 or str(key_of(id_)) == str(id_)
