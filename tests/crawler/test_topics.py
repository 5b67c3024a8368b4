import base64
import json

import numpy as np
import pandas as pd
import pytest
from yarl import URL

import geoloc
from geoloc.crawler.platforms.bluesky import Bluesky
from geoloc.crawler.platforms.x_rules import rules_for
from geoloc.crawler.reply import Reply
from geoloc.crawler.settings import Settings
from geoloc.crawler.state.archive import read_lines
from geoloc.errors import UsageError
from geoloc.simulator import records
from geoloc.simulator.server import Conditions, Plan, serving
from geoloc.simulator.service import answer
from geoloc.simulator.world import World
from geoloc.simulator.x_api import XApi
from tests.crawler.harness import FIXTURES, PLATFORMS, answers, bodies, cut_off, envelopes, ids, run, scripted

PAST = {"terms": ("flu",), "stream_minutes": 0, "search_pages": 50}


@pytest.fixture(scope="module")
def world():
    return World(Plan(users=200, posts=600, topical=0.4, seed=2))


@pytest.fixture
def tokens(monkeypatch):
    for variable in ("BLUESKY_TOKEN", "MASTODON_TOKEN"):
        monkeypatch.setenv(variable, "any-token")


def on_topic(world, platform):
    """The posts that a crawl should find, and their authors."""
    posts = records.posts(world, np.arange(world.plan.post_count))
    return [
        (post, user)
        for post, user in zip(posts, world.author.tolist(), strict=True)
        if "flu" in post.words.split() and post.kind != "repost" and user % 97 != 96
        if platform != "mastodon" or int(post.id) % 19
    ]


def found(folder, platform):
    """The text of each post that search or the stream stored."""
    texts = []
    for line in envelopes(folder):
        body, streamed = line["body"], line["subject"] == "stream"
        if streamed or (line["subject"] == "posts" and not line["account"]):
            if platform == "x":
                texts += [post["text"] for post in ([body["data"]] if streamed else body.get("data", []))]
            elif platform == "bluesky":
                texts += [
                    post["record"]["text"] for post in ([body["commit"]] if streamed else body["posts"])
                ]
            else:
                texts += [post["content"] for post in ([body["payload"]] if streamed else body)]
    return texts


def targets(folder):
    return {URL(line["request"].split()[1]) for line in envelopes(folder) if line["subject"] == "following"}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_search_finds_every_matching_post_and_its_authors_are_the_targets(
    world, url, tmp_path, tokens, platform
):
    summary = run(platform, tmp_path, url, **PAST)
    wanted = on_topic(world, platform)
    texts = set(found(tmp_path, platform))
    assert len(texts) == len(wanted) > 40
    assert all("flu" in text for text in texts)
    barred = {"x": world.protected, "bluesky": world.opted_out, "mastodon": world.protected | world.opted_out}
    authors = {user for _, user in wanted if not barred[platform][user]}
    crawled = {list_.query.get("actor", list_.parent.name) for list_ in targets(tmp_path)}
    assert crawled == set(ids(world, platform, list(authors)))
    assert summary["targets"] == len(authors)
    assert run(platform, tmp_path, url, **PAST)["requests"] == 0


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.usefixtures("short_stream")
def test_the_stream_stores_and_records_only_matching_posts(world, url, traffic, tmp_path, tokens, platform):
    options = {"terms": ("FLU", "no such words"), "search_pages": 0, "stream_minutes": 0.03, "max_targets": 5}
    summary = run(platform, tmp_path / "live", url, record=tmp_path / "tape", **options)
    texts = found(tmp_path / "live", platform)
    assert len(texts) >= summary["targets"] == 5
    assert all("flu" in text for text in texts)
    assert sum(b'"kind":"event"' in line for line in read_lines(tmp_path / "tape")) == len(texts)
    assert not traffic.rules
    geoloc.crawl(platform, tmp_path / "again", replay=tmp_path / "tape")
    assert answers(tmp_path / "again") == answers(tmp_path / "live")


@pytest.mark.parametrize("platform", ["bluesky", "mastodon"])
def test_a_search_that_is_stopped_resumes_and_replays(url, tmp_path, tokens, platform):
    options = PAST | {"max_targets": 2}
    whole = run(platform, tmp_path / "whole", url, **options)
    for _ in range(whole["requests"]):
        if run(platform, tmp_path / "parts", url, max_requests=4, record=tmp_path / "tape", **options)[
            "targets"
        ]:
            break
    geoloc.crawl(platform, tmp_path / "again", replay=tmp_path / "tape")
    assert answers(tmp_path / "parts") == answers(tmp_path / "whole") == answers(tmp_path / "again")


