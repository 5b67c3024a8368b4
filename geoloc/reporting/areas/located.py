"""Who counts as living where: each located user's chances over the areas of a table."""

from dataclasses import replace
from enum import IntEnum
from functools import cache, cached_property

import numpy as np

from geoloc.answers.area_chances import AreaChances
from geoloc.answers.chances import People, ZoneMatrix
from geoloc.answers.stored_places import all_estimated, read_estimated, read_places
from geoloc.answers.user_places import Placer
from geoloc.arrays import Bools, Ints
from geoloc.features.zones import chances_of, joined_chances
from geoloc.places.boundaries import Areas, boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.reporting.areas import shift
from geoloc.reporting.areas.means import Clues
from geoloc.reporting.areas.within import Within
from geoloc.schemas.chances import Chances, Reach
from geoloc.schemas.corpus import Corpus, PlaceKind
from geoloc.schemas.user_places import CONFIDENCE_DIGITS, LEVELS, Estimated, UserPlaces
from geoloc.study.activity import naming_own_region
from geoloc.study.file import Study
from geoloc.study.places import has_chances


class Standing(IntEnum):
    """What became of a user. The first that applies counts."""

    PROTECTED = 0
    UNSEEN = 1
    NO_SINGLE_PLACE = 2
    KNOWN = 3
    ESTIMATED = 4
    """`user_places` names some level."""
    UNSURE = 5
    """It names none, but the user's chances count."""
    UNPLACED = 6


