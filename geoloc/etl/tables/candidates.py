"""The columns whose values show that they could give a field, whatever they are called.

Words in their names only put them in order, and rule out those that are about something else.
"""

import re
from itertools import permutations, takewhile

import numpy as np
import pandas as pd
from msgspec.structs import replace

from geoloc.arrays import Floats
from geoloc.etl.tables.layouts import Column, Fields
from geoloc.etl.tables.sample import Sample
from geoloc.etl.tables.x_ids import agree, times_in
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import miles_between
from geoloc.tables.columns import hint_in
from geoloc.tables.contents import Content
from geoloc.tables.times import as_times
from geoloc.tables.values import as_ids, as_numbers, as_pairs, as_prose, has_rounded_ids, is_missing, matches

_ACCOUNTS = {Content.IDS, Content.HANDLES, Content.NUMBERS}
_SHARE_OF_PLACES = 0.4
"""Of the location strings that people type, over half name a place."""
_ROWS_A_LABEL = 20
"""A column that has a new value only once in so many rows holds labels."""
_MOSTLY = 0.9
_A_CODE = "^[A-Z]{2,3}$"
_TRIED = 60
_LEAST_LOOKED_UP, _SIGNS_OF_LOOKING_UP = 4, 2
_MOST_DECIMALS, _POINTS_TRIED = 10, 15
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


def rank(field: str, path: str) -> float:
    """By the best of the field's hints that is in the name. Infinite if none is."""
    return hint_in(path, "hints", "lat_lon" if field == "lon_lat" else field)


def is_hinted(field: str, path: str) -> bool:
    return rank(field, path) < np.inf


def is_about_something_else(path: str, field: str) -> bool:
    return min(hint_in(path, "elsewhere", "any"), hint_in(path, "elsewhere", field)) < np.inf


def _shows(sample: Sample, field: str, column: Column, fields: Fields) -> bool:
    content, hinted = sample.content(column), is_hinted(field, column.column)
    author = author_in(fields)
    is_varied = sample.is_filled(column) and _ROWS_A_LABEL * sample.distinct(column) >= sample.rows
    match field:
        case "user_id" | "source_id" | "target_id":
            # Without a hint, numbers may be counts, and ids that no two texts share may be the posts'.
            prose = (Column(path) for path in sample.paths if sample.content(Column(path)) == Content.PROSE)
            recurs = any(sample.distinct(column, each) > sample.distinct(column) for each in prose)
            recurs = recurs and not has_rounded_ids(sample.values(column))
            are_many = sample.distinct(column) ** 2 >= 2 * sample.rows  # More than a code book has labels.
            is_clear = (
                hinted or (content == Content.HANDLES and are_many) or (content == Content.IDS and recurs)
            )
            # `comment_id` names nobody, and `post_author` did not write `comment_text`.
            items = {rank("item", each.column) for each in (column, *fields.get("text", ()))} - {np.inf}
            if is_hinted("item", column.column) and (len(items) > 1 or not hinted):
                return False
            return content in _ACCOUNTS and is_varied and is_clear and not are_places(sample, column)
        case "handle":
            is_one_each = author and sample.distinct(author) == sample.distinct(
                author, column
            ) == sample.distinct(column)
            return (
                content == Content.HANDLES
                and is_varied
                and bool(is_one_each)
                and not are_places(sample, column)
            )
        case "post_id":
            stated = fields.get("created_at", ())
            return content == Content.IDS and any(is_time_of(sample, each, column) for each in stated)
        case "text":
            is_words = content == Content.PROSE or (hinted and content == Content.NAMES)
            return is_words and is_varied and is_of_author(sample, column, author) is not True
        case "bio":
            return content == Content.PROSE and (hinted or is_of_author(sample, column, author) is True)
        case "created_at":
            is_time = content == Content.TIMES or (
                hinted and content == Content.IDS and sample.suits(field, column)
            )
            return is_time and sample.is_filled(column) and is_of_author(sample, column, author) is not True
        case "location":
            return are_places(sample, column) and is_of_author(sample, column, author) is not False
        case "lat" | "lon":
            return content == Content.DECIMALS and hinted
    return content == Content.FLAGS and hinted if field == "protected" else False


def author_in(fields: Fields) -> Column | None:
    return next((each for name in ("user_id", "handle", "name") for each in fields.get(name, ())), None)


def is_of_author(
    sample: Sample, column: Column, author: Column | None, least_changes: int = 1
) -> bool | None:
    """Whether an author's rows all have one value there. None if too few authors have several rows."""
    if author is None:
        return None
    rows = zip(*(sample.cells.read(each).to_pylist() for each in (author, column)), strict=True)
    pairs = list(filter(all, rows))
    authors = len(dict(pairs))
    repeats, changes = len(pairs) - authors, len(set(pairs)) - authors
    if 2 * changes > repeats:
        return False if changes >= least_changes else None
    # Days and reposted texts repeat too, but among many authors.
    return (
        True
        if repeats > 2 and changes <= (1 - _MOSTLY) * repeats and 2 * sample.distinct(column) > authors
        else None
    )


