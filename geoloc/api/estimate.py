"""`estimate`: how well each method finds the places that a study already knows."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from geoloc.api.evidence import read_evidence, read_words
from geoloc.api.guesses import Sheet
from geoloc.api.method_options import MethodOptions, UserList, listed_users
from geoloc.api.opening import open_study
from geoloc.api.prediction_tables import PredictionTables, by_user, read_predictions
from geoloc.api.truth import score_truth
from geoloc.arrays import Bools, Ints
from geoloc.errors import NotEnoughDataError, UsageError
from geoloc.estimators.evaluation.folds import (
    ENOUGH_HOMES_FOR_ALL_METHODS,
    ENOUGH_SINGLE_GEOTAGS,
    Fold,
    enough_of,
    run_fold,
    split,
)
from geoloc.estimators.evaluation.post_limits import accuracy_by_posts
from geoloc.estimators.evaluation.protocols import Settings, protocol_named
from geoloc.estimators.evaluation.scoring import evaluate
from geoloc.estimators.evaluation.truth import best_truth, home_source
from geoloc.estimators.registry import BASELINE, DEFAULT_METHOD, METHODS, Method, by_name
from geoloc.features.evidence import ANY_HOME, Evidence
from geoloc.parallel import executor
from geoloc.progress import progress
from geoloc.schemas.corpus import Corpus, HomeSource
from geoloc.schemas.scores import Accuracy, Evaluation
from geoloc.study.estimates import replace_local_words, save_evaluation
from geoloc.study.file import Study

log = logging.getLogger(__name__)

DEFAULT_FOLDS = 5


def estimate(
    db: str | PathLike[str],
    methods: Method | Sequence[Method] | Mapping[str, Method] = (),
    *,
    predictions: PredictionTables = (),
    truth: Sheet | None = None,
    protocol: str | None = None,
    folds: int | None = None,
    test_users: UserList | None = None,
    train_source: str | None = None,
    test_source: str | None = None,
    min_posts: int = 0,
    by_posts: bool = False,
    locate_contacts: str = "homes",
    parameters: Mapping[str, Any] | None = None,
    without: str | Iterable[str] = (),
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Hide known places, have each method find them again, and keep the scores in the study.

    Args:
        db: The study file.
        methods: Names, "package.module:Class" or `geoloc.Estimator`s, in a dict if you wish to name them.
            Default: all that the data supports. `majority` is always added.
        predictions: Other tools' answers to score: tables of `user_id`, `lat`, `lon` and perhaps
            `confidence`. Files are named after their stems, and DataFrames by the keys of a dict.
        truth: A filled-in `sample`. The study's places are scored against it, and no method is tested.
        protocol: `mcgee` or `cheng`: that paper's methods, and any `methods`, under its settings.
        folds: Cross-validate among the test users. Default: five, or hide them all at once where
            `test_users` or different sources set them apart from the training users. The default stops early
            once 8,000 users with single geotags are tested or, where no method is named, 50,000 with homes.
        test_users: Ids, or a file of them. Default: everyone with a home, and where those are few, everyone
            with a geotag.
        train_source, test_source: Only homes from `geotags`, `imported` tables or `profiles`.
        min_posts: Test only users with this many posts.
        by_posts: Also score the words methods with only some of each user's posts seen.
        locate_contacts: By known `homes` first, or by `profiles` alone as McGee et al. did.
        parameters: For the methods that take them, such as `{"triangles": True}` or `{"words": [...]}`.
        without: Kinds of evidence to leave out, by the names in the `evidence` column of `predict`.
        seed: The same seed gives the same figures.
        workers, scheduler: Run the folds in so many processes, or on a Dask cluster. Default: in this
            process, on every core.

    Returns:
        A row of scores for each method. `attrs["evaluation"]` holds all that `--json` prints. With `truth`,
        a row for each source and level.
    """
    if truth is not None:
        tables = read_predictions(predictions, taken=set())
        if methods or tables or without or protocol or folds or test_users is not None:
            raise UsageError("--truth scores the places that `predict` gave, so choose the method there.")
        return score_truth(db, truth)
    named, paper = by_name(methods), None if protocol is None else protocol_named(protocol)
    if paper:
        if train_source or test_source or locate_contacts != "homes":
            raise UsageError("A protocol chooses the sources of homes and locates contacts itself.")
        named, parameters = by_name(paper.methods) | named, {**paper.parameters, **(parameters or {})}
    wanted = by_name(BASELINE) | (named or METHODS)
    options = MethodOptions(wanted, parameters, without, locate_contacts, seed)
    options.require(named)
    if folds is not None and folds < 2:
        raise UsageError(f"Cross-validation needs at least 2 folds, not {folds}.")
    tables = read_predictions(predictions, taken={*METHODS, *named})
    published = DEFAULT_METHOD if DEFAULT_METHOD in wanted else list(named)[-1]

    with open_study(db, write=True) as study:
        corpus = study.corpus()
        chosen = paper.settings(corpus) if paper else Settings(corpus, train_source, 0, locate_contacts)
        options.locate_contacts, min_posts = chosen.locate_contacts, min_posts or chosen.min_posts
        sources = (home_source(chosen.corpus, chosen.train_source),) if chosen.train_source else ANY_HOME
        corpus, tested = _test_users(study, chosen.corpus, test_users, test_source, min_posts, bool(paper))
        answers = {name: by_user(study, corpus, name, table) for name, table in tables.items()}
        evidence = read_evidence(
            study,
            corpus,
            options.reads,
            train_sources=sources,
            profiles_only=options.profiles_only,
            every_post=options.every_post and bool(named),
            seed=seed,
        )
        corpus = chosen.corpus = evidence.corpus  # Which frees the edges.
        never_trained_on = chosen.train_source and not np.isin(corpus.home_source[tested], sources).any()
        apart = test_users is not None or never_trained_on
        hidden = split(tested, folds or (1 if apart else DEFAULT_FOLDS), seed)
        if folds is None and not corpus.home_source[tested].all():
            hidden = enough_of(hidden, ENOUGH_SINGLE_GEOTAGS)
        elif folds is None and not named:
            hidden = enough_of(hidden, ENOUGH_HOMES_FOR_ALL_METHODS)
        results = _run_folds(evidence, hidden, options, [BASELINE, *named], published, workers, scheduler)

        evaluation = evaluate(evidence, results, named, published, answers)
        evaluation.simulated, evaluation.without = study.settings.simulated, options.without
        evaluation.protocol, evaluation.departures = protocol, chosen.departures
        evaluation.testable = len(tested) if len(tested) > evaluation.users else None
        evaluation.skipped |= {name: f"It cannot do without {it}." for name, it in options.barred.items()}
        for name in evaluation.methods.keys() & options.factories:
            evaluation.methods[name].reads = options.reads_of(name)
        if by_posts:
            _add_accuracy_by_posts(study, evidence, hidden, options, evaluation)
        for note in {scores.model.get("note") for scores in evaluation.methods.values()} - {None}:
            log.warning(note)

        settings = {
            "methods": [name for name in evaluation.methods if name not in tables],
            "protocol": protocol,
            "folds": len(hidden),
            "test_users": len(tested) if test_users is not None else None,
            "train_source": chosen.train_source,
            "test_source": test_source,
            "min_posts": min_posts,
            **options.recorded(),
        }
        with study.transaction():
            save_evaluation(study, evaluation)
            if results[0].local_words is not None:
                replace_local_words(study, results[0].local_words)
            study.record_run("estimate", settings, seed)
    return _as_table(evaluation)


