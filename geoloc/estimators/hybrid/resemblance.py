"""What the labelled users who wrote the same words say of a user: their towns, regions and countries.

A "word" is any column of a sparse matrix with a row for each user: a word of the posts or the bio, a whole
location string, a language, a time zone. A user's own label is taken out of every count.
"""

from math import lgamma, log
from typing import Any

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.estimators.hybrid.votes import Votes
from geoloc.features.zones import blocks
from geoloc.kernels import kernel
from geoloc.schemas.chances import Reach

_MOST_WORDS_LEARNED = 6_000_000
"""Counting each user's words once. More would add little, and memory would grow with the posts."""
_USERS_MEASURED = 2000
_GOLDEN_RATIO = (1 + 5**0.5) / 2
"""Its multiples have fractions that spread evenly, so they draw a sample which need not be stored."""

_URNS = np.array([0.3, 1.5, 6, 25, 100, 500, 1e5])
"""The values of m that are weighed, from a word of one place to a word of everywhere."""
_WORDS_FOR_PRIOR, _PRIOR_STEPS = 5000, 30
_LEAST_CELL_SHARE = 0.03
_LEAST_WORD_WEIGHT = 0.03
_LEAST_VOTE = 0.002

_MOST_WORDS = 30_000
_LEAST_WRITERS = 2
_STRAY_USERS = 0.03
"""Added to each area, so that a word says nothing of an area that has no labels."""


class _Learned:
    """The labels of an even sample of the users, who together wrote no more than can be learned from."""

    def __init__(self, words: Any, label: Ints) -> None:
        users = np.flatnonzero(label >= 0)
        every = len(users) // _USERS_MEASURED + 1
        self._label, self._share = label, _MOST_WORDS_LEARNED / max(words[users[::every]].nnz * every, 1)

    def __getitem__(self, users: Ints) -> Ints:
        return np.where(users * _GOLDEN_RATIO % 1 < self._share, self._label[users], -1).astype(np.int32)

    def users(self) -> Ints:
        labelled = np.flatnonzero(self._label >= 0)
        return labelled[self[labelled] >= 0]


def _layout(rows: Any) -> tuple[Ints, Ints]:
    """Of a sparse matrix, in the types that the kernels are compiled for."""
    return rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False)


class TownVotes:
    """A word votes for the towns of its labelled users, as far as it has proved local.

    A word's n users fall into cells of the map as from a Pólya urn that starts with m balls in the
    proportions of all users. So P(town | word) = (users in the town + m · its share of all) / (n + m), and
    each of the n has a vote of 1 / (n + m). A small m makes a local word. Votes are averaged over each word's
    posterior for m, and count only as far as a cell has more than its share of the word.
    """

    def __init__(self, name: str, words: Any, label_town: Ints) -> None:
        self._name, self._words, self._town = name, words, _Learned(words, label_town)
        users = self._town.users()
        users = users[np.lexsort((self._town[users], blocks(Reach.FAR)[self._town[users]]))]
        towns, wrote = self._town[users], words[users]
        cells = blocks(Reach.FAR)[towns]
        exposure = np.bincount(cells, np.diff(wrote.indptr), blocks(Reach.FAR).max() + 1)
        self._share = (exposure + 1) / (exposure.sum() + np.count_nonzero(exposure) + 1)
        # Transposed, each word's users are in order of cell and then of town.
        self._starts, writers = _layout(wrote.tocsc())
        self._cells = cells[writers]
        self._posterior = _urn_likelihoods(self._starts, self._cells, self._share)
        self._posterior *= _urn_prior(self._posterior, np.diff(self._starts) > 1)
        self._listed = _towns_of_words(
            self._starts, self._cells, towns[writers], self._share, self._posterior
        )

    def __call__(self, users: Ints, wanted: Bools) -> Votes:
        """For those of the `users` who are `wanted`."""
        words: tuple[Any, ...] = self._starts, self._cells, blocks(Reach.FAR), self._share, self._posterior
        own = self._town[users]
        starts, towns, weights = _vote(*_layout(self._words[users]), wanted, own, *(words + self._listed))
        return Votes(starts, towns, weights[:, None], (self._name,))


@kernel
def _urn_likelihoods(starts: Ints, cells: Ints, share: Floats) -> Floats:
    """Words × `_URNS`, relative to the likeliest."""
    likelihoods, logs = np.ones((len(starts) - 1, len(_URNS)), np.float32), np.empty(len(_URNS))
    for word in range(len(starts) - 1):
        if starts[word + 1] - starts[word] < 2:
            continue
        # Each user is drawn in turn, with a chance that the earlier ones in their cell have raised.
        for urn, m in enumerate(_URNS):
            logs[urn], product, earlier = lgamma(m) - lgamma(m + starts[word + 1] - starts[word]), 1.0, 0
            for at in range(starts[word], starts[word + 1]):
                earlier = earlier + 1 if at > starts[word] and cells[at] == cells[at - 1] else 0
                product *= m * share[cells[at]] + earlier
                if not 1e-200 < product < 1e200:
                    logs[urn], product = logs[urn] + log(product), 1.0
            logs[urn] += log(product)
        best = logs.max()
        for urn in range(len(_URNS)):
            likelihoods[word, urn] = np.exp(max(logs[urn] - best, -60.0))
    return likelihoods


