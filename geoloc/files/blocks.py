"""Telling from its first bytes what a file holds, and cutting that into blocks of whole lines or rows.

The cuts depend on the text alone, so a block keeps its number when its file grows.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Literal, NamedTuple

from geoloc.errors import Refusal
from geoloc.files import archives, typed
from geoloc.files.json_text import MAX_LINE_BYTES, TOO_LONG, is_json, unwrapped, values
from geoloc.files.streams import CHUNK_BYTES, Stream, as_utf8, compression_of, describe, inflated

BLOCK_BYTES = 1 << 24
HEAD_BYTES = 1 << 18
"""So much of a text decides how all of it is read."""
ROW_END_BYTES = 1 << 18
"""How far past a block's size the end of a row is looked for, before any line's end will do."""
MAX_ROW_BYTES = 16 << 20
MAX_SKIPPED_BYTES = 1 << 30
"""How far the end of a line of JSON that is too long is looked for."""
MAX_LAYERS = 5
"""Of compression and archives around a text. A .json.bz2 in a .zip in a .tar.gz has four."""
MAX_INNER_FILE_BYTES = 4 << 30
"""Of a zip, workbook or Parquet file that is piped or lies inside another file, and so has to be copied."""
PROBLEM = -1
"""The number of a block that only says what is wrong with its member."""

_ZIP_MARK = b"PK\x03\x04"
_SAVING_IN_R = {
    marks: f'is {what}, so save it as CSV in R: write.csv({reading}, "table.csv")'
    for marks, what, reading in (
        ((b"X\n\0\0\0",), "an R data file", 'readRDS("FILE")'),
        ((b"RDX2\n", b"RDX3\n"), "an R workspace", 'get(load("FILE"))'),
        ((b"$FL2", b"$FL3"), "an SPSS file", 'haven::read_sav("FILE")'),
    )
}
_SLOW_COMPRESSION = ("bz2", "xz")
_CONTROLS = re.compile(rb"[\0-\x08\x0e-\x1a]+")
"""Text has fewer runs of these than it has lines, and other files have many times more."""
_SPANS_LINES = re.compile(
    rb"""\A(\xef\xbb\xbf)?\s*(\[[^\n]*[^\]\s]|\[|\{|\{[^\n]*[\[{,](?=\s*\n\s*["\t ]))[ \t\r]*\n"""
)
# After a quote that follows a letter and comes before a separator, no quoted cell is open.
_CELL_CLOSED = re.compile(rb'"(?<=[^"\\,;\t| \r\n]")(?:"")*(?=[,;\t|\r\n])')
_REST_OF_ROW = re.compile(rb'(?:[^"\n]++|(?<=[,;\t| ])"(?:[^"]++|"(?![,;\t|\r\n])"?)*+"|(?<![,;\t| ])")*+\n')


class Span(NamedTuple):
    """Bytes that a worker reads for itself."""

    path: str
    start: int
    size: int


@dataclass(frozen=True)
class Block:
    member: str
    number: int
    data: bytes | Span = b""
    syntax: Literal["json", "document", "delimited", "arrow", "unopened"] = "json"
    """A `document` is JSON that counts as one line. What is `unopened` is a whole small file."""
    head: bytes = b""
    """The start of the table of which this is a part, so that every block of it is read alike."""
    layers: int = 0
    problem: str | None = None
    refused: bool = False
    """The problem ends the input."""
    encoding: str = ""
    """That which its text was found to have, if not UTF-8."""

    @property
    def size(self) -> int:
        return len(self.data) if isinstance(self.data, bytes) else self.data.size

    def read(self) -> bytes:
        if isinstance(self.data, bytes):
            return self.data
        with Path(self.data.path).open("rb") as file:
            file.seek(self.data.start)
            return file.read(self.data.size)

    def opened(self, encoding: str | None) -> Iterable["Block"]:
        if self.syntax != "unopened":
            return [self]
        return read_blocks(Stream([self.read()]), encoding, self.member, self.layers)


def read_blocks(
    stream: Stream, encoding: str | None, member: str = "", layers: int = 0, *, share: bool = False
) -> Iterator[Block]:
    """Of every text and table inside `stream`. To `share` the work, small files are left unopened."""
    problem, is_table = None, False
    try:
        for block in _blocks(stream, encoding, member, layers, share):
            is_table |= block.member == member and bool(block.head)
            yield block
    except Refusal as refusal:
        yield Block(member, PROBLEM, problem=refusal.problem, refused=True)
    except Exception as error:
        problem = describe(error)
    if problem := stream.damage or problem:
        # The last row of a table that breaks off would pass for a whole one.
        yield Block(member, PROBLEM, problem=problem, refused=is_table)


def _blocks(stream: Stream, encoding: str | None, member: str, layers: int, share: bool) -> Iterator[Block]:
    def of_members(members: archives.Members) -> Iterator[Block]:
        for name, content in archives.named_under(member, members):
            yield from read_blocks(content, encoding, name, layers + 1, share=share)

    if layers > MAX_LAYERS:
        raise Refusal(f"has archives and compression nested more than {MAX_LAYERS} deep")
    head = stream.peek(512)
    is_tar = head[257:262] == b"ustar" and b"\0" in head[:257]
    compression = None if is_tar else compression_of(head)
    small = BLOCK_BYTES * (4 if compression in _SLOW_COMPRESSION else 1)
    if share and _is_within(stream, small):
        yield Block(member, 0, _data(stream, 0, stream.skip(small)), "unopened", layers=layers)
    elif compression:
        yield from read_blocks(inflated(stream, compression), encoding, member, layers + 1, share=share)
    elif is_tar:
        yield from of_members(archives.tar_members(stream))
    elif saving := next((line for mark, line in _SAVING_IN_R.items() if head.startswith(mark)), None):
        yield Block(member, PROBLEM, problem=saving)
    elif typed.STATA_MARK.match(head):
        with _seekable(stream) as file:
            yield from arrow_blocks(typed.stata_parts(file), member)
    elif head.startswith((_ZIP_MARK, typed.OLD_WORKBOOK_MARK, typed.PARQUET_MARK)):
        with _seekable(stream) as file:
            if head.startswith(typed.PARQUET_MARK):
                yield from arrow_blocks(typed.parquet_parts(file), member)
            elif not head.startswith(_ZIP_MARK) or typed.is_workbook(file):
                yield from of_members(typed.sheets(file))
            else:
                yield from of_members(archives.zip_members(file))
    else:
        text = as_utf8(stream, encoding)
        yield from (replace(block, encoding=text.encoding) for block in _text_blocks(unwrapped(text), member))


def _is_within(stream: Stream, size: int) -> bool:
    if stream.file:
        return Path(stream.file.name).stat().st_size <= size
    return len(stream.peek(size + 1)) <= size and not stream.damage


@contextmanager
def _seekable(stream: Stream) -> Iterator[IO[bytes]]:
    """For a format that has its directory at the end."""
    with SpooledTemporaryFile(4 * BLOCK_BYTES) as copy:
        for chunk in () if stream.file else stream.chunks():
            copy.write(chunk)
            if copy.tell() > MAX_INNER_FILE_BYTES:
                raise Refusal(f"is over {MAX_INNER_FILE_BYTES >> 30} GB, and can be read only as a file")
        yield stream.file or copy


def _data(stream: Stream, start: int, parts: list[memoryview]) -> bytes | Span:
    """What was passed since `start`, or where it lies."""
    return Span(stream.file.name, start, stream.position - start) if stream.file else b"".join(parts)


def arrow_blocks(parts: Iterable[tuple[bytes, bytes]], member: str = "") -> Iterator[Block]:
    return (Block(member, number, data, "arrow", head) for number, (data, head) in enumerate(parts))


def _text_blocks(stream: Stream, member: str) -> Iterator[Block]:
    head = stream.peek(HEAD_BYTES)
    if is_json(head):
        yield from _json_blocks(stream, member, head)
        return
    if len(_CONTROLS.findall(head)) > head.count(b"\n") + head.count(b"\r"):
        yield Block(member, PROBLEM, problem="is not JSON or a table")
        return
    if head.count(b"\r") > 2 * head.count(b"\n") and b"\r\n" not in head:  # as Excel on a Mac ends lines
        stream = Stream(chunk.replace(b"\r", b"\n") for chunk in stream.chunks())
        head = stream.peek(HEAD_BYTES)
    if b"\n" not in head:
        stream.unread(b"".join(_rest_of_row(stream)))  # Refuses a first line that has no end.
    elif len(head) == HEAD_BYTES:
        head = head[: head.rfind(b"\n") + 1]
    for number in count():
        if not stream.peek(1):
            return
        start, parts = stream.position, stream.skip(BLOCK_BYTES) + _rest_of_row(stream)
        yield Block(member, number, _data(stream, start, parts), "delimited", head)


def _rest_of_row(stream: Stream) -> list[memoryview]:
    """Perhaps with some more rows, because only a closing quote shows that no cell is open."""
    for size in (ROW_END_BYTES, MAX_ROW_BYTES):
        ahead = stream.peek(size)
        if (end := len(ahead) if len(ahead) < size else row_end(ahead)) is not None:
            return stream.parts(end)
    raise Refusal(f"has a line of over {MAX_ROW_BYTES >> 20} million characters")


def row_end(text: bytes) -> int | None:
    """Just past some early line feed that ends a row, in text that may start inside a quoted cell."""
    closed = _CELL_CLOSED.search(text)
    if closed and (rest := _REST_OF_ROW.match(text, closed.end())):
        return rest.end()
    return text.find(b"\n") + 1 or None


def _json_blocks(stream: Stream, member: str, head: bytes) -> Iterator[Block]:
    if _SPANS_LINES.match(head) or head.lstrip(codecs.BOM_UTF8).lstrip().startswith(b"["):
        head = stream.peek(MAX_LINE_BYTES)
        spans_lines, is_whole = _SPANS_LINES.match(head), len(head) < MAX_LINE_BYTES
        if spans_lines and is_whole:
            yield Block(member, 0, head, "document")
            return
        if spans_lines or not (is_whole or b"\n" in head):  # Too large for one line, so each record gets one.
            text = codecs.iterdecode(stream.chunks(), "utf-8", "replace")
            stream = Stream(value + b"\n" for value in values(text))
    del head
    for number in count():
        if not stream.peek(1):
            return
        start, parts = stream.position, stream.skip(BLOCK_BYTES - 1)
        length = 0  # Of the rest of the last line.
        while length < MAX_SKIPPED_BYTES and (ahead := stream.peek(CHUNK_BYTES)):
            rest = stream.parts(ahead.find(b"\n") + 1 or CHUNK_BYTES)
            length += sum(map(len, rest))
            parts += rest if length < MAX_LINE_BYTES - BLOCK_BYTES else []
            if b"\n" in ahead:
                break
        if length < MAX_LINE_BYTES - BLOCK_BYTES:
            yield Block(member, number, _data(stream, start, parts))
        else:
            data = Span(stream.file.name, start, BLOCK_BYTES - 1) if stream.file else b"".join(parts)
            sound, line_feed, _ = Block(member, number, data).read().rpartition(b"\n")
            yield Block(member, number, sound + line_feed + TOO_LONG + b"\n")
        if length >= MAX_SKIPPED_BYTES:
            raise Refusal(f"has a line longer than {MAX_SKIPPED_BYTES >> 30} GB, so no more of it was read")
