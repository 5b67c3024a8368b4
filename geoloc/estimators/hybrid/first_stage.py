"""Where a user lives by everything but the places that they state.

This stage never reads a user's own location string or geotags, nor a bio that is their label. So every
label can train it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.estimators.hybrid.findings import Findings
from geoloc.estimators.hybrid.labels import Labels
from geoloc.estimators.hybrid.ranker import Examples
from geoloc.estimators.hybrid.reaches import COUNTRY, NEAR, REACHES, REGION, TOWN, LabelSums, hubs, people
from geoloc.estimators.hybrid.resemblance import AreaClasses, normalised
from geoloc.estimators.hybrid.thinning import Subjects
from geoloc.estimators.hybrid.votes import Candidates, Features, Votes, choose_candidates
from geoloc.estimators.hybrid.zones import Zones
from geoloc.kernels import kernel

Source = Callable[[Subjects], list[Findings]]

MOST_CANDIDATES, MOST_CANDIDATES_IN_A_GRAPH = 12, 16
_MOST_AREAS = {REGION: 150, COUNTRY: 70}
_LIKELY_AREAS = {REGION: 3, COUNTRY: 2}
_BUSY_TOWNS, _BUSY_WEIGHT, _LEAST_HINT = 3, 0.1, 0.003
_LEAST_LOG_LIFT = -6

_AROUND_A_VOTE = np.array([0.45, 0.4, 0.2, 0.15, 0.0], np.float32)
"""By reach, the default odds that a vote of weight 1 gives, against about 1 for what nothing votes for."""
_AROUND_USERS = np.array([0.25, 0.25, 0.05], np.float32)
_IN_REGIONS, _IN_COUNTRIES, _UNEXPLAINED = 0.3, 0.7, 0.05
"""How those other odds are shared out: around a candidate, over its region and country, and anywhere."""
_REGION_EXPONENT, _COUNTRY_EXPONENT = 0.3, 0.5
"""The odds of a region and of its country come from the same words, so neither counts in full."""
_FAINTEST_ODDS = np.float32(1e-5)
_LEAST_NEWS, _LEAST_LIFT = 0.005, 1.05
"""Evidence says something if it casts so much of a vote, or lifts some areas so far beyond that factor."""


@dataclass(frozen=True)
class Gathered:
    users: Ints
    zones: Zones
    """The default chances."""
    findings: list[Findings]
    is_news: Bools
    """Whether each user's evidence sets them apart from the study's users at large."""

    @property
    def found(self) -> dict[str, Bools]:
        """Which users have each kind of evidence."""
        found: dict[str, Bools] = {}
        for each in self.findings:
            found[each.kind] = (each.found & self.is_news) | found.get(each.kind, False)
        return found

    def for_second_stage(self) -> "Gathered":
        """With only the findings that the second stage reads, since many users' are kept while training."""
        kept = [
            Findings(each.kind, each.found, [cast for cast in each.votes if len(cast.channels) == 1])
            for each in self.findings
        ]
        return replace(self, findings=kept)


def area_classes(labels: Labels, expected: LabelSums) -> dict[int, AreaClasses]:
    return {
        level: AreaClasses(labels.areas(level), expected.sums.of_areas(level), most)
        for level, most in _MOST_AREAS.items()
    }


