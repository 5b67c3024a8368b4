"""One numbering of towns, counties, regions and countries, with what lies within what."""

import unicodedata
from collections import defaultdict

import msgspec
import numpy as np
from scipy.spatial import KDTree

from geoloc.arrays import Floats, Ints
from geoloc.places import sources
from geoloc.places.gazetteer import gazetteer
from geoloc.places.gazetteer_build import read_towns
from geoloc.places.geocoder.kinds import Level
from geoloc.places.geocoder.spelling import fold
from geoloc.places.geometry import LOCAL_MILES, miles_to_chord, vector_miles
from geoloc.places.sources import phrases, read_vocabulary
from geoloc.places.store import Arrays

LARGE_TOWN_PEOPLE = 100_000
_METRO_MILES = 20.0
_MIN_PEOPLE = 300
# A county is answered with its main town if this share of its people live within 25 miles of that.
_COMPACT_SHARE = 0.7
_HUB_CANDIDATES = 5
# GeoNames has more names for a town the better known it is.
_FAME_PER_TENFOLD_NAMES = 0.5
_ORDINARY_NAMES = 15
# People name their town more often than their district.
_DISTRICT_LOSS = 0.4


class Atlas:
    """Arrays with an item for each place. `weight` is log10 of the people who might name it in a profile."""

    def __init__(self) -> None:
        self.towns = read_towns()
        self.countries = msgspec.json.decode(sources.COUNTRIES.read_bytes())
        self._places = places = gazetteer()
        sizes = [len(places), len(places.county_code), len(places.region_code), len(places.country_code)]
        self.level_start = np.cumsum([0, *sizes])
        self.level = np.repeat(np.arange(len(Level), dtype=np.int8), sizes)
        own = (np.arange(len(places)), places.county, places.region, places.country)
        self._areas = np.stack(
            [np.where(n < 0, -1, n + at) for n, at in zip(own, self.level_start, strict=False)], 1
        )
        # Each area's most populous town, or -1 if it has none.
        self.main_town = np.full(len(self.level), -1)
        for column in self._areas.T:
            areas, first = np.unique(column, return_index=True)
            self.main_town[areas[areas >= 0]] = first[areas >= 0]

        self.by_code = self._codes()
        self.country = [self.towns[town].countrycode if town >= 0 else "" for town in self.main_town.tolist()]
        settings = read_vocabulary("countries")
        self.within = self._within(settings["territories"])
        self._scripts = {script: phrases(codes) for script, codes in settings["scripts"].items()}
        self._is_district = places.parent != np.arange(len(places))
        self.people = self._people()
        self.weight = self._weights(settings["presence"])
        self._named: dict[str, list[int]] = defaultdict(list)
        for at, town in enumerate(self.towns):
            self._named[fold(town.name)].append(at)

    def find(self, label: str) -> int:
        """The place that the vocabulary calls "US", "US.IL", "Chicago, US" or "Chicago, US.IL"."""
        name, _, code = label.rpartition(", ")
        area = self.by_code[code]
        town = self.town_named(name, area) if name else area
        if town is None:
            raise KeyError(label)
        return town

    def town_named(self, name: str, area: int) -> int | None:
        """The most populous town of that name in an area."""
        column = self._areas[:, self.level[area]]
        return next((town for town in self._named.get(fold(name), ()) if column[town] == area), None)

    def is_written_in(self, country: str, letter: str) -> bool:
        """Whether a country writes its names in the script of a letter that is not Latin."""
        return country in self._scripts.get(unicodedata.name(letter, "").partition(" ")[0], ())

    def speaks_arabic(self, country: str) -> bool:
        return bool(self.countries[country]["languages"].startswith("ar"))

    def arrays(self) -> Arrays:
        """What the geocoder needs to know about each place."""
        places = self._places
        centre = np.stack([self._sums(places.vectors[:, n] * (places.population + 1)) for n in range(3)], 1)
        lat = np.degrees(np.arctan2(centre[:, 2], np.hypot(centre[:, 0], centre[:, 1])))
        lon = np.degrees(np.arctan2(centre[:, 1], centre[:, 0]))
        answer, answer_share = self._answers()
        areas = self.within[:, : len(Level)].copy()
        areas[np.arange(len(areas)), self.level] = np.arange(len(areas))
        return {
            "level": self.level,
            "level_start": self.level_start,
            "within": self.within.astype(np.int32),
            "areas": areas.astype(np.int32),
            "share": (10**self.weight / (10 ** self.weight[self.level == Level.COUNTRY]).sum()).astype("f4"),
            "answer": answer.astype(np.int32),
            "answer_share": answer_share.astype(np.float32),
            "lat": np.append(places.lat, lat[len(places) :].round(3)),
            "lon": np.append(places.lon, lon[len(places) :].round(3)),
        }

    def _sums(self, values: Floats | Ints) -> Floats:
        """For each place, the total of `values` over its towns."""
        totals = np.bincount(self._areas.ravel() + 1, np.repeat(values, len(Level)), len(self.level) + 1)
        return np.asarray(totals[1:], float)

    def _codes(self) -> dict[str, int]:
        counties = [row[0] for row in sources.read_rows(sources.AREAS) if row[0].count(".") == 2]
        by_code = {code: at for at, code in enumerate(counties, self.level_start[Level.COUNTY])}
        for area in range(self.level_start[Level.REGION], len(self.level)):
            if self.main_town[area] >= 0:
                town = self.towns[self.main_town[area]]
                is_region = self.level[area] == Level.REGION
                by_code[f"{town.countrycode}.{town.admin1code}" if is_region else town.countrycode] = area
        return {code: area for code, area in by_code.items() if self.main_town[area] >= 0}

    def _within(self, territories: dict[str, str]) -> Ints:
        """For each place: itself if a town, its county, region, country, metropolis and sovereign state."""
        areas = np.where(self.level[:, None] < np.arange(len(Level)), self._areas[self.main_town], -1)
        areas[: len(self.towns), Level.TOWN] = np.arange(len(self.towns))
        metro = np.full(len(self.level), -1)
        vectors, country = self._places.vectors, self._places.country
        tree = KDTree(vectors, balanced_tree=False)
        for big in np.flatnonzero(self._places.population >= LARGE_TOWN_PEOPLE)[::-1]:
            near = np.array(tree.query_ball_point(vectors[big], miles_to_chord(_METRO_MILES)))
            metro[near[(near > big) & (country[near] == country[big])]] = big
        state_of = {
            code: self.by_code[state] for state, codes in territories.items() for code in phrases(codes)
        }
        return np.column_stack([areas, metro, [state_of.get(code, -1) for code in self.country]])

    def _people(self) -> Floats:
        people = self._sums(self._places.population * ~self._is_district)
        people[: len(self.towns)] = self._places.population
        for code, country in self.countries.items():
            if code in self.by_code:
                people[self.by_code[code]] = max(country["population"], LARGE_TOWN_PEOPLE)
        return people

    def _weights(self, presence: dict[str, str]) -> Floats:
        shares = {code: float(share) for share, codes in presence.items() for code in phrases(codes)}
        online = np.array([shares.get(code, shares["*"]) for code in self.country])
        weight = np.log10(np.maximum(self.people, _MIN_PEOPLE) * online)
        fame = np.log10([max(len(town.alternatenames) / _ORDINARY_NAMES, 1) for town in self.towns])
        weight[: len(self.towns)] += (
            _FAME_PER_TENFOLD_NAMES * fame * (self._places.population >= LARGE_TOWN_PEOPLE / 2)
        )
        weight[: len(self.towns)] -= (
            _DISTRICT_LOSS * self._is_district * (self._places.population < 10 * LARGE_TOWN_PEOPLE)
        )
        return np.asarray(weight)

    def _answers(self) -> tuple[Ints, Floats]:
        """A county gives one of its main towns, right for a share of its people, or else its region."""
        places, county = self._places, self._areas[:, Level.COUNTY]
        people, hub, share = places.population + 1, self.main_town.copy(), np.zeros(len(self.level))
        order = np.argsort(county, kind="stable")
        rank = np.arange(len(order)) - np.searchsorted(county[order], county[order])
        for nth in range(_HUB_CANDIDATES):
            candidate = self.main_town.copy()
            candidate[county[order[rank == nth]]] = order[rank == nth]
            is_near = vector_miles(places.vectors, places.vectors[candidate[county]]) <= LOCAL_MILES
            reach = self._sums(people * is_near) / np.maximum(self._sums(people), 1)
            # The largest town that will do is the one that people know.
            is_better = (reach > share) & (share < _COMPACT_SHARE)
            hub[is_better], share[is_better] = candidate[is_better], reach[is_better]
        is_county = self.level == Level.COUNTY
        is_compact = is_county & (share >= _COMPACT_SHARE)
        answer = np.select(
            [is_compact, is_county],
            [hub, self.within[:, Level.REGION]],
            np.arange(len(self.level)),
        )
        return answer, np.where(is_compact, 0.9 * share, 1)
