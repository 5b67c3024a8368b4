import json
import time
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoloc.errors import InputError
from geoloc.etl.batch import Batch
from geoloc.etl.filters import Filters
from geoloc.etl.formats.lines import LineReader
from geoloc.records.geotags import Geotag, place
from geoloc.study.erased import Erased
from geoloc.study.file import open_study
from tests.etl.made_up import CHICAGO, DENVER, Study, lines, tables, tweet, user

ALICE, BOB = "did:plc:alice", "did:plc:bob"


def event(did, collection, rkey, record=None, time_us=1_700_000_000_000_000):
    commit = {
        "operation": "create" if record else "delete",
        "collection": f"app.bsky.{collection}",
        "rkey": rkey,
    }
    return {
        "did": did,
        "time_us": time_us,
        "kind": "commit",
        "commit": commit | ({"record": record} if record else {}),
    }


def account(name, **fields):
    address = {"uri": f"https://town.example/users/{name}", "url": f"https://town.example/@{name}"}
    return {"id": f"id-{name}", "acct": name, **address, "note": "", **fields}


def status(id_, author, content="<p>hello</p>", **fields):
    uri = f"{author['uri']}/statuses/{id_}"
    return {
        "id": str(id_),
        "uri": uri,
        "account": author,
        "content": content,
        "visibility": "public",
        **fields,
    }


def envelope(subject, owner, body, platform="x", **fields):
    asked = {"platform": platform, "subject": subject, "request": "GET /", "account": owner}
    return {"geoloc": 1, **asked, "time": 1.7e9, "status": 200, "body": body, **fields}


def v2_user(id_, **fields):
    return {"id": str(id_), "username": f"u{id_}", "name": "", **fields}


def test_each_kind_of_link_is_its_own_edge(study):
    reply = tweet(1, mentions=[8, 9, 9], in_reply_to_user_id_str="8")
    study.load(reply, tweet(2, quoted_status=tweet(3, 10, at=CHICAGO)), tweet(4, mentions=[9, 7]))
    assert study.edges == [("7", "10", "quote", 1), ("7", "8", "reply", 1), ("7", "9", "mention", 2)]
    assert study("select user_id, created_at from posts where lat") == [("10", "2020-09-01T12:34:56Z")]


@pytest.mark.parametrize(("word", "note"), [("tweets", "note_tweet"), ("posts", "note_post")])
def test_both_vocabularies_of_v2(study, word, note):
    long = {"text": "whole &lt;3", "entities": {"mentions": [{"username": "U9"}, {"username": "Stranger"}]}}
    data = [
        {"id": "1", "author_id": "7", "text": "RT", f"referenced_{word}": [{"type": "retweeted", "id": "3"}]},
        {"id": "2", "author_id": "7", "text": "cut", note: long, "created_at": "2020-09-01T12:34:56.000Z"},
    ]
    study.load(
        {
            "data": data,
            "includes": {word: [{"id": "3", "author_id": "8", "text": "mine"}], "users": [v2_user(9)]},
        }
    )
    assert study("select text from posts order by post_id") == [(None,), ("whole <3",), ("mine",)]
    assert study("select created_at from posts where post_id = '2'") == [("2020-09-01T12:34:56Z",)]
    assert study.edges == [
        ("7", "8", "repost", 1),
        ("7", "9", "mention", 1),
        ("7", "@Stranger", "mention", 1),
    ]
    assert study("select user_id from users where estimable") == [("9",)]


