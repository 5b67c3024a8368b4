"""What users' own profiles and few geotags say of their homes, and how far this study bears each out.

A geotag is where someone was. Authors who have both a geotag and a clear town show how often that is home:
hardly ever at an airport, and seldom anywhere in a corpus about travel.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from geoloc.arrays import Bools, Floats, Ints, in_parts
from geoloc.features.zones import largest_towns
from geoloc.places.gazetteer import gazetteer, town_vectors
from geoloc.places.geometry import LOCAL_MILES, group_medians, median_points, miles_between, vector_miles
from geoloc.schemas.corpus import MIN_PROFILE_CONFIDENCE, Corpus, PlaceKind
from geoloc.schemas.scores import Travel

USUAL_AGREEMENT = 0.82
"""How often a geotag is within 25 miles of the author's clear town, in streams of everyday posts."""
LEAST_TRUST_OF_A_LABEL = 0.45
_ASSUMED_AUTHORS, _ASSUMED_PLACES, _ASSUMED_AUTHORS_OF_A_PLACE = 50, 10, 6
"""Each share is measured beside so many imagined cases, which agree as usual."""
_TRUTHFUL_RANGE = (0.78, 0.95)
_USERS_AT_ONCE = 1_000_000


class OwnClues:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus.settled()

    @cached_property
    def profile_town(self) -> Ints:
        """The town that each profile names, or the largest in the region or country that it names, or -1."""
        corpus, towns = self.corpus, np.full(len(self.corpus), -1, np.int32)
        for named in in_parts(np.flatnonzero(corpus.profile_kind), _USERS_AT_ONCE):
            towns[named] = towns_of_places(
                corpus.profile_place[named], corpus.profile_lat[named], corpus.profile_lon[named]
            )
        return towns

    @cached_property
    def geotag_district(self) -> Ints:
        """The nearest town to each of the few geotags, be it only a part of a town."""
        return gazetteer().nearest(self.corpus.geotag_lat, self.corpus.geotag_lon)

    @cached_property
    def geotag_town(self) -> Ints:
        return towns_of_points(self.geotag_district, self.corpus.geotag_lat, self.corpus.geotag_lon)

    @cached_property
    def contradicts(self) -> Bools:
        """Whether each geotag is outside the town, region or country that its author clearly states."""
        corpus, places, users = self.corpus, gazetteer(), self.corpus.geotag_user
        stated, tagged, kind = self.profile_town[users], self.geotag_town, corpus.profile_kind[users]
        inside = np.select(
            [kind == PlaceKind.TOWN, kind == PlaceKind.REGION],
            [are_near(stated, tagged), places.region[stated] == places.region[tagged]],
            places.country[stated] == places.country[tagged],
        )
        return np.asarray(corpus.states_clearly[users] & ~inside)

    @cached_property
    def _checks(self) -> Ints:
        """One geotag of each author who clearly states a town."""
        users, first = np.unique(self.corpus.geotag_user, return_index=True)
        return first[self.corpus.states_a_town[users]]

    @property
    def travel(self) -> Travel:
        return Travel(len(self._checks), int(np.count_nonzero(self.contradicts[self._checks])))

    @cached_property
    def trust(self) -> Floats:
        """For each town, the chance that someone who posts from there lives within 25 miles."""
        parent = gazetteer().parent
        towns, agreed = parent[self.geotag_town[self._checks]], ~self.contradicts[self._checks]
        authors, agreeing = (np.bincount(towns, weights, len(parent)) for weights in (None, agreed))
        # Each place counts once here, so that a few airports cast no doubt on every other town.
        rates = agreeing[authors > 0] / authors[authors > 0]
        typical = _smoothed(rates.sum(), len(rates), USUAL_AGREEMENT, _ASSUMED_PLACES)
        return np.asarray(_smoothed(agreeing, authors, typical, _ASSUMED_AUTHORS_OF_A_PLACE)[parent])

    @cached_property
    def truthful(self) -> float:
        """The chance of living within 25 miles of a town that one clearly states.

        Homes can show it to be higher or lower than usual. Few geotags can show only that it is higher.
        """
        corpus, travel = self.corpus, self.travel
        housed = np.flatnonzero(corpus.has_observed_home & corpus.states_a_town)
        stated = corpus.profile_lat[housed], corpus.profile_lon[housed]
        near = miles_between(corpus.home_lat[housed], corpus.home_lon[housed], *stated) <= LOCAL_MILES
        by_geotags = _smoothed(
            travel.authors - travel.away, travel.authors, USUAL_AGREEMENT, _ASSUMED_AUTHORS
        )
        by_homes = _smoothed(near.sum(), len(near), max(by_geotags, USUAL_AGREEMENT), _ASSUMED_AUTHORS)
        return float(np.clip(by_homes, *_TRUTHFUL_RANGE))

    @cached_property
    def label_geotags(self) -> Ints:
        """The `central_geotags` that may stand for a home.

        Beside a clear town one must agree with that. Otherwise it must be from a place that is trusted.
        """
        corpus, central = self.corpus, central_geotags(self.corpus)
        users = corpus.geotag_user[central]
        trusted = self.trust[self.geotag_town[central]] >= LEAST_TRUST_OF_A_LABEL
        at_home = np.where(corpus.states_a_town[users], ~self.contradicts[central], trusted)
        return np.asarray(central[at_home & ~corpus.has_observed_home[users]])

    @property
    def label_profiles(self) -> Ints:
        """The users whose profile's town may stand for a home."""
        corpus = self.corpus
        named = (corpus.profile_kind == PlaceKind.TOWN) & (
            corpus.profile_confidence >= MIN_PROFILE_CONFIDENCE
        )
        return np.flatnonzero(named & ~corpus.has_observed_home & (self.profile_town >= 0))


