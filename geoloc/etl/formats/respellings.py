"""Known records as other tools wrap or respell them.

All this is tried only on a record that the format of the one before it could not read.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec import Raw, json

from geoloc.etl.formats import x_web
from geoloc.files.json_text import parsed, rows_of_frame
from geoloc.records.decoding import decode_items, decode_keys, first_byte

Fields = Mapping[str, Raw]
Records = Sequence[bytes | Raw]

_WRAPPERS = ("_mastopy_data", "_source", "_json", "doc", "json")
"""The keys under which Mastodon.py, Elasticsearch, tweepy, CouchDB and Couchbase keep a record."""
_INCLUDES = {"users", "tweets", "places", "media", "polls"}
# Neither can match inside a JSON string, where the quotes would be escaped.
_MONGO_NUMBER = re.compile(rb'\{\s*"\$number(?:Long|Int|Double)"\s*:\s*"(?:(-?\d[\d.eE+-]*)|[^"]*)"\s*\}')
_MONGO_DATE = re.compile(rb'\{\s*"\$date"\s*:\s*("[^"]*"|-?\d+)\s*\}')
_PYTHON_REPR = re.compile(rb"""\s*(\[?\{u?'|b?'\{)""")
_AFTER_UNDERSCORE = re.compile(r"(?<=[a-z])_([a-z])")
_LAST_EXACT_FLOAT = 2**53
_MILLISECONDS_FROM = 1e11
"""As seconds this would be in the year 5138, and as milliseconds it is in 1973."""


def from_python(line: bytes) -> bytes | None:
    """The JSON of a line that was written with `str` instead of `json.dumps`."""
    if not _PYTHON_REPR.match(line):
        return None
    if (value := parsed(line.decode())) is not None:
        with suppress(TypeError, OverflowError):
            return value if isinstance(value, bytes) else json.encode(value)
    raise ValueError("a Python object that is broken or too long")


def inner_records(raw: bytes, fields: Fields) -> Records | None:
    """The records that this one wraps or respells, or None if it is to be read as it is."""
    for unwrap in _UNWRAPPERS:
        if (records := unwrap(raw, fields)) is not None:
            return records
    return None


def _from_mongodb(raw: bytes, fields: Fields) -> Records | None:
    if b'"$number' not in raw and b'"$date' not in raw:
        return None
    plain = _MONGO_DATE.sub(rb"\1", _MONGO_NUMBER.sub(lambda number: number[1] or b"null", raw))
    return None if plain == raw else [plain]


def _from_wrapper(raw: bytes, fields: Fields) -> Records | None:
    if "rows" in fields and "total_rows" in fields:
        return decode_items(fields["rows"])
    for key in _WRAPPERS:
        if key in fields and first_byte(fields[key]) in (b"{", b"["):
            return [fields[key]]
    return None


def _from_data_frame(raw: bytes, fields: Fields) -> Records | None:
    if fields.keys() != {"columns", "index", "data"} and any(
        first_byte(each) != b"{" for each in fields.values()
    ):
        return None
    rows = rows_of_frame(json.decode(raw))
    return rows and list(map(json.encode, rows))


def _from_web_api(raw: bytes, fields: Fields) -> Records | None:
    if not fields.keys() & {"data", "legacy", "rest_id", "entryId"}:
        return None
    if b'"rest_id"' not in raw and b'"legacy"' not in raw:
        return None
    return list(map(json.encode, x_web.v1_records(json.decode(raw)))) or None


def _from_data(raw: bytes, fields: Fields) -> Records | None:
    """Unlike a post or a user of v2, a post of v1.1 or a compliance event under `data` is a whole record."""
    if (data := fields.get("data")) is None:
        return None
    if first_byte(data) == b"{":
        keys = decode_keys(data)
        return [data] if "user" in keys or "id" not in keys else None
    items = decode_items(data) if first_byte(data) == b"[" else []
    return items if items and first_byte(items[0]) == b"{" and "user" in decode_keys(items[0]) else None


def _from_includes(raw: bytes, fields: Fields) -> Records | None:
    """academictwitteR stores a page's includes alone, where they would pass for a list of v1.1's users."""
    if "users" in fields and fields.keys() <= _INCLUDES and b'"username"' in raw:
        return [b'{"data":[],"includes":%b}' % raw]
    return None


def _from_snake_case(raw: bytes, fields: Fields) -> Records | None:
    """As Bluesky's Python SDK dumps its models."""
    if "indexed_at" not in fields and b'"py_type"' not in raw:
        return None
    value = json.decode(raw)
    camel = _camel_case(value)
    return None if camel == value else [json.encode(camel)]


def _camel_case(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_camel_case, value))
    if isinstance(value, dict):
        return {_camel_key(key): _camel_case(part) for key, part in value.items()}
    return value


def _camel_key(key: str) -> str:
    return key if key == "time_us" else _AFTER_UNDERSCORE.sub(lambda letter: letter[1].upper(), key)


_UNWRAPPERS: Sequence[Callable[[bytes, Fields], Records | None]] = (
    _from_mongodb,
    _from_wrapper,
    _from_data_frame,
    _from_web_api,
    _from_data,
    _from_includes,
    _from_snake_case,
)


def with_usual_types(raw: bytes | Raw) -> bytes:
    """A record that has been through a data frame of pandas or R, as its platform would have written it."""
    return json.encode(_usual(json.decode(raw)))


def _usual(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_usual, value))
    if not isinstance(value, dict):
        return value
    fields = {}
    for key, given in value.items():
        if type(given) not in (int, float):
            part = _usual(given)
        elif key.endswith("_at"):
            part = _iso_time(given)
        elif key.endswith("_str") and value.get(key.removesuffix("_str")) is not None:
            continue  # pandas reads digits in quotes through a float, which rounds them.
        elif key.endswith(("id", "_str")):
            part = str(int(given)) if isinstance(given, int) or abs(given) < _LAST_EXACT_FLOAT else None
        else:
            part = given
        # R writes {} for a missing list, and both write a missing point as two nulls.
        if part != {} and not (key in ("coordinates", "bbox") and isinstance(part, list) and None in part):
            fields[key] = part
    return fields


def _iso_time(number: float) -> str | None:
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(
            number / 1000 if number > _MILLISECONDS_FROM else number, UTC
        ).isoformat()
    return None
