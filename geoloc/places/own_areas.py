"""Reading the researcher's own areas, such as health districts, from GeoJSON, a shapefile or a GeoPackage."""

import math
import re
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import shapely
import shapely.affinity

from geoloc.arrays import Floats
from geoloc.errors import InputError, UsageError
from geoloc.places import gis_files
from geoloc.places.boundaries import Areas, boundaries
from geoloc.places.gazetteer import gazetteer
from geoloc.places.polygons import PolygonFinder, Polygons
from geoloc.schemas.corpus import Corpus
from geoloc.tables.values import as_numbers, is_missing

MAX_BYTES = 500_000_000
# Some tools write the edge of the map as 180.00000000000006.
_ROUNDING_DEGREES = 1e-6
# Borders that were drawn or simplified apart overlap in slivers, of up to this share of an area.
_SLIVER_SHARE = 0.02
# No border has an edge that spans this much longitude: it is a short one, across longitude 180.
_JUMP_DEGREES = 300
_ON_LAND_SHARE = 0.95
_FAR_MORE = 5
_OTHER_FORMATS = (".kml", ".kmz", ".gdb", ".fgb", ".dbf", ".gml")
_HOW_TO_CONVERT = "convert it with `ogr2ogr -f GeoJSON -t_srs EPSG:4326 areas.geojson FILE`, or in QGIS"
# Python writes a missing value so, though JSON has no such word.
_NAN = re.compile(r": ?NaN(?=\s*[,}])")


class _Feature(msgspec.Struct):
    geometry: msgspec.Raw = msgspec.Raw(b"null")
    properties: dict[str, Any] | None = None
    id: str | int | float | None = None


class _Document(_Feature):
    type: str = ""
    features: list[_Feature] = []
    crs: Any = None


def read_areas(path: str | Path, id_property: str, corpus: Corpus | None = None) -> Areas:
    """The polygons of a file, as areas whose codes are the values of `id_property`.

    Features that share a code are one area. The properties `name` and `population` are used if they are
    there, in any letter case. A point outside every polygon has no area. The users of a `corpus`
    help to tell that the file's coordinates are swapped.
    """
    path = Path(path)
    features, crs = _features(path)
    codes = _codes(path, features, id_property)
    polygons = _polygons(path, features, codes)
    # In the order of their codes, so that the order of the features changes nothing.
    parts = pd.DataFrame({"code": codes, "name": _property(features, "name"), "polygon": polygons})
    members = parts.assign(people=_populations(path, features, codes)).groupby("code")
    names, people = _names(path, members["name"].unique()), members["people"]
    joined = shapely.orient_polygons(
        np.array([shapely.union_all(its) for _, its in members["polygon"]], object)
    )
    _refuse_overlaps(path, list(names), joined)
    finder, places = PolygonFinder(joined), gazetteer()
    _refuse_swapped(path, finder, joined, "EPSG::4326" in str(crs), corpus)
    none = np.full(len(members), -1, np.int32)
    return Areas(
        level="area",
        vintage="The boundaries are the study's own.",
        code=np.array(list(names), object),
        name=np.array(list(names.values()), object),
        # The parts of one area either all repeat its population, or each have their own.
        population=people.sum().where(people.nunique() > 1, people.max()).to_numpy(),
        geonames_id=np.zeros(len(members), np.int64),
        region=none,
        country=none,
        of_town=finder.holding(places.lat, places.lon),
        _find=finder.holding,
        _load_polygons=lambda: joined,
    )


