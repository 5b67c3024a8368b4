"""The points that lie within some miles of each of many centres."""

import numpy as np

from geoloc.arrays import Floats, Ints
from geoloc.kernels import kernel
from geoloc.places.geometry import miles_to_chord

_BITS = 10
_COLUMNS_AROUND = np.array([(x << _BITS) + y << _BITS for x in (-1, 0, 1) for y in (-1, 0, 1)])


class Neighbours:
    """Unit vectors sorted into cubes as wide as the distance, which must be 8 miles or more.

    A centre's neighbours are in the 27 cubes around it, and those are nine runs of the sorted points.
    """

    def __init__(self, points: Floats, miles: float) -> None:
        self.chord = float(miles_to_chord(miles))
        cubes = self._cubes(points)
        self.order: Ints = np.sort(cubes << 32 | np.arange(len(cubes))) & 0xFFFFFFFF
        self._sorted_cubes = cubes[self.order]
        self.axes: Floats = np.ascontiguousarray(points.take(self.order, 0).T, np.float32)
        """The x, y and z of the sorted points."""

    def _cubes(self, points: Floats) -> Ints:
        x, y, z = ((points.T + 1) / self.chord + 1).astype(np.int64)
        return np.asarray((x << _BITS | y) << _BITS | z)

    def runs(self, centres: Floats) -> tuple[Ints, Ints]:
        """Centres × 9: where each run starts among the sorted points, and where it ends."""
        cubes, which = np.unique(self._cubes(centres), return_inverse=True)
        middles = cubes + _COLUMNS_AROUND[:, None]
        first, end = (self._sorted_cubes.searchsorted(middles + step).T[which] for step in (-1, 2))
        return np.ascontiguousarray(first), np.ascontiguousarray(end)

    def around(self, centres: Floats, inner_miles: float = 0.0) -> tuple[Ints, Ints]:
        """Those no nearer than `inner_miles`: centre i's are `points[starts[i]:starts[i + 1]]`."""
        ring = float(miles_to_chord(inner_miles) ** 2), self.chord**2
        return _around(centres.astype(np.float32), *self.runs(centres), self.axes, self.order, *ring)


@kernel
def _around(
    centres: Floats, first: Ints, end: Ints, axes: Floats, order: Ints, inner: float, outer: float
) -> tuple[Ints, Ints]:
    starts = np.zeros(len(centres) + 1, np.int32)
    points, found = np.empty((end - first).sum() + 1, np.int32), 0
    for at in range(len(centres)):
        x, y, z = centres[at, 0], centres[at, 1], centres[at, 2]
        for run in range(first.shape[1]):
            for point in range(first[at, run], end[at, run]):
                chord2 = (axes[0, point] - x) ** 2 + (axes[1, point] - y) ** 2 + (axes[2, point] - z) ** 2
                points[found] = order[point]
                found += (inner <= chord2) & (chord2 <= outer)
        starts[at + 1] = found
    return starts, points[:found].copy()
