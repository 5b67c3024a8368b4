"""Finding every phrase of the index in a batch of texts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geoloc.arrays import Bools, Floats, Ints, expand_ranges
from geoloc.places.geocoder.names import Names
from geoloc.places.geocoder.repairs import repair
from geoloc.places.geocoder.spelling import Gap, Keys, extend_keys, split_words, word_keys


def running(flags: Bools) -> Ints:
    """Totals from which the count over any span is `running[stop] - running[start]`."""
    return np.append(0, np.cumsum(flags))


@dataclass(frozen=True)
class Tokens:
    """The words of a batch after repairs. A clause is a run of words with only spaces between them.

    `gap` has one more item than there are words, so that the gap after the last word can be asked for.
    """

    text: Ints
    gap: Ints
    clause: Ints
    key: Keys
    phrase: Ints
    is_capitals: Bools
    is_accented: Bools
    is_number: Bools
    floor: Floats


@dataclass(frozen=True)
class Spans:
    """Runs of words that are phrases of the index, ordered by where they start."""

    start: Ints
    stop: Ints
    phrase: Ints

    def __getitem__(self, chosen: Bools | Ints) -> "Spans":
        return Spans(self.start[chosen], self.stop[chosen], self.phrase[chosen])

    def __len__(self) -> int:
        return len(self.start)

    def words(self) -> tuple[Ints, Ints]:
        """Each word of each span, as the span's number and the word."""
        return expand_ranges(self.start, self.stop - self.start)

    def inside(self, others: "Spans", words: int) -> Bools:
        """Whether each span is a proper part of one of `others`."""
        reach = np.zeros(words + 1, np.intp)
        np.maximum.at(reach, others.start, others.stop)
        earlier_reach = np.append(0, np.maximum.accumulate(reach))
        return np.asarray((reach[self.start] > self.stop) | (earlier_reach[self.start] >= self.stop))


def tokenise(texts: Sequence[str], names: Names) -> Tokens:
    """Split the texts into words, and mend those that are unknown."""
    words = split_words(texts)
    folded = words.folded
    keys = word_keys(folded)
    phrases = names.find(keys)
    unknown = np.flatnonzero(phrases == 0).tolist()
    repairs = repair(list({folded[at] for at in unknown}), names)
    first, count, floor = np.arange(len(folded)), np.ones(len(folded), np.intp), np.zeros(len(folded))
    mended: list[str] = []
    for at in unknown:
        if found := repairs.get(folded[at]):
            first[at], count[at], floor[at] = len(folded) + len(mended), len(found.words), found.floor
            mended += found.words
    keys = np.append(keys, word_keys(mended))
    phrases = np.append(phrases, names.find(keys[len(folded) :]))

    typed, word = expand_ranges(first[words.spelling], count[words.spelling])
    spelling = words.spelling[typed]
    gap = np.where(word == first[spelling], words.gap[typed], Gap.SPACE)
    return Tokens(
        text=words.text[typed],
        gap=np.append(gap, Gap.START),
        clause=np.cumsum(gap > Gap.SPACE) - 1,
        key=keys[word],
        phrase=phrases[word],
        is_capitals=np.fromiter(map(str.isupper, words.spellings), bool)[spelling],
        is_accented=words.is_accented[spelling],
        is_number=np.fromiter(map(str.isdecimal, words.spellings), bool)[spelling],
        floor=floor[spelling],
    )


def find_spans(tokens: Tokens, names: Names) -> Spans:
    """Every phrase of the index that occurs, overlaps included. Each round grows the phrases by a word."""
    start, key, phrase = np.arange(len(tokens.key)), tokens.key, tokens.phrase
    rounds = [(start, start + 1, phrase)]
    while len(start):
        stop = rounds[-1][1]
        grows = names.continues[phrase] & (tokens.gap[stop] != Gap.START)
        start, key = start[grows], extend_keys(key[grows], tokens.key[stop[grows]])
        phrase = names.find(key)
        rounds.append((start, stop[grows] + 1, phrase))
    spans = Spans(*(np.concatenate(column) for column in zip(*rounds, strict=True)))
    spans = spans[spans.phrase > 0]
    return spans[np.argsort(spans.start, kind="stable")]
