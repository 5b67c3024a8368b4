"""How far contacts live from a user, by each of the seven factors of McGee et al., section 4."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from geoloc.arrays import Bools, Floats, Ints
from geoloc.features.contacts import CONTACT_TYPES
from geoloc.features.evidence import Evidence
from geoloc.places.geometry import LOCAL_MILES
from geoloc.reporting.areas.disclosure import Disclosure, adding_up, fingerprint
from geoloc.schemas.pooling import OTHER

MOST_TIES = 1_000_000
_TYPES = [name.replace("_", " ") for name in CONTACT_TYPES]
_MENTIONS = ("both mention", "user mentions", "contact mentions", "neither")
_COUNTS = (0, 10, 100, 1000, 10_000)
_NEAR_BANDS = 6
_BAND_MILES = LOCAL_MILES * 10 ** (np.arange(1 - _NEAR_BANDS, 12) / 4)
"""Where each band of distance ends, from about 1 mile to half way round the globe."""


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


def factors_of(ties: pd.DataFrame, disclosure: Disclosure) -> dict[str, Factor]:
    banded = partial(_banded, ties, disclosure)
    out, back = ties["mentions"].to_numpy(), ties["mentioned"].to_numpy()
    error = ties["location_error_miles"].mask(ties["by_home"])
    return {
        "contact_type": Factor(ties["contact_type"].cat.codes.to_numpy(), _TYPES),
        "followers": banded(ties["followers"], _COUNTS),
        "following": banded(ties["following"], _COUNTS),
        "mentions": Factor(np.select([out & back, out, back], [0, 1, 2], 3), _MENTIONS),
        "protected": Factor(ties["protected"].to_numpy(int), ("public", "protected")),
        "shared_contacts": banded(ties["shared_contacts"], (0, 1, 2, 5, 10)),
        "local_contact_ratio": banded(
            100 * ties["local_contact_ratio"], (0, 25, 50, 75), "%", "no other located contact"
        ),
        "location_error": banded(error, (0, 10, 100), " miles", "known home"),
    }


def _banded(
    ties: pd.DataFrame,
    disclosure: Disclosure,
    values: pd.Series,
    lows: Sequence[int],
    unit: str = "",
    absent: str = "",
) -> Factor:
    """Bands that start at `lows`, and a last group for NaN. A thin band joins the one below it."""
    lows = list(lows)
    ends = _ends(ties)
    for band in reversed(range(len(lows))):
        high = lows[band + 1] if band + 1 < len(lows) else np.inf
        inside = values.between(lows[band], high, "left").to_numpy()
        if len(lows) > 1 and not _has_enough(ends, inside, disclosure):
            del lows[max(band, 1)]
    names = [
        f"{low:,}" if high == low + 1 else f"{low:,} to {high - 1:,}{unit}" for low, high in pairwise(lows)
    ]
    codes = np.where(values.isna(), len(lows), np.digitize(values, lows[1:]))
    return Factor(codes, [*names, f"{lows[-1]:,}{unit} or more", absent])


def distances_by(ties: pd.DataFrame, factor: Factor, disclosure: Disclosure) -> pd.DataFrame:
    """A row for each group: its `ties`, the share that are `local`, their `median_miles` and `curve`."""
    rows = []
    for name, inside in _groups(ties, factor, disclosure):
        bands = _ties_by_band(ties["user"].to_numpy()[inside], ties["miles"].to_numpy()[inside], disclosure)
        within = np.cumsum(bands) / bands.sum()
        median = np.exp(np.interp(0.5, within, np.log(_BAND_MILES)))
        curve = list(zip(_BAND_MILES.tolist(), within.tolist(), strict=True))
        rows.append((name, np.rint(bands.sum()), within[_NEAR_BANDS - 1], median, curve))
    return pd.DataFrame(rows, columns=["group", "ties", "local", "median_miles", "curve"])


def _ties_by_band(users: Ints, miles: Floats, disclosure: Disclosure) -> Floats:
    """With noise. A user with very many ties counts for no more than the cap."""
    _, user, own = np.unique(users, return_inverse=True, return_counts=True)
    band = np.searchsorted(_BAND_MILES[:-1], miles)
    disclosure = disclosure.about(fingerprint(band))
    cap = disclosure.about("cap").cap(own)
    exact = np.bincount(band, np.minimum(cap / own, 1)[user], len(_BAND_MILES))
    # The near and the far are counted by themselves, or each would carry the noise of all its bands.
    sides = [side.sum() for side in np.split(exact, [_NEAR_BANDS])] + cap * disclosure.about("sides").noise(2)
    sides = adding_up(sides[None], np.array([max(sides.sum(), disclosure.least)]))[0]
    noisy = np.split(exact + cap * disclosure.noise(len(exact)), [_NEAR_BANDS])
    return np.concatenate(
        [adding_up(each[None], side[None])[0] for each, side in zip(noisy, sides, strict=True)]
    )


def distances_by_type_and(
    ties: pd.DataFrame, types: Factor, factor: Factor, disclosure: Disclosure
) -> pd.DataFrame:
    """The same within each `contact_type`, as in the paper's Tables 2 and 3."""
    tables = [
        distances_by(ties[inside], Factor(factor.codes[inside], factor.names), disclosure).assign(
            contact_type=name
        )
        for name, inside in _groups(ties, types, disclosure)
    ]
    return pd.concat(tables, ignore_index=True).drop(columns="curve")


def _groups(ties: pd.DataFrame, factor: Factor, disclosure: Disclosure) -> list[tuple[str, Bools]]:
    """The groups that are too small to show are pooled, and left out if the pool is small too."""
    ends = _ends(ties)
    groups = [(name, factor.codes == code) for code, name in enumerate(factor.names)]
    shown = [(name, inside) for name, inside in groups if _has_enough(ends, inside, disclosure)]
    rest = ~np.any([np.zeros(len(ties), bool), *(inside for _, inside in shown)], axis=0)
    return [*shown, (OTHER, rest)] if _has_enough(ends, rest, disclosure) else shown


def _ends(ties: pd.DataFrame) -> list[Ints]:
    return [ties["user"].to_numpy(), ties["contact"].to_numpy()]


def _has_enough(ends: list[Ints], inside: Bools, disclosure: Disclosure) -> bool:
    """At both ends, because a thousand ties to one account describe that account."""
    fewer = min(len(pd.unique(end[inside])) for end in ends)
    return not np.isnan(disclosure.about(fewer, int(inside.sum())).shown(np.array([fewer]))[0])
