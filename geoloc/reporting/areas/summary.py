"""Telling the researcher who a table counts. These figures are exact, and not for publication."""

import logging

import numpy as np

from geoloc.reporting.areas.counts import AreaTable
from geoloc.reporting.areas.located import Residence

log = logging.getLogger(__name__)

_WORTH_TELLING = 0.005


def tell_who_counts(residence: Residence | None, published: AreaTable, min_confidence: float | None) -> None:
    if residence:
        _tell_users(residence, published, min_confidence)
    if published.elsewhere >= _WORTH_TELLING:
        log.info(f"{published.elsewhere:.0%} of those counted are in none of these areas, and so in no row.")
    table = published.table
    users = table["total_users" if "total_users" in table else "users"]
    if pooled := users[table["pooled"]].sum():
        log.info(
            f"Rows named 'other' pool the areas too small to show: {pooled / users.sum():.0%} of the users."
        )
    _tell_caps(published)


def _tell_users(residence: Residence, published: AreaTable, min_confidence: float | None) -> None:
    users, counted = np.count_nonzero(residence.wanted), published.users
    unlocated, known = users - len(counted), np.count_nonzero(residence.has_home[counted])
    how = "by their chances" if min_confidence is None else f"with a confidence of {min_confidence:g} or more"
    log.info(
        f"Of {users:,} users to place, {known:,} count at a known home and {len(counted) - known:,} {how}. "
        f"{unlocated:,} ({unlocated / users:.0%}) are not located."
    )
    if not residence.has_estimates and unlocated:
        log.info("To count more users, run `geoloc predict`.")
    if min_confidence:
        places = residence.places
        unrated = residence.wanted & (places.source > 0) & np.isnan(places.confidence["country"])
        if count := np.count_nonzero(unrated & (places.area["country"] >= 0)):
            log.info(
                f"{count:,} estimates state no confidence and are left out; --min-confidence 0 counts them."
            )


def _tell_caps(published: AreaTable) -> None:
    caps, limits = published.caps, []
    if caps.posts:
        limits.append(f"{caps.posts:,} post{'s' * (caps.posts > 1)} in a row")
    if caps.least_posts + caps.further_matches < caps.posts and "user_share" in published.table:
        limits.append(f"{caps.least_posts + caps.further_matches:,} matching")
    if caps.rows > 1 or published.held_back:
        limits.append(f"{caps.rows:,} of the rows, which takes {published.held_back:.1%} off the counts")
    if limits:
        log.info(f"For privacy, one user counts for at most {', and '.join(limits)}.")
    if "mean" in published.table:
        log.info(f"Each user's value is held between {caps.low:g} and {caps.high:g}.")
