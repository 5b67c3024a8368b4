"""What part of the world a map shows, and in which equal-area projection."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import shapely

from geoloc.arrays import Bools, Floats, Ints
from geoloc.places.boundaries import boundaries
from geoloc.places.geometry import unit_vectors
from geoloc.places.polygons import Polygons

Projection = Callable[[Floats], Floats]
"""From rows of longitude and latitude to rows of x and y, in radii of the Earth."""

ONE_COUNTRY_SHARE = 0.9
"""A study with this share of its users in one country is mapped as that country, or with its neighbours."""
_ONE_CONTINENT_SHARE = 0.95
# A span is the angle from the middle of some points to the farthest of them.
_WIDEST_DEGREES = 55.0  # A wider span is drawn on a map of the world.
_WHOLE_COUNTRY_SPAN = 0.5  # Shapes that span this much of their country are shown with all of it.
_LOCAL_SPAN = 0.6  # A map of towns closes in on the central ones if they span less than this of all.
_NEIGHBOURS_SPAN = 4.0  # Other countries are left out if they would multiply the span by more.
_MAIN_ISLAND_SHARE = 0.05  # Of the area of a shape's largest part. Smaller ones do not widen the frame.
_MARGIN = 0.05
_LEAST_RADII = 0.01
_FLATTEST, _TALLEST = 0.5, 0.9  # Height over width.
_LAMBERT = "Lambert azimuthal equal-area"
_ALASKA_SCALE = 0.35


@dataclass(frozen=True)
class View:
    project: Projection
    box: tuple[float, float, float, float]
    """Left, bottom, right and top, after projection."""
    projection_name: str
    shows: Bools
    """Which of the shapes that the view was chosen for are in it."""
    country: int = -1
    """The country that the map is of, if it is of one."""
    insets: tuple[tuple[float, float, str], ...] = ()
    """A label for each part that was moved. A map with insets has no room for other countries."""

    @property
    def is_world(self) -> bool:
        return self.project is equal_earth

    @property
    def height_per_width(self) -> float:
        left, bottom, right, top = self.box
        return (top - bottom) / (right - left)


def choose_view(shapes: Polygons, users: Floats, by_country: bool = False) -> View:
    """A view of these polygons or points, which leaves out a few users if they would make it far wider."""
    outline, owner = _outlines(shapes)
    anchors = shapely.get_coordinates(shapely.point_on_surface(shapes))
    everything, central = np.ones(len(shapes), bool), _central(anchors, users)

    def with_all_in_frame(view: View, candidates: Bools) -> View:
        in_frame = shapely.contains_xy(shapely.box(*view.box), *view.project(anchors).T)
        return replace(view, shows=view.shows | (candidates & in_frame))

    country = boundaries("country").at(anchors[:, 1], anchors[:, 0])
    main = int(np.bincount(country, users).argmax())
    at_home = country == main
    if users[at_home].sum() >= ONE_COUNTRY_SHARE * users.sum() and not by_country:
        span, near = _span(outline[at_home[owner]]), at_home & central
        # Circles need more room than colours do.
        is_local = not shapely.area(shapes).any() and _span(outline[near[owner]]) < _LOCAL_SPAN * span
        shows = near if is_local else at_home
        view = _country_view(outline[shows[owner]], main, shows)
        # Neighbouring countries are taken in, unless the map is to be of the US or of part of a country.
        if view.insets or is_local or at_home.all() or _span(outline) > _NEIGHBOURS_SPAN * span:
            return with_all_in_frame(view, at_home)
    for shows in (everything, central):
        if _span(points := outline[shows[owner]]) <= _WIDEST_DEGREES:
            return with_all_in_frame(_view_around(points, shows), everything)
    return View(equal_earth, (-2.72, -1.1, 2.72, 1.33), "Equal Earth", everything)


def equal_earth(points: Floats) -> Floats:
    """Šavrič, Patterson and Jenny (2019)."""
    lon, lat = np.radians(points).T
    angle = np.arcsin(np.sqrt(3) / 2 * np.sin(lat))
    height = np.polynomial.Polynomial([0, 1.340264, 0, -0.081106, 0, 0, 0, 0.000893, 0, 0.003796])
    return np.column_stack([2 / np.sqrt(3) * lon * np.cos(angle) / height.deriv()(angle), height(angle)])


def lambert_azimuthal(centre: tuple[float, float], points: Floats) -> Floats:
    """`centre` is a longitude and a latitude. Longitude 180 is a meridian like any other here."""
    lon, lat = centre
    up, east, north = unit_vectors([lat, 0, lat + 90], [lon, lon + 90, lon]) @ _vectors(points).T
    return np.asarray(np.c_[east, north] * np.sqrt(2 / np.maximum(1 + up, 1e-9))[:, None])


def united_states(points: Floats) -> Floats:
    """The lower 48, with Alaska and Hawaii moved below the Southwest."""
    projected = lambert_azimuthal((-96, 39), points)
    alaska, hawaii = _in_alaska(points), _in_hawaii(points)
    projected[alaska] = lambert_azimuthal((-152, 62), points[alaska]) * _ALASKA_SCALE + (-0.262, -0.19)
    projected[hawaii] = lambert_azimuthal((-157.5, 20.5), points[hawaii]) + np.array([-0.135, -0.21])
    return projected


def _country_view(points: Floats, country: int, shows: Bools) -> View:
    """The whole country, unless the shapes keep to a small part of it."""
    countries = boundaries("country")
    whole = _outlines(countries.polygons[[country]])[0]
    if countries.code[country] == "US":
        parts = _in_alaska(points) + 2 * _in_hawaii(points)
        lower_48 = whole[~_in_alaska(whole) & ~_in_hawaii(whole)]
        fills_lower_48 = not parts.any() and _span(points) > _WHOLE_COUNTRY_SPAN * _span(lower_48)
        if len(np.unique(parts)) > 1 or fills_lower_48:
            insets = ((-0.275, -0.252, f"Alaska, at {_ALASKA_SCALE:.0%} scale"), (-0.135, -0.252, "Hawaii"))
            box = (-0.395, -0.26, 0.37, 0.235)
            return View(united_states, box, _LAMBERT, shows, country, insets)
    elif len(whole) and _span(points) > _WHOLE_COUNTRY_SPAN * _span(whole):
        points = np.r_[points, whole]
    return _view_around(points, shows, country)


def _view_around(points: Floats, shows: Bools, country: int = -1) -> View:
    project = partial(lambert_azimuthal, _middle(points))
    projected = project(points)
    low, high = projected.min(axis=0), projected.max(axis=0)
    width, height = (high - low) * (1 + 2 * _MARGIN) if (high > low).all() else (_LEAST_RADII,) * 2
    half = np.array([max(width, height / _TALLEST), max(height, width * _FLATTEST)]) / 2
    (left, bottom), (right, top) = (low + high) / 2 - half, (low + high) / 2 + half
    return View(project, (left, bottom, right, top), _LAMBERT, shows, country)


def _outlines(shapes: Polygons) -> tuple[Floats, Ints]:
    """Points around the shapes, but for their small islands, and the shape that each belongs to."""
    parts, shape = shapely.get_parts(shapes, return_index=True)
    # A town needs some land around it.
    is_point = shapely.get_dimensions(parts) == 0
    parts[is_point] = shapely.buffer(parts[is_point], np.degrees(_LEAST_RADII), quad_segs=1)
    sizes, largest = shapely.area(parts), np.zeros(len(shapes))
    np.maximum.at(largest, shape, sizes)
    is_main = sizes >= _MAIN_ISLAND_SHARE * largest[shape]
    points, part = shapely.get_coordinates(parts[is_main], return_index=True)
    return points, shape[is_main][part]


def _central(anchors: Floats, users: Floats) -> Bools:
    """The shapes within one and a half times the radius that holds most users."""
    degrees = _degrees_from(_point_of(users @ _vectors(anchors)), anchors)
    most = np.quantile(degrees, _ONE_CONTINENT_SHARE, weights=users, method="inverted_cdf")
    return np.asarray(degrees <= 1.5 * most)


def _middle(points: Floats) -> tuple[float, float]:
    vectors = _vectors(points)
    return _point_of(vectors.min(axis=0) + vectors.max(axis=0))


def _span(points: Floats) -> float:
    return float(_degrees_from(_middle(points), points).max())


def _degrees_from(centre: tuple[float, float], points: Floats) -> Floats:
    return np.asarray(np.degrees(np.arccos(np.clip(_vectors(points) @ unit_vectors(*centre[::-1]), -1, 1))))


def _vectors(points: Floats) -> Floats:
    return unit_vectors(points[:, 1], points[:, 0])


def _point_of(vector: Floats) -> tuple[float, float]:
    x, y, z = vector
    return float(np.degrees(np.arctan2(y, x))), float(np.degrees(np.arctan2(z, np.hypot(x, y))))


def _in_alaska(points: Floats) -> Bools:
    return np.asarray(points[:, 1] > 50.5)


def _in_hawaii(points: Floats) -> Bools:
    return np.asarray((points[:, 0] < -150) & (points[:, 1] < 30))
