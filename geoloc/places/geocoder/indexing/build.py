"""Assembling the index of names."""

import re
from itertools import chain

import numpy as np
import pandas as pd

from geoloc.arrays import Floats
from geoloc.places.geocoder.indexing import senses
from geoloc.places.geocoder.indexing.atlas import Atlas
from geoloc.places.geocoder.indexing.lexicon import Lexicon, Phrases, key_phrases
from geoloc.places.geocoder.indexing.variants import Variants
from geoloc.places.geocoder.indexing.vocabulary import phrases, read_vocabulary
from geoloc.places.geocoder.names import QUALIFIER_ONLY, Level, Role
from geoloc.places.geocoder.spelling import MAX_LETTERS, Cuts, Keys, split_words, word_keys
from geoloc.places.store import Arrays
from geoloc.progress import progress

_UNSPACED = re.compile("[ぁ-ヿ㐀-鿿가-힣]")
# All in log10 units.
_COMMON_ZIPF = 3.3
_COMMONER_THAN_MAIN_NAME = 0.3
_FALSE_FRIEND = 2.5
_NATIVE_NAME = 0.4
_KNOWN_LEAD = 0.5
_NAMESAKE_TOWN_LEAD = 0.8
# A town takes its region's name for itself if it has at least this much of the region's weight.
_NAMESAKE_TOWN_SHARE = -1.3
_MENDABLE_WEIGHT = 3.7
_MENDABLE_LETTERS = (5, 16)


def build() -> Arrays:
    """The arrays that `Names` reads."""
    with progress("Indexing place names (first use only)", total=5) as advance:
        atlas, variants = Atlas(), Variants()
        advance(1)
        table = pd.DataFrame(
            chain(
                senses.town_senses(atlas, variants),
                senses.area_senses(atlas, variants),
                senses.postal_senses(atlas),
                senses.known_senses(atlas, variants),
            )
        )
        advance(1)
        lexicon = Lexicon()
        advance(1)
        spellings = table["name"].tolist()
        named = key_phrases(spellings)
        table["key"] = named.key
        table["zipf"] = lexicon.phrase_zipf(named, np.array([bool(_UNSPACED.search(s)) for s in spellings]))
        advance(1)
        table["weight"] += _trust_in_other_names(table, atlas, lexicon)
        table = _settle_rivals(table[table["key"] > 0], atlas)
        return {**atlas.arrays(), **_phrase_arrays(table, named, lexicon), **_slip_arrays(table)}


def _trust_in_other_names(table: pd.DataFrame, atlas: Atlas, lexicon: Lexicon) -> Floats:
    """Trust "Roma", a common word in Italy, and distrust "Soul", which is commoner than "Seoul" and not Korean."""
    place, zipf = table["place"].to_numpy(), table["zipf"].to_numpy()
    origin = table["origin"]
    main_zipf = (
        table[origin == "main"].groupby("place")["zipf"].first().reindex(place, fill_value=0).to_numpy()
    )
    common = np.flatnonzero((origin == "other").to_numpy() & (zipf > _COMMON_ZIPF))
    keys = table["key"].to_numpy()[common]
    spoken = {code: {tag[:2] for tag in c["languages"].split(",")[:2]} for code, c in atlas.countries.items()}
    is_word = lexicon.zipf(keys) > 0
    is_native = is_word & [
        lexicon.languages[language][:2] in spoken[atlas.country[at]] - {"en"}
        for language, at in zip(lexicon.language(keys).tolist(), place[common].tolist(), strict=True)
    ]
    is_false = is_word & (zipf[common] > main_zipf[common] + _COMMONER_THAN_MAIN_NAME)
    trust = np.zeros(len(table))
    trust[common] = np.select(
        [is_native, is_false], [_NATIVE_NAME * (atlas.level[place[common]] == Level.TOWN), -_FALSE_FRIEND]
    )
    # GeoNames' airport codes are kept only where they spell no word.
    trust[(origin == "airport").to_numpy() & (zipf > _COMMON_ZIPF)] = QUALIFIER_ONLY
    return trust


