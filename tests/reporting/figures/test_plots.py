"""Intervals, series, and the words on every figure."""

import logging
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from geoloc.errors import NotEnoughDataError, UsageError
from geoloc.places.boundaries import boundaries
from geoloc.reporting.areas.output import Output
from geoloc.reporting.areas.question import Question
from geoloc.reporting.figures.plots import draw_intervals, draw_series


def table_of(names, means, **columns):
    means, names = np.array(means), np.array(names)
    figures = {"mean": means, "mean_low": means - 0.1, "mean_high": means + 0.1, "mean_smoothed": means / 2}
    rows = {"name": names, "lat": pd.factorize(names)[0], "pooled": names == "other", "users": 100}
    return pd.DataFrame(rows | figures | {"differs": None} | columns)


def test_intervals_are_in_order_with_their_marks_and_the_overall_mean():
    table = table_of(
        ["Iowa", "Ohio", "Utah", "other"], [0.5, -0.5, 0.1, 0.3], differs=["higher", "lower", None, None]
    )
    [axes] = draw_intervals(table, "mean", "", "").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["Ohio", "Utah", "Iowa"]
    lines = {line.get_label(): line.get_xydata()[0].tolist() for line in axes.lines}
    assert (lines["Clearly higher"], lines["Clearly lower"]) == ([0.5, 2], [-0.5, 0])
    assert lines["Overall"][0] == pytest.approx(0.1)
    ends = sorted(
        segment[:, 0].round(3).tolist() for bars in axes.collections for segment in bars.get_segments()
    )
    assert ends == [[-0.6, -0.4], [0, 0.2], [0.4, 0.6]]


def test_the_legend_covers_neither_the_axes_nor_the_note():
    figure = draw_intervals(
        table_of(["Iowa", "Ohio"], [0.5, -0.5], differs=["higher", None]), "mean", "", "Mean"
    )
    figure.draw_without_rendering()
    legend = figure.legends[0].get_window_extent()
    assert (
        figure.texts[-1].get_window_extent().y1 <= legend.y0 < legend.y1 <= figure.axes[0].get_tightbbox().y0
    )


def test_namesakes_are_told_apart():
    table = table_of(
        ["Portland", "Portland", "Salem"],
        [1, 2, 3],
        lat=[43, 45, 44],
        country="US",
        iso_code=["US-ME", "US-OR", "US-OR"],
    )
    labels = draw_intervals(table, "mean", "", "").axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == ["Portland, US-ME", "Portland, US-OR", "Salem"]


def test_only_the_largest_areas_are_plotted_and_a_note_says_so():
    figure = draw_intervals(
        table_of([f"a{at}" for at in range(60)], range(60), users=range(10, 70), not_located_share=0.25),
        "mean",
        "",
        "",
    )
    assert figure.axes[0].get_yticklabels()[0].get_text() == "a8"
    assert "The 52 largest of 60 areas. 25% of users are not located." in figure.texts[-1].get_text()


def test_a_series_has_a_gap_for_a_period_that_was_not_published():
    periods = ["2020-03-02", "2020-03-09", "2020-03-23", "other", "2020-03-09"]
    table = table_of(["Ohio"] * 4 + ["Utah"], [1, 2, 3, 9, 5], period=periods)
    ohio, utah = draw_series(table, "mean", "", "", "week").axes
    np.testing.assert_equal(ohio.lines[0].get_ydata(), [1, 2, np.nan, 3])
    assert utah.get_title("left") == "Utah"
    with pytest.raises(NotEnoughDataError, match="Only one week"):
        draw_series(table[:1], "mean", "", "", "week")


@pytest.mark.parametrize(
    ("subject", "column", "title"),
    [
        ({}, "users_per_100k", "Users per 100,000 people, by home state"),
        (
            {"terms": ["flu", "fever"]},
            "user_share_smoothed",
            "Share of users who wrote “flu” or “fever”, by home state",
        ),
        (
            {"terms": ["flu"], "place_of": "post"},
            "posts",
            "Posts with “flu”, by the state that posts were sent from",
        ),
        ({"terms": ["flu"]}, "total_users", "All users, by home state"),
        (
            {"conditions": {"topic": ["a", "b"]}},
            "user_share",
            "Share of users labelled topic = a or b, by home state",
        ),
        ({"mean": "score", "terms": ["flu"]}, "mean_low", "Mean score in posts with “flu”, by home state"),
        ({"group": "airline"}, "user_share", "Share of users, by airline and home state"),
    ],
)
def test_the_default_title_says_what_is_shown(subject, column, title):
    assert Question(**subject).title(column, "state") == title


def written(path, points, show=None, title=None, **columns):
    """The text of an SVG map of the regions at these points."""
    (lat, lon), regions = np.array(points).T, boundaries("region")
    area = regions.at(lat, lon)
    rows = {"name": regions.name[area], "country": "?", "lat": lat, "lon": lon, "pooled": False, "users": 100}
    table = pd.DataFrame(rows | {"population": regions.population[area]} | columns)
    table["users_per_100k"] = 1e7 / table["population"]
    published = SimpleNamespace(table=table, areas=regions, area=area)
    Output(path, show, None, None, title).write(published, None, Question(mean="joy"), False)
    return path.read_text("utf-8")


def test_a_map_of_means_is_smoothed_and_takes_a_title(tmp_path):
    means = table_of(["a"], [0.5]).filter(regex="mean|differs").iloc[0].to_dict()
    text = written(tmp_path / "a.svg", [(30.3, -97.7)], title="Joy & <b>", **means)
    assert "Mean joy, smoothed" in text and "Joy &amp; &lt;b&gt;" in text and "by home" not in text


def test_a_map_that_lacks_populations_says_so(tmp_path, caplog):
    path, brazil = tmp_path / "a.svg", [(-23.5, -46.6), (-22.9, -43.2)]
    with caplog.at_level(logging.WARNING):
        assert "per 100,000" not in written(path, brazil)
        assert "not per head, since 2 of the 2 rows have no population" in caplog.text
        assert ">Population unknown<" in written(path, brazil, "users_per_100k", population=[4e7, np.nan])
        assert "Some figures per head are missing, since 1 of the 2" in caplog.text
    with pytest.raises(NotEnoughDataError, match="give your own with --population"):
        written(path, brazil, "users_per_100k")


def test_areas_left_off_a_map_get_a_warning(tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        written(tmp_path / "a.svg", [(47.6, -122.3), (25.8, -80.3), (35.7, 139.7)], users=[500, 500, 10])
    assert "leaves out 1 of" in caplog.text


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.csv", {"title": "x"}, "--title is for a map or a plot"),
        ("a.csv", {"plot": "map"}, "--plot is for a map or a plot"),
        ("a.svg", {"plot": "pie"}, "map, intervals, series"),
        ("a.svg", {"plot": "series"}, "needs periods"),
        ("a.svg", {"plot": "map", "per": "day"}, "one period"),
        ("a.svg", {"plot": "intervals", "per": "day"}, "one period"),
    ],
)
def test_options_that_do_not_go_together_are_refused_before_the_work(tmp_path, name, options, message):
    with pytest.raises(UsageError, match=message):
        Output(Path(tmp_path, name), **{"show": None, "per": None} | options).check([])


def test_a_column_with_no_interval_is_refused():
    with pytest.raises(UsageError, match="These have: mean"):
        draw_intervals(table_of(["Ohio"], [1]), "users", "", "")
