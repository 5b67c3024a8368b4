"""`hybrid` on two real streams, scored on each one's geotagged users, who are hidden a fifth at a time.

Every table counts a user with no answer as a miss. The hidden users lose their geotags, their check-ins and
any coordinates in their profiles, for every method alike.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
import zlib
from dataclasses import replace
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
from geoloc.estimators.hybrid.method import Hybrid
from geoloc.estimators.prediction import estimated
from geoloc.features.check_ins import split_check_in
from geoloc.features.own_clues import OwnClues, central_geotags
from geoloc.features.residents import areas_of_points
from geoloc.places.boundaries import boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import LOCAL_MILES, miles_between
from geoloc.schemas.user_places import LEVELS

DATA = Path(__file__).parents[2] / "shared" / "data"
STREAMS = ("world-2020", "midwest-2017")
SHARES = (0, 0.01, 0.2, 1)
FOLDS = 5
AIRPORTS = ((41.98, -87.90), (33.64, -84.43), (32.90, -97.04), (33.94, -118.41), (51.47, -0.45))
MOVED = 0.6
BIG_STREAM = DATA.parent / "tools" / "big-stream"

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
        self.db = self.scratch / "study.db"
        geoloc.load(posts, db=self.db, workers=1)
        self.evidence = self.read()
        corpus = self.evidence.corpus
        self.lat, self.lon = corpus.home_lat.copy(), corpus.home_lon.copy()
        central = central_geotags(corpus)
        users = corpus.geotag_user[central]
        self.lat[users], self.lon[users] = corpus.geotag_lat[central], corpus.geotag_lon[central]
        is_known = corpus.has_observed_home | np.isin(np.arange(len(corpus)), users)
        self.tested = np.random.default_rng(0).permutation(np.flatnonzero(is_known & corpus.estimable))
        self.everyone = np.arange(len(corpus))
        self.draw = np.random.default_rng(1).random(len(corpus))
        listed = Path(posts).with_name("unclear.txt")
        self.is_unclear = ~corpus.states_a_town
        if listed.is_file():
            self.is_unclear = pd.Series(self.ids).isin(listed.read_text().split()).to_numpy()

    def read(self):
        with open_study(self.db) as study:
            corpus = study.corpus()
            self.ids = study.user_ids(corpus.keys)
            return read_evidence(study, corpus, Hybrid.reads)

    def hidden(self, fold=0):
        return np.sort(self.tested[fold::FOLDS])

    def untagged(self, share, fold=0):
        """Who loses their geotags when so many of the others keep theirs."""
        return np.union1d(self.hidden(fold), np.flatnonzero(self.draw >= share))

    def is_near(self, users, lat, lon):
        return miles_between(lat, lon, self.lat[users], self.lon[users]) <= LOCAL_MILES

    def scores(self, method, share=1, folds=FOLDS):
        """Of each fifth in turn. With no geotags to keep, everyone is scored at once."""
        if not share:
            return self.scores_in(self.evidence.hiding(self.everyone), method, np.sort(self.tested))
        visible = (self.evidence.hiding(self.untagged(share, fold)) for fold in range(folds))
        return pd.concat(
            [self.scores_in(each, method, self.hidden(fold)) for fold, each in enumerate(visible)]
        )

    def scores_in(self, visible, method, users):
        """For each user and level: whether the likeliest area is right, and its chance."""
        places = places_in(visible, method, users)
        town, true = places.area["town"], areas_of_points(self.lat[users], self.lon[users])
        right = {level: (places.area[level] == true[level]) & (true[level] >= 0) for level in LEVELS}
        right["town"] = (town >= 0) & self.is_near(users, gazetteer().lat[town], gazetteer().lon[town])
        return pd.concat(
            {"right": pd.DataFrame(right), "confidence": pd.DataFrame(places.confidence)}, axis=1
        ).set_axis(users)

    def unclear(self, scores):
        return scores[self.is_unclear[scores.index]]

    def clear(self, scores):
        return scores[self.evidence.corpus.states_a_town[scores.index]]

    def with_travel(self):
        """A tenth of the authors keep their geotags, and most of those are moved to a few airports."""
        visible = self.evidence.hiding(self.untagged(0.1))
        corpus, rng = visible.corpus.settled(), np.random.default_rng(2)
        moved = (rng.random(len(corpus)) < MOVED)[corpus.geotag_user]
        lat, lon = np.array(AIRPORTS)[rng.integers(len(AIRPORTS), size=len(corpus))][corpus.geotag_user].T
        lat, lon = np.where(moved, lat, corpus.geotag_lat), np.where(moved, lon, corpus.geotag_lon)
        return replace(visible, corpus=replace(corpus, geotag_lat=lat, geotag_lon=lon))

    def keeping_their_region(self, visible):
        """The share of those who state a clear town whose region `user_places` shows."""
        users = np.flatnonzero(visible.corpus.states_a_town & visible.corpus.estimable)
        stated = boundaries("region").of_towns(OwnClues(visible.corpus).profile_town[users])
        return np.mean(places_in(visible, Hybrid(), users).shown("region") == stated)

    def with_guesses(self):
        """The evidence with no geotags and the stream's `guesses.csv`, and whether each of those is right."""
        path = Path(self.posts).with_name("guesses.csv")
        geoloc.load(db=self.db, guesses=path, workers=1)
        guesses = pd.read_csv(path, dtype={"user_id": str})
        users = pd.Index(self.ids).get_indexer(guesses.user_id)
        right = pd.Series(self.is_near(users, guesses.lat.to_numpy(), guesses.lon.to_numpy()), users)
        return self.read().hiding(self.everyone), right.sort_index()

    def rewritten(self, untagged=(), keep=lambda author: True, locations=True):
        """A copy of the file in which these users have no geotags."""
        ids, path = set(self.ids[list(untagged)]), Path(tempfile.mkstemp(".jsonl", dir=self.scratch)[1])
        points = set(self.ids[self.evidence.corpus.profile_is_point]) & ids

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


