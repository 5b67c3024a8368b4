"""Each user's place and confidence at every level.

The first of these that a user has decides: a settled home, an estimate's chances, an estimate with no
chances, and `stated_places`. Protected accounts and those never estimated have none. Nor have those with no
single place, unless they clearly state one.
"""

from functools import cached_property

import numpy as np

from geoloc.answers.chances import People, ZoneMatrix
from geoloc.arrays import Bools, Floats, Ints
from geoloc.features.own_clues import are_near
from geoloc.features.residents import Residents
from geoloc.features.stated_places import Whereabouts, few_geotags, stated_places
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
        self.residents = Residents(corpus)
        self.corpus, self._clues = self.residents.corpus, self.residents.clues
        self._is_housed, self._is_public = self.corpus.has_observed_home, corpus.estimable & ~corpus.protected

    @cached_property
    def _people(self) -> dict[str, People]:
        return {level: People(self.residents.people(boundaries(level))) for level in LEVELS[1:]}

    def has_home(self, users: Ints) -> Bools:
        return np.asarray(self._is_housed[users] & self._is_public[users])

    def whereabouts(self, estimated: Estimated) -> Whereabouts:
        """Known homes need none, and users who may have no place get none."""
        return self._whereabouts(estimated, self._may_be_placed(estimated))

    def _may_be_placed(self, estimated: Estimated) -> Bools:
        corpus, users = self.corpus, estimated.users
        scattered = corpus.mover[users] | (
            False if estimated.no_single_place is None else estimated.no_single_place
        )
        wanted = (
            self._is_public[users] & ~self._is_housed[users] & (~scattered | corpus.states_clearly[users])
        )
        return np.asarray(wanted if estimated.unsure is None else wanted & ~estimated.unsure)

    def _whereabouts(self, estimated: Estimated, wanted: Bools) -> Whereabouts:
        count = len(estimated.users)
        town = np.where(wanted, estimated.town, -1).astype(np.int32)
        confidence = np.full(count, np.nan, np.float32)
        if estimated.confidence is not None:
            confidence[town >= 0] = estimated.confidence[town >= 0]
        given = estimated.chances or no_zones(count)
        by_chances = wanted & (np.diff(given.starts) > 0)
        by_town = ~by_chances & (town >= 0)
        by_clue = wanted & ~by_chances & ~by_town

        town[by_clue], confidence[by_clue], stated = stated_places(self._clues, estimated.users[by_clue])
        parts = [
            (by_chances, chances_of(given, np.flatnonzero(by_chances))),
            (by_town, _zones_of_towns(town[by_town], confidence[by_town])),
            (by_clue, stated),
            (~wanted, no_zones(int(np.count_nonzero(~wanted)))),
        ]
        rows = np.concatenate([np.flatnonzero(users) for users, _ in parts])
        zones = joined_chances([zones for _, zones in parts])
        return Whereabouts(town, confidence, chances_of(zones, np.argsort(rows, kind="stable")))

    def places(self, estimated: Estimated) -> UserPlaces:
        return self.places_and_surroundings(estimated)[0]

    def places_and_surroundings(self, estimated: Estimated) -> tuple[UserPlaces, dict[str, Floats]]:
        """Also each user's chance of the area that their estimated town lies in, be it shown or not."""
        wanted = self._may_be_placed(estimated)
        town, near, chances = self._whereabouts(estimated, wanted | (estimated.town >= 0))
        zones, has_zones = ZoneMatrix(chances), np.diff(chances.starts) > 0
        unrated = (town >= 0) & np.isnan(near)
        shows_town = unrated | (near >= SHOWN_CONFIDENCE)
        source = np.where(has_zones & wanted, PlaceSource.ESTIMATE, PlaceSource.NONE).astype(np.uint8)
        places = UserPlaces(
            source, {"town": np.where(wanted, town, -1)}, {"town": np.where(wanted, near, np.nan)}
        )
        around = {}
        for level in LEVELS[1:]:
            area, chance = np.full(len(town), -1, np.int32), np.zeros(len(town), np.float32)
            around[level] = chance.copy()
            if has_zones.any():
                of_town = boundaries(level).of_towns(town)
                likeliest, most, there = zones.by_area(self._people[level]).likeliest_and(of_town)
                area[wanted] = np.where(shows_town, of_town, likeliest)[wanted]
                chance[:], around[level] = np.minimum([np.where(shows_town, there, most), there], 1)
            chance[unrated | (area < 0)] = around[level][np.isnan(near)] = np.nan
            places.area[level], places.confidence[level] = area, chance
        self._credit_own_clues(estimated.users, places)
        self._add_homes(estimated.users, places)
        for values in (*places.confidence.values(), *around.values()):
            values.round(CONFIDENCE_DIGITS, out=values)
        return places, around

    def _credit_own_clues(self, users: Ints, places: UserPlaces) -> None:
        """An answer rests on a clue if the finest level that it shows is what the clue says."""
        corpus, stated = self.corpus, self._clues.profile_town[users]
        town, region, country = (places.shown(level) for level in ("town", "region", "country"))
        kind = corpus.profile_kind[users]
        in_region, in_country = (
            (area >= 0) & (area == boundaries(level).of_towns(stated))
            for level, area in (("region", region), ("country", country))
        )
        is_town = (kind == PlaceKind.TOWN) & (town >= 0)
        by_profile = is_town & are_near(stated, town)
        namesakes = np.flatnonzero(is_town & ~by_profile)
        by_profile[namesakes] = gazetteer().name.take(town[namesakes]) == gazetteer().name.take(
            stated[namesakes]
        )
        by_profile |= (town < 0) & np.where(region >= 0, in_region & (kind != PlaceKind.COUNTRY), in_country)
        places.source[by_profile] = PlaceSource.PROFILE
        owner, geotag = few_geotags(corpus, users, ~(by_profile & corpus.states_clearly[users]))
        tagged = self._clues.geotag_town[geotag]
        agrees = np.select(
            [town[owner] >= 0, region[owner] >= 0],
            [are_near(tagged, town[owner]), gazetteer().region[tagged] == region[owner]],
            gazetteer().country[tagged] == country[owner],
        )
        places.source[owner[agrees]] = PlaceSource.GEOTAGS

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
