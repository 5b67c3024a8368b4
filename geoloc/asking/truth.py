"""Scoring the study's places against those that a person gave a random sample."""

import pandas as pd

from geoloc.places.geometry import LOCAL_MILES, miles_between
from geoloc.schemas.coded import CodedScore
from geoloc.schemas.user_places import LEVELS

ALL_SOURCES = "all"


def coded_scores(places: pd.DataFrame, truth: pd.DataFrame) -> list[CodedScore]:
    """`places` are rows of `user_places`, and `truth` the geocoder's rows for the same authors.

    An author counts at each level that their true place has, so "Ohio" says nothing of a town.
    """
    from scipy.stats import binomtest  # It is slow to import.

    given, true = _areas(places, places["town"]), _areas(truth, truth["name"].where(truth["kind"] == "city"))
    right = given == true
    ends = (frame[axis].to_numpy(float) for frame in (places, truth) for axis in ("lat", "lon"))
    right["town"] = miles_between(*ends) <= LOCAL_MILES
    scores = []
    for source in (ALL_SOURCES, *sorted(places["source"].dropna().unique())):
        for level in LEVELS:
            coded = true[level].notna() & (source == ALL_SOURCES or places["source"] == source)
            answers = right[level][coded & given[level].notna()]
            if len(answers):
                test = binomtest(int(answers.sum()), len(answers))
                low, high = map(float, test.proportion_ci(method="wilson"))
                counts = int(coded.sum()), len(answers)
                scores.append(CodedScore(source, level, *counts, float(answers.mean()), low, high))
    return scores


def _areas(table: pd.DataFrame, town: pd.Series) -> pd.DataFrame:
    region = table["country"] + " " + table["admin1"]
    return table[["county", "metro", "country"]].assign(town=town, region=region)
