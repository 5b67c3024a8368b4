"""From chances over zones to the towns that are published."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.estimators.contract import NO_TOWN, RANKS, Estimates, no_towns
from geoloc.estimators.hybrid.findings import KINDS
from geoloc.estimators.hybrid.reaches import COUNTRY, NEAR, REGION, WIDER, area_of_towns
from geoloc.estimators.hybrid.statements import Statements
from geoloc.estimators.hybrid.zones import Zones
from geoloc.features.stated_places import Whereabouts
from geoloc.features.zones import chances_of, joined_chances
from geoloc.kernels import kernel
from geoloc.schemas.chances import Chances
from geoloc.schemas.user_places import SHOWN_CONFIDENCE

MERIT = np.array([0.15, 1, 0.1, 0.02, 0.02], np.float32)
"""By reach. Ranked for 25 miles alone, an answer is often a village between two large towns."""
_DOUBT_OF_THE_CROWD = 0.5
_NOT_FAR = 0.25
"""Of those who do not live within 25 miles of the town that they state, the share who live within 100."""


def answers(
    zones: Zones,
    areas: Statements,
    found: dict[str, Bools],
    preference: Floats | float,
    knows_the_study: bool,
    is_ranked: bool,
) -> Estimates:
    """A user who clearly names one of the `areas` gets a town in it. One with no evidence gets none.

    Unless the model `knows_the_study`, neither does one whose evidence does not even settle the country.
    """
    candidates, within = zones.candidates, zones.within()
    users = len(candidates.counts)
    merit = np.einsum("ij,j", within, MERIT) + preference
    for level in (REGION, COUNTRY):
        own, named = areas[areas.level == level], np.full(users, -1)
        named[own.user] = area_of_towns(level)[own.town]
        merit += MERIT.sum() * (candidates.areas[:, level - REGION] == named[candidates.user])
    ranked = _ranked(candidates.starts, merit)
    towns, best = np.where(ranked >= 0, candidates.towns[ranked], NO_TOWN), within[ranked[:, 0]].astype(float)

    if is_ranked:
        best[:, NEAR] = _doubting_the_crowd(zones, ranked[:, 0], best[:, NEAR])

    mix = _mix(found, users) * (knows_the_study | (best[:, COUNTRY] >= SHOWN_CONFIDENCE))
    towns[mix == 0], best[mix == 0] = NO_TOWN, np.nan
    return _estimates(towns, best[:, NEAR], best[:, WIDER], mix, zones.chances(mix > 0))


def _doubting_the_crowd(zones: Zones, rows: Ints, near: Floats) -> Floats:
    """A ranker cannot say "anywhere but New York": a chance for the whole country gives that town its share.

    So where it leaves a town nothing of its own, it means less than that share.
    """
    narrow = zones.chance.copy()
    narrow[:, COUNTRY] = 0
    own = replace(zones, chance=narrow, anywhere=zones.anywhere * 0).within(rows)[:, NEAR]
    return np.asarray(near - _DOUBT_OF_THE_CROWD * (near - own) ** 2 / near)


def taken_at_their_word(stated: Whereabouts, has_geotags: Bools) -> Estimates:
    towns, near = no_towns(len(stated.town)), stated.confidence
    towns[:, 0] = stated.town
    mix = _mix({"profile": np.ones(len(towns), bool), "geotags": has_geotags}, len(towns))
    return _estimates(towns, near, near + _NOT_FAR * (1 - near), mix, stated.zones)


def _mix(found: dict[str, Bools], users: int) -> Ints:
    """A bit for each kind of evidence that a user has."""
    return sum((found[kind] << bit for bit, kind in enumerate(KINDS) if kind in found), np.zeros(users, int))


def _estimates(towns: Ints, near: Floats, wider: Floats, mix: Ints, chances: Chances) -> Estimates:
    mixes, which = np.unique(mix, return_inverse=True)
    names = [", ".join(kind for bit, kind in enumerate(KINDS) if each >> bit & 1) for each in mixes]
    columns = {
        "confidence_100mi": np.maximum(wider, near).round(4),
        "evidence": np.array(names, object)[which],
    }
    return Estimates(towns, near, columns, chances)


@kernel
def _ranked(starts: Ints, merit: Floats) -> Ints:
    """Users × `RANKS`: the rows with most merit, padded with -1. `merit` is used up."""
    ranked = np.full((len(starts) - 1, RANKS), -1, np.int64)
    for user in range(len(ranked)):
        for rank in range(min(RANKS, starts[user + 1] - starts[user])):
            best = starts[user]
            for row in range(starts[user], starts[user + 1]):
                best = row if merit[row] > merit[best] else best
            ranked[user, rank], merit[best] = best, -1
    return ranked


def joined_answers(parts: Sequence[Estimates], order: Ints) -> Estimates:
    """The rows of all the parts, in that `order`."""
    return Estimates(
        np.concatenate([part.towns for part in parts])[order],
        np.concatenate([part.confidence for part in parts if part.confidence is not None])[order],
        {name: np.concatenate([part.columns[name] for part in parts])[order] for name in parts[0].columns},
        chances_of(joined_chances([part.chances for part in parts if part.chances]), order),
    )