def _settle_rivals(table: pd.DataFrame, atlas: Atlas) -> pd.DataFrame:
    """One row for each phrase and place, with rival senses of a phrase in the order that people mean them."""
    table = table.assign(level=atlas.level[table["place"]])
    # "Madrid" is the city rather than the province or region around it, but "Madrid Province" is not.
    towns = table[(table["level"] == Level.TOWN) & (table["weight"] > atlas.weight[table["place"]] - 0.75)]
    for level in (Level.COUNTY, Level.REGION):
        inside = towns.assign(place=atlas.within[towns["place"], level])
        inside = inside[
            (level == Level.COUNTY)
            | (inside["weight"] - atlas.weight[inside["place"]] > _NAMESAKE_TOWN_SHARE)
        ]
        limit = inside.groupby(["key", "place"])["weight"].max().rename("limit") - _NAMESAKE_TOWN_LEAD
        limit = table.join(limit, on=["key", "place"])["limit"].where(table["origin"] != "titled")
        table["weight"] = np.fmin(table["weight"], limit)

    is_known = table["origin"] == "known"
    rivals = table[~is_known & table["key"].isin(table.loc[is_known, "key"])]
    own = pd.MultiIndex.from_frame(table.loc[is_known, ["key", "place"]])
    rivals = rivals[~pd.MultiIndex.from_frame(rivals[["key", "place"]]).isin(own)]
    lead = table.loc[is_known, "key"].map(rivals.groupby("key")["weight"].max()) + _KNOWN_LEAD
    table.loc[is_known, "weight"] = np.fmax(table.loc[is_known, "weight"], lead)

    table = table.sort_values(["key", "weight", "place"], ascending=[True, False, True])
    table["support"] = table.groupby(["key", "place"])["support"].transform("max")
    return table.drop_duplicates(["key", "place"])


def _phrase_arrays(table: pd.DataFrame, named: Phrases, lexicon: Lexicon) -> Arrays:
    words = read_vocabulary("words")
    listed = [
        (Role[name.upper()], phrase) for name, text in words["roles"].items() for phrase in phrases(text)
    ]
    marked = key_phrases([phrase for _, phrase in listed])
    openings = np.concatenate([named.openings, marked.openings])
    # Key 0 is among the openings, and becomes the unknown phrase.
    keys = np.unique(
        np.concatenate([named.key, named.words, marked.key, marked.words, openings, lexicon.keys])
    )
    sense_keys: Keys = table["key"].to_numpy()
    zipf = lexicon.zipf(keys)
    np.maximum.at(zipf, np.searchsorted(keys, sense_keys), table["zipf"].to_numpy())
    role = np.zeros(len(keys), np.uint8)
    np.bitwise_or.at(role, np.searchsorted(keys, marked.key), np.array([r for r, _ in listed], np.uint8))
    continues = np.zeros(len(keys), bool)
    continues[np.searchsorted(keys, openings)] = True
    zipf[0], role[0], continues[0] = 0, 0, False
    return {
        "keys": keys,
        "zipf": zipf.astype(np.float32),
        "role": role,
        "continues": continues,
        "first_sense": np.append(np.searchsorted(sense_keys, keys), len(table)).astype(np.int32),
        "place": table["place"].to_numpy(np.int32),
        "weight": table["weight"].to_numpy(np.float32),
        "support": table["support"].to_numpy(np.float32),
        "form": table["form"].to_numpy(np.uint8),
    }


def _slip_arrays(table: pd.DataFrame) -> Arrays:
    """The words of well-known names, weightiest first, and their keys with each letter left out."""
    is_trusted = table["origin"].isin(["main", "known"]) & (table["weight"] >= _MENDABLE_WEIGHT)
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
