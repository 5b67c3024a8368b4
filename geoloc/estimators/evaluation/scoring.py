"""Scoring each method's answers against the hidden places."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import asdict

from geoloc.answers.user_places import Placer
from geoloc.arrays import Floats, Ints
from geoloc.estimators import trust
from geoloc.estimators.evaluation import metrics
from geoloc.estimators.evaluation.folds import Fold
from geoloc.estimators.evaluation.published import score_published
from geoloc.estimators.evaluation.truth import PROFILE, Truth, unchecked
from geoloc.features.evidence import Evidence
from geoloc.features.own_clues import OwnClues
from geoloc.places.distance_curve import distance_curve
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import LOCAL_MILES, miles_between
from geoloc.schemas.corpus import Corpus
from geoloc.schemas.scores import Evaluation, MethodScores, Published

BASELINES = ("majority", "facebook", "words-baseline")
_TOWN_SIZES = {
    "under 10,000": 0,
    "10,000 to 99,999": 1e4,
    "100,000 to 999,999": 1e5,
    "1 million or more": 1e6,
}
_CONTACTS = {"0": 0, "1": 1, "2 to 4": 2, "5 to 9": 5, "10 to 24": 10, "25 or more": 25}


@dataclass(frozen=True)
class _Answers:
    """One method's, for all the test users."""

    errors: Floats
    confidence: Floats
    model: dict[str, Any] = field(default_factory=dict)


def evaluate(
    evidence: Evidence,
    folds: Sequence[Fold],
    named: Collection[str],
    published: str | None,
    tables: Mapping[str, pd.DataFrame],
) -> Evaluation:
    """A method must run in every fold, and answer unless it is `named` or `published`.

    `evidence` still has the homes. `tables` are other tools' `lat`, `lon` and `confidence`, by user.
    """
    skipped = {name: why for fold in folds for name, why in fold.skipped.items()}
    for name in folds[0].towns:
        if name not in {*skipped, *named, published} and all((fold.towns[name] < 0).all() for fold in folds):
            skipped[name] = "It has no answer for any test user."
    truth = Truth.of(evidence.corpus, np.concatenate([fold.users for fold in folds]))
    answers = {name: _from_folds(name, truth, folds) for name in folds[0].towns if name not in skipped}
    answers |= {name: _from_table(truth, table) for name, table in tables.items()}

    groups = _groups(truth, np.concatenate([fold.located_contacts for fold in folds]))
    answered_by_all = np.all([~np.isnan(each.errors[:, 0]) for each in answers.values()], axis=0)
    evaluation = Evaluation(
        methods={name: _scores(name, answers, folds, groups, evidence.seed) for name in answers},
        common={name: metrics.accuracy(each.errors[answered_by_all]) for name, each in answers.items()},
        skipped=skipped,
        users=len(truth.users),
        folds=len(folds),
        seed=evidence.seed,
        scored_against=truth.counts(),
        simulated=False,
        unchecked=unchecked(truth),
    )
    if published in answers:
        places = [
            Placer(evidence.corpus.hiding(fold.users)).places(fold.published)
            for fold in folds
            if fold.published
        ]
        evaluation.published = score_published(published, truth, places)
        evaluation.unchecked += _allowing_for_travel(evidence.corpus, truth, evaluation.published)
    for name in tables:
        evaluation.methods[name].from_file = True
    if tables:
        evaluation.unchecked.append(
            "Whether a table of predictions was made without the test users' places could not be checked."
        )
    return evaluation


def _allowing_for_travel(corpus: Corpus, truth: Truth, published: Published) -> list[str]:
    """Few geotags are a poor truth as far as they are travel: a right town then misses them."""
    few = np.mean(~corpus.settled().has_observed_home[truth.users] & np.asarray(truth.source != PROFILE))
    travel, right = OwnClues(corpus).travel, published.levels[0].accuracy
    sentences, at_home = trust.on_travel(travel), 1 - few * (1 - trust.at_home(travel))
    if right is not None and 0 < at_home < 1:
        sentences.append(
            f"Allowing for that travel, {trust.on_accuracy(min(right / at_home, 1))}. The tables below"
            " make no allowance: they score towns against the geotags."
        )
    return [" ".join(sentences)] if sentences and few else []


def _from_folds(name: str, truth: Truth, folds: Sequence[Fold]) -> _Answers:
    errors = truth.errors(np.concatenate([fold.towns[name] for fold in folds]))
    return _Answers(errors, np.concatenate([fold.confidence[name] for fold in folds]), folds[0].models[name])


def _from_table(truth: Truth, table: pd.DataFrame) -> _Answers:
    """The points are scored as they are given, and not moved to a town."""
    lat, lon, confidence = table.reindex(truth.users)[["lat", "lon", "confidence"]].to_numpy(float).T
    return _Answers(miles_between(truth.lat, truth.lon, lat, lon)[:, None], confidence)


def _scores(
    name: str,
    answers: dict[str, _Answers],
    folds: Sequence[Fold],
    groups: dict[str, pd.Categorical],
    seed: int,
) -> MethodScores:
    errors, confidence = answers[name].errors, answers[name].confidence
    miles = errors[:, 0]
    right = miles <= LOCAL_MILES
    scores = MethodScores(
        **asdict(metrics.accuracy(errors)),
        spread=_spread(errors, folds),
        differences=[
            metrics.difference(right, baseline, answers[baseline].errors[:, 0] <= LOCAL_MILES, seed)
            for baseline in BASELINES
            if baseline in answers and baseline != name
        ],
        error_curve=distance_curve(miles),
        groups={by: metrics.by_group(labels, miles) for by, labels in groups.items()},
        model=answers[name].model,
    )
    rated = ~np.isnan(confidence + miles)
    if rated.any():
        scores.calibration_error, scores.calibration = metrics.calibration(confidence[rated], right[rated])
        scores.accuracy_by_coverage = metrics.accuracy_by_coverage(confidence[rated], right[rated])
    return scores


def _spread(errors: Floats, folds: Sequence[Fold]) -> dict[str, float]:
    parts = np.split(errors, np.cumsum([len(fold.users) for fold in folds])[:-1])
    by_fold = pd.DataFrame([asdict(metrics.accuracy(part)) for part in parts], dtype=float)
    return dict(by_fold.drop(columns="users").std().dropna().to_dict())


def _groups(truth: Truth, located_contacts: Ints) -> dict[str, pd.Categorical]:
    homes = gazetteer().describe(gazetteer().town_at(truth.lat, truth.lon))

    def banded(values: np.ndarray, bands: Mapping[str, float]) -> pd.Categorical:
        return pd.Categorical.from_codes(np.digitize(values, list(bands.values())) - 1, list(bands))

    return {
        "country": pd.Categorical(homes["country"], homes["country"].value_counts().index),
        "town_size": banded(homes["population"].to_numpy(), _TOWN_SIZES),
        "contacts": banded(located_contacts, _CONTACTS),
        "truth": truth.source,
    }
