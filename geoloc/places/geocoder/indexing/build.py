"""Assembling the index of names."""

import re
from itertools import chain, islice

import numpy as np
import pandas as pd

from geoloc.places.geocoder.indexing import senses
from geoloc.places.geocoder.indexing.atlas import Atlas
from geoloc.places.geocoder.indexing.lexicon import Lexicon, key_phrases
from geoloc.places.geocoder.indexing.senses import Origin
from geoloc.places.geocoder.indexing.trust import doubt_words, rank_rivals
from geoloc.places.geocoder.indexing.variants import Variants
from geoloc.places.geocoder.kinds import Form, Role
from geoloc.places.geocoder.spelling import MAX_LETTERS, Cuts, Keys, split_words, word_keys
from geoloc.places.sources import phrases, read_vocabulary
from geoloc.places.store import Arrays
from geoloc.progress import progress

_UNSPACED = re.compile("[ぁ-ヿ㐀-鿿가-힣]")
_SENSES_AT_ONCE = 100_000
_EXPECTED_STEPS = 22
_MENDABLE_WEIGHT = 3.7
_NICKNAME_LETTERS = 8
_MENDABLE_LETTERS = (5, 16)


def build() -> Arrays:
    """The arrays that `Names` reads."""
    with progress("Indexing place names (first use only)", total=_EXPECTED_STEPS) as advance:
        lexicon = Lexicon()
        advance(2)
        atlas, variants = Atlas(), Variants()
        advance(2)
        every_sense = chain(
            senses.town_senses(atlas, variants),
            senses.area_senses(atlas, variants),
            senses.postal_senses(atlas),
            senses.known_senses(atlas, variants),
        )
        parts, words, openings = [], [], []
        while batch := list(islice(every_sense, _SENSES_AT_ONCE)):
            spellings = [sense.name for sense in batch]
            named = key_phrases(spellings)
            zipf = lexicon.phrase_zipf(named, np.array([bool(_UNSPACED.search(s)) for s in spellings]))
            parts.append(pd.DataFrame(batch).assign(key=named.key, zipf=zipf)[named.key > 0])
            words += [named.key, named.words]
            openings.append(named.openings)
            advance(1)
        # The towns' records are most of the memory in use, and are not needed again.
        atlas.towns.clear()
        table = rank_rivals(doubt_words(pd.concat(parts, ignore_index=True), atlas, lexicon), atlas)
        advance(2)
        return {
            **atlas.arrays(),
            **_phrase_arrays(table, words, openings, lexicon),
            **_slip_arrays(table),
        }


def _phrase_arrays(
    table: pd.DataFrame, words: list[Keys], unfinished: list[Keys], lexicon: Lexicon
) -> Arrays:
    vocabulary = read_vocabulary("words")
    roles = vocabulary["roles"]
    listed = [(Role[name.upper()], phrase) for name, text in roles.items() for phrase in phrases(text)]
    # "WESTCOAST" is no more a place than "West Coast".
    listed += [(role, phrase.replace(" ", "")) for role, phrase in listed if role == Role.NOWHERE]
    marked = key_phrases([phrase for _, phrase in listed])
    openings = np.concatenate([*unfinished, marked.openings])
    # Key 0 is among the openings, and becomes the unknown phrase.
    keys = np.unique(np.concatenate([*words, marked.key, marked.words, openings, lexicon.keys]))
    sense_keys: Keys = table["key"].to_numpy()
    zipf = lexicon.zipf(keys)
    np.maximum.at(zipf, np.searchsorted(keys, sense_keys), table["zipf"].to_numpy())
    role = np.zeros(len(keys), np.uint16)
    np.bitwise_or.at(role, np.searchsorted(keys, marked.key), np.array([r for r, _ in listed], np.uint16))
    continues = np.zeros(len(keys), bool)
    continues[np.searchsorted(keys, openings)] = True
    zipf[0], role[0], continues[0] = 0, 0, False
    role_sets, role_set = np.unique(role, return_inverse=True)
    is_homonym = np.isin(sense_keys, key_phrases(phrases(vocabulary["homonyms"])).key)
    return {
        "keys": keys,
        "zipf": zipf.astype(np.float16),
        "role_set": role_set.astype(np.min_scalar_type(len(role_sets))),
        "role_sets": role_sets,
        "continues": continues,
        "first_sense": np.append(np.searchsorted(sense_keys, keys), len(table)).astype(np.int32),
        "place": table["place"].to_numpy(np.int32),
        "weight": table["weight"].to_numpy(np.float32),
        "support": table["support"].to_numpy(np.float16),
        "form": table["form"].to_numpy(np.uint8) | is_homonym * np.uint8(Form.HOMONYM),
    }


def _slip_arrays(table: pd.DataFrame) -> Arrays:
    """The words of well-known names, weightiest first, and their keys with each letter left out."""
    is_long_nickname = (table["origin"] == Origin.KNOWN) & (table["name"].str.len() >= _NICKNAME_LETTERS)
    is_trusted = (table["origin"].isin([Origin.MAIN, Origin.NATIVE]) | is_long_nickname) & (
        table["weight"] >= _MENDABLE_WEIGHT
    )
    ranked = table[is_trusted].sort_values("weight", ascending=False, kind="stable")["name"]
    shortest, longest = _MENDABLE_LETTERS
    words = dict.fromkeys(split_words(ranked.tolist()).folded)
    mendable = ["", *(w for w in words if shortest <= len(w) <= longest and w.isascii() and w.isalpha())]
    cuts = Cuts(mendable)
    word, at = np.nonzero(np.arange(MAX_LETTERS) < cuts.length[:, None])
    keys = np.append(word_keys(mendable), cuts.without[word, at])
    word = np.append(np.arange(len(mendable)), word)
    order = np.argsort(word, kind="stable")
    slips, first = np.unique(keys[order], return_index=True)
    return {"slips": slips, "slip_word": word[order[first]].astype(np.int32), "mendable": np.array(mendable)}
