"""How right `export` is about users whose homes are hidden: its counts, its rates and their intervals.

Each set is loaded as a table of homes without the hidden ones, placed by `predict`, and counted by `export`.
"""

import argparse
import gzip
import json
import logging
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import geoloc
from geoloc.features.residents import areas_of_points
from geoloc.places.boundaries import boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geocoder.points import read_point
from geoloc.reporting.areas.disclosure import KEY_VARIABLE
from geoloc.terms import Terms

DATA = Path(__file__).parents[2] / "shared" / "data"
LEAST_USERS = 20
"""Smaller areas are left out of the share counted in the wrong area."""
LEAST_FOR_A_RATE = 60
RATES = (0.1, 0.5)
EVEN_RATE = 0.65
MEANS, SPREAD = (-0.5, 0.5), 0.5
NAMED_TOWNS = 20
PLANTINGS = 20
FOLD = 1
"""Which users are hidden. The constants of the counts were chosen on fold 0."""
KEYS = {"country": ["country"], "region": ["country", "admin1"], "county": ["country", "admin1", "county"]}


def read(db, sql):
    with closing(sqlite3.connect(db)) as connection:
        return pd.read_sql(sql, connection)


def geotext(folder, fold):
    lines = pd.read_csv(
        DATA / "geotext" / "user_info.dev.gz", sep="\t", encoding="latin-1", quoting=3, lineterminator="\n",
        names=["user_id", "lat", "lon", "text"],
    )  # fmt: skip
    hidden = np.arange(len(lines)) % 2 == fold
    posts = lines.assign(text=lines["text"].str.split(" ||| ", regex=False))[["user_id", "text"]].explode(
        "text"
    )
    homes = [lines[~hidden][["user_id", "lat", "lon"]], DATA / "geotext" / "homes-without-text.tsv"]
    geoloc.load(db=folder / "study.db", posts=posts, homes=homes, workers=1)
    return lines[hidden]


def brightkite(folder, fold):
    homes = pd.read_csv(DATA / "brightkite" / "homes.tsv", sep="\t", dtype={"user_id": str})
    homes = homes.query("lat != 0 or lon != 0")
    hidden = np.random.default_rng(0).integers(5, size=len(homes)) == fold
    geoloc.load(db=folder / "study.db", homes=homes[~hidden], edges=DATA / "brightkite" / "edges.txt.gz")
    return homes[hidden]


def stream(name):
    def load(folder, fold):
        """The hidden users' posts lose their geotags, and any coordinates go from their profiles."""
        path = DATA / name / "posts.jsonl.gz"
        geoloc.load(path, db=folder / "whole.db", workers=1)
        query = (
            "SELECT CAST(user AS TEXT) AS user_id, lat, lon FROM geotag_rows GROUP BY user HAVING min(row)"
        )
        truth = read(folder / "whole.db", query)
        truth = truth[np.random.default_rng(0).integers(5, size=len(truth)) == fold]
        hidden = set(truth["user_id"])
        with gzip.open(path, "rt") as posts, (folder / "posts.jsonl").open("w") as out:
            for post in map(json.loads, posts):
                if post["user"]["id_str"] in hidden:
                    post |= {"place": None, "coordinates": None, "geo": None}
                    if read_point(post["user"].get("location") or ""):
                        post["user"]["location"] = None
                print(json.dumps(post), file=out)
        geoloc.load(folder / "posts.jsonl", db=folder / "study.db", workers=1)
        return truth

    return load


SETS = {
    "geotext": (geotext, ["region", "county"]),
    "brightkite": (brightkite, ["country", "region", "county"]),
    "world-2020": (stream("world-2020"), ["country", "region", "county"]),
    "midwest-2017": (stream("midwest-2017"), ["region", "county"]),
}


def placed(name, folder):
    """The study after `predict`, and the hidden users with their true areas."""
    if not (folder / "truth.pickle").exists():
        folder.mkdir(parents=True, exist_ok=True)
        truth = SETS[name][0](folder, FOLD)[["user_id", "lat", "lon"]]
        geoloc.predict(folder / "study.db", users=truth["user_id"])
        truth.to_pickle(folder / "truth.pickle")
    truth = pd.read_pickle(folder / "truth.pickle")
    areas = areas_of_points(truth["lat"].to_numpy(), truth["lon"].to_numpy())
    for column, level in (("country", "country"), ("admin1", "region"), ("county", "county")):
        truth[column] = np.where(areas[level] >= 0, boundaries(level).code[areas[level]], None)
    return folder / "study.db", truth.assign(region=areas["region"])


def samples(truth):
    """All the hidden users, and samples in which those on one side of the map are five times as likely."""
    rng = np.random.default_rng(0)
    sides = {
        "south": truth["lat"] < truth["lat"].quantile(0.35),
        "west": truth["lon"] < truth["lon"].quantile(0.35),
    }
    yield "all", truth
    for name, side in sides.items():
        yield name, truth[side | (rng.random(len(truth)) < 0.2)]


def joined(table, truth, level, least):
    """The published rows of the areas that hold at least so many of the users."""
    true = truth.groupby(KEYS[level]).size().rename("true")
    return table[~table["pooled"]].set_index(KEYS[level]).join(true[true >= least], how="right")


