"""The inputs that a study was loaded from."""

import os
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from geoloc.errors import UsageError
from geoloc.files.inputs import Input
from geoloc.study.erased import Erased
from geoloc.study.file import Study
from geoloc.study.ids import NOBODY
from geoloc.study.merging import restore_spare_posts
from geoloc.study.profiles import reassign_copies


class Loaded(NamedTuple):
    """A row of `inputs`."""

    input: int
    path: str
    relative_path: str | None
    option: str
    bytes: int | None
    changed_ns: int | None
    hash: str | None
    finished: bool
    is_table: bool
    reading: str
    kind: str | None
    read_again: bool

    def files(self, study: Study) -> list[Path]:
        """Where it was, and where it is if it has moved with the study's folder."""
        paths = filter(None, (self.path, self.relative_path))
        return [Path(os.path.normpath(study.path.resolve().parent / path)) for path in paths]


def loaded(study: Study, where: str = "true", *parameters: Any) -> list[Loaded]:
    """The newest first."""
    query = f"SELECT {', '.join(Loaded._fields)} FROM inputs WHERE {where} ORDER BY input DESC"
    return list(map(Loaded._make, study.connection.execute(query, parameters)))


def place_of(study: Study, source: Input, erased: Erased) -> dict[str, Any]:
    """The `path` and the `relative_path` by which the study would know it."""
    relative = None
    with suppress(ValueError):  # On another drive.
        relative = source.file and Path(os.path.relpath(source.name, study.path.resolve().parent)).as_posix()
    return {"path": erased.masked(source.name), "relative_path": relative and erased.masked(str(relative))}


def loaded_at(study: Study, place: dict[str, Any]) -> list[Loaded]:
    return loaded(study, "path = ? OR relative_path = ?", *place.values())


def enter(study: Study, **columns: Any) -> int:
    insert = f"INSERT INTO inputs ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    return study.connection.execute(insert, list(columns.values())).lastrowid or 0


def update(study: Study, input_: int, **columns: Any) -> None:
    changes = ", ".join(f"{name} = ?" for name in columns)
    study.connection.execute(f"UPDATE inputs SET {changes} WHERE input = ?", [*columns.values(), input_])


def has_facts(study: Study, input_: int) -> bool:
    return bool(study.value("SELECT 1 FROM sightings WHERE input = ?", input_))


def discard(study: Study, input_: int) -> None:
    """Remove an input from the ledger, with all its facts. What it said should be erased stays erased."""
    tables = ["inputs", "blocks", "rejections"]
    if has_facts(study, input_):
        study.mark_changed()
        restore_spare_posts(study)
        reassign_copies(study.connection, lambda own, copies: np.where(own == input_, NOBODY, copies["user"]))
        tables += ["sightings", "post_facts", "home_facts", "tie_facts"]
    for table in tables:
        study.connection.execute(f"DELETE FROM {table} WHERE input = ?", (input_,))


def refuse_to_overwrite(study: Study, out: str | os.PathLike[str] | None) -> None:
    """An output must not replace a file that the study was loaded from, by whatever name or link."""
    if out is None or not (path := Path(out).resolve()).is_file():
        return
    given = Input(path, size=path.stat().st_size)
    masked = Path(Erased.of(study.connection).masked(str(path)))
    for row in loaded(study, "bytes NOT NULL"):
        is_copy = row.bytes == given.size and (PurePath(row.path).name == path.name or row.hash == given.hash)
        if is_copy or any(
            file == masked or (file.exists() and path.samefile(file)) for file in row.files(study)
        ):
            raise UsageError(
                f"{out} is an input of this study, and would be overwritten; choose another name."
            )