def places_in(visible, method, users):
    estimates = method.fit(visible).predict(users)
    return Placer(visible.corpus).places(estimated(visible, users, estimates))


def error(scores, level):
    rated = scores[scores["confidence", level].notna()]
    return calibration(rated["confidence", level].to_numpy(), rated["right", level].to_numpy())[0]


def accuracy(scores):
    return f"{scores['right', 'town'].mean():.1%}"


def calibrated(scores, level="town"):
    return f"{scores['right', level].mean():.1%} ({error(scores, level):.3f})"


def levels(stream, _):
    for share in (1, 0):
        scores = stream.scores(Hybrid(), share)
        print(f"{share:.0%} of the geotags; right (calibration error):")
        for name, some in (
            ("all", scores),
            ("clear", stream.clear(scores)),
            ("unclear", stream.unclear(scores)),
        ):
            print(
                f"  {len(some):,} {name}:",
                ", ".join(f"{level} {calibrated(some, level)}" for level in LEVELS),
            )
    print("profile:", accuracy(stream.scores(Profile(), 0)))


def geotags(stream, _):
    tenth = Stream(
        stream.rewritten(keep=lambda author: zlib.crc32(author.encode()) % 10 == 0), stream.scratch
    )
    for name, each in (("whole", stream), ("a tenth", tenth)):
        for share in SHARES:
            print(
                f"{name}, {share:.0%} keep their geotags:",
                calibrated(each.unclear(each.scores(Hybrid(), share))),
            )


def travel(stream, _):
    studies = {
        "every geotag": stream.evidence.hiding(stream.hidden()),
        "no geotags": stream.evidence.hiding(stream.everyone),
        "a tenth, mostly at airports": stream.with_travel(),
    }
    for name, visible in studies.items():
        scores, kept = (
            stream.scores_in(visible, Hybrid(), stream.hidden()),
            stream.keeping_their_region(visible),
        )
        print(f"{name}: hidden users {calibrated(scores)}; {kept:.1%} of the clear keep their region")


def guesses(stream, _):
    visible, right = stream.with_guesses()
    alone, both = (
        stream.scores_in(visible, Hybrid(without), right.index.to_numpy()) for without in (("guesses",), ())
    )
    print(
        f"{len(right)} authors: guesses {right.mean():.1%}",
        f"hybrid {calibrated(alone)}",
        f"both {calibrated(both)}",
        sep="; ",
    )


def kinds(stream, _):
    for without in ((), *((kind,) for kind in Hybrid.reads)):
        print(f"without {without}: {accuracy(stream.unclear(stream.scores(Hybrid(without), 0)))}")


def bios(stream, _):
    bare = Stream(stream.rewritten(locations=False), stream.scratch)
    both, neither = (accuracy(bare.scores(Hybrid(without), 0)) for without in ((), ("bio",)))
    print(f"no location strings and no geotags: {both} with bios, {neither} without")


def peers(stream, options):
    users = np.sort(stream.tested)
    location = stream.evidence.descriptions.location
    strings = json.dumps([location.distinct.texts[row] for row in location.row[users]])
    for name, script in (("Carmen", CARMEN), ("local-geocode", LOCAL_GEOCODE)):
        out = stream.scratch / "points.json"
        subprocess.run(
            [options.peers, "-c", script, out], input=strings.encode(), check=True, capture_output=True
        )
        lat, lon = np.array([point or [np.nan] * 2 for point in json.loads(out.read_text())], float).T
        print(f"{name}: {stream.is_near(users, lat, lon).mean():.1%}")


def speed(stream, options):
    """`locate` beside Carmen, on copies of the stream at the size that X sends."""
    posts, quiet = stream.scratch / "big.jsonl", {"stderr": subprocess.DEVNULL}
    for copies in options.copies:
        with posts.open("w") as file:
            subprocess.run([sys.executable, BIG_STREAM, stream.posts, str(copies)], stdout=file, check=True)
        ours = of_command(GEOLOC, "locate", posts, "--out", stream.scratch / "located.csv", **quiet)
        carmen = of_command(options.peers, "-m", "carmen.cli", posts, stream.scratch / "carmen.json", **quiet)
        print(f"{copies} copies\n  locate: {ours}\n  Carmen: {carmen}")
        print(f"  {carmen.clock_seconds / ours.clock_seconds:.2f} times as fast by the clock")


TABLES = {table.__name__: table for table in (levels, speed, peers, geotags, travel, guesses, kinds, bios)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["levels", "speed", "peers"], help=", ".join(TABLES))
    parser.add_argument("--stream", type=Path, action="append", help="a .jsonl.gz of X's v1.1 posts")
    parser.add_argument(
        "--peers", type=Path, default=PEER_PYTHON, help="a Python with carmen and local-geocode"
    )
    parser.add_argument("--copies", type=int, nargs="+", default=[2, 14], help="the sizes for `speed`")
    options = parser.parse_args()
    for posts in options.stream or [DATA / name / "posts.jsonl.gz" for name in STREAMS]:
        if not posts.is_file():
            print(f"{posts} is missing, so it is not measured.")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            stream = Stream(posts, scratch)
            print(f"\n{posts.parent.name}: {len(stream.tested):,} geotagged users")
            for name in options.tables:
                if name in ("speed", "peers") and not options.peers.exists():
                    print(f"{name}: no peers are installed at {options.peers}.")
                else:
                    TABLES[name](stream, options)


if __name__ == "__main__":
    main()
