"""What records say besides their posts: profiles, edits, notices and labels."""

from pathlib import Path

import pytest

from tests.etl.formats.test_formats import ALICE, account, envelope, event, status, v2_user
from tests.etl.made_up import CHICAGO, tweet, user

FAULTS = Path(__file__).parents[3] / "fixtures" / "faults"
BOX = [[[-96.06, 35.96], [-95.74, 36.24]]]
NEW_YEAR_2021 = 1_609_459_200


def activity(id_, year=2020, **fields):
    actor = {"id": "id:twitter.com:7", "preferredUsername": "u7"}
    made = {"id": f"tag:x,2005:{id_}", "postedTime": f"{year}-09-01T12:00:00Z", "body": "hello"}
    return {"verb": "post", "actor": actor, **made, **fields}


def v2_post(id_, **fields):
    return {"data": {"id": str(id_), "author_id": "7", "text": "hello", **fields}}


def post_ids(study):
    return [id_ for (id_,) in study("select post_id from posts order by 1")]


GNIP_ACTOR = {"summary": "Baker", "twitterTimeZone": "London", "utcOffset": "3600"}


@pytest.mark.parametrize(
    ("record", "zone"),
    [
        (user(7, description="Baker", time_zone="London", utc_offset=3600), ("London", 3600)),
        (activity(1, actor=activity(1)["actor"] | GNIP_ACTOR), ("London", 3600)),
        ({"data": [v2_user(7, description="Baker")]}, (None, None)),
        ({"did": ALICE, "handle": "alice.example.uk", "description": "Baker"}, (None, None)),
        (event(ALICE, "actor.profile", "self", {"description": "Baker"}), (None, None)),
        (account("ann", note="<p>Baker</p>"), (None, None)),
    ],
)
def test_every_format_gives_bio_and_time_zone(study, record, zone):
    study.load(record)
    assert study("select bio, time_zone, utc_offset from profiles") == [("Baker", *zone)]


def test_a_lapsed_time_zone_stays(study):
    study.load(tweet(1, user(7, time_zone="London"), year=2017), tweet(2, user(7)))
    assert study("select time_zone from profiles") == [("London",)]


def test_every_format_names_its_place_tag(study):
    named = {"place_type": "city", "full_name": "Tulsa, OK", "country_code": "US"}
    box = {"geo": {"bbox": [*BOX[0][0], *BOX[0][1]]}}
    gnip = {"displayName": "Tulsa, OK", "twitter_country_code": "US", "geo": {"coordinates": BOX}}
    study.load(
        tweet(1, place=named | {"bounding_box": {"coordinates": BOX}}),
        v2_post(2, geo={"place_id": "a"}) | {"includes": {"places": [{"id": "a"} | named | box]}},
        v2_post(3, geo=named | box),
        activity(4, location=gnip | {"twitter_place_type": "city"}),
    )
    assert study("select place, place_country from post_facts") == [("Tulsa, OK", "US")] * 4


VERSIONS = {
    "v1.1": lambda id_, ids: tweet(id_, edit_history={"edit_tweet_ids": ids}),
    "v1.1 REST": lambda id_, ids: tweet(
        id_, ext_edit_control={"edit": {"edit_control_initial": {"edit_tweet_ids": ids}}}
    ),
    "v2": lambda id_, ids: v2_post(id_, edit_history_post_ids=ids),
    "Gnip": lambda id_, ids: activity(id_, edit_history={"edit_tweet_ids": ids}),
}


@pytest.mark.parametrize("form", VERSIONS)
def test_an_edited_post_is_one_post_and_is_deleted_as_one(study, form):
    ids = ["9", "10", "11"]
    study.load(*(VERSIONS[form](id_, ids[: at + 1]) for at, id_ in enumerate(ids)))
    assert post_ids(study) == ["11"]
    study.load({"delete": {"status": {"id_str": "9"}}})
    assert post_ids(study) == []


def test_a_notice_alone_can_say_that_two_posts_are_versions(study):
    study.load(tweet(1, at=CHICAGO), tweet(2), {"tweet_edit": {"id": "2", "edit_tweet_ids": ["1", "2"]}})
    assert post_ids(study) == ["2"]


@pytest.mark.parametrize(
    "notice",
    [
        {"user_suspend": {"id": 7, "timestamp_ms": f"{NEW_YEAR_2021}000"}},
        {"data": {"user_delete": {"user": {"id": "7"}, "event_at": "2021-01-01T00:00:00Z"}}},
        {"user_withheld": {"id": 7, "withheld_in_countries": ["XX"], "timestampMs": "2021-01-01T00:00:00Z"}},
        {"verb": "user_protect", "object": {"id": "tag:x,2005:7"}, "timestampMs": "2021-01-01T00:00:00Z"},
        {"id": "7", "action": "delete", "reason": "deactivated", "redacted_at": "2021-01-01T00:00:00Z"},
    ],
)
def test_a_state_of_x_that_can_be_undone_erases_only_what_came_before(study, notice):
    study.load(tweet(1), tweet(2, year=2022), notice)
    assert post_ids(study) == ["2"]


