"""How common each phrase is in ordinary writing, which is what tells "Hope" from "Hoboken"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import wordfreq

from geoloc.arrays import Bools, Floats, Ints
from geoloc.places.geocoder.spelling import Keys, extend_keys, split_words, word_keys
from geoloc.places.sources import read_vocabulary

_MIN_ZIPF = 2.2
_TEXTS_AT_ONCE = 50_000
# Each further word makes a phrase rarer than its rarest word: a little for "the", much for "beach".
_UBIQUITOUS_ZIPF = 7.2
_RARITY_PER_ZIPF = 0.75
_RARITY_RANGE = (0.15, 1.6)


@dataclass(frozen=True)
class Phrases:
    """Texts as keys. `words` and `owner` list every word. `openings` are keys of unfinished phrases."""

    key: Keys
    words: Keys
    owner: Ints
    openings: Keys


def key_phrases(texts: Sequence[str]) -> Phrases:
    """The key of each text, which is 0 if it has no words."""
    words, owners = [], []
    for at in range(0, len(texts), _TEXTS_AT_ONCE):
        split = split_words(texts[at : at + _TEXTS_AT_ONCE])
        words.append(word_keys(split.folded)[split.spelling])
        owners.append(split.text + at)
    word, owner = np.concatenate(words), np.concatenate(owners)
    length = np.bincount(owner, minlength=len(texts))
    first, key, openings = np.cumsum(length) - length, np.zeros(len(texts), np.uint64), []
    for position in range(length.max()):
        growing = np.flatnonzero(length > position)
        openings.append(key[growing])
        key[growing] = extend_keys(key[growing], word[first[growing] + position])
    return Phrases(key, word, owner, np.concatenate(openings))


class Lexicon:
    """Word frequencies pooled over languages, each language weighted by its share of social media."""

    def __init__(self) -> None:
        shares: dict[str, float] = read_vocabulary("countries")["languages"]
        self.languages = [code[:2] for code in shares]
        self.log_shares = np.log10(list(shares.values()))
        words: list[str] = []
        uses, language = [], []
        for number, (code, share) in enumerate(shares.items()):
            bands = wordfreq.get_frequency_list(code, "best" if share >= 0.2 else "small")
            for centibels, band in enumerate(bands):
                per_billion = share * 10 ** (9 - centibels / 100)
                if per_billion >= 10**_MIN_ZIPF:
                    words += band
                    uses += [per_billion] * len(band)
                    language += [number] * len(band)
        keys = key_phrases(words).key
        order = np.argsort(uses, kind="stable")[::-1]
        self.keys, first, word = np.unique(keys[order], return_index=True, return_inverse=True)
        self._zipf = np.log10(np.bincount(word, np.array(uses)[order]))
        self._language = np.array(language)[order[first]]

    def zipf(self, keys: Keys) -> Floats:
        """log10 of each word's uses in a billion, or 0 if it is rare."""
        at = self._nearest(keys)
        return np.where(self.keys[at] == keys, self._zipf[at], 0)

    def language(self, keys: Keys) -> Ints:
        """The language that uses each known word most."""
        return np.asarray(self._language[self._nearest(keys)])

    def phrase_zipf(self, phrases: Phrases, is_unspaced: Bools) -> Floats:
        """An estimate for each phrase from its words. Unspaced scripts have whole words in the lexicon."""
        zipf = self.zipf(phrases.words)
        rarest = np.full(len(phrases.key), _UBIQUITOUS_ZIPF + 1)
        np.minimum.at(rarest, phrases.owner, zipf)

        def rarity(of: Floats) -> Floats:
            return np.clip((_UBIQUITOUS_ZIPF - of) * _RARITY_PER_ZIPF, *_RARITY_RANGE)

        estimate = rarest + rarity(rarest) - np.bincount(phrases.owner, rarity(zipf), len(rarest))
        return np.maximum(np.where(is_unspaced, 0, estimate), self.zipf(phrases.key))

    def _nearest(self, keys: Keys) -> Ints:
        return np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
