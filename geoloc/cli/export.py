from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import geoloc
from geoloc.cli.options import (
    Db,
    Texts,
    flag,
    given,
    option,
)

MinConfidence = Annotated[
    float | None,
    option(
        "P",
        "Count whole users, whose area has at least this confidence, in place of everyone's chances. "
        "An estimate that states none counts only at 0.",
    ),
]


Level = Literal["town", "city", "county", "metro", "region", "state", "country"]
By = Annotated[
    Level | None, Option(case_sensitive=False, help="Default: town. city is town, and state is region.")
]
Areas = Annotated[Path | None, option("FILE", "Your own polygons: GeoJSON, a shapefile or a GeoPackage.")]
Users = Annotated[Path | None, option("FILE", "Only the users whose ids are listed here.")]
AreaId = Annotated[str | None, option("PROPERTY", "The property that tells those apart.")]


def export(
    db: Db,
    by: By = None,
    areas: Areas = None,
    area_id: AreaId = None,
    out: Annotated[
        Path,
        option(
            "FILE",
            "A table (.csv, .tsv, .jsonl, .parquet), .geojson, or a map (.svg, .pdf, .png); - prints CSV.",
        ),
    ] = Path("-"),
    show: Annotated[str | None, option("COLUMN", "The column that a figure shows.")] = None,
    plot: Annotated[
        Literal["map", "intervals", "series"] | None,
        Option(help="The kind of figure. Default: map, or with --per series."),
    ] = None,
    title: Annotated[str | None, option("TEXT", "The figure's heading. Default: what it shows.")] = None,
    within: Annotated[
        Texts,
        option("AREA", "Count only inside this country, region, US metro area or county. May be repeated."),
    ] = None,
    home_within: Annotated[
        Texts, option("AREA", "Count users as far as they live in this area. May be repeated.")
    ] = None,
    home_outside: Annotated[
        Texts, option("AREA", "Count users as far as they live outside it. May be repeated.")
    ] = None,
    users: Users = None,
    since: Annotated[str | None, option("DATE", "Count only posts from then on, and their authors.")] = None,
    until: Annotated[str | None, option("DATE", "Count only posts before then, and their authors.")] = None,
    per: Annotated[
        Literal["hour", "day", "week", "month"] | None, Option(help="Split by the time of posting.")
    ] = None,
    time_zone: Annotated[
        str | None, option("NAME", "That of the periods and dates, such as America/Chicago. Default: UTC.")
    ] = None,
    place_of: Annotated[
        Literal["home", "post", "mention"],
        Option(help="Count where users live, where posts were sent from, or the places that they name."),
    ] = "home",
    terms: Annotated[
        Texts,
        option(
            "TEXT",
            "Count posts with this whole word or phrase, and add totals and shares. "
            "A final * stands for any ending. Repeat it for alternatives.",
            "--term",
        ),
    ] = None,
    each_term: Annotated[bool, flag("--each-term", "Give each term rows of its own.")] = False,
    labels: Annotated[Path | None, option("FILE", "A table of your own labels of posts or users.")] = None,
    where: Annotated[
        Texts, option("COLUMN=VALUE", "Count the labels with this value, as --term does. May be repeated.")
    ] = None,
    only_matches: Annotated[
        bool, flag("--only-matches", "The labels list the matches, so all else does not match.")
    ] = False,
    mean: Annotated[str | None, option("COLUMN", "Give each area's mean of this column of --labels.")] = None,
    group: Annotated[
        str | None, option("COLUMN", "Give a row for each area and value of this column of --labels.")
    ] = None,
    population: Annotated[
        Path | None, option("FILE", "A table of areas' codes and their population.")
    ] = None,
    encoding: Annotated[str | None, option("NAME", "That of your tables, if it is not UTF-8.")] = None,
    min_confidence: MinConfidence = None,
    min_users: Annotated[int, option("N", "Pool cells with fewer users. At least 10.")] = 10,
) -> None:
    """Count users and posts by area, as a table or a map.

    Each user counts in each area by their chance of living there. Small areas are pooled in rows named
    "other", and every figure carries a little noise, so that comparing tables reveals nobody.
    """
    geoloc.export(**given(locals()))
