"""What the labelled users who wrote the same words say of a user: their towns, regions and countries.

A "word" is any column of a sparse matrix with a row for each user: a word of the posts or the bio, a whole
location string, a language, a time zone. A user's own label is taken out of every count.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from geoloc.answers.area_chances import with_values
from geoloc.arrays import Floats, Ints, starts_of
from geoloc.estimators.hybrid.labels import only
from geoloc.features.zones import blocks
from geoloc.places.gazetteer import gazetteer
from geoloc.schemas.chances import Reach

_MOST_WORDS_LEARNED = 6_000_000
"""Counting each user's words once. More would add little, and memory would grow with the posts."""
_USERS_MEASURED = 2000

_URNS = np.array([0.3, 1.5, 6, 25, 100, 500, 1e5])
"""The values of m that are weighed, from a word of one place to a word of everywhere."""
_WORDS_FOR_PRIOR, _PRIOR_STEPS = 5000, 30
_LEAST_CELL_SHARE = 0.03
_LEAST_WORD_WEIGHT = 0.03
_LEAST_VOTE = 1e-3

_MOST_WORDS = 50_000


def users_by_class(words: Any, label: Ints, classes: int) -> Any:
    """Words × classes: how many users of each class wrote each word. A `label` of -1 is no class."""
    users = np.flatnonzero(label >= 0)
    members = (label[users].astype(np.int32), np.arange(len(users), dtype=np.int32))
    in_class = sparse.csr_array((np.ones(len(users), np.float32), members), (classes, len(users)))
    wrote = words[users]
    return (in_class @ with_values(wrote, np.ones(wrote.nnz, np.float32))).T.tocsr()


def _within_budget(words: Any, label: Ints) -> Ints:
    """The labels of an even sample of the users, who together wrote no more than can be learned from."""
    users = np.flatnonzero(label >= 0)
    every = len(users) // _USERS_MEASURED + 1
    share = _MOST_WORDS_LEARNED / max(words[users[::every]].nnz * every, 1)
    return label if share >= 1 else only(users[np.arange(len(users)) * share % 1 < share], label)


def _row_of_entries(matrix: Any) -> Ints:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def _values_at(matrix: Any, rows: Ints, columns: Ints) -> Floats:
    return np.asarray(matrix[rows, columns]) if len(rows) else np.zeros(0, np.float32)


