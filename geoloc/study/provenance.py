"""What a report reads about how a study came to be. Nothing here returns a file's name."""

import json
from collections import Counter
from typing import Any, NamedTuple

from geoloc.arrays import Ints
from geoloc.study.columns import read_array
from geoloc.study.file import Study

_LINE_COUNTS = ("lines", "blank", "notices", "rejected", "loaded", "bad_records")


class Run(NamedTuple):
    time: str
    seed: int | None
    parameters: dict[str, Any]
    versions: dict[str, str]


def last_run(study: Study, command: str) -> Run | None:
    query = "SELECT time, seed, parameters, versions FROM runs WHERE command = ? ORDER BY run DESC"
    row = study.connection.execute(query, (command,)).fetchone()
    return Run(row[0], row[1], json.loads(row[2]), json.loads(row[3])) if row else None


def input_hashes(study: Study) -> list[tuple[str, int | None, str | None]]:
    """How each input was read, its size in bytes and its hash, in the order of loading."""
    return study.connection.execute("SELECT option, bytes, hash FROM inputs ORDER BY input").fetchall()


def table_options(study: Study) -> dict[str, list[str]]:
    """Every `--field` and `--encoding` that an input was read with."""
    rows = study.connection.execute("SELECT DISTINCT reading FROM inputs WHERE json_valid(reading)")
    readings = [json.loads(text) for (text,) in rows]
    return {
        "field": sorted({f"{name}={column}" for fields, *_ in readings for name, column in fields}),
        "encoding": sorted({reading[1] for reading in readings} - {None}),
    }


def authors(study: Study) -> Ints:
    """The keys of the users who wrote a post, with or without text."""
    return read_array(study.connection.execute("SELECT DISTINCT user FROM post_facts"), "i8")["user"]


def line_counts(study: Study) -> dict[str, float]:
    """The ledger's columns, summed over all inputs."""
    query = f"SELECT {', '.join(f'total({name})' for name in _LINE_COUNTS)} FROM ledger"
    return dict(zip(_LINE_COUNTS, study.connection.execute(query).fetchone(), strict=True))


def rejections_by_reason(study: Study) -> Counter[str]:
    reasons: Counter[str] = Counter()
    for reason, lines in study.connection.execute("SELECT reason, count(*) FROM rejections GROUP BY 1"):
        reasons[reason.partition(":")[0]] += lines  # what follows a colon may quote the line
    return reasons


def record_details(study: Study) -> Counter[str]:
    """What else was counted while loading, such as the posts that a filter left out."""
    return Counter(dict(study.connection.execute("SELECT detail, sum(count) FROM ledger_details GROUP BY 1")))


def most_local_words(study: Study, min_users: int, limit: int) -> list[tuple[str, int, int, float, float]]:
    """Each word, the GeoNames id of its centre, its users, and its C and alpha."""
    query = "SELECT word, geonames_id, users, c, alpha FROM local_words WHERE users >= ? ORDER BY score DESC"
    return study.connection.execute(query, (min_users,)).fetchmany(limit)
