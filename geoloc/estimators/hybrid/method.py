"""`hybrid`: the default method."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController, threadpool_limits

from geoloc.arrays import Ints, in_parts
from geoloc.errors import NotEnoughDataError
from geoloc.estimators import trust
from geoloc.estimators.contract import Estimates, Estimator
from geoloc.estimators.hybrid.answers import answers, joined_answers, taken_at_their_word
from geoloc.estimators.hybrid.findings import KINDS
from geoloc.estimators.hybrid.first_stage import FirstStage, Gathered, area_classes
from geoloc.estimators.hybrid.guessed import Guessed
from geoloc.estimators.hybrid.labels import Labels
from geoloc.estimators.hybrid.ranker import MIN_USERS, Examples, Ranker
from geoloc.estimators.hybrid.reaches import TOWN
from geoloc.estimators.hybrid.second_stage import SecondStage
from geoloc.estimators.hybrid.sources import sources
from geoloc.estimators.hybrid.stated import Stated
from geoloc.estimators.hybrid.statements import spread_out
from geoloc.estimators.hybrid.thinning import Subjects, Unfamiliar
from geoloc.estimators.hybrid.timelines import Timelines
from geoloc.features.descriptions import Descriptions
from geoloc.features.evidence import Evidence
from geoloc.features.own_clues import OwnClues
from geoloc.features.stated_places import stated_places
from geoloc.kernels import in_threads, release_memory
from geoloc.places.gazetteer import gazetteer
from geoloc.progress import progress
from geoloc.schemas.corpus import MIN_PROFILE_CONFIDENCE, Corpus, HomeSource
from geoloc.schemas.user_places import SHOWN_CONFIDENCE

Result = TypeVar("Result")

MOST_TRAINING_USERS = 40_000
ENOUGH_LABELS = 30
"""With fewer, nothing is known of where the study's users live."""
_WORTH_ADDING = 0.25
"""Bios are the noisiest labels, so they are used only where they add that share to the others."""
_LEAST_CHANCE_OF_A_LABEL = 0.55
_USERS_AT_ONCE = 2000
_USERS_OF_A_LARGE_STUDY = 1_000_000
"""Its parts are half the size, as memory is scarce."""
_ENOUGH_HOMES, _USERS_FOR_SUMMARY = 500, 1000


