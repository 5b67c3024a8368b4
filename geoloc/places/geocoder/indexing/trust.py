"""Correcting the weights of names: against ordinary words, and against each other. Weights are log10."""

import numpy as np
import pandas as pd

from geoloc.places.geocoder.indexing.atlas import Atlas
from geoloc.places.geocoder.indexing.lexicon import Lexicon
from geoloc.places.geocoder.indexing.senses import Origin
from geoloc.places.geocoder.kinds import QUALIFIER_ONLY, Form, Level

_COMMON_ZIPF = 3.3
_EVERYDAY_ZIPF = 5.4
_FAMOUS_WEIGHT = 6.2
# A word is mostly not the place if the place's weight exceeds its Zipf frequency by less than this.
_EXPLAINED = 1.1
_NATIVE_GAIN = 0.4
_FALSE_FRIEND_LOSS = 2.5
_SHORT_WORD_LOSS = 1.5
_FOREIGN_WORD_LOSS = 0.5

_LEAD = 0.5
_TOWN_REGION_SHARE = 0.55
_OWNER_WEIGHT = 3.6
_MAX_BORROWED_LEAD = 1.8
_NAMESAKE_TOWN_LEAD = 0.8
# A town takes its region's name for itself if it has at least this much of the region's weight.
_NAMESAKE_TOWN_SHARE = -1.3


def doubt_words(table: pd.DataFrame, atlas: Atlas, lexicon: Lexicon) -> pd.DataFrame:
    """Trust "Roma", which is a common word in Italy, and distrust "Soul", which is no Korean word."""
    main_zipf = table[table["origin"] == Origin.MAIN].groupby("place")["zipf"].first()
    # A mere qualifier has no weight to lose: the "DE" of "Munich, DE" stays, however common the word.
    words = table[(lexicon.zipf(table["key"].to_numpy()) > 0) & (table["weight"] > QUALIFIER_ONLY)]
    origin, zipf, place = words["origin"], words["zipf"], words["place"].to_numpy()
    language = lexicon.language(words["key"].to_numpy())
    spoken = {code: {tag[:2] for tag in c["languages"].split(",")[:2]} for code, c in atlas.countries.items()}
    pairs = zip(language.tolist(), place.tolist(), strict=True)
    is_spoken = np.array([lexicon.languages[n] in spoken[atlas.country[at]] for n, at in pairs])
    is_native = is_spoken & (language != lexicon.languages.index("en"))
    is_town, is_common = atlas.level[place] == Level.TOWN, zipf > _COMMON_ZIPF
    is_famous = ~is_town | (atlas.weight[place] >= _FAMOUS_WEIGHT)
    is_other, is_script = origin.isin([Origin.OTHER, Origin.UNRELATED]), origin == Origin.SCRIPT
    is_unexplained = is_common & (zipf > atlas.weight[place] - _EXPLAINED)

    # A true translation is about as common in its language as the main name is in the world's.
    main, at_home = main_zipf.reindex(place, fill_value=0).to_numpy(), zipf - lexicon.log_shares[language]
    is_false = ~is_native & (
        (is_other & is_common & (zipf > main + 0.3))
        | ((is_other | is_script) & ~is_famous & (at_home > np.maximum(main + 0.9, _COMMON_ZIPF + 0.5)))
        | (is_script & (at_home > _EVERYDAY_ZIPF))
    )
    is_trusted = is_native & is_other & is_common & is_town & ~is_unexplained
    is_american = atlas.within[place, Level.COUNTRY] == atlas.by_code["US"]
    changes = (
        (is_false, -_FALSE_FRIEND_LOSS),
        (is_trusted, _NATIVE_GAIN),
        ((is_other | (origin == Origin.SHORT)) & is_town & is_unexplained, -_SHORT_WORD_LOSS),
        (
            (origin == Origin.MAIN) & ~is_spoken & is_unexplained & (words["weight"] < 5.3),
            -_FOREIGN_WORD_LOSS,
        ),
        # Such a code counts only beside a state, as in "LIT, AR".
        ((origin == Origin.AIRPORT) & is_common & is_american, -_FALSE_FRIEND_LOSS),
        ((origin == Origin.AIRPORT) & is_common, -np.inf),
    )
    table = table.copy()
    table.loc[words.index, "weight"] += np.select(
        [case for case, _ in changes], [by for _, by in changes], 0.0
    )
    table.loc[words.index[is_trusted], "origin"] = Origin.NATIVE
    table.loc[words.index[is_trusted], "form"] &= ~int(Form.ALIAS)
    return table[table["weight"] >= QUALIFIER_ONLY]


