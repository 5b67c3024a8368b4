"""Candidate towns for some users, and a row of features for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geoloc.arrays import Bools, Floats
from geoloc.estimators.hybrid.density import Density
from geoloc.estimators.hybrid.sources import Source
from geoloc.estimators.hybrid.subjects import Subjects
from geoloc.estimators.hybrid.votes import RADII_MILES, Candidates, Votes, choose_candidates
from geoloc.places.geometry import LOCAL_MILES

_BUSY_TOWNS = 2
_LOCAL = RADII_MILES.index(LOCAL_MILES)


@dataclass(frozen=True)
class Gathered:
    candidates: Candidates
    features: Floats
    """Candidates × features."""
    kinds: dict[str, Bools]
    """Which users had each kind of evidence."""


def gather(sources: Sequence[Source], density: Density, subjects: Subjects) -> Gathered:
    """A user with no evidence of their own gets no candidate."""
    findings = [source(subjects) for source in sources]
    votes = {kind: each for found in findings for kind, each in found.votes.items()}
    kinds = {kind: each.counts > 0 for kind, each in votes.items()}
    known = np.any(list(kinds.values()), axis=0)
    busy = Votes.listed(
        np.where(known[:, None], density.busiest[:_BUSY_TOWNS], -1), np.full(len(known), 0.01)
    )
    candidates = choose_candidates(
        [*votes.values(), *(hint for found in findings for hint in found.hints), busy]
    )

    columns = [candidates.rank.astype(np.float32), *density.features(candidates.towns)]
    for found in findings:
        columns += found.describe(candidates)
    for each in votes.values():
        for *within, total in each.tally(candidates):
            columns += [total, *within, *(weight / (total + 1e-9) for weight in within)]
            columns.append(within[_LOCAL] / (candidates.best(within[_LOCAL]) + 1e-9))
    return Gathered(candidates, np.stack(columns, dtype=np.float32).T, kinds)
