"""Where users are by their own few geotags or their profile, taken without a model."""

from typing import NamedTuple

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.features.residents import Residents
from geoloc.features.zones import zones_of
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import LOCAL_MILES, vector_miles
from geoloc.schemas.chances import Chances, Reach
from geoloc.schemas.corpus import Corpus, HomeSource, PlaceKind

LIVE_THERE = {
    PlaceKind.TOWN: {Reach.TOWN: 0.65, Reach.NEAR: 0.15, Reach.REGION: 0.1, Reach.COUNTRY: 0.07},
    PlaceKind.REGION: {Reach.REGION: 0.85, Reach.COUNTRY: 0.11},
    PlaceKind.COUNTRY: {Reach.COUNTRY: 0.9},
}
"""Where people live who name a kind of place, or post from a town. The remainder live anywhere."""


class Guesses(NamedTuple):
    """For each of some users."""

    town: Ints
    """-1 for none."""
    confidence: Floats
    """The chance of living within 25 miles of it, or NaN."""
    zones: Chances


def stated_places(residents: Residents, users: Ints) -> Guesses:
    """Each geotag is an equal clue. The profile is the clue of a user with none, or whose home it is."""
    corpus = residents.corpus
    tagger, geotag = few_geotags(corpus, users, corpus.home_source[users] != HomeSource.PROFILE)
    geotags = np.bincount(tagger, minlength=len(users))
    namer = np.flatnonzero((geotags == 0) & (residents.profile_town[users] >= 0))
    order = np.argsort(np.append(tagger, namer), kind="stable")

    def of_clues(of_geotags: np.ndarray, of_profiles: np.ndarray) -> np.ndarray:
        return np.append(of_geotags, of_profiles)[order]

    owner = of_clues(tagger, namer)
    town = of_clues(residents.geotag_town[geotag], residents.profile_town[users[namer]])
    kind = of_clues(np.full(len(tagger), PlaceKind.TOWN), corpus.profile_kind[users[namer]])
    weight = 1 / np.maximum(geotags, 1)[owner]
    read_rightly = of_clues(np.ones(len(tagger)), np.nan_to_num(corpus.profile_confidence[users[namer]]))
    shares = {}
    for reach in LIVE_THERE[PlaceKind.TOWN]:
        by_kind = np.array([LIVE_THERE.get(each, {}).get(reach, 0) for each in PlaceKind])
        shares[reach] = weight * read_rightly * by_kind[kind]
    shares[Reach.ANYWHERE] = weight - sum(shares.values())
    zones = zones_of(town, shares)

    # Geotags are ordered by place, so if most of a user's are in one place, the middle one is.
    first = np.searchsorted(owner, np.arange(len(users) + 1))
    best, has_clue = np.full(len(users), -1, np.int32), np.diff(first) > 0
    middle = ((first[:-1] + first[1:]) // 2)[has_clue]
    best[has_clue] = np.where(kind[middle] == PlaceKind.TOWN, town[middle], -1)
    local = (shares[Reach.TOWN] + shares[Reach.NEAR]) * are_near(town, best[owner])
    confidence = np.where(best >= 0, np.bincount(owner, local, len(users)), np.nan)
    return Guesses(best, confidence, Chances(zones.starts[first], zones.town, zones.reach, zones.chance))


def few_geotags(corpus: Corpus, users: Ints, wanted: Bools) -> tuple[Ints, Ints]:
    """For each geotag of the `wanted` users: its owner's position in `users`, and its own in the corpus."""
    position = np.full(len(corpus), -1, np.int32)
    position[users[wanted]] = np.flatnonzero(wanted)
    owner = position[corpus.geotag_user]
    return owner[owner >= 0], np.flatnonzero(owner >= 0)


def are_near(towns: Ints, others: Ints) -> Bools:
    """Whether each pair of towns is within 25 miles. Town -1 is near none."""
    vectors = gazetteer().vectors
    return np.asarray(
        (np.minimum(towns, others) >= 0) & (vector_miles(vectors[towns], vectors[others]) <= LOCAL_MILES)
    )
