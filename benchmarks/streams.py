"""`hybrid` on two real streams, scored on a hidden fifth of each one's geotagged users.

Every table counts a user with no answer as a miss. The hidden users lose their geotags, their check-ins and
any coordinates in their profiles, for every method alike.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

import geoloc
from benchmarks.measure import GEOLOC, PEER_PYTHON, of_command
from geoloc.answers.user_places import Placer
from geoloc.api.evidence import read_evidence
from geoloc.api.opening import open_study
from geoloc.estimators.baselines import Profile
from geoloc.estimators.evaluation.metrics import calibration
from geoloc.estimators.hybrid.labels import CLEAR_CONFIDENCE, with_all_labels
from geoloc.estimators.hybrid.method import Hybrid
from geoloc.features.check_ins import split_check_in
from geoloc.features.residents import Residents, areas_of_points
from geoloc.places.boundaries import boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import LOCAL_MILES, miles_between
from geoloc.schemas.corpus import PlaceKind
from geoloc.schemas.user_places import LEVELS, Estimated

DATA = Path(__file__).parents[2] / "shared" / "data"
STREAMS = ("world-2020", "midwest-2017")
SHARES = (0, 0.001, 0.01, 0.03, 0.2, 1)
FOLDS = 5

CARMEN = """
import carmen, json, sys
resolver = carmen.get_resolver(order=["profile"])
resolver.load_locations()
def point(text):
    found = resolver.resolve_tweet({"user": {"location": text}})
    return found and [found[1].latitude, found[1].longitude]
json.dump([point(text) for text in json.load(sys.stdin)], open(sys.argv[1], "w"))
"""
LOCAL_GEOCODE = """
import json, sys
from geocode.geocode import Geocode
geocoder = Geocode()
geocoder.load()
def point(text):
    return next(([place["latitude"], place["longitude"]] for place in geocoder.decode(text)), None)
