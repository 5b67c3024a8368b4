import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from geoloc.crawler.state.frontier import open_frontier
from geoloc.errors import InputError, ServiceError, TransientError
from geoloc.simulator.server import Conditions, Traffic, serving
from tests.crawler.harness import (
    IMPATIENT,
    PLATFORMS,
    answers,
    envelopes,
    ids,
    readable,
    run,
    scripted,
    study,
)

EMPTY = {"meta": {"result_count": 0}}
USERS = {"data": [{"id": "1"}, {"id": "2"}, {"id": "3"}]}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_faults_change_nothing_that_is_collected(world, url, tmp_path, platform):
    seeds, traffic = ids(world, platform, range(12)), Traffic()
    run(platform, tmp_path / "clean", url, seeds=seeds)
    with serving(world, Conditions(fault_share=0.25), traffic=traffic) as faulty:
        summary = run(platform, tmp_path / "faulty", faulty, seeds=seeds, patience=IMPATIENT)
    assert sum(summary["retries"].values()) >= traffic.faults.total() > 5
    assert answers(tmp_path / "faulty") == answers(tmp_path / "clean")


def start_crawl(folder, url, seeds, budget):
    code = f"""if True:
        from pathlib import Path
        from tests.crawler.harness import IMPATIENT, run
        run("x", Path({str(folder)!r}), {url!r}, seeds={seeds!r}, budget={budget}, patience=IMPATIENT)"""
    return subprocess.Popen(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[2], stderr=subprocess.DEVNULL
    )


def wait_for_requests(crawl, traffic, count):
    count += len(traffic.requests)
    while len(traffic.requests) < count:
        assert crawl.poll() is None
        time.sleep(0.001)


def test_kills_among_faults_give_the_study_of_a_clean_crawl(world, url, tmp_path):
    seeds, traffic, moments = ids(world, "x", range(70)), Traffic(), random.Random(0)
    run("x", tmp_path / "clean", url, seeds=seeds)
    with serving(world, Conditions(fault_share=0.05, latency_seconds=0.02), traffic=traffic) as faulty:
        for _ in range(5):
            crawl = start_crawl(tmp_path / "killed", faulty, seeds, budget=1000)
            wait_for_requests(crawl, traffic, moments.randint(1, 40))
            crawl.kill()
            crawl.wait()
        summary = run("x", tmp_path / "killed", faulty, seeds=seeds, patience=IMPATIENT)
    assert len(traffic.faults) == 5
    assert traffic.billed["posts"] * 0.005 + traffic.billed["users"] * 0.01 <= summary["spent_usd"] <= 1000
    clean = study(tmp_path / "clean")
    assert study(tmp_path / "killed") == clean
    assert min(map(len, clean.values())) > 400


def test_ctrl_c_lets_requests_land_so_that_none_is_repeated(world, traffic, tmp_path):
    seeds = ids(world, "x", readable(world, 30))
    with serving(world, Conditions(latency_seconds=0.05), traffic=traffic) as url:
        crawl = start_crawl(tmp_path, url, seeds, budget=None)
        wait_for_requests(crawl, traffic, 20)
        crawl.send_signal(signal.SIGINT)
        assert crawl.wait() == -signal.SIGINT
        stored = len(envelopes(tmp_path))
        assert run("x", tmp_path, url, seeds=seeds)["requests"] > 0
    assert stored >= 20
    assert len(set(traffic.requests)) == len(envelopes(tmp_path))


def test_the_main_thread_never_waits_without_a_timeout(world, url, tmp_path, monkeypatch):
    """On Windows, Ctrl-C cannot end such a wait."""
    timeouts, wait = [], threading.Condition.wait

    def watched(condition, timeout=None):
        starting = sys._getframe(2).f_code.co_name == "start"
        if threading.current_thread() is threading.main_thread() and not starting:
            timeouts.append(timeout)
        return wait(condition, timeout)

    with monkeypatch.context() as patch:
        patch.setattr(threading.Condition, "wait", watched)
        run("x", tmp_path, url, seeds=ids(world, "x", [0]))
    assert timeouts
    assert None not in timeouts


