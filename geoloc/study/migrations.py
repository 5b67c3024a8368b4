"""The study file's schema, one step for each version. A released step is never edited."""

import json
import re
import secrets
import sqlite3
from importlib.resources import files

import numpy as np
from msgspec import msgpack
from sqlite_utils import Database, Migrations

from geoloc.iso_codes import iso_codes
from geoloc.schemas.chances import Reach
from geoloc.schemas.corpus import DAYS_FOR_A_HOME
from geoloc.schemas.scores import PREDICTIONS
from geoloc.study.columns import column_chunks, read_array
from geoloc.study.facts import PROFILE_COPY, PROFILE_FIELDS, PROFILE_NUMBERS, PROFILE_TEXTS, TIE
from geoloc.study.settings import Settings

migrations = Migrations("geoloc")

_ID_OF = r"CAST(iif(\1 < 0, (SELECT name FROM names WHERE names.user = \1), \1) AS TEXT)"


def migrate(connection: sqlite3.Connection) -> None:
    migrations.apply(Database(connection, recursive_triggers=False, execute_plugins=False))


def _run(db: Database, script: str, old_input: int = 0) -> None:
    text = files(__package__).joinpath(script).read_text("utf-8").replace("OLD_INPUT", str(old_input))
    statement = ""
    # One at a time, because executescript would commit.
    for line in re.sub(r"ID_OF\(([\w.]+)\)", _ID_OF, text).splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""


@migrations()
def version_1(db: Database) -> None:
    _run(db, "version_1.sql")
    db.execute("INSERT INTO settings VALUES ('salt', json_quote(?))", [secrets.token_hex(16)])
    db.execute("INSERT INTO settings VALUES ('unfinished', 'true')")
    db.execute("PRAGMA user_version = 1")


_TIE_1 = np.dtype([("source", "<i8"), ("target", "<i8"), ("kind", "u1"), ("count", "<i4"), ("record", "<i8")])
_PROFILE_COPY_1 = np.dtype(
    [(name, PROFILE_COPY[name]) for name in PROFILE_COPY.names or () if name != "utc_offset"]
)
_PROFILE_FIELDS_1 = ("handle", "location", "followers", "following", "protected")
_POST_TABLES = "option IN ('posts', 'checkins', 'geotext')"


@migrations()
def version_2(db: Database) -> None:
    with_posts = db.execute(f"SELECT input FROM inputs WHERE option = 'dump' OR {_POST_TABLES}").fetchall()
    _run(db, "version_2.sql", old_input=with_posts[0][0] if len(with_posts) == 1 else 0)
    _run(db, "version_2_places.sql")
    post_tables = db.execute(f"SELECT input FROM inputs WHERE {_POST_TABLES}").fetchall()
    if len(post_tables) == 1:
        # Of posts with words or a point, only a table's can lack an id.
        lacks_id = "post < 0 AND name IS NULL AND (text NOT NULL OR lat NOT NULL)"
        db.execute(f"UPDATE post_facts SET input = ? WHERE {lacks_id}", post_tables[0])
    # A table is read again only where it is known what it gave, or it would count twice.
    unknown = _POST_TABLES if len(post_tables) > 1 else "false"
    db.execute(f"UPDATE inputs SET reading = 'as in version 1' WHERE is_table AND NOT {unknown}")
    _date_ties(db)
    _keep_profile_copies(db)
    db.execute("PRAGMA user_version = 2")


@migrations()
def version_3(db: Database) -> None:
    _run(db, "version_3_guesses.sql")
    _run(db, "version_3_codes.sql")
    _run(db, "version_3_post_places.sql")
    _run(db, "version_3_rows.sql")
    _list_region_codes(db)
    _mark_brief_homes(db)
    _number_runs(db)
    _make_up_chances(db)
    db.execute("PRAGMA user_version = 3")


def _list_region_codes(db: Database) -> None:
    rows = ((*key.split("."), code) for key, code in iso_codes().items() if key.count(".") == 1)
    db.conn.executemany("INSERT INTO region_codes VALUES (?, ?, ?)", rows)


def _mark_brief_homes(db: Database) -> None:
    """Version 2 did not ask on how many days a home's geotags were posted."""
    parts = db.execute("SELECT data FROM arrays WHERE name = 'keys' ORDER BY part").fetchall()
    brief = db.execute(
        """SELECT user FROM geotag_rows JOIN home_rows USING (user) WHERE source = 1
        GROUP BY user
        HAVING count(DISTINCT created_at / 86400) + sum(created_at IS NULL) < min(?, ?)""",
        [DAYS_FOR_A_HOME, Settings(db.conn).home_rules.min_geotags],
    ).fetchall()
    if parts:
        marks = np.isin(np.frombuffer(b"".join(data for (data,) in parts), "<i8"), np.array(brief, np.int64))
        db.execute("INSERT INTO arrays VALUES ('brief_home', 0, '|b1', ?)", [marks.tobytes()])


