"""The public views that version 0.2 made of each fixture. A row changes only with a line in the changelog."""

import json
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from tests.etl.made_up import query

FIXTURES = Path(__file__).parents[2] / "fixtures"
COLUMNS = {
    "users": "user_id, handle, location, followers, following, protected, estimable, bio, time_zone",
    "posts": "post_id, user_id, created_at, text, lat, lon, geo_kind, lang",
    "edges": "source_id, target_id, kind, count",
    "ledger": "lines, loaded, notices, blank, rejected, bad_records",
    "rejected_lines": "line, reason",
}


def views(db):
    return _comparable(
        {view: query(db, f"select {columns} from {view}") for view, columns in COLUMNS.items()}
    )


def _comparable(views):
    """Since then, a display name's hash has got a salt, and a post with neither id nor time another key."""

    def masked(row):
        changed = r"^name-\w+|^content-\w+" if row[2:3] in ([None], (None,)) else r"^name-\w+"
        return [re.sub(changed, "hash", cell) if isinstance(cell, str) else cell for cell in row]

    return views and {view: sorted(map(masked, rows), key=repr) for view, rows in views.items()}


def released_views(options, path):
    """None for a file that the release refused."""
    return _comparable(_snapshots().get(" ".join([*options, path.relative_to(FIXTURES).as_posix()])))


@cache
def _snapshots():
    snapshots = defaultdict(lambda: {view: [] for view in COLUMNS})
    for line in (FIXTURES / "snapshots.jsonl").read_bytes().splitlines():
        command, view, row = json.loads(line)
        snapshots[command][view].append(row)
    return snapshots
