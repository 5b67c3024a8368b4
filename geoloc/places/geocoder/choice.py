"""Choosing one answer for each text, with its confidence and its alternatives."""

from dataclasses import astuple, dataclass

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.places.geocoder.context import Mentions
from geoloc.places.geocoder.names import Form, Level, Names
from geoloc.places.geocoder.readings import Readings
from geoloc.places.geometry import LOCAL_MILES, miles_between

MAX_ALTERNATIVES = 3
_MIN_ALTERNATIVE_SHARE = 0.02
_MAX_CONFIDENCE = 0.99
# Whoever means the province of Madrid by "Madrid" still lives, most likely, near the city.
_SURROUNDING_CREDIT = 0.7
# The confidence that is left to "Chicago sports fan", to "Turkey sandwich" and to "2 hours from Chicago".
_SHARE_IN_PHRASE = 0.75
_SHARE_OF_HOMONYM_IN_PHRASE = 0.35
_SHARE_IF_DISTANT = 0.35

# Between the places of one text, in log10 units: past `_CERTAIN`, only level and order matter.
_CERTAIN = 2.0
_LEVEL_PREFERENCE = np.array([1.6, 1.0, 0.8, 0.0])
_FIRST_PREFERENCE = 0.6
_SYMBOL_PENALTY = 1.5


@dataclass(frozen=True)
class Answers:
    """A place for each text, or -1, with a row of other places that is padded with -1."""

    place: Ints
    confidence: Floats
    alternatives: Ints

    @classmethod
    def empty(cls, texts: int) -> "Answers":
        return cls(np.full(texts, -1), np.full(texts, np.nan), np.full((texts, MAX_ALTERNATIVES), -1))

    def followed_by(self, later: "Answers") -> "Answers":
        return Answers(*map(np.concatenate, zip(astuple(self), astuple(later), strict=True)))

    def set(self, texts: int | Ints, places: int | Ints, confidence: float | Floats) -> None:
        """Replace what the names in these texts gave."""
        self.place[texts], self.confidence[texts], self.alternatives[texts] = places, confidence, -1


def _best_of_each(group: Ints, value: Floats) -> Ints:
    """The position of the first highest value in each run of `group`."""
    is_start = np.diff(group, prepend=-1) > 0
    run = np.cumsum(is_start) - 1
    tops = np.flatnonzero(value == np.maximum.reduceat(value, np.flatnonzero(is_start))[run])
    return tops[np.diff(run[tops], prepend=-1) > 0]


def choose(
    texts: int, mentions: Mentions, readings: Readings, favour: Floats | None, names: Names
) -> Answers:
    """Pick the best reading of each mention, then the best mention of each text.

    `favour` is added to each place's score among namesakes, but never turns a word into a place.
    """
    answers = Answers.empty(texts)
    mention, score = readings.mention, readings.score
    strength = np.full(len(mentions.text), -np.inf)
    np.maximum.at(strength, mention, score)
    live = np.flatnonzero(((strength > 0) & ~mentions.is_denied)[mention])
    if not len(live):
        return answers
    favoured = score if favour is None else score + favour[readings.place]
    leads: Ints = live[_best_of_each(mention[live], favoured[live])]
    leads = _without_qualifiers(leads, readings, mentions, names)
    text = mentions.text[mention[leads]]
    rank = (
        np.minimum(strength[mention[leads]], _CERTAIN)
        + _LEVEL_PREFERENCE[names.level[readings.place[leads]]]
        + _FIRST_PREFERENCE * (np.diff(text, prepend=-1) > 0)
        + mentions.recency[mention[leads]]
        - _SYMBOL_PENALTY * (readings.form[leads] & (Form.POSTCODE | Form.FLAG) > 0)
    )
    winners = leads[_best_of_each(text, rank)]
    winner_of = np.full(texts, -1)
    winner_of[mentions.text[mention[winners]]] = winners
    answered = winner_of >= 0
    answers.place[answered] = names.answer[readings.place[winners]]

    # The winner's namesakes share the probability that its mention is a place at all.
    rivals = live[mention[live] == mention[winner_of[mentions.text[mention[live]]]]]
    rival_text, rival_place = mentions.text[mention[rivals]], names.answer[readings.place[rivals]]
    odds = 10.0 ** (favoured[rivals] - favoured[winner_of[rival_text]])
    share = odds / np.bincount(rival_text, odds)[rival_text]
    agrees = _is_same_answer(rival_place, answers.place[rival_text], names)
    is_place = 1 / (1 + 10.0 ** -strength[mention[winners]])
    surrounds = (names.within[answers.place[rival_text]] == rival_place[:, None]).any(axis=1)
    credit = np.where(agrees, 1, _SURROUNDING_CREDIT * surrounds)
    confidence = np.bincount(rival_text, share * credit, texts)[answered] * is_place
    confidence *= names.answer_share[readings.place[winners]] * _share_meant(winners, readings, mentions)
    answers.confidence[answered] = np.minimum(confidence, _MAX_CONFIDENCE).round(2)

    likely = (share >= _MIN_ALTERNATIVE_SHARE) & ~agrees
    _list_alternatives(
        answers,
        np.append(text, rival_text[likely]),
        np.append(names.answer[readings.place[leads]], rival_place[likely]),
        np.append(np.ones(len(leads)), share[likely]),
    )
    return answers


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


def _share_meant(winners: Ints, readings: Readings, mentions: Mentions) -> Floats:
    """How often a name in each winner's setting says where the writer is."""
    mention = readings.mention[winners]
    is_loose = mentions.is_in_phrase[mention] & ~np.isin(winners, readings.qualified, kind="table")
    return np.select(
        [mentions.is_distant[mention], is_loose & (readings.form[winners] & Form.HOMONYM > 0), is_loose],
        [_SHARE_IF_DISTANT, _SHARE_OF_HOMONYM_IN_PHRASE, _SHARE_IN_PHRASE],
        1.0,
    )


def _is_same_answer(a: Ints, b: Ints, names: Names) -> Bools:
    same = a == b
    towns = np.flatnonzero(~same & (names.level[a] == Level.TOWN) & (names.level[b] == Level.TOWN))
    a, b = a[towns], b[towns]
    same[towns] = miles_between(names.lat[a], names.lon[a], names.lat[b], names.lon[b]) <= LOCAL_MILES
    return np.asarray(same)


def _list_alternatives(answers: Answers, text: Ints, place: Ints, likelihood: Floats) -> None:
    other = np.flatnonzero(place != answers.place[text])
    other = other[np.sort(np.unique(text[other] << 32 | place[other], return_index=True)[1])]
    other = other[np.lexsort((-likelihood[other], text[other]))]
    column = np.arange(len(other)) - np.searchsorted(text[other], text[other])
    shown = column < MAX_ALTERNATIVES
    answers.alternatives[text[other[shown]], column[shown]] = place[other[shown]]
