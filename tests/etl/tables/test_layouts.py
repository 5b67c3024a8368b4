"""The tables and flat JSON records that other tools write."""

import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import geoloc
from geoloc.etl.tables.fields import names_of
from geoloc.etl.tables.layouts import layouts
from tests.etl.made_up import lines, query, tweet
from tests.etl.snapshots import released_views, views
from tests.etl.tables import writers
from tests.etl.test_cases import JSON_LAYOUTS

SAMPLES = Path(__file__).parents[3] / "fixtures" / "layouts"
CASES = json.loads((SAMPLES / "cases.json").read_text("utf-8"))


@pytest.mark.parametrize(
    "case", [case for case in CASES if case["file"] not in JSON_LAYOUTS], ids=lambda case: case["file"]
)
def test_case(case, tmp_path, caplog):
    ledger = geoloc.load(SAMPLES / case["file"], db=tmp_path / "study.db")
    assert [list(row) for row in query(tmp_path / "study.db", case["sql"])] == case["rows"]
    assert ledger["rejected"].sum() == (case["file"] == "reddit-pushshift.jsonl")
    assert "was not used" not in caplog.text
    assert views(tmp_path / "study.db") == released_views([], SAMPLES / case["file"])


def test_layouts_declare_only_fields_that_are_read():
    only_declared = {"seen_at", "box_by_axis", "mention_ids", "reposted_by_id"}
    assert {field for layout in layouts() for field in layout.fields} <= {*names_of("posts"), *only_declared}


FACTS = {
    "posts": "select post_id, user_id, created_at, text from posts",
    "handles": "select user_id, handle from users",
    "links": "select * from edges where kind <> 'quote'",
    "quotes": "select * from edges where kind = 'quote'",
    "points": "select post_id, lat, lon from posts where geo_kind = 'point'",
    "places": "select post_id, lat, lon from posts where geo_kind = 'place'",
    "locations": "select user_id, location, followers, following from users",
    "bios": "select user_id, bio from users",
    "protection": "select user_id from users where protected",
}
WRITERS = {
    "twarc-csv.csv": (writers.twarc_csv, ""),
    "rtweet.csv": (writers.rtweet, ""),
    "twarc1-json2csv.csv": (writers.twarc_v1, "places protection"),
    "hydrator.csv": (writers.hydrator, "places protection quotes"),
    "minet-twitwi.csv": (writers.minet, "protection"),
    "tcat.csv": (writers.tcat, "places protection quotes"),
    "tags.csv": (writers.tags, "places protection quotes bios"),
    "twint.csv": (writers.twint, "places protection quotes bios locations"),
    "4cat-x.csv": (writers.four_cat, "places protection bios locations"),
    "twscrape.jsonl": (writers.twscrape, "places"),
    "apify.json": (writers.apify, "points places protection"),
    "plain.parquet": (writers.plain, "places"),
    "plain.xlsx": (writers.plain, "places"),
    "pandas-v1.csv": (lambda parts: parts.post, ""),
    "pandas-normalized.csv": (lambda parts: parts.post, ""),
}
"""Each layout's writer, and the facts that it cannot hold."""


PLAIN_POST = dict.fromkeys(("place", "in_reply_to_user_id_str", "in_reply_to_screen_name"))


def save(rows, path):
    if ".json" in path.name:
        return path.write_bytes(
            lines(*rows) if path.suffix == ".jsonl" else json.dumps(rows, indent=1).encode()
        )
    frame = pd.json_normalize(rows) if "normalized" in path.name else pd.DataFrame(rows, dtype=object)
    if path.suffix != ".csv":
        return (frame.to_parquet if path.suffix == ".parquet" else frame.to_excel)(path)
    header = pd.read_csv(SAMPLES / path.name, nrows=0, encoding="utf-8-sig").columns
    return frame.reindex(columns=header.union(frame.columns, sort=False)).to_csv(path, index=False)


def corpus(folder, seed, ending):
    """Simulated posts, in which every original is a post of its own and every text has this ending."""
    geoloc.simulate(
        folder, users=30, posts=240, geotagged=0.6, seed=seed, format="v1", follows=False, workers=1
    )
    posts = [json.loads(line) for path in folder.glob("*.jsonl") for line in path.read_bytes().splitlines()]
    originals = [
        post[key] for post in posts for key in ("retweeted_status", "quoted_status") if post.get(key)
    ]
    authors = {post["user"]["id"] for post in posts + originals}
    for post in posts + originals:
        for user in post["entities"]["user_mentions"]:  # A handle reaches only an account that has a profile.
            if user["id"] not in authors:
                authors.add(user["id"])
                posts.append(tweet(len(authors), post["user"] | user, "hi", id=len(authors)) | PLAIN_POST)
    for post in posts + originals:
        post["text"] += ending
        post["user"]["protected"] = post["user"]["id"] % 7 == 0
    return list({post["id_str"]: post for post in originals + posts}.values())


@settings(max_examples=2, phases=[Phase.generate])
@given(
    st.integers(1, 99), st.lists(st.sampled_from([",", '"', "\n", ";", "&amp;", "é", "🐾", "'"]), min_size=6)
)
def test_one_corpus_gives_the_same_study_in_every_layout(tmp_path_factory, seed, marks):
    folder = tmp_path_factory.mktemp("layouts")
    posts = corpus(folder / "world", seed, f" {''.join(marks)}.")
    (folder / "raw.jsonl").write_bytes(lines(*posts))

    def facts(name):
        assert geoloc.load(folder / name, db=folder / f"{name}.db")["rejected"].sum() == 0
        return {fact: set(query(folder / f"{name}.db", sql)) for fact, sql in FACTS.items()}

    expected = facts("raw.jsonl")
    assert all(expected.values())
    for name, (write, lacks) in WRITERS.items():
        save([write(writers.Parts(post)) for post in posts], folder / name)
        found = facts(name)
        for fact in FACTS.keys() - set(lacks.split()):
            assert found[fact] == expected[fact], (name, fact)
