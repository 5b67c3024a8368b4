"""Floors under the figures for the two real streams. With geotags, some 5,000 users of each are tested."""

import pytest

from benchmarks.streams import Stream, error
from geoloc.estimators.hybrid.method import Hybrid

FLOORS = {"world-2020": (0.595, 0.585, 0.34), "midwest-2017": (0.525, 0.475, 0.283)}
"""All users with geotags in the study and without, and the unclear without."""


@pytest.fixture(scope="module", params=FLOORS)
def stream(request, shared, tmp_path_factory):
    return Stream(shared / "data" / request.param / "posts.jsonl.gz", tmp_path_factory.mktemp("stream"))


@pytest.fixture(scope="module")
def without(stream):
    """The scores with no geotags in the study."""
    return stream.scores(Hybrid(), share=0)


def right(scores):
    return scores["right", "town"].mean()


def test_with_and_without_geotags(stream, without):
    name = stream.posts.parent.name
    with_geotags = stream.scores(Hybrid(), folds=1 if name == "world-2020" else 4)
    for scores, floor in zip((with_geotags, without, stream.unclear(without)), FLOORS[name], strict=True):
        assert right(scores) >= floor
    if name == "world-2020":
        assert error(with_geotags, "town") <= 0.045 and error(without, "town") <= 0.07
    else:
        # Its geotagged users were collected by place, which a study with no geotags cannot know. So there
        # the confidence may err low, and must not err high.
        assert error(stream.unclear(with_geotags), "town") <= 0.045
        unclear = stream.unclear(without)
        assert 0 <= right(unclear) - unclear["confidence", "town"].mean() <= 0.11


def test_geotags_at_airports_move_no_statement_and_do_no_harm(stream, without):
    travel, hidden = stream.with_travel(), stream.hidden()
    scores = stream.scores_in(travel, Hybrid(), hidden)
    assert stream.keeping_their_region(travel) >= 0.97
    assert right(scores) >= right(without.loc[hidden]) - 0.01
    if stream.posts.parent.name == "world-2020":
        assert error(scores, "town") <= 0.06


def test_a_language_models_guesses_place_as_many_as_they_do_alone(stream):
    visible, alone = stream.with_guesses()
    both = stream.scores_in(visible, Hybrid(), alone.index.to_numpy())
    # A guess never overrules a clear statement, though for these users' geotags it sometimes should.
    is_free = ~visible.corpus.states_clearly[alone.index]
    assert right(both[is_free]) >= alone[is_free].mean() - 0.01
