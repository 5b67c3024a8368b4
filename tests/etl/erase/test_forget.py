import json
import zipfile

import pandas as pd
import pytest

import geoloc
from geoloc.errors import InputError
from geoloc.study.estimates import add_estimates
from geoloc.study.file import open_study
from geoloc.study.ids import key_of
from tests.etl.formats.test_formats import envelope, v2_user
from tests.etl.made_up import CHICAGO, Study, lines, tables, tweet, tweets, user
from tests.studies import add_result

WORDS, PLACE, HANDLE = "words that are theirs alone", "a place that is theirs alone", "TheirHandle"


def traces(folder, sentinel):
    key = key_of(sentinel)
    needles = [text.encode() for text in (sentinel, WORDS, PLACE, HANDLE)]
    needles += [key.to_bytes(8, order, signed=True) for order in ("little", "big")]
    return [needle for path in folder.glob("study.db*") for needle in needles if needle in path.read_bytes()]


@pytest.mark.parametrize("sentinel", ["8765432109876543210", "a-long-sentinel-that-is-no-number"])
def test_nothing_of_them_stays_in_the_bytes_even_after_loading_again(study, cli, sentinel):
    them = user(sentinel, screen_name=HANDLE, location=PLACE)
    own = [tweet(10_000 + n, them, f"{WORDS} {n}", CHICAGO, mentions=[1]) for n in range(300)]
    others = [
        tweet(20_001, 1, f"RT {WORDS}", retweeted_status=own[0]),
        tweet(20_002, 2, mentions=[sentinel, 3]),
        {"id": "20003", "author_id": "2", "text": "", "entities": {"mentions": [{"username": HANDLE}]}},
        {"scrub_geo": {"user_id_str": sentinel, "up_to_status_id_str": "1"}},
        envelope("following", sentinel, {"data": [v2_user(1)]}),
        envelope("following", "1", {"data": [v2_user(sentinel, username=HANDLE), v2_user(2)]}),
    ]
    dump = lines(*own, *others) + tweets(300) + lines(own[0])[:120] + b"\n" + lines(*own)
    holder = study.load(dump)["path"]
    study.load(tweets(5, 400))
    geoloc.load(db=study.db, homes=pd.DataFrame({"user_id": [sentinel], "lat": 1.0, "lon": 1.0}))
    with open_study(study.db, write=True) as opened:
        add_estimates(opened, pd.DataFrame({"user": opened.user_keys([sentinel])}))
    assert len(traces(study.folder, sentinel)) >= 5

    outcome = cli("forget", "--db", study.db, sentinel)
    assert outcome.out == f"Users erased: 1. Posts erased: 300.\nThese inputs still hold them:\n  {holder}\n"
    assert traces(study.folder, sentinel) == []
    assert study.edges == [("1", "2", "follow", 1), ("2", "3", "mention", 1)]
    after = tables(study.db, ["users", "posts", "edges", "homes"])
    study.load(dump)
    assert traces(study.folder, sentinel) == []
    assert tables(study.db, after) == after
    assert study.count("rejected_lines") == 2


def test_the_hash_is_salted_and_an_absent_user_is_kept_out_too(tmp_path):
    hashes = []
    for name in "ab":
        study = Study(tmp_path, name)
        study.load(tweet(1, 1))
        (tmp_path / "ids.txt").write_text("2\n1\n")
        assert geoloc.forget(study.db, file=tmp_path / "ids.txt")["found"].tolist() == [False, True]
        study.load(tweet(2, 2), tweet(3, 3))
        assert study("select user_id from users") == [("3",)]
        hashes.append(set(study("select * from erased")))
    assert hashes[0]
    assert hashes[0].isdisjoint(hashes[1])


