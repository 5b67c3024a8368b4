import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


def geocode(
    file: Annotated[
        Path | None,
        Argument(metavar="[FILE]", help="One string a line, or a table. Default: standard input."),
    ] = None,
    column: Annotated[
        str | None, Option(metavar="NAME", help="FILE is a table, and this column holds the strings.")
    ] = None,
    mentions: Annotated[
        bool, Option("--mentions", help="The strings are posts: give a row for each place that each names.")
    ] = False,
    keep: Annotated[
        list[str] | None, Option(metavar="NAME", help="Copy this column of the table too. May be repeated.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The encoding of FILE, such as cp1252, if not UTF-8.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write a .csv, .tsv, .jsonl or .parquet file. Default: print."),
    ] = None,
    format: Annotated[Format | None, Option(help="What to print. Default: csv.")] = None,
    prefer: Annotated[
        list[str] | None,
        Option(
            metavar="AREA",
            help="Prefer namesakes in this country, region or town: US, Ohio. May be repeated.",
        ),
    ] = None,
    overrides: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Your own answers: a table of `text` and `place` (a name, a GeoNames id or none).",
        ),
    ] = None,
    nominatim: Annotated[
        str | None, Option(metavar="URL", help="Send the strings left over to your own Nominatim server.")
    ] = None,
    photon: Annotated[
        str | None, Option(metavar="URL", help="Send the strings left over to your own Photon server.")
    ] = None,
    rate: Annotated[float, Option(metavar="N", help="The most requests a second to that server.")] = 1.0,
) -> None:
    """Turn profile strings into towns, regions or countries, or find the places that posts name.

    Without --mentions, gives a row for every input row, in order. Works offline unless you name a server.
    """
    from geoloc.api.geocode import geocode, stream
    from geoloc.tables import check_writable, write_table

    path = None if str(file) == "-" else file
    settings: dict[str, Any] = {
        "prefer": prefer or (),
        "overrides": overrides,
        "nominatim": nominatim,
        "photon": photon,
        "rate": rate,
        "encoding": encoding,
    }
    kind = format and format.value
    check_writable(out, kind, keep=filter(None, (path, overrides)))
    if column is None and not keep and out is None and not mentions:
        sys.stdout.buffer.writelines(stream(path, kind or "csv", **settings))
        sys.stdout.buffer.flush()
    else:
        write_table(
            geocode(path or Path("-"), column, mentions=mentions, keep=keep or (), **settings), out, kind
        )
