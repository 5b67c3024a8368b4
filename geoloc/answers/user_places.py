"""Each user's place and confidence at every level.

The first of these that a user has decides: a known home, an estimate's chances, an estimate with no chances,
a few geotags, a profile. Protected accounts, those never estimated and those with no single place have none.
"""

from functools import cached_property

import numpy as np

from geoloc.answers.chances import People, ZoneMatrix
from geoloc.answers.stated_places import Guesses, are_near, few_geotags, stated_places
from geoloc.arrays import Bools, Floats, Ints
from geoloc.features.residents import Residents
from geoloc.features.zones import chances_of, joined_chances, no_zones, zones_of
from geoloc.places.boundaries import boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import LOCAL_MILES, miles_between
from geoloc.schemas.chances import Chances, Reach
from geoloc.schemas.corpus import Corpus, HomeSource, PlaceKind
from geoloc.schemas.user_places import (
    CONFIDENCE_DIGITS,
    LEVELS,
    SHOWN_CONFIDENCE,
    Estimated,
    PlaceSource,
    UserPlaces,
)


class Placer:
    """Keeps what the parts of one corpus share."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.residents = corpus, Residents(corpus)

    @cached_property
    def _people(self) -> dict[str, People]:
        return {level: People(self.residents.people(boundaries(level))) for level in LEVELS[1:]}

    def has_home(self, users: Ints) -> Bools:
        return np.asarray((self.corpus.has_observed_home & self._may_be_placed)[users])

    @cached_property
    def _may_be_placed(self) -> Bools:
        corpus = self.corpus
        return corpus.estimable & ~corpus.protected & (~corpus.mover | corpus.has_observed_home)

    def guesses(self, estimated: Estimated) -> Guesses:
        """Known homes need none, and users who may have no place get none."""
        wanted = (self._may_be_placed & ~self.corpus.has_observed_home)[estimated.users]
        for left_out in (estimated.no_single_place, estimated.unsure):
            wanted &= True if left_out is None else ~left_out
        return self._guesses(estimated, wanted)

    def _guesses(self, estimated: Estimated, wanted: Bools) -> Guesses:
        count = len(estimated.users)
        town = np.where(wanted, estimated.town, -1).astype(np.int32)
        confidence = np.full(count, np.nan, np.float32)
        if estimated.confidence is not None:
            confidence[town >= 0] = estimated.confidence[town >= 0]
        given = estimated.chances or no_zones(count)
        by_chances = wanted & (np.diff(given.starts) > 0)
        by_town = ~by_chances & (town >= 0)
        by_clue = wanted & ~by_chances & ~by_town

        town[by_clue], confidence[by_clue], stated = stated_places(self.residents, estimated.users[by_clue])
        parts = [
            (by_chances, chances_of(given, np.flatnonzero(by_chances))),
            (by_town, _zones_of_towns(town[by_town], confidence[by_town])),
            (by_clue, stated),
            (~wanted, no_zones(int(np.count_nonzero(~wanted)))),
        ]
        rows = np.concatenate([np.flatnonzero(users) for users, _ in parts])
        zones = joined_chances([zones for _, zones in parts])
        return Guesses(town, confidence, chances_of(zones, np.argsort(rows, kind="stable")))

    def places(self, estimated: Estimated) -> UserPlaces:
        town, near, chances = self.guesses(estimated)
        zones, has_zones = ZoneMatrix(chances), np.diff(chances.starts) > 0
        unrated = (town >= 0) & np.isnan(near)
        shows_town = unrated | (near >= SHOWN_CONFIDENCE)
        source = np.where(has_zones, PlaceSource.ESTIMATE, PlaceSource.NONE).astype(np.uint8)
        places = UserPlaces(source, {"town": town}, {"town": near})
        for level in LEVELS[1:]:
            area, chance = np.full(len(town), -1, np.int32), np.zeros(len(town), np.float32)
            if has_zones.any():
                by_area = zones.by_area(self._people[level])
                area[:] = np.where(shows_town, boundaries(level).of_towns(town), by_area.likeliest())
                chance[:] = np.minimum(by_area.chance_of(area), 1)
            chance[unrated | (area < 0)] = np.nan
            places.area[level], places.confidence[level] = area, chance
        self._credit_own_clues(estimated.users, places, shows_town)
        self._add_homes(estimated.users, places)
        for values in places.confidence.values():
            values.round(CONFIDENCE_DIGITS, out=values)
        return places

    def around_town(self, estimated: Estimated) -> dict[str, Floats]:
        """Each user's chance of the region and of the country that their estimated town lies in."""
        town, near, chances = self._guesses(estimated, estimated.town >= 0)
        zones, around = ZoneMatrix(chances), {}
        for level in ("region", "country"):
            chance = zones.by_area(self._people[level]).chance_of(boundaries(level).of_towns(town))
            chance[np.isnan(near)] = np.nan
            around[level] = np.minimum(chance, 1).round(CONFIDENCE_DIGITS)
        return around

    def _credit_own_clues(self, users: Ints, places: UserPlaces, shows_town: Bools) -> None:
        town, stated = places.area["town"], self.residents.profile_town[users]
        kind, placed = self.corpus.profile_kind[users], places.source != PlaceSource.NONE
        agrees = (kind == PlaceKind.TOWN) & are_near(stated, town)
        for level, own in (("region", PlaceKind.REGION), ("country", PlaceKind.COUNTRY)):
            same = (places.area[level] == boundaries(level).of_towns(stated)) | (town < 0)
            agrees |= (kind == own) & ~shows_town & same
        places.source[placed & agrees] = PlaceSource.PROFILE
        owner, geotag = few_geotags(self.corpus, users, placed)
        places.source[owner[are_near(self.residents.geotag_town[geotag], town[owner])]] = PlaceSource.GEOTAGS

    def _add_homes(self, users: Ints, places: UserPlaces) -> None:
        corpus, residents, rows = self.corpus, self.residents, np.flatnonzero(self.has_home(users))
        housed = users[rows]
        at = np.searchsorted(residents.housed, housed)
        imported = corpus.home_source[housed] == HomeSource.IMPORTED
        places.source[rows] = np.where(imported, PlaceSource.IMPORTED, PlaceSource.GEOTAGS)
        for level in LEVELS:
            area = residents.home_areas(None if level == "town" else boundaries(level))[at]
            places.area[level][rows], places.confidence[level][rows] = area, np.where(area < 0, np.nan, 1)
        towns, town = gazetteer(), places.area["town"][rows]
        miles = miles_between(
            corpus.home_lat[housed], corpus.home_lon[housed], towns.lat[town], towns.lon[town]
        )
        places.confidence["town"][rows] = miles <= LOCAL_MILES


def _zones_of_towns(town: Ints, confidence: Floats) -> Chances:
    """For estimates with no chances. One with no confidence either is taken at its word."""
    rated, near = ~np.isnan(confidence), np.nan_to_num(confidence)
    return zones_of(town, {Reach.TOWN: 1.0 - rated, Reach.NEAR: near, Reach.ANYWHERE: rated * (1 - near)})
