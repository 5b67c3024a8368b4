import numpy as np
import pandas as pd
import pytest
from yarl import URL

import geoloc
from geoloc.errors import UsageError
from geoloc.simulator import mastodon_api, records
from geoloc.simulator.bluesky_api import did
from geoloc.simulator.server import Conditions, serving
from tests.crawler.harness import envelopes
from tests.studies import query

AUTHORS = 30


@pytest.fixture
def url(world, traffic):
    with serving(world, Conditions(limit=10_000), traffic=traffic) as address:
        yield address


@pytest.fixture(scope="module")
def accounts(world):
    refusing = np.flatnonzero(world.opted_out)[:2]
    others = np.flatnonzero(~world.opted_out & ~world.protected)[: AUTHORS - 2]
    return records.accounts(world, np.concatenate([refusing, others]))


def posts(column, names):
    return pd.DataFrame({column: names * 2, "text": [f"post {n}" for n in range(2 * len(names))]})


def test_a_tables_authors_are_looked_up_in_batches_once(cli, url, traffic, accounts, tmp_path):
    table = tmp_path / "posts.csv"
    posts("Verfasser", [did(one.id) for one in accounts]).to_csv(table, sep=";", index=False)
    command = ("crawl", "bluesky", "--seeds", table, "--field", "user_id=Verfasser", "--profiles-only")
    command += ("--out", tmp_path / "crawl", "--base-url", url)
    assert "30 targets take 2 requests" in cli(*command, "--dry-run").out
    assert "Opted out: 2 !no-unauthenticated" in cli(*command).err
    assert cli(*command).code == 0
    assert [line["subject"] for line in envelopes(tmp_path / "crawl")] == ["seeds"] * 2
    assert len(traffic.requests) == 2


SPELLINGS = {
    "DID": ("bluesky", lambda one: did(one.id)),
    "handle": ("bluesky", lambda one: f"@{one.handle.upper()}.test"),
    "URI": ("mastodon", mastodon_api.uri),
    "address": ("mastodon", lambda one: f"{one.handle}@{URL(mastodon_api.uri(one)).host}"),
    "acct": ("mastodon", lambda one: mastodon_api._name(one)["acct"]),
    "page": ("mastodon", lambda one: mastodon_api._name(one)["url"]),
    "number": ("mastodon", lambda one: one.id),
}


@pytest.mark.parametrize(
    ("spelling", "crawl_first"), [*((each, False) for each in SPELLINGS), ("acct", True)]
)
def test_the_crawl_gives_a_tables_authors_their_bios(url, accounts, tmp_path, spelling, crawl_first):
    platform, spell = SPELLINGS[spelling]
    table, db = posts("author", list(map(spell, accounts))).assign(bio=""), tmp_path / "study.db"
    geoloc.crawl(platform, tmp_path / "crawl", seeds=table, profiles_only=True, base_url=url)
    for each in [table, tmp_path / "crawl"][:: -1 if crawl_first else 1]:
        geoloc.load(each, db=db, workers=1, mentions=False)
    bios = query(db, "select text, bio from users left join posts using (user_id)").set_index("text")["bio"]
    assert len(bios) == 2 * (AUTHORS - 2)
    assert all(one.bio in bios[f"post {at}"] for at, one in enumerate(accounts) if at >= 2)


def test_locate_places_the_rows_and_leaves_out_whoever_was_forgotten(url, accounts, tmp_path):
    table, db = posts("account_id", [one.id for one in accounts]), tmp_path / "study.db"
    geoloc.crawl("mastodon", tmp_path / "crawl", seeds=table, profiles_only=True, base_url=url)
    geoloc.load(table, db=db)
    geoloc.forget(db, [accounts[2].id])
    placed = geoloc.locate(table, tmp_path / "crawl", db=db)["home_country"].notna()
    assert not placed[:3].any() and placed.mean() > 0.3
    assert accounts[2].handle.encode() not in db.read_bytes()


@pytest.mark.parametrize("options", [{}, {"seeds": ["did:plc:a"], "depth": 1}])
def test_options_that_cannot_apply_are_refused(url, tmp_path, options):
    with pytest.raises(UsageError, match="--profiles-only"):
        geoloc.crawl("bluesky", tmp_path, profiles_only=True, base_url=url, **options)
