"""`hybrid`: the default method."""

from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from geoloc.arrays import Bools, Floats, Ints
from geoloc.errors import NotEnoughDataError
from geoloc.estimators.contract import Estimates, Estimator, no_towns
from geoloc.estimators.hybrid import ranker
from geoloc.estimators.hybrid.density import Density
from geoloc.estimators.hybrid.fallback import PlainMethods
from geoloc.estimators.hybrid.gathering import Gathered, gather
from geoloc.estimators.hybrid.sources import Network, Profiles, Source, Words, states_a_place
from geoloc.estimators.hybrid.votes import Candidates
from geoloc.estimators.hybrid.witnesses import hear, witnesses
from geoloc.estimators.network.scoring import best_towns
from geoloc.features.evidence import Evidence
from geoloc.progress import progress
from geoloc.schemas.corpus import HomeSource

MIN_TRAINING_USERS = 150
MIN_TRAINING_PROFILES = 50
MOST_TRAINING_USERS = 40_000
KINDS = ("profile", "geotags", "contacts", "wider network", "words", "place names")
_MOST_TEACHERS = 200_000
_USERS_AT_ONCE = 4096


class Hybrid(Estimator):
    """Gathers candidate towns from every kind of evidence, and ranks them with a model of the known homes.

    The ranker must see training users as it will see others. So users fall in two halves, and whatever is
    learned from homes on the way (tie strengths, curves, density) comes from the half that a user is not in.
    """

    def fit(self, evidence: Evidence) -> Self:
        self.evidence_ = evidence
        self.fallback_: PlainMethods | None = None
        try:
            # These matrices are small: more threads would only spin.
            with threadpool_limits(1):
                self._fit_ranker(evidence)
        except NotEnoughDataError as missing:
            self.fallback_ = PlainMethods(str(missing)).fit(evidence)
        return self

    def _fit_ranker(self, evidence: Evidence) -> None:
        corpus, training = evidence.corpus, evidence.training
        _require(len(training))
        self._half = np.random.default_rng(evidence.seed).integers(2, size=len(corpus), dtype=np.uint8)
        teachers = [
            evidence.sample(training[self._half[training] != half], _MOST_TEACHERS) for half in (0, 1)
        ]
        self._densities = [Density(evidence.home_town[users]) for users in teachers]
        self._sources: list[list[Source]] = [[], []]
        with suppress(NotEnoughDataError):
            self._sources = [
                [network] for network in map(partial(Network, evidence), teachers, self._densities)
            ]
        with suppress(NotEnoughDataError):
            words = Words(evidence)
            self._sources = [[*sources, words] for sources in self._sources]
        stating = states_a_place(corpus, training) & (corpus.home_source[training] != HomeSource.PROFILE)
        self._learns_profiles = stating.sum() >= MIN_TRAINING_PROFILES

        informed = training[stating | (evidence.ties.degree[training] > 0) | (corpus.posts[training] > 0)]
        _require(len(informed) if self._sources[0] or self._learns_profiles else 0)
        users = evidence.sample(informed, MOST_TRAINING_USERS)
        groups = self._groups(users)
        users = users[np.concatenate(groups)]
        parts = [
            self._gather(some, training=True)
            for some in np.split(users, np.cumsum(list(map(len, groups)))[:-1])
        ]
        candidates = Candidates.joined([part.candidates for part in parts])
        self.training_users_ = int(np.count_nonzero(candidates.counts))
        _require(self.training_users_)
        users = users[candidates.user]
        labels = ranker.hits(candidates.towns, evidence.home_vectors(users), evidence.home_town[users])
        features = np.concatenate([parts.pop(0).features for _ in groups])
        self.ranker_ = ranker.Ranker(candidates, features, labels, evidence.seed)

    def _groups(self, users: Ints) -> list[Ints]:
        """Positions in `users`, in small groups that are each of one half."""
        halves = (np.flatnonzero(self._half[users] == half) for half in (0, 1))
        return [
            rows[at : at + _USERS_AT_ONCE] for rows in halves for at in range(0, len(rows), _USERS_AT_ONCE)
        ]

    def _gather(self, users: Ints, training: bool) -> Gathered:
        half = self._half[users[0]]
        profiles = [Profiles(self.evidence_, training)] if self._learns_profiles else []
        return gather([*self._sources[half], *profiles], self._densities[half], users)

    def predict(self, users: Ints) -> Estimates:
        if self.fallback_:
            return self.fallback_.predict(users)
        towns, chances = no_towns(len(users)), np.full((len(users), len(ranker.SCALES)), np.nan)
        kinds = {kind: np.zeros(len(users), bool) for kind in KINDS}
        with threadpool_limits(1), progress("Ranking towns", len(users), "users") as advance:
            for rows in self._groups(users):
                gathered = self._gather(users[rows], training=False)
                candidates, each = gathered.candidates, self.ranker_.chances(gathered.features)
                merit = (each @ ranker.MERIT).astype(np.float32)
                towns[rows] = best_towns(candidates.starts, candidates.towns, merit)
                chances[rows[candidates.counts > 0]] = each[candidates.winners(merit)]
                for kind, had in gathered.kinds.items():
                    kinds[kind][rows] = had
                advance(len(rows))
        for kind, rows, said, reliability in witnesses(self.evidence_, users, not self._learns_profiles):
            towns[rows], chances[rows] = hear(towns[rows], chances[rows], said, reliability)
            kinds[kind][rows] = True
        return Estimates(towns, chances[:, ranker.WITHIN_25], _columns(chances, kinds))

    def summary(self) -> dict[str, Any]:
        return self.fallback_.summary() if self.fallback_ else {"training_users": self.training_users_}


def _require(users: int) -> None:
    if users < MIN_TRAINING_USERS:
        raise NotEnoughDataError(
            f"its ranker needs {MIN_TRAINING_USERS} users with both a known home and other evidence,"
            f" and the study has {users}"
        )


def _columns(chances: Floats, kinds: dict[str, Bools]) -> dict[str, np.ndarray]:
    local, wider, _, region, country = chances.T
    mixes = np.array(
        [", ".join(k for bit, k in enumerate(KINDS) if mix >> bit & 1) for mix in range(1 << len(KINDS))],
        object,
    )
    return {
        "confidence_100mi": np.maximum(wider, local).round(4),
        "region_confidence": region.round(4),
        "country_confidence": np.maximum(country, region).round(4),
        "evidence": mixes[sum(kinds[kind] << bit for bit, kind in enumerate(KINDS))],
    }
