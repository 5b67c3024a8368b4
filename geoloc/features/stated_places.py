"""Where users are by their own profile and few geotags, taken without a model."""

from typing import NamedTuple

import numpy as np

from geoloc.arrays import Bools, Floats, Ints, rows_of
from geoloc.features.own_clues import OwnClues, are_near
from geoloc.features.zones import zones_of
from geoloc.schemas.chances import Chances, Reach
from geoloc.schemas.corpus import Corpus, PlaceKind

_WITHIN_25_MILES = {Reach.TOWN: 0.8, Reach.NEAR: 0.2}
_FURTHER_OUT = {Reach.REGION: 0.45, Reach.COUNTRY: 0.4}
"""How the chance of being local to a town is shared out, and that of not being. The rest is anywhere."""
_IN_AN_AREA = {
    PlaceKind.REGION: {Reach.REGION: 0.87, Reach.COUNTRY: 0.1},
    PlaceKind.COUNTRY: {Reach.COUNTRY: 0.93},
}
"""Where people live who name a region or a country."""
BESIDE_A_STATEMENT = 0.25
"""What is left of a geotag's worth where it would take the place of what the author clearly states."""
_DOUBT_LEFT = 0.4
"""A geotag near the stated town leaves this much of the doubt about it."""


class Whereabouts(NamedTuple):
    """For each of some users."""

    town: Ints
    """-1 for none."""
    confidence: Floats
    """The chance of living within 25 miles of it, or NaN."""
    zones: Chances


def stated_places(
    clues: OwnClues, users: Ints, stated: Ints | None = None, geotags: bool = True
) -> Whereabouts:
    """A clear statement comes first, then geotags, and then a statement that is not clear.

    `stated` replaces the users' `profile_town`. Without `geotags`, those are passed over.
    """
    corpus, count = clues.corpus, len(users)
    stated = clues.profile_town[users] if stated is None else stated
    kind, clear = corpus.profile_kind[users], corpus.states_clearly[users]
    tagger, geotag = few_geotags(corpus, users, np.full(count, geotags))
    tagged, each = clues.geotag_town[geotag], 1 / np.bincount(tagger, minlength=count)[tagger]
    yields = corpus.states_a_town[users][tagger] | clues.contradicts[geotag]
    at_geotag = each * clues.trust[tagged] * np.where(yields, BESIDE_A_STATEMENT, 1)
    # What the geotags leave goes to a clear statement, and otherwise stays around them.
    has_geotags = np.bincount(tagger, minlength=count) > 0
    namer = np.flatnonzero(clear | ((stated >= 0) & ~has_geotags))
    left = 1 - np.bincount(tagger, at_geotag, count).astype(float)
    geotag_shares = _around_a_town(at_geotag, np.where(clear[tagger], 0, each * left[tagger]))

    read_rightly = np.nan_to_num(corpus.profile_confidence[users])
    read_rightly = np.where(clear, (1 + read_rightly) / 2, read_rightly)
    borne_out = np.bincount(tagger, are_near(tagged, stated[tagger]), count) > 0
    local = np.where(borne_out, 1 - _DOUBT_LEFT * (1 - clues.truthful), clues.truthful * read_rightly)
    meant = np.maximum(read_rightly, local)
    profile_shares = _around_a_town(left * local, left * (meant - local))
    for area, inside in _IN_AN_AREA.items():
        for reach, share in profile_shares.items():
            share[kind == area] = (left * meant * inside.get(reach, 0))[kind == area]
    profile_shares[Reach.ANYWHERE] += left - sum(profile_shares.values())

    order = np.argsort(np.append(tagger, namer), kind="stable")
    owner, town = np.append(tagger, namer)[order], np.append(tagged, stated[namer])[order]
    shares = {at: np.append(geotag_shares[at], profile_shares[at][namer])[order] for at in geotag_shares}
    zones = zones_of(town, shares)

    best = np.where(kind == PlaceKind.TOWN, stated, -1).astype(np.int32)
    # Geotags are ordered by place, so if most of a user's are in one place, the middle one is.
    leading = np.flatnonzero(~yields)
    _, first, several = np.unique(tagger[leading], return_index=True, return_counts=True)
    middle = leading[first + several // 2]
    best[tagger[middle]] = tagged[middle]
    local = (shares[Reach.TOWN] + shares[Reach.NEAR]) * are_near(town, best[owner])
    confidence = np.where(best >= 0, np.bincount(owner, local, count), np.nan)
    starts = zones.starts[np.searchsorted(owner, np.arange(count + 1))]
    return Whereabouts(best, confidence, Chances(starts, zones.town, zones.reach, zones.chance))


def _around_a_town(local: Floats, further: Floats) -> dict[Reach, Floats]:
    shares = {reach: local * share for reach, share in _WITHIN_25_MILES.items()}
    shares |= {reach: further * share for reach, share in _FURTHER_OUT.items()}
    return shares | {Reach.ANYWHERE: further * (1 - sum(_FURTHER_OUT.values()))}


def few_geotags(corpus: Corpus, users: Ints, wanted: Bools) -> tuple[Ints, Ints]:
    """For each geotag of the `wanted` users: its owner's position in `users`, and its own in the corpus."""
    owner, geotag = rows_of(corpus.geotag_user, users)
    return owner[wanted[owner]], geotag[wanted[owner]]
