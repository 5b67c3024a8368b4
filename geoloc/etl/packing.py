"""From columns of facts to the study's tables, without anything of erased accounts."""

import sqlite3
from itertools import compress, repeat
from operator import is_not
from typing import Any

import numpy as np
from msgspec import msgpack

from geoloc.arrays import Bools, Ints
from geoloc.etl.batch import Batch
from geoloc.etl.facts import Columns, Links
from geoloc.study.columns import NULL, insert_columns
from geoloc.study.erased import digests, times_of
from geoloc.study.facts import (
    FOREVER,
    POST_LINK,
    PROFILE_COPY,
    PROFILE_NUMBERS,
    PROFILE_TEXTS,
    GeoKind,
    Notice,
    undated_rank,
)
from geoloc.study.ids import NOBODY, UNNAMED_PREFIX, handle_id, handle_key

_GREATEST_COUNT = 2**31 - 1


class Packer:
    def __init__(self, batch: Batch, connection: sqlite3.Connection, input_: int) -> None:
        self._facts, self._erased, self._has_text = batch.finished(), batch.erased, batch.filters.text
        self._connection, self._input = connection, input_
        # Those that this batch erases are left out at once, so that they never reach the study's pages.
        leaving = dict(
            sorted((key, time) for kind, key, time in self._facts.notices if kind == Notice.ERASE_USER)
        )
        self._leaving = np.array(list(leaving), np.int64), np.array(list(leaving.values()), np.int64)
        self._seen: list[Ints] = [np.empty(0, np.int64)]
        self._stored = self._seen.copy()

    def pack(self) -> None:
        facts = self._facts
        for columns, links in facts.posts:
            self._posts(columns, links)
        for columns in facts.profiles:
            self._profiles(columns)
        for ties in facts.ties:
            kept = self._kept(ties["source"], ties["seen_at"]) & self._kept(ties["target"], ties["seen_at"])
            self._add("tie_facts", {"input": [self._input], "ties": [ties[kept].tobytes()]})
        for homes in facts.homes:
            whose = np.full(len(homes["user"]), self._input)
            columns = homes | {"input": whose, "stated_at": undated_rank(whose)}
            self._add("home_facts", columns, self._kept(homes["user"]))
        if facts.follow_lists:
            owners, which, complete, times = map(np.array, zip(*facts.follow_lists, strict=True))
            columns = {"user": owners, "list": which, "complete": complete}
            self._add("new_follow_lists", columns, self._kept(owners, times))
        self._names()
        self._notices()
        # So that `forget` can say which files still hold an account.
        if len(seen := np.sort(digests(np.concatenate(self._seen)))):
            distinct = seen[np.diff(seen, prepend=~seen[:1]) != 0]
            self._add("sightings", {"input": [self._input], "digests": [distinct.tobytes()]})

    def without_erased(self, users: Ints) -> Ints:
        """After `pack`, with `NOBODY` for each erased account of which nothing was stored."""
        gone = self._erased_up_to(users) >= 0
        return (
            np.where(gone & ~np.isin(users, np.concatenate(self._stored)), NOBODY, users)
            if gone.any()
            else users
        )

    def _erased_up_to(self, keys: Ints) -> Ints:
        return np.maximum(self._erased.up_to(keys), times_of(keys, *self._leaving))

    def _kept(self, users: Ints, times: Any = 0) -> Bools:
        """Which accounts may be stored in facts of these times."""
        kept: Bools = times > self._erased_up_to(users)
        self._seen.append(users)
        self._stored.append(users[kept])
        return kept

    def _add(self, table: str, columns: Columns, kept: Bools | None = None) -> None:
        insert_columns(self._connection, table, columns if kept is None else selected(columns, kept))

    def _posts(self, given: Columns, links: Links) -> None:
        users, edited_at = given["user"], given.get("edited_at", NULL)
        times = np.nan_to_num(np.where(np.isnan(edited_at), given["created_at"], edited_at))
        columns = {"input": np.full(len(users), self._input), "links": self._blobs(links, times)}
        for name, values in given.items():
            if isinstance(values, np.ndarray):
                columns |= {} if values.dtype.kind == "f" and np.isnan(values).all() else {name: values}
            elif any(map(is_not, values, repeat(None))) and (name != "text" or self._has_text):
                columns[name] = values
        if (exact := columns.pop("exact", None)) is not None:
            kinds = np.where(exact, GeoKind.POINT, GeoKind.PLACE)
            columns["geo_kind"] = np.where(np.isnan(given["lat"]), NULL, kinds)
        if NOBODY in users:
            columns["user"] = np.where(users == NOBODY, NULL, users.astype(object))
        self._add("post_facts", columns, self._kept(users, times))

    def _blobs(self, links: Links, times: np.ndarray) -> Any:
        """Each post's links as one."""
        packed = np.rec.fromarrays([links.target, links.kind], POST_LINK)
        kept = self._kept(links.target, times[links.post])
        stops = (np.bincount(links.post[kept], minlength=len(times)).cumsum() * POST_LINK.itemsize).tolist()
        data = bytearray(packed[kept].tobytes())  # Binds faster than bytes.
        return [
            data[start:stop] if stop > start else NULL
            for start, stop in zip([0, *stops], stops, strict=False)
        ]

    def _profiles(self, given: Columns) -> None:
        count = len(given["user"])
        wanted = [name for name in PROFILE_TEXTS if name in given and (name != "bio" or self._has_text)]
        texts: Columns = {name: given[name] if name in wanted else [None] * count for name in PROFILE_TEXTS}
        copies = np.zeros(count, PROFILE_COPY)
        copies["user"], copies["seen_at"] = given["user"], given["seen_at"]
        for name in PROFILE_NUMBERS:
            numbers = np.clip(given.get(name, NULL), -_GREATEST_COUNT, _GREATEST_COUNT)
            copies[name] = np.where((numbers < 0) & (name != "utc_offset"), NULL, numbers)
        stated = [_is_stated(values) for values in texts.values()]
        said = [values for values, flags in zip(texts.values(), stated, strict=True) if flags.any()]
        numbers = np.column_stack([copies[name] for name in PROFILE_NUMBERS])
        as_bytes = numbers.view(f"V{numbers.itemsize * len(PROFILE_NUMBERS)}").ravel().tolist()
        copies["digest"] = np.fromiter(map(hash, zip(as_bytes, *said, strict=True)), np.int64, count)
        stated += [~np.isnan(copies[name]) for name in PROFILE_NUMBERS]
        copies["stated"] = sum(flags.astype(np.uint32) << bit for bit, flags in enumerate(stated))
        kept = self._kept(copies["user"], copies["seen_at"])
        row = self._input, copies[kept].tobytes(), msgpack.encode(list(selected(texts, kept).values()))
        self._connection.execute("INSERT INTO profile_facts (input, copies, texts) VALUES (?, ?, ?)", row)
        # An erased account may have changed its handle since.
        left_out = np.flatnonzero(~kept & stated[0])
        for at, time in zip(
            left_out.tolist(), self._erased_up_to(copies["user"][left_out]).tolist(), strict=True
        ):
            self._facts.notices.append((Notice.ERASE_USER, handle_key(texts["handle"][at]), time))

    def _names(self) -> None:
        """The spelling of each id and handle that a stored fact uses."""
        stored = np.concatenate(self._stored)
        hashed = set(stored[stored < 0].tolist())
        keys = {str(id_): key for id_, key in self._facts.names.items() if key in hashed}
        ids = [id_ for id_ in keys if id_[:1] != UNNAMED_PREFIX]
        self._add("new_names", {"user": [keys[id_] for id_ in ids], "name": ids})
        handles = [(keys[id_], *each) for each in self._facts.handles if (id_ := handle_id(each[0])) in keys]
        self._connection.executemany("INSERT INTO new_handles VALUES (?, ?, ?)", handles)

    def _notices(self) -> None:
        kinds, subjects, up_to = np.array(self._facts.notices, np.int64).reshape(-1, 3).T
        # An account that is already erased must leave no key behind, not even in a notice.
        erased = self._erased.up_to(subjects)
        about_users = np.isin(kinds, (Notice.UNTAG_USER, Notice.PROTECT_USER, Notice.OPT_OUT))
        stale = np.where(kinds == Notice.ERASE_USER, erased >= up_to, about_users & (erased == FOREVER))
        self._add("new_notices", {"kind": kinds, "subject": subjects, "up_to": up_to}, ~stale)


def _is_stated(texts: list[str | None]) -> Bools:
    return np.frombuffer(bytes([text is not None for text in texts]), bool)


def selected(columns: Columns, kept: Bools) -> Columns:
    flags = kept.tolist()
    if all(flags):
        return columns
    return {
        name: values[kept] if isinstance(values, np.ndarray) else list(compress(values, flags))
        for name, values in columns.items()
    }
