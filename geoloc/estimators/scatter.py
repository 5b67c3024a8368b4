"""Accounts that have no one place."""

import numpy as np

from geoloc.arrays import Bools, Ints
from geoloc.features.evidence import Evidence
from geoloc.places.gazetteer import town_vectors
from geoloc.places.geometry import vector_miles

MIN_AUDIENCE = 25
MIN_FOLLOWERS_PER_FRIEND = 5
MAX_SHARE_NEARBY = 0.2
NEARBY_MILES = 100


def has_no_single_place(evidence: Evidence, users: Ints, towns: Ints) -> Bools:
    """Movers, and accounts that broadcast to an audience of which little is near their estimated town."""
    ties = evidence.ties
    flagged = evidence.corpus.mover[users]
    broadcasting = np.flatnonzero(
        (towns >= 0)
        & (ties.degree[users] >= MIN_AUDIENCE)
        & (ties.followers[users] >= MIN_FOLLOWERS_PER_FRIEND * (ties.following[users] + 1))
    )
    audience = evidence.located_contacts(users[broadcasting])
    centres = town_vectors()[towns[broadcasting][audience.owner]]
    nearby = vector_miles(centres, evidence.locations.vectors_of(audience.contact)) <= NEARBY_MILES
    few_nearby = np.bincount(audience.owner, nearby, len(broadcasting)) < MAX_SHARE_NEARBY * audience.counts
    flagged[broadcasting] |= few_nearby & (audience.counts >= MIN_AUDIENCE)
    return flagged
