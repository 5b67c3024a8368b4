"""Ridge regression from TF-IDF to classes of home, with each training user's own home left out exactly."""

import numpy as np
from scipy import sparse

from geoloc.arrays import Floats, Ints
from geoloc.features.words import WordCounts
from geoloc.progress import progress

_PENALTY = 1.0
_MIN_USERS = 2
_MOST_WORDS = 60_000
_BLOCK_USERS = 2048
_COMMON_SHARE = 0.025


class Ridge:
    """The mean of separate fits to blocks of users. In the dual, leaving one user out costs nothing."""

    def __init__(self, words: WordCounts, users: Ints, labels: Ints, classes: int) -> None:
        """`users` ascend."""
        self._matrix, self._users = words.matrix, users
        blocks = -(-len(users) // _BLOCK_USERS)
        frequency = words.writers
        common = np.argsort(-frequency, kind="stable")[:_MOST_WORDS]
        self._words = np.sort(common[frequency[common] >= _MIN_USERS])
        self._idf = np.log((words.has_words.sum() + 1) / frequency[self._words]).astype(np.float32)

        self._weights = np.zeros((len(self._words), classes), np.float32)
        self._intercept = np.zeros(classes, np.float32)
        self._left_out = np.empty((len(users), classes), np.float32)
        with progress("Fitting all words", len(users), "users") as advance:
            for block in range(blocks):
                rows = slice(block, None, blocks)
                features = self._features(users[rows])
                targets = (labels[rows, None] == np.arange(classes)).astype(np.float32)
                inverse = _inverse(_gram(features) + 1)
                dual = inverse @ targets
                self._weights += features.T @ (dual / blocks)
                mean = targets.mean(axis=0)
                self._intercept += (dual.sum(axis=0) - mean) / blocks
                own_share = (targets - mean) / max(len(targets) - 1, 1)
                self._left_out[rows] = (
                    dual * (_PENALTY - 1 / np.diag(inverse))[:, None] + own_share
                ) / blocks
                advance(len(targets))

    def scores(self, users: Ints) -> Floats:
        """How far each user's words raise the chance of each class above its share of users."""
        scores = self._features(users) @ self._weights + self._intercept
        at = np.minimum(np.searchsorted(self._users, users), len(self._users) - 1)
        trained = self._users[at] == users
        scores[trained] += self._left_out[at[trained]]
        return np.asarray(scores)

    def _features(self, users: Ints) -> sparse.csr_array:
        rows = self._matrix[users][:, self._words]
        values = np.log1p(rows.data, dtype=np.float32) * self._idf[rows.indices]
        row = np.repeat(np.arange(len(users)), np.diff(rows.indptr))
        values /= np.sqrt(np.bincount(row, values**2))[row]
        return sparse.csr_array((values, rows.indices, rows.indptr), rows.shape)


def _gram(features: sparse.csr_array) -> Floats:
    """Common words are nearly all the work, and are multiplied far faster as a dense matrix."""
    common = np.bincount(features.indices, minlength=features.shape[1]) > features.shape[0] * _COMMON_SHARE
    dense, rest = features[:, common].toarray(), features[:, ~common]
    return np.asarray(dense @ dense.T + (rest @ rest.T).toarray())


def _inverse(gram: Floats) -> Floats:
    from scipy.linalg import lapack  # Slow to import, and seldom needed.

    gram[np.diag_indices_from(gram)] += _PENALTY
    upper = lapack.spotri(lapack.spotrf(gram.T, overwrite_a=True)[0], overwrite_c=True)[0]
    return np.asarray(upper + np.triu(upper, 1).T)
