"""Answers that the platforms' specifications allow, and that are easy to get wrong."""

import json
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

import geoloc
from geoloc.errors import ServiceError
from geoloc.simulator.server import Conditions, serving
from tests.crawler.harness import bodies, envelopes, ids, run, scripted, study

EMPTY = {"meta": {"result_count": 0}}
NULLS = {
    "data": [
        {"id": "1", "text": "a", "entities": {"mentions": None}, "in_reply_to_user_id": "8"},
        {"id": "2", "text": "b", "note_post": {"text": "bb", "entities": None}, "geo": {"coordinates": None}},
    ]
}


def asked(seen):
    return Counter(path for path, _ in seen)


def test_null_fields_are_read(tmp_path):
    with scripted(lambda path: (200, NULLS if "/tweets" in path else EMPTY)) as (url, seen):
        summary = run("x", tmp_path, url, seeds=("5",), budget=100)
    assert (summary["posts"], summary["spent_usd"], summary["retries"], summary["unreadable"]) == (
        2,
        0.01,
        {},
        0,
    )
    assert URL(seen[-1][0]).query["ids"] == "5,8"


def test_a_suspension_with_no_parameter_costs_nothing(tmp_path):
    problem = {"type": "https://api.x.com/2/problems/resource-unavailable", "title": "Forbidden"}
    problem |= {"detail": "User has been suspended: [6].", "resource_type": "user", "resource_id": "6"}
    with scripted(lambda path: (200, {"errors": [problem]})) as (url, seen):
        summary = run("x", tmp_path, url, seeds=("6",), budget=500)
    assert (summary["passed_over"], summary["spent_usd"], len(seen)) == ({"suspended": 1}, 0, 4)


def test_a_null_point_in_a_country_makes_no_target(tmp_path):
    country = {"id": "aa", "place_type": "country", "geo": {"bbox": [-120, 25, -70, 49]}}
    post = {"author_id": "7", "geo": {"coordinates": None, "place_id": "aa"}}
    lines = [json.dumps({"data": post | {"id": str(n)}, "includes": {"places": [country]}}) for n in range(3)]
    with scripted(lambda path: (200, "\n".join(lines).encode())) as (url, seen):
        summary = run("x", tmp_path, url, stream_minutes=0.01)
    assert summary["posts"] >= 3
    assert all("/stream" in path for path, _ in seen)


@pytest.mark.parametrize(
    "body",
    [b'{"data": [7]}', b'{"data": [{"id": []}]}', b'"fine"', b'{"data": [{"id": 1, }]}', b'{"errors": [{}]}'],
)
def test_an_answer_that_cannot_be_read_is_stored_and_never_bought_again(tmp_path, body):
    with scripted(lambda path: (200, body)) as (url, seen):
        summaries = [run("x", tmp_path, url, seeds=("5",), budget=500) for _ in range(2)]
    assert [summary["unreadable"] for summary in summaries] == [4, 0]
    assert len(seen) == len(envelopes(tmp_path)) == 4
    assert not any(line["complete"] for line in envelopes(tmp_path))
    assert all(stored == body.decode() or stored == json.loads(body) for stored in bodies(tmp_path, "posts"))


def test_the_simulators_newer_x_with_its_nulls_gives_the_same_study(world, url, tmp_path):
    seeds = ids(world, "x", [0, 1, 2, 96])
    old = run("x", tmp_path / "old", url, seeds=seeds)
    with serving(world, Conditions(new_vocabulary=True)) as newer:
        assert run("x", tmp_path / "new", newer, seeds=seeds) == old
    assert '"mentions": null' in json.dumps(bodies(tmp_path / "new", "posts"))
    assert study(tmp_path / "new") == study(tmp_path / "old")


def generated(schema, schemas, chance, depth=0):
    """A value that follows an OpenAPI schema. Its ids are few, so that its parts refer to each other."""
    if "$ref" in schema:
        return generated(schemas[schema["$ref"].split("/")[-1]], schemas, chance, depth)
    if schema.get("nullable") and chance.random() < 0.4:
        return None
    if "enum" in schema:
        return chance.choice(schema["enum"])
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        return generated(chance.choice(choices), schemas, chance, depth)
    if "allOf" in schema:
        parts = [generated(part, schemas, chance, depth) for part in schema["allOf"]]
        return {key: value for part in parts for key, value in part.items()}
    kind = schema.get("type", "object")
    if kind == "object":
        return {
            name: generated(part, schemas, chance, depth + 1)
            for name, part in schema.get("properties", {}).items()
            if name in schema.get("required", ()) or (depth < 5 and chance.random() < 0.7)
        }
    if kind == "array":
        least = schema.get("minItems", 0)
        count = chance.randint(least, schema.get("maxItems", least + 2))
        return [generated(schema["items"], schemas, chance, depth) for _ in range(min(count, least + 2))]
    words = [] if "[0-9]" in schema.get("pattern", "") else ["", "id", "user", "é"]
    values = {
        "string": ["1", "2", "3", *words],
        "integer": [-1, 0, 7, 2**63],
        "number": [0, 41.5, -200],
        "boolean": [False, False, True],
    }
    return chance.choice(values[kind])


