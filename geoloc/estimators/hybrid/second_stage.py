"""The first stage's chances, joined with the places that the user states.

Default reliabilities give an answer with no labels at all. Only geotags and imported homes can correct them,
because a profile cannot be checked against itself.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from geoloc.arrays import Bools, Floats, Ints
from geoloc.estimators.hybrid.first_stage import Gathered, surroundings
from geoloc.estimators.hybrid.guessed import Guessed
from geoloc.estimators.hybrid.labels import Labels, only
from geoloc.estimators.hybrid.ranker import Examples, by_reach
from geoloc.estimators.hybrid.reaches import REACHES, TOWN, WIDER, LabelSums
from geoloc.estimators.hybrid.resemblance import TownVotes
from geoloc.estimators.hybrid.stated import Stated
from geoloc.estimators.hybrid.statements import NAMESAKE_EXPONENT, Statements, believed, spread_out
from geoloc.estimators.hybrid.votes import TALLIES, Candidates, Features, choose_candidates
from geoloc.estimators.hybrid.writing import Bags
from geoloc.estimators.hybrid.zones import Zones
from geoloc.features.stated_places import BESIDE_A_STATEMENT
from geoloc.schemas.corpus import PlaceKind
from geoloc.schemas.user_places import SHOWN_CONFIDENCE

TRUTHFUL = {"similar profiles": 0.6, "bio": 0.6, "profile": 0.78}
"""How often, by default, a user lives in or around a place that is rightly read from each source."""
_KIND_OF_SOURCE = {"similar profiles": "profile"}
LEAST_CHANCE = (0.8, 0.7)
"""Whatever else is known, a user is counted where they clearly say that they live: in a profile, in a bio."""
_SPREAD_IN_A_RICH_STUDY = 0.3
"""A post or two may only repeat the profile that is their label. Many ties or words point to the home."""
_LEAST_STATED = 0.1
"""A name that is less likely to be a place is no evidence by itself."""
_SIMILAR_TOWNS, _MOST_SIMILAR_CONFIDENCE = 3, 0.9
_SIMILAR_EXPONENT = 5
"""One other user who wrote "somewhere" says next to nothing, and several who wrote "Okoboji" say much."""
_USERS_COUNTED, _HALF_COVERING_USERS = 4000, 10
_FAINT, _FEW_LABELS = 1e-4, 0.3
_CONFIDENCE_SCALE = 4
"""Gives a confidence about the spread of the other features."""


@dataclass(frozen=True)
class Joined:
    """Some users' chances before and after their statements are believed."""

    gathered: Gathered
    before: Zones
    zones: Zones
    said: dict[str, Statements]

    @property
    def found(self) -> dict[str, Bools]:
        found = self.gathered.found
        for source, statements in self.said.items():
            kind, stated = _KIND_OF_SOURCE.get(source, source), statements.totals(len(self.zones.anywhere))
            found[kind] = found.get(kind, False) | (stated >= _LEAST_STATED)
        return found


