"""Opening a study for any command after `etl`."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

from geoloc.study import file
from geoloc.study.file import Study


@contextmanager
def open_study(path: str | PathLike[str], write: bool = False) -> Iterator[Study]:
    with file.open_study(path, write) as study:
        ensure_places(study)
        yield study


def ensure_places(study: Study) -> None:
    """Make `user_places`, if a migration or new guesses have left it empty."""
    if study.settings.needs_places:
        from geoloc.answers.stored_places import refresh_places

        refresh_places(study)
