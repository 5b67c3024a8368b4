"""The options that `etl` and `locate` share."""

from pathlib import Path
from typing import Any, Literal

from typer import Option

from geoloc.cli.options import SCHEDULER, WORKERS, Files, Keywords, Texts, flag, given, option, pairs

FIELDS = option(
    "NAME=COLUMN",
    "Name the column that is user_id, handle, post_id, text, created_at, lang, location, bio, "
    "time_zone, followers, following, protected, lat, lon, lat_lon or lon_lat. May be repeated.",
    "--field",
)


def _table(columns: str) -> Any:
    return option("FILE", f"{columns} May be repeated.")


def named_fields(field: Texts) -> dict[str, str] | None:
    return pairs(field, "--field takes NAME=COLUMN, such as text=body") or None


def loading(
    field: Texts = FIELDS,
    encoding: str | None = option("NAME", "Such as cp1252, if the detected one is wrong."),
    homes: Files = _table("A table of user_id, lat, lon."),
    edges: Files = _table("A table of source_id, target_id, and perhaps kind, count."),
    posts: Files = _table("A table of user_id, with text or lat, lon."),
    profiles: Files = _table("A table of user_id, with location, handle and so on."),
    checkins: Files = _table("Check-ins in SNAP's form."),
    geotext: Files = _table("The GeoText corpus, by user or by post."),
    guesses: Path | None = option(
        "FILE", "A table of user_id, place and perhaps confidence, by a person or a model."
    ),
    replace: bool = flag("--replace", "Each table corrects one that is loaded, and takes its place."),
    add: bool = flag("--add", "A file that has changed adds to what it gave before."),
    home_source: Literal["geotags", "profiles", "both"] | None = Option(
        None, help="Learn from these homes alone. By default, hybrid learns from every kind."
    ),
    min_geotags: int | None = option("N", "Geotags that a home needs. Default: 3.", min=1),
    max_spread_miles: float | None = option(
        "MILES", "A user whose median geotag is further from their centre is a mover. Default: 50.", min=0
    ),
    prefer: Texts = option("AREA", "In profiles, places here win over their namesakes. May be repeated."),
    overrides: Path | None = option("FILE", "A table of text, place: your own readings of profiles."),
    since: str | None = option("DATE", "Keep posts from this date or time on (UTC)."),
    until: str | None = option("DATE", "Keep posts from before this date or time."),
    languages: Texts = option("CODE", "Keep posts in this language. May be repeated.", "--lang"),
    geotagged_only: bool = flag("--geotagged-only", "Keep only posts with a geotag."),
    no_text: bool = flag("--no-text", "Keep neither the words of posts nor bios."),
    workers: int | None = WORKERS,
    scheduler: str | None = SCHEDULER,
) -> Keywords:
    """The keywords of `geoloc.load`."""
    return given(locals(), "field", "no_text") | {"fields": named_fields(field), "text": not no_text}
