"""What a user's posts, bio, language and time zone say, beside the places that they state."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from geoloc.arrays import Floats, Ints
from geoloc.estimators.hybrid.findings import Findings
from geoloc.estimators.hybrid.reaches import COUNTRY, area_of_towns, hubs
from geoloc.estimators.hybrid.resemblance import AreaClasses, AreaOdds, TownVotes
from geoloc.estimators.hybrid.thinning import Subjects
from geoloc.estimators.hybrid.votes import Candidates, Features
from geoloc.features.descriptions import Field
from geoloc.places.countries import share_writing
from geoloc.places.gazetteer import gazetteer

_WORD_SMOOTHING, _SETTING_SMOOTHING = 8.0, 3.0
"""`AreaOdds`' m for one word among many, and for a setting such as the language."""
_IMAGINED_SPEAKERS = 1000
"""What is known of who speaks a language where counts as so many labelled users."""
_HOURS, _DEGREES_AN_HOUR = 24, 15
_WORTH_OF_VOTES = {"words": 0.4, "bio": 1.0}
"""The words of one post go together, so each says less than it would alone."""


class Writing:
    """One kind of evidence that is a bag of words."""

    def __init__(self, kind: str, odds: dict[int, AreaOdds], towns: TownVotes | None = None) -> None:
        self._kind, self._odds, self._towns = kind, odds, towns

    @classmethod
    def of_prose(cls, kind: str, words: Any, label_town: Ints, areas: dict[int, AreaClasses]) -> "Writing":
        odds = {level: AreaOdds(words, each, _WORD_SMOOTHING) for level, each in areas.items()}
        return cls(kind, odds, TownVotes(kind, words, label_town))

    @classmethod
    def of_setting(cls, kind: str, setting: Field, areas: dict[int, AreaClasses]) -> "Writing":
        values, odds = Bags.of_values(setting.row, len(setting.distinct.texts)), {}
        for level, classes in areas.items():
            imagined = _speakers(setting.distinct.texts, level, classes) if kind == "language" else None
            odds[level] = AreaOdds(values, classes, _SETTING_SMOOTHING, imagined)
        return cls(kind, odds)

    def __call__(self, subjects: Subjects) -> list[Findings]:
        read = ~(subjects.silent & (self._kind in ("words", "language")))
        scored = {level: odds(subjects.users, read) for level, odds in self._odds.items()}
        shared = scored[COUNTRY][1]
        findings = Findings(
            self._kind,
            shared > 0,
            area_odds={level: odds for level, (odds, _) in scored.items()},
            describe=lambda candidates: {
                f"{self._kind}: shared with others": np.log1p(shared)[candidates.user]
            },
        )
        if self._towns:
            votes = self._towns(subjects.users, read)
            votes.weights[:] *= _WORTH_OF_VOTES[self._kind]
            findings.votes, findings.found = [votes], findings.found | (votes.counts > 0)
        return [findings]


def _speakers(languages: list[str], level: int, classes: AreaClasses) -> Floats:
    """Languages × classes: how many imagined users write in each. The empty first stands for the rest."""
    country = area_of_towns(COUNTRY)[hubs(level)[:, 0]]
    users = _IMAGINED_SPEAKERS * classes.expected[: len(country)]
    speakers = np.zeros((len(languages), classes.classes), np.float32)
    for at, shares in enumerate(map(share_writing, languages)):
        if shares is not None:
            speakers[at] = np.bincount(
                classes.class_of[: len(country)], users * shares[country], classes.classes
            )
    speakers[0] = np.maximum(_IMAGINED_SPEAKERS * classes.share - speakers.sum(axis=0), 0)
    return speakers


class Clocks:
    """How a candidate's solar time fits the profile's offset from UTC. Only a ranker can make use of that."""

    def __init__(self, utc_offset_hours: Floats) -> None:
        self._offset = utc_offset_hours

    def __call__(self, subjects: Subjects) -> list[Findings]:
        offset = self._offset[subjects.users]

        def describe(candidates: Candidates) -> Features:
            solar = (gazetteer().lon[candidates.towns] / _DEGREES_AN_HOUR).astype(np.float32)
            ahead = np.nan_to_num((offset[candidates.user] - solar + _HOURS / 2) % _HOURS - _HOURS / 2)
            return {"clock ahead of the sun": np.arcsinh(ahead), "clock off the sun": np.log1p(np.abs(ahead))}

        return [Findings("time zone", ~np.isnan(offset), describe=describe)]


class Bags:
    """Users × words: like a sparse matrix, but users share rows, which are copied only when asked for."""

    def __init__(self, row: Ints, matrix: Any) -> None:
        self._row, self._matrix = row, matrix
        self.shape = len(row), matrix.shape[1]
        self.nnz = matrix.nnz if row.any() else 0

    @classmethod
    def of_words(cls, field: Field) -> Self:
        return cls(field.row, field.distinct.words.matrix)

    @classmethod
    def of_values(cls, values: Ints, count: int) -> Self:
        """Each of the `count` values is a word, but for 0, which is none."""
        return cls(values, sparse.diags_array(np.sign(np.arange(count)), dtype=np.int8, format="csr"))

    def __getitem__(self, users: Ints) -> Any:
        return self._matrix[self._row[users]]
