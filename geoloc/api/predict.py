"""`predict`: a town for each user who has no known home."""

import hmac
import logging
import os
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoloc.api.evidence import (
    UserList,
    check_seed,
    listed_users,
    method_parameters,
    read_words,
    recorded,
    uses_profiles_only,
)
from geoloc.errors import NotEnoughDataError, UsageError
from geoloc.estimators.prediction import estimates_table
from geoloc.estimators.registry import READ_WORDS, configured
from geoloc.features.evidence import Evidence
from geoloc.progress import progress
from geoloc.schemas.corpus import HomeSource
from geoloc.schemas.study import open_study
from geoloc.tables import check_writable, write_table

log = logging.getLogger(__name__)

KEY_VARIABLE = "GEOLOC_PSEUDONYM_KEY"
MIN_KEY_LENGTH = 16


def predict(
    db: str | PathLike[str],
    method: str = "hybrid",
    *,
    users: UserList | None = None,
    out: str | PathLike[str] | None = None,
    min_confidence: float = 0.0,
    pseudonymise: bool = False,
    locate_contacts: str = "homes",
    parameters: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Estimate the users without a geotag or imported home, and replace the study's `estimates` with them.

    Args:
        db: The study file.
        method: By name.
        users: Only these ids, or those in this file.
        out: Also write a .csv, .tsv, .jsonl or .parquet file.
        min_confidence: Abstain where the chance of being within 25 miles is lower, or unknown.
        pseudonymise: In the result and in `out`, replace ids by a hash keyed with $GEOLOC_PSEUDONYM_KEY.
        locate_contacts, parameters, seed: As for `estimate`.

    Returns:
        A row for each user who got an answer.
    """
    parameters = method_parameters(parameters)
    factory = configured([method], parameters)[method]
    check_seed(seed)
    profiles_only = uses_profiles_only(locate_contacts)
    key = _pseudonym_key() if pseudonymise else None
    if not 0 <= min_confidence <= 1:
        raise UsageError(f"The minimum confidence runs from 0 to 1, not {min_confidence}.")
    if out is not None:
        check_writable(
            Path(out), keep=[Path(file) for file in (db, users) if isinstance(file, str | PathLike)]
        )

    with open_study(db, write=True) as study:
        corpus = study.corpus()
        if not len(corpus):
            raise NotEnoughDataError("The study has no users: load some with `geoloc etl`.")
        homeless = np.isin(corpus.home_source, (HomeSource.NONE, HomeSource.PROFILE))
        if users is not None:
            homeless &= listed_users(study, corpus, users)[0]
        wanted = homeless & corpus.estimable
        if users is not None and not wanted.any():
            raise NotEnoughDataError("Every listed user has a known home, or is never estimated.")
        authors = wanted | (corpus.home_source != HomeSource.NONE)
        words = read_words(study, corpus, authors) if method in READ_WORDS else None
        evidence = Evidence(corpus, words=words, profiles_only=profiles_only, seed=seed)
        try:
            with progress(f"Training {method}"):
                fitted = factory().fit(evidence)
        except NotEnoughDataError as missing:
            raise NotEnoughDataError.of_method(method, str(missing)) from None
        if note := fitted.summary().get("note"):
            log.warning(note)
        table = estimates_table(evidence, fitted, method, np.flatnonzero(wanted))
        if min_confidence:
            if len(table) and table["confidence"].isna().all():
                raise UsageError(f"The method {method} gives no confidence here, so none can be required.")
            table = table[table["confidence"] >= min_confidence].reset_index(drop=True)

        settings = {"method": method, "min_confidence": min_confidence, "locate_contacts": locate_contacts}
        settings["listed_users"] = int(homeless.sum()) if users is not None else None
        with progress("Storing estimates"), study.transaction():
            study.replace_estimates(table)
            if (local_words := fitted.local_words()) is not None:
                study.replace_local_words(local_words)
            study.record_run("predict", {**settings, **recorded(parameters)}, seed)
        table.insert(0, "user_id", pd.array(study.user_ids(table.pop("user").to_numpy()), "str"))

    log.info(f"Placed {len(table):,} of the {wanted.sum():,} users without a geotag or imported home.")
    if passed_over := (homeless & ~corpus.estimable).sum():
        log.info(
            f"{passed_over:,} more are never estimated: they are protected, or their profile was not seen."
        )
    if key:
        table["user_id"] = [hmac.digest(key, name.encode(), "sha256")[:16].hex() for name in table["user_id"]]
        table = table.sort_values("user_id", ignore_index=True)  # The old order would hint at the ids.
    if out is not None:
        with progress("Writing estimates"):
            write_table(table, Path(out))
    return table


def _pseudonym_key() -> bytes:
    key = os.environ.get(KEY_VARIABLE, "")
    if len(key) < MIN_KEY_LENGTH:
        raise UsageError(
            f"Pseudonyms need a secret of at least {MIN_KEY_LENGTH} characters in {KEY_VARIABLE}."
        )
    return os.fsencode(key)
