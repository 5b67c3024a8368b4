"""The time that X puts into the id of a post."""

import numpy as np
import pyarrow.compute as pc

from geoloc.arrays import Bools, Floats
from geoloc.tables.times import DAY_SECONDS
from geoloc.tables.values import Text, without

# Above its 22 lowest bits, an id holds the milliseconds since this time.
_EPOCH_MS, _STEP = 1_288_834_974_657, 1 << 22
_LEAST_ID, _LIMIT = 1e16, 2.0**63
_ZONE_STEP, _FURTHEST_ZONE = 15 * 60, 15 * 3600


def times_in(ids: Text) -> Floats:
    """NaN where an id could not be a post's on X."""
    numbers: Floats = np.array(without(ids, pc.invert(pc.ascii_is_decimal(ids))).cast("float64"))
    numbers[(numbers < _LEAST_ID) | (numbers >= _LIMIT)] = np.nan
    return np.floor((numbers // _STEP + _EPOCH_MS) / 1000)


def agree(stated: Floats, in_ids: Floats) -> Bools:
    """Where they differ only by a time zone, and by the seconds or the time of day that a table left off."""
    lag = in_ids - stated
    is_that_minute = ((lag + 1) % _ZONE_STEP <= 60) & (abs(lag) < _FURTHEST_ZONE)
    is_that_day = (stated % DAY_SECONDS == 0) & (lag > -_FURTHEST_ZONE) & (lag < DAY_SECONDS + _FURTHEST_ZONE)
    return is_that_minute | is_that_day  # type: ignore[no-any-return]
