"""Made-up studies whose users' places are given."""

import numpy as np
import pandas as pd

import geoloc
from geoloc.answers.stored_places import refresh_places, save_estimated
from geoloc.features.zones import joined_chances, zones_of
from geoloc.places.gazetteer import gazetteer
from geoloc.schemas.user_places import Estimated
from geoloc.study.file import open_study

POINTS = {
    "Chicago": (41.85003, -87.65005),
    "Peoria": (40.69365, -89.58899),
    "Houston": (29.76328, -95.36327),
    "Austin": (30.26715, -97.74306),
    "Pflugerville": (30.43937, -97.62),
    "Marfa": (30.30973, -104.02134),
    "Boise": (43.6135, -116.20345),
    "Denver": (39.73915, -104.9847),
    "Birmingham": (33.52066, -86.80249),
    "Oslo": (59.91273, 10.74609),
    "New York City": (40.71427, -74.00597),
}


def town(name):
    return int(gazetteer().town_at(*POINTS[name]))


def named(place, numbers):
    return [f"{place}{number}" for number in (range(numbers) if isinstance(numbers, int) else numbers)]


def posts_of(place, numbers, text="hello", day="2020-03-14", **more):
    return [{"user_id": user, "text": text, "created_at": day, **more} for user in named(place, numbers)]


def make_study(db, homes, **tables):
    """So many homes in each town, of users named Chicago0, Chicago1 and so on."""
    rows = [(user, *POINTS[place]) for place, users in homes.items() for user in named(place, users)]
    tables |= {"homes": rows} if rows else {}
    geoloc.load(db=db, workers=1, **{name: pd.DataFrame(table) for name, table in tables.items()})
    return db


def add_estimates(db, ids, place, confidence=None, zones=None, **flags):
    """`zones` is the chance of each (town, reach), the same for every user."""
    with open_study(db, write=True) as study, study.transaction():
        corpus, count = study.corpus(), len(ids)
        chances = None
        if zones:
            each = [
                zones_of(np.array([town(at)]), {reach: np.array([p])}) for (at, reach), p in zones.items()
            ]
            one = joined_chances(each)
            chances = joined_chances(
                [type(one)(one.starts[[0, -1]], one.town, one.reach, one.chance)] * count
            )
        estimated = Estimated(
            np.searchsorted(corpus.keys, study.user_keys(ids)),
            np.full(count, town(place)),
            None if confidence is None else np.full(count, confidence),
            chances,
            **{flag: np.full(count, value) for flag, value in flags.items()},
        )
        save_estimated(study, corpus, estimated)
        refresh_places(study, corpus)
