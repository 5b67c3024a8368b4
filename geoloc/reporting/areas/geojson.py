"""A table of areas as GeoJSON (RFC 7946)."""

from functools import cache
from pathlib import Path

import msgspec

from geoloc.reporting.areas.counts import AreaTable
from geoloc.tables import replacing


def write_geojson(published: AreaTable, path: str | Path) -> None:
    """An area is a polygon. A town, or an area with no polygon, is a point; a pool has no geometry."""
    table, areas = published.table, published.areas

    @cache
    def polygon(area: int) -> msgspec.Raw | None:
        import shapely

        shape = None if areas is None else areas.polygons[area]
        return None if shape is None else msgspec.Raw(shapely.to_geojson(shape).encode())

    features = []
    for row, area in zip(table.astype(object).to_dict("records"), published.area.tolist(), strict=True):
        point = {"type": "Point", "coordinates": [row["lon"], row["lat"]]}
        geometry = None if area < 0 else polygon(area) or point
        features.append(msgspec.json.encode({"type": "Feature", "geometry": geometry, "properties": row}))
    with replacing(path) as draft:
        draft.write_bytes(b'{"type":"FeatureCollection","features":[\n%b\n]}\n' % b",\n".join(features))
