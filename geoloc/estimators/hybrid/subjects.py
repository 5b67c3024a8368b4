"""The users whom the ranker learns from, made to resemble those whom it will be asked about.

Users with a known home are often the best observed: a crawl fetches its targets' posts and whole lists, and
sees everyone else through a tie or two. A ranker that met only the former would be confidently wrong about
the latter. So where training lacks a kind of user, some training users appear again with less to go on.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from geoloc.arrays import Bools, Ints
from geoloc.features.contacts import Contacts
from geoloc.features.evidence import Evidence
from geoloc.schemas.corpus import HomeSource

ALL_TIES = np.iinfo(np.int32).max
_DEGREE_BANDS = (1, 2, 4, 8, 16, 64)
_STAND_INS = (4000, 20_000)
_SCARCE = 0.1


@dataclass(frozen=True)
class Subjects:
    users: Ints
    most_ties: Ints
    contact_degree: Ints
    """Where ties are dropped, those to contacts with about this many of their own are kept."""
    muted: Bools
    """Their words are not read."""

    @classmethod
    def whole(cls, users: Ints) -> Self:
        return cls(users, np.full(len(users), ALL_TIES), np.ones(len(users), int), np.zeros(len(users), bool))

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def contacts(self, evidence: Evidence, most: int) -> tuple[Contacts, Contacts]:
        """Their located contacts, and up to `most` of all their contacts."""
        located, every = (
            evidence.located_contacts(self.users),
            Contacts(evidence, self.users, located=False, most=most),
        )
        if (self.most_ties == ALL_TIES).all():
            return located, every
        subject = every.owner
        unlike = np.abs(np.log(evidence.ties.degree[every.contact] / self.contact_degree[subject]))
        order = np.lexsort((unlike + np.random.default_rng(evidence.seed).random(len(every)), subject))
        kept = np.argsort(order) - every.starts[subject] < self.most_ties[subject]
        degree = np.minimum(evidence.ties.degree[self.users], self.most_ties)
        return every.only(kept & evidence.locations.known[every.contact], degree), every.only(kept, degree)


def stand_ins(evidence: Evidence, training: Ints) -> Subjects:
    """Thinned training users, each modelled on a user without a home whose kind is scarce in `training`."""
    corpus, ties, rng = evidence.corpus, evidence.ties, np.random.default_rng(evidence.seed)
    asked = np.flatnonzero(
        corpus.estimable & ~np.isin(corpus.home_source, (HomeSource.GEOTAGS, HomeSource.IMPORTED))
    )
    if not len(asked):
        return Subjects.whole(asked)
    models = rng.choice(asked, int(np.clip(len(training), *_STAND_INS)))

    def kinds(users: Ints) -> tuple[Ints, np.ndarray]:
        kind = 2 * np.digitize(ties.degree[users], _DEGREE_BANDS) + (corpus.posts[users] > 0)
        return kind, np.bincount(kind, minlength=2 * len(_DEGREE_BANDS) + 2) / len(users)

    kind, share_asked = kinds(models)
    models = models[(kinds(training)[1] < _SCARCE * share_asked)[kind]]
    contact_degree = np.ones(len(models), int)
    tied = models[ties.degree[models] > 0]
    contact_degree[ties.degree[models] > 0] = ties.degree[
        ties.contact[ties.starts[tied] + rng.integers(ties.degree[tied])]
    ]
    return Subjects(
        rng.choice(training, len(models)), ties.degree[models], contact_degree, corpus.posts[models] == 0
    )
