"""The account of every line of every input."""

import json
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from geoloc.arrays import Ints
from geoloc.study.file import Study

COUNTS = ("loaded", "notices", "blank", "rejected", "bad_records")
EXCERPT_CHARACTERS = 2000
EXCERPTS_A_BLOCK = 1000

_BLOCK = "(input, member, block) = (?, ?, ?)"


@dataclass
class Tally:
    """Of some lines. `bad_records` are inside lines that loaded, so they are no part of `lines`."""

    loaded: int = 0
    notices: int = 0
    blank: int = 0
    rejected: int = 0
    bad_records: int = 0
    usable: int = 0
    """Lines that held posts, profiles, follows or a notice, unlike an error body or an empty list."""
    details: Counter[str] = field(default_factory=Counter)
    rejections: list[tuple[int, str, str | None]] = field(default_factory=list)
    """The line, the reason and the start of the text, for rejected lines and bad records."""

    @property
    def lines(self) -> int:
        return self.loaded + self.notices + self.blank + self.rejected

    def keep(self, line: int, reason: str, text: str | bytes) -> None:
        excerpt = text[:EXCERPT_CHARACTERS].rstrip()
        if isinstance(excerpt, bytes):
            excerpt = excerpt.decode(errors="replace")
        self.rejections.append((line, reason, excerpt if len(self.rejections) < EXCERPTS_A_BLOCK else None))

    def add(self, other: "Tally") -> None:
        """The counts, without the rejections."""
        for name in (*COUNTS, "usable"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.details.update(other.details)


@dataclass
class Entry:
    """A block's place in the ledger."""

    input: int
    member: str = ""
    block: int = 0
    bytes: int | None = None
    hash: str | None = None
    problem: str | None = None
    tally: Tally | None = None
    """None where the block is as it was when last loaded."""
    continued: bool = False
    """The tally is of lines added since then."""
    row_users: Ints | None = None
    row_hashes: Ints | None = None
    """For each row of a table: its user's key or `NOBODY`, and a hash of its cells."""


def remove_block(study: Study, *key: int | str) -> None:
    for table in ("blocks", "rejections"):
        study.connection.execute(f"DELETE FROM {table} WHERE {_BLOCK}", key)


def record(study: Study, entry: Entry, tally: Tally) -> None:
    connection, key = study.connection, (entry.input, entry.member, entry.block)
    total = Tally()
    if entry.continued:
        query = f"SELECT {', '.join(COUNTS)}, usable, details FROM blocks WHERE {_BLOCK}"
        *counts, details = connection.execute(query, key).fetchone()
        total = Tally(*counts)
        total.details.update(json.loads(details))
    else:
        remove_block(study, *key)
    # A line too broken to load is too broken to tell whether an erased account wrote it.
    excerpts = tally.rejections and not study.value("SELECT 1 FROM erased")
    rows = [
        (*key, total.lines + line, why, text if excerpts else None) for line, why, text in tally.rejections
    ]
    connection.executemany("INSERT INTO rejections VALUES (?, ?, ?, ?, ?, ?)", rows)
    total.add(tally)
    counts = [getattr(total, name) for name in (*COUNTS, "usable")]
    row = (*key, entry.bytes, entry.hash, entry.problem, *counts, json.dumps(total.details, sort_keys=True))
    row += tuple(None if each is None else each.tobytes() for each in (entry.row_users, entry.row_hashes))
    connection.execute(f"REPLACE INTO blocks VALUES ({', '.join('?' * len(row))})", row)


def is_empty(study: Study) -> bool:
    return not study.value("SELECT 1 FROM blocks")


def loaded_blocks(study: Study, input_: int) -> list[tuple[str, int, int, str]]:
    """The member, number, size and hash of each block that need not be read again while it is the same."""
    query = "SELECT member, block, bytes, hash FROM blocks WHERE input = ? AND hash NOT NULL AND block >= 0"
    return study.connection.execute(query, (input_,)).fetchall()


def all_blocks(study: Study, input_: int) -> list[tuple[str, int, str | None, str | None, int]]:
    """The member, number, hash and problem of each, and how many of its lines were usable."""
    query = "SELECT member, block, hash, problem, usable FROM blocks WHERE input = ? ORDER BY member, block"
    return study.connection.execute(query, (input_,)).fetchall()


def row_users(study: Study, *key: int | str) -> tuple[str, Ints] | None:
    """Of a table's block, after its hash."""
    query = f"SELECT hash, row_users FROM blocks WHERE {_BLOCK} AND row_users NOT NULL"
    return next(
        ((hash_, np.frombuffer(keys, np.int64)) for hash_, keys in study.connection.execute(query, key)), None
    )


def row_hashes(study: Study, input_: int) -> tuple[Ints, int]:
    """Those that are known, and how many rows and records the input has."""
    query = "SELECT ifnull(row_hashes, x''), loaded + rejected FROM blocks WHERE input = ?"
    blocks = study.connection.execute(query, (input_,)).fetchall()
    hashes = np.frombuffer(b"".join(blob for blob, _ in blocks), np.int64)
    return hashes, max(len(hashes), sum(count for _, count in blocks))


def has_records(study: Study, input_: int) -> bool:
    """Whether it holds a dump, as an archive may beside its tables."""
    return bool(study.value("SELECT 1 FROM blocks WHERE input = ? AND usable AND row_users IS NULL", input_))


def rejections_by_reason(study: Study) -> dict[str, int]:
    return dict(
        study.connection.execute("SELECT reason, count(*) FROM rejections GROUP BY 1 ORDER BY 2 DESC")
    )


def first_rejection(study: Study, input_: int) -> tuple[int, str, str | None] | None:
    query = "SELECT line, reason, text FROM rejections WHERE input = ? ORDER BY member, block, line"
    return study.connection.execute(query, (input_,)).fetchone()  # type: ignore[no-any-return]
