import json
import logging
from functools import partial

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.patches import PathPatch
from matplotlib.text import Text

from geoloc.errors import NotEnoughDataError, UsageError
from geoloc.places.boundaries import boundaries
from geoloc.places.own_areas import read_areas
from geoloc.reporting.figures.charts import house_style
from geoloc.reporting.figures.classes import Classes
from geoloc.reporting.figures.maps import draw_map
from geoloc.reporting.figures.saving import save_figure
from geoloc.reporting.figures.views import equal_earth, lambert_azimuthal

AUSTIN, CHICAGO, SEATTLE, MIAMI = (30.27, -97.74), (41.85, -87.65), (47.6, -122.3), (25.8, -80.3)
FAIRBANKS, HILO, BOISE, TORONTO = (64.84, -147.7), (19.7, -155.2), (43.6, -116.2), (43.7, -79.4)
SUVA, APIA, TOKYO, PARIS, SINGAPORE = (
    (-18.1, 178.4),
    (-13.85, -171.76),
    (35.7, 139.7),
    (48.9, 2.35),
    (1.35, 103.8),
)


def rows(level, points, users=None, **columns):
    lat, lon = np.array(points).T
    areas = None if level == "town" else boundaries(level)
    area = areas.at(lat, lon) if areas else np.arange(len(lat))
    users = users or [20 + 10 * at for at in range(len(lat))]
    table = pd.DataFrame({"name": "Somewhere", "lat": lat, "lon": lon, "users": users, **columns})
    return {"table": table, "areas": areas, "area": area}


def drawn(level, points, show="users", title=None, **columns):
    with house_style():
        return draw_map(show=show, title=title, meaning="", **rows(level, points, **columns))


def saved(path, level, points, **options):
    figure = drawn(level, points, **options).figure
    with house_style():
        save_figure(figure, path, simulated=True)
    return path


def topmost(drawing, point):
    """The filled patch that a reader sees at a point."""
    [at] = drawing.view.project(np.array([point[::-1]], float))
    patches = [patch for patch in drawing.figure.axes[0].patches if isinstance(patch, PathPatch)]
    return [patch for patch in patches if patch.get_fill() and patch.get_path().contains_point(at)][-1]


