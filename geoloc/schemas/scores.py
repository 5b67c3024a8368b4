"""An evaluation as it is kept in the study file, and as `estimate --json` prints it."""

from typing import Any

from msgspec import Struct

from geoloc.errors import UsageError

EVALUATION = "evaluation"
PREDICTIONS = "predictions"
"""The names of the results in a study: an `Evaluation`, and a list of `Prediction`."""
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


class LevelBin(Struct):
    """Answers of about the same confidence: its mean, and the share of them that are right."""

    users: int
    confidence: float
    accuracy: float


class LevelScores(Struct, kw_only=True):
    """How good one level of `user_places` is. A figure over answers is None where there are too few."""

    level: str
    """`town`, `county`, `metro`, `region` or `country`. A town is right within 25 miles."""
    users: int
    """The test users whose true place has an area at this level: many have no county or metro."""
    coverage: float
    """The share of those users for whom the level is filled in."""
    accuracy: float | None
    confidence: float | None
    """The share of the filled-in answers that are right, and their mean confidence."""
    majority: float
    """The share of the users who live in the commonest area: what a guess would score."""
    calibration_error: float | None = None
    calibration: list[LevelBin] = []
    """Over each user's likeliest area, also where it is too unlikely to be filled in."""


class SourceScores(Struct):
    source: str
    """As in `user_places`, such as `profile` or `estimate`. Small groups are pooled as `other`."""
    users: int
    levels: list[LevelScores]


class Travel(Struct):
    """How far a study's geotags are travel, by the authors who have both a few geotags and a clear town."""

    authors: int
    away: int
    """Those who posted from more than 25 miles away."""


class Published(Struct, kw_only=True):
    """The scores of what `predict` would put in `user_places`, for users whose true place was hidden."""

    method: str
    levels: list[LevelScores]
    by_source: list[SourceScores]
    representative: bool
    """False where the test users are not placed as the study's other users are, as when their profile is
    the only truth there is and so was hidden. No score of this evaluation may then head a report."""


class Prediction(Struct, kw_only=True):
    """A run of `predict` whose rows are still in the study. After `predict --users` there are several."""

    method: str
    users: int
    """How many rows of `estimates` are still from this run."""
    settings: dict[str, Any] = {}
    """As in `runs`: `min_confidence`, `without`, `locate_contacts` and the method's parameters."""
    model: dict[str, Any] = {}
    """The method's `summary()`."""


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
    reads: list[str] = []
    """The kinds of evidence that the method used. Empty in an evaluation of version 0.1."""
    from_file: bool = False
    """It is a `--predictions` table, so its name is that of a file, which a report must not show."""
    spread: dict[str, float] = {}
    """The standard deviation over folds of each figure."""
    differences: list[Difference] = []
    error_curve: list[tuple[float, float]] = []
    """Miles, and the share of the answers that are off by no more."""
    calibration_error: float | None = None
    calibration: list[CalibrationBin] = []
    accuracy_by_coverage: list[Kept] = []
    groups: dict[str, list[Group]] = {}
    """By `country`, `town_size`, `contacts` and kind of `truth`. Groups of under 10 users are pooled."""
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
    """The test users by what their true place is: a home from `geotags`, an `imported` one, their `profile`,
    or `single geotags`, too few for a home."""
    simulated: bool
    testable: int | None = None
    """How many users could have been tested, where some of the five folds were enough."""
    published: Published | None = None
    """Of `hybrid`, or else of the last method asked for. None in an evaluation of version 0.1."""
    unchecked: list[str] = []
    """Sentences on what could not be checked, or only roughly."""
    without: list[str] = []
    """The kinds of evidence that were left out."""
    protocol: str | None = None
    """`mcgee` or `cheng`, where a paper's settings were used."""
    departures: list[str] = []
    """Sentences on those of the paper's settings that the study could not meet."""
