"""States that can be undone, opt-outs, and protection."""

from itertools import permutations

import pandas as pd
import pytest

import geoloc
from tests.etl.made_up import CHICAGO, Study, lines, tables, tweet, user


def notice(kind, id_=7):
    return {"data": {kind: {"user": {"id": str(id_)}, "event_at": "2021-01-01T00:00:00.000Z"}}}


BEFORE = [tweet(1, user(7, location="old secret"), "old words", at=CHICAGO), tweet(2, 8, mentions=[7])]
AFTER = [tweet(3, user(7, location="Denver"), "back", year=2022), tweet(4, 8, mentions=[7], year=2022)]


@pytest.mark.parametrize("kind", ["user_protect", "user_suspend", "user_delete"])
def test_what_came_before_the_notice_goes_and_what_comes_after_stays_in_any_order(tmp_path, kind):
    parts = [lines(*BEFORE), lines(notice(kind)), lines(*AFTER)]
    together = Study(tmp_path, "together")
    together.load(b"".join(parts))
    assert together("select post_id from posts order by 1") == [("2",), ("3",), ("4",)]
    assert together.edges == [("8", "7", "mention", 1)]
    assert together("select location, estimable from users where user_id = '7'") == [("Denver", 1)]
    for number, order in enumerate(permutations(parts) if kind == "user_protect" else ()):
        study = Study(tmp_path, f"order{number}")
        for part in order:
            study.load(part)
        assert tables(study.db) == tables(together.db)
        assert b"old secret" not in study.db.read_bytes()
        assert b"old words" not in study.db.read_bytes()


def test_an_account_that_does_not_come_back_leaves_no_name(study):
    study.load(tweet(1, "sentinel"), tweet(2, 8, mentions=["sentinel"]))
    study.load(notice("user_suspend", "sentinel"))
    assert b"sentinel" not in study.db.read_bytes()


def test_forget_holds_whatever_comes_later(study):
    study.load(*BEFORE)
    geoloc.forget(study.db, "7")
    study.load(notice("user_protect"), notice("user_unprotect"), *AFTER)
    assert study("select user_id from users") == [("8",)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_record_that_the_filters_leave_out_still_protects(study, order):
    for record in [tweet(1, 7), tweet(2, user(7, protected=True), year=2022)][::order]:
        study.load(record, tweet(9, user(9, protected=True), year=2022), until="2021-01-01")
    assert study("select user_id, protected, estimable from users") == [("7", 1, 0)]


def test_opt_outs_are_counted_once_each_by_reason(study, cli):
    def account(name, **fields):
        return {"acct": name, "url": f"https://example.social/@{name}", **fields}

    accounts = [
        account("a", noindex=True),
        account("b", discoverable=False),
        account("c", discoverable=False),
    ]
    study.load(*accounts, account("d"))
    study.load(*accounts, account("e"))
    assert sorted(study.ledger.attrs["opted_out"].values()) == [1, 2]
    assert "opting out (noindex on Mastodon): 1" in cli("etl", "--db", study.db).out


def by_handle(handle, protected=False):
    return pd.DataFrame(
        {"screen_name": [handle], "text": "sentinel", "location": "Chicago", "protected": protected}
    )


@pytest.mark.parametrize("in_the_dump", [True, False])
def test_protection_passes_between_an_id_and_a_table_that_knows_only_the_handle(study, in_the_dump):
    study.load(tweet(1, user(7, location="Denver", protected=in_the_dump)))
    geoloc.load(by_handle("U7", not in_the_dump), db=study.db)
    assert study("select protected from users") == [(1,)]
    assert study.count("user_places") == 0


def test_forget_reaches_a_table_that_knows_only_the_handle_and_a_file_named_after_it(study):
    path = study.folder / "zebra_fish_tweets.jsonl"
    path.write_bytes(lines(tweet(1, user(7, screen_name="zebra_fish")), tweet(2, 8)))
    geoloc.load(path, by_handle("Zebra_Fish"), db=study.db)
    geoloc.forget(study.db, "7")
    geoloc.load(path, by_handle("ZEBRA_FISH"), db=study.db)
    assert study("select user_id from users") == [("8",)]
    stored = study.db.read_bytes().lower()
    assert b"zebra_fish" not in stored
    assert b"sentinel" not in stored
