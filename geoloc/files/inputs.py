"""Finding the inputs that were named."""

import errno
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import file_digest, sha256
from pathlib import Path, PurePosixPath
from stat import S_ISREG
from typing import TYPE_CHECKING

from geoloc.errors import InputError
from geoloc.files.archives import holds_no_data, printable, zip_members
from geoloc.files.blocks import Block, arrow_blocks, read_blocks
from geoloc.files.json_text import MAX_LINE_BYTES
from geoloc.files.streams import open_file
from geoloc.files.typed import frame_parts
from geoloc.schemas.envelope import RAW_FOLDER

if TYPE_CHECKING:
    import pandas as pd

_CRAWL_MARK = "frontier.db"


@dataclass(frozen=True, eq=False)
class Input:
    """A file, a pipe or a DataFrame."""

    content: "Path | pd.DataFrame"
    argument: object = None
    """What the user named, which for a file in a folder is the folder."""
    size: int | None = None
    """Of a file. None for a pipe, which can be read only once."""
    changed_ns: int | None = None

    @property
    def name(self) -> str:
        if not isinstance(self.content, Path):
            return "a DataFrame"
        return "standard input" if str(self.content) == "-" else printable(self.content)

    @property
    def file(self) -> Path | None:
        """Where it can be read again."""
        return self.content if isinstance(self.content, Path) and self.size is not None else None

    @property
    def is_pipe(self) -> bool:
        return isinstance(self.content, Path) and self.size is None

    @property
    def weight(self) -> int | None:
        """In bytes, as progress counts them."""
        return self.size if isinstance(self.content, Path) else int(self.content.memory_usage().sum())

    @cached_property
    def hash(self) -> str | None:
        if self.file:
            with self.file.open("rb") as file:
                return f"sha256:{file_digest(file, 'sha256').hexdigest()}"
        digest = sha256()
        for block, _ in () if self.is_pipe else self.blocks():
            digest.update(block.read())
        return None if self.is_pipe else f"frame:{digest.hexdigest()}"

    def blocks(self, encoding: str | None = None, *, share: bool = False) -> Iterator[tuple[Block, int]]:
        """Each with how much of the input's weight has been read."""
        if isinstance(self.content, Path):
            with open_file(self.content) as stream:
                for block in read_blocks(stream, encoding, share=share):
                    yield block, stream.file.tell() if stream.file else 0
        else:
            for block in arrow_blocks(frame_parts(self.content)):
                yield block, (block.number + 1) * block.size


def read_sibling(file: Path, member: str, name: str) -> bytes | None:
    """The file `name` in the same folder as `file`, or beside its `member` if it is a zip."""
    with (
        suppress(OSError, EOFError, zipfile.BadZipFile),
        (file if member else file.with_name(name)).open("rb") as opened,
    ):
        if not member:
            return opened.read(MAX_LINE_BYTES)
        wanted = str(PurePosixPath(member).with_name(name))
        return next((each.read(MAX_LINE_BYTES) for its, each in zip_members(opened) if its == wanted), None)
    return None


def is_crawl(folder: Path) -> bool:
    return (folder / _CRAWL_MARK).exists() and (folder / RAW_FOLDER).is_dir()


def find_inputs(arguments: "Iterable[Path | pd.DataFrame | Input]", study: Path | None = None) -> list[Input]:
    """Every file, once, in a fixed order. A missing or unreadable one is refused before any work starts."""
    inputs: dict[object, Input] = {}
    own = {Path(f"{study.resolve()}{suffix}") for suffix in ("", "-journal")} if study else set()
    for argument in arguments:
        if not isinstance(argument, Path) or str(argument) == "-":
            inputs[id(argument)] = argument if isinstance(argument, Input) else Input(argument, id(argument))
            continue
        if not argument.exists():
            raise InputError(f"There is no file or folder {argument}.")
        found = _walk(argument, set()) if argument.is_dir() else [argument]
        if not (paths := [path for path in found if path.resolve() not in own]):
            why = "holds no files" if argument.is_dir() else "is the study itself"
            raise InputError(f"{argument} has nothing usable: it {why}.")
        for path in paths:
            if not os.access(path, os.R_OK):
                raise InputError(f"{path} cannot be read: {os.strerror(errno.EACCES)}.")
            each = Input(path, argument)
            if S_ISREG((status := path.stat()).st_mode):
                # Unlike the modification time alone, this cannot be set back.
                each = Input(
                    path.resolve(), argument, status.st_size, max(status.st_ctime_ns, status.st_mtime_ns)
                )
            inputs.setdefault(each.content, each)
    return list(inputs.values())


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    for path in [folder / RAW_FOLDER] if is_crawl(folder) else sorted(folder.iterdir()):
        if holds_no_data(path.name):
            continue
        if path.is_dir():
            yield from _walk(path, visited)
        elif path.is_file():
            yield path
