"""Places that were found in texts."""

from dataclasses import dataclass
from enum import IntEnum

from geoloc.arrays import Bools, Floats, Ints
from geoloc.places.geocoder.kinds import Level
from geoloc.places.geocoder.names import names


class Cue(IntEnum):
    """What the writer says of a place."""

    ABOUT = 0
    LISTED = 1  # a whole item of a list, as in "she/her | NYC | cats"
    FROM = 2
    LIVES = 3


@dataclass(frozen=True)
class FoundPlaces:
    """Arrays with an item for each place, in order of text and name. Namesakes run from the likeliest."""

    text: Ints
    start: Ints
    stop: Ints
    """The name is `texts[text][start:stop]`."""
    place: Ints
    """As `Names` numbers places."""
    confidence: Floats
    """The chance that the words name this place."""
    cue: Ints
    is_qualifier: Bools
    """It only says where the place before it is, as the "TX" of "Paris, TX" does."""

    def __getitem__(self, rows: Bools | Ints) -> "FoundPlaces":
        return FoundPlaces(*(column[rows] for column in vars(self).values()))

    @property
    def level(self) -> Ints:
        return names().level[self.place]

    # The gazetteer's numbers for what each place is or lies in, or -1.
    town = property(lambda self: names().area(self.place, Level.TOWN))
    county = property(lambda self: names().area(self.place, Level.COUNTY))
    region = property(lambda self: names().area(self.place, Level.REGION))
    country = property(lambda self: names().area(self.place, Level.COUNTRY))
