"""From users' chances over zones to their chances over areas.

The work stays factored as (users × zones) @ (zones × blocks) @ (blocks × areas), where a block is a set of
towns. Zones are far fewer than users, and a wide zone is a few hundred blocks however many towns it holds.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from geoloc.answers.area_chances import AreaChances, one_hot, with_values
from geoloc.arrays import Floats, Ints, in_parts
from geoloc.features.zones import RING_MILES, blocks, largest_towns
from geoloc.places.gazetteer import gazetteer, town_vectors
from geoloc.places.neighbours import Neighbours
from geoloc.schemas.chances import Chances, Reach

LEAST_SHARE = 0.02
"""A smaller share of a zone, or a smaller chance of a user, is added up without being listed."""
_ZONES_AT_ONCE = 2_000
_USERS_AT_ONCE = 20_000


class _Part(NamedTuple):
    """Some zones of one reach."""

    reach: Reach
    blocks: Ints
    members: Any
    """Zones × those blocks."""
    towns: Any
    """Those blocks × towns."""


class ZoneMatrix:
    """Some users' chances as users × distinct zones, and the blocks that each zone holds."""

    def __init__(self, chances: Chances) -> None:
        towns = len(gazetteer())
        zone = chances.reach.astype(np.int32) * towns
        for reach in map(Reach, pd.unique(chances.reach)):
            own = chances.reach == reach
            zone[own] += blocks(reach)[chances.town[own]]
        column, zones = pd.factorize(zone, sort=True)
        weights = (
            chances.chance.astype(np.float32),
            column.astype(np.int32),
            chances.starts.astype(np.int32),
        )
        self._weights = sparse.csr_array(weights, (len(chances.starts) - 1, len(zones)))
        reaches, centres = np.divmod(zones, towns)
        self._parts = [
            _part(reach, some)
            for reach in map(Reach, np.unique(reaches))
            for some in in_parts(centres[reaches == reach], _ZONES_AT_ONCE)
        ]

    def by_area(self, people: "People") -> AreaChances:
        """Each zone is shared among areas in proportion to the people whom it holds there."""
        listed, sizes = [sparse.csr_array((0, people.areas))], [np.empty(0)]
        factors = list(map(people.shares, self._parts))
        for members, of_blocks in factors:
            shares = members @ of_blocks
            sizes.append(shares.sum(axis=1))
            listed.append(_without_small(shares, np.repeat(LEAST_SHARE * sizes[-1], np.diff(shares.indptr))))
        # Dividing by each user's total makes up for a tilt, and for zones in which nobody lives.
        total = self._weights @ np.concatenate(sizes)
        scale = np.divide(1, total, np.zeros(len(total)), where=total > 0).astype(np.float32)
        shares = sparse.vstack(listed, format="csr", dtype=np.float32)
        parts = []
        for rows in in_parts(np.arange(len(total)), _USERS_AT_ONCE):
            chances = self._weights[rows] @ shares
            chances.data *= np.repeat(scale[rows], np.diff(chances.indptr))
            parts.append(_without_small(chances, LEAST_SHARE))
        main = sparse.vstack(parts, format="csr")

        by_zone = np.split(scale.astype(float) @ self._weights, np.cumsum(list(map(len, sizes)))[:-1])[1:]
        unlisted = -(np.ones(len(total)) @ main)
        for users, (members, of_blocks) in zip(by_zone, factors, strict=True):
            unlisted += users @ members @ of_blocks
        rest = np.maximum((total > 0) - main.sum(axis=1), 0).astype(np.float32)
        return AreaChances(main, rest, np.maximum(unlisted, 0))


class People:
    """How many users are expected in each town and area."""

    def __init__(self, expected: Any, tilt: Floats | None = None) -> None:
        """`expected` is towns × areas. `tilt` makes each town that many times likelier, for every user."""
        self.areas: int = expected.shape[1]
        self._of_towns = expected @ np.ones(self.areas)  # Far quicker than its `sum`.
        self._tilted = expected if tilt is None else sparse.diags_array(tilt) @ expected

    def shares(self, part: _Part) -> tuple[Any, Any]:
        """Zones × blocks and blocks × areas, whose product is each zone's shares."""
        by_area, elsewhere = part.towns @ self._tilted, self.areas - 1
        if part.reach == Reach.TOWN and elsewhere == len(self._of_towns):
            # Counted by town, Brooklyn is itself where it is named, though points in it are New York's.
            own = np.repeat(part.blocks, np.diff(by_area.indptr))
            by_area.indices[:] = np.where(by_area.indices == elsewhere, elsewhere, own)
        in_zone = np.repeat(part.members @ (part.towns @ self._of_towns), np.diff(part.members.indptr))
        return with_values(part.members, 1 / in_zone), by_area


def _part(reach: Reach, centres: Ints) -> _Part:
    """`centres` are the zones' central blocks."""
    starts: Ints = np.arange(len(centres) + 1, dtype=np.int32)
    block = centres
    if reach in RING_MILES:
        points, neighbours = _block_points(reach)
        starts, block = neighbours.around(points[centres], RING_MILES[reach][0])
    used = np.flatnonzero(np.bincount(block))
    column = np.empty(used[-1] + 1 if len(used) else 0, np.int32)
    column[used] = np.arange(len(used))
    members = sparse.csr_array(
        (np.ones(len(block), np.float32), column[block], starts), (len(centres), len(used))
    )
    return _Part(reach, used, members, _towns_of_blocks(reach)[used])


@cache
def _towns_of_blocks(reach: Reach) -> Any:
    """Blocks × towns. A town by itself takes in its districts."""
    width = int(blocks(reach).max()) + 1
    towns = one_hot(blocks(reach), width)
    return (towns.maximum(one_hot(gazetteer().parent, width)) if reach == Reach.TOWN else towns).T.tocsr()


@cache
def _block_points(reach: Reach) -> tuple[Floats, Neighbours]:
    """A block stands at its most populous town."""
    points = town_vectors().take(largest_towns(blocks(reach)), 0)
    return points, Neighbours(points, RING_MILES[reach][1])


def _without_small(matrix: Any, least: Floats | float) -> Any:
    kept = np.flatnonzero(matrix.data >= least)
    starts = np.searchsorted(kept, matrix.indptr).astype(np.int32)
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), matrix.shape)
