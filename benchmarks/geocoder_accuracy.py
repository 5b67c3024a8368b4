"""The geocoder's accuracy on labelled strings, on Cheng's strings, and on the gazetteer's own names.

    python -m benchmarks.geocoder_accuracy [LABELS.jsonl ...] [--cheng cheng-2010.tsv] [--posts DUMP.gz ...]

A label is {"text", "kind", "places"}. A city is right within 25 miles of a labelled city; a region or a
country is right only where the label names that very region or country.

Dumps of X v1.1 posts with place tags give the agreement between profiles and where their authors posted.
"""

import argparse
import csv
import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd

import geoloc
from geoloc.places.finder import Setting, find_places
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import LOCAL_MILES, miles_between
from geoloc.places.tags import tagged_towns

OWN_LABELS = Path(__file__).parents[1] / "fixtures" / "profile-strings.jsonl"


def is_right(answer, place):
    if "lat" in place:
        miles = miles_between(answer.lat, answer.lon, place["lat"], place["lon"])
        return answer.kind == "city" and miles <= LOCAL_MILES
    if "admin1" in place:
        return (answer.kind, answer.country, answer.admin1) == ("region", place["country"], place["admin1"])
    return (answer.kind, answer.country) == ("country", place["country"])


def judge(path):
    """The answers to a file of labels, with the columns `is_place` and `is_right`."""
    labels = [json.loads(line) for line in path.read_bytes().splitlines()]
    answers = geoloc.geocode([label["text"] for label in labels])
    pairs = zip(answers.itertuples(), labels, strict=True)
    return answers.assign(
        is_place=[label["kind"] != "none" for label in labels],
        is_right=[any(is_right(answer, place) for place in label["places"]) for answer, label in pairs],
    )


def precision_and_recall(judged):
    right = judged.is_right.sum()
    return right / (judged.kind != "none").sum(), right / judged.is_place.sum()


def all_towns():
    return gazetteer().describe(np.arange(len(gazetteer())))


def round_trips():
    """The share of "Town, ST", of "Town, Country" and of "Town, CC" that come back within 25 miles."""
    towns = all_towns()
    shares = []
    for chosen, area in (
        (towns.query("country == 'US' and population > 5000"), "admin1"),
        (towns[:5000], "country_name"),
        (towns[:5000].query("country != 'US'"), "country"),
    ):
        found = geoloc.geocode(chosen["name"] + ", " + chosen[area])
        miles = miles_between(
            *(table[axis].to_numpy() for table in (found, chosen) for axis in ("lat", "lon"))
        )
        shares.append(((found.kind == "city") & (miles <= LOCAL_MILES)).mean())
    return shares


def cheng_shares(path):
    """The shares of users who get a city, in their state if they name one, and who get a wider area."""
    table = pd.read_csv(path, sep="\t", keep_default_na=False, quoting=csv.QUOTE_NONE)
    states = all_towns().query("country == 'US'").drop_duplicates("admin1")
    codes = {
        name.lower(): row.admin1 for row in states.itertuples() for name in (row.admin1, row.region_name)
    }
    named = table.location.str.extract(r",\s*([^,]+)$")[0].str.lower().map(codes)
    found = geoloc.geocode(table.location)
    has_city = (found.kind == "city") & (named.isna() | ((found.admin1 == named) & (found.country == "US")))
    return [
        np.average(chosen, weights=table.users)
        for chosen in (has_city, found.kind.isin(["region", "country"]))
    ]


def tagged_authors(dumps):
    """Each author's first post with a town's tag: their location and bio, and the tag with its centre."""
    authors = {}
    for dump in dumps:
        with gzip.open(dump) as lines:
            for post in map(json.loads, lines):
                user, tag = post["user"], post.get("place") or {}
                if tag.get("place_type") == "city" and tag.get("bounding_box"):
                    lon, lat = np.mean(tag["bounding_box"]["coordinates"][0], axis=0)
                    row = (
                        user["location"] or "",
                        user["description"] or "",
                        tag["full_name"],
                        tag["country_code"],
                        lat,
                        lon,
                    )
                    authors.setdefault((dump, user["id_str"]), row)
    return pd.DataFrame(list(authors.values()), columns=["location", "bio", "tag", "country", "lat", "lon"])


def agreement(authors, lat, lon, confidence, bands):
    """For each band of confidence, the share of towns that are within 25 miles of their author's tag."""
    is_near = miles_between(authors.lat.to_numpy(), authors.lon.to_numpy(), lat, lon) <= LOCAL_MILES
    towns = pd.DataFrame({"confidence": confidence, "is_near": is_near})
    grouped = towns.groupby(pd.cut(towns.confidence, bands))
    return grouped.agg(towns=("is_near", "size"), stated=("confidence", "mean"), near=("is_near", "mean"))


def location_agreement(authors):
    found = geoloc.geocode(authors.location).query("kind == 'city'")
    return agreement(
        authors.loc[found.index], *found[["lat", "lon", "confidence"]].to_numpy().T, [0, 0.5, 0.7, 0.9, 1]
    )


def bio_agreement(authors):
    found, places = find_places(authors.bio, Setting.BIO), gazetteer()
    is_town = found.town >= 0
    town = found.town[is_town]
    return agreement(
        authors.iloc[found.text[is_town]],
        places.lat[town],
        places.lon[town],
        found.confidence[is_town],
        [0, 0.5, 0.9, 1],
    )


def tag_shares(authors):
    """The shares of tags that name a town, and that name another than the one at their centre."""
    towns = tagged_towns(authors.tag.tolist(), authors.country.tolist(), authors.lat, authors.lon)
    return (towns >= 0).mean(), (
        (towns >= 0) & (towns != gazetteer().town_at(authors.lat, authors.lon))
    ).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, nargs="*")
    parser.add_argument("--cheng", type=Path)
    parser.add_argument("--posts", type=Path, nargs="*")
    options = parser.parse_args()
    judged = {path: judge(path) for path in (*options.labels, OWN_LABELS)}
    for path, table in judged.items():
        print(
            "{}: {} strings, precision {:.3f}, recall {:.3f}".format(
                path.name, len(table), *precision_and_recall(table)
            )
        )
    answers = pd.concat(judged.values(), ignore_index=True)
    bands = answers.groupby(pd.cut(answers.confidence, [0, 0.6, 0.9, 1]))
    print(
        bands.agg(
            answers=("is_right", "size"), stated=("confidence", "mean"), right=("is_right", "mean")
        ).round(2)
    )
    print("Town, ST: {:.1%}. Town, Country: {:.1%}. Town, CC: {:.1%}.".format(*round_trips()))
    if options.cheng:
        print("Cheng's users: a city {:.2%}, a region or country {:.2%}".format(*cheng_shares(options.cheng)))
    if options.posts:
        authors = tagged_authors(options.posts)
        print(f"Location strings of {len(authors):,} authors", location_agreement(authors).round(2), sep="\n")
        print("Their bios", bio_agreement(authors).round(2), sep="\n")
        print(
            "Tags that name a town: {:.1%}. Not the one at their centre: {:.1%}.".format(*tag_shares(authors))
        )


if __name__ == "__main__":
    main()
