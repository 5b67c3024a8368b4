"""Keeping the newest statement of each field of each profile.

Every post brings a copy of its author's profile, so most copies lose. They are kept packed in
`profile_facts`, and only those that can win stay there or ever become rows of `profiles`.
"""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import msgpack

from geoloc.arrays import Bools, Ints
from geoloc.study.columns import AMONG, NULL, as_list, insert_columns, integers, joined_chunks, texts
from geoloc.study.facts import (
    FOREVER,
    PROFILE_COPY,
    PROFILE_FIELDS,
    PROFILE_NUMBERS,
    PROFILE_TEXTS,
    UNDATED,
    Notice,
    undated_rank,
)
from geoloc.study.ids import NOBODY

_COPIES_AT_A_TIME = 1_500_000
_TEXTS = pa.schema(dict.fromkeys(PROFILE_TEXTS, pa.large_string()))


@dataclass
class _Part:
    """A row of `profile_facts`."""

    row: int
    input: int
    copies: np.ndarray
    texts: pa.Table | None = None
    """Read only for the copies that are kept."""


def merge_profiles(connection: sqlite3.Connection) -> None:
    """Bring `profiles` up to date with the copies that were added."""
    tables = {input_ for (input_,) in connection.execute("SELECT input FROM inputs WHERE is_table")}
    # Zeroing the losers' pages would cost as much as the merge, and an erasure rewrites the file anyway.
    (zeroing,) = connection.execute("PRAGMA secure_delete").fetchone()
    connection.execute("PRAGMA secure_delete = FAST")
    for parts in _in_groups(_parts(connection, "NOT merged")):
        sizes = [len(part.copies) for part in parts]
        # A table may be replaced later, so its copies must not push out anybody else's.
        rivals = np.repeat([part.input if part.input in tables else 0 for part in parts], sizes)
        can_win = _contenders(np.concatenate([part.copies for part in parts]), rivals)
        masks = np.split(can_win, np.cumsum(sizes)[:-1])
        _upsert(connection, list(map(partial(_keep_only, connection), parts, masks)))
    connection.execute(f"PRAGMA secure_delete = {zeroing}")


def reassign_copies(connection: sqlite3.Connection, whose: Callable[[int, np.ndarray], Ints]) -> None:
    """Give the copies to the users `whose(input, copies)`, or drop them for `NOBODY`. Profiles follow."""
    merge_profiles(connection)
    affected = [np.empty(0, np.int64)]
    for part in _parts(connection):
        before, after = part.copies["user"], whose(part.input, part.copies)
        if (changed := before != after).any():
            affected += [before[changed], after[changed]]
            part.copies = part.copies.copy()
            part.copies["user"] = after
            _keep_only(connection, part, after != NOBODY)
    users = np.unique(np.concatenate(affected))
    connection.execute(f"DELETE FROM profiles WHERE user {AMONG}", [as_list(users)])
    for part in _parts(connection) if len(users) else ():
        if (theirs := np.isin(part.copies["user"], users)).any():
            _upsert(connection, [_with_texts(part, theirs, _texts(connection, part, theirs))])


def keep_protection(connection: sqlite3.Connection, old: int, new: int) -> None:
    """What a table's old version marked as protected stays so, unless the new one speaks of that."""
    was, now = (
        np.concatenate(
            [np.empty(0, PROFILE_COPY), *(part.copies for part in _parts(connection, f"input = {each}"))]
        )
        for each in (old, new)
    )
    kept = was[(was["protected"] > 0) & ~np.isin(was["user"], now["user"][~np.isnan(now["protected"])])]
    notices = {"kind": [Notice.PROTECT_USER] * len(kept), "subject": kept["user"]}
    insert_columns(
        connection,
        "new_notices",
        notices | {"up_to": np.where(kept["seen_at"] == UNDATED, FOREVER, kept["seen_at"])},
    )


def holding(connection: sqlite3.Connection, handles: set[str]) -> Iterator[tuple[str, int, int]]:
    """Each profile whose case-folded handle is among these: that, when it was stated, and the user."""
    columns = "handle", "handle_at", "user"
    for names, *numbers in (
        joined_chunks(connection, "profiles", *columns, where="handle NOT NULL") if handles else ()
    ):
        folded = list(map(str.casefold, texts(names)))
        rows = zip(folded, *(integers(each).tolist() for each in numbers), strict=True)
        yield from compress(rows, map(handles.__contains__, folded))


