import json

import pytest
from yarl import URL

import geoloc
from geoloc.errors import ServiceError, UsageError
from geoloc.simulator.server import Conditions, serving
from tests.crawler.harness import IMPATIENT, envelopes, ids, readable, run, study


def billed(traffic):
    return round(traffic.billed["posts"] * 0.005 + traffic.billed["users"] * 0.01, 6)


@pytest.mark.parametrize("budget", [0, 0.05, 0.3, 2])
def test_the_budget_is_nearly_used_and_never_passed(world, url, traffic, tmp_path, budget):
    summary = run("x", tmp_path, url, seeds=ids(world, "x", range(40)), budget=budget)
    assert summary["stopped"] == "budget"
    assert budget - 0.1 <= billed(traffic) == summary["spent_usd"] <= budget
    # The money went to whole targets, not to a part of each.
    assert len({line["account"] for line in envelopes(tmp_path)} - {None}) <= summary["targets"] + 1


def test_pages_shrink_and_a_larger_budget_completes_them(world, url, traffic, tmp_path):
    seeds = ids(world, "x", readable(world, 3))
    run("x", tmp_path / "grown", url, seeds=seeds, budget=0.06)
    assert [URL(request.split()[1]).query["max_results"] for request in traffic.requests] == ["10"]
    assert run("x", tmp_path / "grown", url, seeds=seeds)["stopped"] == "budget"
    assert billed(traffic) <= 0.06
    assert run("x", tmp_path / "grown", url, seeds=seeds, budget=100)["spent_usd"] == billed(traffic)
    run("x", tmp_path / "clean", url, seeds=seeds)
    assert study(tmp_path / "grown") == study(tmp_path / "clean")


def test_an_answer_that_was_cut_short_stays_charged(world, traffic, tmp_path):
    with serving(world, Conditions(fault_share=0.5, faults=("cut",)), traffic=traffic) as url:
        summary = run("x", tmp_path, url, seeds=ids(world, "x", range(40)), budget=25, patience=IMPATIENT)
    assert 0 < billed(traffic) < summary["spent_usd"] <= 25


def test_a_lost_page_forfeits_little_more_than_the_list_holds(world, traffic, tmp_path):
    with serving(world, Conditions(fault_share=0.2, faults=("cut",)), traffic=traffic) as url:
        summary = run("x", tmp_path, url, seeds=ids(world, "x", range(20)), budget=500)
    assert 0 < summary["spent_usd"] - billed(traffic) < 0.5 * traffic.faults.total()


def test_a_stream_closes_with_its_margin_at_half_the_budget(world, traffic, tmp_path):
    with serving(world, traffic=traffic) as url:
        summary = run("x", tmp_path, url, budget=3, rules=("place_country:US has:geo",))
    assert sum(line["subject"] == "stream" for line in envelopes(tmp_path)) == (1.5 - 1.25) / 0.005
    assert billed(traffic) <= summary["spent_usd"] <= 3


def test_a_budget_too_small_for_a_stream_says_so(url, traffic, tmp_path):
    with pytest.raises(ServiceError, match=r"at least \$2.51"):
        run("x", tmp_path, url, budget=2)
    assert not traffic.requests


def test_prices_are_settings(world, url, traffic, tmp_path):
    summary = geoloc.crawl(
        "x", tmp_path, seeds=ids(world, "x", [0]), base_url=url, post_price=1, user_price=0
    )
    assert summary.at[0, "spent_usd"] == traffic.billed["posts"]


@pytest.mark.parametrize(
    ("budget", "token", "cause"),
    [(None, "token", "pass --budget"), (5, "", "X_BEARER_TOKEN"), (5, "token", "only sent over https")],
)
def test_a_live_server_needs_a_budget_a_token_and_tls(
    url, traffic, tmp_path, monkeypatch, budget, token, cause
):
    monkeypatch.setattr("geoloc.crawler.engine.is_loopback", lambda url: False)
    monkeypatch.setenv("X_BEARER_TOKEN", token)
    with pytest.raises(UsageError, match=cause):
        run("x", tmp_path / "crawl", url, budget=budget)
    assert not (traffic.requests or (tmp_path / "crawl").exists())


@pytest.mark.parametrize(("leafs", "requests"), [("--no-leafs", 4), ("--leafs", 80)])
def test_a_dry_run_bounds_the_real_one_and_fetches_nothing(
    world, url, traffic, tmp_path, cli, leafs, requests
):
    (tmp_path / "seeds").write_text("\n".join(ids(world, "x", range(2))))
    command = ("crawl", "x", "--out", tmp_path / "c", "--seeds", tmp_path / "seeds", "--base-url", url, leafs)
    assert "2 targets take" in cli(*command, "--dry-run").out
    most = json.loads(cli(*command, "--dry-run", "--json").out)["at most"]
    assert not (traffic.requests or (tmp_path / "c").exists())
    cli(*command)
    assert len(traffic.requests) <= most["requests"] <= 2 * requests
    assert 0 < billed(traffic) <= most["cost_usd"]
