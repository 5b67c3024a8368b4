"""The index of names: what each word or phrase can mean."""

from enum import IntEnum, IntFlag
from functools import cache
from pathlib import Path

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.places import gazetteer, sources
from geoloc.places.geocoder.spelling import Keys
from geoloc.places.store import Arrays, Index

_HERE = Path(__file__).parent
_SOURCES = (
    *gazetteer.SOURCES,
    sources.AREA_NAMES,
    sources.US_POSTCODES,
    *sorted(sources.VOCABULARY.glob("*.toml")),
    *sorted((_HERE / "indexing").glob("*.py")),
    _HERE / "spelling.py",
    _HERE / "names.py",
)


class Level(IntEnum):
    TOWN = 0
    COUNTY = 1
    REGION = 2
    NATION = 3


class Role(IntFlag):
    """What a phrase does in a location field, apart from naming a place. See vocabulary/words.toml."""

    FILLER = 1
    CUE = 2
    LINK = 4
    DENIAL = 8
    FORMER = 16
    LEFT = 32
    NOWHERE = 64
    COMPASS = 128
    BIRTH = 256
    PRESENT = 512
    DISTANCE = 1024
    TITLE = 2048


class Form(IntFlag):
    """How a name is written."""

    CODE = 1
    ACCENTED = 2
    FLAG = 4
    POSTCODE = 8
    HOMONYM = 16


# The weight of a name that can qualify another but means nothing alone, such as the "MI" of "Monza (MI)".
QUALIFIER_ONLY = -9.0


class Names:
    """Phrases, their senses, and the places that the senses point to.

    Phrase 0 stands for any that is unknown. The senses of phrase `p` run from `first_sense[p]` to
    `first_sense[p + 1]`, heaviest first. A weight is log10 of the people who mean the place by the name,
    and `zipf` is log10 of the phrase's uses in a billion words. Places number towns as the gazetteer does,
    then counties, regions and nations.
    """

    def __init__(self, index: Index) -> None:
        self._keys: Keys = index["keys"]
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
        self.answer: Ints = index["answer"]
        self.answer_share: Floats = index["answer_share"]
        self.lat: Floats = index["lat"]
        self.lon: Floats = index["lon"]

        self._slips: Keys = index["slips"]
        self._slip_word: Ints = index["slip_word"]
        self.mendable = index["mendable"]

    def find(self, keys: Keys) -> Ints:
        """The phrase with each key, or 0."""
        return _search(self._keys, keys)

    def roles(self, phrases: Ints) -> Ints:
        """The `Role` flags of each phrase."""
        return self._role_sets[self._role_set[phrases]]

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
    """The index. Its first use on a machine builds it."""
    return Names(Index("names", _SOURCES, _build))
