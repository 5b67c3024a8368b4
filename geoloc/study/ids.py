"""Ids are text. Inside a study each has an int64 key, which any process can work out alone.

A plain decimal below 2^63 is its own key. Any other id gets a negative hash, and its text is kept beside it.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from math import isnan
from typing import cast

import numpy as np
from xxhash import xxh3_64_intdigest

from geoloc.arrays import Ints

UNNAMED_PREFIX = "\0"
"""Starts what stands in for an id that a record lacks. It is hashed like an id, but never stored."""
HANDLE_PREFIX = UNNAMED_PREFIX + "@"
MADE_UP_PREFIX = "content-"
"""The views spell the id of a post that had none as this and its key in hexadecimal."""
NOBODY = -1
"""In place of an account's key."""
HANDLE = r"(\w+(?:(?:[.-]\w+)*@\w+(?:[.-]\w+)+|(?:[.-]\w+)*\.bsky\.social)?)"
"""What follows the sign in @name, Mastodon's @name@host or Bluesky's @name.bsky.social."""

_LIMIT = 1 << 63
_POWERS_OF_TEN = 10 ** np.arange(19, dtype=np.uint64)


def hashed_key(text: str) -> int:
    return (xxh3_64_intdigest(text.encode("utf-8", "replace")) >> 1) - _LIMIT


def key_of(id_: str | int) -> int:
    text = str(id_)
    plain = len(text) < 20 and text.isascii() and text.isdigit() and (text[0] != "0" or text == "0")
    return int(text) if plain and int(text) < _LIMIT else hashed_key(text)


def keys_of(ids: Sequence[str | int]) -> Ints:
    """`key_of` for many ids, several times faster."""
    with suppress(TypeError):  # Some are numbers.
        if (plain := _plain_keys(cast(Sequence[str], ids))) is not None:
            return plain
    texts = list(map(str, ids))
    digits = np.frombuffer(bytes(map(str.isdigit, texts)), bool)
    numbers, keys = list(compress(texts, digits.tolist())), np.empty(len(texts), np.int64)
    keys[digits] = list(map(key_of, numbers)) if (plain := _plain_keys(numbers)) is None else plain
    keys[~digits] = list(map(hashed_key, compress(texts, (~digits).tolist())))
    return keys


def _plain_keys(texts: Sequence[str]) -> Ints | None:
    """If each is its own key."""
    joined = " ".join(texts).encode(errors="replace")
    if joined.translate(None, b"0123456789") != b" " * (len(texts) - 1):
        return None
    # A number that overflows is read as the greatest there is, and a leading zero shows in the length.
    keys = np.fromstring(joined, np.uint64, sep=" ")
    length = np.searchsorted(_POWERS_OF_TEN, keys, "right").sum() + len(keys) - 1
    is_plain = len(keys) == len(texts) and length == len(joined) and keys.max() < _LIMIT
    return keys.view(np.int64) if is_plain else None


def unnamed_id(user: str | None, time: float, lat: float, lon: float, text: str | None) -> str:
    """Of a post that has none. Equal posts of one second are copies of one. NaN is for what is missing."""
    return f"{UNNAMED_PREFIX}{user}\0{'' if isnan(time) else int(time)}\0{lat}\0{lon}\0{text or np.nan}"


def handle_id(handle: str) -> str:
    return HANDLE_PREFIX + handle.casefold()


def handle_key(handle: str) -> int:
    """The key that stands for a handle, in any letter case, until it is resolved to an account."""
    return hashed_key(handle_id(handle))
