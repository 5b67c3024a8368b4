import json

import pytest

import geoloc
from geoloc.errors import InputError, UsageError
from geoloc.simulator.server import Conditions, serving
from tests.crawler.harness import FIXTURES, IMPATIENT, PLATFORMS, answers, cut_off, envelopes, ids, run


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.usefixtures("short_stream")
def test_a_replay_stores_what_the_recorded_crawl_did(url, tmp_path, monkeypatch, platform):
    options = {"rules": ("place_country:US has:geo",)} if platform == "x" else {"stream_minutes": 0.01}
    run(platform, tmp_path / "live", url, record=tmp_path / "tape", max_targets=2, leafs=True, **options)
    cut_off(monkeypatch)
    assert geoloc.crawl(platform, tmp_path / "again", replay=tmp_path / "tape").at[0, "targets"] == 2
    assert sorted(envelopes(tmp_path / "again"), key=repr) == sorted(envelopes(tmp_path / "live"), key=repr)
    assert geoloc.crawl(platform, tmp_path / "again", replay=tmp_path / "tape").at[0, "posts"] == 0


@pytest.mark.parametrize(
    ("budgets", "ending"), [((0.06, 1, 500), "finished"), ((0.06, 1), "end-of-recording")]
)
def test_a_recording_made_in_several_runs_with_faults_and_little_money(world, tmp_path, budgets, ending):
    options = {"seeds": ids(world, "x", range(10)), "record": tmp_path / "tape", "patience": IMPATIENT}
    for budget in budgets:
        with serving(world, Conditions(fault_share=0.2, faults=("500", "html"))) as url:
            run("x", tmp_path / "live", url, budget=budget, **options)
    assert geoloc.crawl("x", tmp_path / "again", replay=tmp_path / "tape").at[0, "stopped"] == ending
    assert answers(tmp_path / "again") == answers(tmp_path / "live")


def test_what_was_not_recorded_is_a_clear_error(world, url, tmp_path):
    run("x", tmp_path / "live", url, record=tmp_path / "tape", seeds=ids(world, "x", [0]))
    with pytest.raises(UsageError, match="made with other seeds"):
        geoloc.crawl("x", tmp_path / "a", replay=tmp_path / "tape", seeds=["7"])
    with pytest.raises(UsageError, match="made with other platform"):
        geoloc.crawl("bluesky", tmp_path / "a", replay=tmp_path / "tape")
    with pytest.raises(InputError, match="not a recording"):
        geoloc.crawl("x", tmp_path / "a", replay=tmp_path / "live")
    settings = tmp_path / "tape/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"seeds": ["7"]}))
    with pytest.raises(InputError, match="has no answer to GET /2/users/7/"):
        geoloc.crawl("x", tmp_path / "a", replay=tmp_path / "tape")


def test_a_recording_is_of_one_whole_crawl(world, url, tmp_path):
    seeds = ids(world, "x", [0])
    run("x", tmp_path / "a", url, record=tmp_path / "tape", seeds=seeds)
    with pytest.raises(UsageError, match="not empty"):
        run("x", tmp_path / "b", url, record=tmp_path / "tape", seeds=seeds)
    with pytest.raises(UsageError, match="other settings"):
        run("x", tmp_path / "a", url, record=tmp_path / "tape", seeds=("7",))
    with pytest.raises(UsageError, match="--record"):
        run("x", tmp_path / "a", url, seeds=seeds)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_each_fixture_goes_from_replay_to_scores_offline(cli, tmp_path, monkeypatch, platform):
    cut_off(monkeypatch)
    assert cli("crawl", platform, "--replay", FIXTURES / platform, "--out", tmp_path / "crawl").code == 0
    loaded = json.loads(cli("etl", tmp_path / "crawl", "--db", tmp_path / "study.db", "--json").out)
    assert loaded["ledger"]["rejected"] == 0
    scored = cli("estimate", "--db", tmp_path / "study.db", "--method", "medoid", "--json")
    assert json.loads(scored.out)["methods"]["medoid"]["coverage"] > 0.5