def _features(path: Path) -> tuple[list[_Feature], Any]:
    """Those with a geometry, and the coordinate system that the file states."""
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path} is not GeoJSON: {_HOW_TO_CONVERT}.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB: simplify its polygons first.")
        is_gis_file = path.suffix.lower() in gis_files.SUFFIXES
        text = gis_files.as_geojson(path) if is_gis_file else path.read_text("utf-8-sig")
        document = msgspec.json.decode(_NAN.sub(": null", text), type=_Document)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not in UTF-8, as GeoJSON must be: save it as UTF-8.") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not GeoJSON ({error}): {_HOW_TO_CONVERT}.") from error
    if document.type not in ("FeatureCollection", "Feature"):
        raise InputError(f"{path} is not a GeoJSON FeatureCollection: {_HOW_TO_CONVERT}.")
    features = [document] if document.type == "Feature" else document.features
    # Offices list areas such as "not in any district" without a geometry.
    if drawn := [feature for feature in features if bytes(feature.geometry) != b"null"]:
        return drawn, document.crs
    raise InputError(f"{path} holds no polygons.")


def _property(features: list[_Feature], name: str) -> list[str]:
    """Each feature's value of a property, whose letter case matters only if that tells two apart."""
    spellings = [key for key in _property_names(features) if key.casefold() == name.casefold()]
    key = name if name in spellings or not spellings else spellings[0]
    return [_text((feature.properties or {}).get(key)) for feature in features]


def _property_names(features: list[_Feature]) -> list[str]:
    return list(dict.fromkeys(key for feature in features for key in feature.properties or {}))


def _codes(path: Path, features: list[_Feature], id_property: str) -> list[str]:
    codes = _property(features, id_property)
    if not any(codes) and id_property.casefold() == "id":
        codes = [_text(feature.id) for feature in features]
    if not any(codes):
        choices = ", ".join(_property_names(features)) or "none"
        raise UsageError(f"No feature of {path} has the property {id_property!r}. Its properties: {choices}.")
    if "" in codes:
        raise InputError(f"Feature {codes.index('') + 1} of {path} has no value for {id_property!r}.")
    return codes


def _names(path: Path, given: pd.Series) -> dict[str, str]:
    """Where most codes join several names, as a state's joins its counties, such an area goes by its code."""
    names = {str(code): sorted(set(its) - {""}) for code, its in given.items()}
    shared = [code for code, its in names.items() if len({name.casefold() for name in its}) > 1]
    for code in shared:
        if len(shared) <= len(names) / 2 or code.startswith("-"):  # Such as -99, which stands for none.
            first, second, *_ = names[code]
            raise InputError(
                f"{first} and {second} have the same code, {code}, in {path}: name a property that tells "
                "them apart in --area-id, or give them one name if they are one area."
            )
    return {code: code if code in shared or not its else its[0] for code, its in names.items()}


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else " ".join(str(value).split())


def _populations(path: Path, features: list[_Feature], codes: list[str]) -> Floats:
    given = pd.Series(_property(features, "population"))
    people = as_numbers(given, whole=True)
    for at in np.flatnonzero(~(people >= 0) & ~is_missing(given))[:1]:
        raise InputError(
            f"The population of {codes[at]} in {path} is {given[at]!r}, which is not a number of people."
        )
    return people


def _polygons(path: Path, features: list[_Feature], codes: list[str]) -> Polygons:
    shapes = shapely.from_geojson([bytes(feature.geometry) for feature in features], on_invalid="ignore")
    for code, shape in zip(codes, shapes, strict=True):
        if shape is None:
            raise InputError(
                f"The geometry of {code} in {path} is not valid GeoJSON, or its ring is not closed."
            )
        if shapely.get_dimensions(shape) < 2 or shape.is_empty:
            raise InputError(f"{code} in {path} is a {shape.geom_type} with no area: areas must be polygons.")
    west, south, east, north = shapely.total_bounds(shapes)
    if max(-west, east) > 360 or max(-south, north) > 180:
        is_gis_file = path.suffix.lower() in gis_files.SUFFIXES
        remedy = "a shapefile needs its .prj file" if is_gis_file else _HOW_TO_CONVERT
        raise InputError(f"{path} is in projected coordinates, not longitude and latitude: {remedy}.")
    if max(-south, north) > 90 + _ROUNDING_DEGREES:
        raise InputError(f"{path} has latitudes beyond 90: GeoJSON puts the longitude first.")
    return np.array([_cut_at_180(shape) for shape in shapely.force_2d(shapes)], object)


