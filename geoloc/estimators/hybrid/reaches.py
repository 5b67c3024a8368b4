"""How many people, labels and users there are around a town, whoever the user in question is."""

from functools import cache, cached_property

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.features.residents import TOWN_SMOOTHING, over_districts, own_population, weight_of_label
from geoloc.features.zones import RING_MILES
from geoloc.kernels import summing_kernel
from geoloc.places.gazetteer import gazetteer, town_vectors
from geoloc.places.geometry import miles_to_chord
from geoloc.places.neighbours import Neighbours
from geoloc.schemas.chances import Reach

REACHES = (Reach.TOWN, Reach.NEAR, Reach.WIDER, Reach.REGION, Reach.COUNTRY)
"""Those that `hybrid` uses. In a sum, each holds all up to its edge: WIDER is from 0 to 100 miles."""
TOWN, NEAR, WIDER, REGION, COUNTRY, NEAR_IN_REGION, WIDER_IN_REGION = range(_COLUMNS := 7)
"""The columns of an array by reach. Only sums have the last two."""
EDGE_MILES = np.array([0, RING_MILES[Reach.NEAR][1], RING_MILES[Reach.WIDER][1]], np.float32)

_RING_CHORD2 = (miles_to_chord(EDGE_MILES) ** 2).astype(np.float32)
_USERS_FOR_CONCENTRATION, _IMAGINED_USERS = 1000, 5
_FEW_USERS = 1e-7
_LARGE_TOWN = 10_000
_HUBS_OF_AN_AREA = 5


def area_of_towns(level: int) -> Ints:
    """Each town's `REGION`, or its `COUNTRY`."""
    return gazetteer().region if level == REGION else gazetteer().country


def squared_chords(towns: Ints, others: Ints) -> Floats:
    """From each of `towns` to each of `others`."""
    cosines = town_vectors()[towns].astype(float) @ town_vectors()[others].T.astype(float)
    return np.asarray(np.maximum(2 - 2 * cosines, 0))


def hits(towns: Ints, points: Floats, their_towns: Ints) -> Bools:
    """Towns × `REACHES`: whether each point, which is in one of `their_towns` or -1, is within the reach."""
    gap = town_vectors().take(towns, 0) - points
    chord2 = np.einsum("ij,ij->i", gap, gap)
    same = towns == their_towns
    rings = [same | (chord2 <= edge) for edge in _RING_CHORD2[1:]]
    areas = [area[towns] == area[their_towns] for area in map(area_of_towns, (REGION, COUNTRY))]
    return np.asarray(np.stack([same, *rings, *areas], axis=1) & (their_towns >= 0)[:, None])


class ReachSums:
    """For any town, the sum of the towns' weights within each reach of it. Each is worked out once."""

    def __init__(self, weights: Floats) -> None:
        self.total, self._weights = float(weights.sum()), weights
        self._of_areas = {level: np.bincount(area_of_towns(level), weights) for level in (REGION, COUNTRY)}
        towns = np.flatnonzero(weights)
        self._neighbours = Neighbours(town_vectors().take(towns, 0), float(EDGE_MILES[WIDER]))
        towns = towns[self._neighbours.order]
        self._terms = weights[towns].astype(np.float32), gazetteer().region[towns].astype(np.int32)
        self._sums = np.empty((len(weights), _COLUMNS), np.float32)
        self._known = np.zeros(len(weights), bool)

    def __call__(self, towns: Ints) -> Floats:
        if len(new := np.unique(towns[~self._known[towns]])):
            centres, regions = town_vectors().take(new, 0), gazetteer().region[new].astype(np.int32)
            sums = _sum_rings(
                centres, regions, *self._neighbours.runs(centres), self._neighbours.axes, *self._terms
            )
            sums[:, TOWN] = self._weights[new]
            for level, of_areas in self._of_areas.items():
                sums[:, level] = of_areas[area_of_towns(level)[new]]
            self._sums[new], self._known[new] = sums, True
        return self._sums.take(towns, 0)

    def of_areas(self, level: int) -> Floats:
        return self._of_areas[level].astype(float)


