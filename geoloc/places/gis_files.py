"""Shapefiles and GeoPackages, which GDAL turns into GeoJSON in longitude and latitude."""

import warnings
from io import BytesIO
from pathlib import Path

from geoloc.errors import InputError, MissingExtraError

SUFFIXES = (".shp", ".zip", ".gpkg")


def as_geojson(path: Path) -> str:
    """A file that does not state its projection is taken to be in longitude and latitude."""
    try:
        import pyogrio.errors
        import pyogrio.raw
    except ImportError:
        raise MissingExtraError("Reading a shapefile or a GeoPackage", "gis") from None

    converted = BytesIO()
    try:
        layers = [name for name, kind in pyogrio.list_layers(path) if kind and not _is_point_or_line(kind)]
        if len(layers) != 1:
            held = f"the layers {', '.join(layers)}: save one by itself" if layers else "no polygons"
            raise InputError(f"{path} holds {held}.")
        about, _, shapes, columns = pyogrio.raw.read(path, layers[0], force_2d=True, datetime_as_string=True)
        with warnings.catch_warnings(action="ignore"):  # pyogrio warns where no projection is stated.
            pyogrio.raw.write(
                converted,
                shapes,
                columns,
                about["fields"],
                driver="GeoJSON",
                geometry_type="Unknown",
                crs=about["crs"],
                # This standard allows only longitude and latitude, so GDAL reprojects.
                RFC7946=bool(about["crs"]),
            )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"Cannot read {path} as a shapefile or a GeoPackage: {error}") from error
    return converted.getvalue().decode()


def _is_point_or_line(geometry_type: str) -> bool:
    return "Point" in geometry_type or "Line" in geometry_type
