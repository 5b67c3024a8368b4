"""How well and how fast `geocode --mentions` finds the places that posts name.

Each file of labels is one corpus, with a line for each post: its `text`, and its `places`, each with a
`mention`, a `box` (south, north, west, east) and whether it is `required`, as a town or larger area is.
"""

import argparse
import json
import re
import time
from pathlib import Path

import geoloc
from geoloc.places.finder import find_places

MARGIN_DEGREES = 0.4
TIMED_POSTS = 300_000


def read(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def matches(row, label):
    shorter, longer = sorted(
        (re.sub(r"\W", "", x).casefold() for x in (row.mention, label["mention"])), key=len
    )
    south, north, west, east = label["box"]
    outside = max(south - row.lat, row.lat - north, west - row.lon, row.lon - east)
    return shorter in longer and outside <= MARGIN_DEGREES


def scores(paths):
    """Precision, recall and F1."""
    right, found = [], []
    for posts in map(read, paths):
        rows = geoloc.geocode([post["text"] for post in posts], mentions=True)
        for at, post in enumerate(posts):
            ours, labels = list(rows[rows.index == at].itertuples()), post["places"]
            right += [any(matches(row, label) for label in labels) for row in ours]
            found += [any(matches(row, label) for row in ours) for label in labels if label["required"]]
    precision, recall = sum(right) / len(right), sum(found) / len(found)
    return precision, recall, 2 * precision * recall / (precision + recall)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, nargs="+")
    paths = parser.parse_args().labels
    print("Precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(*scores(paths)))
    texts = [post["text"] for path in paths for post in read(path)]
    texts *= TIMED_POSTS // len(texts) + 1
    start = time.process_time()
    find_places(texts)
    print(f"{len(texts) / (time.process_time() - start):,.0f} posts a CPU second")


if __name__ == "__main__":
    main()
