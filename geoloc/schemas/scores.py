"""An evaluation as it is kept in the study file, and as `estimate --json` prints it."""

from typing import Any

from msgspec import Struct

from geoloc.errors import UsageError

EVALUATION = "evaluation"
"""The name of this result in a study."""
MIN_USERS_SHOWN = 10
"""Whatever a report may show stands for at least this many users."""


def check_min_confidence(min_confidence: float) -> None:
    if not 0 <= min_confidence <= 1:
        raise UsageError(f"The minimum confidence runs from 0 to 1, not {min_confidence}.")


class Accuracy(Struct, kw_only=True):
    """Shares run from 0 to 1. A figure over answered users is None where nobody was answered."""

    users: int
    coverage: float
    acc_25mi: float | None
    acc_100mi: float | None
    acc_at_2: float | None
    acc_at_3: float | None
    acc_at_5: float | None
    """Whether any of the best 2, 3 or 5 towns is within 100 miles."""
    aed_60: float | None
    aed_80: float | None
    aed_100: float | None
    """The mean error in miles of the best 60, 80 or 100% of the answers."""
    median_miles: float | None
    acc_25mi_all: float
    acc_100mi_all: float
    """With no answer counted as a miss."""


class Difference(Struct):
    """A method's `acc_25mi_all` less the baseline's, with a 95% bootstrap interval over users."""

    baseline: str
    mean: float
    low: float
    high: float


class CalibrationBin(Struct):
    users: int
    confidence: float
    acc_25mi: float


class Kept(Struct):
    """The most confident answers: their share of all, their lowest confidence, and how right they are."""

    share: float
    users: int
    min_confidence: float
    acc_25mi: float


class Group(Struct):
    name: str
    users: int
    coverage: float
    acc_25mi_all: float
    acc_100mi_all: float


class MethodScores(Accuracy, kw_only=True):
    spread: dict[str, float] = {}
    """The standard deviation over folds of each figure."""
    differences: list[Difference] = []
    error_curve: list[tuple[float, float]] = []
    """Miles, and the share of the answers that are off by no more."""
    calibration_error: float | None = None
    calibration: list[CalibrationBin] = []
    accuracy_by_coverage: list[Kept] = []
    groups: dict[str, list[Group]] = {}
    """By `country`, `town_size` and `contacts`. Each group has at least 10 users; smaller ones are pooled."""
    accuracy_by_posts: list[Group] = []
    """On request: with only so many posts of each test user seen. The name is that number."""
    model: dict[str, Any] = {}
    """What the method learned in the first fold.

    Network methods give `curves`: a list of {a, b, c, edges, points: [[miles, probability]]}, strongest ties
    first; and `tree`: {edges, miles} with, at a split, {feature, threshold, low, high}.
    """


class Evaluation(Struct, kw_only=True):
    methods: dict[str, MethodScores]
    common: dict[str, Accuracy]
    """Over the users that every method answered."""
    skipped: dict[str, str]
    """Methods that the data does not support, and why."""
    users: int
    folds: int
    seed: int
    scored_against: dict[str, int]
    """The test users by the source of their home: `geotags`, `imported` or `profile`."""
    simulated: bool