class TownVotes:
    """A word votes for the towns of its labelled users, as far as it has proved local.

    A word's n users fall into cells of the map as from a Pólya urn that starts with m balls in the
    proportions of all users. So P(town | word) = (users in the town + m · its share of all) / (n + m), and
    each of the n has a vote of 1 / (n + m). A small m makes a local word. Votes are averaged over each word's
    posterior for m.
    """

    def __init__(self, words: Any, label_town: Ints) -> None:
        label_town = _within_budget(words, label_town)
        self._words, self._town = words, label_town
        towns = np.unique(label_town[label_town >= 0])
        cells, cell_of_town = np.unique(blocks(Reach.FAR)[towns], return_inverse=True)
        self._cell = np.zeros(len(gazetteer()), np.int32)
        self._cell[towns] = cell_of_town

        by_town = users_by_class(words, label_town, len(gazetteer()))
        word = _row_of_entries(by_town)
        shape = (words.shape[1], max(len(cells), 1))
        self._by_cell = by_cell = sparse.csr_array((by_town.data, (word, self._cell[by_town.indices])), shape)
        self._users = np.bincount(word, by_town.data, shape[0]).astype(np.float32)
        exposure = np.bincount(by_cell.indices, by_cell.data, shape[1]) + 1
        self._share = (exposure / exposure.sum()).astype(np.float32)
        self._posterior = self._urn_posterior()

        # A common word's thin scatter over the map says nothing, and would be most of the work.
        in_cell = _values_at(by_cell, word, self._cell[by_town.indices])
        by_town.data *= in_cell >= _LEAST_CELL_SHARE * self._users[word]
        by_town.eliminate_zeros()
        self._by_town = by_town

    def _urn_posterior(self) -> Floats:
        """Words × `_URNS`. How common each m is among the words is found by expectation maximisation."""
        shared = np.flatnonzero(self._users > 1)
        counts = self._by_cell[shared]
        word, likelihood = _row_of_entries(counts), np.empty((len(shared), len(_URNS)))
        repeated = np.flatnonzero(counts.data > 1)
        for at, m in enumerate(_URNS):
            start = m * self._share.astype(float)
            drawn = np.log(start)[counts.indices]
            own = start[counts.indices[repeated]]
            drawn[repeated] = gammaln(counts.data[repeated] + own) - gammaln(own)
            likelihood[:, at] = (
                np.bincount(word, drawn, len(shared)) + gammaln(m) - gammaln(m + self._users[shared])
            )
        likelihood = np.exp(likelihood - likelihood.max(axis=1, keepdims=True))
        sample = likelihood[:: len(shared) // _WORDS_FOR_PRIOR + 1]
        prior = imagined = np.append(np.full(len(_URNS) - 1, 0.5), 10)
        for _ in range(_PRIOR_STEPS):
            prior = imagined + prior * ((1 / (sample @ prior)) @ sample)
        posterior = np.tile(prior.astype(np.float32), (len(self._users), 1))
        posterior[shared] *= likelihood
        return np.asarray(posterior / posterior.sum(axis=1, keepdims=True))

    def __call__(self, users: Ints) -> Any:
        """Users × towns, sparse."""
        rows = self._words[users]
        user, word = _row_of_entries(rows), rows.indices
        town = self._town[users][user]
        others = self._users[word] - (town >= 0)
        user, word, town, others = (each[others > 0] for each in (user, word, town, others))
        urns = _URNS.astype(np.float32)
        posterior = self._posterior.take(word, 0)
        # To take a user out, divide by the chance with which they were drawn last.
        own = np.flatnonzero(town >= 0)
        cell = self._cell[town[own]]
        neighbours = _values_at(self._by_cell, word[own], cell) - 1
        posterior[own] *= (others[own, None] + urns) / (neighbours[:, None] + urns * self._share[cell, None])
        ones = np.ones(len(urns), np.float32)
        vote = np.einsum("ij,j", posterior / (others[:, None] + urns), ones)
        vote /= np.einsum("ij,j", posterior, ones)
        local = vote * others >= _LEAST_WORD_WEIGHT
        user, word, town, vote = (each[local] for each in (user, word, town, vote))
        votes = sparse.csr_array((vote, (user, word)), rows.shape) @ self._by_town
        own = np.flatnonzero(town >= 0)
        own = own[_values_at(self._by_town, word[own], town[own]) > 0]
        voter = _row_of_entries(votes)
        own_votes = np.bincount(user[own], vote[own], len(users))
        votes.data -= own_votes[voter] * (votes.indices == self._town[users][voter])
        votes.data[votes.data < _LEAST_VOTE] = 0
        votes.eliminate_zeros()
        return votes


class AreaClasses:
    """The regions, or the countries, with most labels. A last class holds all the others."""

    def __init__(self, label_area: Ints, count: int, most: int) -> None:
        labels = np.bincount(label_area[label_area >= 0], minlength=count)
        busiest = np.argsort(-labels, kind="stable")[:most]
        self.areas = busiest[labels[busiest] > 2]
        self.classes = len(self.areas) + 1
        self.class_of = np.full(count, len(self.areas), np.int16)
        self.class_of[self.areas] = np.arange(len(self.areas))
        self.label = np.append(self.class_of, np.int16(-1))[label_area]
        sizes = np.bincount(self.label[self.label >= 0], minlength=self.classes) + 1
        self.share = (sizes / sizes.sum()).astype(np.float32)


class AreaOdds:
    """Naive Bayes over `AreaClasses`. Each word's counts are smoothed by m users, spread like all users.

    score(area) = Σ over a user's n words of log(1 + users of the word there / (m · share)) / √n
    """

    def __init__(self, words: Any, areas: AreaClasses, smoothing_users: float) -> None:
        self._words, self._share, self._label = words, areas.share, _within_budget(words, areas.label)
        counts = users_by_class(words, self._label, areas.classes)
        users = counts.sum(axis=1)
        common = np.argsort(-users, kind="stable")[:_MOST_WORDS]
        common = common[users[common] > 1]
        self._row = np.full(words.shape[1], -1, np.int32)
        self._row[common] = np.arange(len(common))
        self._users, counts = users[common], counts[common].toarray()
        exposure = counts.sum(axis=0) + areas.classes * areas.share
        self._counts, self._exposure, self._scale = counts, exposure, exposure.sum() / smoothing_users
        self._scores = np.log1p(counts * (self._scale / exposure).astype(np.float32))

    def __call__(self, users: Ints) -> tuple[Floats, Ints]:
        """Users × classes: log P(area | words) / P(area). And how many words each user shares with others."""
        rows = self._words[users]
        user, word = _row_of_entries(rows), self._row[rows.indices]
        label = self._label[users][user]
        known = np.flatnonzero(np.append(self._users, 0)[word] - (label >= 0) > 1)
        user, word, label = user[known], word[known], label[known]
        shared = np.bincount(user, minlength=len(users))
        layout = (np.ones(len(word), np.float32), word, starts_of(shared))
        scores = sparse.csr_array(layout, (len(users), len(self._users))) @ self._scores

        user, word, label = (each[label >= 0] for each in (user, word, label))
        unit = self._scale / np.maximum(self._exposure[label] - shared[user], 1)
        without = np.log1p((self._counts[word, label] - 1) * unit)
        labelled = np.flatnonzero(self._label[users] >= 0)
        scores[labelled, self._label[users[labelled]]] = np.bincount(user, without, len(users))[labelled]
        scores /= np.sqrt(np.maximum(shared, 1), dtype=np.float32)[:, None]
        return normalised(scores, self._share), shared


def normalised(log_lift: Floats, share: Floats) -> Floats:
    """Shifted so that each row of `share` · exp(log_lift) adds up to 1."""
    log_lift = log_lift - log_lift.max(axis=1, keepdims=True)
    return np.asarray(log_lift - np.log((np.exp(log_lift) * share).sum(axis=1, keepdims=True)))