def _urn_prior(likelihoods: Floats, shared: Bools) -> Floats:
    """How common each m is among the `shared` words, by expectation maximisation."""
    words = np.flatnonzero(shared)
    sample = likelihoods[words[:: len(words) // _WORDS_FOR_PRIOR + 1]].astype(float)
    prior = imagined = np.append(np.full(len(_URNS) - 1, 0.5), 10)
    for _ in range(_PRIOR_STEPS):
        prior = imagined + prior * ((1 / (sample @ prior)) @ sample)
    return np.asarray(prior / prior.sum(), np.float32)


@kernel
def _towns_of_words(
    starts: Ints, cells: Ints, towns: Ints, share: Floats, posterior: Floats
) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    """The towns that each word votes for, their users and what one of those counts for, and the word's vote.

    A common word's thin scatter over the map says nothing, and would be most of the work.
    """
    listed_starts, votes = np.zeros(len(starts), np.int64), np.zeros(len(starts) - 1, np.float32)
    listed, end = np.empty(len(towns), np.int32), 0
    counts, excess = np.empty(len(towns), np.float32), np.empty(len(towns), np.float32)
    for word in range(len(starts) - 1):
        first, users, total = starts[word], starts[word + 1] - starts[word], 0.0
        for urn, m in enumerate(_URNS):
            votes[word] += posterior[word, urn] / (users + m)
            total += posterior[word, urn]
        votes[word] /= total
        while first < starts[word + 1] and votes[word] * users >= _LEAST_WORD_WEIGHT:
            own, stop = cells[first], first
            while stop < starts[word + 1] and cells[stop] == own:
                stop += 1
            beyond = 1 - share[own] * users / (stop - first)
            for at in range(
                first, stop if beyond > 0 and stop - first >= _LEAST_CELL_SHARE * users else first
            ):
                if at == first or towns[at] != towns[at - 1]:
                    listed[end], counts[end], excess[end] = towns[at], 0, beyond
                    end += 1
                counts[end - 1] += 1
            first = stop
        listed_starts[word + 1] = end
    return listed_starts, listed[:end].copy(), counts[:end].copy(), excess[:end].copy(), votes


@kernel
def _vote(
    user_starts: Ints,
    written: Ints,
    wanted: Bools,
    own_town: Ints,
    starts: Ints,
    cells: Ints,
    cell: Ints,
    share: Floats,
    posterior: Floats,
    listed_starts: Ints,
    listed: Ints,
    counts: Floats,
    excess: Floats,
    votes: Floats,
) -> tuple[Ints, Ints, Floats]:
    room = 0
    for word in written:
        room += listed_starts[word + 1] - listed_starts[word]
    vote_starts, end = np.zeros(len(user_starts), np.int64), 0
    voted, weights, sums = (
        np.empty(room + 1, np.int32),
        np.empty(room, np.float32),
        np.zeros(len(cell), np.float32),
    )
    for user in range(len(own_town)):
        own, met = own_town[user], end
        for word in written[user_starts[user] : user_starts[user + wanted[user]]]:
            vote, others = votes[word], starts[word + 1] - starts[word] - 1
            if own >= 0 and listed_starts[word] < listed_starts[word + 1]:
                # To take a user out, divide by the chance with which they were drawn last.
                theirs = cells[starts[word] : starts[word + 1]]
                neighbours = np.searchsorted(theirs, cell[own] + 1) - np.searchsorted(theirs, cell[own]) - 1
                vote = total = 0.0
                for urn, m in enumerate(_URNS):
                    chance = posterior[word, urn] * (others + m) / (neighbours + m * share[cell[own]])
                    vote, total = vote + chance / (others + m), total + chance
                vote = vote / total if vote / total * others >= _LEAST_WORD_WEIGHT else 0.0
            for at in range(listed_starts[word], listed_starts[word + 1]):
                town = listed[at]
                weight = vote * excess[at] * (counts[at] - (town == own))
                voted[met] = town
                met += (sums[town] == 0) & (weight > 0)
                sums[town] += weight
        for town in voted[end:met]:
            if sums[town] >= _LEAST_VOTE:
                voted[end], weights[end] = town, sums[town]
                end += 1
            sums[town] = 0
        vote_starts[user + 1] = end
    return vote_starts, voted[:end].copy(), weights[:end].copy()


class AreaClasses:
    """The regions, or the countries, in which most users are expected. A last class holds all the others."""

    def __init__(self, label_area: Ints, expected: Floats, most: int) -> None:
        self.areas = np.argsort(-expected, kind="stable")[:most]
        self.classes = len(self.areas) + 1
        self.class_of = np.full(len(expected), len(self.areas), np.int16)
        self.class_of[self.areas] = np.arange(len(self.areas))
        self.label = np.append(self.class_of, np.int16(-1))[label_area]
        self.expected = expected / expected.sum()
        self.share = self.shares_of(expected)

    def shares_of(self, users: Floats) -> Floats:
        """Each class's share, from the users of each area."""
        return np.bincount(self.class_of, users / users.sum()).astype(np.float32)


class AreaOdds:
    """Naive Bayes over `AreaClasses`. Each word's counts are smoothed by m users, spread like all users.

    score(area) = Σ over a user's n words of log((users of the word there + a) / (those due there + a)) / √n,
    where a = m · the area's share + `_STRAY_USERS`.
    """

    def __init__(self, words: Any, areas: AreaClasses, smoothing_users: float, imagined: Any = None) -> None:
        """`imagined` are words × classes of users who count beside the labelled ones."""
        self._words, self._label = words, _Learned(words, areas.label)
        labelled = self._label.users()
        starts, written = _layout(words[labelled])
        users = np.bincount(written, minlength=words.shape[1])
        if imagined is not None:
            users += _LEAST_WRITERS * imagined.any(axis=1)
        common = np.flatnonzero(users >= _LEAST_WRITERS)
        common = common[np.argsort(-users[common], kind="stable")[:_MOST_WORDS]]
        self._row = np.full(words.shape[1], -1, np.int32)
        self._row[common] = np.arange(len(common))
        self._users = users[common]
        self._counts = _count(starts, self._row[written], self._label[labelled], len(common), areas.classes)
        if imagined is not None:
            self._counts += imagined[common]
        exposure = self._counts.sum(axis=0, dtype=float) + areas.share * _STRAY_USERS
        self._share = exposure / exposure.sum()
        self._unit, self._smoothing = 1 / exposure.sum(), smoothing_users
        pseudo = (smoothing_users * self._share + _STRAY_USERS).astype(np.float32)
        self._scores = self._counts + pseudo
        self._totals = self._counts.sum(axis=1)
        self._scores /= self._totals[:, None] * self._share.astype(np.float32) + pseudo
        np.log(self._scores, out=self._scores)

    def __call__(self, users: Ints, wanted: Bools) -> tuple[Floats, Ints]:
        """Users × classes: log P(area | words) / P(area), plus a constant. And their words in common."""
        starts, written = _layout(self._words[users])
        rows = starts, self._row[written], wanted, self._label[users]
        words = self._users, self._totals, self._counts, self._scores
        return _score(*rows, *words, self._share, self._unit, self._smoothing)


@kernel
def _count(starts: Ints, rows: Ints, label: Ints, words: int, classes: int) -> Floats:
    counts = np.zeros((words, classes), np.float32)
    for user in range(len(label)):
        for row in rows[starts[user] : starts[user + 1]]:
            if row >= 0:
                counts[row, label[user]] += 1
    return counts


@kernel
def _score(
    starts: Ints,
    rows: Ints,
    wanted: Bools,
    label: Ints,
    users: Ints,
    totals: Floats,
    counts: Floats,
    table: Floats,
    share: Floats,
    unit: float,
    smoothing: float,
) -> tuple[Floats, Ints]:
    scores, shared = np.zeros((len(label), table.shape[1]), np.float32), np.zeros(len(label), np.int64)
    for user in range(len(label)):
        own, sums, written = label[user], scores[user], rows[starts[user] : starts[user + wanted[user]]]
        for row in written:
            if row >= 0 and users[row] - (own >= 0) >= _LEAST_WRITERS:
                shared[user] += 1
                of_word = table[row]
                for area in range(len(sums)):
                    sums[area] += of_word[area]
        if own >= 0:
            sums[own], without = 0, max(share[own] - shared[user] * unit, unit)
            for row in written:
                if row >= 0 and users[row] - 1 >= _LEAST_WRITERS:
                    pseudo = smoothing * without + _STRAY_USERS
                    sums[own] += log((counts[row, own] - 1 + pseudo) / (totals[row] * without + pseudo))
        scale = np.float32(max(shared[user], 1) ** -0.5)
        for area in range(len(sums)):
            sums[area] *= scale
    return scores, shared


def normalised(log_lift: Floats, share: Floats) -> Floats:
    """Shifted so that each row of `share` · exp(log_lift) adds up to 1."""
    log_lift = log_lift - log_lift.max(axis=1, keepdims=True)
    log_lift -= np.log(np.einsum("ij,j", np.exp(log_lift), share))[:, None]
    return np.asarray(log_lift)
