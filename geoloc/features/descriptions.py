"""What is known of each user apart from their ties and their posts' words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.features.words import WordCounts, count_words
from geoloc.places.finder import FoundPlaces, Setting, find_places


class Distinct:
    """The distinct texts of one field. The first is empty. What is read from them serves every fold."""

    def __init__(
        self, texts: list[str], places: FoundPlaces | None = None, words: WordCounts | None = None
    ) -> None:
        """Where the `places` and the `words` are already read, the `texts` need not be kept."""
        self.texts = texts
        vars(self).update(
            {name: read for name, read in (("places", places), ("words", words)) if read is not None}
        )

    @cached_property
    def words(self) -> WordCounts:
        """A row for each text."""
        return count_words([(np.arange(len(self.texts)), self.texts)], len(self.texts))

    @cached_property
    def places(self) -> FoundPlaces:
        return find_places(self.texts, Setting.BIO, together=False, namesakes=True)


@dataclass(frozen=True)
class Field:
    """A short text for each user."""

    row: Ints
    """Each user's position in `distinct.texts`: 0 for none."""
    distinct: Distinct

    @classmethod
    def of(cls, count: int, users: Sequence[int] | Ints = (), texts: Iterable[str] = ()) -> Self:
        """For `count` users, of whom `users` have these texts."""
        numbers = {"": 0}
        row = np.zeros(count, np.int32)
        row[np.asarray(users, np.int64)] = [numbers.setdefault(text, len(numbers)) for text in texts]
        return cls(row, Distinct(list(numbers)))

    def hiding(self, hidden: Bools | bool) -> Self:
        return replace(self, row=np.where(hidden, 0, self.row)) if np.any(self.row, where=hidden) else self


@dataclass(frozen=True)
class Guesses:
    """Where a person or a language model thinks that users live: a row for each guess, in order of user."""

    user: Ints
    kind: Ints
    """`PlaceKind`."""
    town: Ints
    """For a region or a country, its largest town."""
    confidence: Floats
    """As the guesser stated it, or NaN."""
    is_check: Bools
    """It was made with the user's known town hidden, so it measures the guesser and is never evidence."""
    guesser: Ints

    def __getitem__(self, rows: Bools | Ints) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True)
class Descriptions:
    location: Field
    """The profile's location string."""
    bio: Field
    """Without the location string, where that names a town."""
    time_zone: Field
    language: Field
    """That of most of the user's posts."""
    check_in: Field
    """The places that the user's check-ins name."""
    utc_offset_hours: Floats
    named: FoundPlaces | None = None
    """The places in posts, each with its author for its `text`, in order of author and place."""
    guesses: Guesses | None = None

    @classmethod
    def blank(cls, count: int) -> Self:
        nothing = Field.of(count)
        return cls(nothing, nothing, nothing, nothing, nothing, np.full(count, np.nan, np.float32))

    def hiding(self, geotags: Bools, profiles: Bools) -> Self:
        """Without some users' check-ins, and without others' profiles and what was guessed from those."""
        return replace(
            self,
            check_in=self.check_in.hiding(geotags),
            location=self.location.hiding(profiles),
            bio=self.bio.hiding(profiles),
            guesses=self.guesses and self.guesses[~profiles[self.guesses.user]],
        )
