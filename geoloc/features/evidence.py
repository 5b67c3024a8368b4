"""All that a method may know: a corpus with some homes hidden, and what follows from the rest."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import pandas as pd

from geoloc.arrays import Floats, Ints
from geoloc.errors import UsageError
from geoloc.features.contacts import Contacts
from geoloc.features.locations import Locations
from geoloc.features.place_errors import PlaceErrors
from geoloc.features.ties import Ties
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import unit_vectors
from geoloc.schemas.corpus import Corpus, HomeSource

if TYPE_CHECKING:
    from geoloc.features.descriptions import Descriptions, Field
    from geoloc.features.words import WordCounts

Shared = TypeVar("Shared")
ANY_HOME = (HomeSource.GEOTAGS, HomeSource.IMPORTED, HomeSource.PROFILE)


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """Everything is worked out when first asked for. What depends on no home is shared between folds."""

    corpus: Corpus
    words: "WordCounts | None" = None
    descriptions: "Descriptions | None" = None
    post_texts: "Field | None" = None
    train_sources: Collection[HomeSource] = ANY_HOME
    """The sources of the homes in `training`."""
    label_sources: Collection[HomeSource] = ANY_HOME
    """The sources that a method may learn from even where they make no home: one geotag, or a profile."""
    profiles_only: bool = False
    """Contacts are located by their profiles alone."""
    seed: int = 0
    known_ties: Ties | None = None
    known_towns: Ints | None = None
    """`home_town`, where that need not be looked up."""
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        """What other methods have built stays behind."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"_shared": {}}

    def hiding(self, users: Ints, words: "WordCounts | None" = None) -> Self:
        """The evidence had these users' homes and geotags never been known; if given, with other `words`.

        A home that was taken from a profile hides the location string and the bio.
        """
        hidden = np.zeros(len(self.corpus), bool)
        hidden[users] = True
        by_profile = hidden & (self.corpus.home_source == HomeSource.PROFILE)
        return replace(
            self,
            corpus=self.corpus.hiding(users),
            words=words or self.words,
            descriptions=self.descriptions and self.descriptions.hiding(hidden, by_profile),
            known_ties=self.ties,
            known_towns=None,
        )

    def texts(self, users: Ints) -> list[str]:
        """Each user's posts, a line each, or "" for none."""
        if self.post_texts is None:
            raise UsageError('Declare reads = ("texts",) on a method that reads the texts of posts.')
        return [self.post_texts.distinct.texts[row] for row in self.post_texts.row[users].tolist()]

    def homes(self, users: Ints) -> tuple[Floats, Floats]:
        """Their latitudes and longitudes: NaN where a home is unknown or hidden."""
        return self.corpus.home_lat[users], self.corpus.home_lon[users]

    def shared(self, key: Hashable, build: Callable[[], Shared]) -> Shared:
        """Build something once for all the methods that are fitted on this evidence."""
        if key not in self._shared:
            self._shared[key] = build()
        return self._shared[key]  # type: ignore[no-any-return]

    @cached_property
    def ties(self) -> Ties:
        return self.known_ties or Ties(self.corpus)

    @cached_property
    def training(self) -> Ints:
        """Whose homes a method may learn from, ascending. Protected accounts serve only as contacts."""
        return np.flatnonzero(
            np.isin(self.corpus.home_source, list(self.train_sources)) & ~self.corpus.protected
        )

    def sample(self, users: Ints, most: int) -> Ints:
        """At most `most` of `users`, drawn by the seed, ascending."""
        if len(users) <= most:
            return users
        return np.sort(np.random.default_rng(self.seed).choice(users, most, replace=False))

    def home_vectors(self, users: Ints) -> Floats:
        return unit_vectors(*self.homes(users)).astype(np.float32)

    @cached_property
    def home_town(self) -> Ints:
        """The town of each visible home, or -1."""
        if self.known_towns is not None:
            return self.known_towns
        housed = np.flatnonzero(self.corpus.home_source)
        # Homes from profiles repeat, by the million.
        codes, points = pd.factorize(self.corpus.home_lat[housed] + 1j * self.corpus.home_lon[housed])
        towns = np.full(len(self.corpus), -1, np.int32)
        towns[housed] = gazetteer().town_at(points.real, points.imag)[codes]
        return towns

    @cached_property
    def place_errors(self) -> PlaceErrors:
        return PlaceErrors(self.corpus)

    @cached_property
    def locations(self) -> Locations:
        return Locations(self.corpus, self.ties, self.place_errors, self.profiles_only)

    @cached_property
    def located_town(self) -> Ints:
        """The town where each user counts as a contact, or -1."""
        return self.locations.towns(self.home_town)

    def located_contacts(self, users: Ints) -> Contacts:
        return Contacts(self.locations, users, located=True)

    def sample_of_edges(self, users: Ints, about: int) -> Contacts:
        """The located contacts of as many of `users` as give about that number of rows."""
        trial = self.sample(users, 2000)
        rows_each = len(self.located_contacts(trial)) / max(len(trial), 1)
        return self.located_contacts(self.sample(users, int(about / max(rows_each, 1e-3))))

    def contacts(self, users: Ints) -> pd.DataFrame:
        """Every contact of these users, located or not. `user` and `contact` are positions in the corpus."""
        return Contacts(self.locations, users, located=False, most=len(self.corpus)).table()
