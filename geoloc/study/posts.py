"""The posts that some inputs gave, as rows for `locate`."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from geoloc.arrays import Ints
from geoloc.study.columns import AMONG, BETWEEN, as_list, integers, joined_chunks, read_array
from geoloc.study.facts import NO_TIME
from geoloc.study.file import Study
from geoloc.study.ids import MADE_UP_PREFIX, NOBODY

COLUMNS = ("post_id", "user_id", "created_at", "text", "lang")
"""Those of the `posts` view, but for the geotag: no output holds anybody's coordinates."""
_TEXT = pa.large_string()
_NULL = b"\xfe"
"""Another byte that UTF-8 never has."""


def all_come_from(study: Study, inputs: Sequence[int]) -> bool:
    """Whether no input but these has given the study a post."""
    return not study.value(f"SELECT 1 FROM post_facts WHERE input NOT {AMONG}", as_list(inputs))


def post_keys(study: Study) -> Ints:
    return read_array(study.connection.execute("SELECT post FROM post_facts"), "i8")["post"]


def post_rows(study: Study, only: Ints | None = None) -> Iterator[tuple[pd.DataFrame, Ints]]:
    """In the order of loading, with their authors' keys: all the posts, or `only` those with these keys."""
    columns = ["post", f"ifnull(user, {NOBODY})", f"ifnull(created_at, {NO_TIME})"]
    columns += [f"ifnull({name}, x'{_NULL.hex()}')" for name in ("name", "text", "lang")]
    for chunk in joined_chunks(study.connection, "post_facts", *columns):
        (keys, users, times), (names, text, lang) = map(integers, chunk[:3]), map(_texts, chunk[3:])
        post_ids = pc.coalesce(names, pa.array(keys).cast(_TEXT))
        if (is_made_up := (keys < 0) & np.array(names.is_null())).any():
            made_up = [f"{MADE_UP_PREFIX}{key:x}" for key in keys[is_made_up].view(np.uint64).tolist()]
            post_ids = pc.replace_with_mask(post_ids, is_made_up, pa.array(made_up, _TEXT))
        user_ids = pa.array(users if users.min() >= 0 else study.user_ids(users)).cast(_TEXT)
        spelled = pa.array(times, pa.timestamp("s"), mask=times == NO_TIME).cast(_TEXT)
        created_at = pc.binary_replace_slice(pc.ascii_rpad(spelled, 20, "Z"), 10, 11, "T")  # As ISO 8601.
        rows = pa.table([post_ids, user_ids, created_at, text, lang], COLUMNS)
        wanted = np.full(len(keys), True) if only is None else np.isin(keys, only)
        if wanted.any():
            yield rows.filter(wanted).to_pandas(), users[wanted]


def _texts(joined: bytes | None) -> pa.Array:
    """Without a Python object for each, which would take most of the time."""
    data = (joined or b"") + BETWEEN
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == BETWEEN[0])
    starts = np.append(0, ends - np.arange(len(ends)))
    buffers = [None, pa.py_buffer(starts), pa.py_buffer(data.replace(BETWEEN, b""))]
    cells = pa.Array.from_buffers(pa.large_binary(), len(ends), buffers)
    return pc.if_else(pc.equal(cells, _NULL), None, cells).view(_TEXT)
