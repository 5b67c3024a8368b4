"""The index of names: what each word or phrase can mean."""

from functools import cache
from pathlib import Path

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.places import gazetteer, sources
from geoloc.places.geocoder.kinds import QUALIFIER_ONLY, Level, Role
from geoloc.places.geocoder.spelling import Keys
from geoloc.places.store import Arrays, Index

_HERE = Path(__file__).parent
SOURCES = (
    *gazetteer.SOURCES,
    sources.AREA_NAMES,
    sources.US_POSTCODES,
    *(sources.VOCABULARY / f"{name}.toml" for name in ("areas", "countries", "towns", "words")),
    *sorted((_HERE / "indexing").glob("*.py")),
    _HERE / "spelling.py",
    _HERE / "kinds.py",
)
# The columns of `Names.within`: a town itself, its county, region and country, the large town that it is
# close to, and the state that its country is a territory of.
WITHIN_LEVELS = (*Level, Level.TOWN, Level.COUNTRY)


class Names:
    """Phrases, their senses, and the places that the senses point to.

    Phrase 0 stands for any that is unknown. The senses of phrase `p` run from `first_sense[p]` to
    `first_sense[p + 1]`, heaviest first. A weight is log10 of the people who mean the place by the name,
    and `zipf` is log10 of the phrase's uses in a billion words. Places number towns as the gazetteer does,
    then counties, regions and countries.
    """

    def __init__(self, index: Index) -> None:
        self.keys: Keys = index["keys"]
        self.zipf: Floats = index["zipf"]
        # Few sets of roles occur, so a byte for each of the many phrases can point to its set.
        self._role_set: Ints = index["role_set"]
        self._role_sets: Ints = index["role_sets"]
        self.continues: Bools = index["continues"]
        self.first_sense: Ints = index["first_sense"]

        self.place: Ints = index["place"]
        self.weight: Floats = index["weight"]
        self.support: Floats = index["support"]
        self.form: Ints = index["form"]

        self.level: Ints = index["level"]
        self.level_start: Ints = index["level_start"]
        self.within: Ints = index["within"]
        # The first four columns of `within`, with each area in its own, and its share of the world's weight.
        self.areas: Ints = index["areas"]
        self.share: Floats = index["share"]
        self.answer: Ints = index["answer"]
        self.answer_share: Floats = index["answer_share"]
        self.lat: Floats = index["lat"]
        self.lon: Floats = index["lon"]

        self._slips: Keys = index["slips"]
        self._slip_word: Ints = index["slip_word"]
        self.mendable = index["mendable"]

    def find(self, keys: Keys) -> Ints:
        """The phrase with each key, or 0."""
        return _search(self.keys, keys)

    def roles(self, phrases: Ints) -> Ints:
        """The `Role` flags of each phrase, but for `GIVEN_NAME`, which stops no word being a place."""
        return (self._role_sets & (Role.GIVEN_NAME - 1))[self._role_set[phrases]]

    def is_given_name(self, phrases: Ints) -> Bools:
        return self._role_sets[self._role_set[phrases]] >= Role.GIVEN_NAME

    def area(self, places: Ints, level: Level) -> Ints:
        """The gazetteer's number for what each place is, or lies in, at a level. -1 if there is none."""
        area = self.areas[places, level]
        return np.where(area < 0, -1, area - self.level_start[level])

    def count_senses(self, phrases: Ints) -> Ints:
        """How many places each phrase can mean."""
        return self.first_sense[phrases + 1] - self.first_sense[phrases]

    def find_slips(self, keys: Keys) -> Ints:
        """The word of `mendable` that has each key, whole or less a letter, or 0. Lower is likelier."""
        return self._slip_word[_search(self._slips, keys)]

    def top_sense(self, phrases: Ints) -> tuple[Ints, Floats]:
        """The likeliest sense of each phrase and its weight, which is `QUALIFIER_ONLY` if it has none."""
        first = self.first_sense[phrases]
        is_name = self.first_sense[phrases + 1] > first
        sense = np.where(is_name, first, 0)
        return sense, np.where(is_name, self.weight[sense], QUALIFIER_ONLY)


def _search(table: Keys, keys: Keys) -> Ints:
    # Sorted queries walk the table in order, which is several times faster than jumping about in it.
    order = np.argsort(keys)
    at = np.empty(len(keys), np.intp)
    at[order] = np.minimum(np.searchsorted(table, keys[order]), len(table) - 1)
    return np.where(table[at] == keys, at, 0)


def _build() -> Arrays:
    from geoloc.places.geocoder.indexing.build import build

    return build()


@cache
def names() -> Names:
    """The names, mapped from their index."""
    return Names(Index("names", SOURCES, _build))
