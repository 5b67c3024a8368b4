"""Opening a study for any command after `etl`."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

from geoloc.study import file
from geoloc.study.file import Study


@contextmanager
def open_study(path: str | PathLike[str], write: bool = False) -> Iterator[Study]:
    """A study that has just been migrated gets its `user_places` first."""
    with file.open_study(path, write) as study:
        if study.settings.needs_places:
            from geoloc.answers.stored_places import refresh_places

            with study.transaction():
                refresh_places(study)
                study.settings.needs_places = False
        yield study
