from pathlib import Path
from typing import Literal

from typer import Option

import geoloc
from geoloc.cli.options import DB, Texts, flag, given, option

MIN_CONFIDENCE = option(
    "P",
    "Count whole users, whose area has at least this confidence, in place of everyone's chances. "
    "An estimate that states none counts only at 0.",
)


Level = Literal["town", "city", "county", "metro", "region", "state", "country"]
BY = Option(None, case_sensitive=False, help="Default: town. city is town, and state is region.")
AREAS = option("FILE", "Your own polygons: GeoJSON, a shapefile or a GeoPackage.")
USERS = option("FILE", "Only the users whose ids are listed here.")
AREA_ID = option("PROPERTY", "The property that tells those apart.")


def export(
    db: Path = DB,
    by: Level | None = BY,
    areas: Path | None = AREAS,
    area_id: str | None = AREA_ID,
    out: Path = option(
        "FILE",
        "A table (.csv, .tsv, .jsonl, .parquet), .geojson, or a map (.svg, .pdf, .png); - prints CSV.",
        default=Path("-"),
    ),
    show: str | None = option("COLUMN", "The column that a figure shows."),
    plot: Literal["map", "intervals", "series"] | None = Option(
        None, help="The kind of figure. Default: map, or with --per series."
    ),
    title: str | None = option("TEXT", "The figure's heading. Default: what it shows."),
    within: Texts = option(
        "AREA", "Count only inside this country, region, US metro area or county. May be repeated."
    ),
    home_within: Texts = option("AREA", "Count users as far as they live in this area. May be repeated."),
    home_outside: Texts = option("AREA", "Count users as far as they live outside it. May be repeated."),
    users: Path | None = USERS,
    since: str | None = option("DATE", "Count only posts from then on, and their authors."),
    until: str | None = option("DATE", "Count only posts before then, and their authors."),
    per: Literal["hour", "day", "week", "month"] | None = Option(None, help="Split by the time of posting."),
    time_zone: str | None = option(
        "NAME", "That of the periods and dates, such as America/Chicago. Default: UTC."
    ),
    place_of: Literal["home", "post", "mention"] = Option(
        "home", help="Count where users live, where posts were sent from, or the places that they name."
    ),
    terms: Texts = option(
        "TEXT",
        "Count posts with this whole word or phrase, and add totals and shares. "
        "A final * stands for any ending. Repeat it for alternatives.",
        "--term",
    ),
    each_term: bool = flag("--each-term", "Give each term rows of its own."),
    labels: Path | None = option("FILE", "A table of your own labels of posts or users."),
    where: Texts = option(
        "COLUMN=VALUE", "Count the labels with this value, as --term does. May be repeated."
    ),
    only_matches: bool = flag("--only-matches", "The labels list the matches, so all else does not match."),
    mean: str | None = option("COLUMN", "Give each area's mean of this column of --labels."),
    group: str | None = option("COLUMN", "Give a row for each area and value of this column of --labels."),
    population: Path | None = option("FILE", "A table of areas' codes and their population."),
    encoding: str | None = option("NAME", "That of your tables, if the detected one is wrong."),
    min_confidence: float | None = MIN_CONFIDENCE,
    min_users: int = option("N", "Pool cells with fewer users. At least 10.", default=10),
) -> None:
    """Count users and posts by area, as a table or a map.

    Each user counts in each area by their chance of living there. Small areas are pooled in rows named
    "other", and every figure carries a little noise, so that comparing tables reveals nobody.
    """
    geoloc.export(**given(locals()))
