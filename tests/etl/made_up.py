"""Made-up records, and ways to look at a study."""

import json
import sqlite3
from contextlib import closing

import geoloc

PUBLIC = ["users", "posts", "edges", "homes", "dropped_users", "profile_places", "place_errors", "contacts"]
CHICAGO, DENVER = (41.88, -87.63), (39.74, -104.99)


def user(id_, **fields):
    return {"id_str": str(id_), "screen_name": f"u{id_}", "location": None, "protected": False, **fields}


def tweet(id_, author=7, text="hello", at=None, mentions=(), year=2020, **fields):
    return {
        "id_str": str(id_),
        "created_at": f"Tue Sep 01 12:34:56 +0000 {year}",
        "text": text,
        "user": author if isinstance(author, dict) else user(author),
        "entities": {"user_mentions": [{"id_str": str(each)} for each in mentions]},
        "coordinates": at and {"type": "Point", "coordinates": at[::-1]},
        **fields,
    }


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def tweets(count, first=1):
    return lines(
        *(tweet(id_, id_ % 7 + 1, f"post {id_ * 7919 % 10007}") for id_ in range(first, first + count))
    )


def query(db, sql):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(sql).fetchall()


def tables(db, names=PUBLIC):
    return {name: sorted(query(db, f"select * from {name}"), key=repr) for name in names}


class Study:
    """A study in a folder, to which each call adds a file."""

    def __init__(self, folder, name="study"):
        self.folder, self.db, self._files = folder, folder / f"{name}.db", 0

    def load(self, *records, **options):
        """Records, or a file's bytes. Returns the file's row of the ledger."""
        self._files += 1
        path = self.folder / f"{self.db.stem}-{self._files}.jsonl"
        path.write_bytes(records[0] if isinstance(records[0], bytes) else lines(*records))
        self.ledger = geoloc.load(path, db=self.db, **options)
        return self.ledger.iloc[0]

    def __call__(self, sql):
        return query(self.db, sql)

    def count(self, table):
        return self(f"select count(*) from {table}")[0][0]

    @property
    def edges(self):
        return sorted(self("select source_id, target_id, kind, count from edges"))
