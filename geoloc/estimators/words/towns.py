"""The towns that words point to, and what was written in each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from geoloc.arrays import Floats, Ints
from geoloc.errors import NotEnoughDataError
from geoloc.features.evidence import Evidence
from geoloc.features.words import WordCounts
from geoloc.kernels import across_cores, kernel
from geoloc.places.gazetteer import gazetteer

MOST_TOWNS = 4000
_USERS_AT_ONCE = 10_000
_MOST_DENSE_ROWS = 4000


def writers(evidence: Evidence) -> tuple[WordCounts, Ints]:
    """The word counts, and the training users who have words."""
    words = evidence.words
    if words is None or not words.vocabulary:
        raise NotEnoughDataError("It needs posts with text, and the study has none.")
    users = evidence.training[words.has_words[evidence.training]]
    if not len(users):
        raise NotEnoughDataError("It needs users with both a known home and posts, and there are none.")
    return words, users


@dataclass(frozen=True)
class Usage:
    """What a group of users wrote, town by town."""

    counts: sparse.csr_array
    """Words × towns: how many of the town's users wrote the word, so that nobody counts twice."""
    users: Ints
    """How many users each town has."""

    def __sub__(self, part: "Usage") -> "Usage":
        return Usage(self.counts - part.counts, self.users - part.users)

    @cached_property
    def totals(self) -> Ints:
        """N(w) for each word."""
        return np.asarray(self.counts.sum(axis=1))


class HomeTowns:
    """The towns of the training users who have words, those with most users first.

    Past `MOST_TOWNS`, the users of the smallest count towards the nearest of the others.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.words, self.writers = writers(evidence)
        places, homes, sizes = np.unique(
            evidence.home_town[self.writers], return_inverse=True, return_counts=True
        )
        self.positions = places[np.argsort(-sizes, kind="stable")[:MOST_TOWNS]]
        self.vectors = gazetteer().vectors[self.positions].astype(np.float64)
        from scipy.spatial import KDTree  # Slow to import, and `hybrid` does without it.

        self._town = KDTree(self.vectors).query(gazetteer().vectors[places])[1][homes]

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def usage(self) -> Usage:
        return self.usage_of(self.writers)

    def usage_of(self, users: Ints) -> Usage:
        """`users` are some of `writers`."""
        town = self._town[np.searchsorted(self.writers, users)]
        return Usage(
            users_by_place(self.words, users, town, len(self)), np.bincount(town, minlength=len(self))
        )


def users_by_place(words: WordCounts, users: Ints, places: Ints, size: int) -> sparse.csr_array:
    """Words × places: how many of `users`, who live in `places`, wrote each word."""
    order = np.argsort(places, kind="stable")
    total = sparse.csr_array((size, len(words.vocabulary)), dtype=np.float32)
    for part in np.array_split(order, len(order) // _USERS_AT_ONCE + 1):
        rows = words.matrix[users[part]]
        wrote = sparse.csr_array((np.ones(rows.nnz, np.float32), rows.indices, rows.indptr), rows.shape)
        where = (places[part].astype(np.int32), np.arange(len(part), dtype=np.int32))
        total += sparse.csr_array((np.ones(len(part), np.float32), where), (size, len(part))) @ wrote
    return total.T.tocsr()


class WordScores:
    """A score in each town for some words, to be added up over the words of a user."""

    def __init__(self, counts: WordCounts, words: Ints, scores: sparse.csr_array | Floats) -> None:
        """`scores` is words × towns."""
        self._matrix = counts.matrix
        self._row = np.full(counts.matrix.shape[1], -1, np.int32)
        self._row[words] = np.arange(len(words))
        if isinstance(scores, np.ndarray):
            self._scores = sparse.csr_array(scores.shape, dtype=np.float32)
            common, self._dense = np.arange(len(words)), scores.astype(np.float32, copy=False)
        else:
            # Common words are nearly all the work, and a whole row is added many towns at a time.
            self._scores, sizes = scores.astype(np.float32, copy=False), np.diff(scores.indptr)
            common = np.flatnonzero(sizes > scores.shape[1] // 8)
            common = common[np.argsort(-sizes[common])[:_MOST_DENSE_ROWS]]
            self._dense = self._scores[common].toarray()
        self._dense_row = np.full(len(words), -1, np.int32)
        self._dense_row[common] = np.arange(len(common))

    def sums(self, users: Ints, bag: bool) -> Floats:
        """Users × towns. In a bag, a word counts as often as the user wrote it."""
        sums = np.zeros((len(users), self._scores.shape[1]), np.float32)
        written = (self._matrix.indptr, self._matrix.indices, self._matrix.data)
        scores = (self._scores.indptr, self._scores.indices, self._scores.data)
        rows = (self._row, self._dense_row, self._dense)
        across_cores(_add_up, len(users), users.astype(np.int64), bag, written, scores, *rows, sums)
        return sums


@kernel
def _add_up(
    start: int,
    stop: int,
    users: Ints,
    bag: bool,
    written: tuple[Ints, Ints, Ints],
    scores: tuple[Ints, Ints, Floats],
    row_of_word: Ints,
    dense_row: Ints,
    dense: Floats,
    sums: Floats,
) -> None:
    (user_starts, words, times), (row_starts, towns, values) = written, scores
    for at in range(start, stop):
        total = sums[at]
        for entry in range(user_starts[users[at]], user_starts[users[at] + 1]):
            row, weight = row_of_word[words[entry]], np.float32(times[entry] if bag else 1)
            if row < 0:
                continue
            if dense_row[row] >= 0:
                whole = dense[dense_row[row]]
                for town in range(len(total)):
                    total[town] += weight * whole[town]
            else:
                for cell in range(row_starts[row], row_starts[row + 1]):
                    total[towns[cell]] += weight * values[cell]