class SecondStage:
    def __init__(self, labels: Labels, stated: Stated, is_rich: bool) -> None:
        self._labels, self._stated = labels, stated
        self._corpus = labels.clues.corpus
        self._share_from_profiles = 1 - np.count_nonzero(labels.is_checked) / max(len(labels.users), 1)
        self._share_from_profiles *= _SPREAD_IN_A_RICH_STUDY if is_rich else 1
        self._locations = Bags.of_words(stated.descriptions.location)
        self._similar = TownVotes("similar profiles", self._locations, labels.town)

    def readings(self, users: Ints, expected: LabelSums) -> Statements:
        """Of a clear statement's namesakes, the one that suits the study: in one of Maine, its Portland."""
        said = self._stated.in_profiles_with_namesakes(users)
        fit = said.there(expected.around(said.town, users[said.user])) / said.share_of_people()
        return said.likeliest(said.confidence * fit**NAMESAKE_EXPONENT)

    def joined(self, gathered: Gathered, first: Zones) -> Joined:
        users, said = gathered.users, self._said(gathered.users)
        zones = spread_out(first, np.full(len(users), self._share_from_profiles, np.float32))
        zones = before = self._widened(users, zones, [each.suggested() for each in said.values()])
        for source, statements in said.items():
            zones = believed(zones, statements, TRUTHFUL[source])
        return Joined(gathered, before, zones, said)

    def examples(self, joined: Joined) -> Examples:
        users, candidates = joined.gathered.users, joined.zones.candidates
        checked, similar = self._of_checked_users
        features = surroundings(candidates, users, self._labels.reposted)
        features |= by_reach(
            "checked labels", checked.around(candidates.towns, users[candidates.user]), _FEW_LABELS
        )
        features |= by_reach("first stage", joined.before.within(), _FAINT)
        features |= by_reach("default within", joined.zones.within(), _FAINT)
        by_words = [
            cast for each in joined.gathered.findings for cast in each.votes if len(cast.channels) == 1
        ]
        for votes in [
            each(users, np.ones(len(users), bool)) for each in (self._similar, *similar)
        ] + by_words:
            features |= votes.features(votes.tally(candidates))
        for source, statements in joined.said.items():
            features |= _statement_features(source, statements, candidates)
        return Examples.of(users, joined.zones, features)

    @cached_property
    def _of_checked_users(self) -> tuple[LabelSums, list[TownVotes]]:
        corpus, town = self._corpus, only(np.flatnonzero(self._labels.is_checked), self._labels.town)
        named = corpus.profile_place * ~corpus.profile_is_point
        places = np.union1d(0, pd.unique(named))
        bags = {
            "similar checked profiles": self._locations,
            "same profile place": Bags.of_values(
                np.searchsorted(places, named).astype(np.int32), len(places)
            ),
        }
        similar = [TownVotes(name, bag, town) for name, bag in bags.items() if bag.nnz]
        return LabelSums.counting(town), similar

    def learn_coverage(self, checked: Ints) -> None:
        """From the users who train this stage's ranker."""
        sample = self._labels.evidence.sample(checked, _USERS_COUNTED)
        self._checked_sources = {
            source: len(np.unique(said.user)) * len(checked) / len(sample)
            for source, said in self._said(sample).items()
        }

    def coverage(self, joined: Joined) -> Floats:
        """From 0 to 1, how far each user is like the checked users, in place and in sources of statements."""
        covered = self._labels.coverage(joined.gathered.users)
        for source, statements in joined.said.items():
            users = self._checked_sources[source]
            covered[statements.user] = np.minimum(
                covered[statements.user], users / (users + _HALF_COVERING_USERS)
            )
        return covered

    def with_guesses(self, users: Ints, zones: Zones, guessed: Guessed) -> tuple[Zones, Bools]:
        """Also gives who has a guess that counts."""
        said = guessed.of(users)
        if len(said.user):
            zones = guessed.weighed(users, said, self._widened(users, zones, [said.suggested()]))
        return zones, guessed.counts_for(users)

    def finished(self, users: Ints, zones: Zones) -> tuple[Zones, Bools, Statements]:
        """With the users' own geotags, which no ranker may see, and with each kept where they clearly state.

        Also gives who has geotags, and those statements.
        """
        geotags = self._stated.in_geotags(users)
        clear = np.flatnonzero(self._corpus.states_clearly[users])
        areas = self.readings(users[clear], zones.expected)
        kept = Statements.joined(replace(areas, user=clear[areas.user]), self._stated.clearly_in_bios(users))
        least = np.where(self._corpus.states_clearly[users][kept.user], *LEAST_CHANCE)
        rows = zones.candidates.rows(kept.user, kept.town)
        held = np.minimum(kept.there(zones.within(rows)), least)
        zones = zones.moved(rows, kept.level, (least - held) / (1 - held))
        if len(geotags.user):
            zones = self._widened(users, zones, [geotags.suggested()])
            tagged = believed(zones, geotags, self._stated.trust(geotags))
            outside = (
                kept.there(tagged.within(zones.candidates.rows(kept.user, kept.town))) < SHOWN_CONFIDENCE
            )
            worth = np.ones(len(users), np.float32)
            worth[kept.user[outside]] = BESIDE_A_STATEMENT
            zones = zones.blended(tagged, worth)
        return zones, geotags.totals(len(users)) >= _LEAST_STATED, kept

    def _said(self, users: Ints) -> dict[str, Statements]:
        """By source, from the weakest to the strongest, which has the last word."""
        return {
            "similar profiles": self._like_other_profiles(users),
            "bio": self._stated.in_bios(users),
            "profile": self._stated.in_profiles_with_namesakes(users),
        }

    def _like_other_profiles(self, users: Ints) -> Statements:
        """What a string means that the geocoder does not know, by the labelled users who share its words."""
        votes = self._similar(users, self._corpus.profile_kind[users] == PlaceKind.NONE)
        chosen, support = choose_candidates([votes], [], _SIMILAR_TOWNS)
        return Statements.of(
            chosen.user,
            chosen.towns,
            TOWN,
            np.minimum(support, _MOST_SIMILAR_CONFIDENCE) ** _SIMILAR_EXPONENT,
        )

    def _widened(self, users: Ints, zones: Zones, suggested: list[tuple[Ints, Ints]]) -> Zones:
        """The same chances among more candidates, in order of town."""
        old = zones.candidates
        pairs = [(old.user, old.towns), *suggested]
        keys = np.sort(np.concatenate([user.astype(np.int64) << 32 | towns for user, towns in pairs]))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        candidates = Candidates(np.bincount(keys >> 32, minlength=len(users)), keys & 0xFFFFFFFF)
        around = zones.expected.around(candidates.towns, users[candidates.user])
        odds = np.zeros((len(candidates), len(REACHES)), np.float32)
        odds[:, :WIDER] = _FAINT
        odds[candidates.rows(old.user, old.towns)] = zones.chance
        return replace(zones, candidates=candidates, users_around=around).with_odds(odds, zones.anywhere)


def _statement_features(source: str, said: Statements, candidates: Candidates) -> Features:
    tally: Floats = said.votes(len(candidates.counts)).tally(candidates) * np.float32(_CONFIDENCE_SCALE)
    town, region, country = (dict(zip(TALLIES, each, strict=True)) for each in tally)
    return {
        **{f"{source}: town, {name}": values for name, values in town.items()},
        **{f"{source}: region, {name}": region[name] for name in ("region", "country", "anywhere")},
        **{f"{source}: country, {name}": country[name] for name in ("country", "anywhere")},
    }
