from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from geoloc.cli.options import Db

MinConfidence = Annotated[
    float | None,
    Option(
        metavar="P",
        help="Count whole users, whose area has at least this confidence, in place of everyone's chances. "
        "An estimate that states none counts only at 0.",
    ),
]


class Level(StrEnum):
    TOWN = "town"
    CITY = "city"
    COUNTY = "county"
    METRO = "metro"
    REGION = "region"
    STATE = "state"
    COUNTRY = "country"


class Period(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


class PlaceOf(StrEnum):
    HOME = "home"
    POST = "post"


class Plot(StrEnum):
    MAP = "map"
    INTERVALS = "intervals"
    SERIES = "series"


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


def export(
    db: Db,
    by: Annotated[
        Level | None, Option(case_sensitive=False, help="Default: town. city is town, and state is region.")
    ] = None,
    areas: Annotated[Path | None, _option("FILE", "Count by your own polygons, in GeoJSON.")] = None,
    area_id: Annotated[str | None, _option("PROPERTY", "The property that tells those apart.")] = None,
    out: Annotated[
        Path,
        _option(
            "FILE",
            "A table (.csv, .tsv, .jsonl, .parquet), .geojson, or a map (.svg, .pdf, .png); - prints CSV.",
        ),
    ] = Path("-"),
    show: Annotated[str | None, _option("COLUMN", "The column that a figure shows.")] = None,
    plot: Annotated[
        Plot | None, Option(help="The kind of figure. Default: map, or with --per series.")
    ] = None,
    title: Annotated[str | None, _option("TEXT", "The figure's heading. Default: what it shows.")] = None,
    within: Annotated[
        list[str] | None,
        _option("AREA", "Count only inside this country, region, US metro area or county. May be repeated."),
    ] = None,
    users: Annotated[Path | None, _option("FILE", "Count only the users whose ids are listed here.")] = None,
    since: Annotated[str | None, _option("DATE", "Count only posts from then on, and their authors.")] = None,
    until: Annotated[str | None, _option("DATE", "Count only posts before then, and their authors.")] = None,
    per: Annotated[Period | None, Option(help="Split by the time of posting, in UTC.")] = None,
    place_of: Annotated[
        PlaceOf, Option(help="Count where users live, or where geotagged posts were sent from.")
    ] = PlaceOf.HOME,
    term: Annotated[
        list[str] | None,
        _option(
            "TEXT",
            "Count posts with this whole word or phrase, and add totals and shares. "
            "A final * stands for any ending. Repeat it for alternatives.",
        ),
    ] = None,
    labels: Annotated[Path | None, _option("FILE", "A table of your own labels of posts or users.")] = None,
    where: Annotated[
        list[str] | None,
        _option("COLUMN=VALUE", "Count the labels with this value, as --term does. May be repeated."),
    ] = None,
    encoding: Annotated[str | None, _option("NAME", "That of --labels, if it is not UTF-8.")] = None,
    min_confidence: MinConfidence = None,
    min_users: Annotated[int, _option("N", "Pool cells with fewer users. At least 10.")] = 10,
) -> None:
    """Count users and posts by area, as a table or a map.

    Each user counts in each area by their chance of living there. Small areas are pooled in rows named
    "other", and every figure carries a little noise, so that subtraction reveals nobody.
    """
    from geoloc.api.export import export

    export(
        db,
        by and by.value,
        out=out,
        show=show,
        plot=plot and plot.value,
        title=title,
        areas=areas,
        area_id=area_id,
        within=within or (),
        users=users,
        since=since,
        until=until,
        per=per and per.value,
        place_of=place_of.value,
        terms=term or (),
        labels=labels,
        where=where or (),
        encoding=encoding,
        min_confidence=min_confidence,
        min_users=min_users,
    )