class Hybrid(Estimator):
    """Believes a clear statement, and otherwise weighs every kind of evidence, learning from every label.

    Each kind has a default worth, so it needs no labels. `without` names kinds to leave unread.
    """

    reads = KINDS
    reads_every_post = False
    takes_brief_homes = False

    def __init__(self, without: Collection[str] = ()) -> None:
        self.without = without

    def fit(self, evidence: Evidence) -> Self:
        kinds = set(KINDS) - set(self.without)
        described = evidence.descriptions or Descriptions.blank(len(evidence.corpus))
        if "profile" not in kinds:
            evidence, described = (
                _without_profiles(evidence),
                replace(described, location=described.location.hiding(True)),
            )
        self._clues = clues = OwnClues(evidence.corpus)
        self._stated, labels = Stated(clues, described, kinds), Labels(evidence, clues)
        if not (len(labels.users) or _anything_stated(evidence)):
            raise NotEnoughDataError(
                "It needs profiles, posts, geotags or known homes, and the study has none."
            )
        self.guessed_ = None
        if described.guesses and len(described.guesses.user) and "guesses" in kinds:
            self.guessed_ = Guessed(described.guesses, labels)
            confident = self.guessed_.towns(_LEAST_CHANCE_OF_A_LABEL)
            labels.add(confident.user, confident.town)
        labelled_by_bio = self._add_bio_labels(labels)
        self.labels_, self.checked_ = len(labels.users), int(np.count_nonzero(labels.is_checked))
        # The matrices are small, and the parts already run on every core: more threads would only spin.
        with threadpool_limits(1):
            self._expected, self._reposted = labels.expected(), labels.reposted
            areas = area_classes(labels, self._expected[1])
            read = sources(labels, self._expected[1], areas, self._stated, kinds, labelled_by_bio)
            self.first_stages_ = {each: FirstStage(labels, each, areas, read) for each in set(self._expected)}
            is_rich = labels.in_graph or any(isinstance(each, Timelines) for each in read)
            self.second_stage_ = SecondStage(labels, self._stated, is_rich)
            release_memory()
            self._train(labels, is_rich)
            release_memory()
        asked = np.flatnonzero(clues.corpus.estimable & ~clues.corpus.has_observed_home)
        self._typical = evidence.sample(asked, _USERS_FOR_SUMMARY)
        return self

    def _add_bio_labels(self, labels: Labels) -> Ints:
        corpus = self._clues.corpus
        users = np.flatnonzero((labels.town < 0) & (corpus.profile_kind == 0) & ~corpus.protected)
        said = self._stated.in_bios(users)
        said = said[(said.level == TOWN) & (said.confidence >= MIN_PROFILE_CONFIDENCE)]
        said = said.likeliest(said.confidence)
        if len(said.user) <= _WORTH_ADDING * len(labels.users):
            return users[:0]
        return labels.add(users[said.user], said.town)

    def _train(self, labels: Labels, is_rich: bool) -> None:
        """With profiles for labels and a post or two a user, the defaults do as well as a ranker."""
        evidence = labels.evidence
        self._unfamiliar = Unfamiliar(evidence, labels.users)
        self.first_ranker_ = self.second_ranker_ = None
        if self.labels_ < MIN_USERS or not (is_rich or self.checked_ >= MIN_USERS):
            return
        checked = evidence.sample(np.flatnonzero(labels.is_checked), MOST_TRAINING_USERS)
        stating = evidence.sample(
            labels.users[~labels.is_checked[labels.users]], MOST_TRAINING_USERS - len(checked)
        )
        # Those who state a clear town never come before the second stage.
        is_clear = self._clues.corpus.states_a_town[checked]
        doubtful, others = checked[~is_clear], np.union1d(stating, checked[is_clear])
        step = "Gathering evidence"
        both = self._in_parts(step, self._for_training, Subjects.whole(doubtful))
        both += self._in_parts(step, self._for_training, Unfamiliar(evidence, doubtful).thinned(doubtful))
        examples = [each for _, each in both]
        examples += self._in_parts(step, lambda some: self._for_training(some)[1], Subjects.whole(others))
        self.first_ranker_ = first = Ranker(examples, labels)
        if len(doubtful) < MIN_USERS:
            return
        self.second_stage_.learn_coverage(doubtful)

        def for_second_ranker(part: tuple[Gathered, Examples]) -> Examples:
            return self.second_stage_.examples(self.second_stage_.joined(part[0], first(part[1])))

        used_up = (both.pop(0) for _ in range(len(both)))
        self.second_ranker_ = Ranker(list(in_threads(for_second_ranker, used_up)), labels)

    def _first_stage(self, subjects: Subjects) -> FirstStage:
        """The subjects are all reposted, or none is."""
        return self.first_stages_[self._expected[int(self._reposted[subjects.users[0]])]]

    def _for_training(self, subjects: Subjects) -> tuple[Gathered, Examples]:
        stage = self._first_stage(subjects)
        gathered = stage(subjects)
        return gathered.for_second_stage(), stage.examples(gathered)

    def predict(self, users: Ints) -> Estimates:
        is_clear = self._clues.corpus.states_a_town[users]
        clear, doubtful = np.flatnonzero(is_clear), np.flatnonzero(~is_clear)
        with _numpy_threads().limit(limits=1):
            parts = self._in_parts("Ranking towns", self._estimates, Subjects.whole(users[doubtful]))
            parts.append(self._at_their_word(users[clear]))
        rows = [doubtful[some] for some in self._parts(users[doubtful])]
        return joined_answers(parts, np.argsort(np.concatenate([*rows, clear])))

    def _parts(self, users: Ints) -> list[Ints]:
        """Positions in `users`. No part mixes those who are reposted with the others."""
        groups = np.flatnonzero(~self._reposted[users]), np.flatnonzero(self._reposted[users])
        size = _USERS_AT_ONCE // (2 if len(self._reposted) > _USERS_OF_A_LARGE_STUDY else 1)
        return [rows for group in groups if len(group) for rows in in_parts(group, size)]

    def _in_parts(self, step: str, work: Callable[[Subjects], Result], subjects: Subjects) -> list[Result]:
        parts, results = [subjects[rows] for rows in self._parts(subjects.users)], []
        with progress(step, len(subjects.users), "users") as advance:
            for part, result in zip(parts, in_threads(work, parts), strict=True):
                results.append(result)
                advance(len(part.users))
                release_memory()
        return results

    def _at_their_word(self, users: Ints) -> Estimates:
        town, meant = self._clues.profile_town[users], self.second_stage_.readings(users, self._expected[1])
        # The geocoder's own reading keeps its district: Brooklyn, rather than New York.
        town = np.where((meant.level == TOWN) & (meant.town != gazetteer().parent[town]), meant.town, town)
        geotags = "geotags" not in self.without
        has_geotags = geotags & np.isin(users, self._clues.corpus.geotag_user)
        return taken_at_their_word(stated_places(self._clues, users, town, geotags), has_geotags)

    def _estimates(self, subjects: Subjects) -> Estimates:
        first, stage = self._first_stage(subjects), self.second_stage_
        gathered = first(subjects)
        zones = self.first_ranker_(first.examples(gathered)) if self.first_ranker_ else gathered.zones
        joined = stage.joined(gathered.for_second_stage(), zones)
        zones, found = joined.zones, joined.found
        if self.second_ranker_:
            zones = zones.blended(self.second_ranker_(stage.examples(joined)), stage.coverage(joined))
        unfamiliar = self._unfamiliar.includes(subjects.users) & ~found["profile"]
        # A thinned copy's one tie is local more often than the tie of a user who really has just one.
        zones = spread_out(zones, unfamiliar.astype(np.float32))
        if self.guessed_:
            zones, found["guesses"] = stage.with_guesses(subjects.users, zones, self.guessed_)
        zones, found["geotags"], areas = stage.finished(subjects.users, zones)
        preference = self.guessed_.preference(subjects.users, zones.candidates) if self.guessed_ else 0.0
        return answers(
            zones, areas, found, preference, self.labels_ >= ENOUGH_LABELS, bool(self.first_ranker_)
        )

    def summary(self) -> dict[str, Any]:
        confidence = self.predict(self._typical).confidence
        assert confidence is not None
        sentences = ["Few users, if any, have enough evidence for a town."]
        if len(shown := confidence[confidence >= SHOWN_CONFIDENCE]):
            sentences = [f"By the model's own confidence, {trust.on_accuracy(shown.mean())}."]
            if np.count_nonzero(self._clues.corpus.has_observed_home) < _ENOUGH_HOMES:
                sentences.append(
                    "That assumes that these profiles and bios are as truthful as in other real samples."
                )
        return {
            "training_users": self.labels_,
            "checked_users": self.checked_,
            **({"skill_of_guessers": self.guessed_.skill.round(2)} if self.guessed_ else {}),
            "expected_accuracy": " ".join(sentences + trust.on_travel(self._clues.travel)),
        }


@cache
def _numpy_threads() -> ThreadpoolController:
    """Finding the libraries takes as long as placing a few hundred users."""
    return ThreadpoolController()


def _without_profiles(evidence: Evidence) -> Evidence:
    """As if nobody had a location string, so that none is a label or places a contact either."""
    corpus = evidence.corpus.hiding(np.flatnonzero(evidence.corpus.home_source == HomeSource.PROFILE))
    blank = vars(Corpus.of(len(corpus)))
    arrays: dict[str, Any] = {name: array for name, array in blank.items() if name.startswith("profile_")}
    # Hiding a home hides the user's geotags too, which are no part of the profile.
    arrays |= {name: array for name, array in vars(evidence.corpus).items() if name.startswith("geotag_")}
    return replace(evidence, corpus=replace(corpus, **arrays), known_ties=evidence.ties)


def _anything_stated(evidence: Evidence) -> bool:
    corpus, described = evidence.corpus.settled(), evidence.descriptions
    says = described is not None and (described.bio.row.any() or described.guesses is not None)
    return bool(says or evidence.words or corpus.profile_kind.any() or len(corpus.geotag_user))
