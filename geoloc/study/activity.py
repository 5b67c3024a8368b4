"""Who posted, when, from where, and whether a post has a term in it. No text leaves this module."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from geoloc.arrays import Bools, Floats, Ints
from geoloc.progress import progress
from geoloc.schemas.scores import PREDICTIONS
from geoloc.study.columns import (
    AMONG,
    as_list,
    column_chunks,
    integers,
    joined_chunks,
    read_array,
)
from geoloc.study.facts import NO_TIME
from geoloc.study.file import Study
from geoloc.study.ids import MADE_UP_PREFIX, keys_of
from geoloc.study.provenance import last_run
from geoloc.terms import Terms

_TIME = f"ifnull(created_at, {NO_TIME})"
_MADE_UP_ID = re.compile(MADE_UP_PREFIX + "([89a-f][0-9a-f]{15})")
_ROWS_A_STRETCH = 50_000


@dataclass(frozen=True)
class PostChunk:
    """Some posts. What was not asked for is None."""

    user: Ints
    """The author's key."""
    post: Ints | None = None
    time: Ints | None = None
    """Unix seconds, or `NO_TIME`."""
    has_terms: Bools | None = None
    """Posts × topics."""
    lat: Floats | None = None
    lon: Floats | None = None
    place: Ints | None = None
    """A place that the post names, as numbered in `named_places`. The post comes once for each."""


def read_posts(
    study: Study, topics: Sequence[Terms] = (), *, ids: bool = False, times: bool = False
) -> Iterator[PostChunk]:
    """Every post that has an author, some at a time."""
    asked = {"user": "user", "row": topics and "row", "post": ids and "post", "time": times and _TIME}
    columns = {name: column for name, column in asked.items() if column}
    with progress("Reading posts", _last_row(study), "posts") as advance:
        for joined in joined_chunks(study.connection, "post_facts", *columns.values(), where="user NOT NULL"):
            read = dict(zip(columns, map(integers, joined), strict=True))
            yield _chunk(study, topics, read)
            advance(len(read["user"]))


def read_geotagged_posts(study: Study, topics: Sequence[Terms] = ()) -> Iterator[PostChunk]:
    return _read_with(study, topics, "lat, lon FROM geotag_rows", "f8,f8")


def read_mentions(study: Study, topics: Sequence[Terms] = ()) -> Iterator[PostChunk]:
    return _read_with(study, topics, "m.place FROM mention_rows AS m JOIN post_facts USING (row)", "i8")


def _read_with(study: Study, topics: Sequence[Terms], more: str, types: str) -> Iterator[PostChunk]:
    """`more` is further columns and their tables. All the rows of one post come together."""
    query = f"SELECT row, user, post, {_TIME} AS time, {more} WHERE user NOT NULL AND row >= ? AND row < ?"
    for first in range(0, _last_row(study) + 1, _ROWS_A_STRETCH):
        cursor = study.connection.execute(query, (first, first + _ROWS_A_STRETCH))
        if len(posts := read_array(cursor, f"i8,i8,i8,i8,{types}")):
            yield _chunk(study, topics, {name: posts[name] for name in posts.dtype.names or ()})


def _chunk(study: Study, topics: Sequence[Terms], columns: dict[str, np.ndarray]) -> PostChunk:
    rows = columns.pop("row", np.empty(0, np.int64))
    found = [
        np.isin(rows, _with_term(study, terms, "row", int(rows.min()), int(rows.max()))) for terms in topics
    ]
    return PostChunk(has_terms=np.column_stack(found) if topics else None, **columns)


def named_places(study: Study) -> np.ndarray:
    query = "SELECT place, kind, geonames_id FROM mention_places WHERE place >= 0 ORDER BY place"
    return read_array(study.connection.execute(query), "i8,O,i8")


def naming_own_region(study: Study) -> Ints:
    """The keys of the users whose posts name a place in their likeliest region, as far as that is known."""
    query = """SELECT DISTINCT user FROM mention_rows AS m JOIN mention_places AS named USING (place)
        JOIN post_facts USING (row) JOIN place_rows AS r USING (user)
        JOIN place_names AS home ON home.place = r.place
        WHERE (named.country, named.admin1) = (home.country, home.admin1)"""
    return read_array(study.connection.execute(query), "i8")["user"]


def term_users(study: Study, keys: Ints, topics: Sequence[Terms], most: int) -> tuple[list[Ints], bool]:
    """Who wrote of each topic in about `most` posts from all over the study, and whether that is a sample."""
    last = _last_row(study)
    length = min(_ROWS_A_STRETCH, max(1, _ROWS_A_STRETCH * most // max(last, 1)))
    users: list[Ints] = []
    for terms in topics:
        stretches = range(1, last + 1, _ROWS_A_STRETCH)
        found = [_with_term(study, terms, "user", first, first + length - 1) for first in stretches]
        users.append(np.searchsorted(keys, np.unique(np.concatenate([np.empty(0, np.int64), *found]))))
    return users, length < _ROWS_A_STRETCH


def keys_of_posts(study: Study, ids: Sequence[str]) -> Ints:
    """By the ids that the `posts` view gives them. A spare copy stands for the one that was kept."""
    keys = keys_of(ids)
    for at, id_ in enumerate(ids):
        if made_up := _MADE_UP_ID.fullmatch(id_):
            keys[at] = int(made_up[1], 16) - 2**64
    query = """SELECT spare.post, min(kept.post) FROM spare_posts AS spare CROSS JOIN post_facts AS kept
        USING (user, alias) WHERE user IN (SELECT user FROM aliases) GROUP BY 1"""
    kept = dict(study.connection.execute(query))
    return np.array([kept.get(key, key) for key in keys.tolist()]) if kept else keys


def share_held(study: Study, keys: Ints) -> float:
    """The share of some posts that the study holds, judged by a sample."""
    sample = np.unique(keys[:: len(keys) // _ROWS_A_STRETCH + 1])
    query = f"SELECT count(*) FROM post_facts WHERE post {AMONG}"
    return study.value(query, as_list(sample)) / len(sample) if len(sample) else 0.0


def predictions_were_cleared(study: Study) -> bool:
    """Whether `predict` has run, but not since the facts last changed."""
    query = "SELECT 1 FROM results WHERE name = ? UNION ALL SELECT 1 FROM estimate_rows"
    return not study.value(query, PREDICTIONS) and last_run(study, "predict") is not None


def _last_row(study: Study) -> int:
    return study.value("SELECT max(row) FROM post_facts") or 0


def _with_term(study: Study, terms: Terms, column: str, first: int, last: int) -> Ints:
    """A column of the matching posts among some rows. LIKE passes over most of the others."""
    patterns = list(dict.fromkeys(terms.like_patterns()))
    likely = " OR ".join(["text LIKE ?"] * len(patterns))
    query = (
        f"SELECT {column}, text FROM post_facts WHERE row BETWEEN ? AND ? AND user NOT NULL AND ({likely})"
    )
    found = [
        np.array(values, np.int64)[terms.matches_each(texts)]
        for values, texts in column_chunks(study.connection.execute(query, (first, last, *patterns)))
    ]
    return np.concatenate([np.empty(0, np.int64), *found])
