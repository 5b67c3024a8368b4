"""Record fixtures/{x,bluesky,mastodon} from the simulator: python scripts/record_fixtures.py"""

import gzip
import os
import shutil
import tempfile
from pathlib import Path

import geoloc
from geoloc.simulator.server import Conditions, Plan, serving

FIXTURES = Path(__file__).parents[1] / "fixtures"
SMALL = Plan(users=120, posts=600, contacts=8, towns=10, vocabulary=300)
CRAWLS = {
    "x": (
        Plan(users=200, posts=2400, contacts=10, geotagged=0.8, towns=10, vocabulary=300),
        {"rule": "place_country:US has:geo", "max_targets": 100},
    ),
    "bluesky": (SMALL, {"stream_minutes": 0.01, "max_targets": 10}),
    "mastodon": (SMALL, {"stream_minutes": 0.01, "max_targets": 10}),
}

os.environ["X_BEARER_TOKEN"] = os.environ["MASTODON_TOKEN"] = "any-token"
for platform, (plan, options) in CRAWLS.items():
    recording = FIXTURES / platform
    shutil.rmtree(recording, ignore_errors=True)
    with serving(plan, Conditions(stream_rate=250)) as url, tempfile.TemporaryDirectory() as out:
        print(geoloc.crawl(platform, out, base_url=url, record=recording, **options).iloc[0].to_dict())
    # A crawl compresses each write on its own, which is safe against a kill but several times larger.
    for path in recording.glob("*.gz"):
        path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()), mtime=0))
