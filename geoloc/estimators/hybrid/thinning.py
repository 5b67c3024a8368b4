"""The users whom the ranker learns from, made to resemble those whom it will be asked about.

Users with a known home are often the best observed: a crawl fetches its targets' posts and whole lists, and
sees everyone else through a tie or two. A ranker that met only the former would be confidently wrong about
the latter. So where training lacks a kind of user, some training users appear again with less to go on.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.features.contacts import Contacts
from geoloc.features.evidence import Evidence

ALL_TIES = np.iinfo(np.int32).max
_DEGREE_BANDS = (1, 2, 4, 8, 16, 64)
_COPIES, _COPIES_OF_A_USER = (4000, 8000), 4
_SCARCE = 0.1


@dataclass(frozen=True)
class Subjects:
    """Users to gather evidence on, each with how much of it may be read."""

    users: Ints
    most_ties: Ints
    contact_degree: Ints
    """Where ties are dropped, those to contacts with about this many of their own are kept."""
    silent: Bools
    """Their words are not read."""

    @classmethod
    def whole(cls, users: Ints) -> Self:
        return cls(users, *(np.full(len(users), value) for value in (ALL_TIES, 1, False)))

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def contacts(self, evidence: Evidence, most: int) -> tuple[Contacts, Contacts]:
        """Their located contacts, and up to `most` of all their contacts."""
        located = evidence.located_contacts(self.users)
        every = Contacts(evidence.locations, self.users, located=False, most=most)
        if (self.most_ties == ALL_TIES).all():
            return located, every
        subject = every.owner
        unlike = np.abs(np.log(evidence.ties.degree[every.contact] / self.contact_degree[subject]))
        order = np.lexsort((unlike + np.random.default_rng(evidence.seed).random(len(every)), subject))
        kept = np.argsort(order) - every.starts[subject] < self.most_ties[subject]
        degree = np.minimum(evidence.ties.degree[self.users], self.most_ties)
        return every.only(kept & evidence.locations.known[every.contact], degree), every.only(kept, degree)


class Unfamiliar:
    """The kinds of user, by ties and posts, that are common among those to place and scarce in `training`."""

    def __init__(self, evidence: Evidence, training: Ints) -> None:
        self._evidence = evidence
        self._rng = np.random.default_rng(evidence.seed)
        asked = np.flatnonzero(evidence.corpus.estimable & ~evidence.corpus.has_observed_home)
        copies = min(_COPIES_OF_A_USER * len(training), int(np.clip(len(training), *_COPIES)))
        drawn = self._rng.choice(asked, copies if len(asked) else 0)
        self._scarce = self._shares(training) < _SCARCE * self._shares(drawn)
        self._models = drawn[self.includes(drawn)]

    def includes(self, users: Ints) -> Bools:
        return np.asarray(self._scarce[self._kinds(users)])

    def thinned(self, training: Ints) -> Subjects:
        """Training users, each cut down to resemble an unfamiliar one."""
        corpus, ties, imitated = self._evidence.corpus, self._evidence.ties, self._models
        degree = ties.degree[imitated]
        some_tie = ties.starts[imitated[degree > 0]] + self._rng.integers(degree[degree > 0])
        contact_degree = np.ones(len(degree), int)
        contact_degree[degree > 0] = ties.degree[ties.contact[some_tie]]
        users = self._rng.choice(training, len(degree))
        return Subjects(users, degree, contact_degree, corpus.posts[imitated] == 0)

    def _kinds(self, users: Ints) -> Ints:
        band = np.digitize(self._evidence.ties.degree[users], _DEGREE_BANDS)
        return np.asarray(2 * band + (self._evidence.corpus.posts[users] > 0))

    def _shares(self, users: Ints) -> Floats:
        return np.bincount(self._kinds(users), minlength=2 * len(_DEGREE_BANDS) + 2) / max(len(users), 1)
