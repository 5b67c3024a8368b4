"""Bytes through compression and encodings."""

import codecs
import io
import re
import sys
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal, cast

from isal import isal_zlib
from xopen import xopen

from geoloc.errors import InputError, Refusal, UsageError

CHUNK_BYTES = 1 << 18

Compression = Literal["gz", "bz2", "xz", "zst"]
_MAGIC: dict[bytes, Compression] = {
    b"\x1f\x8b": "gz",
    b"BZh": "bz2",
    b"\xfd7zXZ\x00": "xz",
    b"\x28\xb5\x2f\xfd": "zst",
    b"\x50\x2a\x4d\x18": "zst",  # As pzstd starts it.
}
_GZIP_WINDOW_BITS = 31
_BYTES_THAT_SHOW_ENCODING = 1 << 22
_HALVED_EMOJI = re.compile(rb"\xed[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf][\x80-\xbf]")
"""R writes each of an emoji's two surrogates as if it were a character."""


class Stream(io.RawIOBase):
    """Chunks of bytes as a file. Where they break off it simply ends, and `damage` says why."""

    def __init__(self, chunks: Iterable[bytes], file: IO[bytes] | None = None) -> None:
        """`file` is a regular one that holds these very bytes."""
        self._chunks, self._waiting = iter(chunks), memoryview(b"")
        self._put_back: list[memoryview] = []
        self.file, self.position = file, 0
        self.damage: str | None = None
        self.encoding = ""
        """That from which these bytes were turned into UTF-8, if it had to be found out."""

    def readable(self) -> bool:
        return True

    def read1(self, size: int) -> memoryview:
        try:
            while not self._waiting:
                self._waiting = self._put_back.pop() if self._put_back else memoryview(next(self._chunks))
        except StopIteration:
            pass
        except Exception as error:
            self.damage, self._chunks = describe(error), iter(())
        part, self._waiting = self._waiting[:size], self._waiting[size:]
        self.position += len(part)
        return part

    def parts(self, size: int) -> list[memoryview]:
        """So many bytes, not yet joined."""
        parts = []
        while size > 0 and (part := self.read1(size)):
            parts.append(part)
            size -= len(part)
        return parts

    def skip(self, size: int) -> list[memoryview]:
        """As `parts`, but those of a `file` are left unread."""
        if not self.file:
            return self.parts(size)
        self.position = self.file.seek(min(self.position + size, self.file.seek(0, io.SEEK_END)))
        self._chunks, self._waiting, self._put_back = _chunks_of(self.file), memoryview(b""), []
        return []

    def read(self, size: int = -1) -> bytes:
        return b"".join(self.parts(size if size >= 0 else sys.maxsize))

    def readinto(self, buffer: Any) -> int:
        part = self.read1(len(buffer))
        buffer[: len(part)] = part
        return len(part)

    def chunks(self) -> Iterator[bytes]:
        return iter(partial(self.read, CHUNK_BYTES), b"")

    def unread(self, data: bytes) -> None:
        self._put_back.append(self._waiting)
        self._waiting = memoryview(data)
        self.position -= len(data)

    def peek(self, size: int) -> bytes:
        head = self.read(size)
        self.unread(head)
        return head


def _chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, CHUNK_BYTES), b"")


def describe(error: Exception) -> str:
    """What a decompressor's or an archive's failure says of the file. Other failures are raised again."""
    if isinstance(error, Refusal | MemoryError) or (isinstance(error, OSError) and error.errno):
        raise error
    cut = isinstance(error, EOFError | tarfile.ReadError)
    return "is truncated" if cut else f"is damaged or in an unsupported form ({error})"


def compression_of(head: bytes) -> Compression | None:
    return next((kind for magic, kind in _MAGIC.items() if head.startswith(magic)), None)


def inflated(stream: Stream, compression: Compression) -> Stream:
    return Stream(_gunzip(stream) if compression == "gz" else _inflate(stream, compression))


def _inflate(stream: Stream, compression: Compression) -> Iterator[bytes]:
    with xopen(cast(IO[bytes], stream), "rb", format=compression, threads=0) as file:
        # read1, because a decompressor that fails in a longer read drops what it had already inflated.
        yield from iter(partial(cast(Any, file).read1, CHUNK_BYTES), b"")


