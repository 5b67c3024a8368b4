"""The options that `etl` and `locate` share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from geoloc.errors import UsageError


def _table(columns: str) -> Any:
    return Option(metavar="FILE", help=f"{columns} May be repeated.")


Fields = Annotated[
    list[str] | None,
    Option(
        "--field",
        metavar="NAME=COLUMN",
        help="Name the column that is user_id, handle, post_id, text, created_at, lang, location, bio, "
        "time_zone, followers, following, protected, lat, lon, lat_lon or lon_lat. May be repeated.",
    ),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of tables that are not UTF-8, such as cp1252 from Excel.")
]
Homes = Annotated[list[Path] | None, _table("A table of user_id, lat, lon.")]
Edges = Annotated[list[Path] | None, _table("A table of source_id, target_id, and perhaps kind, count.")]
Posts = Annotated[list[Path] | None, _table("A table of user_id, with text or lat, lon.")]
Profiles = Annotated[list[Path] | None, _table("A table of user_id, with location, handle and so on.")]
Checkins = Annotated[list[Path] | None, _table("Check-ins in SNAP's form.")]
GeoText = Annotated[list[Path] | None, _table("The GeoText corpus, by user or by post.")]
Guesses = Annotated[
    Path | None,
    Option(metavar="FILE", help="A table of user_id, place and perhaps confidence, by a person or a model."),
]
Replace = Annotated[
    bool, Option("--replace", help="Each table corrects one that is loaded, and takes its place.")
]
Add = Annotated[bool, Option("--add", help="A file that has changed adds to what it gave before.")]
HomesFrom = Annotated[
    Literal["geotags", "profiles", "both"] | None,
    Option(help="Learn from these homes alone. By default, hybrid learns from every kind."),
]
MinGeotags = Annotated[int | None, Option(min=1, metavar="N", help="Geotags that a home needs. Default: 3.")]
MaxSpread = Annotated[
    float | None,
    Option(
        min=0,
        metavar="MILES",
        help="A user whose median geotag is further from their centre is a mover. Default: 50.",
    ),
]
Prefer = Annotated[
    list[str] | None,
    Option(metavar="AREA", help="In profiles, places here win over their namesakes. May be repeated."),
]
Overrides = Annotated[
    Path | None, Option(metavar="FILE", help="A table of text, place: your own readings of profiles.")
]
Since = Annotated[str | None, Option(metavar="DATE", help="Keep posts from this date or time on (UTC).")]
Until = Annotated[str | None, Option(metavar="DATE", help="Keep posts from before this date or time.")]
Languages = Annotated[
    list[str] | None, Option(metavar="CODE", help="Keep posts in this language. May be repeated.")
]
GeotaggedOnly = Annotated[bool, Option("--geotagged-only", help="Keep only posts with a geotag.")]
NoText = Annotated[bool, Option("--no-text", help="Keep neither the words of posts nor bios.")]

_SAME_NAME = (
    "encoding", "homes", "edges", "posts", "profiles", "checkins", "geotext", "home_source", "min_geotags",
    "max_spread_miles", "prefer", "overrides", "since", "until", "geotagged_only", "workers", "scheduler",
    "replace", "add", "guesses",
)  # fmt: skip


def named_fields(pairs: list[str] | None) -> dict[str, str] | None:
    fields = {}
    for pair in pairs or ():
        name, equals, column = pair.partition("=")
        if not equals:
            raise UsageError(f"--field takes NAME=COLUMN, such as text=body, not '{pair}'.")
        fields[name.strip()] = column
    return fields or None


def load_arguments(options: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments of `geoloc.load`, from a command's options by name."""
    return {
        **{name: options[name] for name in _SAME_NAME},
        "fields": named_fields(options["field"]),
        "languages": options["lang"] or (),
        "text": not options["no_text"],
    }
