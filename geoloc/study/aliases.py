"""One person is one user: a handle that served as an id gives way to the account whose handle it is."""

from collections.abc import Iterator

import numpy as np

from geoloc.study.file import Study
from geoloc.study.profiles import move_copies

_NAMED_BY_HANDLES = """SELECT user, lower(ltrim(name, '@')) FROM names CROSS JOIN profiles USING (user)
    WHERE iif(handle IS NULL, NOT instr(name, ':'), lower(handle) = lower(ltrim(name, '@')))"""
"""A DID or a URI is no handle."""


def named_by_handles(study: Study) -> Iterator[tuple[int, str]]:
    """Each user whose id is or may be a handle, with that in lower case."""
    return study.connection.execute(_NAMED_BY_HANDLES)


def join_aliases(study: Study) -> None:
    """An account with an id of its own comes first, the handle's latest holder before the others."""
    connection, named = study.connection, dict(named_by_handles(study))
    if not named:
        return
    wanted, holders = set(named.values()), dict[str, tuple[bool, int, int]]()
    for handle, time, user in connection.execute("SELECT lower(handle), handle_at, user FROM profiles"):
        if handle in wanted:
            rank = (False, 0, user) if user in named else (True, time, user)
            holders[handle] = max(rank, holders.get(handle, rank))
    found = {
        user: holders[name][2] for user, name in named.items() if name in holders and holders[name][2] != user
    }
    if not found:
        return
    connection.executemany("REPLACE INTO aliases VALUES (?, ?)", found.items())
    for table in ("post_facts", "home_facts", "guess_facts"):
        connection.execute(
            f"UPDATE OR REPLACE {table} SET user = a.user FROM aliases AS a WHERE a.alias = {table}.user"
        )
    connection.execute("UPDATE aliases SET user = a.user FROM aliases AS a WHERE a.alias = aliases.user")
    move_copies(connection, np.fromiter(found, np.int64), study.accounts)
