"""Writing the tables and polygons that ship in geoloc/places/data."""

import gzip
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import shapely

from geoloc.places.polygons import STEPS_PER_DEGREE, Polygons
from geoloc.places.sources import DATA


def write_rows(name: str, rows: Iterable[Iterable[object]]) -> None:
    """Write tab-separated rows. The same rows give the same bytes."""
    text = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    (DATA / name).write_bytes(gzip.compress(text.encode(), mtime=0))


def save_polygons(path: Path, keys: list[str], polygons: Polygons) -> None:
    """Each point is stored as its distance from the one before, which compresses well."""
    multipolygons = [shapely.MultiPolygon(list(shapely.get_parts(polygon))) for polygon in polygons]
    _, points, (rings, parts, areas) = shapely.to_ragged_array(shapely.orient_polygons(multipolygons))
    steps = np.diff(np.round(points * STEPS_PER_DEGREE).astype(np.int32), axis=0, prepend=np.int32(0))
    np.savez_compressed(path, keys=keys, steps=steps.T.copy(), rings=rings, parts=parts, areas=areas)