def test_a_full_disk_loses_nothing(world, url, tmp_path, monkeypatch):
    seeds, room = ids(world, "x", range(10)), iter(range(2))

    def fsync(descriptor):
        if next(room, None) is None:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size - 9)
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space"):
            run("x", tmp_path / "full", url, seeds=seeds)
    run("x", tmp_path / "full", url, seeds=seeds)
    run("x", tmp_path / "clean", url, seeds=seeds)
    assert answers(tmp_path / "full") == answers(tmp_path / "clean")


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (401, {"title": "Unauthorized"}, "X_BEARER_TOKEN"),
        (402, {"title": "CreditsDepleted", "type": "https://api.x.com/2/problems/credits"}, "no credit"),
        (403, {"title": "SpendCapReached", "type": "https://api.x.com/2/problems/credits"}, "spending limit"),
        (403, {"type": "https://api.twitter.com/2/problems/client-forbidden"}, "plan does not include"),
        (429, {"type": "https://api.x.com/2/problems/usage-capped", "period": "Monthly"}, "usage cap"),
        (400, {"detail": "One or more parameters are invalid."}, "parameters are invalid"),
        (403, b"<html>Blocked</html>", "HTTP 403"),
    ],
)
def test_a_refusal_stops_the_crawl_unretried_and_intact(world, url, tmp_path, status, body, cause):
    seeds = ids(world, "x", [0])
    with scripted(lambda path: (status, body)) as (refusing, seen), pytest.raises(ServiceError, match=cause):
        run("x", tmp_path / "refused", refusing, seeds=seeds)
    assert len(seen) == len(set(seen)) <= 3
    assert run("x", tmp_path / "refused", url, seeds=seeds) == run("x", tmp_path / "clean", url, seeds=seeds)


@pytest.mark.parametrize("bad", [(500, {}), (200, b"<html>"), (200, b"[" * 10**5)])
def test_a_request_that_always_fails_blocks_no_other_and_is_tried_next_time(tmp_path, bad):
    def answer(path):
        return bad if "/2/followers" in path else (200, USERS if "ids=" in path else EMPTY)

    with scripted(answer) as (url, _), pytest.raises(TransientError, match=r"1 request\(s\) kept failing"):
        run("x", tmp_path, url, seeds=("1", "2", "3"))
    with scripted(lambda path: (200, EMPTY)) as (url, seen):
        assert run("x", tmp_path, url, seeds=("1", "2", "3"))["targets"] == 3
    assert [path.partition("?")[0] for path, _ in seen] == ["/2/users/2/followers"]


def test_a_web_page_in_place_of_an_answer_costs_nothing(tmp_path):
    portal = (200, b"\n<!DOCTYPE html><title>Sign in to the network</title>")
    with scripted(lambda path: portal) as (url, _), pytest.raises(TransientError, match="not JSON"):
        run("x", tmp_path, url, seeds=("1",), budget=100)
    with open_frontier(tmp_path) as frontier:
        assert frontier.note("spent") == 0


def test_odd_but_valid_answers_are_stored_one_to_a_line(tmp_path):
    body = b'\xef\xbb\xbf{\r\n "data": [{"id": "9", "location": "half \\ud83d"}]\n}'
    with scripted(lambda path: (200, body)) as (url, _):
        run("x", tmp_path, url, seeds=("9",))
    assert [line["body"]["data"][0]["location"] for line in envelopes(tmp_path)] == ["half \ud83d"] * 3


def test_an_endless_answer_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("geoloc.crawler.http.network.MAX_BODY_BYTES", 2**10)
    with (
        scripted(lambda path: (200, b" " * 2**12)) as (url, _),
        pytest.raises(ServiceError, match="past the limit"),
    ):
        run("x", tmp_path, url, seeds=("1",))


@pytest.mark.parametrize("seeds", [("1",), None])
def test_a_server_that_is_down_is_reported_and_costs_nothing(tmp_path, seeds):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(TransientError, match="no connection"):
            run("x", tmp_path, f"http://127.0.0.1:{unheard.getsockname()[1]}", seeds=seeds, budget=100)
    with open_frontier(tmp_path) as frontier:
        assert frontier.note("spent") == 0


def test_two_crawls_cannot_share_a_folder(url, tmp_path):
    with open_frontier(tmp_path), pytest.raises(InputError, match="A crawl is running"):
        run("x", tmp_path, url, seeds=("1",))
