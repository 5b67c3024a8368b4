"""`predict`: a town for each user who has no known home."""

import gc
import logging
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoloc.answers.stored_places import refresh_places, save_estimated
from geoloc.answers.user_places import Placer
from geoloc.api.evidence import read_evidence
from geoloc.api.method_options import MethodOptions, UserList, listed_users
from geoloc.api.opening import open_study
from geoloc.arrays import Bools, Ints
from geoloc.errors import NotEnoughDataError
from geoloc.estimators.contract import Estimator, checked_summary
from geoloc.estimators.prediction import USERS_AT_ONCE, fitted, predict_in_parts
from geoloc.estimators.registry import DEFAULT_METHOD, Method, by_name
from geoloc.features.evidence import Evidence
from geoloc.parallel import Pool, executor
from geoloc.progress import progress
from geoloc.pseudonyms import pseudonym_key, pseudonyms
from geoloc.schemas.corpus import Corpus
from geoloc.schemas.scores import Prediction, check_min_confidence
from geoloc.schemas.user_places import Estimated
from geoloc.study.estimates import add_estimates, replace_local_words, start_prediction
from geoloc.study.file import Study
from geoloc.study.inputs import refuse_to_overwrite
from geoloc.study.places import clear_chances
from geoloc.tables import check_writable, write_table

log = logging.getLogger(__name__)


def predict(
    db: str | PathLike[str],
    method: Method = DEFAULT_METHOD,
    *,
    users: UserList | None = None,
    out: str | PathLike[str] | None = None,
    min_confidence: float = 0.0,
    pseudonymise: bool = False,
    locate_contacts: str = "homes",
    parameters: Mapping[str, Any] | None = None,
    without: str | Iterable[str] = (),
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    return_rows: bool = True,
) -> pd.DataFrame:
    """Estimate the users without a geotag or imported home, and renew `estimates` and `user_places`.

    Args:
        db: The study file.
        method: A name, "package.module:Class", or a `geoloc.Estimator`.
        users: Only these ids, or those in this file. Other users keep the estimates that they have.
        out: Also write a .csv, .tsv, .jsonl or .parquet file.
        min_confidence: Abstain where the chance of being within 25 miles is lower, or unknown.
        pseudonymise: In the result and in `out`, replace ids by a hash keyed with $GEOLOC_PSEUDONYM_KEY.
        locate_contacts, parameters, without, seed: As for `estimate`.
        workers, scheduler: Once the method is trained, place the users in so many processes, or on a Dask
            cluster. Default: in this process, on every core.
        return_rows: False saves the memory of the result, which is then empty.

    Returns:
        A row for each user who got an answer. `attrs` counts the users `asked` about, those `placed`, and
        those `never_estimated` because they are protected or their profile was not seen.
    """
    options = MethodOptions(by_name([method]), parameters, without, locate_contacts, seed)
    options.require(options.barred)
    [(name, factory)] = options.factories.items()
    key = pseudonym_key() if pseudonymise else None
    check_min_confidence(min_confidence)
    inputs = (db, users, *(parameters or {}).values())
    keep = [Path(file) for file in inputs if isinstance(file, str | PathLike)]
    check_writable(None if out is None else Path(out), keep=keep)
    settings = {"min_confidence": min_confidence, **options.recorded()}

    with open_study(db, write=True) as study:
        refuse_to_overwrite(study, out)
        corpus = study.corpus()
        unhoused = _without_homes(study, corpus, users)
        wanted = np.flatnonzero(unhoused & corpus.estimable)
        only = None if users is None else corpus.keys[unhoused]
        settings["listed_users"] = None if only is None else len(only)

        with executor(workers or 1, scheduler) as pool:
            evidence = read_evidence(
                study,
                corpus,
                options.reads,
                profiles_only=options.profiles_only,
                every_post=options.every_post,
                seed=seed,
            )
            trained = fitted(name, factory, evidence)
            prediction = Prediction(method=name, users=0, settings=settings, model=checked_summary(trained))
            if note := prediction.model.get("note"):
                log.warning(note)
            parts = _answers(pool, evidence, name, trained, min_confidence, wanted)
            with study.transaction():
                if (local_words := trained.local_words()) is not None:
                    replace_local_words(study, local_words)
                del evidence, trained
                keep_rows = return_rows or out is not None
                tables, placed = _store(study, corpus, prediction, only, parts, keep_rows)
                gc.collect()  # The model and its evidence refer to each other, and are large.
                refresh_places(study, corpus)
                study.record_run("predict", {"method": name, **settings}, seed)
        table = pd.concat(tables, ignore_index=True)
        del tables
        table.insert(0, "user_id", pd.array(study.user_ids(table.pop("user").to_numpy()), "str"))

    if key:
        table["user_id"] = pseudonyms(table["user_id"], key)
        table = table.sort_values("user_id", ignore_index=True)  # The old order would hint at the ids.
    if out is not None:
        write_table(table, Path(out))
    table.attrs = {
        "placed": placed,
        "asked": len(wanted),
        "never_estimated": int(unhoused.sum()) - len(wanted),
    }
    return table if return_rows else table.iloc[:0].copy()


def _without_homes(study: Study, corpus: Corpus, listed: UserList | None) -> Bools:
    if not len(corpus):
        raise NotEnoughDataError("The study has no users: load some with `geoloc etl`.")
    unhoused = ~corpus.has_observed_home
    if listed is not None:
        unhoused &= listed_users(study, corpus, listed)[0]
        if not (unhoused & corpus.estimable).any():
            raise NotEnoughDataError("Every listed user has a known home, or is never estimated.")
    return unhoused


def _answers(
    pool: Pool, evidence: Evidence, name: str, method: Estimator, min_confidence: float, users: Ints
) -> Iterator[tuple[Estimated, pd.DataFrame]]:
    """Each task carries the model, so other processes get one task each."""
    tasks = pool.width if pool.width > 1 or not pool.local else len(users) // USERS_AT_ONCE + 1
    work = partial(predict_in_parts, evidence, name, method, min_confidence)
    with progress("Placing users", len(users), "users") as advance:
        for some, parts in pool.in_order(work, np.array_split(users, min(tasks, len(users) or 1))):
            yield from parts
            advance(len(some))


def _store(
    study: Study,
    corpus: Corpus,
    prediction: Prediction,
    only: Ints | None,
    parts: Iterable[tuple[Estimated, pd.DataFrame]],
    keep_rows: bool,
) -> tuple[list[pd.DataFrame], int]:
    """The parts' rows if they are to be kept, and how many there are."""
    run, placer = start_prediction(study, prediction, only), Placer(corpus)
    clear_chances(study, only)
    tables, placed = [], 0
    for answers, rows in parts:
        if answers.chances is not None:
            for level, chance in placer.around_town(answers).items():
                rows[f"{level}_confidence"] = chance[rows.index].astype(float).round(4)
        save_estimated(study, corpus, answers)
        add_estimates(study, rows, run)
        tables.append(rows if keep_rows else rows.iloc[:0].copy())
        placed += len(rows)
    return tables, placed
