import json
from collections import Counter

import pytest

from geoloc.crawler.settings import Patience
from geoloc.crawler.stream import pause_seconds
from geoloc.errors import ServiceError
from geoloc.places.bios import stated_location
from geoloc.places.geocoder import geocode_strings
from geoloc.simulator.server import Conditions, serving
from tests.crawler.harness import bodies, envelopes, run, scripted

RULE = "place_country:US has:geo"


@pytest.mark.parametrize("rules", [(RULE,), ()])
def test_x_targets_have_three_geotags(url, tmp_path, rules):
    assert run("x", tmp_path, url, rules=rules, max_targets=5)["targets"] == 5
    geotags = Counter(body["data"]["author_id"] for body in bodies(tmp_path) if "geo" in body["data"])
    targets = {line["account"] for line in envelopes(tmp_path)} - {None}
    assert targets == {author for author, count in geotags.items() if count >= 3}


def test_the_users_other_rules_and_their_posts_are_left_alone(url, traffic, tmp_path, caplog):
    theirs = {"id": "1", "value": "cats", "tag": "pets"}
    traffic.rules += [theirs, {"id": "2", "value": "left by a kill", "tag": "geoloc"}]
    summary = run("x", tmp_path, url, rules=(RULE,), max_targets=1)
    assert traffic.rules == [theirs]
    assert all("geo" in body["data"] for body in bodies(tmp_path))
    assert summary["spent_usd"] > 2 * 0.005 * len(bodies(tmp_path)) > 0
    assert "1 other stream rule" in caplog.text


def test_a_rule_that_the_user_already_has_is_used_and_kept(url, traffic, tmp_path):
    traffic.rules.append({"id": "1", "value": RULE})
    assert run("x", tmp_path, url, rules=(RULE,), max_targets=1)["targets"] == 1
    assert traffic.rules == [{"id": "1", "value": RULE}]


def test_an_invalid_rule_is_named(url, tmp_path):
    with pytest.raises(ServiceError, match=r"'has:geo'.*standalone operator"):
        run("x", tmp_path, url, rules=("has:geo",))


def test_a_plan_without_the_sampled_stream_is_told_of_rules(tmp_path):
    with scripted(lambda path: (403, {})) as (url, seen), pytest.raises(ServiceError, match="--rule"):
        run("x", tmp_path, url)
    assert len(seen) == 1


def test_a_goodbye_and_a_cut_line_cost_only_themselves(tmp_path):
    def post(number):
        return json.dumps(
            {"data": {"id": str(number), "author_id": "5", "geo": {"coordinates": {"coordinates": [1, 2]}}}}
        ).encode()

    goodbye = b'{"errors": [{"title": "operational-disconnect"}]}'
    connections = iter(
        [post(1) + b"\r\n\r\n" + goodbye, post(1) + b"\r\n" + post(2)[:9], post(2) + b"\r\n" + post(3)]
    )
    with scripted(lambda path: (200, next(connections, {"errors": [{"parameter": "id", "value": "5"}]}))) as (
        url,
        _,
    ):
        summary = run("x", tmp_path, url, max_targets=1, stream_minutes=0.2)
    assert [body["data"]["id"] for body in bodies(tmp_path)] == ["1", "1", "2", "3"]
    assert summary["retries"] == {"disconnect notice": 1, "unreadable event": 1, "stream ended": 1}


def test_jetstream_resumes_from_its_cursor_after_drops_stalls_and_a_new_run(world, traffic, tmp_path):
    conditions = Conditions(stream_rate=500, fault_share=0.15, faults=("cut", "stall"))
    patience = Patience(timeout_seconds=0.15, wait_scale=0.005)
    with serving(world, conditions, traffic=traffic) as url:
        for minutes in (0.01, 0.02):
            run("bluesky", tmp_path, url, stream_minutes=minutes, max_requests=1, patience=patience)
    with serving(world, Conditions(stream_rate=5000)) as url:
        run("bluesky", tmp_path / "clean", url, stream_minutes=0.01, max_requests=1)
    assert sum("cursor=" in request for request in traffic.requests) >= 2
    seen, clean = bodies(tmp_path), bodies(tmp_path / "clean")
    assert seen[: len(clean)] == clean[: len(seen)] != []


@pytest.mark.usefixtures("short_stream")
def test_bluesky_targets_name_a_town(url, tmp_path):
    assert run("bluesky", tmp_path, url, stream_minutes=0.01, max_targets=5)["targets"] == 5
    bios = [body["subject"]["description"] for body in bodies(tmp_path, "following")]
    assert list(geocode_strings(list(map(stated_location, bios)))["kind"]) == ["city"] * 5


@pytest.mark.parametrize(("token", "path"), [("token", "streaming/public"), ("", "timelines/public")])
@pytest.mark.usefixtures("short_stream")
def test_mastodon_streams_with_a_token_and_polls_without(url, tmp_path, monkeypatch, token, path):
    monkeypatch.setenv("MASTODON_TOKEN", token)
    assert run("mastodon", tmp_path, url, stream_minutes=0.01, max_targets=2)["targets"] == 2
    events = [line for line in envelopes(tmp_path) if line["subject"] == "stream"]
    assert all(path in line["request"] and line["body"]["event"] == "update" for line in events)
    posts = [int(line["body"]["payload"]["id"]) for line in events]
    assert posts == sorted(set(posts))


def test_back_off_follows_xs_table():
    assert [pause_seconds("network", tries) for tries in (1, 2, 3, 99)] == [0, 0.25, 0.5, 16]
    assert [pause_seconds("HTTP", tries) for tries in (1, 2, 99)] == [5, 10, 320]
    assert [pause_seconds("HTTP 429", tries) for tries in (1, 2)] == [60, 120]
