"""Writing the tables that ship in geoloc/places/data."""

import gzip
from collections.abc import Iterable

from geoloc.places.sources import DATA


def write_rows(name: str, rows: Iterable[Iterable[object]]) -> None:
    """Write tab-separated rows. The same rows give the same bytes."""
    text = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    (DATA / name).write_bytes(gzip.compress(text.encode(), mtime=0))