def _parts(connection: sqlite3.Connection, where: str = "true") -> Iterator[_Part]:
    for (row,) in connection.execute(f"SELECT rowid FROM profile_facts WHERE {where}").fetchall():
        query = "SELECT input, copies FROM profile_facts WHERE rowid = ?"
        input_, blob = connection.execute(query, (row,)).fetchone()
        yield _Part(row, input_, np.frombuffer(blob, PROFILE_COPY))


def _in_groups(parts: Iterator[_Part]) -> Iterator[list[_Part]]:
    group, size = [], 0
    for part in parts:
        group.append(part)
        size += len(part.copies)
        if size >= _COPIES_AT_A_TIME:
            yield group
            group, size = [], 0
    if group:
        yield group


def _contenders(copies: np.ndarray, rivals: Ints) -> Bools:
    """Of a user's copies that state the same fields, the newest, and each content of those once."""
    kinds = pd.factorize(rivals << len(PROFILE_FIELDS) | copies["stated"])[0]
    undated = copies["seen_at"] == UNDATED
    groups, distinct = pd.factorize(pd.factorize(copies["user"])[0] << 32 | kinds << 1 | undated)
    newest = np.full(len(distinct), np.iinfo(np.int64).min)
    np.maximum.at(newest, groups, copies["seen_at"])
    wanted: Bools = copies["seen_at"] == newest[groups]
    wanted[wanted] = ~pd.Index(copies["digest"][wanted] ^ groups[wanted]).duplicated()
    return wanted


def _texts(connection: sqlite3.Connection, part: _Part, mask: Bools) -> list[list[Any]]:
    if not mask.any():
        return [[] for _ in PROFILE_TEXTS]
    (blob,) = connection.execute("SELECT texts FROM profile_facts WHERE rowid = ?", (part.row,)).fetchone()
    flags = mask.tolist()
    return [list(compress(column, flags)) for column in msgpack.decode(blob)]


def _with_texts(part: _Part, mask: Bools, columns: list[list[Any]]) -> _Part:
    return _Part(part.row, part.input, part.copies[mask], pa.table(columns, schema=_TEXTS))


def _keep_only(connection: sqlite3.Connection, part: _Part, mask: Bools) -> _Part:
    columns = _texts(connection, part, mask)
    kept = _with_texts(part, mask, columns)
    if mask.any():
        update = "UPDATE profile_facts SET merged = 1, copies = ?, texts = ? WHERE rowid = ?"
        connection.execute(update, (kept.copies.tobytes(), msgpack.encode(columns), part.row))
    else:
        connection.execute("DELETE FROM profile_facts WHERE rowid = ?", (part.row,))
    return kept


def _upsert(connection: sqlite3.Connection, parts: list[_Part]) -> None:
    copies = np.concatenate([part.copies for part in parts])
    inputs = np.repeat([part.input for part in parts], [len(part.copies) for part in parts])
    # In the table's own order, which makes it one pass.
    order = np.argsort(copies["user"])
    copies, inputs = copies[order], inputs[order]
    undated = copies["seen_at"] == UNDATED
    ranks = dict.fromkeys(PROFILE_FIELDS, np.where(undated, undated_rank(inputs), copies["seen_at"]))
    # Without a date, a claim that an account is protected always holds, and a denial never overrules one.
    ranks["protected"] = np.where(undated, np.where(copies["protected"] > 0, FOREVER, 0), copies["seen_at"])

    columns, fields = {"user": copies["user"]}, []
    for bit, field in enumerate(PROFILE_FIELDS):
        stated = (copies["stated"] >> bit & 1).astype(bool)
        if not stated.any():
            continue
        if field in PROFILE_NUMBERS:
            columns[field] = copies[field]
        else:
            columns[field] = pa.concat_tables(part.texts for part in parts)[field].take(order)
            # Without a date, an empty cell may only mean that the table's maker never fetched it.
            ranks[field] = np.where(
                undated & np.array(pc.equal(columns[field], "").fill_null(False)), 0, ranks[field]
            )
        columns[f"{field}_at"] = np.where(stated, ranks[field], NULL)
        fields.append(field)
    insert_columns(connection, "profiles", columns, _take_newer(fields))


def _take_newer(fields: Sequence[str]) -> str:
    """Of two values stated in the same second the greater wins, so the order of loading does not decide."""
    newer = {
        name: f"(excluded.{name}_at, excluded.{name}) > (ifnull({name}_at, -1), {name})" for name in fields
    }
    updates = ", ".join(
        f"{column} = iif({test}, excluded.{column}, {column})"
        for name, test in newer.items()
        for column in (name, f"{name}_at")
    )
    action = f"UPDATE SET {updates} WHERE {' OR '.join(newer.values())}" if fields else "NOTHING"
    return f"ON CONFLICT (user) DO {action}"
