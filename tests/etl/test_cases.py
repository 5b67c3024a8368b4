"""Small files of the kinds that break other tools, and real recordings."""

import json
import re
from pathlib import Path

import pytest

import geoloc
from geoloc.errors import InputError
from tests.etl.made_up import query, tables
from tests.etl.snapshots import released_views, views

FIXTURES = Path(__file__).parents[2] / "fixtures"
JSON_LAYOUTS = {
    *("mongoexport.json", "couchdb.json", "python-repr.txt", "double-encoded.jsonl", "personal-archive.zip"),
    *("pandas-records.jsonl", "pandas-columns.json", "academictwitteR", "4cat-api-v2.ndjson"),
    *("zeeschuimer.ndjson", "4cat-zeeschuimer.ndjson", "graphql-page.json"),
    *("atproto-python.jsonl", "mastodon-py.jsonl"),
}
"""The other layouts are tables, and are tested with those."""
CASES = [
    case | {"path": FIXTURES / folder / case["file"]}
    for folder in ("dumps", "faults", "found", "layouts")
    for case in json.loads((FIXTURES / folder / "cases.json").read_text("utf-8"))
    if folder != "layouts" or case["file"] in JSON_LAYOUTS
]
CAUSES = {"homes-ruined-ids.csv": "spreadsheet", "homes-swapped.tsv": "swapped"}
UNUSABLE = re.compile(
    r"rules|delete_error|geo_places|account_follow|_unknown|_deactivated|limit_101|Profiles_26|429|without_auth"
)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_case(case, cli, tmp_path):
    db = tmp_path / "study.db"
    options = [*case.get("arguments", []), *case.get("option", "").split()]
    outcome = cli("etl", "--db", db, "--json", *options, case["path"])
    may_refuse = (
        case.get("may_refuse") and case["file"] not in JSON_LAYOUTS and case["path"].parent.name != "found"
    )
    if case.get("refused") or (may_refuse and outcome.code):
        assert outcome.code == 1
        assert case.get("message", CAUSES.get(case["file"], case["file"])) in outcome.err
        assert not db.exists()
        return
    assert outcome.code == 0, outcome.err
    ledger = json.loads(outcome.out)["ledger"]
    assert [list(row) for row in query(db, case["sql"])] == case["rows"]
    assert ledger["lines"] == ledger["loaded"] + ledger["notices"] + ledger["blank"] + ledger["rejected"]
    if "rejected" in case or case["file"] in JSON_LAYOUTS - {"academictwitteR"}:
        assert ledger["rejected"] == case.get("rejected", 0)
    if expected := released_views(options, case["path"]):
        assert views(db) == expected


def objects(value):
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects(part)


def documents(path):
    if path.suffix == ".json":
        return [json.loads(path.read_bytes())]
    return [json.loads(line) for line in path.read_bytes().split(b"\n") if line.rstrip().endswith(b"}")]


def expected_ids(path):
    """Posts and profiles at any depth, found by their looks alone."""
    posts, profiles, opted_out, superseded = set(), set(), set(), set()
    for it in objects(documents(path)):
        superseded.update(it.get("edit_history_tweet_ids", [])[:-1])
        if "id_str" in it and ("text" in it or "full_text" in it):
            posts.add(it["id_str"])
        elif "id" in it and "text" in it and "acct" not in it:
            posts.add(it["id"])
        elif it.get("objectType") == "activity":
            posts.add(it["id"].split(":")[-1])
        elif it.get("visibility") == "public" or ("uri" in it and {"author", "by"} & set(it)):
            posts.add(it["uri"])
        elif isinstance(record := it.get("value"), dict):
            posts.update([it["uri"]] if "text" in record else [])
        elif (commit := it.get("commit")) and "record" in commit and commit["collection"].endswith("post"):
            posts.add(f"at://{it['did']}/{commit['collection']}/{commit['rkey']}")
        elif "followers_count" in it and "screen_name" in it:
            profiles.add(it["id_str"])
        elif "username" in it and "name" in it:
            profiles.add(it["id"])
        elif "preferredUsername" in it:
            profiles.add(it["id"].split(":")[-1])
        elif "acct" in it and "note" in it:
            profiles.add(it["uri"])
        elif "did" in it and "handle" in it and "seq" not in it:
            (opted_out if "!no-unauthenticated" in json.dumps(it) else profiles).add(it["did"])
    return {post for post in posts - superseded if not any(did in post for did in opted_out)}, profiles


def test_every_recording_loads_as_an_independent_count_says(shared, tmp_path):
    paths = sorted((shared / "samples").rglob("*.json*"))
    assert len(paths) > 60
    for number, path in enumerate(paths):
        db = tmp_path / f"{number}.db"
        if UNUSABLE.search(path.name):
            with pytest.raises(InputError, match="nothing usable"):
                geoloc.load(path, db=db)
            continue
        ledger = geoloc.load(path, db=db).iloc[0]
        posts, profiles = expected_ids(path)
        assert {id_ for (id_,) in query(db, "select post_id from posts")} == posts, path
        assert {id_ for (id_,) in query(db, "select user_id from users where handle not null")} == profiles, (
            path
        )
        assert ledger["lines"] == (1 if path.suffix == ".json" else len(path.read_bytes().splitlines())), path
        assert (ledger["rejected"], ledger["bad_records"]) == ("with_error" in path.name, 0), path


@pytest.mark.parametrize(
    ("one", "other", "columns"),
    [
        ("x-v2/twarc2/flat.jsonl", "x-v2/twarc2/noflat.jsonl", "*"),
        (
            "x-v1/original_format_examples.jsonl",
            "gnip/activity_streams_examples.jsonl",
            "post_id, user_id, created_at, lat, lon, geo_kind",
        ),
    ],
)
def test_two_forms_of_the_same_posts_agree(shared, tmp_path, one, other, columns):
    found = []
    for number, name in enumerate((one, other)):
        geoloc.load(shared / "samples" / name, db=tmp_path / f"{number}.db")
        found.append(tables(tmp_path / f"{number}.db", ["edges", "homes", f"(select {columns} from posts)"]))
    assert found[0] == found[1]
    assert found[0]["edges"]
