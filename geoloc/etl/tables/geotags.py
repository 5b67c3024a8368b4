"""The points and place tags in a table's rows."""

import re

import numpy as np
import pandas as pd

from geoloc.arrays import Bools, Floats
from geoloc.errors import Refusal
from geoloc.etl.facts import Columns
from geoloc.etl.tables.candidates import are_inhabitable, near_towns
from geoloc.etl.tables.fields import POINT
from geoloc.etl.tables.layouts import PLAIN
from geoloc.etl.tables.rows import Rows
from geoloc.records.geotags import TOWN_OR_FINER, place
from geoloc.tables.values import Text, as_pairs, is_among, is_given, matches, without

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE]-?\d+)?")


def points(rows: Rows, *, required: bool) -> tuple[Floats, Floats]:
    lat, lon = rows.parsed("lat"), rows.parsed("lon")
    for name, order in (("lon_lat", -1), ("lat_lon", 1)):
        if (wanted := matches(text := rows.read(name), r"\d") & np.isnan(lat)).any():
            lat[wanted], lon[wanted] = as_pairs(text.filter(wanted))[::order]
            rows.doubt(wanted & np.isnan(lat + lon), f"{name} is not a point")
    if not rows.plan.layout.marks:  # A tool does not mix them up.
        _refuse_if_swapped(rows, lat, lon)
    rows.doubt(np.isnan(lat) != np.isnan(lon), "only one coordinate")
    outside, nowhere = (abs(lat) > 90) | (abs(lon) > 180), (lat == 0) & (lon == 0)
    rows.doubt(outside, "coordinates are out of range")
    if required:
        rows.reject(np.isnan(lat), "no coordinates")
        rows.reject(nowhere, "(0, 0) is no place")
    unknown = outside | nowhere | np.isnan(lat + lon)
    lat[unknown] = lon[unknown] = np.nan
    return lat, lon


def _refuse_if_swapped(rows: Rows, lat: Floats, lon: Floats) -> None:
    """Columns that a header names are believed wherever people could live at such latitudes."""
    known = rows.good & ~np.isnan(lat + lon) & ((lat != 0) | (lon != 0))
    as_given, turned = known & are_inhabitable(lat, lon), known & are_inhabitable(lon, lat)
    gained, lost = turned & ~as_given, as_given & ~turned
    # One such row among several is a slip, and costs only itself.
    impossible = gained.sum() >= max(min(2, known.sum()), 0.05 * known.sum(), 1 + 10 * lost.sum())
    # In Europe either order is a possible latitude, but Munich turned round is in the sea.
    doubtful = rows.plan.layout is not PLAIN and turned.sum() > 1 and not lost.any()
    if impossible or (
        doubtful and near_towns(lat[turned], lon[turned]) < 0.4 and near_towns(lon[turned], lat[turned]) > 0.9
    ):
        at = np.argmax(gained if impossible else turned)
        advice = "so put latitude first or name the columns rightly in a header"
        raise Refusal(
            f"latitude {lat[at]:g} and longitude {lon[at]:g} look swapped, {advice}", int(rows.lines[at])
        )


def geotags(rows: Rows, is_repost: Bools) -> Columns:
    """A repost has none, whatever its original has."""
    lat, lon = points(rows, required=rows.plan.kind != "posts")
    names, kinds, countries = rows.prose("place_name"), rows.word("place_type"), rows.word("place_country")
    countries = without(countries, ~matches(countries, "^..$"))
    exact, boxed = ~np.isnan(lat), np.isnan(lat)
    nested = any(each.column.lower() == "coordinates.latitude" for each in rows.fields.get("lat", ()))
    if rows.plan.layout.points_may_be_places or nested:
        exact &= ~is_given(names) & ~is_given(kinds)
    elif not rows.plan.layout.fields.keys() & rows.fields.keys() & set(POINT):
        exact &= ~_stands_for_its_place(names, kinds, lat, lon)
    if (on_a_box := ~boxed & ~exact).any():
        # A point on a state's box says nothing. A place of no stated type is small if it has a town's name.
        small = exact | is_among(kinds, TOWN_OR_FINER)
        if (untyped := on_a_box & ~is_given(kinds)).any():
            from geoloc.places.tags import tagged_towns

            described = (
                names.filter(untyped).to_pylist(),
                countries.fill_null("").filter(untyped).to_pylist(),
            )
            small[untyped] = tagged_towns(*described, lat[untyped], lon[untyped]) >= 0
        lat[~small] = lon[~small] = np.nan
    for field in ("box", "box_by_axis"):
        wanted = np.flatnonzero(boxed & matches(boxes := rows.read(field), r"\d"))
        for at, box, kind in zip(
            wanted, boxes.take(wanted).to_pylist(), kinds.take(wanted).to_pylist(), strict=True
        ):
            if (sides := _sides(box, field == "box_by_axis")) and (centre := place(kind, *sides)):
                lat[at], lon[at] = centre.lat, centre.lon
    lat[is_repost] = lon[is_repost] = np.nan
    untagged = exact | np.isnan(lat)
    tags = {"place": without(names, untagged), "place_country": without(countries, untagged)}
    return {"lat": lat, "lon": lon, "exact": exact, **tags}


def _stands_for_its_place(names: Text, kinds: Text, lat: Floats, lon: Floats) -> Bools:
    """Some tools give each tagged post a point, which is the middle of the tag's box if it had none."""
    tagged = is_given(names) | is_given(kinds)
    if not tagged.any() or np.isnan(lat[tagged]).any():
        return np.zeros(len(lat), bool)
    tags = pd.DataFrame({"name": names.fill_null("").to_pandas(), "lat": lat, "lon": lon})
    is_repeated, is_alone = tags.duplicated(keep=False), ~tags["name"].duplicated(keep=False)
    is_large = is_given(kinds) & ~is_among(kinds, TOWN_OR_FINER)
    return tagged & (is_repeated | (is_large & (is_alone | ~is_given(names)))).to_numpy()  # type: ignore[no-any-return]


def _sides(box: str, by_axis: bool) -> tuple[float, float, float, float] | None:
    """West, south, east and north, from corners or, `by_axis`, from all longitudes and then all latitudes."""
    numbers = list(map(float, _NUMBER.findall(box)))
    if not numbers or len(numbers) % 2:
        return None
    if len(numbers) == 4 and not by_axis:  # Its west may lie beyond longitude 180.
        return numbers[0], numbers[1], numbers[2], numbers[3]
    half = len(numbers) // 2
    lons, lats = (numbers[:half], numbers[half:]) if by_axis else (numbers[::2], numbers[1::2])
    return min(lons), min(lats), max(lons), max(lats)
