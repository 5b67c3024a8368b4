"""Floors under the figures in docs/export.md."""

import numpy as np

from benchmarks.areas import placed, samples, score_counts, score_means, score_place_names, score_rates


def test_geotext(shared, tmp_path):
    db, truth = placed("geotext", tmp_path)
    for sample, users in samples(truth):
        state, county = (score_counts(db, users, level) for level in ("region", "county"))
        assert state[0] <= (0.08 if sample == "all" else 0.15)
        assert county[0] <= (0.07 if sample == "all" else 0.08)
        assert sample != "all" or state[1] >= 0.9
    assert score_rates(db, truth, "region")["error"].mean() <= 0.07
    means = score_means(db, truth, "region")
    assert means["error"].mean() <= 0.12
    assert means["holds"].mean() >= 0.9
    ours, of_the_confident = np.mean(score_place_names(db, truth), axis=0)
    assert ours <= of_the_confident
