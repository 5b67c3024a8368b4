"""What `export` and `chances` share."""

from os import PathLike
from pathlib import Path

import pandas as pd

from geoloc.errors import NotEnoughDataError, UsageError
from geoloc.places.boundaries import Areas
from geoloc.reporting.areas.names import OWN_CODE
from geoloc.schemas.corpus import Corpus
from geoloc.schemas.user_places import LEVELS
from geoloc.study.activity import predictions_were_cleared
from geoloc.study.file import Study

File = str | PathLike[str]
_OTHER_NAMES = {"city": "town", "state": "region"}


def files_among(*options: object) -> list[Path]:
    return [Path(file) for file in options if isinstance(file, str | PathLike)]


def level_of(by: str | None, areas: File | None, area_id: str | None, corpus: Corpus) -> str | Areas:
    if (areas is None) != (area_id is None):
        raise UsageError("--areas and --area-id go together, as in --areas districts.geojson --area-id code.")
    if areas is not None and area_id is not None:
        if by is not None:
            raise UsageError("Give either --by or --areas.")
        from geoloc.places.own_areas import read_areas

        return read_areas(Path(areas), area_id, corpus)
    level = "town" if by is None else _OTHER_NAMES.get(by, by)
    if level not in LEVELS:
        raise UsageError(f"Counts are by {', '.join(LEVELS)}; not by {by!r}.")
    return level


def with_own_code(table: pd.DataFrame, area_id: str | None) -> pd.DataFrame:
    """The codes of a researcher's areas are headed as in their file, unless that name is taken."""
    return table if area_id is None or area_id in table else table.rename(columns={OWN_CODE: area_id})


def require_estimates(study: Study) -> None:
    if predictions_were_cleared(study):
        raise NotEnoughDataError(
            "The study has changed since its users were placed, which cleared the estimates. Without them "
            "the table would leave those users out: run `geoloc predict` again first."
        )
