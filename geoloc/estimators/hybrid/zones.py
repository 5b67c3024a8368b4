"""Users' chances while the model works on them: five zones around each candidate, and the whole map.

They are a mixture. P(home in town t) is the sum, over the zones z that hold t, of
chance(z) · users(t) / users(z), where `users` are those whom the study is expected to have.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.estimators.hybrid.reaches import (
    COUNTRY,
    EDGE_MILES,
    NEAR,
    NEAR_IN_REGION,
    REACHES,
    REGION,
    TOWN,
    WIDER,
    WIDER_IN_REGION,
    LabelSums,
)
from geoloc.estimators.hybrid.votes import Candidates
from geoloc.kernels import kernel
from geoloc.places.geometry import EARTH_RADIUS_MILES
from geoloc.schemas.chances import Chances, Reach

_REACHES, _ANYWHERE = np.array(REACHES, np.uint8), int(Reach.ANYWHERE)
_LEAST_CHANCE = 0.01
"""A zone with less is not stored. Its chance goes to its region, its country, or the whole map."""
_LEAST_RING = 0.01
"""The ring out to 100 miles is taken to hold at least this share of the users inside it."""
_DETAIL = 0.65
"""The share of an area's chance that keeps the old proportions, which overrate the candidates."""
_MOSTLY = 0.8
AROUND_A_TOWN = np.array([0.62, 0.25, 0.06, 0.07, 0.0], np.float32)
"""By reach, where those live who truthfully name a town. Many name the large town that they live near."""


@dataclass(frozen=True)
class Zones:
    candidates: Candidates
    users_around: Floats
    """Candidates × the columns of a sum: the users who are expected there."""
    expected: LabelSums
    chance: Floats
    """Candidates × `REACHES`. Several candidates may have a chance for the same region or country."""
    anywhere: Floats
    """For each user."""

    def with_odds(self, odds: Floats, anywhere: Floats) -> Self:
        """`odds` need not add up to 1, and are used up."""
        odds, anywhere = np.asarray(odds, np.float32), anywhere.astype(np.float32)
        _normalise(self.candidates.starts, odds, anywhere)
        return replace(self, chance=odds, anywhere=anywhere)

    def blended(self, other: Self, weight: Floats) -> Self:
        """With so much of `other`, for each user."""
        chance = self.chance + (other.chance - self.chance) * weight[self.candidates.user, None]
        return self.with_odds(chance, self.anywhere + (other.anywhere - self.anywhere) * weight)

    @property
    def sizes(self) -> Floats:
        """Candidates × `REACHES`: the users in each zone. WIDER is a ring."""
        sizes = self.users_around[:, : len(REACHES)].copy()
        sizes[:, WIDER] = np.maximum(sizes[:, WIDER] - sizes[:, NEAR], _LEAST_RING * sizes[:, NEAR])
        return sizes

    def within(self, rows: Ints | None = None) -> Floats:
        """Candidates, or some `rows` of them, × `REACHES`: the chance of a home anywhere up to its edge."""
        candidates = self.candidates
        rows = np.arange(len(candidates)) if rows is None else rows.astype(np.int64)
        layout = candidates.user, candidates.starts, candidates.points, candidates.areas
        return _within(
            rows, *layout, self.users_around, self.chance, self.anywhere / np.float32(self.expected.total)
        )

    def moved(self, rows: Ints, level: Ints, chance: Floats) -> Self:
        """With so much `chance` moved to the town, region or country of each of the ascending `rows`.

        Inside an area, most of it keeps the old proportions.
        """
        candidates, odds, anywhere = self.candidates, self.chance.copy(), self.anywhere.copy()
        held = self.within(rows)[np.arange(len(rows)), level]
        said = rows.astype(np.int64), level.astype(np.int64), chance.astype(np.float32), held
        layout = candidates.user, candidates.starts, candidates.areas
        _move(*said, *layout, self.users_around, self.chance, odds, anywhere)
        return replace(self, chance=odds, anywhere=anywhere)

    def chances(self, wanted: Bools) -> Chances:
        """Without the faintest zones."""
        candidates = self.candidates
        layout = candidates.starts, candidates.towns, candidates.areas
        return Chances(*_listed(wanted, *layout, self.chance.copy(), self.anywhere))


@kernel
def _normalise(starts: Ints, odds: Floats, anywhere: Floats) -> None:
    flat, width = odds.reshape(-1), odds.shape[1]
    for user in range(len(anywhere)):
        total = anywhere[user]
        for at in range(starts[user] * width, starts[user + 1] * width):
            total += flat[at]
        anywhere[user] /= total
        for at in range(starts[user] * width, starts[user + 1] * width):
            flat[at] /= total


