"""The places that users state: in the profile, the bio, check-ins and geotags."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from geoloc.arrays import Floats, Ints, rows_of
from geoloc.estimators.hybrid.reaches import TOWN
from geoloc.estimators.hybrid.statements import LEVEL_OF_KIND, Statements
from geoloc.features.descriptions import Descriptions
from geoloc.features.own_clues import OwnClues
from geoloc.places.finder import Cue
from geoloc.places.gazetteer import gazetteer
from geoloc.schemas.corpus import PlaceKind

_LEAST_CONFIDENCE = 0.01
LIVES_THERE = {Cue.ABOUT: 0.55, Cue.LISTED: 0.6, Cue.FROM: 0.35, Cue.LIVES: 0.85}
"""Roughly how often the writer of a bio lives in a place that it names in each way."""
_CLEAR_IN_A_BIO = 0.9


class Stated:
    """Each method answers for some users, and with nothing where its kind of evidence is not to be read."""

    def __init__(self, clues: OwnClues, descriptions: Descriptions, kinds: Collection[str]) -> None:
        self.clues, self._corpus, self.descriptions, self._kinds = clues, clues.corpus, descriptions, kinds
        self._locations = Statements.found(descriptions.location.distinct.places)
        self._check_ins = Statements.found(descriptions.check_in.distinct.places)
        bios = descriptions.bio.distinct.places
        self._bios = Statements.found(bios, LIVES_THERE)
        self._homes_in_bios = Statements.found(
            bios[(bios.cue == Cue.LIVES) & (bios.confidence >= _CLEAR_IN_A_BIO)]
        )

    def in_profiles(self, users: Ints) -> Statements:
        """The place of each location string, as the study's geocoder read it."""
        return self._geocoded(users, ~self._corpus.profile_is_point[users])

    def in_profiles_with_namesakes(self, users: Ints) -> Statements:
        """The string's other readings share the doubt that is left."""
        main = self.in_profiles(users)
        others = self._locations.of_users(self.descriptions.location.row[users[main.user]])
        others = others[(others.town != main.town[others.user]) | (others.level != main.level[others.user])]
        room = (1 - main.confidence) / np.maximum(others.totals(len(main.user)), _LEAST_CONFIDENCE)
        confidence = others.confidence * np.minimum(room, 1)[others.user]
        others = replace(others, user=main.user[others.user], confidence=confidence)
        return Statements.joined(main, others[confidence >= _LEAST_CONFIDENCE])

    def in_bios(self, users: Ints) -> Statements:
        return self._bios.of_users(self.descriptions.bio.row[users] * ("bio" in self._kinds))

    def clearly_in_bios(self, users: Ints) -> Statements:
        """Such as "based in Denver", where that is the only such place and the profile names none."""
        wanted = ("bio" in self._kinds) & (self._corpus.profile_kind[users] == PlaceKind.NONE)
        homes = self._homes_in_bios.of_users(self.descriptions.bio.row[users] * wanted)
        return homes[np.bincount(homes.user)[homes.user] == 1]

    def in_geotags(self, users: Ints) -> Statements:
        """Geotags too few for a home. Failing those, check-ins and coordinates in a profile."""
        corpus, wanted = self._corpus, "geotags" in self._kinds
        user, rows = rows_of(corpus.geotag_user, users if wanted else users[:0])
        geotags = np.bincount(user, minlength=len(users))
        tagged = Statements.of(
            user, gazetteer().parent[self.clues.geotag_district[rows]], TOWN, 1 / geotags[user]
        )
        failing = wanted & (geotags == 0)
        check_ins = self._check_ins.of_users(self.descriptions.check_in.row[users] * failing)
        return Statements.joined(
            tagged, check_ins, self._geocoded(users, failing & corpus.profile_is_point[users])
        )

    def trust(self, geotags: Statements) -> Floats:
        return self.clues.trust[geotags.town]

    def _geocoded(self, users: Ints, wanted: np.ndarray) -> Statements:
        rows = np.flatnonzero(wanted & (self._corpus.profile_kind[users] != PlaceKind.NONE))
        corpus, users = self._corpus, users[rows]
        town = gazetteer().parent[self.clues.profile_town[users]]
        return Statements(
            rows, town, LEVEL_OF_KIND[corpus.profile_kind[users]], corpus.profile_confidence[users]
        )
