"""One person is one user: a handle or a server's own number that served as an id gives way to the account."""

from collections.abc import Iterator

from geoloc.study.erased import Erased
from geoloc.study.facts import FOREVER, Notice
from geoloc.study.file import Study
from geoloc.study.merging import notices
from geoloc.study.profiles import holding, reassign_copies

_NAMED_BY_HANDLES = """SELECT user, lower(ltrim(name, '@')) FROM names CROSS JOIN profiles USING (user)
    WHERE iif(handle IS NULL, NOT instr(name, ':'), lower(handle) = lower(ltrim(name, '@')))"""
"""A DID or a URI is no handle."""


def named_by_handles(study: Study) -> Iterator[tuple[int, str]]:
    """Each user whose id is or may be a handle, with that in lower case."""
    return study.connection.execute(_NAMED_BY_HANDLES)


def join_aliases(study: Study) -> None:
    connection = study.connection
    connection.executemany("REPLACE INTO aliases VALUES (?, ?)", [*_by_handles(study), *_by_notices(study)])
    connection.execute("UPDATE aliases SET user = a.user FROM aliases AS a WHERE a.alias = aliases.user")
    if not study.value("SELECT 1 FROM aliases"):
        return
    for table in ("post_facts", "home_facts", "guess_facts"):
        connection.execute(
            f"UPDATE OR REPLACE {table} SET user = a.user FROM aliases AS a WHERE a.alias = {table}.user"
        )
    if study.value("SELECT 1 FROM aliases WHERE alias IN (SELECT user FROM profiles)"):
        reassign_copies(connection, lambda _, copies: study.accounts(copies["user"]))


def _by_handles(study: Study) -> list[tuple[int, int]]:
    """An account with an id of its own comes first, the handle's latest holder before the others."""
    named = {user: name.casefold() for user, name in named_by_handles(study)}
    holders: dict[str, tuple[bool, int, int]] = {}
    for handle, time, user in holding(study.connection, set(named.values())):
        rank = (False, 0, user) if user in named else (True, time, user)
        holders[handle] = max(rank, holders.get(handle, rank))
    held = ((user, holders[name][2]) for user, name in named.items() if name in holders)
    return [(user, holder) for user, holder in held if holder != user]


def _by_notices(study: Study) -> list[tuple[int, int]]:
    """Someone who was erased under one of their ids is erased under the other."""
    pairs, erased = notices(study, Notice.SAME_USER), Erased.of(study.connection)
    study.connection.execute(f"DELETE FROM notices WHERE kind = {Notice.SAME_USER}")
    is_gone = (erased.up_to(pairs["subject"]) == FOREVER) | (erased.up_to(pairs["up_to"]) == FOREVER)
    leaving = [(Notice.ERASE_USER, key, FOREVER) for key in pairs["up_to"][is_gone].tolist()]
    study.connection.executemany("REPLACE INTO notices VALUES (?, ?, ?)", leaving)
    return list(pairs.tolist())
