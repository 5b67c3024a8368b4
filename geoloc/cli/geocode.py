import sys
from pathlib import Path
from typing import Literal

from typer import Argument, Option

from geoloc.cli.options import Keywords, Texts, flag, option


def geocode(
    file: Path | None = Argument(
        None, metavar="[FILE]", help="One string a line, or a table. Default: standard input."
    ),
    column: str | None = option("NAME", "FILE is a table, and this column holds the strings."),
    mentions: bool = flag("--mentions", "The strings are posts: give a row for each place that each names."),
    keep: Texts = option("NAME", "Copy this column of the table too. May be repeated."),
    encoding: str | None = option("NAME", "That of FILE, such as cp1252, if the detected one is wrong."),
    out: Path | None = option("FILE", "Write a .csv, .tsv, .jsonl or .parquet file. Default: print."),
    format: Literal["csv", "jsonl"] | None = Option(None, help="What to print. Default: csv."),
    prefer: Texts = option(
        "AREA", "Prefer namesakes in this country, region or town: US, Ohio. May be repeated."
    ),
    overrides: Path | None = option(
        "FILE", "Your own answers: a table of `text` and `place` (a name, a GeoNames id or none)."
    ),
    nominatim: str | None = option("URL", "Send the strings left over to your own Nominatim server."),
    photon: str | None = option("URL", "Send the strings left over to your own Photon server."),
    rate: float = option("N", "The most requests a second to that server.", default=1.0),
) -> None:
    """Turn profile strings into towns, regions or countries, or find the places that posts name.

    Without --mentions, gives a row for every input row, in order. Works offline unless you name a server.
    """
    from geoloc.api.geocode import geocode, stream
    from geoloc.tables import check_writable, write_table

    settings: Keywords = {"prefer": prefer or (), "overrides": overrides, "encoding": encoding}
    settings |= {"nominatim": nominatim, "photon": photon, "rate": rate}
    path = None if str(file) == "-" else file
    check_writable(out, format, keep=filter(None, (path, overrides)))
    if column is None and not keep and out is None and not mentions:
        sys.stdout.buffer.writelines(stream(path, format or "csv", **settings))
        sys.stdout.buffer.flush()
    else:
        table = geocode(path or Path("-"), column, mentions=mentions, keep=keep or (), **settings)
        write_table(table, out, format)
