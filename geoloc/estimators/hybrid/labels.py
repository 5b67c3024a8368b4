"""Every label in a study: homes, geotags that can be trusted, and the towns that users state."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.estimators.hybrid.reaches import REGION, LabelSums, area_of_towns
from geoloc.features.evidence import Evidence
from geoloc.features.own_clues import USUAL_AGREEMENT, OwnClues
from geoloc.places.gazetteer import gazetteer
from geoloc.schemas.corpus import HomeSource, PlaceKind

_GRAPH_TIES = 4
"""With this many ties a labelled user on average, a study is a graph."""
_FEW = 0.05
_COVERED = 0.5
"""A group with half the usual rate of geotags is wholly covered."""
_ASSUMED_LABELS = 3


class Labels:
    """Each user has at most one. `evidence` is the study's, with every label as a home."""

    def __init__(self, evidence: Evidence, clues: OwnClues) -> None:
        self.clues, corpus, towns = clues, clues.corpus, gazetteer()
        self._given = evidence = replace(evidence, corpus=corpus, known_ties=evidence.ties)
        self._source = corpus.home_source.copy()
        self._lat, self._lon = corpus.home_lat.astype(np.float32), corpus.home_lon.astype(np.float32)
        self._town, housed = np.full(len(corpus), -1, np.int32), corpus.has_observed_home
        self._town[housed] = towns.town_at(corpus.home_lat[housed], corpus.home_lon[housed])
        self.trust = np.ones(len(corpus), np.float16)
        """Below 1 where the label is a geotag from a place with more than its share of visitors."""
        by_profile = self._source == HomeSource.PROFILE
        if HomeSource.PROFILE in evidence.label_sources:
            by_profile[clues.label_profiles] = True
        self._name(np.flatnonzero(by_profile), clues.profile_town[by_profile])
        if HomeSource.GEOTAGS in evidence.label_sources:
            geotags = clues.label_geotags
            users, town = corpus.geotag_user[geotags], towns.parent[clues.geotag_district[geotags]]
            self._source[users], self._town[users] = HomeSource.GEOTAGS, town
            self._lat[users], self._lon[users] = corpus.geotag_lat[geotags], corpus.geotag_lon[geotags]
            trust = np.minimum(clues.trust[town] / USUAL_AGREEMENT, 1)
            self.trust[users] = np.where(corpus.states_a_town[users], 1, trust)
        self.reposted = evidence.ties.is_reposted
        self._finish()

    def add(self, users: Ints, towns: Ints) -> Ints:
        """Label those of the users who have no label and name no town in their profile. Returns them."""
        corpus = self.clues.corpus
        free = ((self._source == HomeSource.NONE) & (corpus.profile_kind != PlaceKind.TOWN))[users]
        free &= HomeSource.PROFILE in self._given.label_sources
        self._name(users[free], towns[free])
        self._finish()
        return np.asarray(users[free])

    def _name(self, users: Ints, towns: Ints) -> None:
        places = gazetteer()
        self._source[users], self._town[users] = HomeSource.PROFILE, places.parent[towns]
        self._lat[users], self._lon[users] = places.lat[towns], places.lon[towns]

    def _finish(self) -> None:
        corpus = replace(self._given.corpus, home_source=self._source, home_lat=self._lat, home_lon=self._lon)
        self.evidence = replace(self._given, corpus=corpus, known_towns=self._town)
        self.users = self.evidence.training
        """Those whose label may be learned from."""
        self.town = only(self.users, self._town)
        """For each user of the study, or -1."""
        self.is_checked = corpus.has_observed_home & (self.town >= 0)
        """The label is independent of what the user states."""

    @property
    def in_graph(self) -> bool:
        return bool(len(self.users) and self.evidence.ties.degree[self.users].mean() >= _GRAPH_TIES)

    def expected(self) -> tuple[LabelSums, LabelSums]:
        """The users whom each town is expected to have: of those who are not `reposted`, and of all.

        A sample of Iowa reposts accounts from everywhere, whose labels say nothing of its own authors.
        """
        of_all = LabelSums.expecting(self.town)
        reposted = self.reposted[self.users]
        if not _FEW * len(reposted) < np.count_nonzero(reposted) < (1 - _FEW) * len(reposted):
            return of_all, of_all
        return LabelSums.expecting(only(self.users[~reposted], self.town)), of_all

    def areas(self, level: int) -> Ints:
        """Each user's region or country, or -1. A profile that clearly names only that is a label for it."""
        corpus, town = self.clues.corpus, self.town
        if HomeSource.PROFILE in self.evidence.label_sources:
            coarsest = PlaceKind.REGION if level == REGION else PlaceKind.COUNTRY
            named = corpus.states_clearly & (corpus.profile_kind <= coarsest) & ~corpus.protected
            town = np.where(named & (town < 0), self.clues.profile_town, town)
        return np.append(area_of_towns(level), -1).astype(np.int16)[town]

    def coverage(self, users: Ints) -> Floats:
        """From 0 to 1, how far the checked users speak for each of these, who state no clear town."""
        return np.asarray(self._coverage_of_groups[self._groups(users)])

    def _groups(self, users: Ints | Bools) -> Ints:
        regions = np.append(area_of_towns(REGION) + 1, 0).astype(np.int16)
        return np.asarray(2 * regions[self.clues.profile_town[users]] + self.reposted[users])

    @cached_property
    def _coverage_of_groups(self) -> Floats:
        """Users are grouped by the region that they name and by whether they are reposted.

        Where all the geotags are from Iowa, they teach that "England" means Iowa. That is false of the
        English in the study, who have none. So a group is covered as far as it has its share of geotags.
        """
        corpus, regions = self.clues.corpus, area_of_towns(REGION)
        checked = self.is_checked & ~corpus.states_a_town
        labels, users = (
            np.bincount(self._groups(each), minlength=2 * regions.max() + 4).reshape(-1, 2)
            for each in (checked, checked | (corpus.estimable & ~corpus.states_a_town))
        )

        def rate(labels: Ints, users: Ints, assumed: Floats) -> Floats:
            return np.asarray((labels + _ASSUMED_LABELS) / (users + _ASSUMED_LABELS / assumed))

        by_reposting = rate(labels.sum(axis=0), users.sum(axis=0), labels.sum() / users.sum())
        rates = rate(labels, users, by_reposting).ravel()
        covered = np.minimum(rates / (_COVERED * np.median(rates[self._groups(checked)])), 1)
        return np.asarray(covered * (labels / (labels + 1)).ravel(), np.float32)


def only(users: Ints, labels: Ints) -> Ints:
    """The labels of these users, and -1 for all others."""
    if np.count_nonzero(labels[users] >= 0) == np.count_nonzero(labels >= 0):
        return labels
    kept = np.full_like(labels, -1)
    kept[users] = labels[users]
    return kept