class FirstStage:
    def __init__(
        self, labels: Labels, expected: LabelSums, areas: dict[int, AreaClasses], sources: Sequence[Source]
    ) -> None:
        self._expected, self._areas, self._sources = expected, areas, sources
        self._reposted, self._most_candidates = (
            labels.reposted,
            MOST_CANDIDATES_IN_A_GRAPH if labels.in_graph else MOST_CANDIDATES,
        )
        self._share = {level: each.shares_of(expected.sums.of_areas(level)) for level, each in areas.items()}
        self._hubs = {}
        for level, classes in areas.items():
            towns = hubs(level)[classes.areas]
            around = expected.around(towns.ravel())
            self._hubs[level] = towns, np.minimum(around[:, NEAR] / around[:, level], 1).reshape(towns.shape)
        towns = np.unique(self._hubs[REGION][0])[1:]
        self._busiest = towns[np.argsort(-expected.around(towns)[:, NEAR], kind="stable")[:_BUSY_TOWNS]]

    def __call__(self, subjects: Subjects) -> Gathered:
        users = subjects.users
        findings = [each for source in self._sources for each in source(subjects)]
        chances = {level: self._chances_of_areas(level, findings, len(users)) for level in self._areas}
        hints = [hint for each in findings for hint in each.hints]
        hints += [self._hubs_of_likely(level, chance) for level, chance in chances.items()]
        busiest = np.tile(self._busiest, (len(users), 1))
        hints.append(Votes.listed("busy", busiest, np.full(busiest.shape, _BUSY_WEIGHT)))
        candidates, support = choose_candidates(
            [cast for each in findings for cast in each.votes], hints, self._most_candidates
        )

        moved = [
            np.maximum(chance - _LEAST_LIFT * self._share[level], 0).sum(axis=1)
            for level, chance in chances.items()
        ]
        is_news = np.max([*moved, candidates.sums(support)], axis=0) >= _LEAST_NEWS
        lift = {}
        for level, chance in chances.items():
            classes = self._classes(candidates, level)
            lift[level] = np.maximum(
                chance[candidates.user, classes] / self._share[level][classes],
                np.exp(np.float32(_LEAST_LOG_LIFT)),
            )
        return Gathered(users, self._default_zones(users, candidates, support, lift), findings, is_news)

    def examples(self, gathered: Gathered) -> Examples:
        users, candidates = gathered.users, gathered.zones.candidates
        features = surroundings(candidates, users, self._reposted)
        for each in gathered.findings:
            for cast in each.votes:
                name = cast.channels[0]
                features |= cast.features(cast.tally(candidates))
                near = features[f"{name}: 25 miles"]
                features[f"{name}: behind the best"] = near - candidates.best(near)
            features |= each.describe(candidates) if each.describe else {}
            for level, odds in each.area_odds.items():
                lift = normalised(odds, self._share[level])[candidates.user, self._classes(candidates, level)]
                features[f"{each.kind}: odds of the {REACHES[level].name.lower()}"] = np.maximum(
                    lift, _LEAST_LOG_LIFT
                )
        return Examples.of(users, gathered.zones, features)

    def _chances_of_areas(self, level: int, findings: list[Findings], count: int) -> Floats:
        """Users × classes: P(area | all the evidence), were its kinds independent."""
        chance = np.zeros((count, self._areas[level].classes), np.float32)
        for each in findings:
            chance += each.area_odds[level] if each.area_odds else 0
        chance -= chance.max(axis=1, keepdims=True)
        np.exp(np.maximum(chance, -50, out=chance), out=chance)
        chance *= self._share[level]
        chance /= chance.sum(axis=1, keepdims=True)
        return chance

    def _classes(self, candidates: Candidates, level: int) -> Ints:
        return self._areas[level].class_of[candidates.areas[:, level - REGION]]

    def _hubs_of_likely(self, level: int, chance: Floats) -> Votes:
        """The large towns of each user's likeliest areas, weighted by the chance of living near each."""
        towns, share = self._hubs[level]
        likely = _largest(chance, len(towns), _LIKELY_AREAS[level])
        weights = np.take_along_axis(chance, likely, 1)[:, :, None] * share[likely]
        shape = (len(chance), likely.shape[1] * towns.shape[1])
        return Votes.listed(
            "hubs", towns[likely].reshape(shape), (weights * (weights >= _LEAST_HINT)).reshape(shape)
        )

    def _default_zones(
        self, users: Ints, candidates: Candidates, support: Floats, lift: dict[int, Floats]
    ) -> Zones:
        """Votes add to the odds of their towns. The other odds follow the users, and the areas' lifts."""
        around = self._expected.around(candidates.towns, users[candidates.user])
        share, first = around / np.float32(self._expected.total), candidates.first_in_area()
        by_region = lift[REGION] ** _REGION_EXPONENT * lift[COUNTRY] ** _COUNTRY_EXPONENT
        in_region = share[:, REGION] * by_region * first[:, 0]
        in_country = share[:, COUNTRY] * lift[COUNTRY] * first[:, 1]
        odds = support[:, None] * _AROUND_A_VOTE + _FAINTEST_ODDS
        odds[:, :REGION] += (share[:, NEAR] * by_region)[:, None] * _AROUND_USERS
        odds[:, REGION] += _IN_REGIONS * in_region
        odds[:, COUNTRY] += _IN_COUNTRIES * in_country
        anywhere = np.maximum(1 - candidates.sums(in_country), 0) + _UNEXPLAINED
        return Zones(candidates, around, self._expected, odds, anywhere).with_odds(odds, anywhere)


@kernel
def _largest(values: Floats, columns: int, count: int) -> Ints:
    """For each row, the positions of its `count` largest values among the first `columns`."""
    largest = np.zeros((len(values), count), np.int64)
    for row in range(len(values)):
        for column in range(columns):
            at = min(column, count)
            while at > 0 and values[row, largest[row, at - 1]] < values[row, column]:
                if at < count:
                    largest[row, at] = largest[row, at - 1]
                at -= 1
            if at < count:
                largest[row, at] = column
    return largest


def surroundings(candidates: Candidates, users: Ints, is_reposted: Bools) -> Features:
    """What is known of a candidate without any vote."""
    population = np.log(people()(candidates.towns)[:, : NEAR + 1] + 1)
    return {
        "population": population[:, TOWN],
        "population nearby": population[:, NEAR],
        "reposted": is_reposted[users][candidates.user],
    }
