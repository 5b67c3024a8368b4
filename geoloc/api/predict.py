"""`predict`: a town for each user who has no known home."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoloc.answers.stored_places import PlaceWriter, refresh_places, save_estimated
from geoloc.api.evidence import read_evidence
from geoloc.api.method_options import MethodOptions, UserList, listed_users
from geoloc.api.opening import open_study
from geoloc.arrays import Ints
from geoloc.errors import NotEnoughDataError
from geoloc.estimators.contract import checked_summary
from geoloc.estimators.prediction import USERS_AT_ONCE, fitted, predict_in_parts
from geoloc.estimators.registry import DEFAULT_METHOD, Method, by_name
from geoloc.kernels import in_threads
from geoloc.parallel import Pool, executor
from geoloc.progress import progress
from geoloc.pseudonyms import pseudonym_key, pseudonyms
from geoloc.schemas.scores import Prediction, check_min_confidence
from geoloc.schemas.user_places import Estimated
from geoloc.study import file
from geoloc.study.estimates import add_estimates, replace_local_words, start_prediction
from geoloc.study.file import Study
from geoloc.study.inputs import refuse_to_overwrite
from geoloc.study.places import clear_chances
from geoloc.tables import check_writable, write_table

log = logging.getLogger(__name__)

_Part = tuple[Estimated, pd.DataFrame | None]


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
    """Estimate the users without a known home, and renew `estimates` and `user_places`.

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
    key = pseudonym_key() if pseudonymise else None
    check_min_confidence(min_confidence)
    inputs = (db, users, *(parameters or {}).values())
    keep = [Path(file) for file in inputs if isinstance(file, str | PathLike)]
    check_writable(None if out is None else Path(out), keep=keep)

    with open_study(db, write=True) as study:
        refuse_to_overwrite(study, out)
        run = Run(study, options, min_confidence, users)
        table = run.store(workers, scheduler, keep_rows=return_rows or out is not None)
        table.insert(0, "user_id", pd.array(study.user_ids(table.pop("user").to_numpy()), "str"))

    if key:
        table["user_id"] = pseudonyms(table["user_id"], key)
        table = table.sort_values("user_id", ignore_index=True)  # The old order would hint at the ids.
    if out is not None:
        write_table(table, Path(out))
    table.attrs = {"placed": run.placed, "asked": len(run.wanted), "never_estimated": run.never_estimated}
    return table if return_rows else table.iloc[:0].copy()


def place_everyone(db: Path, seed: int, workers: int | None, scheduler: str | None) -> dict[str, Any]:
    """`predict` for `locate`: the model's summary. A temporary study gets `user_places` alone."""
    with file.open_study(db, write=True) as study:
        try:
            run = Run(study, MethodOptions(by_name([DEFAULT_METHOD]), None, (), "homes", seed), 0.0, None)
            run.store(workers, scheduler, keep_rows=False, keep_estimates=not study.settings.is_temporary)
        except NotEnoughDataError:
            refresh_places(study)
            raise
    return run.model


class Run:
    """One method, trained on a study and asked about its users who have no known home."""

    def __init__(
        self, study: Study, options: MethodOptions, min_confidence: float, listed: UserList | None
    ) -> None:
        self._study, self._options, self._min_confidence = study, options, min_confidence
        [(self._name, self._factory)] = options.factories.items()
        self._corpus = corpus = study.corpus()
        if not len(corpus):
            raise NotEnoughDataError("The study has no users: load some with `geoloc etl`.")
        unhoused = ~corpus.has_observed_home | (corpus.brief_home & (not self._factory().takes_brief_homes))
        if listed is not None:
            unhoused &= listed_users(study, corpus, listed)[0]
            if not (unhoused & corpus.estimable).any():
                raise NotEnoughDataError("Every listed user has a known home, or is never estimated.")
        self.wanted = np.flatnonzero(unhoused & corpus.estimable)
        self.placed, self.never_estimated = 0, int(unhoused.sum()) - len(self.wanted)
        self._only = None if listed is None else corpus.keys[unhoused]

    def store(
        self, workers: int | None, scheduler: str | None, keep_rows: bool, keep_estimates: bool = True
    ) -> pd.DataFrame:
        """Returns the rows, with keys in `user`, or only their columns."""
        study, options, only = self._study, self._options, self._only
        settings = {"min_confidence": self._min_confidence, **options.recorded()}
        settings["listed_users"] = None if only is None else len(only)
        with executor(workers or 1, scheduler) as pool:
            evidence = read_evidence(
                study,
                self._corpus,
                options.reads,
                profiles_only=options.profiles_only,
                every_post=options.every_post,
                seed=options.seed,
            )
            self._corpus = evidence.corpus  # Which frees the edges.
            trained = fitted(self._name, self._factory, evidence)
            self.model = checked_summary(trained)
            if note := self.model.get("note"):
                log.warning(note)
            work = partial(
                predict_in_parts, evidence, self._name, trained, self._min_confidence, keep_estimates
            )
            with study.transaction():
                if (local_words := trained.local_words()) is not None:
                    replace_local_words(study, local_words)
                run = start_prediction(
                    study, Prediction(method=self._name, users=0, settings=settings, model=self.model), only
                )
                clear_chances(study, only)
                tables = self._write(self._answers(pool, work), run, keep_rows)
                study.record_run("predict", {"method": self._name, **settings}, options.seed)
        return pd.concat(tables or [pd.DataFrame()], ignore_index=True)

    def _answers(self, pool: Pool, work: Callable[[Ints], list[_Part]]) -> Iterator[_Part]:
        """Each task carries the model, so other processes get one task each."""
        users = self.wanted
        tasks = pool.width if pool.width > 1 or not pool.local else len(users) // USERS_AT_ONCE + 1
        with progress("Placing users", len(users), "users") as advance:
            for some, parts in pool.in_order(work, np.array_split(users, min(tasks, len(users) or 1))):
                yield from parts
                advance(len(some))

    def _write(self, parts: Iterable[_Part], run: int, keep_rows: bool) -> list[pd.DataFrame]:
        """One part's chances are spread over areas while the next is estimated and the last is stored."""
        writer, tables = PlaceWriter(self._study, self._corpus), list[pd.DataFrame]()
        spread = in_threads(lambda part: (*part, *writer.placer.places_and_surroundings(part[0])), parts)
        for answers, rows, places, around in spread:
            writer.add(answers.users, places)
            if rows is None:
                continue
            if answers.chances is not None:
                for level in ("region", "country"):
                    rows[f"{level}_confidence"] = around[level][rows.index].astype(float).round(4)
            save_estimated(self._study, self._corpus, answers)
            add_estimates(self._study, rows, run)
            # Even an empty slice holds on to its part's strings, so only the last one is kept.
            tables = [*tables, rows] if keep_rows else [rows.iloc[:0]]
            self.placed += len(rows)
        writer.finish()
        return tables