def test_a_file_named_after_them_is_still_known_but_not_by_that_name(study):
    them = "8765432109876543210"
    path = study.folder / f"timeline-{them}.jsonl"
    path.write_bytes(lines(tweet(1, them), tweet(2)))
    geoloc.load(path, db=study.db)
    assert geoloc.forget(study.db, them).attrs["still_held_by"] == [str(path)]
    assert geoloc.load(path, db=study.db)["skipped"].all()
    assert traces(study.folder, them) == []
    assert (
        json.loads(study("select inputs from runs")[0][0])[0]["path"]
        == study("select path from ledger")[0][0]
    )


def test_a_mention_of_their_id_in_a_table_gives_no_edge(study):
    geoloc.load(
        db=study.db, posts=pd.DataFrame({"user_id": ["USER_a", "USER_b"], "text": ["mine", "hi @user_A"]})
    )
    geoloc.forget(study.db, "USER_a")
    assert (study("select user_id from users"), study.edges) == ([("USER_b",)], [])


@pytest.mark.parametrize("given", ["u7", "@U7", "BOB", "@nobody", "7,bob"])
def test_what_is_no_id_is_refused_and_nothing_is_erased(study, cli, given):
    study.load(tweet(1, 7, mentions=["bob"]), tweet(2, "bob"))
    before = study.db.read_bytes()
    outcome = cli("forget", "--db", study.db, "7", given)
    assert (outcome.code, "nothing was erased" in outcome.err) == (2, True)
    assert study.db.read_bytes() == before


def test_results_are_cleared_with_a_word_and_only_if_someone_was_found(study, cli):
    study.load(tweet(1, 7), tweet(2, 8))
    with open_study(study.db, write=True) as opened:
        add_result(opened)
    assert (cli("forget", "--db", study.db, "424242").err, study.count("results")) == ("", 1)
    assert "estimates are cleared" in cli("forget", "--db", study.db, "7").err
    assert study.count("results") == 0


def test_a_folder_that_is_no_crawl_is_refused_before_anything_is_erased(study):
    study.load(tweet(1))
    with pytest.raises(InputError, match="not a folder that"):
        geoloc.forget(study.db, "7", crawl=study.folder)
    assert study.count("posts") == 1


def test_a_handle_or_an_id_that_only_they_mentioned_goes_too(study):
    table = pd.DataFrame({"user_id": ["7", "8"], "text": ["hi @zebrafish @okapi", "hi @okapi"]})
    geoloc.load(table, db=study.db)
    study.load(tweet(1, 7, mentions=["narwhal"]))
    geoloc.forget(study.db, "7")
    assert [name for name in (b"zebrafish", b"narwhal") if name in study.db.read_bytes()] == []
    assert study.edges == [("8", "@okapi", "mention", 1)]


@pytest.mark.parametrize("forget_first", [False, True])
def test_an_archives_member_that_is_named_after_them_is_masked(study, forget_first):
    them, path = "8765432109876543210", study.folder / "timelines.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{them}.jsonl", lines(tweet(1, them)) + b"{broken\n")
        archive.writestr(f"{them}.csv", f"user_id,text,location\n{them},hi,Maine\n8,ho,Ohio\n")
    if forget_first:
        study.load(tweet(2))
    else:
        geoloc.load(path, db=study.db)
    geoloc.forget(study.db, them)
    assert geoloc.locate(path, db=study.db)["home_admin1"].fillna("").tolist() == ["", "OH"]
    assert traces(study.folder, them) == []


def test_a_forgotten_row_of_its_own_stays_out_when_rows_are_added(study):
    path, rows = study.folder / "a.csv", f"text,location\n{WORDS},Leeds\nflood,Tulsa\nwind,Tulsa\n"
    path.write_text(rows)
    geoloc.load(path, db=study.db, fields={"user_id": ""})
    geoloc.forget(study.db, study("select user_id from users where location = 'Leeds'")[0][0])
    path.write_text(rows.replace("\n", "\nfirst,Maine\n", 1) + "last,Ohio\n")
    geoloc.load(path, db=study.db)
    assert study("select text from posts order by 1") == [("first",), ("flood",), ("last",), ("wind",)]