def _number_runs(db: Database) -> None:
    """Version 1 did not number the runs of `predict`, so each method's rows become one."""
    stored = db.execute("SELECT value FROM results WHERE name = ?", [PREDICTIONS]).fetchone()
    runs = json.loads(stored[0]) if stored else []
    for (method,) in db.execute("SELECT DISTINCT method FROM estimate_rows WHERE run IS NULL").fetchall():
        db.execute("UPDATE estimate_rows SET run = ? WHERE run IS NULL AND method IS ?", [len(runs), method])
        runs.append({"method": method, "users": 0})
        db.execute("REPLACE INTO results VALUES (?, ?)", [PREDICTIONS, json.dumps(runs)])


def _make_up_chances(db: Database) -> None:
    """Version 1 kept none, so each of its estimates gets zones that give the confidences that it states."""
    query = """SELECT user, ifnull(geonames_id, 0) AS town, ifnull(no_single_place, 0) AS no_single_place,
            confidence, confidence_100mi, region_confidence, country_confidence
        FROM estimate_rows WHERE NOT EXISTS (SELECT 1 FROM chance_arrays)"""
    rows = read_array(db.execute(query), "i8,i4,?,f4,f4,f4,f4")
    stated = np.column_stack([rows[name] for name in (rows.dtype.names or ())[3:]])
    shares = np.diff(np.maximum.accumulate(np.nan_to_num(stated), axis=1), prepend=0, append=1)
    has_zone = (shares > 0) & (~np.isnan(rows["confidence"]) & (rows["town"] > 0))[:, None]
    users, zones = np.nonzero(has_zone)
    reaches = np.array([Reach.NEAR, Reach.WIDER, Reach.REGION, Reach.COUNTRY, Reach.ANYWHERE], np.uint8)
    arrays = {name: rows[name] for name in ("user", "town", "no_single_place", "confidence")}
    arrays |= {"unsure": np.zeros(len(rows), bool), "zones": has_zone.sum(axis=1, dtype=np.int32)}
    arrays |= {
        "zone_town": rows["town"][users],
        "reach": reaches[zones],
        "chance": shares[has_zone].astype(np.float32),
    }
    for name, values in arrays.items() if len(rows) else ():
        db.execute("INSERT INTO chance_arrays VALUES (1, ?, ?)", [name, values.tobytes()])


def _date_ties(db: Database) -> None:
    for (row,) in db.execute("SELECT rowid FROM tie_facts").fetchall():
        (blob,) = db.execute("SELECT ties FROM tie_facts WHERE rowid = ?", [row]).fetchone()
        ties = _widened(np.frombuffer(blob, _TIE_1), TIE)
        db.execute("UPDATE tie_facts SET ties = ? WHERE rowid = ?", [ties.tobytes(), row])


def _keep_profile_copies(db: Database) -> None:
    """Version 1 threw copies away once merged. Each field that it kept becomes a copy, of input 0."""

    def add(copies: np.ndarray, merged: bool, **texts: list[object]) -> None:
        packed = msgpack.encode([texts.get(name) or [None] * len(copies) for name in PROFILE_TEXTS])
        db.execute("INSERT INTO profile_facts VALUES (0, ?, ?, ?)", [merged, copies.tobytes(), packed])

    for field in _PROFILE_FIELDS_1:
        stated = db.execute(f"SELECT user, {field}_at, {field} FROM profiles WHERE {field} NOT NULL")
        for users, times, values in column_chunks(stated):
            copies = _widened(
                np.rec.fromarrays([users, times], dtype=[("user", "i8"), ("seen_at", "i8")]), PROFILE_COPY
            )
            copies["stated"] = 1 << PROFILE_FIELDS.index(field)
            if field in PROFILE_NUMBERS:
                copies[field] = values
            add(copies, True, **({field: list(values)} if field in PROFILE_TEXTS else {}))
    bare = " AND ".join(f"{field} IS NULL" for field in _PROFILE_FIELDS_1)
    for (users,) in column_chunks(db.execute(f"SELECT user FROM profiles WHERE {bare}")):
        add(_widened(np.rec.fromarrays([users], dtype=[("user", "i8")]), PROFILE_COPY), True)

    # Those of a load that was cut short.
    for blob, texts in db.execute("SELECT copies, texts FROM new_profiles").fetchall():
        old = np.frombuffer(blob, _PROFILE_COPY_1)
        copies = _widened(old, PROFILE_COPY)
        copies["stated"] = sum(
            (old["stated"] >> bit & 1) << PROFILE_FIELDS.index(field)
            for bit, field in enumerate(_PROFILE_FIELDS_1)
        )
        handles, locations = msgpack.decode(texts)
        add(copies, False, handle=handles, location=locations)
    db.execute("DROP TABLE new_profiles")


def _widened(records: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """With the fields that `dtype` adds: NaN where they are floats, else 0."""
    wide = np.zeros(len(records), dtype)
    for name in dtype.names or ():
        if name in (records.dtype.names or ()):
            wide[name] = records[name]
        elif dtype[name].kind == "f":
            wide[name] = np.nan
    return wide
