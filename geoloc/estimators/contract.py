"""What every method is: `fit` on evidence, then `predict` towns or abstain."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from inspect import signature
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from geoloc.arrays import Floats, Ints
from geoloc.errors import UsageError
from geoloc.features.evidence import Evidence
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import is_place
from geoloc.schemas.chances import Chances

RANKS = 5
NO_TOWN = -1
_KINDS: dict[type, str] = {bool: "true or false", str: "text", Iterable: "a list"}


@dataclass(frozen=True)
class Estimates:
    """One row for each user asked about."""

    towns: Ints
    """Gazetteer towns, best first, `RANKS` to a row and padded with `NO_TOWN`. An empty row abstains."""
    confidence: Floats | None = None
    """The chance that the first town is within 25 miles of home, where the method knows it."""
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    """Whatever else the method says of each user."""
    chances: Chances | None = None
    """Where else each user may live, from a method that knows. Counts by area are made from these."""

    @classmethod
    def at(cls, lat: ArrayLike, lon: ArrayLike, confidence: ArrayLike | None = None) -> Self:
        """Answer with a point for each user, which becomes its town. NaN abstains."""
        lat, lon = np.asarray(lat, float), np.asarray(lon, float)
        towns, placed = no_towns(len(lat)), is_place(lat, lon)
        towns[placed, 0] = gazetteer().town_at(lat[placed], lon[placed])
        return cls(towns, None if confidence is None else np.asarray(confidence, float))


def no_towns(count: int) -> Ints:
    """`Estimates.towns` that abstain on `count` users, for a method to fill in."""
    return np.full((count, RANKS), NO_TOWN, np.int32)


@dataclass(frozen=True)
class Range:
    """The numbers that a parameter may take, both ends included."""

    least: float
    most: float = np.inf
    whole: bool = False

    def __contains__(self, value: Any) -> bool:
        is_number = isinstance(value, Integral if self.whole else Real) and not isinstance(value, bool)
        return is_number and self.least <= value <= self.most

    def __str__(self) -> str:
        limits = f"of at least {self.least}" if self.most == np.inf else f"from {self.least} to {self.most}"
        return f"a {'whole ' * self.whole}number {limits}"


class Estimator(ABC):
    """A method of placing users, in the manner of scikit-learn.

    The constructor only stores its parameters, each under its own name and with a default. What `fit` learns
    ends in an underscore. A fitted method can be pickled. `geoloc.check_estimator` tests all this.
    """

    reads: ClassVar[tuple[str, ...]] = ()
    """The kinds of evidence that it places a user by, such as "contacts", "words" or "texts".

    Only what some method declares is read from the study. A method that can do without some of its kinds
    takes a parameter `without`, in which `--without` reaches it.
    """
    reads_every_post: ClassVar[bool] = True
    """False lets a very large study give it a sample of the longest timelines, which bounds memory."""
    takes_brief_homes: ClassVar[bool] = True
    """False has it also place the users whose geotags make a home, but span fewer than three days."""
    ranges: ClassVar[Mapping[str, Range | type]] = {}
    """The range, or the type, of each parameter. One whose default is None may also be None."""

    @abstractmethod
    def fit(self, evidence: Evidence) -> Self:
        """Learn from `evidence.training`, or raise `NotEnoughDataError` to say what is missing."""

    @abstractmethod
    def predict(self, users: Ints) -> Estimates:
        """Place `users` from the evidence that `fit` was given. No answer depends on who else is asked."""

    def summary(self) -> dict[str, Any]:
        """What was learned, as JSON values for the report. A "note" is shown to the user."""
        return {}

    def local_words(self) -> pd.DataFrame | None:
        """The rows of the `local_words` table, from a method that chooses such words."""
        return None

    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments."""
        try:
            return {name: getattr(self, name) for name in signature(type(self)).parameters}
        except AttributeError as error:
            raise UsageError(
                f"{type(self).__name__} must store its parameter {error.name!r} under that name."
            ) from None

    def clone(self, **changes: Any) -> Self:
        """An unfitted method with the same parameters but for `changes`, all checked against `ranges`."""
        clone = type(self)(**self.parameters() | changes)
        clone.check_parameters()
        return clone

    def barred_by(self, without: Collection[str]) -> list[str]:
        """Those of its kinds of evidence that `--without` leaves out. Texts go with their words."""
        return [kind for kind in self.reads if kind in without or (kind == "texts" and "words" in without)]

    def check_parameters(self) -> None:
        if isinstance(self.reads, str):
            raise UsageError(f'reads must be a tuple, such as ("{self.reads}",).')
        for name, parameter in signature(type(self)).parameters.items():
            value, allowed = getattr(self, name), self.ranges.get(name, object)
            if value is None and parameter.default is None:
                continue
            if isinstance(allowed, Range):
                if value not in allowed:
                    raise UsageError(f"{name} must be {allowed}, not {value}.")
            elif not isinstance(value, allowed):
                kind = _KINDS.get(allowed, f"of the type {allowed.__name__}")
                raise UsageError(f"{name} must be {kind}, not {value}.")


def checked_estimates(method: Estimator, users: Ints) -> Estimates:
    """`method.predict(users)`, with a clear error where it breaks the contract."""
    estimates, name = method.predict(users), f"{type(method).__name__}.predict"
    if not isinstance(estimates, Estimates):
        raise UsageError(f"{name} must return geoloc.Estimates, such as Estimates.at(lat, lon).")
    towns, confidence = np.asarray(estimates.towns), estimates.confidence
    if towns.shape != (len(users), RANKS) or towns.dtype.kind != "i":
        raise UsageError(f"{name} must give each of the {len(users):,} users one row of {RANKS} towns.")
    if ((towns < NO_TOWN) | (towns >= len(gazetteer()))).any():
        raise UsageError(f"{name} must give positions in the gazetteer, or {NO_TOWN} for no town.")
    if confidence is not None and (
        np.shape(confidence) != (len(users),) or ((confidence < 0) | (confidence > 1)).any()
    ):
        raise UsageError(f"{name} must give each user one confidence from 0 to 1, or NaN.")
    return estimates


def checked_summary(method: Estimator) -> dict[str, Any]:
    """`method.summary()` as plain values, which may have been NumPy's."""
    summary = method.summary()
    try:
        return dict(msgspec.to_builtins(summary, str_keys=True, enc_hook=lambda value: value.tolist()))
    except (AttributeError, TypeError) as error:
        raise UsageError(f"{type(method).__name__}.summary must return a dict of JSON values.") from error