def test_authors_past_max_targets_still_get_their_profiles(world, url, tmp_path, tokens):
    run("bluesky", tmp_path, url, max_targets=1, **PAST)
    seen = {profile["did"] for body in bodies(tmp_path, "profiles") for profile in body["profiles"]}
    authors = [user for _, user in on_topic(world, "bluesky") if not world.opted_out[user]]
    assert seen >= set(ids(world, "bluesky", authors))


def test_on_x_posts_take_a_quarter_of_the_budget_so_that_their_authors_can_be_looked_up(
    url, traffic, tmp_path
):
    summary = run("x", tmp_path / "live", url, terms=("flu",), budget=0.4, record=tmp_path / "tape")
    (page,) = [line["body"] for line in envelopes(tmp_path / "live") if "/search/" in line["request"]]
    assert len(page["data"]) == 20
    assert {user["id"] for user in bodies(tmp_path / "live", "profiles")[0]["data"]} == {
        post["author_id"] for post in page["data"]
    }
    assert (
        traffic.billed["posts"] * 0.005 + traffic.billed["users"] * 0.01
        <= summary["spent_usd"] + 1e-9
        <= 0.41
    )
    geoloc.crawl("x", tmp_path / "again", replay=tmp_path / "tape")
    assert answers(tmp_path / "again") == answers(tmp_path / "live")


def test_a_refused_search_is_named_and_made_once_there_is_a_token(url, tmp_path, monkeypatch, caplog):
    options = PAST | {"terms": ("flu", "fever"), "max_targets": 1}
    assert run("bluesky", tmp_path, url, **options)["targets"] == 0
    assert caplog.text.count("BLUESKY_TOKEN") == 1
    monkeypatch.setenv("BLUESKY_TOKEN", "any-token")
    assert run("bluesky", tmp_path, url, **options)["targets"] == 1


def test_x_says_why_it_cannot_search_by_a_rule_and_the_stream_is_read(world, tmp_path, monkeypatch, caplog):
    async def refuse(self, request):
        reason = "There were errors processing your request: Reference to invalid operator 'bio_location'."
        return answer({"errors": [{"message": reason}], "detail": "One or more parameters was invalid."}, 400)

    monkeypatch.setattr(XApi, "_search", refuse)
    with serving(world, Conditions(stream_rate=5000)) as address:
        summary = run("x", tmp_path, address, terms=("flu",), rules=("bio_location:Texas",), max_targets=1)
    assert "invalid operator 'bio_location'" in caplog.text
    assert summary["targets"] == 1


def test_mastodon_searches_again_once_there_is_a_token(world, url, tmp_path, monkeypatch, caplog):
    options = PAST | {"max_targets": 1}
    run("mastodon", tmp_path, url, **options)
    assert "MASTODON_TOKEN" in caplog.text
    by_hashtag = len(set(found(tmp_path, "mastodon")))
    monkeypatch.setenv("MASTODON_TOKEN", "any-token")
    run("mastodon", tmp_path, url, **options)
    assert by_hashtag < len(set(found(tmp_path, "mastodon"))) == len(on_topic(world, "mastodon"))


@pytest.mark.parametrize(("remote", "hosts"), [("public", 2), ("authenticated", 1)])
def test_mastodon_reads_hashtags_without_a_token(world, tmp_path, remote, hosts):
    with serving(world, Conditions(remote_feeds=remote)) as url:
        run("mastodon", tmp_path, url, max_targets=1, **PAST)
    pages = [line["body"] for line in envelopes(tmp_path) if "/timelines/tag/flu" in line["request"]]
    assert len({URL(status["uri"]).host for page in pages for status in page}) == hosts


def test_search_results_that_do_not_match_are_not_stored(tmp_path):
    def post(key, text, **record):
        return {
            "uri": f"at://did:plc:{key}/p/1",
            "author": {"did": f"did:plc:{key}"},
            "record": {"text": text, **record},
        }

    label = {"values": [{"val": "!no-unauthenticated"}]}
    posts = [
        post("a", "flu"),
        post("b", "fluent"),
        post("c", "example.org/flu"),
        post("d", "flu", labels=label),
        7,
    ]
    with scripted(lambda path: (200, {"posts": posts, "profiles": []})) as (url, seen):
        run("bluesky", tmp_path, url, **PAST)
    assert bodies(tmp_path, "posts") == [{"posts": posts[:1]}]
    assert URL(seen[1][0]).query.getall("actors") == ["did:plc:a"]


