"""Where known homes are thick, whoever the user is."""

import numpy as np

from geoloc.arrays import Floats, Ints
from geoloc.estimators.hybrid.votes import RADII_MILES
from geoloc.estimators.network.scoring import STEP_MILES, TownSums, town_vectors
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import LOCAL_MILES, miles_to_chord

_HUBS = 1000
_HUB_REACH = float(miles_to_chord(30))
_TOWNS_AT_ONCE = 4096


class Density:
    def __init__(self, home_towns: Ints) -> None:
        self.within = {
            miles: TownSums(home_towns, (miles >= STEP_MILES) / len(home_towns)) for miles in RADII_MILES
        }
        """For each radius, the share of the homes that near to a town."""
        towns, homes = np.unique(home_towns, return_counts=True)
        self.busiest = towns[np.argsort(-homes, kind="stable")[:_HUBS]]
        self._hub = np.full(len(gazetteer()), -1, np.int32)

    def hub(self, towns: Ints) -> Ints:
        """The busy town that pulls hardest on each town, by the gravity law."""
        new = np.unique(towns[self._hub[towns] < 0])
        mass, hubs = self.within[LOCAL_MILES](self.busiest), town_vectors()[self.busiest].astype(float)
        for some in np.split(new, range(_TOWNS_AT_ONCE, len(new), _TOWNS_AT_ONCE)):
            chords = np.sqrt(np.maximum(2 - 2 * town_vectors()[some] @ hubs.T, 0))
            self._hub[some] = self.busiest[np.argmax(mass / (chords + _HUB_REACH) ** 2, axis=1)]
        return self._hub[towns]

    def features(self, towns: Ints) -> list[Floats]:
        return [
            gazetteer().population[towns].astype(np.float32),
            *(share(towns) for share in self.within.values()),
        ]
