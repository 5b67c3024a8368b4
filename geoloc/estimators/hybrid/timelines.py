"""What all the words of a long timeline say together, where no single word says much."""

import numpy as np

from geoloc.arrays import Floats, Ints
from geoloc.estimators.hybrid.findings import Findings
from geoloc.estimators.hybrid.reaches import squared_chords
from geoloc.estimators.hybrid.ridge import Ridge
from geoloc.estimators.hybrid.thinning import Subjects
from geoloc.estimators.hybrid.votes import Candidates, Features, Votes
from geoloc.features.evidence import Evidence
from geoloc.features.words import WordCounts
from geoloc.places.geometry import miles_to_chord

MIN_WORDS = 80
"""Distinct words, which is about eight posts. Shorter timelines are left to `resemblance`."""
_MIN_WRITERS, _MIN_SHARE = 200, 0.1
_MOST_WRITERS = 20_000
_MOST_CLASSES, _CLASS_MILES, _MOST_CENTRES_TRIED = 256, 35, 2000
_SCALES_MILES = (1, 100, 300, 900)
_VOTES, _LEAST_CLASS = 6, 3
_GAIN_SCALE = 3
_LEAST_VARIANCE = 0.003


def long_writers(words: WordCounts, labelled: Evidence) -> Ints:
    """The training users whose timelines are long, or none where they are too few to be worth a fit."""
    lengths = _lengths(words, labelled.training)
    writers = labelled.training[lengths >= MIN_WORDS]
    enough = len(writers) >= max(_MIN_WRITERS, _MIN_SHARE * np.count_nonzero(lengths))
    return labelled.sample(writers, _MOST_WRITERS) if enough else writers[:0]


def _lengths(words: WordCounts, users: Ints) -> Ints:
    return np.asarray(words.matrix.indptr[users + 1] - words.matrix.indptr[users])


class Timelines:
    """Ridge regression to classes of home, each the surroundings of a busy town."""

    def __init__(self, words: WordCounts, label_town: Ints, writers: Ints) -> None:
        homes = label_town[writers]
        self._words, self._towns = words, _class_towns(homes)
        classes = self._nearest(homes)[0]
        self._ridge = Ridge(words, writers, classes, len(self._towns))
        share = np.bincount(classes, minlength=len(self._towns)) / len(classes)
        self._smoothing = {}
        for miles in _SCALES_MILES:
            near = np.exp(
                -np.minimum(squared_chords(self._towns, self._towns) / miles_to_chord(miles) ** 2, 30)
            )
            around = share @ near
            self._smoothing[miles] = near / np.sqrt(around * (1 - around) + _LEAST_VARIANCE)

    def __call__(self, subjects: Subjects) -> list[Findings]:
        is_long = (_lengths(self._words, subjects.users) >= MIN_WORDS) & ~subjects.silent
        gains = np.zeros((len(is_long), len(self._towns)))
        gains[is_long] = self._ridge.scores(subjects.users[is_long])
        best = np.argsort(-gains, axis=1, kind="stable")[:, :_VOTES]
        votes = Votes.listed("timeline", self._towns[best], np.take_along_axis(gains, best, 1))

        def describe(candidates: Candidates) -> Features:
            classes, chord2 = self._nearest(candidates.towns)
            features = {
                f"timeline: gain within {miles} miles": (gains @ smoothing)[candidates.user, classes]
                for miles, smoothing in self._smoothing.items()
            }
            own_class = next(iter(features))
            features[own_class] *= chord2 <= miles_to_chord(_CLASS_MILES) ** 2
            return {name: np.arcsinh(_GAIN_SCALE * gain) for name, gain in features.items()}

        return [Findings("words", is_long, [votes], describe=describe)]

    def _nearest(self, towns: Ints) -> tuple[Ints, Floats]:
        """Each town's class, and the squared chord to its centre."""
        distinct, which = np.unique(towns, return_inverse=True)
        chord2 = squared_chords(distinct, self._towns)
        return chord2.argmin(axis=1)[which], chord2.min(axis=1)[which]


def _class_towns(homes: Ints) -> Ints:
    """Take the busiest town of the area with most homes, set aside the homes around it, and repeat."""
    towns, counts = np.unique(homes, return_counts=True)
    busiest = np.argsort(-counts, kind="stable")[:_MOST_CENTRES_TRIED]
    towns, left = towns[busiest], counts[busiest].astype(float)
    near = squared_chords(towns, towns) <= miles_to_chord(_CLASS_MILES) ** 2
    around = near @ left
    chosen: list[int] = []
    # A class of one or two users would lead them back to their own homes.
    while len(chosen) < _MOST_CLASSES and (around.max() >= _LEAST_CLASS or not chosen):
        town = np.argmax(left * near[around.argmax()])
        taken = np.flatnonzero(left * near[town])
        around -= left[taken] @ near[taken]
        left[taken] = 0
        chosen.append(towns[town])
    return np.array(chosen, np.int32)
