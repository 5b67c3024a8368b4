"""Gathering what readers find in one block. A table gives whole columns, and JSON's records become some."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from geoloc.arrays import Floats, Ints
from geoloc.etl.facts import Columns, Facts, Id, Links, Post, Profile
from geoloc.etl.filters import Filters
from geoloc.records.geotags import Geotag
from geoloc.schemas.corpus import EdgeKind
from geoloc.study.erased import Erased
from geoloc.study.facts import FOREVER, NO_RECORD, PROFILE_NUMBERS, TIE, UNDATED, FollowList, Notice, OptOut
from geoloc.study.ids import NOBODY, UNNAMED_PREFIX, handle_id, key_of, keys_of

FILTERED = "posts left out by the filters"
_NO_GEOTAG = Geotag(np.nan, np.nan)
_LAST_TIE_TIME = 2**32 - 1
_AT_A_TIME = 2_000
"""So many records stay in the processor's cache through all the passes over them."""


class Batch:
    """Times are Unix seconds, and repeats are harmless."""

    def __init__(self, filters: Filters, erased: Erased) -> None:
        self.filters, self.erased, self.facts = filters, erased, Facts()
        self.selective = filters.selective
        """Whether the filters may leave posts out."""
        self.details: Counter[str] = Counter()
        """What the ledger should say of these records, as counts by reason."""
        self._posts: list[Post] = []
        self._last_copy: dict[Id, Post] = {}
        self._profiles: dict[Profile, float] = {}
        self._follows: list[tuple[Id, Id, int, float]] = []

    def keys(self, ids: Sequence[Id]) -> Ints:
        """Of accounts."""
        keys = keys_of(ids)
        if (hashed := keys < 0).any():
            self.facts.names.update(zip(compress(ids, hashed.tolist()), keys[hashed].tolist(), strict=True))
        return keys

    def post(self, post: Post) -> bool:
        """Add a post, and say whether the filters let it in."""
        if self.selective and not self.filters.keep(post.created_at, post.lang, post.geotag is not None):
            self.details[FILTERED] += 1
            return False
        if self._last_copy.get(post.id) != post:
            self._last_copy[post.id] = post
            self._posts.append(post)
        return True

    def profile(self, profile: Profile, seen_at: float, wanted: bool = True) -> None:
        """One that is not `wanted`, because its post was left out, still says if the account is protected."""
        if wanted:
            if self._profiles.setdefault(profile, seen_at) < seen_at:
                self._profiles[profile] = seen_at
        elif profile.protected:
            self.notice(Notice.PROTECT_USER, profile.user, FOREVER if seen_at == UNDATED else int(seen_at))

    def handle(self, handle: str, is_id: bool = False) -> str:
        """What to use as the id of an account that is known only by its handle."""
        self.facts.handles.add((handle, is_id))
        return handle_id(handle)

    def follow(self, source: Id, target: Id, seen_at: float, record: int = NO_RECORD) -> None:
        self._follows.append((source, target, record, min(max(0, seen_at), _LAST_TIE_TIME)))

    def follow_list(
        self, owner: Id, which: FollowList, members: Sequence[Id], complete: bool, seen_at: float = 0
    ) -> None:
        for member in members:
            self.follow(*((owner, member) if which == FollowList.FOLLOWING else (member, owner)), seen_at)
        self.facts.follow_lists.append((int(self.keys([owner])[0]), int(which), complete, seen_at))

    def notice(self, kind: Notice, subject: Id, up_to: int = 0) -> None:
        self.facts.notices.append((int(kind), key_of(subject), up_to))

    def edit(self, versions: Sequence[Id]) -> None:
        """These ids, the original's first, are versions of one post."""
        for version in versions:
            self.notice(Notice.EDIT_POST, version, key_of(versions[0]))

    def erase(
        self, user: Id, handle: str | None = None, *, up_to: float = FOREVER, opt_out: OptOut | None = None
    ) -> None:
        """Erase an account for good or, where it may come back, `up_to` the time when it went."""
        self.notice(Notice.ERASE_USER, user, int(up_to))
        if handle:
            self.notice(Notice.ERASE_USER, handle_id(handle), int(up_to))
        if opt_out:
            self.notice(Notice.OPT_OUT, user, opt_out)

    def finished(self) -> Facts:
        """Once all the records are in."""
        for at in range(0, len(self._posts), _AT_A_TIME):
            self.facts.posts.append(self._post_columns(_columns(self._posts[at : at + _AT_A_TIME])))
        profiles, times = list(self._profiles), np.fromiter(self._profiles.values(), float)
        for at in range(0, len(profiles), _AT_A_TIME):
            columns = _columns(profiles[at : at + _AT_A_TIME])
            columns |= {name: _floats(columns[name]) for name in PROFILE_NUMBERS}
            columns |= {"user": self.keys(columns["user"]), "seen_at": times[at : at + _AT_A_TIME]}
            self.facts.profiles.append(columns)
        if self._follows:
            ties = np.empty(len(self._follows), TIE)
            sources, targets, ties["record"], ties["seen_at"] = zip(*self._follows, strict=True)
            ties["source"], ties["target"] = self.keys(sources), self.keys(targets)
            ties["kind"], ties["count"] = EdgeKind.FOLLOW, 1
            self.facts.ties.append(ties)
        return self.facts

    def _post_columns(self, columns: Columns) -> tuple[Columns, Links]:
        ids, authors, geotags, links = map(columns.pop, ("id", "user", "geotag", "links"))
        columns |= post_keys(ids) | {name: _floats(columns[name]) for name in ("created_at", "edited_at")}
        columns["user"] = self.keys(authors)
        if None in authors:
            columns["user"][[author is None for author in authors]] = NOBODY
        if any(geotags):
            tags = _columns([geotag or _NO_GEOTAG for geotag in geotags])
            columns |= {name: _floats(tags[name]) for name in ("lat", "lon", "exact")}
            columns |= {"place": tags["name"], "place_country": tags["country"]}
        flat: list[Any] = list(chain.from_iterable(chain.from_iterable(links)))
        posts = np.repeat(np.arange(len(ids)), np.fromiter(map(len, links), np.int64, len(ids)))
        return columns, Links(posts, self.keys(flat[::2]), np.frombuffer(bytes(flat[1::2]), np.uint8))


def post_keys(ids: Sequence[Id]) -> Columns:
    """With the `name` of each post whose key does not spell its id."""
    keys = keys_of(ids)
    named = zip(keys.tolist(), map(str, ids), strict=True) if keys.min(initial=0) < 0 else ()
    return {
        "post": keys,
        "name": [None if key >= 0 or id_[:1] == UNNAMED_PREFIX else id_ for key, id_ in named],
    }


def _floats(values: list[float | None]) -> Floats:
    """numpy is slow to convert None, and many fields are always None."""
    is_empty = values[0] is None and values.count(None) == len(values)
    return np.full(len(values), np.nan) if is_empty else np.array(values, float)


def _columns(records: Sequence[Struct]) -> Columns:
    fields = records[0].__struct_fields__
    values: list[Any] = []
    for record in map(astuple, records):
        values += record
    return {name: values[at :: len(fields)] for at, name in enumerate(fields)}
