"""A fitted method's answers as the table that `predict` publishes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from geoloc.arrays import Ints
from geoloc.estimators.contract import Estimator
from geoloc.estimators.scatter import has_no_single_place
from geoloc.features.evidence import Evidence
from geoloc.places.gazetteer import gazetteer
from geoloc.progress import progress
from geoloc.schemas.corpus import HomeSource

TOWN_COLUMNS = ["name", "geonames_id", "country", "admin1", "lat", "lon"]
_USERS_AT_ONCE = 100_000


def estimate_rows(evidence: Evidence, method: Estimator, name: str, users: Ints) -> Iterator[pd.DataFrame]:
    """A row for each of `users` who gets an answer, some at a time. `user` is their key."""
    with progress("Placing users", len(users), "users") as advance:
        for some in np.split(users, range(_USERS_AT_ONCE, len(users), _USERS_AT_ONCE)):
            yield _rows(evidence, method, name, some)
            advance(len(some))


def _rows(evidence: Evidence, method: Estimator, name: str, users: Ints) -> pd.DataFrame:
    estimates = method.predict(users)
    towns = estimates.towns
    confidence = np.nan if estimates.confidence is None else estimates.confidence.astype(float).round(4)
    said = pd.DataFrame({"method": name, "confidence": confidence, **estimates.columns}, range(len(users)))

    # A user whose profile stands in for a home is placed by it where the method has nothing to say.
    by_profile = (towns[:, 0] < 0) & (evidence.corpus.home_source[users] == HomeSource.PROFILE)
    towns[by_profile, 0] = evidence.home_town[users[by_profile]]
    said.loc[by_profile, "method"] = "profile"

    answered = towns[:, 0] >= 0
    users, towns, said = users[answered], towns[answered], said[answered].reset_index(drop=True)
    table = pd.concat([gazetteer().describe(towns[:, 0])[TOWN_COLUMNS], said], axis=1)
    table.insert(0, "user", evidence.corpus.keys[users])
    table["alternatives"] = _listed(towns[:, 1:])
    table["no_single_place"] = has_no_single_place(evidence, users, towns[:, 0])
    return table


def _listed(towns: Ints) -> list[str]:
    """Each row's towns as "Name, admin1, country (GeoNames id); ..."."""
    distinct = np.unique(towns[towns >= 0])
    places = gazetteer().describe(distinct)[["name", "admin1", "country", "geonames_id"]].fillna("")
    labels = np.full(len(gazetteer()) + 1, "", object)
    labels[distinct] = [
        f"{', '.join(filter(None, names))} ({geonames_id})"
        for *names, geonames_id in places.itertuples(False)
    ]
    return ["; ".join(filter(None, row)) for row in labels[towns].tolist()]
