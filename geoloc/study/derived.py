"""Reading the facts that derivation needs, and storing what it works out."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np
import pandas as pd

from geoloc.arrays import Bools, Ints
from geoloc.schemas.corpus import EdgeKind
from geoloc.study.columns import BETWEEN, array_chunks, integers, joined_chunks, read_array, texts
from geoloc.study.facts import POST_LINK, TIE, FollowList
from geoloc.study.file import Study
from geoloc.study.ids import key_of
from geoloc.study.profiles import holding

UNDATED = -(10**7)
_NO_COINCIDENCE = 5
"""So many edges of two tables do not all agree by chance."""
_DERIVED = (
    "arrays", "user_rows", "edge_rows", "home_rows", "dropped_rows", "contact_rows", "geocoded", "place_tags",
    "place_errors",
)  # fmt: skip
_PROFILE = np.dtype(
    [("user", "i8"), ("followers", "f4"), ("following", "f4"), ("protected", "?"), ("location", "i4")]
)


def clear(study: Study) -> None:
    with study.transaction():
        for table in _DERIVED:
            study.connection.execute(f"DELETE FROM {table}")
        study.connection.execute("DELETE FROM names WHERE derived")


def vacuum(study: Study) -> None:
    """SQLite zeroes what it deletes, but a page can still hold stale copies of rows that once moved."""
    study.connection.execute("VACUUM")
    study.settings.needs_vacuum = False


def post_count(study: Study) -> int:
    return int(study.value("SELECT count(*) FROM post_facts"))


def profiles(study: Study) -> tuple[np.ndarray, list[str]]:
    """Each profile's `location` is a position among the distinct strings, of which the first is empty."""
    parts, numbers = [np.empty(0, _PROFILE)], {"": 0}
    counts = (f"CAST(ifnull({name}, -1) AS INTEGER)" for name in ("followers", "following"))
    columns = "user", *counts, "ifnull(protected, 0) <> 0", "ifnull(location, '')"
    for *stated, locations in joined_chunks(study.connection, "profiles", *columns):
        users, followers, following, protected = map(integers, stated)
        known = (np.where(each < 0, np.nan, each) for each in (followers, following))
        places = [numbers.setdefault(location, len(numbers)) for location in texts(locations)]
        parts.append(np.rec.fromarrays([users, *known, protected, places], _PROFILE))
    return np.concatenate(parts), list(numbers)


def mentioned_handles(study: Study) -> list[tuple[int, str, bool]]:
    """The key that stands for each, its spelling, and whether it is also an id."""
    return study.connection.execute("SELECT key, handle, is_id FROM handles").fetchall()


def holders(study: Study, handles: Iterable[str]) -> dict[str, int]:
    """By case-folded handle, the key of its latest holder, else of the user with that id in any case."""
    wanted = {handle.casefold() for handle in handles}
    query = """SELECT ltrim(name, '@'), -1, user FROM names
        WHERE derived OR EXISTS (SELECT 1 FROM profiles WHERE profiles.user = names.user)"""
    named = ((name.casefold(), *rest) for name, *rest in (study.connection.execute(query) if wanted else ()))
    found: dict[str, tuple[int, int]] = {}
    for name, time, user in chain(named, holding(study.connection, wanted)):
        if name in wanted:
            found[name] = max(found.get(name, (time, user)), (time, user))
    for handle in wanted - found.keys():
        # A plain number is its own key, so it has no row among the names.
        if (key := key_of(handle)) >= 0 and study.value("SELECT 1 FROM profiles WHERE user = ?", key):
            found[handle] = (-1, key)
    return {handle: user for handle, (_, user) in found.items()}


def name_accounts(study: Study, names: Mapping[int, str]) -> None:
    columns = {"user": list(names), "name": list(names.values()), "derived": [1] * len(names)}
    study.insert("names", columns, "ON CONFLICT DO NOTHING")


