"""Learning from labels how far the default chances are off.

    chance(z) ∝ default(z) · exp(network(features of z's candidate)[z's reach])

Training maximises the likelihood of the labels under the mixture of zones, so the chances are calibrated at
every level at once. With no labels the network's output is 0, and it grows with their number.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from geoloc.arrays import Floats, Ints, expand_ranges, starts_of
from geoloc.estimators.hybrid.labels import Labels
from geoloc.estimators.hybrid.neural import Minibatch, Network, as_matrix, packed, unpacked
from geoloc.estimators.hybrid.reaches import NEAR, REACHES, WIDER, hits
from geoloc.estimators.hybrid.votes import Features
from geoloc.estimators.hybrid.zones import Zones
from geoloc.kernels import in_threads, release_memory
from geoloc.progress import progress

_LAYERS = (64, 32)
_USERS_A_BATCH = 96
_USERS_SEEN, _EPOCHS = 80_000, (5, 10)
"""Epochs are as many as show that many users, within these bounds."""
_USERS_OF_ALL_MEMBERS, _MOST_MEMBERS = 24_000, 3
"""A network that has few users to learn from is noisy and cheap, so several are averaged."""
MIN_USERS = 20
_MOST_LOG_CORRECTION = 15
_MOST_LIFT = 1e7
_FAINT = 1e-4


@dataclass(frozen=True)
class Examples:
    """Some users' default chances, and what describes their candidates."""

    users: Ints
    zones: Zones
    names: tuple[str, ...]
    features: Ints
    """Names × candidates."""

    @classmethod
    def of(cls, users: Ints, zones: Zones, features: Features) -> Self:
        features = features | by_reach("default chance", zones.chance, _FAINT)
        features |= by_reach("share of users", zones.users_around / zones.expected.total, 1e-6)
        return cls(users, zones, tuple(features), as_matrix(features))


def by_reach(name: str, values: Floats, faint: float) -> Features:
    """The logarithm of each column. `faint` is added first."""
    logs = np.log(values[:, : len(REACHES)].T + np.float32(faint), order="C")
    return {f"{name}: {reach.name.lower()}": logs[at] for at, reach in enumerate(REACHES)}


class Ranker:
    def __init__(self, parts: list[Examples], labels: Labels) -> None:
        """The `parts` are used up."""
        self.users = sum(len(part.users) for part in parts)
        members = range(int(np.clip(_USERS_OF_ALL_MEMBERS // self.users, 1, _MOST_MEMBERS)))
        seeds = [(labels.evidence.seed + member) % 2**32 for member in members]
        self._networks = [
            Network([part.features for part in parts], _LAYERS, len(REACHES), seed) for seed in seeds
        ]
        self.features = [parts[0].names[at] for at in self._networks[0].used]
        """The names of those that vary in this study."""
        rows = _TrainingRows(parts, self._networks[0], labels)
        epochs, batches = int(np.clip(_USERS_SEEN // self.users, *_EPOCHS)), -(-self.users // _USERS_A_BATCH)

        def train(member: int) -> None:
            self._networks[member].train(rows.batches(epochs, batches, seeds[member]), epochs * batches)

        with progress("Training the ranker", len(members)) as advance:
            for _ in in_threads(train, members):
                advance(1)

    def __call__(self, examples: Examples) -> Zones:
        correction = np.mean([network(examples.features) for network in self._networks], axis=0)
        return examples.zones.with_odds(
            examples.zones.chance * _bounded_exp(correction), examples.zones.anywhere
        )


class _TrainingRows:
    """A row for each candidate of each user."""

    def __init__(self, parts: list[Examples], network: Network, labels: Labels) -> None:
        zones = [part.zones for part in parts]
        self._counts = np.concatenate([each.candidates.counts for each in zones])
        self._starts = starts_of(self._counts)
        self._default = np.concatenate([each.chance for each in zones])
        self._anywhere = np.concatenate([each.anywhere for each in zones])
        self._lift = np.concatenate([_lift(part, labels) for part in parts])
        self._inputs = np.empty((len(self._default), len(network.used) + 1), np.int16)
        end = 0
        while parts:
            scaled = network.scaled(parts.pop(0).features)
            self._inputs[end : end + len(scaled)] = packed(scaled)
            end += len(scaled)
            release_memory()

    def batches(self, epochs: int, batches: int, seed: int) -> Iterator[Minibatch]:
        rng = np.random.default_rng(seed)
        for _ in range(epochs):
            for users in np.array_split(rng.permutation(len(self._counts)), batches):
                starts = starts_of(self._counts[users])[:-1]
                _, rows = expand_ranges(self._starts[users], self._counts[users])
                yield unpacked(self._inputs.take(rows, 0)), partial(self._gradient, users, rows, starts)

    def _gradient(self, users: Ints, rows: Ints, starts: Ints, outputs: Floats) -> Floats:
        """Of -log likelihood: each zone's chance before the label is seen, less its chance after."""
        before = self._default.take(rows, 0) * _bounded_exp(outputs)
        after = before * self._lift.take(rows, 0)
        for odds in (before, after):
            total = np.add.reduceat(odds.ravel(), starts * len(REACHES)) + self._anywhere[users]
            odds /= np.repeat(total * len(users), self._counts[users])[:, None]
        return np.asarray(before - after)


def _lift(examples: Examples, labels: Labels) -> Floats:
    """Candidates × `REACHES`: how many times likelier the label is in each zone than on the whole map.

    As far as a label is not trusted, it is as likely in one zone as in another.
    """
    zones, users, rows = examples.zones, examples.users, examples.zones.candidates.user
    inside = hits(zones.candidates.towns, labels.evidence.home_vectors(users)[rows], labels.town[users][rows])
    inside[:, WIDER] &= ~inside[:, NEAR]
    trust = labels.trust[users][rows, None]
    lift = inside * np.minimum(zones.expected.total / zones.sizes, _MOST_LIFT)
    return np.asarray(trust * lift + 1 - trust, np.float32)


def _bounded_exp(outputs: Floats) -> Floats:
    return np.asarray(np.exp(np.clip(outputs, -_MOST_LOG_CORRECTION, _MOST_LOG_CORRECTION)))