def _gunzip(stream: Stream) -> Iterator[bytes]:
    """To the last byte that can be had. A gzip file object drops the end of a file that is cut short."""
    while stream.peek(1).strip(b"\0"):
        inflater = isal_zlib.decompressobj(_GZIP_WINDOW_BITS)
        while not inflater.eof:
            packed = inflater.unconsumed_tail or stream.read1(CHUNK_BYTES // 8)
            chunk = inflater.decompress(packed, 4 * CHUNK_BYTES)
            if not (packed or chunk):
                raise EOFError
            yield chunk
        stream.unread(inflater.unused_data)


def check_encoding(encoding: str | None) -> str | None:
    """Its standard name."""
    try:
        "".encode(encoding or "utf-8")  # Unlike a look-up, this refuses codecs such as base64.
        return encoding and codecs.lookup(encoding).name
    except (LookupError, UnicodeError):
        raise UsageError(f"There is no text encoding '{encoding}': try one such as cp1252.") from None


def as_utf8(stream: Stream, encoding: str | None = None) -> Stream:
    """The text in UTF-8. Without `encoding`, its start shows which it has."""
    if stream.peek(3) == codecs.BOM_UTF8:
        return stream
    codec = check_encoding(encoding) or _encoding_of(stream.peek(_BYTES_THAT_SHOW_ENCODING))
    if codec == "utf-8" and not encoding:
        return stream

    def chunks() -> Iterator[bytes]:
        errors = "strict" if encoding and not codec.startswith("utf-8") else "replace"
        try:
            for text in codecs.iterdecode(stream.chunks(), codec, errors):
                yield text.encode(errors="replace")
        except UnicodeError as error:
            raise Refusal(f"is not {encoding} text, which --encoding says that it is") from error

    decoded = Stream(chunks())
    decoded.encoding = "" if encoding else codec
    return decoded


def _encoding_of(start: bytes) -> str:
    """chardet cannot be asked about all: for one cut character, it takes megabytes of UTF-8 for MacRoman."""
    if b"\0" not in start[:4] and mended_utf8(start) is not None:  # UTF-16 may pass for UTF-8 with NULs.
        return "utf-8"
    import chardet

    found = chardet.detect(start, prefer_superset=True, max_bytes=len(start))
    return check_encoding(found["encoding"]) or "utf-8"


def mended_utf8(data: bytes) -> str | None:
    """None if it is in another encoding. In UTF-8, a few damaged characters stand among many sound ones."""
    with suppress(UnicodeDecodeError):
        return codecs.getincrementaldecoder("utf-8")().decode(data)  # It may end inside a character.
    import ftfy.bad_codecs  # noqa: F401

    text = _HALVED_EMOJI.sub(lambda halves: halves[0].decode("utf-8-variants").encode(), data).decode(
        errors="replace"
    )
    foreign = [line for line in text.split("\n") if not line.isascii()]
    return None if 2 * sum("\ufffd" in line for line in foreign) > len(foreign) else text


def name_of(path: str | Path) -> str:
    """What to call a file in a message."""
    return "Standard input" if str(path) == "-" else str(path)


@contextmanager
def open_file(path: str | Path) -> Iterator[Stream]:
    """Its bytes as they are; "-" is standard input."""
    try:
        opened = nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read {name_of(path)}: {str(error.strerror).lower()}.") from error
    with opened as file:
        is_regular = str(path) != "-" and Path(path).is_file()
        yield Stream(_chunks_of(file), file if is_regular else None)


@contextmanager
def open_bytes(path: str | Path) -> Iterator[Stream]:
    """What a file holds, inflated if need be. Damage ends in an `InputError`."""
    with open_file(path) as stream:
        if compression := compression_of(stream.peek(8)):
            stream = inflated(stream, compression)
        try:
            yield stream
        except Refusal as refusal:
            raise InputError(refusal.about(name_of(path))) from refusal
        except InputError:
            if not stream.damage:  # Otherwise that is the cause.
                raise
        if stream.damage:
            raise InputError(f"{name_of(path)} {stream.damage}.")


@contextmanager
def open_text(path: str | Path, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
    """As `open_bytes`, decoded, with every line ending in a line feed."""
    with open_bytes(path) as stream:
        try:
            yield io.TextIOWrapper(io.BufferedReader(as_utf8(stream, encoding), CHUNK_BYTES), "utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{name_of(path)} is not UTF-8 text: save it as UTF-8.") from error
