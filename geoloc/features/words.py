"""Each user's word counts."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from geoloc.arrays import Bools, Ints, starts_of
from geoloc.features.tokeniser import Lexicon

_POSTS_AT_ONCE = 8192
_WORDS_BETWEEN_MERGES = 1 << 21
_SHARDS = 16
_MOST_TIMES = np.iinfo(np.uint16).max


@dataclass(frozen=True, eq=False)
class WordCounts:
    matrix: sparse.csr_array
    """How often each user wrote each word, up to 65,535: uint16, with sorted indices."""
    vocabulary: list[str]
    """The word of each column, in sorted order."""

    def find(self, words: Iterable[str]) -> Ints:
        """The column of each word, or -1."""
        places = ((word, bisect_left(self.vocabulary, word)) for word in words)
        return np.array(
            [at if self.vocabulary[at : at + 1] == [word] else -1 for word, at in places], np.int64
        )

    def without_counts(self) -> "WordCounts":
        """For where only the words matter. The indices stand in for the counts, which then take no room."""
        words, starts = self.matrix.indices, self.matrix.indptr
        return WordCounts(sparse.csr_array((words, words, starts), self.matrix.shape), self.vocabulary)

    @cached_property
    def has_words(self) -> Bools:
        return np.asarray(np.diff(self.matrix.indptr) > 0)

    @cached_property
    def writers(self) -> Ints:
        """How many users wrote each word."""
        writers = np.zeros(len(self.vocabulary), np.int64)
        np.add.at(writers, self.matrix.indices, 1)
        return writers


def count_words(
    batches: Iterable[tuple[Ints, Sequence[str]]], users: int, max_posts: int | None = None
) -> WordCounts:
    """Count the words of posts, which come in batches of authors and texts."""
    counter = WordCounter(users, max_posts)
    for authors, texts in batches:
        counter.add(authors, texts)
    return counter.counts()


class WordCounter:
    """The order of posts matters only with `max_posts`, which reads no more than that many from each user."""

    def __init__(self, users: int, max_posts: int | None = None) -> None:
        self._lexicon, self._tally, self._max_posts = Lexicon(), _Tally(users), max_posts
        self._posts_read = np.zeros(users if max_posts is not None else 0, np.int64)

    def add(self, authors: Ints, texts: Sequence[str]) -> None:
        authors = np.asarray(authors, np.int64)
        if self._max_posts is not None:
            earlier_in_batch = pd.Series(authors).groupby(authors).cumcount().to_numpy()
            wanted = self._posts_read[authors] + earlier_in_batch < self._max_posts
            np.add.at(self._posts_read, authors, 1)
            authors, texts = authors[wanted], list(compress(texts, wanted))
        for at in range(0, len(texts), _POSTS_AT_ONCE):
            part = slice(at, at + _POSTS_AT_ONCE)
            self._tally.add(authors[part], *self._lexicon.read(texts[part]))

    def counts(self) -> WordCounts:
        words = self._lexicon.words
        order = sorted(range(len(words)), key=words.__getitem__)
        return WordCounts(self._tally.matrix(np.argsort(order)), [words[word] for word in order])


class _Tally:
    """Counts by user and word. They are kept in shards of users, so that adding copies few at a time."""

    def __init__(self, users: int) -> None:
        self._users, self._words = users, 0
        self._bounds = np.linspace(0, users, _SHARDS + 1).astype(np.int64)
        self._shards = [sparse.csr_array((size, 0), dtype=np.int32) for size in np.diff(self._bounds)]
        self._waiting: list[tuple[Ints, Ints, Ints]] = []
        self._room = _WORDS_BETWEEN_MERGES

    def add(self, authors: Ints, written: Ints, lengths: Ints) -> None:
        """`written` is the words of all these posts, and `lengths` how many each post has."""
        self._waiting.append((authors, written, lengths))
        self._words = max(self._words, int(written.max(initial=-1)) + 1)
        self._room -= len(written)
        if self._room < 0:
            self._merge()

    def _merge(self) -> None:
        if not self._waiting:
            return
        authors, written, lengths = map(np.concatenate, zip(*self._waiting, strict=True))
        self._waiting.clear()
        starts = starts_of(lengths).astype(np.int32)
        posts = sparse.csr_array((np.ones_like(written), written, starts), (len(authors), self._words))
        cells = authors.astype(np.int32), np.arange(len(authors), dtype=np.int32)
        wrote = sparse.csr_array((np.ones(len(authors), np.int32), cells), (self._users, len(authors)))
        for at, (first, end) in enumerate(pairwise(self._bounds)):
            new = wrote[first:end] @ posts
            self._shards[at].resize(new.shape)
            self._shards[at] = self._shards[at] + new if self._shards[at].nnz else new
        # A merge copies every count, so merges get rarer as the counts grow.
        self._room = max(_WORDS_BETWEEN_MERGES, sum(shard.nnz for shard in self._shards) // 4)

    def matrix(self, columns: Ints) -> sparse.csr_array:
        """Word w is in `columns[w]`. Each shard is freed once copied, so no count is held twice."""
        self._merge()
        starts = starts_of(np.concatenate([np.diff(shard.indptr) for shard in self._shards]))
        counts, words = np.empty(starts[-1], np.uint16), np.empty(starts[-1], np.int32)
        for first, end in pairwise(starts[self._bounds]):
            shard = self._shards.pop(0)
            counts[first:end], words[first:end] = shard.data.clip(max=_MOST_TIMES), columns[shard.indices]
        starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
        matrix = sparse.csr_array((counts, words, starts), (self._users, len(columns)))
        matrix.sort_indices()
        return matrix
