"""The kinds of place, word and name that the index tells apart."""

from enum import IntEnum, IntFlag


class Level(IntEnum):
    TOWN = 0
    COUNTY = 1
    REGION = 2
    COUNTRY = 3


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
    THING_AFTER = 4096
    THING_BEFORE = 8192
    GIVEN_NAME = 16384


class Form(IntFlag):
    """How a name is written."""

    CODE = 1
    ACCENTED = 2
    FLAG = 4
    POSTCODE = 8
    HOMONYM = 16
    ALIAS = 32  # what few call the town: a former name, say, or one in a foreign script
    AFFILIATION = 64  # a college, or a word for the town's people: a tie to it, and no name of it
    NEARBY = 128  # a neighbourhood or suburb that the gazetteer lacks, for which the town stands in


# The weight of a name that can qualify another but means nothing alone, such as the "MI" of "Monza (MI)".
QUALIFIER_ONLY = -9.0