def _test_users(
    study: Study, corpus: Corpus, listed: UserList | None, source: str | None, min_posts: int, by_paper: bool
) -> tuple[Corpus, Ints]:
    """The test users, and the corpus in which they are tested."""
    eligible: Bools = corpus.estimable & (corpus.posts >= min_posts)
    count = 0
    if listed is not None:
        named, count = listed_users(study, corpus, listed)
        eligible &= named
    if source is not None:
        tested = eligible & (corpus.home_source == home_source(corpus, source))
    elif study.settings.home_rules.source in ("profiles", "both") and not by_paper:
        tested = eligible & (corpus.home_source != HomeSource.NONE)
    else:
        corpus, tested = best_truth(corpus, eligible)
    if not tested.any():
        posts = f" and {min_posts:,} posts" if min_posts else ""
        raise NotEnoughDataError(
            f"There is nobody to test: the study has no chosen, public account with a known place{posts};"
            " load geotagged posts, profiles or a --homes table."
        )
    if tested.sum() < count:
        log.info(f"Testing {tested.sum():,} of the {count:,} listed users; the rest lack a home that counts.")
    return corpus, np.flatnonzero(tested)


def _run_folds(
    evidence: Evidence,
    hidden: Sequence[Ints],
    options: MethodOptions,
    required: Sequence[str],
    published: str,
    workers: int | None,
    scheduler: str | None,
) -> list[Fold]:
    results = []
    work = partial(run_fold, evidence, methods=options.factories, published=published)
    with executor(workers or 1, scheduler) as pool, progress("Folds", len(hidden)) as advance:
        for _, fold in pool.in_order(work, hidden):
            for name in required:
                if name in fold.skipped:
                    raise NotEnoughDataError.of_method(name, fold.skipped[name])
            results.append(fold)
            advance(1)
    return results


def _add_accuracy_by_posts(
    study: Study, evidence: Evidence, hidden: Sequence[Ints], options: MethodOptions, evaluation: Evaluation
) -> None:
    by_words = {
        name: options.factories[name]
        for name, scores in evaluation.methods.items()
        if scores.reads == ["words"]
    }
    tested = np.isin(np.arange(len(evidence.corpus)), np.concatenate(hidden))
    first_posts = partial(read_words, study, evidence.corpus, tested)
    for name, rows in accuracy_by_posts(evidence, hidden, by_words, first_posts).items():
        evaluation.methods[name].accuracy_by_posts = rows


def _as_table(evaluation: Evaluation) -> pd.DataFrame:
    document = msgspec.to_builtins(evaluation)
    table = pd.DataFrame.from_dict(document["methods"], orient="index")
    table = table[[*Accuracy.__struct_fields__, "calibration_error"]].astype(float).astype({"users": int})
    table.attrs["evaluation"] = document
    return table.rename_axis("method")
