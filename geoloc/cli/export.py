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
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


class PlaceOf(StrEnum):
    HOME = "home"
    POST = "post"
    MENTION = "mention"


class Plot(StrEnum):
    MAP = "map"
    INTERVALS = "intervals"
    SERIES = "series"


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


By = Annotated[
    Level | None, Option(case_sensitive=False, help="Default: town. city is town, and state is region.")
]
Areas = Annotated[Path | None, _option("FILE", "Your own polygons: GeoJSON, a shapefile or a GeoPackage.")]
Users = Annotated[Path | None, _option("FILE", "Only the users whose ids are listed here.")]
AreaId = Annotated[str | None, _option("PROPERTY", "The property that tells those apart.")]


def export(
    db: Db,
    by: By = None,
    areas: Areas = None,
    area_id: AreaId = None,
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
    home_within: Annotated[
        list[str] | None, _option("AREA", "Count users as far as they live in this area. May be repeated.")
    ] = None,
    home_outside: Annotated[
        list[str] | None, _option("AREA", "Count users as far as they live outside it. May be repeated.")
    ] = None,
    users: Users = None,
    since: Annotated[str | None, _option("DATE", "Count only posts from then on, and their authors.")] = None,
    until: Annotated[str | None, _option("DATE", "Count only posts before then, and their authors.")] = None,
    per: Annotated[Period | None, Option(help="Split by the time of posting.")] = None,
    time_zone: Annotated[
        str | None, _option("NAME", "That of the periods and dates, such as America/Chicago. Default: UTC.")
    ] = None,
    place_of: Annotated[
        PlaceOf,
        Option(help="Count where users live, where posts were sent from, or the places that they name."),
    ] = PlaceOf.HOME,
    term: Annotated[
        list[str] | None,
        _option(
            "TEXT",
            "Count posts with this whole word or phrase, and add totals and shares. "
            "A final * stands for any ending. Repeat it for alternatives.",
        ),
    ] = None,
    each_term: Annotated[bool, Option("--each-term", help="Give each term rows of its own.")] = False,
    labels: Annotated[Path | None, _option("FILE", "A table of your own labels of posts or users.")] = None,
    where: Annotated[
        list[str] | None,
        _option("COLUMN=VALUE", "Count the labels with this value, as --term does. May be repeated."),
    ] = None,
    only_matches: Annotated[
        bool, Option("--only-matches", help="The labels list the matches, so all else does not match.")
    ] = False,
    mean: Annotated[
        str | None, _option("COLUMN", "Give each area's mean of this column of --labels.")
    ] = None,
    group: Annotated[
        str | None, _option("COLUMN", "Give a row for each area and value of this column of --labels.")
    ] = None,
    population: Annotated[
        Path | None, _option("FILE", "A table of areas' codes and their population.")
    ] = None,
    encoding: Annotated[str | None, _option("NAME", "That of your tables, if it is not UTF-8.")] = None,
    min_confidence: MinConfidence = None,
    min_users: Annotated[int, _option("N", "Pool cells with fewer users. At least 10.")] = 10,
) -> None:
    """Count users and posts by area, as a table or a map.

    Each user counts in each area by their chance of living there. Small areas are pooled in rows named
    "other", and every figure carries a little noise, so that comparing tables reveals nobody.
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
        home_within=home_within or (),
        home_outside=home_outside or (),
        users=users,
        since=since,
        until=until,
        per=per and per.value,
        time_zone=time_zone,
        place_of=place_of.value,
        terms=term or (),
        each_term=each_term,
        labels=labels,
        where=where or (),
        only_matches=only_matches,
        mean=mean,
        group=group,
        population=population,
        encoding=encoding,
        min_confidence=min_confidence,
        min_users=min_users,
    )
