"""The geocoder's accuracy on labelled strings, on Cheng's strings, and on the gazetteer's own names.

    python -m benchmarks.geocoder_accuracy [LABELS.jsonl ...] [--cheng cheng-2010.tsv]

A label is {"text", "kind", "places"}. A city is right within 25 miles of a labelled city; a region or a
country is right only where the label names that very region or country.
"""

import argparse
import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd

import geoloc
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import LOCAL_MILES, miles_between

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, nargs="*")
    parser.add_argument("--cheng", type=Path)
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


if __name__ == "__main__":
    main()
