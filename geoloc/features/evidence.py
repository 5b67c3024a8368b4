"""All that a method may know: a corpus with some homes hidden, and what follows from the rest."""

from collections.abc import Callable, Collection, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from geoloc.arrays import Floats, Ints
from geoloc.features.contacts import Contacts
from geoloc.features.locations import Locations
from geoloc.features.place_errors import PlaceErrors
from geoloc.features.ties import Ties
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import unit_vectors
from geoloc.schemas.corpus import Corpus, HomeSource

if TYPE_CHECKING:
    from geoloc.features.words import WordCounts

Shared = TypeVar("Shared")
ANY_HOME = (HomeSource.GEOTAGS, HomeSource.IMPORTED, HomeSource.PROFILE)


class Evidence:
    """Everything is worked out when first asked for. Ties and word counts are shared between folds."""

    def __init__(
        self,
        corpus: Corpus,
        *,
        words: "WordCounts | None" = None,
        ties: Ties | None = None,
        train_sources: Collection[HomeSource] = ANY_HOME,
        profiles_only: bool = False,
        seed: int = 0,
    ) -> None:
        self.corpus = corpus
        self.seed = seed
        self.words = words
        self._ties = ties
        self._train_sources = train_sources
        self._profiles_only = profiles_only
        self._shared: dict[Hashable, Any] = {}

    def hiding(self, users: Ints, words: "WordCounts | None" = None) -> "Evidence":
        """The evidence had these users' homes never been known; if they are given, with other `words`."""
        return Evidence(
            self.corpus.hiding(users),
            words=words or self.words,
            ties=self.ties,
            train_sources=self._train_sources,
            profiles_only=self._profiles_only,
            seed=self.seed,
        )

    def shared(self, key: Hashable, build: Callable[[], Shared]) -> Shared:
        """Build something once for all the methods that are fitted on this evidence."""
        if key not in self._shared:
            self._shared[key] = build()
        return self._shared[key]  # type: ignore[no-any-return]

    @cached_property
    def ties(self) -> Ties:
        return self._ties or Ties(self.corpus)

    @cached_property
    def training(self) -> Ints:
        """The users whose homes a method may learn from, ascending."""
        return np.flatnonzero(np.isin(self.corpus.home_source, list(self._train_sources)))

    def sample(self, users: Ints, most: int) -> Ints:
        """At most `most` of `users`, drawn by the seed, ascending."""
        if len(users) <= most:
            return users
        return np.sort(np.random.default_rng(self.seed).choice(users, most, replace=False))

    def home_vectors(self, users: Ints) -> Floats:
        return unit_vectors(self.corpus.home_lat[users], self.corpus.home_lon[users]).astype(np.float32)

    @cached_property
    def home_town(self) -> Ints:
        """The town of each visible home, or -1."""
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
        return Locations(self.corpus, self.ties, self.place_errors, self._profiles_only)

    @cached_property
    def located_town(self) -> Ints:
        """The town where each user counts as a contact, or -1."""
        return self.locations.towns(self.home_town)

    def located_contacts(self, users: Ints) -> Contacts:
        return Contacts(self, users, located=True)

    def sample_of_edges(self, users: Ints, about: int) -> Contacts:
        """The located contacts of as many of `users` as give about that number of rows."""
        trial = self.sample(users, 2000)
        rows_each = len(self.located_contacts(trial)) / max(len(trial), 1)
        return self.located_contacts(self.sample(users, int(about / max(rows_each, 1e-3))))

    def contacts(self, users: Ints) -> pd.DataFrame:
        """Every contact of these users, located or not. `user` and `contact` are positions in the corpus."""
        return Contacts(self, users, located=False, most=len(self.corpus)).table()
