"""Telling JSON that is really a table, with a row in each record, from a platform's own JSON."""

import re
from contextlib import suppress
from itertools import islice

import msgspec
import numpy as np

from geoloc.errors import Refusal
from geoloc.etl.batch import Batch
from geoloc.etl.filters import Filters
from geoloc.etl.formats.lines import LineReader
from geoloc.etl.tables.fields import Reading, names_of
from geoloc.etl.tables.layouts import PLAIN, layout_of
from geoloc.files.blocks import Block
from geoloc.files.json_text import UNREADABLE, values
from geoloc.study.erased import Erased
from geoloc.tables.columns import keys_in, plain_names

_A_PAGE = re.compile(rb'\{\s*"(geoloc"\s*:|data"\s*:\s*\[\s*\{)')
"""A crawl's envelope, of whatever version, or a page of X's API: the commonest dumps, and slow to try."""
_FEATURES = re.compile(
    rb'^[^{]*\{[^{]*"(type"\s*:\s*"Feature(Collection)?"|features"\s*:\s*\[\s*\{\s*"(type|geometry))'
)
"""GeoJSON."""
_BYTES_OF_A_START = 1000
_RECORDS_TRIED = 20
_BYTES_TRIED = 1 << 18

_NAMES = names_of("posts", "edge")
_ANY, _TEXT = keys_in(*_NAMES.values()), keys_in(_NAMES["text"])
_AUTHOR = keys_in(_NAMES["user_id"], _NAMES["handle"], plain_names("unsure")["author"])
# No platform has these beside a post's text.
_ONLY_IN_TABLES = keys_in(_NAMES["location"], _NAMES["lat"], _NAMES["handle"], ["user"])


def is_table(block: Block, data: bytes, reading: Reading) -> bool:
    """JSON is judged by the block's first records."""
    if block.head or reading.option not in (None, "dump") or _A_PAGE.match(data):
        return bool(block.head) or reading.option not in (None, "dump")
    if _FEATURES.search(data, 0, _BYTES_OF_A_START):
        return True
    named = False
    with suppress(*UNREADABLE, Refusal):  # The last of them is likely to be cut.
        for line in islice(values([data[:_BYTES_TRIED].decode(errors="replace")]), _RECORDS_TRIED):
            if not isinstance(record := msgspec.json.decode(line), dict):
                continue
            plain = keys_in(name for name, value in record.items() if not isinstance(value, dict | list))
            inner = (
                f"{name}.{part}"
                for name, value in record.items()
                if isinstance(value, dict)
                for part in value
            )
            layout = layout_of([*record, *inner])
            has_flat_layout = layout is not PLAIN and not layout.is_platform_json
            if has_flat_layout or (plain & _TEXT and plain & _AUTHOR and plain & _ONLY_IN_TABLES):
                return True
            reader = LineReader(trial_batch())
            reader.read(line, is_document=True)
            if reader.tally.usable:
                return False
            named |= bool(reading.fields) or len(_ANY & keys_in(record)) > 1
    return named


def trial_batch() -> Batch:
    """For finding out what records or rows would give."""
    return Batch(Filters(), Erased(b"", np.empty(0, np.int64), np.empty(0, np.int64)))