def is_time_of(sample: Sample, times: Column, ids: Column) -> bool:
    """Whether those are X's ids of posts, and hold these times."""
    in_ids = times_in(as_ids(sample.cells.read(ids)))
    stated = (as_times(sample.cells.read(times), day_first) for day_first in (True, False))
    return bool(sample.rows) and any(agree(each, in_ids).mean() > _MOSTLY for each in stated)


def are_places(sample: Sample, column: Column) -> bool:
    if sample.content(column) not in (Content.HANDLES, Content.NAMES):
        return False
    from geoloc.places.geocoder import Geocoder

    # Codes such as "de" and "ca" are more often languages, and @Leeds is an account.
    texts = [
        each
        for each in as_prose(sample.values(column).unique()[:_TRIED]).to_pylist()
        if not re.fullmatch("[a-z]{2,3}|[@#].*", each)
    ]
    return bool(texts) and bool((Geocoder().locate(texts).answers.place >= 0).mean() >= _SHARE_OF_PLACES)


def with_regions(sample: Sample, town: Column, fields: Fields) -> Column:
    """A column of bare names, such as "Aberdeen", goes on in those of its state and its country."""
    if town.then or sample.share([town], ",") > 1 - _MOSTLY:
        return town
    free = [path for path in sample.free(fields) if not is_about_something_else(path, "region")]
    then: list[str] = []
    for level in takewhile(lambda level: not is_hinted(level, town.column), ("country", "region")):
        named = (Column(path) for path in free if is_hinted(level, path) and path not in then)
        found = (
            each for each in named if sample.share([each], _A_CODE) > _MOSTLY or are_places(sample, each)
        )
        then[:0] = [each.column for each in found][:1]
    return replace(town, then=tuple(then))


def points(sample: Sample, fields: Fields) -> list[dict[str, str]]:
    """Each way to read free columns as points that lie near towns, as the columns of its fields."""
    free = [path for path in sample.free(fields) if not is_about_something_else(path, "lat_lon")]
    ways = []
    for path in (path for path in free if sample.content(Column(path)) == Content.POINTS):
        first, second = as_pairs(sample.cells.at(path))
        ways += [({"lat_lon": path}, first, second), ({"lon_lat": path}, second, first)]
    decimals = {
        path: as_numbers(sample.cells.at(path))
        for path in free
        if sample.content(Column(path)) == Content.DECIMALS
    }
    ways += [
        ({"lat": lat, "lon": lon}, decimals[lat], decimals[lon])
        for lat, lon in permutations(list(decimals)[:_MOST_DECIMALS], 2)
    ]
    return [columns for columns, lat, lon in ways if near_towns(lat, lon) > _SHARE_NEAR_TOWNS]


def is_looked_up(sample: Sample, column: Column, location: Column, author: Column | None) -> bool:
    """Whether a column of coordinates follows from the location, as no geotag does.

    The signs are authors who share both to the last digit, and authors who have neither.
    """
    places, values = sample.cells.read(location), sample.cells.read(column)
    rows = pd.DataFrame({"place": places.to_pandas(), "value": values.to_pandas()})
    rows["author"] = sample.cells.read(author).to_pandas() if author else rows.index
    has_place, has_value = ~is_missing(places), matches(values, "[1-9]")
    both = rows[has_place & has_value].drop_duplicates()
    pairs, found = len(both.drop_duplicates(["place", "value"])), both["place"].nunique()
    signs = len(both) - pairs + rows["author"][~has_place & ~has_value].nunique()
    return bool(
        found >= max(_LEAST_LOOKED_UP, _MOSTLY * pairs, sample.distinct(location) / 2)
        and (has_value & ~has_place).sum() <= (1 - _MOSTLY) * (~has_place).sum()
        and signs >= _SIGNS_OF_LOOKING_UP
    )


def near_towns(lat: Floats, lon: Floats) -> float:
    """The share of some of the points."""
    known = np.flatnonzero((abs(lat) <= 90) & (abs(lon) <= 180) & (lat != 0))
    if 2 * len(known) <= np.count_nonzero(np.nan_to_num(lat + lon)):
        return 0
    tried, places = known[:: max(1, len(known) // _POINTS_TRIED)], gazetteer()
    towns = places.nearest(lat := lat[tried], lon := lon[tried])
    return float(np.mean(miles_between(lat, lon, places.lat[towns], places.lon[towns]) < _NEAR_A_TOWN_MILES))
