import json
import re
import subprocess
import sys
import time
from functools import partial
from itertools import count
from threading import Barrier, Event

import pandas as pd
import pytest

import geoloc
from geoloc.api import ask as asking
from geoloc.asking.prompt import INSTRUCTIONS
from geoloc.asking.questions import LEAST_CHECKS, shown
from geoloc.crawler import chat
from geoloc.crawler.settings import Patience
from geoloc.errors import ServiceError, UsageError
from geoloc.study.authors import Writing
from tests.asking.conftest import FIRST_ID, STATED, UNPLACED, table
from tests.asking.server import author, chatting, guess, said
from tests.etl.made_up import lines, tweet, user
from tests.studies import query

EVERYONE = UNPLACED + LEAST_CHECKS


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(asking, "Patience", partial(Patience, wait_scale=0.005))


def ask(db, url, **options):
    return geoloc.ask(db, url, "tiny", **options).iloc[0]


def number(body):
    return int(re.search(r"number (\d+)", author(body)["posts"][0])[1])


def test_the_unplaced_are_asked_about_once_with_checks_and_nothing_private(db, monkeypatch):
    monkeypatch.setenv("GEOLOC_ASK_KEY", "a-secret-key")
    with chatting() as (url, seen):
        first = ask(db, url, max_users=6, concurrency=1)
        assert ask(db, f"{url}/v1/", max_users=6).requests == 0
        rest = ask(db, f"{url}/v1/chat/completions")
        assert ask(db, url).requests == 0
    assert (first.requests, first.checks, rest.answers) == (6, 2, {"placed": EVERYONE - 6})
    unplaced = [at for at in map(number, seen) if at >= STATED]
    assert unplaced[:4] == [STATED, STATED + 1, STATED + UNPLACED - 1, STATED + UNPLACED - 2]
    assert sorted(unplaced) == list(range(STATED, STATED + UNPLACED))

    sent = json.dumps(list(map(author, seen))).lower()
    for private in (
        "zq",
        str(FIRST_ID)[:8],
        "example",
        "555",
        "284512",
        "secret",
        "austin",
        "boise",
        "leeds",
    ):
        assert private not in sent
    assert "@kut_radio" in sent and "nurse | cats" in sent
    assert "Texas, US 33%" in seen[0]["messages"][1]["content"]
    assert {body["key"] for body in seen} == {"Bearer a-secret-key"}
    assert b"a-secret-key" not in db.read_bytes()

    stored = query(db, "select * from guesses")
    assert stored.groupby("is_check").size().tolist() == [UNPLACED, LEAST_CHECKS]
    assert query(db, "select * from estimates").empty
    assert len(query(db, "select * from user_places")) >= STATED


@pytest.mark.parametrize(
    ("bio", "left"),
    [
        ("📍 NYC | dad", "dad"),
        ("Painter. Living in Brooklyn, NY. Born in Ohio", "Painter. Born in Ohio"),
        ("#NewYorkCity\nknits", "knits"),
        ("the big apple, mostly! tea", "tea"),
    ],
)
def test_a_check_hides_its_town_however_the_bio_spells_it(bio, left):
    writing = Writing("1", "", "The Big Apple", bio, "", "", ["hi"])
    assert shown(writing, 5128581, set()) == {"bio": left, "posts": ["hi"]}


def test_a_post_that_gives_orders_stays_text(db):
    def obey(body):
        return guess("Pyongyang") if "Pyongyang" in json.dumps(body) else guess()

    with chatting(obey) as (url, seen):
        ask(db, url, max_users=9)
    (body,) = [body for body in seen if "Pyongyang" in json.dumps(body)]
    assert [message["role"] for message in body["messages"]] == ["system", "user"]
    assert body["messages"][0]["content"] == INSTRUCTIONS
    assert not re.search(r"<\||\[INST", body["messages"][1]["content"])
    assert "Pyongyang" in author(body)["posts"][0]
    obeyed = query(db, "select user_id from guesses where place = 'Pyongyang'")
    assert obeyed["user_id"].tolist() == [str(FIRST_ID + STATED + 1)]


def test_a_dry_run_sends_nothing_and_says_what_would_leave(cli, db, monkeypatch):
    monkeypatch.setattr(chat, "is_loopback", lambda url: False)
    with chatting() as (url, seen):
        done = cli("ask", "--db", db, "--server", url, "--model", "tiny", "--dry-run")
        assert not seen
        assert (
            "will leave this machine"
            in cli("ask", "--db", db, "--server", url, "--model", "tiny", "--max-users", 1).err
        )
        monkeypatch.setenv("GEOLOC_ASK_KEY", "a-secret-key")
        with pytest.raises(UsageError, match="only sent over https"):
            ask(db, url)
    assert f"{EVERYONE} requests" in done.out and "would leave this machine" in done.err
    assert json.loads(done.out[done.out.index("{") :]) | {"key": None} == seen[0]


