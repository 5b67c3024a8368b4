"""Places that users state, and what follows from believing them as far as they deserve.

A name is first weighed against its namesakes, and against being no place at all. Then the user may or may
not live there. Both chances move with the `fit`: how much likelier the other evidence makes the place than
the world's population does, relative to a typical place in the study.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from geoloc.arrays import Bools, Floats, Ints, rows_of, starts_of
from geoloc.estimators.hybrid.reaches import COUNTRY, NEAR, REACHES, REGION, TOWN, area_of_towns, hubs, people
from geoloc.estimators.hybrid.votes import Votes
from geoloc.estimators.hybrid.zones import Zones
from geoloc.features.zones import largest_towns
from geoloc.places.finder import Cue, FoundPlaces
from geoloc.places.gazetteer import gazetteer

LEVEL_OF_KIND = np.array([TOWN, TOWN, REGION, COUNTRY])
"""By `PlaceKind`."""
NAMESAKE_EXPONENT, _TRUTH_EXPONENT = 0.6, 0.7
"""Below 1, because the evidence is not independent: who names their home town also has friends there."""
_WORST_FIT_OF_A_NAME, _BEST_FIT_OF_A_NAME, _TINY = 0.1, 1000.0, 1e-12
_FIT_RANGE_OF_TRUTH = (0.38, 4.0)
"""A place is not doubted for being rare in the study. Only a strong case for another place takes the fit
lower: the floor falls with the chance of the best candidate."""
_HOMES_OF_PROFILES = np.eye(len(REACHES), dtype=np.float32)
"""Where those live (columns) whose profiles name a town in a zone (rows)."""
_HOMES_OF_PROFILES[TOWN] = 0.55, 0.23, 0.06, 0.06, 0.1
_HOMES_OF_PROFILES[NEAR] = 0, 0.82, 0.06, 0.04, 0.08
_HOMES_OF_PROFILES[REGION] = 0, 0, 0, 0.9, 0.1


@dataclass(frozen=True)
class Statements:
    """A row for each place that a user may be stating, in order of user."""

    user: Ints
    town: Ints
    """For a region or a country, its largest town."""
    level: Ints
    """TOWN, REGION or COUNTRY."""
    confidence: Floats
    """That this is the place meant."""

    @classmethod
    def of(cls, user: Ints, town: Ints, level: Ints | int, confidence: Floats | float) -> Self:
        return cls(user, town, np.broadcast_to(level, len(user)), np.broadcast_to(confidence, len(user)))

    @classmethod
    def found(cls, places: FoundPlaces, worth: Mapping[Cue, float] | None = None) -> Self:
        """With each text as a user, who names a place once. Its confidence is scaled by its cue's `worth`."""
        county, region, country = places.county, places.region, places.country
        town = np.where((places.town < 0) & (county >= 0), _county_towns()[county], places.town)
        level = np.select([town >= 0, region >= 0], [TOWN, REGION], COUNTRY)
        largest = np.where(region >= 0, hubs(REGION)[region, 0], hubs(COUNTRY)[country, 0])
        town = np.where(town >= 0, gazetteer().parent[town], largest)
        confidence = places.confidence * (np.array([worth[cue] for cue in Cue])[places.cue] if worth else 1)
        said = cls(places.text, town, level, confidence.astype(np.float32))[town >= 0]
        place = (said.user.astype(np.int64) << 24 | said.town) << 3 | said.level
        order = np.lexsort((-said.confidence, place))
        return said[order[np.diff(place[order], prepend=-1) > 0]]

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        every = cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
        return every[np.argsort(every.user, kind="stable")]

    def __getitem__(self, rows: Ints | Bools) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def of_users(self, users: Ints) -> Self:
        """Those of some users, who are numbered afresh from 0."""
        user, rows = rows_of(self.user, users)
        return type(self)(user, self.town[rows], self.level[rows], self.confidence[rows])

    def totals(self, users: int) -> Floats:
        return np.bincount(self.user, self.confidence, users).astype(float)

    def likeliest(self, weight: Floats) -> Self:
        """The one of each user that has most `weight`."""
        order = np.lexsort((-weight, self.user))
        return self[order[np.diff(self.user[order], prepend=-1) > 0]]

    def suggested(self) -> tuple[Ints, Ints]:
        """Users and towns: those stated, and the large towns of the areas stated."""
        users, towns = [self.user], [self.town]
        for level in (REGION, COUNTRY):
            own = self[self.level == level]
            table = hubs(level)[area_of_towns(level)[own.town]]
            users.append(own.user[np.nonzero(table >= 0)[0]])
            towns.append(table[table >= 0])
        return np.concatenate(users), np.concatenate(towns)

    def votes(self, users: int) -> Votes:
        """With a channel for towns, one for regions and one for countries."""
        starts = starts_of(np.bincount(self.user, minlength=users))
        levels = {"town": TOWN, "region": REGION, "country": COUNTRY}
        return Votes.of(
            starts, self.town, {name: self.confidence * (self.level == at) for name, at in levels.items()}
        )

    def there(self, by_reach: Floats | Bools) -> Floats:
        """From a row of values for each statement, that of its region, its country or its town's 25 miles."""
        return np.asarray(by_reach[np.arange(len(self.user)), np.maximum(self.level, NEAR)])

    def share_of_people(self) -> Floats:
        return np.asarray((self.there(people()(self.town)) + 1) / people().total)


@cache
def _county_towns() -> Ints:
    return largest_towns(gazetteer().county)


def spread_out(zones: Zones, share: Floats) -> Zones:
    """Make so great a `share` of each user's chances less sure, as if they were of a profile's town."""
    if not share.any():
        return zones
    homes = np.einsum("ij,jk->ik", zones.chance, _HOMES_OF_PROFILES)
    return zones.with_odds(
        zones.chance + share[zones.candidates.user, None] * (homes - zones.chance), zones.anywhere
    )


def believed(zones: Zones, said: Statements, truthful: Floats | float) -> Zones:
    """The chances after users have `said` these things. `truthful` is how often they live where they mean."""
    if not len(said.user):
        return zones
    rows, users = zones.candidates.rows(said.user, said.town), len(zones.anywhere)
    fit = said.there(zones.within(rows)) / said.share_of_people() / zones.expected.concentration

    totals = said.totals(users)
    place = np.minimum(totals, 1)
    weight = said.confidence * np.minimum(fit, _BEST_FIT_OF_A_NAME) ** NAMESAKE_EXPONENT + _TINY
    weights = np.bincount(said.user, weight, users)
    as_place = np.maximum(weights / np.maximum(totals, 1), place * _WORST_FIT_OF_A_NAME**NAMESAKE_EXPONENT)
    meant = weight / weights[said.user] * (as_place / (as_place + 1 - place))[said.user]

    least, most = _FIT_RANGE_OF_TRUTH
    rival = zones.candidates.best(zones.chance[:, TOWN] + zones.chance[:, NEAR])[rows]
    odds = truthful / (1 - truthful) * np.clip(fit, least * (1 - rival**2), most) ** _TRUTH_EXPONENT
    return zones.moved(rows, said.level, meant * odds / (1 + odds))
