"""The files inside a tar or a zip."""

import os
import re
import tarfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, Self, cast

from geoloc.files.streams import CHUNK_BYTES, Stream

Members = Iterator[tuple[str, Stream]]

_NO_DATA = re.compile(
    r"(^|/)(__MACOSX(/|$)|\.[^./]|~\$|assets/js/)|\.(jpe?g|png|gif|svg|ico|mp4|woff2?|ttf|eot|css)$"
)


def printable(path: str | os.PathLike[str]) -> str:
    """A path as text that SQLite accepts, whatever bytes its name holds."""
    return os.fsencode(path).decode(errors="backslashreplace")


def holds_no_data(name: str) -> bool:
    """In a folder or an archive: hidden files, and the pictures and scripts of X's personal archive."""
    return bool(_NO_DATA.search(name))


def named_under(archive: str, members: Members) -> Members:
    """The files of data. Where a name is repeated, each gets a name of its own."""
    seen: Counter[str] = Counter()
    for name, stream in members:
        if not holds_no_data(name):
            seen[name] += 1
            repeat = f" ({seen[name]})" if seen[name] > 1 else ""
            yield f"{archive}/{printable(name)}{repeat}".lstrip("/"), stream


class _StrictTarInfo(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        """tarfile takes a cut or garbled header for the end of the archive."""
        try:
            return super().fromtarfile(archive)
        except (tarfile.EmptyHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise EOFError from error
        except tarfile.InvalidHeaderError as error:  # type: ignore[attr-defined]
            raise ValueError(error) from error


def tar_members(stream: Stream) -> Members:
    with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|", tarinfo=_StrictTarInfo) as archive:
        for entry in archive:
            if entry.isfile():
                # Straight from the archive: extractfile gives nothing of a read that a truncation cuts short.
                yield entry.name, Stream(_exactly(archive.fileobj, entry.size))


def _exactly(file: Any, size: int) -> Iterator[bytes]:
    while size:
        if not (chunk := file.read(min(size, CHUNK_BYTES))):
            raise EOFError
        size -= len(chunk)
        yield chunk


def zip_members(file: IO[bytes]) -> Members:
    """A member that cannot even be opened, being encrypted, say, counts as damaged and costs only itself."""

    def chunks(entry: zipfile.ZipInfo) -> Iterator[bytes]:
        with archive.open(entry) as member:
            yield from iter(partial(member.read, CHUNK_BYTES), b"")

    if not zipfile.is_zipfile(file):  # It starts as a zip does, and lacks the directory at the end.
        raise EOFError
    with zipfile.ZipFile(file) as archive:
        for entry in archive.infolist():
            if not entry.is_dir():
                yield entry.filename, Stream(chunks(entry))
