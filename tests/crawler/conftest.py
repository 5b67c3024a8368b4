from functools import partial

import pytest

from geoloc.crawler.fetcher import Fetcher
from geoloc.crawler.settings import Patience
from geoloc.simulator.server import Conditions, Plan, Traffic, serving
from geoloc.simulator.world import World


@pytest.fixture(autouse=True)
def no_real_tokens(monkeypatch):
    for variable in ("X_BEARER_TOKEN", "BLUESKY_TOKEN", "MASTODON_TOKEN"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    """In the public function too."""
    monkeypatch.setattr("geoloc.api.crawl.Patience", partial(Patience, wait_scale=0.005))


@pytest.fixture
def short_stream(monkeypatch):
    """A free stream ends after 30 authors, so that a test need not sit out its minutes."""
    own = Fetcher.has_enough_targets

    def enough(fetcher):
        return own(fetcher) if fetcher.adapter.billed else fetcher.journal.frontier.count_candidates(30) == 30

    monkeypatch.setattr(Fetcher, "has_enough_targets", enough)


@pytest.fixture(scope="session")
def world():
    return World(Plan(rich=True, users=600, posts=9000, contacts=12, geotagged=0.6, seed=3))


@pytest.fixture
def traffic():
    return Traffic()


@pytest.fixture
def url(world, traffic):
    with serving(world, Conditions(stream_rate=5000), traffic=traffic) as address:
        yield address
