"""Users' homes: from geotags as in McGee et al., section 4.1, from imported tables, or from profiles."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.etl.derive.graph import Graph
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import group_medians, median_points, miles_between
from geoloc.schemas.corpus import DAYS_FOR_A_HOME, Corpus, HomeSource
from geoloc.study import derived
from geoloc.study.erased import digests
from geoloc.study.file import Study
from geoloc.study.settings import HomeRules, HomesFrom

MAX_MILES_FROM_A_TOWN = 150.0
"""A point further out is at sea, in a joke or a receiver's error, and no town could stand for it."""
_GEOTAGS_AT_A_TIME = 1 << 16


class _Points(NamedTuple):
    """Ordered by user."""

    user: Ints
    lat: Floats
    lon: Floats
    day: Ints | None = None
    """Of a geotag: days since 1970, or `derived.UNDATED`."""

    def only(self, rows: Bools | Ints | slice) -> "_Points":
        return _Points(
            self.user[rows], self.lat[rows], self.lon[rows], None if self.day is None else self.day[rows]
        )

    def near_a_town(self) -> Bools:
        if not len(self.user):
            return np.empty(0, bool)
        places = gazetteer()
        towns = places.nearest(self.lat, self.lon)
        return (
            miles_between(self.lat, self.lon, places.lat[towns], places.lon[towns]) <= MAX_MILES_FROM_A_TOWN
        )


class Homes:
    """`corpus` is the one given, with its homes."""

    def __init__(self, study: Study, graph: Graph, corpus: Corpus) -> None:
        self._rules: HomeRules = study.settings.home_rules
        count = len(corpus)
        self._source = np.zeros(count, np.uint8)
        self._lat, self._lon = np.full((2, count), np.nan)
        self._mover, self.remote, self._brief = np.zeros((3, count), bool)
        self._states_clearly = corpus.states_clearly

        geotags = _geotags(study, graph)
        self._geotag_counts = np.bincount(geotags.user, minlength=count)
        enough = (self._geotag_counts >= self._rules.min_geotags)[geotags.user]
        # Whole users at a time: short sorts stay in the processor's cache.
        cuts = np.unique(np.searchsorted(geotags.user, geotags.user[::_GEOTAGS_AT_A_TIME]))
        for start, stop in pairwise([*cuts, len(enough)]):
            self._place(geotags.only(start + np.flatnonzero(enough[start:stop])), HomeSource.GEOTAGS)
        imported = derived.imported_homes(study)
        self._place(
            _Points(graph.positions(imported["user"]), imported["lat"], imported["lon"]), HomeSource.IMPORTED
        )

        self.source: HomesFrom = self._rules.source or ("geotags" if self._source.any() else "profiles")
        if self.source == "profiles":
            self._clear(slice(None))
        few = geotags.only(~enough)
        few = few.only(few.near_a_town())
        corpus = replace(
            corpus,
            home_source=self._source,
            home_lat=self._lat,
            home_lon=self._lon,
            mover=self._mover,
            brief_home=self._brief,
            geotag_user=few.user,
            geotag_lat=few.lat,
            geotag_lon=few.lon,
        )
        self.corpus = corpus if self.source == "geotags" else corpus.with_profile_homes()

    def _clear(self, users: Ints | slice) -> None:
        self._source[users], self._brief[users] = HomeSource.NONE, False
        self._lat[users] = self._lon[users] = np.nan

    def _place(self, points: _Points, source: HomeSource) -> None:
        """At the median of each user's points, in place of any home that they have so far."""
        if not len(points.user):
            return
        users, groups = np.unique(points.user, return_inverse=True)
        middles = _Points(users, *median_points(groups, points.lat, points.lon))
        miles = miles_between(points.lat, points.lon, middles.lat[groups], middles.lon[groups])
        self._mover[users] = group_medians(groups, miles) > self._rules.max_spread_miles
        self.remote[users] = ~middles.near_a_town()
        self._source[users], self._lat[users], self._lon[users] = source, middles.lat, middles.lon
        self._brief[users] = False
        if points.day is not None:
            there = miles <= self._rules.max_spread_miles
            days = self._days(users, groups[there], points.day[there])
            self._brief[users] = days < min(DAYS_FOR_A_HOME, self._rules.min_geotags)
        self._clear(users[self._mover[users] | self.remote[users]])

    def _days(self, users: Ints, groups: Ints, day: Ints) -> Ints:
        """On how many days each user posted. Undated geotags cannot overrule a statement, so they count as
        one day beside one, and otherwise as a day each."""
        apart = (day == derived.UNDATED) & ~self._states_clearly[users][groups]
        distinct = np.unique(groups[~apart] << 32 | day[~apart] - derived.UNDATED) >> 32
        return np.bincount(np.append(distinct, groups[apart]), minlength=len(users))

    def store(self, study: Study) -> None:
        corpus, counts = self.corpus, self._geotag_counts
        housed = corpus.home_source != HomeSource.NONE
        columns: dict[str, np.ndarray] = {
            "user": corpus.keys,
            "lat": corpus.home_lat,
            "lon": corpus.home_lon,
            "source": corpus.home_source,
            "geotags": counts,
        }
        study.insert("home_rows", {name: column[housed] for name, column in columns.items()})
        reasons = {
            "mover": self._mover,
            "far_from_towns": self.remote & ~self._mover & ~housed,
            "too_few_geotags": (counts > 0) & (counts < self._rules.min_geotags),
        }
        reasons["too_few_geotags"] &= ~(housed | self._mover | self.remote)
        for reason, users in reasons.items():
            keys = corpus.keys[users]
            study.insert("dropped_rows", {"user": keys, "reason": [reason] * len(keys)})


def _geotags(study: Study, graph: Graph) -> _Points:
    """A user's geotags are in the order of a hash of their places, so the order of loading does not show."""
    chunks = [
        (graph.positions(chunk["user"]).astype(np.int32), *(chunk[at].copy() for at in ("lat", "lon", "day")))
        for chunk in derived.geotags(study)
    ]
    points = _Points(*map(np.concatenate, zip(*chunks, strict=True)))
    del chunks
    place_hash = digests((points.lat.view(np.uint64) + 3 * points.lon.view(np.uint64)).view(np.int64))
    return points.only(np.argsort(points.user.astype(np.uint64) << 32 | place_hash))
