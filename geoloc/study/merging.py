"""Merging what was appended into one copy of each fact, and carrying out the notices about posts.

No rule here depends on the order in which records arrived, so neither do the tables.
"""

import sqlite3
from array import array
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

import numpy as np

from geoloc.arrays import Bools
from geoloc.errors import StudyError
from geoloc.study.columns import integers, joined_chunks, read_array
from geoloc.study.facts import TIE, Notice
from geoloc.study.file import Study

# Sorting first makes each merge one pass over its table.
_MERGES = {
    # Two ids with one key break the NOT NULL constraint.
    "new_names": """
        INSERT INTO names SELECT user, name, 0 FROM new_names ORDER BY user
        ON CONFLICT (user) DO UPDATE SET name = iif(name = excluded.name, name, NULL), derived = 0
        WHERE derived OR name <> excluded.name""",
    "new_handles": """
        INSERT INTO handles SELECT * FROM new_handles ORDER BY key
        ON CONFLICT (key) DO UPDATE
        SET handle = min(handle, excluded.handle), is_id = max(is_id, excluded.is_id)""",
    "new_follow_lists": """
        INSERT INTO follow_lists SELECT * FROM new_follow_lists ORDER BY user
        ON CONFLICT (user, list) DO UPDATE SET complete = max(complete, excluded.complete)""",
    "new_notices": """
        INSERT INTO notices SELECT * FROM new_notices ORDER BY kind, subject
        ON CONFLICT (kind, subject) DO UPDATE SET up_to = max(up_to, excluded.up_to)""",
}


def merge_lists(study: Study) -> None:
    """Of names, handles, follow lists and notices."""
    for table, merge in _MERGES.items():
        try:
            study.connection.execute(merge)
        except sqlite3.IntegrityError as error:
            raise StudyError(
                f"Two accounts' ids have the same 63-bit hash, so {study.path} cannot hold both."
            ) from error
        study.connection.execute(f"DELETE FROM {table}")


def notices(study: Study, kind: Notice) -> np.ndarray:
    """Records of `subject` and `up_to`, ordered by subject."""
    query = "SELECT subject, up_to FROM notices WHERE kind = ? ORDER BY subject"
    return read_array(study.connection.execute(query, (kind,)), "i8,i8")


def _subjects(kind: Notice) -> str:
    return f"SELECT subject FROM notices WHERE kind = {kind}"


def mark_protected(study: Study) -> None:
    """By the records that the filters left out, which may have known the account by an alias."""
    study.connection.execute(
        f"""UPDATE profiles SET protected = 1, protected_at = up_to
        FROM notices LEFT JOIN aliases ON alias = subject
        WHERE kind = {Notice.PROTECT_USER} AND profiles.user = ifnull(aliases.user, subject)
            AND up_to >= ifnull(protected_at, 0)"""
    )


def apply_edits(study: Study) -> None:
    """An edited post is one post: a notice about any version holds for all, and the last version stays."""
    if study.value(_subjects(Notice.EDIT_POST)) is None:
        return
    versions = f"(SELECT subject AS post, up_to AS original FROM notices WHERE kind = {Notice.EDIT_POST})"
    for kind in (Notice.DELETE_POST, Notice.UNTAG_POST):
        study.connection.execute(
            f"""INSERT OR IGNORE INTO notices SELECT {kind}, post, 0 FROM {versions}
            WHERE original IN (SELECT original FROM {versions} WHERE post IN ({_subjects(kind)}))"""
        )
    study.connection.execute(
        f"""DELETE FROM post_facts WHERE row IN (SELECT row FROM (
            SELECT row, post < max(post) OVER (PARTITION BY original) AS superseded
            FROM post_facts CROSS JOIN {versions} USING (post)
        ) WHERE superseded)"""
    )


def apply_deletions(study: Study) -> None:
    connection, deleted = study.connection, _subjects(Notice.DELETE_POST)
    if study.value(deleted) is None:
        return
    # The post's own key is noted too, for copies that come without the alias.
    connection.execute(
        f"""INSERT OR IGNORE INTO notices SELECT {Notice.DELETE_POST}, post, 0 FROM post_facts
        WHERE alias NOT NULL AND alias IN ({deleted})"""
    )
    gone = f"FROM post_facts WHERE EXISTS ({deleted} AND subject = post)"
    if study.value("SELECT 1 FROM guess_facts"):  # A model's guess may rest on such a post.
        connection.execute(f"DELETE FROM guess_facts WHERE model <> '' AND user IN (SELECT user {gone})")
    connection.execute(f"DELETE {gone}")
    # Only a record with a hashed key can be a follow.
    records = read_array(connection.execute(f"{deleted} AND subject < 0"), "i8")["subject"]
    if len(records):
        drop_ties(study, lambda ties: np.isin(ties["record"], records))


def apply_geotag_removals(study: Study) -> None:
    if study.value(f"SELECT 1 FROM notices WHERE kind IN ({Notice.UNTAG_POST}, {Notice.UNTAG_USER})"):
        study.connection.execute(
            f"""UPDATE post_facts SET lat = NULL, lon = NULL, geo_kind = NULL,
                place = NULL, place_country = NULL
            WHERE lat NOT NULL AND (
                post IN ({_subjects(Notice.UNTAG_POST)})
                OR post <= (SELECT up_to FROM notices WHERE kind = {Notice.UNTAG_USER} AND subject = user))"""
        )


