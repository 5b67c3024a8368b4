"""Votes from the places that users name in their posts.

A place is trusted as far as the users who live there can account for those who name it. Everybody writes of
a city in the news, and few but its own people write of Poughkeepsie.
"""

import numpy as np

from geoloc.arrays import Bools, Ints, starts_of
from geoloc.estimators.hybrid.findings import Findings
from geoloc.estimators.hybrid.reaches import COUNTRY, NEAR, REGION, TOWN, LabelSums, area_of_towns, hubs
from geoloc.estimators.hybrid.statements import Statements
from geoloc.estimators.hybrid.thinning import Subjects
from geoloc.estimators.hybrid.votes import Votes
from geoloc.places.finder import Cue, FoundPlaces

WORTH = {Cue.ABOUT: 3.0, Cue.LISTED: 3.0, Cue.FROM: 3.0, Cue.LIVES: 9.0}
"""The vote of a place that is surely named in each way, if only its own users name it."""
_NAMING_SHARE = 0.2
"""Roughly the share of a place's users who ever name it."""
_UNSEEN_NAMERS = 0.3
_LEAST_VOTE = 0.002


class NamedPlaces:
    def __init__(self, named: FoundPlaces, expected: LabelSums, authors: int) -> None:
        said = Statements.found(named, WORTH)
        place = np.unique(said.town.astype(np.int64) << 8 | said.level, return_inverse=True)[1]
        naming = np.bincount(place, np.minimum(said.confidence, 1))[place]
        around = expected.around(said.town, said.user)
        could_name = _NAMING_SHARE * authors * said.there(around) / expected.total + _UNSEEN_NAMERS
        weight = said.confidence * could_name / (could_name + naming)

        # An area's vote is shared among its large towns.
        parts = [Statements(said.user, said.town, said.level, weight)[said.level == TOWN]]
        for level in (REGION, COUNTRY):
            own = np.flatnonzero(said.level == level)
            table = hubs(level)[area_of_towns(level)[said.town[own]]]
            rows, towns = own[np.nonzero(table >= 0)[0]], table[table >= 0]
            share = np.minimum(expected.around(towns, said.user[rows])[:, NEAR] / around[rows, level], 1)
            parts.append(Statements.of(said.user[rows], towns, TOWN, weight[rows] * share))
        votes = Statements.joined(*parts)
        self._votes = votes[votes.confidence >= _LEAST_VOTE]

    def of(self, users: Ints, wanted: Bools | bool = True) -> Statements:
        votes = self._votes.of_users(users)
        return votes[np.broadcast_to(wanted, len(users))[votes.user]]

    def __call__(self, subjects: Subjects) -> list[Findings]:
        named = self.of(subjects.users, ~subjects.silent)
        counts = np.bincount(named.user, minlength=len(subjects.users))
        return [
            Findings(
                "place names",
                counts > 0,
                [Votes.of(starts_of(counts), named.town, {"place names": named.confidence})],
            )
        ]
