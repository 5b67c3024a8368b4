"""The columns whose values show that they could give a field, whatever they are called.

Words in their names only put them in order, and rule out those that are about something else.
"""

from itertools import permutations, takewhile

import numpy as np
from msgspec.structs import replace

from geoloc.arrays import Bools, Floats
from geoloc.etl.tables.layouts import Column, Fields
from geoloc.etl.tables.sample import MOSTLY, Sample
from geoloc.etl.tables.x_ids import agree, times_in
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import miles_between
from geoloc.tables.columns import hint_in
from geoloc.tables.contents import Content
from geoloc.tables.values import as_ids, as_numbers, as_pairs, has_rounded_ids

_ROWS_A_LABEL = 20
"""A column that has a new value only once in so many rows holds labels."""
_A_CODE = "^[A-Z]{2,3}$"
_MOST_DECIMALS, _POINTS_TRIED = 10, 15
_INHABITED_LATITUDES = (-60, 80)
_NEAR_A_TOWN_MILES, _SHARE_NEAR_TOWNS = 10, 0.7


def candidates(sample: Sample, field: str, fields: Fields) -> list[str]:
    """Among the free columns, from the likeliest."""
    free = [path for path in sample.free(fields) if not is_about_something_else(path, field)]
    found = [path for path in free if _shows(sample, field, Column(path), fields)]
    # Ids beat handles. A post's own text and time vary more than its author's bio and time of joining.
    found.sort(key=lambda path: (sample.content(Column(path)) != Content.IDS, -sample.distinct(Column(path))))
    # Where comments repeat their post, `comment_author` varies more than `post_author`.
    of_items = {path: sample.distinct(Column(path)) for path in found if is_hinted("item", path)}
    is_author = field == "user_id"
    return sorted(found, key=lambda path: (is_author * -of_items.get(path, sample.rows), rank(field, path)))


def clear(sample: Sample, field: str, fields: Fields) -> tuple[Column, ...]:
    """The likeliest candidate, if it is the only one or its name speaks for it."""
    found = candidates(sample, field, fields)
    return (Column(found[0]),) if len(found) == 1 or (found and is_hinted(field, found[0])) else ()


def home(sample: Sample, fields: Fields) -> tuple[Column, ...]:
    """Places may be anything's, such as the search's, so the column's name must also speak for it."""
    return tuple(each for each in clear(sample, "location", fields) if is_hinted("home", each.column))


def rank(field: str, path: str) -> float:
    """By the best of the field's hints that is in the name. Infinite if none is."""
    return hint_in(path, "hints", "lat_lon" if field == "lon_lat" else field)


def is_hinted(field: str, path: str) -> bool:
    return rank(field, path) < np.inf


def is_about_something_else(path: str, field: str) -> bool:
    return min(hint_in(path, "elsewhere", "any"), hint_in(path, "elsewhere", field)) < np.inf


def _shows(sample: Sample, field: str, column: Column, fields: Fields) -> bool:
    content, hinted, author = sample.content(column), is_hinted(field, column.column), author_in(fields)
    is_varied = sample.is_filled(column) and _ROWS_A_LABEL * sample.distinct(column) >= sample.rows
    match field, content:
        case "user_id" | "source_id" | "target_id", Content.IDS | Content.HANDLES | Content.NUMBERS:
            return is_varied and _are_accounts(sample, column, fields, hinted=hinted)
        case "handle", Content.HANDLES if author and is_varied:
            counts = {sample.distinct(author), sample.distinct(author, column), sample.distinct(column)}
            return len(counts) == 1 and counts != {1} and not sample.are_places(column)
        case "post_id", Content.IDS:
            return any(is_time_of(sample, each, column) for each in fields.get("created_at", ()))
        case "text", Content.PROSE | Content.NAMES if hinted or content == Content.PROSE:
            return is_varied and is_of_author(sample, column, author) is not True
        case "bio", Content.PROSE:
            return hinted or is_of_author(sample, column, author) is True
        case "created_at", Content.TIMES | Content.IDS:
            is_time = content == Content.TIMES or (hinted and sample.suits(field, column))
            return is_time and sample.is_filled(column) and is_of_author(sample, column, author) is not True
        case "location", _:
            return sample.are_places(column) and is_of_author(sample, column, author) is not False
        case ("lat" | "lon", Content.DECIMALS) | ("protected", Content.FLAGS):
            return hinted
    return False


