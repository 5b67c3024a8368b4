"""Finding the records in JSON that is not one clean value a line, or that Python printed. The slow path."""

import ast
import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from warnings import catch_warnings

import msgspec

from geoloc.errors import Refusal
from geoloc.files.streams import Stream

MAX_LINE_BYTES = 80 << 20
"""A line is refused somewhere between 64 and 80 MB, by where in its block it starts."""
TOO_LONG = b"(a line longer than 64 MB)"
"""What stands in a block for such a line."""
MAX_PYTHON_CHARACTERS = 4 << 20
"""Python's parser takes about a hundred times a text's size in memory."""
UNREADABLE = (ValueError, msgspec.DecodeError, RecursionError)

_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda name: None)
_STARTS_AS_JSON = re.compile(rb"""\s*(\{|\[\s*([\[\]{"\d]|\Z)|b?["']\{(\\?"|')|\x1e|\Z)""")
_A_LINE_OF_JSON = re.compile(rb'\n[ \t]*+\{\s*+"\w')
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]\ufeff\x1e]*")
_SCRIPT = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:window\.YTD\.(\w+)\.part\d+|Grailbird\.data\.tweets_\w+)\s*=\s*"
)
_PUBLIC_PARTS = (None, *b"account profile following follower tweet tweets community_tweet".split())
"""Of a personal archive. The others, such as direct messages, must not reach even the rejected lines."""
_COUCHDB_VIEW = re.compile(rb'\{"total_rows":[^\n]{0,500}"rows":\[(?=\r?\n\{")')
_HEAD_BYTES = 1024


def is_json(head: bytes) -> bool:
    """Also where a log's first lines, or the end of a line that was cut, come before it."""
    head = head.removeprefix(codecs.BOM_UTF8)
    return bool(_STARTS_AS_JSON.match(head) or _A_LINE_OF_JSON.search(head))


def unwrapped(stream: Stream) -> Stream:
    """Without the JavaScript around the records of X's personal archive, or the view around CouchDB's."""
    head = stream.peek(_HEAD_BYTES)
    if script := _SCRIPT.match(head):
        stream.read(script.end())
        return stream if script[1] in _PUBLIC_PARTS else Stream([b"[]"])
    if view := _COUCHDB_VIEW.match(head):
        stream.read(view.end())
        return Stream(_rows(stream))
    return stream


def _rows(view: Stream) -> Iterator[bytes]:
    """A view has a row on each line, so without its commas and its closing line it is JSON lines."""
    for line in iter(partial(io.BufferedReader(view).readline, MAX_LINE_BYTES), b""):
        if line.strip() != b"]}":
            yield line.rstrip(b",\r\n") + b"\n" if line.endswith(b"\n") else line


def values(chunks: Iterable[str]) -> Iterator[bytes]:
    """Each record of arrays, or of values run together, as a line of clean JSON, or as it is if broken.

    Half an emoji becomes U+FFFD, and NaN null.
    """
    chunks, text, at, more = iter(chunks), "", 0, True
    while True:
        start = _BETWEEN_RECORDS.match(text, at).end()  # type: ignore[union-attr]
        try:
            value, end = _LENIENT.raw_decode(text, start)
            line = json.dumps(value, ensure_ascii=False)
        except (ValueError, RecursionError):
            if more and len(text) - at < MAX_LINE_BYTES:
                # Doubling keeps the attempts at one long record linear in its length.
                parts, wanted = [text[at:]], max(len(text) - at, 1 << 20)
                while wanted > 0 and (more := (chunk := next(chunks, None)) is not None):
                    parts.append(chunk or "")
                    wanted -= len(parts[-1])
                text, at = "".join(parts), 0
                continue
            if start == len(text) and not more:
                return
            end = _next_record(text, start)
            if end < 0 and more:
                raise Refusal("has a record longer than 64 MB, or a broken one in a long array") from None
            end = len(text) if end < 0 else end
            line = text[start:end].replace("\n", " ")
        yield line.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
        at = end


def _next_record(text: str, start: int) -> int:
    """Where the next line opens an object with the same indentation as the one at `start`, or -1."""
    indent = text[text.rfind("\n", 0, start) + 1 : start]
    return -1 if indent.strip("[\ufeff \t") else text.find(f"\n{indent.lstrip('[')}{{", start)


_UNPRINTED = re.compile(r"=<[\w.]+ object at 0x\w+>")
"""Such as the connection that each of tweepy's objects holds."""


def parsed(text: str) -> Any:
    """The value that JSON or Python's `str` spelled, or else None. Nothing is run."""
    with suppress(*UNREADABLE):
        return msgspec.json.decode(text if '"' in text or "\\" in text else _as_json(text))
    if len(text) < MAX_PYTHON_CHARACTERS:
        with suppress(SyntaxError, MemoryError, TypeError, *UNREADABLE), catch_warnings(action="ignore"):
            return _literal(ast.parse(_UNPRINTED.sub("=None", text.strip()), mode="eval").body)
    return None


def _as_json(text: str) -> str:
    """Of Python's spelling where no string holds a quote or an escape. Python's own parser is far slower."""
    parts = text.split("'")
    between = "'".join(parts[::2]).replace("None", "null").replace("True", "true").replace("False", "false")
    parts[::2] = between.split("'")
    return '"'.join(parts)


def _literal(node: ast.expr | None) -> Any:
    """`User(name="a")` is an object, and a date or any other expression is None."""
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.List(items) | ast.Tuple(items):
            return list(map(_literal, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_literal, keys), map(_literal, values), strict=True))
        case ast.Call(_, [], keywords):
            return {each.arg: _literal(each.value) for each in keywords}
    return None


def rows_of_frame(value: dict[str, Any]) -> list[Any] | None:
    """If it is a whole DataFrame, as `to_json` writes it by columns (its default), by index or split."""
    if value.keys() == {"columns", "index", "data"}:
        with suppress(TypeError):
            return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"]]
    if not value or not all(isinstance(part, dict) and part for part in value.values()):
        return None
    if all(map(str.isdigit, value)):
        return list(value.values())
    if not all(label.isdigit() for column in value.values() for label in column):
        return None
    labels = {label: None for column in value.values() for label in column}
    return [{name: column[label] for name, column in value.items() if label in column} for label in labels]
