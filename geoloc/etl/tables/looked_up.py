"""Points that a table's maker looked up from a place's name, or copied from the search. They are no geotags.

Phones give each post a point of its own, so a looked-up one shows by being shared, or a town's centre.
"""

import numpy as np
import pandas as pd

from geoloc.arrays import Bools
from geoloc.etl.tables.candidates import author_in, coordinates, home, is_hinted, points
from geoloc.etl.tables.layouts import Column, Fields, supplied
from geoloc.etl.tables.sample import MOSTLY, Sample, option
from geoloc.places.gazetteer import gazetteer
from geoloc.places.geometry import miles_between
from geoloc.tables.columns import listed, plain_names
from geoloc.tables.values import is_missing, without

_GEOCODERS_DECIMALS = 5
"""Coarser points may be shared by rounding. Instagram's true tags of whole towns have up to four."""
_AUTHORS_OF_A_SEARCH, _MANY_PLACES, _SIGNS_NEEDED = 5, 4, 3
_AT_THE_CENTRE_MILES = 0.5
_SHARE_FOUND = 0.2
"""A geocoder finds at least so many of the places. Fewer posts than that have a geotag."""


def ignore_looked_up(sample: Sample, chosen: Fields) -> None:
    fields = supplied(sample.find(plain_names("author", "profile", "post"), chosen) | chosen)
    plain = {name: each.column for name, (each,) in sample.find(plain_names("point"), fields).items()}
    is_whole = plain.keys() in ({"lat", "lon"}, {"lat_lon"}, {"lon_lat"})
    if not is_whole or _ignored(sample, plain, fields):
        for way in points(sample, fields):
            _ignored(sample, way, fields)


def _ignored(sample: Sample, way: dict[str, str], fields: Fields) -> bool:
    # A point inside an object is the platform's own.
    is_open = set(way.values()) <= set(sample.header) & set(sample.paths)
    if why := is_open and _origin(sample, way, fields):
        sample.ignore(way.values())
        sample.notes.append(
            f"The points in {listed(list(way.values()))} seem to {why}, so they are not geotags. If the "
            f"posts were sent from there, use {' '.join(option(*each) for each in way.items())}."
        )
    return bool(why)


def _origin(sample: Sample, way: dict[str, str], fields: Fields) -> str | None:
    lat, lon = coordinates(sample, way)
    author = author_in({"handle": sample.unsure("author")} | fields)
    point = pd.Series(lat + 1j * lon).where(lambda each: each != 0)
    if not point.count():
        return None
    rows = pd.DataFrame({"point": point, "author": sample.listed(author) if author else point.index})
    is_geocoded = any(is_hinted("geocoded", name) for name in sample.header)
    location = (fields.get("location") or home(sample, fields))[:1]
    if location and _follow_from(rows, _places(sample, location), is_geocoded, is_profiles=True):
        return f"have been looked up from {location[0].column!r}"
    if any(len(sample.values(each)) for each in fields.get("place_name", ())):
        return None  # The middle of a tag's box counts as that tag.
    free = map(Column, sample.free(fields | {"location": location, "author": (author,) if author else ()}))
    others = tuple(filter(sample.are_places, free))
    # All of them together too, as a country may stand in for a missing town.
    for columns in dict.fromkeys([*zip(others), others]):
        if columns and _follow_from(rows, _places(sample, columns), is_geocoded):
            return f"have been looked up from {listed([each.column for each in columns])}"
    # Posts that are tagged with a venue or a town share their points too, so a name must tell of the search.
    if not any(is_hinted("searched", name) for name in sample.header):
        return None
    crowded = rows.groupby("point")["author"].transform("nunique") >= _AUTHORS_OF_A_SEARCH
    return "be the centres of a search, as many authors share each" if crowded.mean() >= MOSTLY else None


def _places(sample: Sample, columns: tuple[Column, ...]) -> pd.DataFrame:
    texts = (sample.cells.read(each) for each in columns)
    return pd.DataFrame(dict(enumerate(without(text, is_missing(text)).to_pandas() for text in texts)))


def _follow_from(
    rows: pd.DataFrame, places: pd.DataFrame, is_geocoded: bool, *, is_profiles: bool = False
) -> bool:
    """Whether each point follows from a place, and enough signs show that this is no chance.

    None are needed where a column's name shows that the table `is_geocoded`.
    """
    rows = rows.assign(place=places.fillna("").sum(axis="columns")).drop_duplicates()
    has_place, has_point = rows["place"] != "", rows["point"].notna()
    both = rows[has_place & has_point]
    at_usual_point = both.groupby(["place", "point"], sort=False).size().groupby("place").max()
    found, against = len(at_usual_point), has_point.sum() - at_usual_point.sum()
    if against >= (1 - MOSTLY) * has_point.sum() or len(both) < _SHARE_FOUND * has_place.sum():
        return False
    if is_geocoded or not (found >= _MANY_PLACES or _are_fine(both["point"])):
        return is_geocoded
    signs = (both.duplicated(["place", "point"], keep=False) | _are_centres(both["point"], places)).sum()
    if is_profiles and found >= _MANY_PLACES:
        # Authors without a location would have true geotags as often as the others.
        signs += (~has_place).sum() * len(both) / has_place.sum()
    needed = max(min(_SIGNS_NEEDED, len(rows) / 2), len(both) / 2)
    return bool(signs >= needed and signs > MOSTLY * (signs + against))


def _are_fine(points: pd.Series) -> bool:
    """Whether most of them have a geocoder's decimals."""
    known = points.to_numpy()
    rounding = abs(known - known.round(_GEOCODERS_DECIMALS - 1))
    return bool(np.mean(rounding > 0.1 ** (_GEOCODERS_DECIMALS + 3)) >= 0.5)


def _are_centres(points: pd.Series, places: pd.DataFrame) -> Bools:
    """Of a town that one of the row's places names."""
    from geoloc.places.tags import tagged_towns

    lat, lon, towns = points.to_numpy().real, points.to_numpy().imag, gazetteer()
    found = np.zeros(len(points), bool)
    for _, names in places.loc[points.index].fillna("").items():
        town = tagged_towns(names.tolist(), [None] * len(names), lat, lon)
        miles = miles_between(lat, lon, towns.lat[town], towns.lon[town])
        found |= (town >= 0) & (miles < _AT_THE_CENTRE_MILES)
    return found
