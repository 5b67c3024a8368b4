"""Writing a table whole or not at all."""

import errno
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from geoloc.errors import InputError, UsageError
from geoloc.files.temporary import temporary_folder
from geoloc.progress import progress

if TYPE_CHECKING:
    import pandas as pd

FORMATS = {"": "csv", ".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".parquet": "parquet"}
FORMATS |= {".jsonl": "jsonl", ".ndjson": "jsonl"}
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_ROWS_AT_ONCE = 50_000
FORMULA = r"\s*[=+\-@＝＋－＠]|[\t\r]"


def check_writable(
    path: str | Path | None, format: str | None = None, *, keep: Iterable[str | Path] = ()
) -> None:
    """Refuse an output that could not be written, or that is one of the files to `keep`.

    Without `format`, the name must be that of a kind of table.
    """
    if path is None or str(path) == "-":
        return
    path = Path(path)
    if path.is_dir():
        raise UsageError(f"{path} is a folder: name a file to write.")
    if path.exists() and any(Path(kept).exists() and path.samefile(kept) for kept in keep):
        raise UsageError(f"{path} is an input, and writing there would destroy it.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}, because there is no folder {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied.")
    if not format:
        _format_of(path)


@contextmanager
def replacing(path: str | Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a file to fill, which takes the place of `path` only if the block succeeds."""
    path, draft = Path(path), None
    if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
        yield path
        return
    try:
        with temporary_folder(path.resolve().parent) as folder:
            draft = folder / f"draft{path.suffix.lower()}"
            draft.touch(0o600 if private else 0o666)
            yield draft
            draft.replace(path.resolve())
    except OSError as error:
        if draft is None or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise InputError(f"Cannot write {path}: {os.strerror(error.errno or 0).lower()}.") from error
        raise


def write_table(
    frame: "pd.DataFrame", path: str | Path | None, format: str | None = None, *, private: bool = True
) -> None:
    """Write `frame` as csv, tsv, jsonl or parquet (by default, as `path` is named), or to standard output.

    A `private` file, as one about individuals should be, is readable by its owner alone.
    """

    def parts() -> "Iterator[pd.DataFrame]":
        with progress("Writing", len(frame), "rows") as advance:
            for start in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
                yield frame.iloc[start : start + _ROWS_AT_ONCE]
                advance(min(_ROWS_AT_ONCE, len(frame) - start))

    write_parts(parts(), path, format, private=private)


def write_parts(
    parts: "Iterable[pd.DataFrame]",
    path: str | Path | None,
    format: str | None = None,
    *,
    private: bool = True,
    formula: str = FORMULA,
) -> None:
    """As `write_table`, for a table that comes in one or more parts with the same columns.

    In csv and tsv, a text that starts as the pattern `formula` says gets an apostrophe in front.
    """
    from xopen import xopen

    from geoloc.tables.rendering import as_lines, write_parquet

    if path is None or str(path) == "-":
        if format == "parquet":
            raise UsageError("Parquet cannot be printed: name a file to write.")
        sys.stdout.writelines(str(lines, "utf-8") for lines in as_lines(parts, format or "csv", formula))
        return
    check_writable(path, format)
    format = format or _format_of(Path(path))
    with replacing(path, private=private) as draft:
        if format == "parquet":
            write_parquet(parts, draft)
        else:
            with xopen(draft, "wb", threads=0) as file:
                file.writelines(as_lines(parts, format, formula))


def _format_of(path: Path) -> str:
    name = Path(path.name.lower())
    packed = name.suffix in COMPRESSED
    format = FORMATS.get(Path(name.stem).suffix if packed else name.suffix)
    if format is None or (packed and format == "parquet"):
        raise UsageError(f"Cannot tell what to write to {path}: end it in .csv, .tsv, .jsonl or .parquet.")
    return format