def test_a_time_without_a_zone_is_utc_wherever_it_is_loaded(study, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()
    try:
        study.load(
            {"id": "1", "text": "", "created_at": "2020-09-01T12:00:00"},
            tweet(2, created_at="Tue Sep 01 14:00:00 +0200 2020"),
        )
    finally:
        monkeypatch.undo()
        time.tzset()
    assert study("select distinct created_at from posts") == [("2020-09-01T12:00:00Z",)]


def test_coordinate_order_is_each_formats_own(study):
    lat, lon = CHICAGO
    study.load(
        tweet(1, at=CHICAGO),
        tweet(2, geo={"coordinates": [str(lat), str(lon)]}),
        {"data": {"id": "3", "text": "", "geo": {"coordinates": {"coordinates": [lon, lat]}}}},
        {"verb": "post", "id": "tag:x,2005:4", "geo": {"coordinates": [lat, lon]}},
        {"data": tweet(5, at=CHICAGO)},
    )
    assert study("select lat, lon, geo_kind, count(*) from posts group by 1, 2") == [(lat, lon, "point", 5)]


def test_only_a_place_no_larger_than_a_city_is_a_geotag():
    assert place("city", -95.8, 29.5, -95.0, 30.1) == Geotag(29.8, -95.4, exact=False)
    assert place("city", 179.9, -17.0, -179.7, -16.8) == Geotag(-16.9, -179.9, exact=False)
    for kind, box in [
        ("admin", (-95.8, 29.5, -95.0, 30.1)),
        ("city", (136, 20, 154, 36)),
        ("poi", (0, 0, 0, 0)),
    ]:
        assert place(kind, *box) is None


def test_one_bad_record_costs_only_itself(study):
    good = {"id": "1", "text": "kept", "author_id": "7"}
    page = {
        "data": [{"id": "2", "text": 5}, good, None],
        "includes": {"users": [v2_user(7), v2_user(8, location=[])]},
    }
    ledger = study.load(
        page, [tweet(3), {"user": 1}, 4], {"weather": "fine"}, {"data": [good], "includes": None}
    )
    assert ledger[["lines", "loaded", "rejected", "bad_records"]].tolist() == [4, 3, 1, 5]
    assert study("select post_id from posts order by 1") == [("1",), ("3",)]
    assert study("select line, count(*) from rejected_lines group by 1") == [(1, 3), (2, 2), (3, 1)]


def test_a_page_of_nothing_but_bad_records_is_rejected(study):
    assert study.load(tweet(1), {"data": [{"id": "2", "text": 5}]})[["loaded", "rejected"]].tolist() == [1, 1]


def test_ids_are_kept_exactly(study):
    ids = ["007", "7", "0", "-7", "1e3", "9223372036854775807", "9223372036854775808", "١٢", "a b"]
    study.load(*(tweet(id_, id_, mentions=["7"]) for id_ in ids))
    assert sorted(study("select post_id, user_id from posts")) == sorted(zip(ids, ids, strict=True))


def test_a_barer_profile_erases_nothing_that_an_older_one_stated(study):
    study.load(tweet(1, user(7, location="Tulsa, OK", protected=True, followers_count=5), year=2015))
    study.load(envelope("profiles", None, {"data": [v2_user(7, username="renamed")]}))
    assert study("select handle, location, followers, protected from users") == [
        ("renamed", "Tulsa, OK", 5, 1)
    ]
    study.load(tweet(2, user(7, location=""), year=2016))
    assert study("select handle, location, protected from users") == [("renamed", None, 0)]


def test_the_tables_do_not_depend_on_the_order_of_loading(tmp_path):
    files = [
        [
            tweet(1, user(7, location="Tulsa, OK"), "cut…"),
            tweet(2, 8, "one", at=CHICAGO),
            tweet(3, 8, mentions=[7]),
        ],
        [
            tweet(1, user(7, location="Waco, TX"), "the whole text"),
            tweet(2, 8, "two", at=DENVER),
            tweet(9, 8, at=DENVER),
        ],
        [{"delete": {"status": {"id_str": "3"}}}, {"scrub_geo": {"user_id": 8, "up_to_status_id": 2}}],
    ]
    found = []
    for number, order in enumerate(permutations(files)):
        study = Study(tmp_path, f"s{number}")
        for records in order:
            study.load(*records)
        found.append(tables(study.db, ["users", "posts", "edges", "dropped_users"]))
    assert found == [found[0]] * len(found)
    assert study("select post_id, lat from posts order by 1") == [("1", None), ("2", None), ("9", DENVER[0])]
    assert study("select text from posts where post_id = '1'") == [("the whole text",)]
    assert study.edges == []


def test_compliance_results_and_events(study):
    study.load(*(tweet(100 + id_, id_, at=CHICAGO, mentions=[2]) for id_ in range(1, 8)))
    ledger = study.load(
        {"id": "101", "action": "delete", "reason": "deleted"},
        {"id": "2", "action": "delete", "reason": "suspended"},
        {"id": "103", "action": "delete", "reason": "scrub_geo"},
        {"data": {"delete": {"tweet": {"id": "104"}}}},
        {"verb": "delete", "object": {"id": "tag:x,2005:105"}},
        {"data": {"scrub_geo": {"user": {"id": "6"}, "up_to_tweet_id": "106"}}},
    )
    assert ledger["notices"] == 6
    assert study("select post_id, lat not null from posts order by 1") == [("103", 0), ("106", 0), ("107", 1)]
    assert study.edges == []


def test_a_list_gives_edges_only_where_it_says_whose_it_is(study):
    study.load({"data": [v2_user(1)], "meta": {}})
    assert study.edges == []
    assert "whose list" in next(iter(study.ledger.attrs["details"]))
    stamp = {"url": "https://api.twitter.com/2/users/5/followers?max_results=1"}
    study.load({"data": [v2_user(1)], "meta": {}, "__twarc": stamp}, v2_user(2) | {"__twarc": stamp})
    study.load(
        envelope("following", "5", {"data": [v2_user(1)]}), envelope("following", "5", {"data": [v2_user(1)]})
    )
    assert study.edges == [("1", "5", "follow", 1), ("2", "5", "follow", 1), ("5", "1", "follow", 1)]


def test_a_capped_list_does_not_make_a_tie_one_way(study):
    study.load(
        *(tweet(id_, 5 + id_ % 2, at=CHICAGO) for id_ in range(1, 7)),
        envelope("following", "5", {"data": [v2_user(1)]}, complete=True),
        envelope("followers", "5", {"data": [v2_user(2)]}, complete=False),
        envelope("following", "6", {"data": [v2_user(1)]}, complete=True),
        envelope("followers", "6", {"meta": {"result_count": 0}}, complete=True),
        envelope("followers", "1", {"title": "Unauthorized"}, status=401),
    )
    types = study("select user_id, contact_id, contact_type from contacts order by 1, 2")
    assert types == [("5", "1", "unknown"), ("5", "2", "just_follower"), ("6", "1", "just_friend")]
    with open_study(study.db) as opened:
        assert opened.corpus().followers_capped.tolist() == [True, False, True, False]


def test_an_envelope_from_a_newer_version_is_not_guessed_at(study):
    with pytest.raises(InputError, match="newer version"):
        study.load(envelope("stream", None, tweet(1), geoloc=2))


def test_jetstream(study):
    theirs = {"uri": f"at://{BOB}/app.bsky.feed.post/1"}
    mention = {"features": [{"$type": "app.bsky.richtext.facet#mention", "did": "did:plc:carol"}]}
    post = {
        "text": "hi",
        "createdAt": "soon",
        "facets": [mention],
        "reply": {"parent": theirs},
        "langs": ["en"],
    }
    second_version = event(ALICE, "feed.post", "2", {"text": "look", "embed": {"record": {"record": theirs}}})
    study.load(
        event(ALICE, "graph.follow", "gone"),
        event(ALICE, "feed.post", "1", post),
        {"$type": "message", "payload": {"did": ALICE, **second_version["commit"]}},
        event(ALICE, "feed.repost", "3", {"subject": theirs}),
        event(ALICE, "graph.follow", "4", {"subject": BOB}),
        event(ALICE, "graph.follow", "gone", {"subject": "did:plc:dan"}),
        event(ALICE, "actor.profile", "self", {"description": "Baker. 📍 Tulsa, OK"}),
        event(ALICE, "feed.like", "5", {"subject": theirs}),
    )
    assert [edge[1:3] for edge in study.edges] == [
        *((BOB, kind) for kind in ("follow", "quote", "reply", "repost")),
        ("did:plc:carol", "mention"),
    ]
    assert study("select user_id, location from users where estimable") == [(ALICE, "Tulsa, OK")]
    assert study("select post_id from posts where lang = 'en'") == [(f"at://{ALICE}/app.bsky.feed.post/1",)]


def test_mastodon(study):
    ann, ben = (
        account("ann", fields=[{"name": "Location", "value": "<b>Tulsa</b>, OK"}]),
        account("ben", locked=True),
    )
    named = {key: ben[key] for key in ("id", "acct", "url")}
    edit = status(1, ann, "<p>a &amp; b<br>c</p>", edited_at="2024-01-02T00:00:00Z", mentions=[named])
    study.load(
        {"event": "delete", "payload": "4"},
        {"event": "status.update", "payload": json.dumps(edit)},
        status(1, ann, "<p>a longer first version</p>"),
        [
            status(2, ann, "", reblog=status(3, ben)),
            status(4, ben),
            status(5, ann, mentions=[named], in_reply_to_account_id=ben["id"]),
        ],
        *(status(6, ann, "secret", visibility=seen_by) for seen_by in ("unlisted", "private", "direct")),
        envelope("followers", ann["uri"], [ben], "mastodon", complete=True),
    )
    assert study("select text from posts order by post_id") == [
        ("a & b\nc",),
        (None,),
        ("hello",),
        ("hello",),
    ]
    assert [edge[2] for edge in study.edges] == ["mention", "reply", "repost", "follow"]
    assert study("select location, protected, estimable from users order by user_id") == [
        ("Tulsa, OK", 0, 1),
        (None, 1, 0),
    ]


OPT_OUTS = [
    account("ann", noindex=True),
    account("ann", discoverable=False),
    account("ann", note='<p><a href="/tags/nobot">#<span>NoBot</span></a></p>'),
    {"did": ALICE, "handle": "alice.test", "labels": [{"val": "!no-unauthenticated"}]},
    event(ALICE, "actor.profile", "self", {"labels": {"values": [{"val": "!no-unauthenticated"}]}}),
    {"did": ALICE, "time_us": 1, "kind": "account", "account": {"active": False, "status": "deleted"}},
]


@pytest.mark.parametrize("opt_out", OPT_OUTS)
@pytest.mark.parametrize("first", [True, False])
def test_an_opt_out_erases_the_account_whenever_it_is_seen(study, opt_out, first):
    if "acct" in opt_out:
        name, ann = b"users/ann", account("ann")
        posts = [status(1, ann, "private words"), status(2, account("ben"), mentions=[ann])]
    else:
        name, mention = b"alice", {"features": [{"did": ALICE}]}
        posts = [event(ALICE, "feed.post", "1", {"text": "private words"})]
        posts.append(event(BOB, "feed.post", "2", {"text": "hello", "facets": [mention]}))
    for records in [[opt_out], posts] if first else [posts, [opt_out]]:
        study.load(*records)
    assert (study.count("users"), study("select text from posts"), study.edges) == (1, [("hello",)], [])
    assert name not in study.db.read_bytes()
    assert b"private words" not in study.db.read_bytes()


RECORDS = [
    tweet(
        1,
        at=CHICAGO,
        mentions=[8],
        retweeted_status=tweet(2),
        place={"bounding_box": {"coordinates": [[[1, 2]]]}},
    ),
    envelope("following", "5", {"data": [v2_user(1, public_metrics={"followers_count": 1})], "meta": {}}),
    {"data": [{"id": "1", "text": "a", "created_at": "2020-01-01", "geo": {"geo": {"bbox": [1, 2, 1, 2]}}}]},
    {
        "verb": "share",
        "id": "a:1",
        "actor": {"id": "a:2"},
        "object": {"id": "a:3", "inReplyTo": {"link": "a/b/c/d"}},
    },
    {"scrub_geo": {"user_id": 8, "up_to_status_id": 2}},
    {
        "request": "GET /1.1/friends/ids.json?user_id=1",
        "status": 200,
        "headers": {"date": ""},
        "body": {"ids": [1]},
    },
    event(ALICE, "feed.post", "1", {"text": "", "createdAt": "2020-01-01", "langs": ["en"]}),
    {"event": "update", "payload": status(1, account("ann", followers_count=1), edited_at="2020-01-01")},
    {"data": {"tweet_edit": {"edit_tweet_ids": ["1", "2"]}}},
    {"user_withheld": {"id": 7, "withheld_in_countries": ["XX"], "timestamp_ms": "1", "event_at": "2020"}},
    {"user_profile_modification": {"user": {"id": 7}, "profile_field": "profile.url", "new_value": "a.uk"}},
    {
        "doc": {
            "id": {"$numberLong": "1"},
            "text": "",
            "created_at": 1e12,
            "user": user(7, utc_offset=1, url="a"),
        }
    },
    {"user": {"0": user(7)}, "id_str": {"0": 1.0}, "text": {"0": ""}},
    {"columns": ["id"], "index": [0], "data": [[1]]},
    {"tweet": {"id_str": "1", "full_text": "RT @a", "edit_info": {"initial": {"editTweetIds": ["1", "2"]}}}},
    {
        "rest_id": "1",
        "legacy": {"full_text": "a", "user_id_str": "7"},
        "core": {"user_results": {"result": {"rest_id": "7", "legacy": {"screen_name": "a", "url": "a.uk"}}}},
        "note_tweet": {"note_tweet_results": {"result": {"text": "b"}}},
    },
]
ODD = [
    None,
    True,
    -1,
    2**64,
    1e308,
    "nan",
    "inf",
    "",
    "\0",
    "\ud83d",
    "0001-01-01T00:00:00+23:00",
    "9999-12-31T23:59:59",
    [],
    [[]],
    {},
]


def places_in(value):
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(part, dict | list):
            yield from places_in(part)


def test_no_odd_value_in_any_field_stops_a_load(study):
    damaged = []
    for record in json.loads(json.dumps(RECORDS)):
        for holder, key in list(places_in(record)):
            original = holder[key]
            for holder[key] in ODD:
                damaged.append(lines(record))
            holder[key] = original
    ledger = study.load(b"".join(damaged))
    assert ledger["lines"] == len(damaged)
    assert min(ledger["loaded"], ledger["rejected"]) > 100


@given(st.sampled_from(RECORDS), st.integers(0, 400), st.integers(0, 20), st.binary(max_size=6))
def test_a_damaged_line_costs_only_itself(record, at, cut, noise):
    line = lines(record)[:-1]
    damaged = (line[:at] + noise + line[at + cut :]).replace(b"\n", b" ")
    reader = LineReader(Batch(Filters(), Erased(b"", [], [])))
    reader.read(damaged + b"\n" + lines(tweet(1)), is_document=False)
    assert reader.tally.lines == 2
    assert reader.tally.loaded >= 1


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "user_id": 7, "text": "hi", "lat": 1.0, "lon": 1.0},
        {"id": 1, "username": "ann", "text": "hi"},
        {"id": 1, "user": {"id": 7}, "content": "hi"},
    ],
)
def test_json_that_only_resembles_a_post_is_left_to_the_reader_of_tables(record):
    reader = LineReader(Batch(Filters(), Erased(b"", [], [])))
    reader.read(lines(record), is_document=False)
    assert (reader.tally.usable, reader.tally.rejected) == (0, 1)


def test_a_venue_may_be_a_bare_point(study):
    study.load(tweet(1, place={"place_type": "poi", "bounding_box": {"coordinates": [-87, 41.5]}}))
    assert study("select lat, lon, geo_kind from posts") == [(41.5, -87, "place")]


def test_a_compliance_result_that_is_surely_a_posts_erases_no_account(study):
    id_ = str((1_600_000_000_123 - 1_288_834_974_657) << 22)
    study.load(
        tweet(id_), tweet(1), {"id": id_, "action": "delete", "created_at": "2020-09-13T12:26:40.123Z"}
    )
    assert (study.count("posts"), study.count("erased")) == (1, 0)
