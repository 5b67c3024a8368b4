"""Maps of a published table: areas in classes of colour, and towns as circles."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from geoloc.arrays import Bools, Floats, Ints
from geoloc.errors import NotEnoughDataError
from geoloc.places.boundaries import Areas, boundaries
from geoloc.reporting.figures.charts import ACCENT, GREY, INK
from geoloc.reporting.figures.classes import Classes
from geoloc.reporting.figures.layers import BORDER, BaseMap, Shapes
from geoloc.reporting.figures.sheets import MARKERS, PAPER_INCHES, Sheet, largest, not_located, readings
from geoloc.reporting.figures.views import View, choose_view
from geoloc.schemas.scores import MIN_USERS_SHOWN

Marks = dict[str, Any]
"""The symbols of a key, by their labels."""
_POOLED: dict[str, Any] = {"facecolor": "white", "edgecolor": GREY, "hatch": "//////"}
_NO_FIGURE: dict[str, Any] = {"facecolor": "#b9bec6"}
_LARGEST_POINTS2_PER_INCH2 = 13
_SMALLEST_POINTS2, _MARK_POINTS2 = 8, 24
_MOST_VECTOR_CIRCLES = 1500
_MOST_GROUPS, _HEADING_INCHES = 8, 0.25


@dataclass(frozen=True)
class Map:
    figure: Figure
    view: View
    rows_left_out: int
    """Published areas that lie outside the view."""


def draw_map(
    table: pd.DataFrame,
    show: str,
    title: str | None,
    meaning: str,
    *,
    areas: Areas | None,
    area: Ints,
    counted: Bools | None = None,
    inches: float = PAPER_INCHES,
) -> Map:
    """A map of one column, for each group. Rows without a polygon are circles at their `lat` and `lon`.

    Args:
        table: The published rows, with `name`, `users`, `lat` and `lon`.
        show: The column to map.
        title, meaning: The headings of the map and of its key.
        areas: The level of the rows, or None for towns.
        area: Each row's position in `areas`, or -1 for a pool.
        counted: Which of the `areas` were counted at all. Those of them that have no row are hatched.
        inches: The width.
    """
    published = _rows_to_draw(readings(table, show), areas, area)
    places = published.drop_duplicates("area")
    view, shown, pooled = _framed(places, areas, counted)
    groups, note = largest(published, "group", _MOST_GROUPS, "groups")
    rows = published[published["area"].isin(shown["area"]) & published["group"].isin(groups)]
    if rows["value"].isna().all():
        raise NotEnoughDataError(f"No area on the map has a figure for {show}.")
    if show.endswith("_smoothed") and len(groups) > 1:  # One key can then serve groups of any size.
        rows = rows.assign(value=rows["value"] - rows["whole"])
        meaning += ", less the overall figure"
    classes, left_out = _classes(rows, show, len(groups) > 1), len(places) - len(shown)
    note += not_located(table) + _credit(view) + f" Not shown: {left_out:,} elsewhere." * bool(left_out)
    sheet, base = map_sheet(view, inches, len(groups), min(len(groups), 2), title, note)
    has_polygons = areas is not None and shapely.area(rows["shape"].to_numpy()).any()
    has_colours = has_polygons or any(word in show for word in ("share", "_per_", "mean"))
    marks: Marks = {}
    for axes, group in zip(sheet.panels, groups, strict=True):
        its = rows[rows["group"] == group]
        base.label_insets(axes)
        if areas is not None and has_polygons:
            unknown = "Population unknown" if "_per_" in show else "No figure"
            marks |= _draw_areas(axes, base, areas, its, classes, pooled, unknown)
        else:
            base.draw_borders(axes, regions=True)
            marks |= _draw_circles(
                axes, base, its.dropna(subset="value"), classes if has_colours else None, rows
            )
        _mark_differences(axes, base, its)
        whole = "".join(classes.label(value, 3) for value in its["whole"].dropna()[:1])
        if len(groups) > 1:
            axes.set_title(f"{group}: {whole} overall" if whole else group, size=8.5, pad=3)
    if has_colours:
        sheet.add_colour_bar(classes, meaning)
        marked = (
            "▲ ▼ Clearly above or below" if rows["differs"].notna().any() else "No area clearly differs from"
        )
        remark = f"{marked} the overall {whole if len(groups) == 1 else 'figure'}" if whole else " "
        sheet.add_legend(marks, remark, "right", 2)
    else:
        sheet.add_legend(marks, meaning, "left", 2)
    return Map(sheet.figure, view, left_out)


def draw_circles(axes: Axes, centres: Floats, points2: Floats, colours: Any = ACCENT) -> None:
    """Circles of so many square points, in the order given."""
    alpha, edge = (0.55, "white") if isinstance(colours, str) else (1, INK)
    x, y = centres.T
    circles = axes.scatter(x, y, s=points2, color=colours, alpha=alpha, edgecolors=edge, lw=0.35, zorder=2)
    circles.set_rasterized(len(centres) > _MOST_VECTOR_CIRCLES)


def _rows_to_draw(rows: pd.DataFrame, areas: Areas | None, area: Ints) -> pd.DataFrame:
    """The readings that are somewhere, with their `area` and `shape`."""
    shapes = shapely.points(rows[["lon", "lat"]].to_numpy())
    shapes[rows["lat"].isna()] = None
    if areas is not None:
        is_drawn = ~shapely.is_missing(areas.polygons[area]) & (area >= 0)
        # Where few counties have a polygon, as in Brazil, all are circles.
        if 2 * is_drawn.sum() >= np.count_nonzero(area >= 0):
            shapes = np.where(is_drawn, areas.polygons[area], shapes)
    rows = rows.assign(area=area, shape=shapes)[area >= 0].dropna(subset="shape")
    if rows.empty:
        raise NotEnoughDataError(
            "No area has enough users to be put on a map: count by a larger kind of area."
        )
    return rows


def _framed(
    rows: pd.DataFrame, areas: Areas | None, counted: Bools | None
) -> tuple[View, pd.DataFrame, Ints]:
    """The view, the rows that it shows, and the areas in it that have too few users for a row."""
    shapes, users = rows["shape"].to_numpy(), rows["users"].to_numpy()
    if areas is None:
        view = choose_view(shapes, users)
        return view, rows[view.shows], np.zeros(0, int)
    is_counted = ~shapely.is_missing(areas.polygons) & (True if counted is None else counted)
    pooled = np.setdiff1d(np.flatnonzero(is_counted), rows["area"])
    # Areas that the researcher chose or supplied are all in the frame, however few users they have.
    chosen = pooled if counted is not None or areas.level == "area" else pooled[:0]
    shapes, users = np.r_[shapes, areas.polygons[chosen]], np.r_[users, np.zeros(len(chosen))]
    view = choose_view(shapes, users, by_country=areas.level == "country")
    if len(chosen):
        pooled = chosen[view.shows[len(rows) :]]
    elif view.country >= 0:
        pooled = pooled[areas.country[pooled] == view.country]
    return view, rows[view.shows[: len(rows)]], pooled


def _classes(rows: pd.DataFrame, show: str, is_difference: bool) -> Classes:
    values = rows["value"].dropna().to_numpy()
    if not show.endswith("_smoothed"):
        return Classes.of(values, "share" in show)
    # An interval is about four standard errors wide.
    error = np.nan_to_num((rows["high"] - rows["low"]).median() / 4)
    return Classes.around(0 if is_difference else rows["whole"].max(), values, error, "share" in show)


def _credit(view: View) -> str:
    in_us = view.country >= 0 and boundaries("country").code[view.country] == "US"
    credit = "US Census Bureau" if view.insets else f"{'US Census Bureau, ' * in_us}Natural Earth"
    return f"{view.projection_name} projection. Base map: {credit}, GeoNames."


def map_sheet(
    view: View, inches: float, maps: int, abreast: int, title: str | None = None, note: str = ""
) -> tuple[Sheet, BaseMap]:
    """Panels with the land of one view. Where there are several, each has room for a heading."""
    base = BaseMap(view, inches / abreast)
    panel_inches = base.inches * view.height_per_width + _HEADING_INCHES * (abreast > 1)
    sheet = Sheet(inches, maps, abreast, panel_inches, title, note)
    for axes in sheet.panels:
        base.draw_land(axes)
    return sheet, base


def _mark_differences(axes: Axes, base: BaseMap, rows: pd.DataFrame) -> None:
    for differs, marker in MARKERS.items():
        if len(shapes := rows["shape"][rows["differs"] == differs].to_numpy()):
            x, y = base.view.project(shapely.get_coordinates(shapely.point_on_surface(shapes))).T
            axes.scatter(x, y, _MARK_POINTS2, INK, marker=marker, edgecolors="white", lw=0.4, zorder=4)


def _draw_areas(
    axes: Axes,
    base: BaseMap,
    areas: Areas,
    rows: pd.DataFrame,
    classes: Classes,
    pooled: Ints,
    without_a_figure: str,
) -> Marks:
    area, values = rows["area"].to_numpy(), rows["value"].to_numpy()
    polygons = np.full(len(areas), None, object)
    polygons[area], polygons[pooled] = areas.polygons[area], areas.polygons[pooled]
    shapes, marks = Shapes(polygons, base.view, base.inches), {}
    # Whether an area has a few users or none is not published, so the two look alike, and unlike a figure.
    if np.isin(pooled, shapes.seen()).any():
        shapes.fill(axes, pooled, **_POOLED)
        marks["Too few users: pooled"] = Patch(linewidth=0.4, **_POOLED)
    if (unknown := np.isnan(values)).any():
        shapes.fill(axes, area[unknown], **_NO_FIGURE)
        marks[without_a_figure] = Patch(**_NO_FIGURE)
    its_class = np.where(unknown, -1, classes.classify(values))
    for number, colour in enumerate(classes.colours):
        shapes.fill(axes, area[its_class == number], facecolor=colour)
    shapes.outline(axes, BORDER, 0.12 if len(shapes.seen()) > 500 else 0.35)
    # The base map's borders would run just beside those of the researcher's own polygons.
    if areas.level != "area":
        base.draw_borders(axes, regions=areas.level in ("county", "metro"))
    # Dots for the many small counties of the US would hide the rest.
    marked = ~unknown & ((areas.level != "county") | shapely.is_missing(areas.polygons[area]))
    _mark_tiny_areas(axes, base.view, rows[marked], classes, shapes.radii_per_point)
    return marks


def _mark_tiny_areas(
    axes: Axes, view: View, rows: pd.DataFrame, classes: Classes, radii_per_point: float
) -> None:
    """A dot for each area that is too small to see, such as Singapore, or that has no polygon."""
    polygons = rows["shape"].to_numpy()
    anchors = shapely.get_coordinates(shapely.point_on_surface(polygons))
    parts, row = shapely.get_parts(polygons, return_index=True)
    main_part = np.zeros(len(rows))
    np.maximum.at(main_part, row, shapely.area(parts))
    points2 = main_part * np.cos(np.radians(anchors[:, 1])) / np.degrees(radii_per_point) ** 2
    if (tiny := points2 < _SMALLEST_POINTS2).any():
        colours = classes.colours[classes.classify(rows["value"].to_numpy()[tiny])]
        points2 = np.where(rows["differs"].isna(), 1.5 * _SMALLEST_POINTS2, 3 * _MARK_POINTS2)
        draw_circles(axes, view.project(anchors[tiny]), points2[tiny], colours)


def _draw_circles(
    axes: Axes,
    base: BaseMap,
    rows: pd.DataFrame,
    classes: Classes | None,
    of_all_groups: pd.DataFrame,
) -> Marks:
    """A count sets a circle's size. A rate or a mean sets its colour, and then the users set its size."""
    size = "users" if classes else "value"
    rows = rows.sort_values(size, ascending=False, kind="stable")
    most = float(of_all_groups[size].max())
    most_points2 = _LARGEST_POINTS2_PER_INCH2 * base.inches**2 * (1 if base.view.country >= 0 else 0.35)
    points2_per_unit = most_points2 / max(most, 100)
    points2 = np.maximum(rows[size].to_numpy() * points2_per_unit, _SMALLEST_POINTS2 if classes else 3)
    # A circle's colour must show around its mark.
    points2 = np.maximum(points2, 3 * _MARK_POINTS2 * rows["differs"].notna().to_numpy())
    centres = base.view.project(shapely.get_coordinates(rows["shape"].to_numpy()))
    colours = classes.colours[classes.classify(rows["value"].to_numpy())] if classes else ACCENT
    draw_circles(axes, centres, points2, colours)
    base.draw_names(axes, rows["name"].fillna("").tolist(), centres, np.sqrt(points2) / 2)
    power = 10 ** int(np.log10(max(most, 1)))
    top = max(step * power for step in (1, 2, 5) if step * power <= max(most, 1))
    look: Marks = {"marker": "o", "color": ACCENT, "alpha": 0.55, "linewidth": 0, "markeredgewidth": 0}
    return {
        f"{count:,}{' users' * bool(classes)}": Line2D(
            [], [], markersize=np.sqrt(count * points2_per_unit), **look
        )
        for count in sorted({min(max(top // 10, MIN_USERS_SHOWN), top), top})
    }
