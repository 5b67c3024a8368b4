"""A study as arrays: all that features and estimators ever see of it.

A user is a position in `Corpus.keys`, and every per-user array has that length.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np

from geoloc.arrays import Bools, Floats, Ints


class EdgeKind(IntEnum):
    FOLLOW = 0
    MENTION = 1
    REPLY = 2
    REPOST = 3
    QUOTE = 4


class HomeSource(IntEnum):
    NONE = 0
    GEOTAGS = 1
    IMPORTED = 2
    PROFILE = 3


class PlaceKind(IntEnum):
    NONE = 0
    TOWN = 1
    REGION = 2
    COUNTRY = 3


KINDS_OF_PLACE = dict(zip(("none", "city", "region", "country"), PlaceKind, strict=True))
"""By the names that the geocoder gives them."""
MIN_PROFILE_CONFIDENCE = 0.5
"""A bare "Springfield" is a guess, which must not become a known home."""
CLEAR_CONFIDENCE = 0.8
"""A place that the geocoder reads with this confidence is clearly stated."""
DAYS_FOR_A_HOME = 3


@dataclass(frozen=True)
class Corpus:
    """Unknown floats are NaN."""

    keys: Ints
    """Each user's key in the study file: int64, ascending."""
    followers: Floats
    following: Floats
    """The counts that the profile states: float32."""
    protected: Bools
    estimable: Bools
    """Not protected, and either named by an imported table or seen with a profile."""
    posts: Ints
    """How many of the user's own posts have text: int32."""
    following_capped: Bools
    followers_capped: Bools
    """The list was asked for but not read to its end, so a missing follow proves nothing."""

    edge_source: Ints
    edge_target: Ints
    """Users: int32. One edge for each source, target and kind, and no loops."""
    edge_kind: Ints
    """`EdgeKind`: uint8."""
    edge_count: Ints
    """int32."""

    home_source: Ints
    """`HomeSource`: uint8."""
    home_lat: Floats
    home_lon: Floats
    """float64."""
    mover: Bools
    """The user's geotags are too scattered for a home."""
    brief_home: Bools
    """The home is made of geotags from too few days. The papers' methods take it, and `settled` does not."""

    geotag_user: Ints
    geotag_lat: Floats
    geotag_lon: Floats
    """The geotags of users with too few for a home, one row each, ordered by user."""

    profile_kind: Ints
    """`PlaceKind` of the geocoded profile string: uint8."""
    profile_place: Ints
    """Its GeoNames id, or 0: int32."""
    profile_lat: Floats
    profile_lon: Floats
    profile_confidence: Floats
    """float32."""
    profile_is_point: Bools
    """The string holds coordinates, which makes it a geotag."""

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def has_observed_home(self) -> Bools:
        """From geotags or a table, rather than from a profile."""
        return np.asarray(
            (self.home_source == HomeSource.GEOTAGS) | (self.home_source == HomeSource.IMPORTED)
        )

    @cached_property
    def states_clearly(self) -> Bools:
        """The profile names a town, a region or a country beyond much doubt. Coordinates are a geotag."""
        sure = self.profile_confidence >= np.float32(CLEAR_CONFIDENCE)
        return np.asarray(sure & (self.profile_kind != PlaceKind.NONE) & ~self.profile_is_point)

    @cached_property
    def states_a_town(self) -> Bools:
        return np.asarray(self.states_clearly & (self.profile_kind == PlaceKind.TOWN))

    @classmethod
    def of(cls, count: int, **known: np.ndarray) -> Self:
        """A corpus of `count` users, of whom nothing is known but the arrays given."""

        def each(value: float, dtype: type, names: str, length: int = count) -> dict[str, np.ndarray]:
            return {
                name: np.asarray(known.pop(name), dtype) if name in known else np.full(length, value, dtype)
                for name in names.split()
            }

        arrays = {
            "keys": np.asarray(known.pop("keys", np.arange(count)), np.int64),
            **each(True, np.bool_, "estimable"),
            **each(False, np.bool_, "protected following_capped followers_capped"),
            **each(False, np.bool_, "mover brief_home profile_is_point"),
            **each(np.nan, np.float32, "followers following"),
            **each(np.nan, np.float32, "profile_lat profile_lon profile_confidence"),
            **each(np.nan, np.float64, "home_lat home_lon"),
            **each(0, np.int32, "posts profile_place"),
            **each(0, np.uint8, "home_source profile_kind"),
            **each(0, np.int32, "edge_source edge_target edge_count geotag_user", 0),
            **each(0, np.uint8, "edge_kind", 0),
            **each(0, np.float64, "geotag_lat geotag_lon", 0),
        }
        return cls(**arrays, **known)

    def with_profile_homes(self) -> Self:
        """This corpus, with the town that a profile names as the home of each user who has none."""
        stated = (self.profile_kind == PlaceKind.TOWN) & (self.profile_confidence >= MIN_PROFILE_CONFIDENCE)
        stated &= (self.home_source == HomeSource.NONE) & ~self.mover
        # Profile places are float32, so rounding gives back the gazetteer's own figures.
        return replace(
            self,
            home_source=np.where(stated, np.uint8(HomeSource.PROFILE), self.home_source),
            home_lat=np.where(stated, self.profile_lat.astype(float).round(5), self.home_lat),
            home_lon=np.where(stated, self.profile_lon.astype(float).round(5), self.home_lon),
        )

    def without_edges(self) -> Self:
        nothing: dict[str, Any] = vars(self.of(0))
        return replace(self, **{name: array for name, array in nothing.items() if name.startswith("edge_")})

    def settled(self) -> Self:
        """This corpus, with each brief home as one geotag: a clue to where its author lives, and no more.

        Only `home_source` says that the home is gone, which saves copying every user's point.
        """
        brief = np.flatnonzero(self.brief_home)
        if not len(brief):
            return self
        order = np.argsort(np.append(self.geotag_user, brief), kind="stable")
        return replace(
            self,
            brief_home=np.zeros(len(self), bool),
            home_source=np.where(self.brief_home, np.uint8(HomeSource.NONE), self.home_source),
            geotag_user=np.append(self.geotag_user, brief)[order].astype(np.int32),
            geotag_lat=np.append(self.geotag_lat, self.home_lat[brief])[order],
            geotag_lon=np.append(self.geotag_lon, self.home_lon[brief])[order],
        )

    def hiding(self, users: Ints) -> Self:
        """This corpus without the homes of `users`, or anything that those homes were made from."""
        hidden = np.zeros(len(self), bool)
        hidden[users] = True
        profiles = hidden & (self.profile_is_point | (self.home_source == HomeSource.PROFILE))
        few_geotags = ~hidden[self.geotag_user]

        def blank(mask: Bools, value: float, *names: str) -> dict[str, np.ndarray]:
            arrays = {name: getattr(self, name).copy() for name in names}
            for array in arrays.values():
                array[mask] = value
            return arrays

        return replace(
            self,
            **blank(hidden, 0, "home_source", "mover", "brief_home"),
            **blank(hidden, np.nan, "home_lat", "home_lon"),
            **blank(profiles, 0, "profile_kind", "profile_place", "profile_is_point"),
            **blank(profiles, np.nan, "profile_lat", "profile_lon", "profile_confidence"),
            geotag_user=self.geotag_user[few_geotags],
            geotag_lat=self.geotag_lat[few_geotags],
            geotag_lon=self.geotag_lon[few_geotags],
        )
