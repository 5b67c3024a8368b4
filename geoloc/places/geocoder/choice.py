"""Choosing one answer for each text, with its confidence and its alternatives."""

from dataclasses import dataclass

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.places.geocoder.context import Mentions
from geoloc.places.geocoder.kinds import Form
from geoloc.places.geocoder.leads import Leads, best_of_each, find_leads, is_same_answer, surrounds
from geoloc.places.geocoder.names import Names
from geoloc.places.geocoder.readings import Readings

MAX_ALTERNATIVES = 3
# How often the writer is in each other place of a list, for each time that they are in the chosen one.
_ODDS_OF_OTHER_PLACE = 0.55
# That is halved for a former home, and quartered for a birthplace.
_RECENCY_POWER = 0.2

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

    def __getitem__(self, texts: slice) -> "Answers":
        """A view, through which these texts' answers can be set."""
        return Answers(self.place[texts], self.confidence[texts], self.alternatives[texts])

    def set(self, texts: int | Ints, places: int | Ints, confidence: float | Floats) -> None:
        """Replace what the names in these texts gave."""
        self.place[texts], self.confidence[texts], self.alternatives[texts] = places, confidence, -1


def choose(
    answers: Answers, mentions: Mentions, readings: Readings, favour: Floats | None, names: Names
) -> None:
    """Pick the best reading of each mention, then write the best mention of each text to `answers`."""
    leads = find_leads(mentions, readings, favour, names)
    is_symbol = readings.form[leads.reading] & (Form.POSTCODE | Form.FLAG | Form.AFFILIATION) > 0
    rank = (
        np.minimum(leads.strength, _CERTAIN)
        + _LEVEL_PREFERENCE[names.level[readings.place[leads.reading]]]
        + _FIRST_PREFERENCE * (np.diff(leads.text, prepend=-1) > 0)
        + leads.recency
        - _SYMBOL_PENALTY * is_symbol
    )
    winners = best_of_each(leads.text, rank)
    answers.set(leads.text[winners], leads.place[winners], leads.confidence[winners])
    answers.confidence[:] = (
        answers.confidence * _share_among_places(leads, answers, is_symbol, names)
    ).round(2)
    of_winner = np.isin(leads.rival_lead, winners, kind="table")
    _list_alternatives(
        answers,
        np.append(leads.text, leads.text[leads.rival_lead[of_winner]]),
        np.append(leads.place, leads.rival_place[of_winner]),
        np.append(np.ones(len(leads.text)), leads.rival_share[of_winner]),
    )


def _share_among_places(leads: Leads, answers: Answers, is_symbol: Bools, names: Names) -> Floats:
    """For each text, how often its answer is the one of its places in which the writer is."""
    chosen = answers.place[leads.text]
    # A flag, an area code or a college is a rival only where the text has nothing better: "408 / 909".
    has_names = np.bincount(leads.text, ~is_symbol)[leads.text] > 0
    is_other = ~(is_symbol & has_names) & ~is_same_answer(leads.place, chosen, names)
    is_other &= ~surrounds(leads.place, chosen, names) & ~surrounds(chosen, leads.place, names)
    latest = np.full(len(answers.place), -np.inf)
    np.maximum.at(latest, leads.text, leads.recency)
    still_there = 10.0 ** (_RECENCY_POWER * (leads.recency - latest[leads.text]))
    others = np.bincount(leads.text, leads.confidence * is_other * still_there, len(answers.place))
    return np.asarray(1 / (1 + _ODDS_OF_OTHER_PLACE * others))


def _list_alternatives(answers: Answers, text: Ints, place: Ints, likelihood: Floats) -> None:
    other = np.flatnonzero(place != answers.place[text])
    other = other[np.sort(np.unique(text[other] << 32 | place[other], return_index=True)[1])]
    other = other[np.lexsort((-likelihood[other], text[other]))]
    column = np.arange(len(other)) - np.searchsorted(text[other], text[other])
    shown = column < MAX_ALTERNATIVES
    answers.alternatives[text[other[shown]], column[shown]] = place[other[shown]]
