"""The options that `etl` and `locate` share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from geoloc.cli.options import (
    Files,
    Keywords,
    Scheduler,
    Texts,
    Workers,
    flag,
    given,
    option,
    pairs,
)

Fields = Annotated[
    Texts,
    option(
        "NAME=COLUMN",
        "Name the column that is user_id, handle, post_id, text, created_at, lang, location, bio, "
        "time_zone, followers, following, protected, lat, lon, lat_lon or lon_lat. May be repeated.",
        "--field",
    ),
]


def _table(columns: str) -> Any:
    return option("FILE", f"{columns} May be repeated.")


def named_fields(field: Texts) -> dict[str, str] | None:
    return pairs(field, "--field takes NAME=COLUMN, such as text=body") or None


def loading(
    field: Fields = None,
    encoding: Annotated[
        str | None, option("NAME", "Of tables that are not UTF-8, such as cp1252 from Excel.")
    ] = None,
    homes: Annotated[Files, _table("A table of user_id, lat, lon.")] = None,
    edges: Annotated[Files, _table("A table of source_id, target_id, and perhaps kind, count.")] = None,
    posts: Annotated[Files, _table("A table of user_id, with text or lat, lon.")] = None,
    profiles: Annotated[Files, _table("A table of user_id, with location, handle and so on.")] = None,
    checkins: Annotated[Files, _table("Check-ins in SNAP's form.")] = None,
    geotext: Annotated[Files, _table("The GeoText corpus, by user or by post.")] = None,
    guesses: Annotated[
        Path | None,
        option("FILE", "A table of user_id, place and perhaps confidence, by a person or a model."),
    ] = None,
    replace: Annotated[
        bool, flag("--replace", "Each table corrects one that is loaded, and takes its place.")
    ] = False,
    add: Annotated[bool, flag("--add", "A file that has changed adds to what it gave before.")] = False,
    home_source: Annotated[
        Literal["geotags", "profiles", "both"] | None,
        Option(help="Learn from these homes alone. By default, hybrid learns from every kind."),
    ] = None,
    min_geotags: Annotated[int | None, option("N", "Geotags that a home needs. Default: 3.", min=1)] = None,
    max_spread_miles: Annotated[
        float | None,
        option(
            "MILES", "A user whose median geotag is further from their centre is a mover. Default: 50.", min=0
        ),
    ] = None,
    prefer: Annotated[
        Texts, option("AREA", "In profiles, places here win over their namesakes. May be repeated.")
    ] = None,
    overrides: Annotated[
        Path | None, option("FILE", "A table of text, place: your own readings of profiles.")
    ] = None,
    since: Annotated[str | None, option("DATE", "Keep posts from this date or time on (UTC).")] = None,
    until: Annotated[str | None, option("DATE", "Keep posts from before this date or time.")] = None,
    languages: Annotated[
        Texts, option("CODE", "Keep posts in this language. May be repeated.", "--lang")
    ] = None,
    geotagged_only: Annotated[bool, flag("--geotagged-only", "Keep only posts with a geotag.")] = False,
    no_text: Annotated[bool, flag("--no-text", "Keep neither the words of posts nor bios.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> Keywords:
    """The keywords of `geoloc.load`."""
    return given(locals(), "field", "no_text") | {"fields": named_fields(field), "text": not no_text}
