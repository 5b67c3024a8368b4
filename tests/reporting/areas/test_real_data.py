"""Floors under the figures in docs/export.md."""

import numpy as np
import pytest

import geoloc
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


def test_the_counties_of_a_country_add_up_to_it(shared, tmp_path):
    geoloc.load(shared / "data" / "world-2020" / "posts.jsonl.gz", db=(db := tmp_path / "s.db"), workers=1)
    countries, counties = (
        geoloc.export(db, by).groupby("country")["users"].sum() for by in ("country", "county")
    )
    large = countries[countries >= 200]
    assert len(large) > 15
    assert counties[large.index].tolist() == pytest.approx(large.tolist(), rel=0.05)