def score_counts(db, truth, level, **options):
    """The share counted in the wrong area (total variation), and that of intervals that hold the truth."""
    table = geoloc.export(db, level, users=truth["user_id"], **options)
    rows = joined(table, truth, level, LEAST_USERS)
    # Whole-user counts leave many users out, and are judged by their shares.
    scale = len(truth) / table["users"].sum() if options else 1
    wrong = (rows["users"].fillna(0) * scale - rows["true"]).abs().sum() / 2 / len(truth)
    holds = (rows["users_low"] <= rows["true"]) & (rows["true"] <= rows["users_high"])
    return wrong, holds.fillna(False).mean(), len(rows)


def plantings(truth, level, values, count):
    """The hidden users, again and again, with one of the `values` as each area's `planted` mean."""
    area = truth.groupby(KEYS[level], dropna=False).ngroup()
    for seed in range(count):
        rng = np.random.default_rng(seed)
        yield truth.assign(planted=rng.choice(values, area.max() + 1)[area]), rng


def against_planted(db, users, level, column, least=LEAST_FOR_A_RATE, **options):
    """The published rows of the users' `label`, with the error of `column` and whether its interval holds."""
    table = geoloc.export(db, level, labels=users[["user_id", "label"]], users=users["user_id"], **options)
    rows = joined(table, users, level, least).join(users.groupby(KEYS[level])["planted"].first())
    return rows.assign(
        error=(rows[column] - rows["planted"]).abs(),
        smoothed_error=(rows[f"{column}_smoothed"] - rows["planted"]).abs(),
        holds=rows["planted"].between(rows[f"{column}_low"], rows[f"{column}_high"]),
    )


def score_rates(db, truth, level, rates=RATES, least=LEAST_FOR_A_RATE, count=PLANTINGS):
    """The rows of all the plantings."""
    return pd.concat(
        against_planted(
            db, users.assign(label=rng.random(len(users)) < users["planted"]), level, "user_share", least,
            where="label=true",
        )
        for users, rng in plantings(truth, level, rates, count)
    )  # fmt: skip


def score_means(db, truth, level, count=PLANTINGS):
    return pd.concat(
        against_planted(
            db, users.assign(label=rng.normal(users["planted"], SPREAD)), level, "mean", mean="label"
        )
        for users, rng in plantings(truth, level, MEANS, count)
    )


def score_place_names(db, truth):
    """A label that helps to place people: having named a large region, or one of its largest towns.

    For each such region, the error of its share, and that of the plain share among its confident authors.
    """
    text = read(db, "SELECT user_id, group_concat(text, ' ') AS text FROM posts GROUP BY 1").dropna()
    users, towns, errors = truth.astype({"user_id": str}).merge(text), gazetteer(), []
    places = read(db, "SELECT user_id, country, admin1 FROM user_places WHERE region_confidence >= 0.5")
    for key, own in users.groupby(KEYS["region"]):
        if len(own) >= LEAST_FOR_A_RATE:
            region = own["region"].iloc[0]
            largest = towns.name.take(np.flatnonzero(towns.region == region)[:NAMED_TOWNS])
            users["label"] = Terms([boundaries("region").name[region], *largest]).matches_each(users["text"])
            users["planted"] = share = users["label"][own.index].mean()
            confident = users["user_id"].isin(
                places.set_index(KEYS["region"]).sort_index().loc[key, "user_id"]
            )
            if users["label"].sum() >= LEAST_USERS:
                # Each request has noise of its own, and one draw would say little.
                options = [{"where": "label=true", "min_users": least} for least in range(10, 14)]
                error = np.mean(
                    [
                        against_planted(db, users, "region", "user_share", **each)["error"][key]
                        for each in options
                    ]
                )
                errors.append((error, abs(users["label"][confident].mean() - share)))
    return errors


def summary(rows):
    return (
        f"in {rows.index.nunique()} regions: mean error {rows['error'].mean():.3f}, smoothed "
        f"{rows['smoothed_error'].mean():.3f}; {rows['holds'].mean():.0%} of intervals hold"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS)[:3], help=", ".join(SETS))
    parser.add_argument("--keep", type=Path, help="a folder that keeps the studies for another run")
    parser.add_argument("--plantings", type=int, default=PLANTINGS, help="of the rates and of the means")
    options = parser.parse_args()
    if not DATA.is_dir():
        print(f"The real data is not in {DATA}, so export is not scored.")
        return
    os.environ.setdefault(KEY_VARIABLE, "the same noise in every run")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.sets:
            db, truth = placed(name, (options.keep or Path(scratch)) / name)
            print(f"{name}: {len(truth):,} hidden users")
            for level in SETS[name][1]:
                for sample, users in samples(truth):
                    wrong, holds, areas = score_counts(db, users, level)
                    whole = score_counts(db, users, level, min_confidence=0.5)[0]
                    print(
                        f"  {level:8}{sample:6} wrong area {wrong:.3f} (whole users {whole:.3f}); "
                        f"{holds:.0%} of {areas} intervals hold"
                    )
            print(f"  rates {summary(score_rates(db, truth, 'region', count=options.plantings))}")
            print(f"  means {summary(score_means(db, truth, 'region', options.plantings))}")
            even = score_rates(db, truth, "region", [EVEN_RATE], 1).dropna(subset="total_users")
            print(
                f"  an even rate: smoothed shares are {even['smoothed_error'].max():.3f} off at most, and "
                f"{even['differs'].notna().mean():.1%} of the regions are marked"
            )
            if errors := score_place_names(db, truth):
                ours, confident = np.nanmean(errors, axis=0)
                print(
                    f"  {len(errors)} place names: mean error {ours:.3f} (confident authors {confident:.3f})"
                )


if __name__ == "__main__":
    main()
