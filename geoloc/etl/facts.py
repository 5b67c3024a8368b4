"""What a record or a row says, in the same words whatever its platform or layout. None means "not stated"."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from geoloc.arrays import Ints
from geoloc.records.geotags import Geotag

Id = str | int
PostLink = tuple[Id, int]
"""An account that a post points to, and how: an `EdgeKind`."""
Columns = dict[str, Any]
"""Lists, or arrays with NaN for None, of one length. In them a `user` or a `post` is a key."""


class Post(Struct, gc=False):
    """Times are Unix seconds."""

    id: Id
    user: Id | None
    created_at: float | None = None
    text: str | None = None
    """The author's own words, so a repost has none."""
    lang: str | None = None
    geotag: Geotag | None = None
    links: Sequence[PostLink] = ()
    edited_at: float | None = None
    """When this version appeared, where the platform says. An erasure goes by this before `created_at`."""
    alias: int | None = None
    """A second key by which a deletion may name the post."""


class Profile(Struct, frozen=True, gc=False, cache_hash=True):
    """An empty text says that the field is empty, and so replaces what an older record said."""

    user: Id
    handle: str | None = None
    location: str | None = None
    followers: float | None = None
    following: float | None = None
    protected: bool | None = None
    utc_offset: float | None = None
    """In seconds."""
    bio: str | None = None
    time_zone: str | None = None


class Links(NamedTuple):
    post: Ints
    """A position among some posts, in ascending order."""
    target: Ints
    kind: Ints


@dataclass
class Facts:
    """The columns that both JSON's records and tables' rows become."""

    posts: list[tuple[Columns, Links]] = field(default_factory=list)
    """Named as in the study's `post_facts`."""
    profiles: list[Columns] = field(default_factory=list)
    """Named as in `Profile`, with `seen_at`, which is `UNDATED` for a table's row that has no date."""
    ties: list[np.ndarray] = field(default_factory=list)
    homes: list[Columns] = field(default_factory=list)
    follow_lists: list[tuple[int, int, bool, float]] = field(default_factory=list)
    notices: list[tuple[int, int, int]] = field(default_factory=list)
    names: dict[Id, int] = field(default_factory=dict)
    """The key of each account's id that is not a plain number."""
    handles: set[tuple[str, bool]] = field(default_factory=set)
    """Those that stand for an account, and whether each is an id too."""
