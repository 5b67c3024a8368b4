import random

import pytest

from geoloc.study import profiles
from tests.etl.made_up import tweet, user


@pytest.mark.parametrize("at_a_time", [1, 1000])
def test_each_field_is_the_newest_stated_however_copies_are_grouped(
    study, small_blocks, monkeypatch, at_a_time
):
    monkeypatch.setattr(profiles, "_COPIES_AT_A_TIME", at_a_time)
    pick = random.Random(0).choice
    choices = (range(1, 9), range(2015, 2018), [None, -1, 5, 6], [None, True, False])
    copies = [tuple(map(pick, choices)) for _ in range(80)]
    study.load(
        *(
            tweet(n, user(id_, followers_count=count, protected=flag), year=year)
            for n, (id_, year, count, flag) in enumerate(copies, 1)
        )
    )

    def newest(id_, field):
        stated = [
            (copy[1], copy[field]) for copy in copies if copy[0] == id_ and copy[field] not in (None, -1)
        ]
        return max(stated)[1]

    expected = [(str(id_), newest(id_, 2), newest(id_, 3)) for id_ in range(1, 9)]
    assert study("select user_id, followers, protected from users") == expected
