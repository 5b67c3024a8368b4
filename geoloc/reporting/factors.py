"""How far contacts live from a user, by each of the seven factors of McGee et al., section 4."""

from itertools import pairwise

import numpy as np
import pandas as pd

from geoloc.arrays import Floats, Ints
from geoloc.features.evidence import Evidence
from geoloc.places.geometry import LOCAL_MILES
from geoloc.reporting.areas.disclosure import Disclosure, adding_up, fingerprint
from geoloc.schemas.pooling import OTHER

MOST_TIES = 1_000_000
_MENTIONS = ("both mention", "user mentions", "contact mentions", "neither")
_COUNTS = (0, 10, 100, 1000, 10_000)
_NEAR_BANDS = 6
_BAND_MILES = LOCAL_MILES * 10 ** (np.arange(1 - _NEAR_BANDS, 12) / 4)
"""Where each band of distance ends, from about 1 mile to half way round the globe."""


def sample_ties(evidence: Evidence) -> tuple[pd.DataFrame, bool]:
    """Ties from public users with a home to their located contacts, and whether some users were left out."""
    users = evidence.training[~evidence.corpus.protected[evidence.training]]
    users = users[evidence.ties.degree[users] > 0]
    contacts = evidence.sample_of_edges(users, MOST_TIES)
    ties = contacts.table()
    ties["by_home"] = evidence.locations.by_home[contacts.contact]
    return ties, len(contacts.counts) < len(users)


def with_factors(ties: pd.DataFrame, disclosure: Disclosure) -> pd.DataFrame:
    """The ties' `user`, `contact` and `miles`, and a categorical column for each factor."""

    def banded(values: pd.Series, lows: list[int], unit: str = "", absent: str = "") -> pd.Categorical:
        """Bands that start at `lows`, and a last group for NaN. A thin band joins the one below it."""
        for band in reversed(range(len(lows))):
            inside = values.between(lows[band], [*lows, np.inf][band + 1], "left")
            if len(lows) > 1 and not _has_enough(ends[inside], disclosure):
                del lows[max(band, 1)]
        names = [f"{a:,}" if b == a + 1 else f"{a:,} to {b - 1:,}{unit}" for a, b in pairwise(lows)]
        codes = np.where(values.isna(), len(lows), np.digitize(values, lows[1:]))
        return pd.Categorical.from_codes(codes, [*names, f"{lows[-1]:,}{unit} or more", absent])

    ends, out, back = ties[["user", "contact", "miles"]], ties["mentions"], ties["mentioned"]
    ratio, error = 100 * ties["local_contact_ratio"], ties["location_error_miles"].mask(ties["by_home"])
    return ends.assign(
        contact_type=ties["contact_type"].cat.rename_categories(lambda name: name.replace("_", " ")),
        followers=banded(ties["followers"], [*_COUNTS]),
        following=banded(ties["following"], [*_COUNTS]),
        mentions=pd.Categorical.from_codes(np.select([out & back, out, back], [0, 1, 2], 3), _MENTIONS),
        protected=pd.Categorical.from_codes(ties["protected"].astype(int), ["public", "protected"]),
        shared_contacts=banded(ties["shared_contacts"], [0, 1, 2, 5, 10]),
        local_contact_ratio=banded(ratio, [0, 25, 50, 75], "%", "no other located contact"),
        location_error=banded(error, [0, 10, 100], " miles", "known home"),
    )


def distances_by(ties: pd.DataFrame, factor: str, disclosure: Disclosure) -> pd.DataFrame:
    """A row for each group: its `ties`, the share that are `local`, their `median_miles` and `curve`."""
    rows = []
    for name, its in groups(ties, factor, disclosure).items():
        bands = _ties_by_band(its["user"].to_numpy(), its["miles"].to_numpy(), disclosure)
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


def groups(ties: pd.DataFrame, factor: str, disclosure: Disclosure) -> dict[str, pd.DataFrame]:
    """The groups that are too small to show are pooled, and left out if the pool is small too."""
    shown = {str(name): its for name, its in ties.groupby(factor) if _has_enough(its, disclosure)}
    rest = ties[~ties[factor].isin(list(shown))]
    return shown | {OTHER: rest} if _has_enough(rest, disclosure) else shown


def _has_enough(ties: pd.DataFrame, disclosure: Disclosure) -> bool:
    """At both ends, because a thousand ties to one account describe that account."""
    fewer = min(ties["user"].nunique(), ties["contact"].nunique())
    return not np.isnan(disclosure.about(fewer, len(ties)).shown(np.array([fewer]))[0])
