"""Where each user is taken to be when they serve as somebody's contact."""

from functools import cached_property

import numpy as np
import pandas as pd

from geoloc.arrays import Bools, Floats, Ints, examples_of, in_parts
from geoloc.features.place_errors import PlaceErrors
from geoloc.features.ties import Ties
from geoloc.kernels import across_cores, kernel
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import LOCAL_MILES, miles_to_chord, unit_vectors
from geoloc.schemas.corpus import Corpus

MAX_ERROR_MILES = 1000.0
"""A place with a greater median location error is a joke that happens to geocode."""
_USUAL_LOCALITY, _IMAGINED_LEAFS = 0.4, 1.5
_USERS_AT_ONCE = 500_000
LOCAL_CHORD2 = np.float32(miles_to_chord(LOCAL_MILES) ** 2)


@kernel
def chord2(a: Floats, i: int, b: Floats, j: int) -> float:
    """The squared chord between the unit vectors `a[i]` and `b[j]`."""
    x, y, z = a[i, 0] - b[j, 0], a[i, 1] - b[j, 1], a[i, 2] - b[j, 2]
    return x * x + y * y + z * z  # type: ignore[no-any-return]


class Locations:
    """At the known home, else at the profile's place. `profiles_only` is the paper's setting."""

    def __init__(self, corpus: Corpus, ties: Ties, errors: PlaceErrors, profiles_only: bool) -> None:
        self.corpus, self.ties, self.errors = corpus, ties, errors
        self.by_home: Bools = corpus.has_observed_home & (not profiles_only)
        named = np.flatnonzero((corpus.profile_kind != 0) & ~self.by_home)
        self.known: Bools = self.by_home.copy()
        self.known[named] = errors.of(named) <= MAX_ERROR_MILES

    def vectors_of(self, users: Ints) -> Floats:
        """These users must be `known`."""
        corpus, by_home = self.corpus, self.by_home[users]
        lat = np.where(by_home, corpus.home_lat[users], corpus.profile_lat[users])
        lon = np.where(by_home, corpus.home_lon[users], corpus.profile_lon[users])
        return unit_vectors(lat.astype(float), lon.astype(float)).astype(np.float32)

    @cached_property
    def vectors(self) -> Floats:
        vectors = np.full((len(self.known), 3), np.nan, np.float32)
        for users in in_parts(np.flatnonzero(self.known), _USERS_AT_ONCE):
            vectors[users] = self.vectors_of(users)
        return vectors

    def towns(self, home_town: Ints) -> Ints:
        """Each user's town, or -1."""
        towns = np.where(self.by_home, home_town, -1).astype(np.int32)
        by_profile = np.flatnonzero(self.known & ~self.by_home)
        towns[by_profile] = profile_towns(self.corpus, by_profile)
        return towns

    @cached_property
    def _leafs(self) -> Ints:
        counts = np.zeros((len(self.known), 2), np.int32)
        ties = self.ties
        across_cores(_count_leafs, len(counts), ties.starts, ties.contact, self.known, self.vectors, counts)
        return counts

    @cached_property
    def locality(self) -> Floats:
        """Each user's local contact ratio, drawn towards the usual where they have few located contacts."""
        local, located = self._leafs.T
        ratio = (local + _USUAL_LOCALITY * _IMAGINED_LEAFS) / (located + _IMAGINED_LEAFS)
        return np.asarray(ratio, np.float32)

    def leafs(self, contacts: Ints, without: Ints) -> tuple[Ints, Ints]:
        """How many of each contact's own contacts are local to them, and how many are located at all.

        `without`, one of those contacts, is left out: their home is what is being predicted.
        """
        local, located = self._leafs[contacts].T
        gap = self.vectors[contacts] - self.vectors[without]
        gap *= gap
        own = gap[:, 0] + gap[:, 1] + gap[:, 2]
        return local - (own < LOCAL_CHORD2), located - ~np.isnan(own)


def profile_towns(corpus: Corpus, users: Ints) -> Ints:
    """The town that each user's profile place is in. These users must have one."""
    codes, places = pd.factorize(corpus.profile_place[users])
    examples = users[examples_of(codes)]
    towns = gazetteer().find(places)
    areas = examples[towns < 0]
    towns[towns < 0] = gazetteer().nearest(corpus.profile_lat[areas], corpus.profile_lon[areas])
    return np.asarray(gazetteer().parent[towns][codes])


@kernel
def _count_leafs(
    start: int, stop: int, starts: Ints, contact: Ints, known: Bools, vectors: Floats, counts: Ints
) -> None:
    for user in range(start, stop):
        if known[user]:
            for leaf in contact[starts[user] : starts[user + 1]]:
                if known[leaf]:
                    counts[user, 0] += chord2(vectors, user, vectors, leaf) < LOCAL_CHORD2
                    counts[user, 1] += 1