def _are_accounts(sample: Sample, column: Column, fields: Fields, *, hinted: bool) -> bool:
    # `comment_id` names nobody, and `post_author` did not write `comment_text`.
    items = {rank("item", each.column) for each in (column, *fields.get("text", ()))} - {np.inf}
    if (is_hinted("item", column.column) and (len(items) > 1 or not hinted)) or sample.are_places(column):
        return False
    # Without a hint, numbers may be counts, and ids that no two texts share may be the posts'.
    if hinted or sample.content(column) == Content.NUMBERS:
        return hinted
    if sample.content(column) == Content.HANDLES:
        return sample.distinct(column) ** 2 >= 2 * sample.rows  # More than a code book has labels.
    texts = map(Column, sample.holding({}, Content.PROSE))
    recurs = any(sample.distinct(column, each) > sample.distinct(column) for each in texts)
    return recurs and not has_rounded_ids(sample.values(column))


def author_in(fields: Fields) -> Column | None:
    return next((each for name in ("user_id", "handle", "name") for each in fields.get(name, ())), None)


def is_of_author(
    sample: Sample, column: Column, author: Column | None, least_changes: int = 1
) -> bool | None:
    """Whether an author's rows all have one value there. None if too few authors have several rows."""
    if author is None:
        return None
    pairs = list(filter(all, zip(sample.listed(author), sample.listed(column), strict=True)))
    authors = len(dict(pairs))
    repeats, changes = len(pairs) - authors, len(set(pairs)) - authors
    if 2 * changes > repeats:
        return False if changes >= least_changes else None
    # Days and reposted texts repeat too, but among many authors.
    is_steady = repeats > 2 and changes <= (1 - MOSTLY) * repeats
    return (is_steady and 2 * sample.distinct(column) > authors) or None


def is_time_of(sample: Sample, times: Column, ids: Column) -> bool:
    """Whether those are X's ids of posts, and hold these times."""
    agreeing = agree(sample.times(times), times_in(as_ids(sample.cells.read(ids))))
    return bool(agreeing.sum(axis=1).max() > MOSTLY * sample.rows)


def with_regions(sample: Sample, town: Column, fields: Fields) -> Column:
    """A column of bare names, such as "Aberdeen", goes on in those of its state and its country."""
    if town.then or sample.share([town], ",") > 1 - MOSTLY:
        return town
    free = [path for path in sample.free(fields) if not is_about_something_else(path, "region")]
    then: list[str] = []
    for level in takewhile(lambda level: not is_hinted(level, town.column), ("country", "region")):
        named = (Column(path) for path in free if is_hinted(level, path) and path not in then)
        found = (each for each in named if sample.share([each], _A_CODE) > MOSTLY or sample.are_places(each))
        then[:0] = [each.column for each in found][:1]
    return replace(town, then=tuple(then))


def points(sample: Sample, fields: Fields) -> list[dict[str, str]]:
    """Each way to read free columns as points that lie near towns, as the columns of its fields."""
    pairs, decimals = (
        [path for path in sample.holding(fields, content) if not is_about_something_else(path, "lat_lon")]
        for content in (Content.POINTS, Content.DECIMALS)
    )
    ways = [{field: path} for path in pairs for field in ("lat_lon", "lon_lat")]
    ways += [{"lat": lat, "lon": lon} for lat, lon in permutations(decimals[:_MOST_DECIMALS], 2)]
    return [way for way in ways if near_towns(*coordinates(sample, way)) > _SHARE_NEAR_TOWNS]


def coordinates(sample: Sample, way: dict[str, str]) -> tuple[Floats, Floats]:
    if "lat" in way:
        return as_numbers(sample.cells.at(way["lat"])), as_numbers(sample.cells.at(way["lon"]))
    first, second = as_pairs(sample.cells.at(*way.values()))
    return (first, second) if "lat_lon" in way else (second, first)


def are_inhabitable(lat: Floats, lon: Floats) -> Bools:
    return np.asarray((lat == lat.clip(*_INHABITED_LATITUDES)) & (abs(lon) <= 180))


def near_towns(lat: Floats, lon: Floats) -> float:
    """The share of some of the points."""
    known = np.flatnonzero(are_inhabitable(lat, lon) & (lat != 0))
    if 2 * len(known) <= np.count_nonzero(np.nan_to_num(lat + lon)):
        return 0
    tried, places = known[:: max(1, len(known) // _POINTS_TRIED)], gazetteer()
    towns = places.nearest(lat := lat[tried], lon := lon[tried])
    return float(np.mean(miles_between(lat, lon, places.lat[towns], places.lon[towns]) < _NEAR_A_TOWN_MILES))
