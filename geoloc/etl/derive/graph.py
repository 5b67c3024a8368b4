"""From posts' links and follows to users and counted edges."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geoloc.arrays import Ints
from geoloc.schemas.corpus import EdgeKind
from geoloc.study import derived
from geoloc.study.file import Study
from geoloc.study.ids import key_of

_KIND_BITS = 3
_USER_BITS = 30


class Handles:
    """The account behind each handle that a record gave in place of an id.

    One that nobody holds is an account of its own, because two users who mention the same stranger tend to
    live near each other. Such `strangers` are contacts only. A handle that is an id too is among `new_users`.
    """

    def __init__(self, study: Study) -> None:
        rows = derived.mentioned_handles(study)
        found = derived.holders(study, (handle for _, handle, _ in rows))
        accounts, names = [], {}
        strangers: list[int] = []
        new_users: list[int] = []
        for _, handle, is_id in rows:
            if (account := found.get(handle.casefold())) is None:
                name = handle if is_id else f"@{handle}"
                account = key_of(name)
                (new_users if is_id else strangers).append(account)
                if account < 0:
                    names[account] = name
            accounts.append(account)
        derived.name_accounts(study, names)
        self._handle_keys = pd.Index(np.array([row[0] for row in rows], np.int64))
        self._accounts = np.array(accounts, np.int64)
        self.strangers: Ints = np.array(strangers, np.int64)
        self.new_users: Ints = np.array(new_users, np.int64)

    def resolve(self, keys: Ints) -> Ints:
        keys = keys.copy()
        hashed = np.flatnonzero(keys < 0)
        at = self._handle_keys.get_indexer(keys[hashed])
        keys[hashed[at >= 0]] = self._accounts[at[at >= 0]]
        return keys


@dataclass
class _Links:
    source: Ints
    target: Ints
    kind: Ints
    count: Ints | None = None
    """Where any is above 1."""


class Graph:
    """`keys` are all the users of the study, ascending. `arrays` are the `Corpus` fields that follow."""

    def __init__(self, study: Study, handles: Handles, known: Ints) -> None:
        """`known` are users who belong in the study even with no post or edge."""
        links, authors = list(_ties(study, handles)), [known]
        texts: list[np.ndarray] = [np.zeros(len(known))]
        for users, has_text, counts, linked in derived.post_links(study):
            codes, distinct = pd.factorize(users)
            authors.append(distinct)
            texts.append(np.bincount(codes, has_text))
            links.append(
                _Links(np.repeat(users, counts), handles.resolve(linked["target"]), linked["kind"].copy())
            )
        self.keys = _distinct(authors + [end for part in links for end in (part.source, part.target)])
        self._index = pd.Index(self.keys)
        posts = np.bincount(self.positions(np.concatenate(authors)), np.concatenate(texts), len(self.keys))
        self.arrays = {"keys": self.keys, "posts": posts.astype(np.int32), **self._edges(links)}

    def positions(self, keys: Ints) -> Ints:
        """Of users in `keys`, or -1."""
        return self._index.get_indexer(keys)  # type: ignore[no-any-return]

    def _edges(self, links: list[_Links]) -> dict[str, Ints]:
        """Each link becomes one integer, so that a sort brings its repeats together. Empties `links`."""
        codes, filled = np.empty(sum(len(part.kind) for part in links), np.int64), 0
        weighted = []
        while links:
            part = links.pop()
            pair = self.positions(part.source) << _USER_BITS | self.positions(part.target)
            apart = part.source != part.target
            coded = (pair << _KIND_BITS | part.kind)[apart]
            codes[filled : filled + len(coded)] = coded
            filled += len(coded)
            if part.count is not None:
                weighted.append((coded, part.count[apart] - 1))
        codes = codes[:filled]
        codes.sort()
        starts = np.flatnonzero(np.append(filled > 0, codes[1:] != codes[:-1]))
        codes, counts = codes[starts], np.diff(starts, append=filled)
        del starts
        for coded, more in weighted:
            np.add.at(counts, np.searchsorted(codes, coded), more)
        kinds = codes.astype(np.uint8) & ((1 << _KIND_BITS) - 1)
        counts[kinds == EdgeKind.FOLLOW] = 1
        codes >>= _KIND_BITS
        return {
            "edge_source": (codes >> _USER_BITS).astype(np.int32),
            "edge_target": codes.astype(np.int32) & ((1 << _USER_BITS) - 1),
            "edge_kind": kinds,
            "edge_count": counts.clip(max=np.iinfo(np.int32).max).astype(np.int32),
        }


def _ties(study: Study, handles: Handles) -> Iterator[_Links]:
    for ties in derived.ties(study):
        counts = ties["count"].copy() if (ties["count"] > 1).any() else None
        yield _Links(
            handles.resolve(ties["source"]), handles.resolve(ties["target"]), ties["kind"].copy(), counts
        )


def _distinct(columns: list[Ints]) -> Ints:
    """The sorted union, merged in steps so that memory follows the number of users and not of links."""
    waiting, size = list[Ints](), 0
    for column in columns:
        waiting.append(column)
        if (size := size + len(column)) > max(len(waiting[0]), 1 << 22):
            waiting, size = [pd.unique(np.concatenate(waiting))], 0
    return np.sort(pd.unique(np.concatenate(waiting)))
