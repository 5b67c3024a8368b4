"""Appending facts. A worker fills a small database of its own, which is then copied into the study."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from geoloc.study.file import Study

_APPENDED = (
    "post_facts", "profile_facts", "tie_facts", "home_facts", "sightings",
    "new_names", "new_handles", "new_follow_lists", "new_notices",
)  # fmt: skip


def batch_schema(study: Study) -> str:
    return str(study.value(f"SELECT group_concat(sql, ';') FROM sqlite_master WHERE name IN {_APPENDED}"))


def batch_database(schema: str) -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:")
    connection.executescript(f"PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; {schema}")
    return connection


@contextmanager
def appending(study: Study, database: bytes | None) -> Iterator[None]:
    """One transaction, which starts by appending the facts of a serialised `batch_database`."""
    connection = study.connection
    if database:
        connection.execute("ATTACH ':memory:' AS batch")
        connection.deserialize(database, name="batch")
    try:
        with study.transaction():
            if database:
                study.mark_changed()
                for table in _APPENDED:
                    columns = study.column_list(table)
                    connection.execute(
                        f"INSERT INTO main.{table} ({columns}) SELECT {columns} FROM batch.{table}"
                    )
            yield
    finally:
        if database:
            connection.execute("DETACH batch")
