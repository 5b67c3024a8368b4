"""The figures of each row of a table, with their 95% intervals."""

import numpy as np

from geoloc.answers.area_chances import AreaChances
from geoloc.arrays import Bools, Floats
from geoloc.reporting.areas.activity import Activity
from geoloc.reporting.areas.disclosure import Disclosure, Noisy
from geoloc.reporting.areas.rates import Z_95, Rates, fit_rates, wilson

MODEL_ERROR, MORE_AFTER_A_SHIFT = 0.22, 0.23
"""By about this share, an area may hold more or fewer of the uncertain users than their chances say."""
SURPRISES = 0.08
"""However sure the chances are, this share of the estimated users may be somewhere else."""
_LARGE_ROW = 4
"""A row of this many times the least users keeps its shares however few match."""
_SHARE_DIGITS = 3


def figures(
    cells: AreaChances, activity: Activity, disclosure: Disclosure, shift: float
) -> dict[str, Floats]:
    """`cells` has a row for each record of `activity`. `shift` is the belief in one, from 0 to 1."""
    users = disclosure.sums(activity.user, cells)
    variance = _count_variance(cells, shift) + users.variance
    posts = disclosure.sums(activity.user, cells, activity.posts)
    shown_posts = posts.shown if activity.posts.any() else np.zeros(len(variance))
    if not activity.selection.has_rates:
        return {"users": users.shown, "posts": shown_posts, **_interval(users.shown, variance)}

    by_user = fit_rates(cells, activity.matches * 1.0, np.ones(len(activity.user)))
    fitted_users = by_user.rate * cells.sums()
    matching = disclosure.matches(
        activity.user, cells, activity.matches * 1.0, fitted_users, fitted_users, users
    )
    shown = np.minimum(matching.shown, users.shown)
    has_share = ~np.isnan(shown) | (users.shown >= _LARGE_ROW * disclosure.least)
    # The interval of a share allows for the luck of who is in the sample. That of a count does not.
    misplaced = np.maximum(1 / np.maximum(by_user.trials, 1) - 1 / np.maximum(cells.sums(), 1), 0)
    variance = by_user.rate * (by_user.rate * variance + (1 - by_user.rate) * cells.sums() ** 2 * misplaced)
    columns = {
        "users": shown,
        "posts": shown_posts,
        "total_users": users.shown,
        "total_posts": shown_posts,
        **_interval(shown, variance + matching.variance),
        **_share("user_share", matching, users, by_user, has_share),
    }
    if not activity.posts.any():
        return columns | dict.fromkeys(("post_share", "post_share_low", "post_share_high"), shown * np.nan)
    by_post = fit_rates(cells, activity.matching_posts, activity.posts)
    fitted_posts = by_post.rate * cells.sums(activity.posts)
    matching = disclosure.matches(
        activity.user, cells, activity.matching_posts, fitted_posts, fitted_users, posts
    )
    columns["posts"] = np.minimum(matching.shown, posts.shown)
    return columns | _share("post_share", matching, posts, by_post, has_share)


def _count_variance(cells: AreaChances, shift: float) -> Floats:
    """From each user's being there or not, and from the chances' being a little off for all of them."""
    doubt = np.maximum(cells.sums() - cells.squared().sums(), 0)
    model_error = (MODEL_ERROR + shift * MORE_AFTER_A_SHIFT) * doubt
    return np.asarray(doubt + model_error**2 + SURPRISES * cells.sums(cells.is_uncertain()))


def _interval(users: Floats, variance: Floats) -> dict[str, Floats]:
    # On the scale of square roots, as a count can err further upwards than downwards.
    half = Z_95 * np.sqrt(variance / users) / 2
    low, high = np.maximum(np.sqrt(users) - half, 0) ** 2, (np.sqrt(users) + half) ** 2
    return {"users_low": np.floor(low), "users_high": np.ceil(high)}


def _share(name: str, part: Noisy, whole: Noisy, rates: Rates, wanted: Bools) -> dict[str, Floats]:
    """A share is made of the noisy figures, so it cannot be used to take their noise off."""
    total = np.where(np.isnan(whole.shown) | ~wanted, np.nan, np.maximum(whole.value, 1))
    share = np.minimum(part.value / total, 1)
    noise = Z_95**2 * (part.variance + share**2 * whole.variance) / total**2
    # An interval from the exact number of trials could be solved for that number.
    low, high = wilson(share, rates.trials * total / np.maximum(whole.exact, 1))
    low, high = share - np.sqrt((share - low) ** 2 + noise), share + np.sqrt((high - share) ** 2 + noise)
    shares = {name: share, f"{name}_low": np.maximum(low, 0), f"{name}_high": np.minimum(high, 1)}
    return {column: significant(values, _SHARE_DIGITS) for column, values in shares.items()}


def significant(values: Floats, digits: int = 4) -> Floats:
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])
