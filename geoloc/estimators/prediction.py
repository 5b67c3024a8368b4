"""A fitted method's answers, as `predict` publishes them and `estimate` scores them."""

from typing import Any

import numpy as np
import pandas as pd

from geoloc.arrays import Ints, in_parts
from geoloc.errors import NotEnoughDataError, UsageError
from geoloc.estimators.contract import Estimates, Estimator, checked_estimates
from geoloc.estimators.registry import Factory
from geoloc.estimators.scatter import has_no_single_place
from geoloc.features.evidence import Evidence
from geoloc.features.locations import profile_towns
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geocoder.describing import list_alternatives
from geoloc.progress import progress
from geoloc.schemas.corpus import HomeSource
from geoloc.schemas.user_places import Estimated

TOWN_COLUMNS = ["name", "geonames_id", "country", "iso_code", "admin1", "lat", "lon"]
USERS_AT_ONCE = 50_000


def fitted(name: str, factory: Factory, evidence: Evidence) -> Estimator:
    try:
        with progress(f"Training {name}"):
            method = factory()
            method.fit(evidence)
    except NotEnoughDataError as missing:
        raise NotEnoughDataError.of_method(name, str(missing)) from None
    return method


def estimated(evidence: Evidence, users: Ints, estimates: Estimates, min_confidence: float = 0) -> Estimated:
    """What `user_places` is made from. An unknown confidence is below any minimum but 0."""
    town = estimates.towns[:, 0]
    confidence = None if estimates.confidence is None else estimates.confidence.astype(float).round(4)
    unsure = np.nan_to_num(np.zeros(len(users)) if confidence is None else confidence) < min_confidence
    scattered = has_no_single_place(evidence, users, town)
    return Estimated(users, town, confidence, estimates.chances, scattered, unsure)


def predict_in_parts(
    evidence: Evidence, name: str, method: Estimator, min_confidence: float, with_rows: bool, users: Ints
) -> list[tuple[Estimated, pd.DataFrame | None]]:
    """The answers and, if wanted, a row for each user who gets one, with their key in `user`."""
    parts = []
    for some in in_parts(users, USERS_AT_ONCE):
        estimates = checked_estimates(method, some)
        if min_confidence and estimates.confidence is None:
            raise UsageError(f"The method {name} gives no confidence, so none can be required.")
        answers = estimated(evidence, some, estimates, min_confidence)
        parts.append((answers, _rows(evidence, name, estimates, answers) if with_rows else None))
    return parts


def _rows(evidence: Evidence, name: str, estimates: Estimates, answers: Estimated) -> pd.DataFrame:
    """Indexed by position in `answers`."""
    users, town = answers.users, answers.town.copy()
    confidence = np.nan if answers.confidence is None else answers.confidence
    said: dict[str, Any] = {"method": name, "confidence": confidence, **estimates.columns}
    rows = pd.DataFrame(said, range(len(users)))

    # A user whose home is their profile's town is placed by it where the method has nothing to say.
    by_profile = (town < 0) & (evidence.corpus.home_source[users] == HomeSource.PROFILE)
    town[by_profile] = profile_towns(evidence.corpus, users[by_profile])
    rows.loc[by_profile, "method"] = "profile"

    rows["alternatives"] = pd.array(list_alternatives(estimates.towns[:, 1:]), "str").fillna("")
    rows["no_single_place"] = answers.no_single_place
    kept = np.flatnonzero((town >= 0) & ~np.asarray(answers.unsure))
    places = gazetteer().describe(town[kept])[TOWN_COLUMNS].set_axis(kept)
    places.insert(0, "user", evidence.corpus.keys[users[kept]])
    return pd.concat([places, rows.iloc[kept]], axis=1)