def test_a_slow_server_gets_requests_side_by_side_and_a_stall_is_retried(db):
    turns, three = count(), Barrier(3, timeout=5)

    def slow(body):
        if (turn := next(turns)) == 0:
            time.sleep(1)
        elif turn in (2, 3, 4):
            three.wait()
        return guess()

    with chatting(slow) as (url, _):
        summary = ask(db, url, max_users=8, concurrency=3, timeout=0.5)
    assert (summary.answers, summary.retries) == ({"placed": 8}, {"stall": 1})


def test_a_429_is_waited_out(db):
    times = []

    def limited(body):
        times.append(time.monotonic())
        return (429, {}, {"Retry-After": "1"}) if len(times) == 1 else guess()

    with chatting(limited) as (url, _):
        summary = ask(db, url, max_users=5)
    assert (summary.answers, summary.retries) == ({"placed": 5}, {"HTTP 429": 1})
    assert times[1] - times[0] >= 0.99


def test_broken_answers_and_refusals_are_counted_and_not_bought_again(db):
    answers = [
        said('<think>{hm}</think>```json\n{"place": "Ohio", "confidence": 1}\n```'),
        guess(""),
        *(said('{"place": "Oh'), said("I think Ohio"), guess(confidence=7), guess("x" * 999), guess(None)),
        said(None, refusal="I cannot help with that."),
        (400, {"error": {"code": "content_filter", "message": "filtered"}}),
    ]
    with chatting(lambda body: answers[len(seen) - 1]) as (url, seen):
        summary = ask(db, url, max_users=len(answers), concurrency=1)
        assert ask(db, url, max_users=len(answers)).requests == 0
    assert summary.answers == {"placed": 1, "no clue": 1, "broken": 5, "refused": 2}
    assert query(db, "select place from guesses where place not null")["place"].tolist() == ["Ohio"]


@pytest.mark.parametrize(
    ("answer", "message", "most"),
    [
        ((401, {}), "GEOLOC_ASK_KEY", 1),
        ((404, {"error": {"message": "model 'tiny' not found"}}), "model 'tiny' not found", 1),
        ((429, {"error": {"code": "insufficient_quota"}}), "no credit", 1),
        (said("No."), "try another model", 20),
    ],
)
def test_a_server_that_cannot_help_stops_the_run(db, answer, message, most):
    with chatting(lambda body: answer) as (url, seen), pytest.raises(ServiceError, match=message):
        ask(db, url, concurrency=1)
    assert len(seen) == most


def test_settings_that_a_model_refuses_are_left_out(db):
    def reasoning(body):
        refused = [name for name in ("temperature", "max_tokens") if name in body]
        return (400, {"error": {"param": refused[0], "code": "unsupported_value"}}) if refused else guess()

    with chatting(reasoning) as (url, _):
        assert ask(db, url, max_users=5).answers == {"placed": 5}


def test_after_a_kill_only_the_request_in_flight_is_repeated(db):
    stuck, over = Event(), Event()

    def answer(body):
        if len(seen) == 10:
            stuck.set()
            over.wait()
        return guess()

    with chatting(answer) as (url, seen):
        command = ["ask", "--db", db, "--server", url, "--model", "tiny", "--concurrency", "1"]
        with subprocess.Popen([sys.executable, "-m", "geoloc", *command]) as process:
            assert stuck.wait(120)
            process.kill()
        over.set()
        assert ask(db, url).requests == EVERYONE - 9
    assert len(seen) == EVERYONE + 1 and len(set(map(number, seen))) == EVERYONE


def test_a_deleted_post_takes_the_guess_that_rests_on_it(tmp_path):
    posts, notice, db = tmp_path / "posts.jsonl", tmp_path / "notice.jsonl", tmp_path / "study.db"
    posts.write_bytes(lines(tweet(1, user(7)), tweet(2, user(8))))
    notice.write_bytes(lines({"delete": {"status": {"id_str": "1", "user_id_str": "7"}}}))
    geoloc.load(posts, db=db)
    with chatting() as (url, _):
        assert ask(db, url).requests == 2
    geoloc.load(notice, db=db)
    assert query(db, "select user_id from guesses")["user_id"].tolist() == ["8"]


def test_locate_asks_only_when_told_and_the_report_gives_the_prompt(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table().to_csv("posts.csv", index=False)
    assert cli("locate", "posts.csv", "--out", "located.csv", "--model", "tiny").code == 2
    with chatting() as (url, seen):
        done = cli(
            "locate", "posts.csv", "--out", "located.csv", "--db", "s.db", "--ask", url, "--model", "tiny"
        )
    assert seen and f"{len(seen)} requests to the model" in done.out
    assert pd.read_csv("located.csv")["home_town"][0] == "Austin"
    assert cli("report", "--db", "s.db", "--out", "report.html").code == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "language model tiny" in page and "model-labelled" in page and INSTRUCTIONS[:60] in page
    assert url not in page
