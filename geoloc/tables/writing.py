"""Writing a table whole or not at all."""

import errno
import os
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from geoloc.errors import InputError, MissingExtraError, UsageError
from geoloc.progress import progress

if TYPE_CHECKING:
    import pandas as pd

FORMATS = {
    "": "csv",
    ".csv": "csv",
    ".txt": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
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
    if (format or _format_of(path)) == "parquet" and not find_spec("pyarrow"):
        raise MissingExtraError("Parquet", "parquet")


@contextmanager
def replacing(path: str | Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a file to fill, which takes the place of `path` only if the block succeeds."""
    path = Path(path)
    if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
        yield path
        return
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}{path.suffix.lower()}")
    try:
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        yield draft
        draft.replace(target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or error.filename == str(draft):
            raise InputError(f"Cannot write {path}: {os.strerror(error.errno or 0).lower()}.") from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_table(
    frame: "pd.DataFrame", path: str | Path | None, format: str | None = None, *, private: bool = True
) -> None:
    """Write `frame` as csv, tsv, jsonl or parquet (by default, as `path` is named), or to standard output.

    A `private` file, as one about individuals should be, is readable by its owner alone.
    """
    if path is None or str(path) == "-":
        if format == "parquet":
            raise UsageError("Parquet cannot be printed: name a file to write.")
        _write_text(frame, sys.stdout, format or "csv")
        return
    from xopen import xopen

    check_writable(path, format)
    format = format or _format_of(Path(path))
    with replacing(path, private=private) as draft:
        if format == "parquet":
            frame.to_parquet(draft, index=False)
        else:
            with xopen(draft, "wt", threads=0, encoding="utf-8", newline="") as file:
                _write_text(frame, file, format)


def _format_of(path: Path) -> str:
    name = Path(path.name.lower())
    packed = name.suffix in _COMPRESSED
    format = FORMATS.get(Path(name.stem).suffix if packed else name.suffix)
    if format is None or (packed and format == "parquet"):
        raise UsageError(f"Cannot tell what to write to {path}: end it in .csv, .tsv, .jsonl or .parquet.")
    return format


def _write_text(frame: "pd.DataFrame", file: TextIO, format: str) -> None:
    with progress("Writing", len(frame), "rows") as advance:
        for start in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
            part = frame.iloc[start : start + _ROWS_AT_ONCE]
            if format != "jsonl":
                separator = "\t" if format == "tsv" else ","
                _without_formulas(part).to_csv(
                    file, sep=separator, index=False, header=not start, lineterminator="\n"
                )
            elif len(part):
                file.write(part.to_json(orient="records", lines=True, force_ascii=False, date_format="iso"))
            advance(len(part))


def _without_formulas(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Put an apostrophe before each text that a spreadsheet would run."""
    import pandas as pd

    safe = frame.copy(deep=False)
    for position, (name, column) in enumerate(frame.items()):
        if column.dtype.kind != "O":
            continue
        text = column.astype("str")
        risky = text.str.match(FORMULA)
        if not risky.any():
            continue
        risky &= column.map(lambda cell: isinstance(cell, str)).astype(bool)
        if str(name).endswith("_id"):  # a negative id runs nothing, and must still join
            risky &= ~text.str.fullmatch(r"-\d+")
        safe.isetitem(position, text.mask(risky, "'" + text))
    names = pd.Series(frame.columns, dtype="str")
    return safe.set_axis(names.mask(names.str.match(FORMULA), "'" + names), axis="columns")
