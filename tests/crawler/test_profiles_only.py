import numpy as np
import pandas as pd
import pytest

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
    assert [line["subject"] for line in envelopes(tmp_path / "crawl")] == ["profiles"] * 2
    assert len(traffic.requests) == 2


SPELLINGS = {
    "DID": ("bluesky", "author_did", lambda one: did(one.id)),
    "Mastodon URI": ("mastodon", "user_id", mastodon_api.uri),
}


@pytest.mark.parametrize(("platform", "column", "spell"), SPELLINGS.values(), ids=SPELLINGS)
def test_the_crawl_gives_a_tables_authors_their_bios(url, accounts, tmp_path, platform, column, spell):
    table, db = posts(column, list(map(spell, accounts))), tmp_path / "study.db"
    geoloc.crawl(platform, tmp_path / "crawl", seeds=table, profiles_only=True, base_url=url)
    geoloc.load(table, tmp_path / "crawl", db=db, workers=1)
    bios = query(db, "select bio from users left join posts using (user_id)")["bio"]
    assert len(bios) == 2 * (AUTHORS - 2)
    assert all(any(one.bio in bio for bio in bios.fillna("")) for one in accounts[2:])


@pytest.mark.parametrize("options", [{}, {"seeds": ["did:plc:a"], "depth": 1}])
def test_options_that_cannot_apply_are_refused(url, tmp_path, options):
    with pytest.raises(UsageError, match="--profiles-only"):
        geoloc.crawl("bluesky", tmp_path, profiles_only=True, base_url=url, **options)