json.dump([point(text) for text in json.load(sys.stdin)], open(sys.argv[1], "w"))
"""


class Stream:
    def __init__(self, posts, scratch):
        self.posts, self.scratch = posts, Path(tempfile.mkdtemp(dir=scratch))
        geoloc.load(posts, db=self.scratch / "study.db", workers=1)
        with open_study(self.scratch / "study.db") as study:
            self.evidence = read_evidence(study, study.corpus(), Hybrid.reads)
            self.ids = study.user_ids(self.evidence.corpus.keys)
        self.truth = truth = with_all_labels(self.evidence).corpus
        self.tested = np.random.default_rng(0).permutation(
            np.flatnonzero(truth.has_observed_home & truth.estimable)
        )
        self.everyone = np.arange(len(truth))
        self.draw = np.random.default_rng(1).random(len(truth))

    def hidden(self, fold=0):
        return np.sort(self.tested[fold::FOLDS])

    def untagged(self, share, fold=0):
        """Who loses their geotags when so many of the others keep theirs."""
        return np.union1d(self.hidden(fold), np.flatnonzero(self.draw >= share))

    def is_near(self, users, lat, lon):
        return miles_between(lat, lon, self.truth.home_lat[users], self.truth.home_lon[users]) <= LOCAL_MILES

    def scores(self, method, share=1, fold=0):
        """For each hidden user and level: whether the likeliest area is right, and its chance."""
        users, visible = self.hidden(fold), self.evidence.hiding(self.untagged(share, fold))
        estimates = method.fit(visible).predict(users)
        town = estimates.towns[:, 0]
        places = Placer(visible.corpus).places(
            Estimated(users, town, estimates.confidence, estimates.chances)
        )
        true = areas_of_points(self.truth.home_lat[users], self.truth.home_lon[users])
        right = {level: (places.area[level] == true[level]) & (true[level] >= 0) for level in LEVELS}
        right["town"] = (town >= 0) & self.is_near(users, gazetteer().lat[town], gazetteer().lon[town])
        return pd.concat(
            {"right": pd.DataFrame(right), "confidence": pd.DataFrame(places.confidence)}, axis=1
        )

    def rewritten(self, untagged=(), keep=lambda author: True, locations=True):
        """A copy of the file in which these users have no geotags."""
        ids, path = set(self.ids[list(untagged)]), Path(tempfile.mkstemp(".jsonl", dir=self.scratch)[1])
        points = set(self.ids[self.truth.profile_is_point]) & ids

        def strip(post):
            if post["user"]["id_str"] in ids:
                post |= {"place": None, "coordinates": None, "text": split_check_in(post["text"])[0]}
            if post["user"]["id_str"] in points or not locations:
                post["user"]["location"] = ""
            for inner in filter(None, map(post.get, ("quoted_status", "retweeted_status"))):
                strip(inner)
            return post

        with gzip.open(self.posts) as lines, path.open("w") as out:
            for post in map(json.loads, lines):
                if keep(post["user"]["id_str"]):
                    print(json.dumps(strip(post)), file=out)
        return path


def error(scores, level):
    rated = scores[scores["confidence", level].notna()]
    return calibration(rated["confidence", level].to_numpy(), rated["right", level].to_numpy())[0]


def accuracy(scores):
    return f"{scores['right', 'town'].mean():.1%}"


def levels(stream, _):
    for share in (1, 0):
        scores = stream.scores(Hybrid(), share)
        cells = (
            f"{level} {scores['right', level].mean():.1%} ({error(scores, level):.3f})" for level in LEVELS
        )
        print(f"{share:.0%} of the geotags; right (calibration error):", ", ".join(cells))
    print("profile:", accuracy(stream.scores(Profile())))


def geotags(stream, _):
    tenth = stream.rewritten(keep=lambda author: zlib.crc32(author.encode()) % 10 == 0)
    for name, each, folds in (("whole", stream, 1), ("a tenth", Stream(tenth, stream.scratch), FOLDS)):
        for share in SHARES:
            scores = pd.concat([each.scores(Hybrid(), share, fold) for fold in range(folds)])
            print(f"{name}, {share:.1%} keep their geotags: {accuracy(scores)} ({error(scores, 'town'):.3f})")


def areas(stream, _):
    corpus = stream.evidence.corpus
    named = corpus.estimable & (corpus.profile_kind > PlaceKind.TOWN)
    users = np.flatnonzero(
        named & (corpus.profile_confidence >= CLEAR_CONFIDENCE) & ~corpus.has_observed_home
    )
    stated = Residents(corpus).profile_town[users]
    for share in (1, 0):
        visible = stream.evidence.hiding(stream.untagged(share))
        estimates = Hybrid().fit(visible).predict(users)
        places = Placer(visible.corpus).places(
            Estimated(users, estimates.towns[:, 0], estimates.confidence, estimates.chances)
        )
        for level, kind in (("region", PlaceKind.REGION), ("country", PlaceKind.COUNTRY)):
            inside = (places.shown(level) == boundaries(level).of_towns(stated))[
                corpus.profile_kind[users] == kind
            ]
            print(f"{share:.0%} of the geotags: {inside.mean():.1%} of {len(inside):,} are in their {level}")


def kinds(stream, _):
    for without in ((kind,) for kind in Hybrid.reads):
        print(f"without {without[0]}: {accuracy(stream.scores(Hybrid(without)))}")


def bios(stream, _):
    bare = Stream(stream.rewritten(locations=False), stream.scratch)
    for share in (1, 0):
        both, neither = (accuracy(bare.scores(Hybrid(without), share)) for without in ((), ("bio",)))
        print(f"no location strings, {share:.0%} of the geotags: {both} with bios, {neither} without")


def peers(stream, options):
    users = stream.hidden()
    location = stream.evidence.descriptions.location
    strings = json.dumps([location.distinct.texts[row] for row in location.row[users]])
    for name, script in (("Carmen", CARMEN), ("local-geocode", LOCAL_GEOCODE)):
        out = stream.scratch / "points.json"
        subprocess.run(
            [options.peers, "-c", script, out], input=strings.encode(), check=True, capture_output=True
        )
        lat, lon = np.array([point or [np.nan] * 2 for point in json.loads(out.read_text())], float).T
        print(f"{name}: {stream.is_near(users, lat, lon).mean():.1%}")


def released(stream, options):
    for share in (1, 0):
        db, out = (stream.scratch / f"released-{share}{ending}" for ending in (".db", ".csv"))
        for command in (["etl", stream.rewritten(stream.untagged(share))], ["predict", "--out", out]):
            environment = os.environ | {"PYTHONPATH": str(options.released)}
            subprocess.run(
                [sys.executable, "-m", "geoloc", *command, "--db", db],
                cwd=options.released,
                env=environment,
                check=True,
                capture_output=True,
            )
        rows = (
            pd.read_csv(out, dtype={"user_id": str}).set_index("user_id").reindex(stream.ids[stream.hidden()])
        )
        right = stream.is_near(stream.hidden(), rows["lat"].to_numpy(), rows["lon"].to_numpy())
        print(f"{options.released.name}, {share:.0%} of the geotags: {right.mean():.1%}")


def speed(stream, options):
    posts, db = stream.rewritten(stream.everyone), stream.scratch / "timed.db"
    quiet = {"stderr": subprocess.DEVNULL}
    costs = [of_command(GEOLOC, *command, "--db", db, **quiet) for command in (["etl", posts], ["predict"])]
    carmen = of_command(options.peers, "-m", "carmen.cli", posts, stream.scratch / "carmen.json", **quiet)
    print(f"etl: {costs[0]}\npredict: {costs[1]}\nCarmen: {carmen}")
    print(
        f"{carmen.clock_seconds / sum(cost.clock_seconds for cost in costs):.1f} times as fast by the clock"
    )


TABLES = {table.__name__: table for table in (levels, speed, peers, geotags, areas, kinds, bios, released)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["levels", "speed", "peers"], help=", ".join(TABLES))
    parser.add_argument("--stream", type=Path, action="append", help="a .jsonl.gz of X's v1.1 posts")
    parser.add_argument(
        "--peers", type=Path, default=PEER_PYTHON, help="a Python with carmen and local-geocode"
    )
    parser.add_argument(
        "--released", type=Path, help="a checkout of another version, for the table of that name"
    )
    options = parser.parse_args()
    for posts in options.stream or [DATA / name / "posts.jsonl.gz" for name in STREAMS]:
        if not posts.is_file():
            print(f"{posts} is missing, so it is not measured.")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            stream = Stream(posts, scratch)
            print(f"\n{posts.parent.name}: {len(stream.hidden()):,} hidden users")
            for name in options.tables:
                if name in ("speed", "peers") and not options.peers.exists():
                    print(f"{name}: no peers are installed at {options.peers}.")
                else:
                    TABLES[name](stream, options)


if __name__ == "__main__":
    main()
