"""`geoloc.geocode`: profile strings, or the names in running text, to places."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from geoloc import tables
from geoloc.errors import InputError, UsageError
from geoloc.places.geocoder import Geocoder
from geoloc.places.geocoder.describing import PLACE_FIELDS, describe
from geoloc.places.geocoder.engine import storable
from geoloc.places.geocoder.lines import geocode_lines, read_lines

if TYPE_CHECKING:
    import pandas as pd

Overrides: TypeAlias = "str | PathLike[str] | pd.DataFrame | Mapping[str, str | int | None] | None"
_KEPT_PREFIX = "input_"


def geocode(
    source: "str | PathLike[str] | Iterable[str | None] | pd.DataFrame",
    column: str | None = None,
    *,
    mentions: bool = False,
    keep: Sequence[str] = (),
    prefer: str | Sequence[str] = (),
    overrides: Overrides = None,
    nominatim: str | None = None,
    photon: str | None = None,
    rate: float = 1.0,
    encoding: str | None = None,
) -> "pd.DataFrame":
    """Find the town, region or country that each profile string names. One row for each, in order.

    `source` is one string, many strings, or a `Path` to a file of one string a line. With `column`, it is
    a DataFrame or the path of a table, whose columns in `keep` come along. A pandas index is kept.
    `encoding` is that of a file that is not in UTF-8 or UTF-16.

    The columns are `text`, `kind` ("city", "region", "country" or "none"), `name`, `geonames_id`, `country`,
    `iso_code`, `admin1`, `lat`, `lon`, `confidence`, `alternatives`, `is_point` (the string held
    coordinates), `county`, `metro` and `region_name`. A kept column with one of these names gets the prefix
    `input_`.

    With `mentions`, the strings are running text, such as posts, and there is a row for each place that each
    names, with its words in `mention`. `kind` may then be "county". The index says which input a row is from.

    `prefer` names the study area, whose places win over their namesakes: "US", "Ontario", "Lyon".
    `overrides` maps strings to a place's name or GeoNames id, or to None for no place; as a table, it has the
    columns `text` and `place`. `nominatim` or `photon` is the address of your own server, which is asked
    about the strings left over, at most `rate` times a second. Nothing else touches the network.
    """
    import pandas as pd

    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
    cells, kept = _read(source, column, keep, encoding)
    texts = cells.where(cells.notna(), "").map(str).tolist()
    if mentions and (nominatim or photon):
        raise UsageError("A server is asked only about profile strings, so it cannot serve --mentions.")
    geocoder = _geocoder(prefer, overrides, nominatim, photon, rate)
    places = _mentions(geocoder, texts) if mentions else geocoder.table(texts)
    rows = places.index
    if kept is None:
        return places.set_axis(cells.index[rows])
    taken = {*places.columns, *keep}
    kept = kept.rename(columns=lambda name: _unused(name, taken) if name in places.columns else name)
    return pd.concat([kept.iloc[rows].set_axis(rows), places], axis="columns").set_axis(cells.index[rows])


def _mentions(geocoder: Geocoder, texts: list[str]) -> "pd.DataFrame":
    """Indexed by the position of each row's text."""
    import pandas as pd

    from geoloc.places.finder import named_places

    found = named_places(texts, geocoder.favour)
    whole = [texts[at] for at in found.text.tolist()]
    words = [text[a:b] for text, a, b in zip(whole, found.start.tolist(), found.stop.tolist(), strict=True)]
    for at, place in enumerate(map(geocoder.override, words)):
        if place is not None:
            found.place[at], found.confidence[at] = place, 1
    columns: dict[str, Any] = describe(found.place) | {"confidence": found.confidence.astype(float).round(2)}
    columns |= {"text": storable(whole), "mention": words}
    kinds = {"text": "str", "mention": "str"} | {f: kind for f, kind in PLACE_FIELDS.items() if f in columns}
    return pd.DataFrame(columns, found.text, list(kinds), object).astype(kinds)[found.place >= 0]


def _unused(name: str, taken: set[str]) -> str:
    return _unused(_KEPT_PREFIX + name, taken) if name in taken else name


def stream(path: Path | None, format: str, encoding: str | None = None, **settings: Any) -> Iterator[bytes]:
    """`geocode` for a file of lines or standard input, as CSV or JSON lines, in little time and memory."""
    blocks = read_lines(path, encoding)
    # Read first, so that a missing file is reported before an index is built.
    first = next(blocks, None)
    return geocode_lines(_geocoder(**settings), chain([first] if first else [], blocks), format)


def _read(
    source: Any, column: str | None, keep: list[str], encoding: str | None
) -> "tuple[pd.Series, pd.DataFrame | None]":
    import pandas as pd

    is_frame = isinstance(source, pd.DataFrame)
    if column is None:
        if is_frame or keep:
            raise UsageError("Name the column that holds the strings, with --column.")
        if isinstance(source, PathLike):
            source = chain.from_iterable(read_lines(None if str(source) == "-" else Path(source), encoding))
        if isinstance(source, pd.Series):
            return source.astype(object), None
        return pd.Series([source] if isinstance(source, str) else list(source), dtype=object), None
    if not (is_frame or isinstance(source, str | PathLike)):
        raise UsageError("A column can be named only for a DataFrame or the path of a table.")
    table = source if is_frame else tables.read_table(source, list(dict.fromkeys([column, *keep])), encoding)
    if missing := [name for name in (column, *keep) if list(table.columns).count(name) != 1]:
        raise InputError(f"The DataFrame needs exactly one column named {missing[0]!r}.")
    return table[column].astype(object), table[keep] if keep else None


def _geocoder(
    prefer: str | Sequence[str], overrides: Overrides, nominatim: str | None, photon: str | None, rate: float
) -> Geocoder:
    if nominatim and photon:
        raise UsageError("Name one server: --nominatim or --photon.")
    server = None
    if url := nominatim or photon:
        from geoloc.places.geocoder.server import Server

        server = Server("nominatim" if nominatim else "photon", url, rate)
    if overrides is None or isinstance(overrides, Mapping):
        pairs = [(text, str(place or "")) for text, place in (overrides or {}).items()]
    else:
        table = tables.read_table(overrides, ["text", "place"])
        pairs = list(zip(table["text"], table["place"], strict=True))
    return Geocoder([prefer] if isinstance(prefer, str) else prefer, pairs, server)