class Residence:
    """Where a study's users live, or those of them who are `wanted`."""

    def __init__(self, study: Study, corpus: Corpus, wanted: Bools | None = None) -> None:
        self._study, self._corpus, self._placer = study, corpus, Placer(corpus)
        self.wanted = corpus.estimable & (wanted is None or wanted)
        self.has_home, self.has_estimates = self._placer.has_home(np.arange(len(corpus))), has_chances(study)

    def clues(self, users: Ints, level: str | None) -> Clues:
        """To their areas at this level. With none, the areas are those of their posts, and sure."""
        widest = {"region": PlaceKind.REGION, "country": PlaceKind.COUNTRY}.get(level or "", PlaceKind.TOWN)
        states = self._corpus.states_clearly[users] & (self._corpus.profile_kind[users] <= widest)
        has_home = self.has_home[users] | (level is None)
        return Clues(has_home | states, states & ~has_home, self._names_home[users])

    @cached_property
    def _names_home(self) -> Bools:
        return np.isin(self._corpus.keys, naming_own_region(self._study))

    @cached_property
    def places(self) -> UserPlaces:
        return read_places(self._study, self._corpus)

    @cached_property
    def standing(self) -> Ints:
        corpus, places = self._corpus, self.places
        scattered = corpus.mover.copy()
        for estimated in read_estimated(self._study, corpus):
            scattered[estimated.users[estimated.no_single_place]] = True
        conditions = {
            Standing.PROTECTED: corpus.protected,
            Standing.UNSEEN: ~corpus.estimable,
            Standing.NO_SINGLE_PLACE: scattered & (places.source == 0),
            Standing.KNOWN: self.has_home,
            Standing.ESTIMATED: np.any([places.shown(level) >= 0 for level in LEVELS], axis=0),
            Standing.UNSURE: places.source > 0,
        }
        return np.select(
            list(conditions.values()), list(map(np.uint8, conditions)), np.uint8(Standing.UNPLACED)
        )

    def by_chances(self, areas: Areas | None, within: Within | None = None) -> tuple[Ints, AreaChances]:
        """The located users, and their chances over `areas`, or else over towns."""
        return self._by_town if areas is None and within is None else self._spread(areas, within, self.tilt)

    @cached_property
    def _by_town(self) -> tuple[Ints, AreaChances]:
        """Kept for a report, which needs it twice."""
        return self._spread(None, None, self.tilt)

    def living_in(self, homes: Within | None) -> tuple[Ints, AreaChances]:
        """The located users, and their chances of one area: `homes`. Without that, everyone is in it."""
        if homes is None:
            everyone = np.flatnonzero(self.wanted)
            return everyone, AreaChances.certain(np.zeros(len(everyone), np.int32), 1)
        users, chances = self.by_chances(countries := boundaries("country"), homes)
        return users, chances.merged(np.append(np.zeros(len(countries), int), -1), 1)

    def counted(
        self, areas: Areas | None, within: Within | None, min_confidence: float | None
    ) -> tuple[Ints, AreaChances]:
        """As `by_chances`, or else the users whose likeliest area has that confidence, each wholly in it."""
        if min_confidence is None:
            return self.by_chances(areas, within)
        level = "town" if areas is None else areas.level
        if level in LEVELS:
            area = self.places.at(level, min_confidence)
        else:
            users, chances = self._spread(areas, None, None)
            likeliest, chance, _ = chances.likeliest_and(np.full(len(users), -1))
            chance[np.isnan(self.places.confidence["country"][users])] = 0
            area = np.full(len(self._corpus), -1)
            area[users] = np.where(
                chance.round(CONFIDENCE_DIGITS) >= np.float32(min_confidence), likeliest, -1
            )
        users = np.flatnonzero(self.wanted & (area >= 0))
        if within:
            area = np.where(within.holds(lambda container: self.places.area[container.level]), area, -1)
        return users, AreaChances.certain(area[users], len(gazetteer() if areas is None else areas))

    def _spread(
        self, areas: Areas | None, within: Within | None, tilt: shift.Tilt | None
    ) -> tuple[Ints, AreaChances]:
        residents, count = self._placer.residents, len(gazetteer() if areas is None else areas)
        home = residents.home_areas(areas)
        if within:
            home = np.where(within.holds(residents.home_areas), home, -1)
        counted = (self.wanted & self.has_home)[residents.housed]
        users: list[Ints] = [residents.housed[counted]]
        parts = [AreaChances.certain(home[counted], count)]
        inside = within.holds(lambda container: container.of_town) if within else None
        expected = cache(lambda: residents.people(areas, inside, home))
        factor = tilt.factor[gazetteer().region] if tilt else None
        for estimated in all_estimated(self._study, self._corpus):
            some, zones = self._zones(estimated, self.wanted)
            if len(some):
                # Only a method's own chances assume anything of where users live.
                people = People(expected(), factor if estimated.chances else None)
                users.append(some)
                parts.append(ZoneMatrix(zones).by_area(people))
        return np.concatenate(users), AreaChances.joined(parts)

    @cached_property
    def tilt(self) -> shift.Tilt | None:
        """It is fitted by region whatever is counted, so that tables of all levels agree."""
        candidates = self.wanted & ~self.has_home
        step = np.count_nonzero(candidates) // shift.MOST_USERS + 1
        candidates[np.delete(np.flatnonzero(candidates), np.s_[::step])] = False
        parts = [self._zones(each, candidates) for each in read_estimated(self._study, self._corpus)]
        if not any(len(users) for users, _ in parts):
            return None
        users, zones = zip(*parts, strict=True)
        # In the order of the users, so that how `predict` was split into parts changes nothing.
        sample = ZoneMatrix(chances_of(joined_chances(zones), np.argsort(np.concatenate(users))))
        expected = self._placer.residents.people(boundaries("region"))
        return shift.region_tilt(sample.by_area(People(expected)), expected.sum(axis=0))

    def _zones(self, estimated: Estimated, wanted: Bools) -> tuple[Ints, Chances]:
        """Those of the users who have chances, and these. Whoever clearly states a place is wholly in it."""
        town, _, zones = self._placer.whereabouts(estimated)
        rows = np.flatnonzero(wanted[estimated.users] & (np.diff(zones.starts) > 0))
        users, town, zones, towns = estimated.users[rows], town[rows], chances_of(zones, rows), gazetteer()
        kind = self._corpus.profile_kind[users] * self._corpus.states_clearly[users]
        # The method may have chosen a namesake of the profile's town.
        stated = np.where(kind == PlaceKind.TOWN, town, self._placer.residents.clues.profile_town[users])
        owner = np.repeat(np.arange(len(users)), np.diff(zones.starts))
        is_inside = np.zeros(len(owner), bool)
        for named, reach, area in (
            (PlaceKind.TOWN, Reach.TOWN, np.arange(len(towns))),
            (PlaceKind.REGION, Reach.REGION, towns.region),
            (PlaceKind.COUNTRY, Reach.COUNTRY, towns.country),
        ):
            is_inside |= (
                (kind == named)[owner] & (zones.reach <= reach) & (area[zones.town] == area[stated][owner])
            )
        is_believed = np.bincount(owner, zones.chance * is_inside, len(users)) > 0
        return users, replace(zones, chance=zones.chance * (is_inside | ~is_believed[owner]))