def test_only_deletions_by_the_topics_authors_are_kept(tmp_path, monkeypatch):
    def event(author, **commit):
        body = {"did": author, "time_us": 1, "commit": {"collection": "app.bsky.feed.post", **commit}}
        return Reply(URL("ws://127.0.0.1"), 101, {}, json.dumps(body).encode(), 0, False)

    async def events(*arguments):
        for author, text in (("did:plc:a", "flu"), ("did:plc:b", "cats")):
            yield event(author, operation="create", record={"text": text})
            yield event(author, operation="delete")
        raise TimeoutError

    monkeypatch.setattr(Bluesky, "events", events)
    with scripted(lambda path: (200, {"profiles": []})) as (url, _):
        run("bluesky", tmp_path, url, terms=("flu",), search_pages=0)
    kept = [(body["did"], body["commit"]["operation"]) for body in bodies(tmp_path)]
    assert kept == [("did:plc:a", "create"), ("did:plc:a", "delete")]


def test_terms_become_rules_in_which_they_stay_text():
    terms = ["flu", "#grippe", "sore throat", "OR", "from:cdc", '-a") OR ("b']
    assert rules_for(terms, []) == [
        r'(flu OR #grippe OR "sore throat" OR "OR" OR "from:cdc" OR "-a\") OR (\"b") -is:retweet'
    ]
    assert rules_for(["flu"], ["lang:en", "place:a OR place:b"]) == [
        "(flu) lang:en -is:retweet",
        "(flu) (place:a OR place:b) -is:retweet",
    ]
    many = rules_for(terms := [f"symptom{number}" for number in range(200)], [])
    assert 490 < max(map(len, many)) <= 512
    assert [term for rule in many for term in rule[1 : rule.index(")")].split(" OR ")] == terms


def test_a_bluesky_token_is_for_the_server_that_it_names():
    adapter = Bluesky(Settings(platform="bluesky", terms=("flu",)))
    claims = base64.urlsafe_b64encode(b'{"aud": "did:web:pds.example"}').decode().rstrip("=")
    assert adapter.token_server(f"head.{claims}.signature") == URL("https://pds.example")
    with pytest.raises(UsageError, match="not a password"):
        adapter.token_server("abcd-efgh-ijkl-mnop")


def test_a_folder_keeps_its_terms(url, tmp_path):
    run("x", tmp_path, url, max_targets=1, **PAST)
    with pytest.raises(UsageError, match="has --term flu, not fever, flu"):
        run("x", tmp_path, url, **PAST | {"terms": ("flu", "fever")})


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_dry_run_counts_the_search(url, traffic, tmp_path, platform):
    def most(pages):
        options = {"terms": "flu", "search_pages": pages, "max_targets": 1, "base_url": url}
        return geoloc.crawl(platform, tmp_path, dry_run=True, **options).iloc[1]

    assert most(10).requests >= most(0).requests + 20
    assert most(10).cost_usd - most(0).cost_usd == pytest.approx(15 if platform == "x" else 0)
    assert not traffic.requests


@pytest.mark.parametrize("platform", PLATFORMS)
def test_each_fixture_goes_from_a_topic_to_a_table_by_region_offline(cli, tmp_path, monkeypatch, platform):
    cut_off(monkeypatch)
    monkeypatch.chdir(tmp_path)
    for command in (
        ("crawl", platform, "--term", "flu", "--replay", FIXTURES / "topics" / platform, "--out", "crawl"),
        ("locate", "crawl", "--db", "study.db", "--out", "posts.csv"),
        ("export", "--db", "study.db", "--by", "region", "--term", "flu", "--out", "regions.csv"),
    ):
        done = cli(*command)
        assert done.code == 0, done.err
    assert pd.read_csv("posts.csv")["home_region_name"].notna().mean() > 0.5
    regions = pd.read_csv("regions.csv")
    assert regions["admin1"].nunique() >= 2
    assert regions["users"].min() >= 10
    assert regions["users"].sum() > 40