@kernel
def _within(
    targets: Ints,
    user: Ints,
    starts: Ints,
    points: Floats,
    areas: Ints,
    around: Floats,
    chance: Floats,
    background: Floats,
) -> Floats:
    """Sum, over the zones of each target's user, the zone's chance times its share that is in each reach.

    Two discs are taken to share the users of the emptier one, fading to none as they draw apart.
    """
    within = np.empty((len(targets), COUNTRY + 1), np.float32)
    for at, b in enumerate(targets):
        in_region = in_country = of_region = of_country = 0.0
        for reach in range(REGION):
            within[at, reach] = 0
        for a in range(starts[user[b]], starts[user[b] + 1]):
            x, y, z = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1], points[a, 2] - points[b, 2]
            miles = EARTH_RADIUS_MILES * np.sqrt(x * x + y * y + z * z)
            ring = max(around[a, WIDER] - around[a, NEAR], _LEAST_RING * around[a, NEAR])
            for reach in range(REGION if miles < 2 * EDGE_MILES[WIDER] else 0):
                near = _overlap(miles, NEAR, reach) * min(around[a, NEAR], around[b, reach])
                wider = _overlap(miles, WIDER, reach) * min(around[a, WIDER], around[b, reach])
                within[at, reach] += (
                    chance[a, TOWN] * (miles <= EDGE_MILES[reach])
                    + chance[a, NEAR] * near / around[a, NEAR]
                    + chance[a, WIDER] * min(max(wider - near, 0.0) / ring, 1.0)
                )
            if areas[a, 0] == areas[b, 0]:
                of_region += chance[a, REGION]
                in_region += chance[a, TOWN] + chance[a, NEAR] * around[a, NEAR_IN_REGION] / around[a, NEAR]
                in_region += chance[a, WIDER] * min(
                    (around[a, WIDER_IN_REGION] - around[a, NEAR_IN_REGION]) / ring, 1.0
                )
            if areas[a, 1] == areas[b, 1]:
                of_country += chance[a, COUNTRY]
                in_country += chance[a, TOWN] + chance[a, NEAR] + chance[a, WIDER] + chance[a, REGION]
        within[at, TOWN] += of_region * around[b, TOWN] / around[b, REGION]
        within[at, NEAR] += of_region * around[b, NEAR_IN_REGION] / around[b, REGION]
        within[at, WIDER] += of_region * around[b, WIDER_IN_REGION] / around[b, REGION]
        within[at, REGION], within[at, COUNTRY] = in_region + of_region, in_country
        for reach in range(COUNTRY + 1):
            spread = of_country * min(around[b, reach] / around[b, COUNTRY], 1.0)
            within[at, reach] = min(within[at, reach] + spread + background[user[b]] * around[b, reach], 1.0)
    return within


@kernel
def _overlap(miles: float, reach: int, other: int) -> float:
    """From 1 where one disc lies inside the other, to 0 where they part. Their centres are so far apart."""
    slack = EDGE_MILES[reach] + EDGE_MILES[other] - miles
    depth = min(max(slack / (2 * min(EDGE_MILES[reach], EDGE_MILES[other]) + 1e-6), 0.0), 1.0)
    return depth * depth * (3 - 2 * depth)


@kernel
def _move(
    rows: Ints,
    levels: Ints,
    chances: Floats,
    held: Floats,
    user: Ints,
    starts: Ints,
    areas: Ints,
    around: Floats,
    old: Floats,
    odds: Floats,
    anywhere: Floats,
) -> None:
    for at, row in enumerate(rows):
        own, level, chance = user[row], levels[at], chances[at]
        if at == 0 or user[rows[at - 1]] != own:
            left, end = 1.0, at
            while end < len(rows) and user[rows[end]] == own:
                left, end = left - chances[end], end + 1
            anywhere[own] *= max(left, 0.0)
            for a in range(starts[own], starts[own + 1]):
                for reach in range(COUNTRY + 1):
                    odds[a, reach] *= max(left, 0.0)
        if level == TOWN:
            for reach in range(COUNTRY + 1):
                odds[row, reach] += chance * AROUND_A_TOWN[reach]
            continue
        gain, given = _DETAIL * chance / max(held[at], 1e-20), 0.0
        for a in range(starts[own], starts[own + 1]):
            if areas[a, level - REGION] == areas[row, level - REGION]:
                for reach in range(level + 1):
                    # A ring is inside if it is mostly in its town's region.
                    is_ring = reach == WIDER or (reach == NEAR and level == REGION)
                    if not is_ring or around[a, reach - NEAR + NEAR_IN_REGION] >= _MOSTLY * around[a, reach]:
                        share = min(gain * old[a, reach], chance - given)
                        odds[a, reach] += share
                        given += share
        odds[row, level] += chance - given


@kernel
def _listed(
    wanted: Bools, starts: Ints, towns: Ints, areas: Ints, chance: Floats, anywhere: Floats
) -> tuple[Ints, Ints, Ints, Floats]:
    """The arrays of `Chances`. The first candidate in an area takes its chance. `chance` is used up."""
    room = chance.size + len(wanted)
    zone_starts, end = np.zeros(len(wanted) + 1, np.int64), 0
    zone_towns, reaches, chances = (
        np.empty(room, np.int32),
        np.empty(room, np.uint8),
        np.empty(room, np.float32),
    )
    for user in range(len(wanted)):
        rest = anywhere[user]
        for a in range(starts[user + 1] - 1, starts[user] - 1 if wanted[user] else starts[user + 1], -1):
            for reach in range(COUNTRY + 1):
                first = a
                if reach >= REGION:
                    first = starts[user]
                    while areas[first, reach - REGION] != areas[a, reach - REGION]:
                        first += 1
                if first < a:
                    chance[first, reach] += chance[a, reach]
                elif chance[a, reach] >= _LEAST_CHANCE:
                    zone_towns[end], reaches[end], chances[end] = towns[a], _REACHES[reach], chance[a, reach]
                    end += 1
                elif reach == COUNTRY:
                    rest += chance[a, reach]
                else:
                    chance[a, max(reach + 1, REGION)] += chance[a, reach]
        if wanted[user]:
            zone_towns[end], reaches[end], chances[end] = towns[starts[user]], _ANYWHERE, rest
            end += 1
        zone_starts[user + 1] = end
    return zone_starts, zone_towns[:end].copy(), reaches[:end].copy(), chances[:end].copy()
