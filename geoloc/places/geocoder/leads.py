"""The likeliest place for each name in a text, and the chance that it is right."""

from dataclasses import dataclass

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.places.geocoder.context import DOUBT_AMONG_FILLERS, Mentions
from geoloc.places.geocoder.kinds import Form, Level
from geoloc.places.geocoder.names import Names
from geoloc.places.geocoder.readings import Readings
from geoloc.places.geometry import LOCAL_MILES, miles_between

_MIN_ALTERNATIVE_SHARE = 0.02
_NEGLIGIBLE_SHARE = 1e-4
_MAX_CONFIDENCE = 0.99
# Whoever means the province of Madrid by "Madrid" still lives, most likely, near the town.
_SURROUNDING_CREDIT = 0.7
# The confidence that is left to "Chicago sports fan", to "Turkey sandwich" and to "2 hours from Chicago".
_SHARE_IN_PHRASE = 0.75
_SHARE_OF_HOMONYM_IN_PHRASE = 0.35
_SHARE_IF_DISTANT = 0.35
# A town of this weight is meant as often as the neighbourhoods, shops and jokes of its name that no gazetteer
# has. Its odds against them grow by this power of its people.
_UNLISTED_WEIGHT = 2.6
_UNLISTED_POWER = 0.7
# An abbreviation has many more such rivals. The weight of an airport's code already allows for most of them.
_UNLISTED_FOR_CODE, _UNLISTED_FOR_AIRPORT = 1.6, 0.7


@dataclass(frozen=True)
class Leads:
    """The best reading of each mention that is a place, in order. The mentions that only qualify are gone.

    `strength` is the log10 odds that the mention is a place at all, and `confidence` the chance that it is
    this one. Lead `rival_lead[n]` means the namesake `rival_place[n]` with the chance `rival_share[n]`, if it
    means a place.
    """

    reading: Ints
    text: Ints
    place: Ints
    strength: Floats
    recency: Floats
    confidence: Floats
    rival_lead: Ints
    rival_place: Ints
    rival_share: Floats


def find_leads(mentions: Mentions, readings: Readings, favour: Floats | None, names: Names) -> Leads:
    """`favour` is added to each place's score among namesakes, but never turns a word into a place."""
    mention, score = readings.mention, readings.score
    strength = np.full(len(mentions.text), -np.inf)
    np.maximum.at(strength, mention, score)
    live = np.flatnonzero(((strength > 0) & ~mentions.is_denied)[mention])
    favoured = score if favour is None else score + favour[readings.place]
    leads = _without_qualifiers(live[best_of_each(mention[live], favoured[live])], readings, mentions, names)
    place = names.answer[readings.place[leads]]

    # A lead's namesakes share the probability that its mention is a place at all.
    lead_of = np.full(len(mentions.text), -1)
    lead_of[mention[leads]] = np.arange(len(leads))
    rivals = live[lead_of[mention[live]] >= 0]
    lead, rival_place = lead_of[mention[rivals]], names.answer[readings.place[rivals]]
    odds = 10.0 ** (favoured[rivals] - favoured[leads][lead])
    share = odds / np.bincount(lead, odds)[lead]
    matters = share >= _NEGLIGIBLE_SHARE
    lead, rival_place, share = lead[matters], rival_place[matters], share[matters]
    agrees = is_same_answer(rival_place, place[lead], names)
    is_around = surrounds(rival_place, place[lead], names)
    own_share = np.bincount(lead, share * np.where(agrees, 1, _SURROUNDING_CREDIT * is_around), len(leads))
    chance_of_place = _share_meant(leads, readings, mentions) / (1 + 10.0 ** -strength[mention[leads]])
    chance_of_place *= _share_listed(leads, readings, mentions, names)
    confidence = chance_of_place * own_share * names.answer_share[readings.place[leads]]
    listed = (share >= _MIN_ALTERNATIVE_SHARE) & ~agrees
    return Leads(
        reading=leads,
        text=mentions.text[mention[leads]],
        place=place,
        strength=strength[mention[leads]],
        recency=_recencies(leads, readings, mentions),
        confidence=np.minimum(confidence, _MAX_CONFIDENCE),
        rival_lead=lead[listed],
        rival_place=rival_place[listed],
        rival_share=share[listed],
    )


