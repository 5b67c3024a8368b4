"""The finder's index: the geocoder's phrases in a hash table, and what each character is.

It is built with the package, where numba is not installed, so it stands outside `finder`.
"""

import unicodedata
from enum import IntEnum, auto
from functools import cache
from pathlib import Path

import numpy as np

from geoloc.arrays import Floats
from geoloc.places import sources
from geoloc.places.geocoder import names as geocoder_names
from geoloc.places.geocoder.kinds import QUALIFIER_ONLY, Form, Level, Role
from geoloc.places.geocoder.spelling import fold, spaced
from geoloc.places.store import Arrays, Index


class Letter(IntEnum):
    """Kinds of character. Those up to `STOP` are also the kinds of gap between words, from the narrowest."""

    SPACE = 0
    DOT = auto()  # after an abbreviation
    COMMA = auto()
    LIST = auto()
    ARROW = auto()
    STOP = auto()
    SILENT = auto()  # an accent or an apostrophe
    DIGIT = auto()
    LOWER = auto()
    UPPER = auto()
    CASELESS = auto()
    UNSPACED = auto()  # a word by itself


class Does(IntEnum):
    """The flags for what a phrase does. See vocabulary/prose.toml. numba knows no `IntFlag`."""

    LOCATIVE = 1 << 0
    PREPOSITION = 1 << 1
    MODIFIER = 1 << 2
    PLACE_AFTER = 1 << 3
    THING_AFTER = 1 << 4
    THING_BEFORE = 1 << 5
    NOT_A_PLACE = 1 << 6
    PLAIN_CODE = 1 << 7
    LIVES = 1 << 8
    COMES_FROM = 1 << 9
    GIVEN_NAME = 1 << 10
    LINK = 1 << 11
    NOWHERE = 1 << 12
    PRESENT = 1 << 13
    FORMER = 1 << 14
    LEFT = 1 << 15
    NAME = 1 << 16
    QUALIFIES = 1 << 17
    CODE = 1 << 18
    HOMONYM = 1 << 19
    CONTINUES = 1 << 20
    AFFILIATION = 1 << 21
    AREA = 1 << 22  # mostly a region or a country


_SHARED_ROLES = {
    Role.THING_AFTER: Does.THING_AFTER,
    Role.THING_BEFORE: Does.THING_BEFORE,
    Role.FILLER: Does.NOT_A_PLACE,
    Role.LINK: Does.LINK,
    Role.NOWHERE: Does.NOWHERE,
    Role.PRESENT: Does.PRESENT,
    Role.FORMER | Role.BIRTH: Does.FORMER,
    Role.LEFT: Does.LEFT,
}
# Four entries fill a cache line. Those with a `check` of 0 are empty, and so is entry 0, the unknown phrase.
ENTRY = np.dtype([("check", "u4"), ("phrase", "i4"), ("does", "i4"), ("zipf", "i2"), ("weight", "i2")])
HUNDREDTHS = 100
CHARACTER = np.dtype([("kind", "u4"), ("first", "u4"), ("second", "u4")])
MIXER = np.uint64(0xD6E8FEB86659FD93)
SPARE_ENTRIES = 1000
_ENTRIES_A_PHRASE = 1.5
_CHARACTERS = 0x20000
_MIN_WEIGHT, _MIN_ZIPF = 0.5, 2.8
# In log10 units. Countries are written about by more than their own people, and an alias seldom. A rare word
# is more often a person or a thing than the small town that shares its name.
_LEVEL_GAIN = np.array([0.0, 0.0, 0.1, 0.9])
_ALIAS_GAIN = -1.3
_ORDINARY_WEIGHT, _PER_SMALLER_WEIGHT = 5.0, 0.2
_SOURCES = (*geocoder_names.SOURCES, sources.VOCABULARY / "prose.toml", Path(__file__))


@cache
def index() -> Index:
    """`entries`, `characters`, and the `weight` that each of the geocoder's senses has in running text."""
    return Index("prose", _SOURCES, _build)


def _build() -> Arrays:
    characters = np.array([_describe(chr(code)) for code in range(_CHARACTERS)], CHARACTER)
    weights = _weights()
    return {"entries": _entries(weights), "characters": characters, "weight": weights}


