"""Scoring each place that each mention could mean.

A score is log10 of the odds that the mention means the place rather than no place at all:

    score = weight of the name + support from qualifiers - noise of the phrase - doubt from its setting
"""

from dataclasses import dataclass

import numpy as np

from geoloc.arrays import Bools, Floats, Ints, expand_ranges
from geoloc.places.geocoder.context import Mentions
from geoloc.places.geocoder.kinds import QUALIFIER_ONLY, Form, Level
from geoloc.places.geocoder.names import Names
from geoloc.places.geocoder.qualifiers import find_agreements, is_outside_stated_area

# All in log10 units, but for the factor.
# The most noise that a name has beside a decisive qualifier: "Hope, AR" is a town, however common the word.
_DECIDED_NOISE = 4.5
# All the doubt that is left to a qualified name, if an unexplained word comes straight before it.
_DOUBT_AFTER_PROSE = 1.2
# An abbreviation among other words is likelier to be one of them.
_CODE_DOUBT_FACTOR = 1.5
_ACCENT_SUPPORT = 0.9
_ADDRESS_SUPPORT = 1.5
# For each level, what "Province of" or the like adds.
_TITLE_SUPPORT = np.array([0.0, 1.6, 2.0, 0.0])
# What a place loses for lying outside the area that qualifies its name.
_CONTRADICTION = 3.0
# Before a large town's name, a village elsewhere is likelier a neighbourhood that the gazetteer lacks.
_FLOOR_BEFORE_TOWN = 4.9
# So is any but a large town in another region, before a much weightier one: "Portão, Curitiba".
_LARGE_WEIGHT, _LEAD_OF_LARGER, _NEVER = 5.6, 0.8, 9.0


@dataclass(frozen=True)
class Readings:
    """Pairs of a mention and a place, ordered by mention.

    Reading `qualified[n]` lies in the area that mention `qualifiers[n]` names.
    """

    mention: Ints
    place: Ints
    weight: Floats
    form: Ints
    score: Floats
    qualified: Ints
    qualifiers: Ints


def score_readings(mentions: Mentions, names: Names) -> Readings:
    """Score every sense of every mention."""
    every_mention, every_sense = expand_ranges(
        mentions.top_sense, names.first_sense[mentions.spans.phrase + 1] - mentions.top_sense
    )
    leading = np.flatnonzero(names.weight.take(every_sense) > QUALIFIER_ONLY)
    mention, sense = every_mention[leading], every_sense[leading]
    place, weight, form = names.place.take(sense), names.weight.take(sense), names.form.take(sense)
    qualifying = np.flatnonzero(names.support.take(every_sense) > 0)
    agreed = find_agreements(
        mentions, mention, place, every_mention[qualifying], every_sense[qualifying], names
    )

    def readings_where(chosen: Bools) -> Bools:
        return np.bincount(agreed.reading[chosen], minlength=len(place)) > 0

    support = np.zeros(len(place))
    np.maximum.at(support, agreed.reading, agreed.support)
    support += _ACCENT_SUPPORT * (mentions.is_accented[mention] & (form & Form.ACCENTED > 0))
    coded = np.flatnonzero(mentions.may_be_region[mention])
    support[coded] += _ADDRESS_SUPPORT * (names.level[place[coded]] == Level.REGION)
    titled = np.flatnonzero(mentions.is_titled[mention])
    support[titled] += _TITLE_SUPPORT[names.level[place[titled]]]

    is_code, is_decided = form & Form.CODE > 0, readings_where(agreed.is_decisive)
    noise = np.where(is_code, mentions.code_noise[mention], mentions.noise[mention])
    noise = np.where(is_decided & ~is_code, np.minimum(noise, _DECIDED_NOISE), noise)
    doubt = mentions.doubt[mention] * np.where(is_code, _CODE_DOUBT_FACTOR, 1)
    doubt = np.where(
        readings_where(agreed.is_beside), _DOUBT_AFTER_PROSE * mentions.follows_prose[mention], doubt
    )

    has_decided = np.bincount(mention, is_decided, len(mentions.text))[mention] > 0
    is_contradicted = has_decided & ~readings_where(agreed.is_next)
    is_outside = is_outside_stated_area(mentions, mention, place, weight, agreed, names)
    support[is_outside] = 0
    next_town = _next_towns(mentions)[mention]
    before_town = _FLOOR_BEFORE_TOWN * ((next_town >= 0) & (support == 0))
    lesser = np.flatnonzero((next_town >= 0) & (weight < _LARGE_WEIGHT) & (support <= _ACCENT_SUPPORT))
    larger = next_town[lesser]
    is_elsewhere = names.areas[place[lesser], Level.REGION] != names.areas[names.place[larger], Level.REGION]
    before_town[lesser[is_elsewhere & (names.weight[larger] > weight[lesser] + _LEAD_OF_LARGER)]] = _NEVER
    floor = np.maximum(mentions.floor[mention] + doubt / 2, before_town)
    score = (
        weight + support - np.maximum(noise + doubt, floor) - _CONTRADICTION * (is_contradicted | is_outside)
    )
    describes = agreed.is_beside | (names.level[place[agreed.reading]] < mentions.top_level[agreed.qualifier])
    return Readings(
        mention, place, weight, form, score, agreed.reading[describes], agreed.qualifier[describes]
    )


def _next_towns(mentions: Mentions) -> Ints:
    """The sense of the town that surely comes straight after each mention, and not in a list, or -1."""
    is_town = (mentions.top_level == Level.TOWN) & mentions.is_sure & mentions.ends_clause
    towns = np.flatnonzero(is_town & (mentions.floor <= 0))
    starting_at = np.full(mentions.spans.stop.max(initial=0) + 1, -1)
    starting_at[mentions.spans.start[towns]] = towns
    after = starting_at[mentions.spans.stop]
    is_next = (after >= 0) & (mentions.lists_at_start[after] == mentions.lists_at_stop)
    return np.where(is_next, mentions.top_sense[after], -1)
