from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from geoloc.cli.options import Db

MinConfidence = Annotated[
    float,
    Option(
        metavar="P",
        help="Count an estimate only if its chance of being within 25 miles is at least this. "
        "One that states no confidence counts only at 0.",
    ),
]


class Area(StrEnum):
    CITY = "city"
    COUNTY = "county"
    REGION = "region"
    COUNTRY = "country"


class Period(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


def export(
    db: Db,
    by: Annotated[Area, Option(help="Counties have FIPS codes in the US.")] = Area.CITY,
    out: Annotated[
        Path, Option(metavar="FILE", help="A .csv, .tsv, .jsonl, .parquet or .geojson file; - prints CSV.")
    ] = Path("-"),
    per: Annotated[Period | None, Option(help="Split by the time of posting, in UTC.")] = None,
    term: Annotated[
        list[str] | None,
        Option(
            metavar="TEXT",
            help="Count posts with this whole word or phrase, and add totals to divide by. "
            "A final * stands for any ending. Repeat it for alternatives.",
        ),
    ] = None,
    min_confidence: MinConfidence = 0.5,
    min_users: Annotated[int, Option(metavar="N", help="Pool cells with fewer users. At least 10.")] = 10,
) -> None:
    """Count users and posts by area.

    Known homes are joined with confident estimates. Small areas are pooled in rows named "other".
    """
    from geoloc.api.export import export

    export(
        db,
        by.value,
        out=out,
        per=per and per.value,
        terms=term or (),
        min_confidence=min_confidence,
        min_users=min_users,
    )