@pytest.mark.parametrize(("state", "kept"), [("deleted", 0), ("takendown", 1), (None, 1), ("throttled", 2)])
def test_only_a_deleted_bluesky_account_cannot_come_back(study, state, kept):
    posts = [
        event(ALICE, "feed.post", year, {"createdAt": f"{year}-06-01"}, (NEW_YEAR_2021 + seconds) * 10**6)
        for year, seconds in (("2020", -60), ("2022", 60))
    ]
    gone = {"did": ALICE, "time_us": NEW_YEAR_2021 * 10**6, "account": {"active": False, "status": state}}
    study.load(*posts, gone)
    assert study.count("posts") == kept


@pytest.mark.parametrize("kind", ["post", "repost", "view"])
@pytest.mark.parametrize(("claimed", "received", "kept"), [(2030, 2020, 0), (2010, 2022, 1)])
def test_a_bluesky_takedown_goes_by_when_a_post_was_received(study, kind, claimed, received, kept):
    record = {"createdAt": f"{claimed}-06-01", "subject": {"uri": "at://did:plc:other/app.bsky.feed.post/1"}}
    post = event(ALICE, f"feed.{kind}", "1", record, (NEW_YEAR_2021 + received - 2021) * 10**6)
    if kind == "view":
        post = {"uri": f"at://{ALICE}/app.bsky.feed.post/1", "author": {"did": ALICE}, "record": record}
        post["indexedAt"] = f"{received}-06-01"
    gone = {
        "did": ALICE,
        "time_us": NEW_YEAR_2021 * 10**6,
        "account": {"active": False, "status": "takendown"},
    }
    study.load(post, gone)
    assert study.count("posts") == kept


def test_a_mastodon_suspension_can_end_and_is_no_opt_out(study):
    ann = account("ann")
    blanked = account("ann", suspended=True, discoverable=False)
    study.load(
        *(status(year, ann, created_at=f"{year}-06-01") for year in (2020, 2022)),
        envelope("profiles", None, [blanked], "mastodon", time=NEW_YEAR_2021),
    )
    assert study("select created_at from posts") == [("2022-06-01T00:00:00Z",)]
    assert study.ledger.attrs["opted_out"] == {}


def test_every_compliance_event_is_a_notice(study):
    about_user = ("user_undelete", "user_unprotect", "user_unsuspend", "user_withheld")
    about_post = {"undrop": (1, []), "withheld": (1, ["DE"]), "status_withheld": (2, ["XX"]), "drop": (3, [])}
    change = {"profile_field": "profile.location", "new_value": "Waco", "event_at": "2021-01-01T00:00:00Z"}
    ledger = study.load(
        *(tweet(id_, user(7, location="Tulsa", description="Baker")) for id_ in (1, 2, 3)),
        *({"data": {name: {"user": {"id": "7"}}}} for name in about_user),
        *(
            {"data": {name: {"tweet": {"id": str(id_)}, "withheld_in_countries": countries}}}
            for name, (id_, countries) in about_post.items()
        ),
        {"data": {"user_profile_modification": {"user": {"id": "7"}, **change}}},
    )
    assert ledger[["loaded", "notices", "rejected"]].tolist() == [3, 9, 0]
    assert post_ids(study) == ["1"]
    assert study("select location, bio from users") == [("Waco", "Baker")]


def test_a_post_with_a_withheld_field_is_no_notice(study):
    study.load(v2_post(1, withheld={"country_codes": ["DE"]})["data"])
    assert post_ids(study) == ["1"]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (tweet(1, lang="en"), v2_post(2) | {"includes": {"users": [v2_user(7, protected=True)]}}),
        (tweet(1, lang="en"), tweet(2, {"id_str": "7", "protected": True}, year=2022)),
        (status(1, account("ann"), language="en"), status(2, account("ann", locked=True))),
    ],
)
def test_a_post_that_the_filters_leave_out_still_protects_its_author(study, earlier, later):
    study.load(earlier, envelope("stream", None, later), languages="en")
    assert study("select protected, estimable from users") == [(1, 0)]


def test_a_label_on_one_bluesky_post_removes_every_copy_of_it_and_no_other(study):
    label = [{"val": "!no-unauthenticated"}]
    view = {"uri": f"at://{ALICE}/app.bsky.feed.post/1", "author": {"did": ALICE, "handle": "a.test"}}
    study.load(*(event(ALICE, "feed.post", key, {"text": key}) for key in "12"))
    study.load({"posts": [view | {"record": {"text": "1"}, "labels": label}]})
    assert study("select text from posts") == [("2",)]


def test_x_may_send_null_for_mentions_entities_and_points(study):
    names = ("x_timeline_null_fields.json", "x_stream_null_coordinates.jsonl")
    ledger = study.load(b"\n".join((FAULTS / name).read_bytes().strip() for name in names))
    assert ledger[["loaded", "rejected", "bad_records"]].tolist() == [4, 0, 0]
    assert study("select text, lat from posts order by post_id limit 3") == [
        ("short", None),
        ("long post", None),
        ("hi", None),
    ]


def test_an_unlisted_post_inside_a_quote_leaves_neither_words_nor_an_edge(study):
    study.load((FAULTS / "mastodon_unlisted_quote_page.json").read_bytes())
    assert (study("select text from posts"), study.edges) == ([("hello",)], [])