def _without_qualifiers(leads: Ints, readings: Readings, mentions: Mentions, names: Names) -> Ints:
    """Drop the mentions that only say where a smaller place is: the "Maine" of "Portland, Maine"."""
    is_lead = np.zeros(len(readings.place), bool)
    is_lead[leads] = True
    level = np.full(len(mentions.text), -1)
    level[readings.mention[leads]] = names.level[readings.place[leads]]
    name, qualifier = readings.mention[readings.qualified], readings.qualifiers
    # Among equals only the later one goes, so that "New York, New York" keeps an answer.
    is_larger = (level[qualifier] > level[name]) | ((level[qualifier] == level[name]) & (qualifier > name))
    is_spent = np.zeros(len(mentions.text), bool)
    is_spent[qualifier[is_lead[readings.qualified] & is_larger]] = True
    return leads[~is_spent[readings.mention[leads]]]


def _recencies(leads: Ints, readings: Readings, mentions: Mentions) -> Floats:
    """What is said of a qualifier is said of its town: Houston has been left in "Houston, TX to Tulsa"."""
    of_qualifier = np.zeros(len(readings.place))
    said = mentions.recency[readings.qualifiers]
    is_said = (said != 0) & (
        mentions.first_word[readings.qualifiers] == mentions.next_word[readings.mention[readings.qualified]]
    )
    of_qualifier[readings.qualified[is_said]] = said[is_said]
    own = mentions.recency[readings.mention[leads]]
    return np.where(own == 0, of_qualifier[leads], own)


def _share_meant(leads: Ints, readings: Readings, mentions: Mentions) -> Floats:
    """How often a name in each lead's setting says where the writer is."""
    mention, form = readings.mention[leads], readings.form[leads]
    is_bare = ~np.isin(leads, readings.qualified, kind="table")
    is_loose = mentions.is_in_phrase[mention] & is_bare
    # A college, a demonym or a number among other words only suggests a town.
    is_stray = is_bare & (form & Form.POSTCODE > 0) & (mentions.doubt[mention] > DOUBT_AMONG_FILLERS)
    is_hint = is_stray | (form & Form.AFFILIATION > 0)
    return np.select(
        [mentions.is_distant[mention], is_loose & (form & Form.HOMONYM > 0), is_loose | is_hint],
        [_SHARE_IF_DISTANT, _SHARE_OF_HOMONYM_IN_PHRASE, _SHARE_IN_PHRASE],
        1.0,
    )


def _share_listed(leads: Ints, readings: Readings, mentions: Mentions, names: Names) -> Floats:
    """How often each name means a town of the gazetteer. Only a region or less beside it makes that sure."""
    is_open = names.level[readings.place] == Level.TOWN
    is_open[readings.qualified[mentions.top_level[readings.qualifiers] < Level.COUNTRY]] = False
    form = readings.form[leads]
    is_open = is_open[leads] & (form & Form.POSTCODE == 0)
    for_code = np.where(form & Form.ALIAS > 0, _UNLISTED_FOR_AIRPORT, _UNLISTED_FOR_CODE)
    unlisted = _UNLISTED_WEIGHT + for_code * (form & Form.CODE > 0)
    return np.asarray(1 / (1 + is_open * 10.0 ** (_UNLISTED_POWER * (unlisted - readings.weight[leads]))))


def best_of_each(group: Ints, value: Floats) -> Ints:
    """The position of the first highest value in each run of `group`."""
    is_start = np.diff(group, prepend=-1) > 0
    run = np.cumsum(is_start) - 1
    tops = np.flatnonzero(value == np.maximum.reduceat(value, np.flatnonzero(is_start))[run])
    return tops[np.diff(run[tops], prepend=-1) > 0]


def surrounds(area: Ints, place: Ints, names: Names) -> Bools:
    return np.asarray((np.ascontiguousarray(names.within.take(place, axis=0).T) == area).any(axis=0))


def is_same_answer(a: Ints, b: Ints, names: Names) -> Bools:
    same = a == b
    towns = np.flatnonzero(~same & (names.level[a] == Level.TOWN) & (names.level[b] == Level.TOWN))
    a, b = a[towns], b[towns]
    same[towns] = miles_between(names.lat[a], names.lon[a], names.lat[b], names.lon[b]) <= LOCAL_MILES
    return np.asarray(same)