def drop_ties(study: Study, unwanted: Callable[[np.ndarray], Bools]) -> None:
    for (row,) in study.connection.execute("SELECT rowid FROM tie_facts").fetchall():
        ties = np.frombuffer(study.value("SELECT ties FROM tie_facts WHERE rowid = ?", row), TIE)
        if (dropped := unwanted(ties)).any():
            update = "UPDATE tie_facts SET ties = ? WHERE rowid = ?"
            study.connection.execute(update, (ties[~dropped].tobytes(), row))


def restore_spare_posts(study: Study) -> None:
    """So that whatever happens to posts next happens to every copy."""
    columns = study.column_list("post_facts")
    study.connection.execute(f"INSERT INTO post_facts ({columns}) SELECT {columns} FROM spare_posts")
    study.connection.execute("DELETE FROM spare_posts")


_GREATEST_ROW_NUMBER = 10_000_000
_TABLES = "SELECT input FROM inputs WHERE is_table"

# `name` tells apart two posts whose ids happen to share a key.
# A table's small ids may be its own row numbers, so among tables they alone do not make a repeat.
_MAY_BE_ROW_NUMBER = f"post BETWEEN 0 AND {_GREATEST_ROW_NUMBER}"
_BY_KEY = f"""
    SELECT post AS identity, name AS spelling, iif(
        {_MAY_BE_ROW_NUMBER} AND post NOT IN (
            SELECT post FROM post_facts WHERE {_MAY_BE_ROW_NUMBER} AND input NOT IN ({_TABLES})),
        json_array(user, created_at, text), 0) AS content, *
    FROM post_facts CROSS JOIN temp.repeated USING (post)"""
# The key of a post with no id depends on how its table named the author. Its `alias` does not.
# Equal rows with no time are separate posts: the first in one table is the first in another, and so on.
_BY_ALIAS = """
    SELECT *, alias AS identity, user AS spelling,
        iif(created_at IS NULL, row_number() OVER (PARTITION BY input, user, alias ORDER BY post), 0) content
    FROM post_facts
    WHERE post < 0 AND name IS NULL AND alias NOT NULL AND user IN (SELECT user FROM aliases)"""
# The last line only breaks ties.
_BEST_FIRST = """user IS NULL, edited_at DESC, length(text) DESC, text, geo_kind DESC,
    place IS NULL, created_at IS NULL, length(links) DESC,
    user, created_at, lat, lon, place, lang, links, post, row"""


def number_equal_rows(study: Study) -> None:
    """A table's equal rows with neither an id nor a time are separate posts, so each gets the next key."""
    study.connection.execute(
        f"""UPDATE post_facts SET post = post + earlier FROM (
            SELECT row AS own, row_number() OVER (PARTITION BY input, post ORDER BY row) - 1 AS earlier
            FROM post_facts WHERE EXISTS ({_TABLES})
                AND post < 0 AND name IS NULL AND created_at IS NULL AND input IN ({_TABLES})
        ) WHERE row = own AND earlier"""
    )


def drop_repeated_posts(study: Study) -> None:
    """Of a post's copies, keep the latest edit, then the longest text, then the most exact geotag."""
    connection = study.connection
    if study.value("SELECT 1 FROM aliases"):
        _drop_copies(connection, _BY_ALIAS)
    # Sorting here costs far less than an index that is kept during the load.
    chunks = [integers(each) for (each,) in joined_chunks(connection, "post_facts", "post")]
    keys = np.sort(np.concatenate(chunks or [np.empty(0, np.int64)]))
    if len(keys := keys[1:][keys[1:] == keys[:-1]]):
        connection.execute("CREATE TEMP TABLE IF NOT EXISTS repeated (post INTEGER PRIMARY KEY)")
        study.insert("repeated", {"post": keys}, "ON CONFLICT DO NOTHING")
        _drop_copies(connection, _BY_KEY)
        connection.execute("DELETE FROM repeated")
    study.settings.merged_row = study.value("SELECT max(row) FROM post_facts") or 0


def _drop_copies(connection: sqlite3.Connection, candidates: str) -> None:
    """Those of the `candidates` that agree in `identity`, `spelling` and `content` are copies of one post."""
    same, beaten, spare = "identity, spelling, content", array("q"), array("q")
    tables = {input_ for (input_,) in connection.execute(_TABLES)}
    query = f"SELECT row, input, {same} FROM ({candidates}) ORDER BY {same}, {_BEST_FIRST}"
    for _, copies in groupby(connection.execute(query), itemgetter(2, 3, 4)):
        (_, winner, *_), *losers = copies
        for row, input_, _, _, _ in losers:
            beaten.append(row)
            if winner in tables and input_ != winner:  # That table may yet be replaced.
                spare.append(row)
    connection.executemany("INSERT INTO spare_posts SELECT * FROM post_facts WHERE row = ?", zip(spare))
    connection.executemany("DELETE FROM post_facts WHERE row = ?", zip(np.sort(beaten).data))