def words(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


def in_frame(drawing, points):
    projected = drawing.view.project(np.array(points, float)[:, ::-1])
    return shapely.contains_xy(shapely.box(*drawing.view.box), *projected.T).all()


@given(st.floats(-170, 170), st.floats(-80, 80), st.floats(-40, 40))
def test_projections_keep_areas(lon, lat, offset):
    step = 0.01
    square = shapely.box(lon, lat, lon + step, lat + step)
    on_the_globe = np.radians(step) ** 2 * np.cos(np.radians(lat + step / 2))
    for project in (equal_earth, partial(lambert_azimuthal, (lon + offset, lat / 2))):
        assert shapely.transform(square, project).area == pytest.approx(on_the_globe, rel=1e-3)


@given(st.lists(st.floats(0, 1e7).map(lambda value: round(value, 6)), min_size=1))
def test_each_value_lies_between_the_limits_of_its_class(values):
    values = np.array(values)
    classes = Classes.of(values, is_share=False)
    limits, number = np.array(classes.limits), classes.classify(values)
    assert len(classes.colours) == len(limits) - 1 <= 6
    assert ((limits[number] <= values + 1e-9) & (values <= limits[number + 1] + 1e-9)).all()


def test_zero_a_missing_figure_and_a_pooled_area_all_look_different():
    drawing = drawn("region", [AUSTIN, SEATTLE, MIAMI], "user_share", user_share=[0, 0.5, np.nan])
    zero, high, missing, pooled = (topmost(drawing, point) for point in (AUSTIN, SEATTLE, MIAMI, BOISE))
    assert len({patch.get_facecolor() for patch in (zero, high, missing, pooled)}) == 4
    assert sum(high.get_facecolor()) < sum(zero.get_facecolor())
    assert pooled.get_hatch() and not zero.get_hatch()


def test_areas_that_were_not_counted_are_not_called_pooled():
    counties = boundaries("county")
    in_texas = counties.region == boundaries("region").at(*AUSTIN)
    drawing = draw_map(
        show="users",
        title=None,
        meaning="",
        counted=in_texas,
        **rows("county", [(33.6, -101.9), (29.8, -95.4)]),
    )
    assert topmost(drawing, AUSTIN).get_hatch()
    assert not topmost(drawing, (34.2, -97.1)).get_hatch()


def test_alaska_and_hawaii_are_moved_in_and_keep_their_colours():
    points = [FAIRBANKS, HILO, CHICAGO]
    drawing = drawn("region", points)
    assert in_frame(drawing, [*points, (52.9, 173.1), (49, -123), (47.4, -69.2), (24.55, -81.8)])
    assert len({topmost(drawing, point).get_facecolor() for point in points}) == 3
    assert not drawn("region", [FAIRBANKS]).view.insets


@pytest.mark.parametrize("level", ["town", "region", "country"])
def test_a_map_can_span_longitude_180(level):
    drawing = drawn(level, [SUVA, APIA])
    left, _, right, _ = drawing.view.box
    assert in_frame(drawing, [SUVA, APIA])
    assert np.degrees(right - left) < 30


def test_a_world_map_has_a_dot_for_a_country_too_small_to_see():
    drawing = drawn("country", [AUSTIN, TOKYO, PARIS, SINGAPORE])
    assert drawing.view.is_world and in_frame(drawing, [SUVA, APIA, FAIRBANKS])
    [dots] = drawing.figure.axes[0].collections
    assert np.allclose(dots.get_offsets(), equal_earth(np.array([SINGAPORE[::-1]])), atol=0.01)


def test_a_few_users_abroad_are_left_off_the_map_with_a_note():
    drawing = drawn("region", [SEATTLE, MIAMI, TOKYO], users=[500, 500, 10])
    assert drawing.rows_left_out == 1
    assert "Not shown: 1 elsewhere" in words(drawing.figure)


def smoothed(values, differs, error=0.05, **columns):
    values = np.array(values)
    ends = {"user_share_low": values - 2 * error, "user_share_high": values + 2 * error}
    figures = {"user_share": values, "user_share_smoothed": values, "differs": differs, **ends}
    return {"show": "user_share_smoothed", "total_users": 100, **figures, **columns}


def test_shares_that_hardly_differ_get_one_colour_and_no_mark():
    points = [AUSTIN, SEATTLE, MIAMI, CHICAGO]
    drawing = drawn("region", points, **smoothed([0.645, 0.649, 0.651, 0.655], None))
    assert len({topmost(drawing, point).get_facecolor() for point in points}) == 1
    assert not drawing.figure.axes[0].collections
    assert "No area clearly differs from the overall 65%" in words(drawing.figure)


def test_areas_that_really_differ_are_marked_and_coloured_apart():
    points = [AUSTIN, SEATTLE, BOISE]
    drawing = drawn("region", points, **smoothed([0.8, 0.2, 0.5], ["higher", "lower", None]))
    high, low, usual = (topmost(drawing, point) for point in points)
    up, down = (marks.get_offsets()[0] for marks in drawing.figure.axes[0].collections)
    assert high.get_path().contains_point(up) and low.get_path().contains_point(down)
    assert high.get_facecolor()[0] > low.get_facecolor()[0] and usual not in (high, low)


def test_each_group_has_a_map_of_its_own():
    columns = smoothed([0.9, 0.7, 0.1, 0.3], None, group=["bus", "bus", "car", "car"])
    drawing = drawn("region", [AUSTIN, SEATTLE] * 2, **columns)
    assert [axes.get_title() for axes in drawing.figure.axes[:2]] == ["bus: 80% overall", "car: 20% overall"]


@given(
    st.lists(st.floats(0, 1).map(lambda value: round(value, 3)), min_size=1), st.floats(0, 0.2), st.booleans()
)
def test_each_smoothed_value_lies_in_its_class_and_no_class_is_finer_than_the_error(values, error, is_share):
    values = np.array(values) if is_share else 100 * np.array(values) - 70
    classes = Classes.around(values.mean(), values, error, is_share)
    limits, number = np.array(classes.limits), classes.classify(values)
    assert len(classes.colours) == len(limits) - 1 <= 7
    assert ((limits[number] <= values + 1e-6) & (values <= limits[number + 1] + 1e-6)).all()
    assert (np.diff(limits) > 0).all() and (np.diff(limits)[1:-1] >= error - 1e-9).all()


def test_counties_are_polygons_in_britain_and_circles_in_brazil():
    britain = drawn("county", [(51.5, -0.1), (57.5, -4.5)])
    assert topmost(britain, (51.5, -0.1)).get_facecolor() != topmost(britain, (57.5, -4.5)).get_facecolor()
    [circles] = drawn("county", [(-23.55, -46.63), (-3.1, -60.0), (-8.05, -34.9)]).figure.axes[0].collections
    assert len(circles.get_offsets()) == 3


def test_a_published_area_at_the_edge_of_the_frame_is_never_drawn_as_pooled():
    warsaw, vilnius, moscow = (52.2, 21), (54.7, 25.3), (55.75, 37.6)
    drawing = drawn("country", [warsaw, vilnius, moscow, AUSTIN], users=[500, 500, 10, 10])
    assert drawing.rows_left_out == 2
    assert topmost(drawing, (52.5, 13.4)).get_hatch()
    assert not topmost(drawing, (54.7, 21)).get_hatch()


def test_all_of_the_researchers_own_areas_are_in_the_frame(tmp_path):
    boxes = {"west": shapely.box(-98, 30, -97, 31), "east": shapely.box(-96, 30, -95, 31)}
    features = [{"id": code, "geometry": box.__geo_interface__} for code, box in boxes.items()]
    (tmp_path / "own.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    table = pd.DataFrame({"name": ["west"], "users": [20]})
    drawing = draw_map(
        table, "users", None, "", areas=read_areas(tmp_path / "own.json", "id"), area=np.array([1])
    )
    assert in_frame(drawing, [(30.5, -97.9), (30.5, -95.1)])
    assert topmost(drawing, (30.5, -95.5)).get_hatch() and not topmost(drawing, AUSTIN).get_hatch()


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("PDF", b"%PDF"), ("png", b"\x89PNG")])
def test_the_same_map_twice_is_the_same_file(tmp_path, suffix, start):
    first, second = tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"
    for path in (first, second):
        saved(path, "region", [(50.5, 4.9)])  # Wallonia, with Flanders hatched.
    assert first.read_bytes().startswith(start)
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.filterwarnings("error:Glyph")
def test_text_that_no_font_has_is_left_out_with_a_warning(tmp_path, caplog):
    unassigned = "\U0005abcd"
    with caplog.at_level(logging.WARNING):
        title = f"грипп 流感 दिल {unassigned} <b>$x$"
        saved(tmp_path / "a.svg", "town", [AUSTIN], title=title)
    text = (tmp_path / "a.svg").read_text("utf-8")
    assert unassigned in caplog.text and unassigned not in text
    assert "грипп" in text and "<b>" not in text and "$x$" in text


def test_what_cannot_be_mapped_is_refused_by_cause():
    with pytest.raises(UsageError, match="This table has: users"):
        drawn("region", [AUSTIN], "name")
    with pytest.raises(NotEnoughDataError, match="has a figure for population"):
        drawn("region", [TORONTO], "population", population=np.nan)
    with pytest.raises(NotEnoughDataError, match="enough users"):
        drawn("metro", [TORONTO])
