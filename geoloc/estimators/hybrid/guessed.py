"""Weighing the guesses of a person or a language model.

A guesser has read what the model has, and knows more. So as far as their skill goes, their guess takes the
place of the model's own answer, and is not one more vote.
"""

from dataclasses import replace

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.estimators.hybrid.labels import Labels
from geoloc.estimators.hybrid.reaches import COUNTRY, NEAR, REGION, TOWN, LabelSums, hits
from geoloc.estimators.hybrid.statements import LEVEL_OF_KIND, Statements
from geoloc.estimators.hybrid.votes import Candidates
from geoloc.estimators.hybrid.zones import Zones
from geoloc.features.descriptions import Guesses
from geoloc.places.gazetteer import gazetteer, town_vectors

USUAL_CONFIDENCE = 0.7
"""Of a guess that states none."""
_HELD_UP = 0.95
"""Guessers are a little too sure, and no guess is certain."""
_PREFERENCE = 0.15
"""A guessed town is published unless the model's own is likelier by this much."""
_LEAST_SKILL = 0.15
"""With less, a guesser is passed over."""
_ASSUMED_RIGHT = 3
"""Skill is measured beside so many imagined guesses that were right, as their confidence promised."""
_IN_THE_STATED_AREA = 0.6
"""A guesser who reads the profile at all puts at least this share inside the area that it names."""
_IF_RIGHT = np.array([0.72, 0.28, 0, 0, 0], np.float32)
_IF_WRONG = np.array([0, 0, 0.1, 0.15, 0.35], np.float32)
"""By reach around the guessed town. What a wrong guess leaves goes to the model's own chances."""
_SURE_OF_THE_AREA = 0.5
"""A guess with less confidence says less of the region and the country too."""
_PASSED_OVER = 0.75
"""A town that the guesser passed over loses this share of its chance to its country at large."""


class Guessed:
    def __init__(self, guesses: Guesses, labels: Labels) -> None:
        confidence = _HELD_UP * np.nan_to_num(guesses.confidence, nan=USUAL_CONFIDENCE)
        every = Statements(
            guesses.user, gazetteer().parent[guesses.town], LEVEL_OF_KIND[guesses.kind], confidence
        )
        self.skill = np.minimum(
            _skill_at_towns(every, guesses.guesser, labels), _skill_at_areas(every, guesses, labels)
        )
        """For each guesser, from 0 for no better than chance to 1 for as good as they say."""
        self.skill[self.skill < _LEAST_SKILL] = 0
        self._said = every[~guesses.is_check]
        self._skill_of_user = np.zeros(len(labels.town), np.float32)
        self._skill_of_user[self._said.user] = self.skill[guesses.guesser[~guesses.is_check]]

    def towns(self, least_chance: float) -> Statements:
        """The guesses of a town that are at least so likely to be right."""
        said = self._said
        return said[(said.level == TOWN) & (said.confidence * self._skill_of_user[said.user] >= least_chance)]

    def of(self, users: Ints) -> Statements:
        return self._said.of_users(users)

    def counts_for(self, users: Ints) -> Bools:
        return np.asarray(self._skill_of_user[users] > 0)

    def preference(self, users: Ints, candidates: Candidates) -> Floats:
        """For each candidate, what it gains in the ranking by having been guessed."""
        said, gain = self.of(users), np.zeros(len(candidates), np.float32)
        said = said[said.level == TOWN]
        gain[candidates.rows(said.user, said.town)] = _PREFERENCE * self._skill_of_user[users[said.user]]
        return gain

    def weighed(self, users: Ints, said: Statements, zones: Zones) -> Zones:
        """The `zones` must have the towns that were `said` among their candidates."""
        rows, is_town = zones.candidates.rows(said.user, said.town), said.level == TOWN
        guessed = zones.moved(rows[~is_town], said.level[~is_town], said.confidence[~is_town])
        user, rows, right = said.user[is_town], rows[is_town], said.confidence[is_town]
        passed_over = (
            np.isin(zones.candidates.user, user)[:, None] * guessed.chance[:, :REGION] * _PASSED_OVER
        )
        odds = guessed.chance.copy()
        odds[:, :REGION] -= passed_over
        odds[:, COUNTRY] += passed_over.sum(axis=1)
        guessed = _moved_to(
            replace(guessed, chance=odds),
            user,
            rows,
            np.outer(np.minimum(right / _SURE_OF_THE_AREA, 1), _IF_WRONG),
        )
        # The guesser's confidence already counts whatever the model has for that town.
        held = guessed.within(rows)[:, NEAR]
        guessed = _moved_to(
            guessed, user, rows, np.outer(np.maximum(right - held, 0) / (1 - held), _IF_RIGHT)
        )
        return zones.blended(guessed, self._skill_of_user[users])


def _moved_to(zones: Zones, users: Ints, rows: Ints, shares: Floats) -> Zones:
    """With these `shares` of some users' chances moved to the zones of one candidate each."""
    left = 1 - np.bincount(users, shares.sum(axis=1), len(zones.anywhere))
    odds = zones.chance * left[zones.candidates.user, None]
    odds[rows] += shares
    return zones.with_odds(odds, zones.anywhere * left)


def _skill_at_towns(every: Statements, guesser: Ints, labels: Labels) -> Floats:
    """How many more guesses of labelled users are right than chance would make so, out of those promised."""
    known = ((labels.town >= 0) & (labels.is_checked | labels.clues.corpus.states_a_town))[every.user]
    said, homes = every[known], labels.town[every.user[known]]
    right = said.there(hits(said.town, town_vectors().take(homes, 0), homes))
    counted = LabelSums.counting(labels.town)
    by_chance = said.there(counted.around(said.town, said.user)) / max(counted.total, 1)
    promised = np.maximum(said.confidence * labels.trust[said.user] - by_chance, 0)
    return _share(right - by_chance, promised, guesser[known], guesser.max() + 1)


def _skill_at_areas(every: Statements, guesses: Guesses, labels: Labels) -> Floats:
    corpus = labels.clues.corpus
    known = (corpus.states_clearly & ~corpus.states_a_town)[every.user] & ~guesses.is_check
    users = every.user[known]
    stated = replace(
        every[known], town=labels.clues.profile_town[users], level=LEVEL_OF_KIND[corpus.profile_kind[users]]
    )
    towns = every.town[known]
    inside = stated.there(hits(stated.town, town_vectors().take(towns, 0), towns))
    by_chance = stated.there(LabelSums.counting(every.town).around(stated.town)) / len(every.town)
    return _share(
        inside - by_chance,
        _IN_THE_STATED_AREA * (1 - by_chance),
        guesses.guesser[known],
        guesses.guesser.max() + 1,
    )


def _share(reached: Floats, promised: Floats, guesser: Ints, guessers: int) -> Floats:
    got, due = (np.bincount(guesser, each, guessers) + _ASSUMED_RIGHT for each in (reached, promised))
    return np.asarray(np.clip(got / due, 0, 1))