def _weights() -> Floats:
    names = geocoder_names.names()
    weight, level = names.weight, names.level[names.place]
    gain = (
        _LEVEL_GAIN[level]
        + _ALIAS_GAIN * (names.form & Form.ALIAS > 0)
        + _PER_SMALLER_WEIGHT * np.minimum(weight - _ORDINARY_WEIGHT, 0)
    )
    return np.where(weight > QUALIFIER_ONLY, weight + gain, QUALIFIER_ONLY).astype(np.float32)


def _describe(character: str) -> tuple[int, int, int]:
    """A character's kind, and the one or two letters that it folds to."""
    plain = spaced(character)
    gaps = {"": Letter.SILENT, " ": Letter.SPACE, " , ": Letter.COMMA, " > ": Letter.ARROW}
    if character in "!?:;\n。！？…":
        return Letter.STOP, 0, 0
    if character == "$":  # So that "US$" and "$DAL" are no places.
        return Letter.CASELESS, ord("s"), 0
    if plain in gaps or not (letters := fold(plain.strip())).strip("|"):
        return gaps.get(plain, Letter.LIST if plain == " | " else Letter.SILENT), 0, 0
    cases = {"Nd": Letter.DIGIT, "Ll": Letter.LOWER, "Lu": Letter.UPPER}
    kind = Letter.UNSPACED if plain[0] == " " else cases.get(unicodedata.category(plain[0]), Letter.CASELESS)
    return kind, ord(letters[0]), ord(letters[1:2] or "\0")


def _entries(weights: Floats) -> np.ndarray:
    from geoloc.places.geocoder.indexing.lexicon import key_phrases
    from geoloc.places.sources import phrases, read_vocabulary

    names = geocoder_names.names()
    roles = read_vocabulary("prose")["roles"]
    listed = {Does[role.upper()]: key_phrases(phrases(text)) for role, text in roles.items()}
    openings = np.concatenate([each.openings for each in listed.values()])
    keys = np.unique(np.concatenate([names.keys, openings, *(each.key for each in listed.values())]))[1:]
    phrase = names.find(keys)
    sense, has_senses = names.top_sense(phrase)[0], names.count_senses(phrase) > 0
    heaviest = np.maximum.reduceat(np.append(weights, QUALIFIER_ONLY), names.first_sense)[phrase]
    weight, form = np.where(has_senses, heaviest, QUALIFIER_ONLY), names.form[sense] * has_senses
    is_area = (names.level[names.place] > Level.TOWN) | (names.form & Form.POSTCODE > 0)
    areas = np.append(0, np.cumsum(is_area & (names.support > 0)))[names.first_sense]
    flags = [
        *((does, np.isin(keys, each.key)) for does, each in listed.items()),
        *((does, names.roles(phrase) & role > 0) for role, does in _SHARED_ROLES.items()),
        (Does.GIVEN_NAME, names.is_given_name(phrase)),
        (Does.NAME, weight >= _MIN_WEIGHT),
        (Does.QUALIFIES, areas[phrase + 1] > areas[phrase]),
        (Does.CODE, form & Form.CODE > 0),
        (Does.AREA, has_senses & (names.level[names.place[sense]] >= Level.REGION)),
        (Does.AFFILIATION, form & Form.AFFILIATION > 0),
        (Does.HOMONYM, form & Form.HOMONYM > 0),
        (Does.CONTINUES, names.continues[phrase] | np.isin(keys, openings)),
    ]
    does = sum(flag.value * has for flag, has in flags)
    zipf = names.zipf[phrase].astype(float)
    mixed = keys * MIXER
    rows = np.rec.fromarrays(
        [mixed | np.uint64(1), phrase, does, zipf * HUNDREDTHS, weight * HUNDREDTHS], ENTRY
    )
    kept = np.flatnonzero((does > 0) | (zipf >= _MIN_ZIPF))
    kept = kept[np.argsort(mixed[kept])]

    # Linear probing, all at once: in order of their slots, each phrase takes the first that is still free.
    slots, rank = int(len(kept) * _ENTRIES_A_PHRASE), np.arange(len(kept))
    slot = 1 + ((mixed[kept] >> 32) * slots >> 32).astype(np.intp)
    entries = np.zeros(slots + SPARE_ENTRIES, ENTRY)
    entries[np.maximum.accumulate(slot - rank) + rank] = rows[kept]
    return entries