def central_geotags(corpus: Corpus) -> Ints:
    """The most central geotag of each user whose few geotags lie close together."""
    users, owner = np.unique(corpus.geotag_user, return_inverse=True)
    if not len(users):
        return users
    lat, lon = median_points(owner, corpus.geotag_lat, corpus.geotag_lon)
    miles = miles_between(corpus.geotag_lat, corpus.geotag_lon, lat[owner], lon[owner])
    central = np.lexsort((miles, owner))[np.searchsorted(owner, np.arange(len(users)))]
    return np.asarray(central[group_medians(owner, miles) <= LOCAL_MILES])


def _smoothed(count: Any, total: Any, usual: float, assumed: int) -> Any:
    return (count + assumed * usual) / (total + assumed)


def are_near(towns: Ints, others: Ints) -> Bools:
    """Whether each pair of towns is within 25 miles. Town -1 is near none."""
    miles = vector_miles(town_vectors().take(towns, 0), town_vectors().take(others, 0))
    return np.asarray((np.minimum(towns, others) >= 0) & (miles <= LOCAL_MILES))


def towns_of_places(geonames_ids: Ints, lat: Floats, lon: Floats) -> Ints:
    """The town with each id, the largest of the region or country that has it, or else the nearest."""
    places, (codes, ids) = gazetteer(), pd.factorize(geonames_ids)
    towns = places.find(ids)
    for area_ids, of_town in (
        (places.region_geonames_id, places.region),
        (places.country_geonames_id, places.country),
    ):
        if (towns < 0).any():
            known = pd.Series(largest_towns(of_town), area_ids[: of_town.max() + 1])
            known = known[(known.index > 0) & (known >= 0)].groupby(level=0).min()
            towns = np.where(towns < 0, known.reindex(ids, fill_value=-1), towns)
    towns = towns[codes].astype(np.int32)
    towns[towns < 0] = places.nearest(lat[towns < 0], lon[towns < 0])
    return np.asarray(towns)


def towns_of_points(district: Ints, lat: Floats, lon: Floats) -> Ints:
    """A point belongs to its district's town. A place tag sits on the entry that it names, and keeps it."""
    places = gazetteer()
    return np.where(
        (places.lat[district] == lat) & (places.lon[district] == lon), district, places.parent[district]
    )
