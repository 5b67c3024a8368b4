"""How far contacts live from a user, by each of the seven factors of McGee et al., section 4."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geoloc.arrays import Floats, Ints
from geoloc.features.contacts import CONTACT_TYPES
from geoloc.features.evidence import Evidence
from geoloc.places.geometry import LOCAL_MILES
from geoloc.reporting.pooling import POOLED, pool_overlapping
from geoloc.schemas.scores import MIN_USERS_SHOWN

MOST_TIES = 1_000_000
OTHER = "other"
_CURVE_MILES = np.logspace(0, 4, 41)
_TYPES = [name.replace("_", " ") for name in CONTACT_TYPES]
_COUNTS = ("0 to 9", "10 to 99", "100 to 999", "1,000 to 9,999", "10,000 or more")
_MENTIONS = ("both mention", "user mentions", "contact mentions", "neither")
_RATIOS = ("under 25%", "25 to 49%", "50 to 74%", "75% or more", "no other located contact")
_ERRORS = ("known home", "under 10 miles", "10 to 99 miles", "100 miles or more")


@dataclass(frozen=True)
class Factor:
    """Each tie's group, as a position in `names`."""

    codes: Ints
    names: Sequence[str]


def sample_ties(evidence: Evidence) -> tuple[pd.DataFrame, bool]:
    """Ties from public users with a home to their located contacts, and whether some users were left out."""
    users = evidence.training[~evidence.corpus.protected[evidence.training]]
    users = users[evidence.ties.degree[users] > 0]
    contacts = evidence.sample_of_edges(users, MOST_TIES)
    ties = contacts.table()
    ties["by_home"] = evidence.locations.by_home[contacts.contact]
    return ties, len(contacts.counts) < len(users)


def factors_of(ties: pd.DataFrame) -> dict[str, Factor]:
    out, back = ties["mentions"].to_numpy(), ties["mentioned"].to_numpy()
    ratio, error = ties["local_contact_ratio"].to_numpy(), ties["location_error_miles"].to_numpy()
    return {
        "contact_type": Factor(ties["contact_type"].cat.codes.to_numpy(), _TYPES),
        "followers": Factor(np.digitize(ties["followers"], [10, 100, 1000, 10_000]), _COUNTS),
        "following": Factor(np.digitize(ties["following"], [10, 100, 1000, 10_000]), _COUNTS),
        "mentions": Factor(np.select([out & back, out, back], [0, 1, 2], 3), _MENTIONS),
        "protected": Factor(ties["protected"].to_numpy(int), ("public", "protected")),
        "shared_contacts": Factor(
            np.digitize(ties["shared_contacts"], [1, 2, 5, 10]), ("0", "1", "2 to 4", "5 to 9", "10 or more")
        ),
        "local_contact_ratio": Factor(
            np.where(np.isnan(ratio), 4, np.digitize(ratio, [0.25, 0.5, 0.75])), _RATIOS
        ),
        "location_error": Factor(np.where(ties["by_home"], 0, 1 + np.digitize(error, [10, 100])), _ERRORS),
    }


def distances_by(ties: pd.DataFrame, factor: Factor) -> pd.DataFrame:
    """A row for each group: its `ties`, the share that are `local`, their `median_miles` and `curve`."""
    miles = ties["miles"].to_numpy()
    rows = [
        (name, len(ordered), np.mean(ordered <= LOCAL_MILES), np.median(ordered), _curve(ordered))
        for name, inside in _groups(ties, factor)
        for ordered in [np.sort(miles[inside])]
    ]
    return pd.DataFrame(rows, columns=["group", "ties", "local", "median_miles", "curve"])


def distances_by_type_and(ties: pd.DataFrame, types: Factor, factor: Factor) -> pd.DataFrame:
    """The same within each `contact_type`, as in the paper's Tables 2 and 3."""
    tables = [
        distances_by(ties[inside], Factor(factor.codes[inside], factor.names)).assign(contact_type=name)
        for name, inside in _groups(ties, types)
    ]
    return pd.concat(tables, ignore_index=True).drop(columns="curve")


def _groups(ties: pd.DataFrame, factor: Factor) -> list[tuple[str, np.ndarray]]:
    """Each group has enough people at both ends: a thousand ties to one account describe that account."""
    ends = [ties["user"].to_numpy(), ties["contact"].to_numpy()]
    codes = pool_overlapping(factor.codes, ends)
    groups = [(name, codes == code) for code, name in [*enumerate(factor.names), (POOLED, OTHER)]]
    return [
        (name, inside)
        for name, inside in groups
        if all(len(pd.unique(end[inside])) >= MIN_USERS_SHOWN for end in ends)
    ]


def _curve(ordered: Floats) -> list[tuple[float, float]]:
    shares = np.searchsorted(ordered, _CURVE_MILES, side="right") / len(ordered)
    return list(zip(_CURVE_MILES.tolist(), shares.tolist(), strict=True))