def _cut_at_180(shape: Any) -> Any:
    """A valid polygon between longitudes -180 and 180, also from one that runs past 180 or jumps there."""
    parts = []
    for part in shapely.get_parts(shapely.get_parts(shape)):
        if part.geom_type != "Polygon":
            continue
        if _jumps_at_180(part):
            part = shapely.transform(part, lambda points: points + np.outer(points[:, 0] < 0, [360, 0]))
        part = shapely.make_valid(part, method="structure", keep_collapsed=False)
        if part.bounds[0] < -180 or part.bounds[2] > 180:
            turns = [shapely.affinity.translate(part, degrees) for degrees in (-360, 0, 360)]
            pieces = shapely.get_parts(shapely.intersection(turns, shapely.box(-180, -90, 180, 90)))
            part = shapely.union_all(pieces[shapely.area(pieces) > 0])
        parts.append(part)
    return parts[0] if len(parts) == 1 else shapely.union_all(parts)


def _jumps_at_180(polygon: Any) -> bool:
    """A box from 170 east to -170 does, and one from -170 east to 170 does not: its winding tells."""
    spans = np.abs(np.diff(shapely.get_coordinates(polygon.exterior)[:, 0]))
    if not ((spans > _JUMP_DEGREES) & (spans < 360 - _ROUNDING_DEGREES)).any():
        return False
    return not (polygon.exterior.is_ccw and math.isclose(polygon.area, polygon.envelope.area))


def _refuse_overlaps(path: Path, codes: list[str], polygons: Polygons) -> None:
    """A user cannot be counted in two areas. A sliver goes to the one whose code comes first."""
    one, other = shapely.STRtree(polygons).query(polygons, predicate="intersects")
    one, other, sizes = one[one < other], other[one < other], shapely.area(polygons)
    shares = shapely.area(shapely.intersection(polygons[one], polygons[other]))
    shares /= np.minimum(sizes[one], sizes[other])
    if (shares > _SLIVER_SHARE).any():
        worst = shares.argmax()
        raise InputError(
            f"{codes[one[worst]]} and {codes[other[worst]]} overlap in {path}, by {shares[worst]:.0%} of the "
            "smaller: put areas that overlap in separate files."
        )


def _refuse_swapped(
    path: Path,
    finder: PolygonFinder,
    polygons: Polygons,
    says_latitude_first: bool,
    corpus: Corpus | None,
) -> None:
    """Italy with its latitude first lies on Ethiopia and the Red Sea, so it is not enough to hold towns."""

    def held(lat: Floats, lon: Floats) -> int:
        return int(np.count_nonzero(finder.holding(lat, lon) >= 0))

    places = gazetteer()
    towns, mirrored = held(places.lat, places.lon), finder.holding(places.lon, places.lat) >= 0
    is_swapped = False
    if mirrored.sum() > _FAR_MORE * towns:
        is_swapped = not towns or (
            not _is_on_land(polygons)
            and (says_latitude_first or _is_on_land(shapely.transform(polygons, np.fliplr)))
        )
    if corpus is not None:
        lat, lon = np.r_[corpus.home_lat, corpus.profile_lat], np.r_[corpus.home_lon, corpus.profile_lon]
        lat, lon = lat[np.isfinite(lat)], lon[np.isfinite(lat)]
        is_swapped |= held(lon, lat) > max(len(lat) / 2, _FAR_MORE * held(lat, lon))
    if is_swapped and mirrored.any():
        country = boundaries("country").name[np.bincount(places.country[mirrored]).argmax()]
        raise InputError(
            f"The polygons of {path} seem to have the latitude first, and would lie in {country} with their "
            "coordinates swapped: GeoJSON puts the longitude first."
        )


def _is_on_land(polygons: Polygons) -> bool:
    land = boundaries("region").polygons
    own, region = shapely.STRtree(land).query(polygons)
    dry = shapely.area(shapely.intersection(polygons[own], land[region])).sum()
    return bool(dry >= _ON_LAND_SHARE * shapely.area(polygons).sum())
