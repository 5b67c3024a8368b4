"""From bytes to shapes, so that a malformed record in a page costs only itself.

A shape that holds records lists them in its `LISTS`: the dotted path and the type of each list's items.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import DecodeError, Raw, ValidationError

from geoloc.files.json_text import values

Shape = TypeVar("Shape")
OnMalformed = Callable[[ValidationError, Raw], object]

decode_keys = msgspec.json.Decoder(dict[str, Raw]).decode
decode_items = msgspec.json.Decoder(list[Raw]).decode
_NULL = Raw(b"null")


@cache
def decoder(shape: Any) -> Callable[[Any], Any]:
    return msgspec.json.Decoder(shape, strict=False).decode  # Some tools write numbers as text.


def first_byte(raw: Any) -> bytes:
    return bytes(memoryview(raw)[:64]).lstrip()[:1]


def decode(body: bytes, shape: type[Shape]) -> Shape:
    """As much of a response as can be read. Raises `msgspec.DecodeError` where that is nothing."""
    try:
        return decode_valid(body, shape)
    except ValidationError:
        raise
    except (DecodeError, UnicodeError, RecursionError):
        try:
            mended = b",".join(values([body.decode(errors="replace")]))
            return decode_valid(b"[%b]" % mended if first_byte(body) == b"[" else mended, shape)
        except RecursionError as error:
            raise DecodeError("nested too deeply") from error


def decode_valid(raw: Any, shape: type[Shape], on_malformed: OnMalformed = lambda *_: None) -> Shape:
    """Of valid JSON, without the items of a page's lists that do not fit their type."""
    whole: Callable[[Any], Shape] = decoder(shape)  # type: ignore[arg-type]
    try:
        return whole(raw)
    except ValidationError:
        if not (lists := _lists_of(shape)):
            raise
    for path, item_shape in lists.items():
        raw = _without_malformed(raw, path.split(".") if path else [], item_shape, on_malformed)
    return whole(raw)


def _lists_of(shape: Any) -> Mapping[str, Any]:
    return {"": get_args(shape)[0]} if get_origin(shape) is list else getattr(shape, "LISTS", {})


def _without_malformed(raw: Any, path: list[str], shape: Any, on_malformed: OnMalformed) -> Any:
    opening = first_byte(raw)
    if path and opening == b"{":
        fields = decode_keys(raw)
        if path[0] in fields:
            fields[path[0]] = _without_malformed(fields[path[0]], path[1:], shape, on_malformed)
        return Raw(msgspec.json.encode({key: value for key, value in fields.items() if value != _NULL}))
    if path or opening != b"[":
        return raw
    good = []
    for item in decode_items(raw):
        try:
            decoder(shape)(item)
            good.append(item)
        except ValidationError as error:
            on_malformed(error, item)
    return Raw(msgspec.json.encode(good))
