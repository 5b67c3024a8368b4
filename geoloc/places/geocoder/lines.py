"""Geocoding a file of one string a line, as a stream and without pandas, which is slow to import."""

import csv
import io
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse, repeat
from pathlib import Path

import msgspec

from geoloc.errors import InputError
from geoloc.files.streams import name_of, open_text
from geoloc.places.geocoder.describing import PLACE_FIELDS
from geoloc.places.geocoder.engine import Geocoder
from geoloc.progress import progress
from geoloc.tables.writing import FORMULA

log = logging.getLogger(__name__)

MAX_LINE_CHARACTERS = 1 << 20
_BLOCK_CHARACTERS = 1 << 22
_ROWS_AT_ONCE = 500
_MAX_REMEMBERED = 1_000_000
_FIELDS = ["text", *PLACE_FIELDS]
_Record = msgspec.defstruct("_Record", _FIELDS, gc=False)
_ENCODER = msgspec.json.Encoder()
_IS_FORMULA = re.compile(FORMULA)


def read_lines(path: Path | None, encoding: str | None = None) -> Iterator[list[str]]:
    """Blocks of the lines of a file, which may be compressed, or of standard input."""
    if path and path.suffix.lower() in (".csv", ".tsv", ".jsonl", ".ndjson", ".json"):
        log.warning(f"Reading each whole line of {path} as a string. If it is a table, give --column.")
    # Each block waits for the next, because the last one is broken off if the file turns out to be damaged.
    lines: list[str] = []
    with open_text(path or "-", encoding) as text:
        while block := text.read(_BLOCK_CHARACTERS):
            if lines:
                yield lines
            lines = (block + text.readline(MAX_LINE_CHARACTERS + 1)).removesuffix("\n").split("\n")
            if max(map(len, lines)) > MAX_LINE_CHARACTERS:
                raise InputError(f"{name_of(path or '-')} has a line of over a million characters.")
    if lines:
        yield lines


def geocode_lines(geocoder: Geocoder, blocks: Iterable[list[str]], format: str) -> Iterator[bytes]:
    """CSV or JSON lines for each block of lines. A string that repeats is geocoded and formatted once."""
    render = _RENDERERS[format]
    header = b"" if format == "jsonl" else ",".join(_FIELDS).encode() + b"\n"
    rendered: dict[str, bytes] = {}
    with progress("Geocoding", unit="strings") as advance:
        for lines in blocks:
            if len(rendered) > _MAX_REMEMBERED:
                rendered.clear()
            new = list(dict.fromkeys(filterfalse(rendered.__contains__, lines)))
            if new:
                columns = [values.tolist() for values in geocoder.locate(new).columns().values()]
                rendered.update(zip(new, render(new, columns), strict=True))
            yield header
            header = b""
            # In small pieces, which stay in the processor's cache.
            for at in range(0, len(lines), _ROWS_AT_ONCE):
                yield b"".join(map(rendered.__getitem__, lines[at : at + _ROWS_AT_ONCE]))
            advance(len(lines))
    yield header


def _json_lines(texts: list[str], columns: list[list[object]]) -> list[bytes]:
    return list(map(bytes.__add__, map(_ENCODER.encode, map(_Record, texts, *columns)), repeat(b"\n")))


def _csv_lines(texts: list[str], columns: list[list[object]]) -> list[bytes]:
    out = io.StringIO()
    safe = ["'" + text if _IS_FORMULA.match(text) else text for text in texts]
    csv.writer(out, lineterminator="\n").writerows(zip(safe, *columns, strict=True))
    return out.getvalue().encode().splitlines(keepends=True)


_RENDERERS = {"csv": _csv_lines, "jsonl": _json_lines}
