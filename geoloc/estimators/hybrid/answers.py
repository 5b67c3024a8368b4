"""From chances over zones to the towns that are published."""

from collections.abc import Sequence

import numpy as np

from geoloc.arrays import Bools
from geoloc.estimators.contract import NO_TOWN, RANKS, Estimates, no_towns
from geoloc.estimators.hybrid.findings import KINDS
from geoloc.estimators.hybrid.statements import Statements
from geoloc.estimators.hybrid.zones import Zones, area_of_towns
from geoloc.features.zones import joined_chances
from geoloc.schemas.chances import Reach

MERIT = np.array([0.15, 1, 0.1, 0.03, 0.02, 0.02], np.float32)
"""By reach. Ranked for 25 miles alone, an answer is often a village between two large towns."""


def answers(zones: Zones, areas: Statements, found: dict[str, Bools]) -> Estimates:
    """A user who clearly names one of the `areas` gets a town in it. One with no evidence gets none."""
    candidates, within = zones.candidates, zones.within()
    users = len(candidates.counts)
    merit = (within * MERIT).sum(axis=1)
    for reach in (Reach.REGION, Reach.COUNTRY):
        area, own, named = area_of_towns(reach), areas[areas.reach == reach], np.full(users, -1)
        named[own.user] = area[own.town]
        merit += MERIT.sum() * (area[candidates.towns] == named[candidates.user])
    order = np.lexsort((-merit, candidates.user))
    rank = np.arange(len(order)) - candidates.starts[candidates.user]
    towns, listed = no_towns(users), rank < RANKS
    towns[candidates.user[listed], rank[listed]] = candidates.towns[order[listed]]
    best = within[order[rank == 0]].astype(float)

    mix = sum((found[kind] << bit for bit, kind in enumerate(KINDS) if kind in found), np.zeros(users, int))
    towns[mix == 0], best[mix == 0] = NO_TOWN, np.nan
    mixes, which = np.unique(mix, return_inverse=True)
    names = [", ".join(kind for bit, kind in enumerate(KINDS) if each >> bit & 1) for each in mixes]
    columns = {
        "confidence_100mi": np.maximum(best[:, Reach.WIDER], best[:, Reach.NEAR]).round(4),
        "evidence": np.array(names, object)[which],
    }
    return Estimates(towns, best[:, Reach.NEAR], columns, zones.chances(mix > 0))


def joined_answers(parts: Sequence[Estimates]) -> Estimates:
    return Estimates(
        np.concatenate([part.towns for part in parts]),
        np.concatenate([part.confidence for part in parts if part.confidence is not None]),
        {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns},
        joined_chances([part.chances for part in parts if part.chances]),
    )