def rank_rivals(table: pd.DataFrame, atlas: Atlas) -> pd.DataFrame:
    """One row for each phrase and place, with the senses of a phrase in the order that people mean them."""
    table = table.assign(is_town=atlas.level[table["place"]] == Level.TOWN)
    table["weight"] = np.fmin(table["weight"], _below_owners(table))
    table["weight"] = np.fmax(table["weight"], _as_their_regions(table, atlas))
    for level in (Level.COUNTY, Level.REGION):
        table["weight"] = np.fmin(table["weight"], _below_namesake_towns(table, atlas, level))
    table["weight"] = np.fmax(table["weight"], _above_rivals(table))
    table = table.sort_values(["key", "weight", "place"], ascending=[True, False, True])
    table["support"] = table.groupby(["key", "place"])["support"].transform("max")
    # GeoNames also has an accented form of San Jose, California, which its residents do not use.
    is_english = np.array(
        [atlas.countries.get(c, {}).get("languages", "")[:2] == "en" for c in atlas.country]
    )
    accent = (table["form"] & int(Form.ACCENTED)).where(~is_english[table["place"]], 0)
    table["form"] |= accent.groupby([table["key"], table["place"]]).transform("max")
    return table.drop_duplicates(["key", "place"])


def _below_owners(table: pd.DataFrame) -> pd.Series:
    """Bethlehem is a town's own name before it is a translation of Belém."""
    origin, weight = table["origin"], table["weight"]
    owners = table[table["is_town"] & (origin == Origin.MAIN)]
    owner = table["key"].map(owners.groupby("key")["weight"].max())
    is_rival, is_notable = weight < owner + _MAX_BORROWED_LEAD, owner >= _OWNER_WEIGHT
    is_borrowed = (origin == Origin.UNRELATED) & (is_rival | is_notable)
    is_borrowed |= (origin == Origin.OTHER) & is_rival & is_notable
    return owner.where(table["is_town"] & is_borrowed) - _LEAD


def _as_their_regions(table: pd.DataFrame, atlas: Atlas) -> pd.Series:
    """A name that a town shares with a region that is little more than the town is a good name for it."""
    place = table["place"].to_numpy()
    region = atlas.within[place, Level.REGION]
    fills = table["is_town"] & (atlas.people[place] > _TOWN_REGION_SHARE * atlas.people[region])
    areas = pd.MultiIndex.from_frame(
        table.loc[~table["is_town"] & (table["origin"] == Origin.MAIN), ["key", "place"]]
    )
    is_shared = pd.MultiIndex.from_arrays([table.loc[fills, "key"], region[fills]]).isin(areas)
    return pd.Series(atlas.weight[place] - _LEAD, table.index).where(
        table.index.isin(table.index[fills][is_shared])
    )


def _below_namesake_towns(table: pd.DataFrame, atlas: Atlas, level: Level) -> pd.Series:
    """Madrid is the town rather than the province around it. Oklahoma, like every US state, is the state."""
    towns = table[table["is_town"] & (table["weight"] > atlas.weight[table["place"]] - 0.75)]
    inside = towns.assign(place=atlas.within[towns["place"], level])
    if level == Level.REGION:
        is_major = inside["weight"] - atlas.weight[inside["place"]] > _NAMESAKE_TOWN_SHARE
        inside = inside[is_major & (atlas.within[inside["place"], Level.COUNTRY] != atlas.by_code["US"])]
    limit = inside.groupby(["key", "place"])["weight"].max().rename("limit") - _NAMESAKE_TOWN_LEAD
    return table.join(limit, on=["key", "place"])["limit"].where(table["origin"] != Origin.TITLED)


def _above_rivals(table: pd.DataFrame) -> pd.Series:
    """A name in the vocabulary means its place before any other."""
    is_known = table["origin"] == Origin.KNOWN
    rivals = table[~is_known & table["key"].isin(table.loc[is_known, "key"])]
    own = pd.MultiIndex.from_frame(table.loc[is_known, ["key", "place"]])
    rivals = rivals[~pd.MultiIndex.from_frame(rivals[["key", "place"]]).isin(own)]
    return table["key"].map(rivals.groupby("key")["weight"].max()).where(is_known) + _LEAD