@summing_kernel
def _sum_rings(
    centres: Floats, own_region: Ints, first: Ints, end: Ints, axes: Floats, weights: Floats, region: Ints
) -> Floats:
    sums = np.empty((len(centres), _COLUMNS), np.float32)
    for at in range(len(centres)):
        x, y, z = centres[at, 0], centres[at, 1], centres[at, 2]
        near = wider = near_in = wider_in = np.float32(0)
        for run in range(first.shape[1]):
            own = slice(first[at, run], end[at, run])
            xs, ys, zs, weight, regions = axes[0, own], axes[1, own], axes[2, own], weights[own], region[own]
            for town in range(len(xs)):
                chord2 = (xs[town] - x) ** 2 + (ys[town] - y) ** 2 + (zs[town] - z) ** 2
                inside = weight[town] * np.float32(regions[town] == own_region[at])
                is_near = np.float32(chord2 <= _RING_CHORD2[NEAR])
                is_wider = np.float32(chord2 <= _RING_CHORD2[WIDER])
                near, near_in = near + is_near * weight[town], near_in + is_near * inside
                wider, wider_in = wider + is_wider * weight[town], wider_in + is_wider * inside
        sums[at, NEAR], sums[at, NEAR_IN_REGION] = near, near_in
        sums[at, WIDER], sums[at, WIDER_IN_REGION] = wider, wider_in
    return sums


def _with_districts(values: Floats) -> Floats:
    """A district's people count with its town's."""
    return np.bincount(gazetteer().parent, values, len(values)).astype(float)


def _counts(label_town: Ints) -> Floats:
    return np.bincount(label_town[label_town >= 0], minlength=len(gazetteer())).astype(float)


@cache
def people() -> ReachSums:
    return ReachSums(_with_districts(own_population()))


class LabelSums:
    """Sums that some users' labels are part of. A user's own is left out of whatever is said to that user."""

    def __init__(self, weights: Floats, label_town: Ints, by_a_label: Floats) -> None:
        """`label_town` is each user's, or -1. For each town, `by_a_label` is what one label adds."""
        self.sums, self.label_town, self._by_a_label = (
            ReachSums(weights),
            label_town,
            by_a_label.astype(np.float32),
        )
        self.total = self.sums.total

    @classmethod
    def counting(cls, label_town: Ints) -> "LabelSums":
        return cls(_counts(label_town), label_town, np.ones(len(gazetteer())))

    @classmethod
    def expecting(cls, label_town: Ints) -> "LabelSums":
        """The users whom `features.residents` expects, from these labels."""
        counts = _counts(label_town)
        labels = over_districts(counts)
        weight = weight_of_label(labels)
        by_a_label = _with_districts(labels * weight) / np.maximum(counts, 1)
        return cls(_with_districts((labels + TOWN_SMOOTHING) * weight), label_town, by_a_label)

    def around(self, towns: Ints, users: Ints | None = None) -> Floats:
        """Towns × the columns of a sum, without the label of each town's user."""
        sums = self.sums(towns)
        if users is not None and len(rows := np.flatnonzero(self.label_town[users] >= 0)):
            own = self.label_town[users[rows]]
            counted = hits(towns[rows], town_vectors().take(own, 0), own)
            counted = np.hstack([counted, counted[:, NEAR:REGION] & counted[:, REGION, None]])
            sums[rows] = np.maximum(sums[rows] - counted * self._by_a_label[own, None], 0)
        return sums + np.float32(_FEW_USERS)

    @cached_property
    def concentration(self) -> float:
        """How many times commoner a typical user's surroundings are in the study than in the world."""
        labelled = np.flatnonzero(self.label_town >= 0)
        some = labelled[:: len(labelled) // _USERS_FOR_CONCENTRATION + 1]
        towns = self.label_town[some]
        nearby = self.around(towns, some)[:, NEAR] / self.total
        logs = np.log(nearby * people().total / people()(towns)[:, NEAR])
        return float(np.exp(logs.sum() / (len(logs) + _IMAGINED_USERS)))


@cache
def hubs(level: int) -> Ints:
    """Regions or countries × their largest towns, padded with -1. None is within 25 miles of a larger one."""
    places, area = gazetteer(), area_of_towns(level)
    table = np.full((area.max() + 1, _HUBS_OF_AN_AREA), -1, np.int32)
    towns = np.flatnonzero(places.parent == np.arange(len(places)))
    for rank in range(_HUBS_OF_AN_AREA):
        # Towns run from the largest, so in reverse the last to be written is the largest.
        table[area[towns[::-1]], rank] = towns[::-1]
        towns = towns[places.population[towns] >= _LARGE_TOWN]
        hub = table[area[towns], rank]
        towns = towns[~hits(towns, town_vectors()[hub], hub)[:, NEAR]]
    return table