def post_links(study: Study) -> Iterator[tuple[Ints, Ints, Ints, np.ndarray]]:
    """For some posts at a time: their authors, which have text, how many links each has, and the links."""
    columns = "user", "ifnull(text <> '', 0)", "hex(links)"
    for users, has_text, spelled in joined_chunks(
        study.connection, "post_facts", *columns, where="user NOT NULL"
    ):
        links = np.frombuffer(bytearray.fromhex(spelled.replace(BETWEEN, b"").decode()), POST_LINK)
        links["target"] = study.accounts(links["target"])
        ends = np.flatnonzero(np.frombuffer(spelled + BETWEEN, np.uint8) == BETWEEN[0])
        yield (
            integers(users),
            integers(has_text),
            np.diff(ends, prepend=-1) // (2 * POST_LINK.itemsize),
            links,
        )


def ties(study: Study) -> Iterator[np.ndarray]:
    """Interactions come last, together, because only their repeats matter."""
    counted: dict[int, list[np.ndarray]] = {0: [np.empty(0, TIE)]}
    for input_, blob in study.connection.execute("SELECT input, ties FROM tie_facts ORDER BY input, rowid"):
        part = np.frombuffer(blob, TIE).copy()
        part["source"], part["target"] = study.accounts(part["source"]), study.accounts(part["target"])
        counted.setdefault(input_, []).append(part[part["kind"] != EdgeKind.FOLLOW])
        yield part[part["kind"] == EdgeKind.FOLLOW]
    tables: dict[object, np.ndarray] = {}
    for input_, rows in zip(counted, map(np.concatenate, counted.values()), strict=True):
        # One that gives just the same edges as another is that one, saved with other columns.
        edges = pd.DataFrame({name: rows[name] for name in ("source", "target", "kind", "count")})
        content = np.sort(pd.util.hash_pandas_object(edges, index=False)).tobytes()
        tables.setdefault(content if len(rows) >= _NO_COINCIDENCE else input_, rows)
    every = np.concatenate(list(tables.values()))
    inputs = pd.Series(np.repeat(np.arange(len(tables)), list(map(len, tables.values()))))
    yield every[~_is_repeat(inputs, every["record"])]


def _is_repeat(inputs: pd.Series, hashes: Ints) -> Bools:
    """Two tables' counts add up. But if most rows of one are in the other, those rows count once."""
    if inputs.nunique() < 2:
        return np.zeros(len(inputs), bool)
    first = inputs.groupby([hashes, inputs.groupby([inputs, hashes]).cumcount()]).transform("first")
    shared, sizes = inputs.groupby([inputs, first]).transform("size"), inputs.value_counts()
    return np.array((inputs != first) & (2 * shared > np.minimum(inputs.map(sizes), first.map(sizes))))


def owners_of_capped_lists(study: Study, which: FollowList) -> Ints:
    query = "SELECT user FROM follow_lists WHERE list = ? AND NOT complete"
    return read_array(study.connection.execute(query, (which,)), "i8")["user"]


def place_tags(study: Study) -> pd.DataFrame:
    query = """SELECT place, max(place_country), lat, lon FROM post_facts WHERE place NOT NULL
        GROUP BY place, lat, lon"""
    return pd.DataFrame(
        study.connection.execute(query), columns=["place", "country", "lat", "lon"], dtype=object
    )


def geotags(study: Study) -> Iterator[np.ndarray]:
    """Records of `user`, `lat`, `lon` and `day`, some at a time."""
    query = f"SELECT user, lat, lon, ifnull(created_at / 86400, {UNDATED}) AS day FROM geotag_rows"
    return array_chunks(study.connection.execute(query), "i8,f8,f8,i4")


def imported_homes(study: Study) -> np.ndarray:
    """Records of `user`, `lat` and `lon`, from the last table that names each user."""
    query = """SELECT user, lat, lon FROM (
        SELECT *, stated_at = max(stated_at) OVER (PARTITION BY user) AS is_last FROM home_facts
    ) WHERE is_last"""
    return read_array(study.connection.execute(query), "i8,f8,f8")
