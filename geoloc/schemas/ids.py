"""Ids are text. Inside a study each has an int64 key, which any process can work out alone.

A plain decimal below 2^63 is its own key. Any other id gets a negative hash, and its text is kept beside it.
"""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from geoloc.arrays import Ints

UNNAMED_PREFIX = "\0"
"""Starts what stands in for an id that a record lacks. It is hashed like an id, but never stored."""
HANDLE_PREFIX = UNNAMED_PREFIX + "@"

_LIMIT = 1 << 63


def hashed_key(text: str) -> int:
    return (xxh3_64_intdigest(text.encode("utf-8", "replace")) >> 1) - _LIMIT


def key_of(id_: str | int) -> int:
    text = str(id_)
    plain = len(text) < 20 and text.isascii() and text.isdigit() and (text[0] != "0" or text == "0")
    return int(text) if plain and int(text) < _LIMIT else hashed_key(text)


def keys_of(ids: Sequence[str | int]) -> Ints:
    """`key_of` for many ids, and several times faster where all are plain decimals."""
    try:
        joined = ",".join(ids)  # type: ignore[arg-type]
    except TypeError:
        joined = ",".join(map(str, ids))
    # With only digits in it, an id is plain unless it is empty, starts with 0 or overflows.
    raw = joined.encode("utf-8", "replace")
    if ids and raw.translate(None, b"0123456789") == b"," * (len(ids) - 1):
        framed = b",%b," % raw
        if b",," not in framed and b",0" not in framed:
            keys = np.fromstring(raw, np.uint64, sep=",")
            if keys.max() < _LIMIT:
                return keys.view(np.int64)
    known = {id_: key_of(id_) for id_ in set(ids)}
    return np.fromiter(map(known.__getitem__, ids), np.int64, len(ids))


def handle_key(handle: str) -> int:
    """The key that stands for a handle, in any letter case, until it is resolved to an account."""
    return hashed_key(HANDLE_PREFIX + handle.casefold())