@pytest.mark.parametrize("version", ["2.166", "2.167"])
def test_no_body_that_xs_specification_allows_is_fetched_twice(shared, tmp_path_factory, version):
    specification = json.loads((shared / f"specs/x/openapi-{version}.json").read_text())
    answers = {}
    for path in (
        "users",
        "users/{id}/tweets",
        "users/{id}/following",
        "users/{id}/followers",
        "tweets/search/recent",
    ):
        content = specification["paths"][f"/2/{path}"]["get"]["responses"]["200"]["content"]
        answers[path.rpartition("/")[2]] = content["application/json"]["schema"]
    served, stored = {}, []

    @settings(max_examples=20)
    @given(st.integers(), st.sampled_from([{"seeds": ("1",)}, {"terms": ("1", "é")}]))
    def crawl(seed, options):
        chance, schemas = random.Random(seed), specification["components"]["schemas"]
        served.update({name: generated(schema, schemas, chance) for name, schema in answers.items()})
        seen.clear()
        folder = tmp_path_factory.mktemp("crawl")
        for _ in range(2):
            summary = run("x", folder, url, stream_minutes=0, max_pages=2, depth=1, **options)
            assert (summary["stopped"], summary["retries"]) == ("finished", {})
        assert set(asked(seen).values()) == {1}
        assert len(envelopes(folder)) == len(seen)
        stored.append(len(seen))

    with scripted(lambda path: (200, served[URL(path).name])) as (url, seen):
        crawl()
    assert max(stored) > 5


@pytest.mark.parametrize(
    ("local", "remote", "host"),
    [
        ("public", "authenticated", "social.example"),
        ("public", "disabled", "social.example"),
        ("disabled", "public", "elsewhere.example"),
    ],
)
@pytest.mark.usefixtures("short_stream")
def test_the_open_part_of_a_restricted_timeline_is_read(world, tmp_path, caplog, local, remote, host):
    with serving(world, Conditions(local_feeds=local, remote_feeds=remote)) as url:
        run("mastodon", tmp_path, url, stream_minutes=0.02, max_targets=1)
    assert {URL(body["payload"]["uri"]).host for body in bodies(tmp_path)} == {host}
    assert "shows only" in caplog.text


@pytest.mark.parametrize(
    ("access", "token"), [("authenticated", ""), ("disabled", ""), ("disabled", "token")]
)
def test_a_closed_timeline_is_named_at_once(world, tmp_path, monkeypatch, access, token):
    monkeypatch.setenv("MASTODON_TOKEN", token)
    with (
        serving(world, Conditions(local_feeds=access, remote_feeds=access)) as url,
        pytest.raises(ServiceError, match=r"disabled its public timeline.*read:statuses"),
    ):
        run("mastodon", tmp_path, url, stream_minutes=0.2)


def test_an_unlisted_post_in_a_quote_is_not_stored(tmp_path):
    account = {"id": "1", "acct": "a", "uri": "https://social.example/users/a"}

    def status(visibility, **parts):
        return {
            "id": "5",
            "uri": "u",
            "account": account,
            "visibility": visibility,
            "content": visibility,
            **parts,
        }

    quoting = status("public", quote={"state": "accepted", "quoted_status": status("unlisted")})
    page = [quoting, status("public", reblog=quoting), status("public", reblog=status("private"))]
    with scripted(lambda path: (200, page if "statuses" in path else [account])) as (url, _):
        run("mastodon", tmp_path, url, seeds=("1",))
    emptied = status("public", quote={"state": "accepted", "quoted_status": None})
    assert bodies(tmp_path, "posts") == [[emptied, status("public", reblog=emptied)]]


@pytest.mark.usefixtures("short_stream")
def test_jetstream_may_be_named_with_its_path(url, traffic, tmp_path):
    server = url.replace("http", "ws") + "/subscribe"
    geoloc.crawl("bluesky", tmp_path, base_url=url, server=server, stream_minutes=0.02, max_requests=1)
    assert traffic.requests[0].startswith("GET /subscribe?")
    assert bodies(tmp_path)
