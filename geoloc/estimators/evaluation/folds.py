"""Hiding known homes, and having the methods find them again."""

import gc
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from geoloc.arrays import Floats, Ints
from geoloc.errors import NotEnoughDataError
from geoloc.estimators.contract import Estimates, Estimator, checked_estimates, checked_summary
from geoloc.estimators.prediction import estimated
from geoloc.estimators.registry import Factory
from geoloc.features.evidence import Evidence
from geoloc.kernels import release_memory
from geoloc.progress import progress
from geoloc.schemas.user_places import Estimated

ENOUGH_SINGLE_GEOTAGS = 8000
"""This many give an accuracy to about a point, which is as fine as a single geotag can judge."""
ENOUGH_HOMES_FOR_ALL_METHODS = 50_000
_USERS_WORTH_FREEING = 20_000


@dataclass
class Fold:
    """What the methods made of one set of hidden users."""

    users: Ints
    located_contacts: Ints
    towns: dict[str, Ints] = field(default_factory=dict)
    confidence: dict[str, Floats] = field(default_factory=dict)
    """NaN where a method gives none."""
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    local_words: pd.DataFrame | None = None
    published: Estimated | None = None
    """What a `predict` with the published method would store."""


def split(users: Ints, folds: int, seed: int) -> list[Ints]:
    if len(users) < folds:
        raise NotEnoughDataError(f"{folds} folds need as many test users, and there are {len(users)}.")
    shuffled = np.random.default_rng(seed).permutation(users)
    return [np.sort(shuffled[fold::folds]) for fold in range(folds)]


def enough_of(folds: list[Ints], users: int) -> list[Ints]:
    """The first folds that hold so many users. Each costs as much as a `predict`."""
    return folds[: math.ceil(users / len(folds[0]))]


def run_fold(
    evidence: Evidence, hidden: Ints, methods: Mapping[str, Factory], published: str | None = None
) -> Fold:
    return run_methods(evidence.hiding(hidden), hidden, methods, published)


def run_methods(
    visible: Evidence, hidden: Ints, methods: Mapping[str, Factory], published: str | None = None
) -> Fold:
    """No method is handed anything but `visible`, from which the hidden homes are gone."""
    # `replace` gives a copy without the cached arrays, so that those made for it are freed with it.
    fold = Fold(hidden, replace(visible).located_contacts(hidden).counts)
    answers = {}
    # Methods that read the same evidence share what they build on one copy, which is freed before the next.
    for _, names in groupby(methods, lambda name: methods[name]().reads):
        shared = replace(visible)
        for name in names:
            with progress(name):
                answers[name] = _run_method(fold, shared, name, methods[name]())
        del shared
        if len(visible.corpus) > _USERS_WORTH_FREEING:
            gc.collect()  # Evidence and models refer to each other.
            release_memory()
    if published and (estimates := answers.get(published)):
        fold.published = estimated(visible, hidden, estimates)
    return fold


def _run_method(fold: Fold, visible: Evidence, name: str, method: Estimator) -> Estimates | None:
    try:
        method.fit(visible)
    except NotEnoughDataError as missing:
        fold.skipped[name] = str(missing)
        return None
    estimates = checked_estimates(method, fold.users)
    unknown = np.full(len(fold.users), np.nan)
    fold.towns[name], fold.models[name] = estimates.towns, checked_summary(method)
    fold.confidence[name] = unknown if estimates.confidence is None else estimates.confidence
    if fold.local_words is None:
        fold.local_words = method.local_words()
    return estimates
