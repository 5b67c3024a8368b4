"""The manual's regression, on users whose chances are known to be right."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from geoloc.places.boundaries import boundaries
from geoloc.schemas.chances import Reach
from tests.placed import add_estimates, named, town

DENSITY = {"Chicago": 5500, "Houston": 2700, "Austin": 1200, "Boise": 450, "Peoria": 290, "Marfa": 2}
SLOPE = 0.5


def test_it_recovers_a_planted_slope(study_of, tmp_path, monkeypatch):
    rng, towns = np.random.default_rng(0), list(DENSITY)
    users = {clue: named(f"near{clue}", 300) for clue in towns}
    db = study_of({}, profiles={"user_id": np.concatenate(list(users.values())), "followers": 1})
    scores = []
    for clue, ids in users.items():
        # The clue is right half of the time, and some live in Denver, whose density is not in the file.
        chances = dict.fromkeys(towns, 0.06) | {"Denver": rng.uniform(0, 0.3)}
        chances[clue] += 1 - sum(chances.values())
        add_estimates(db, ids, clue, 0.5, {(name, Reach.TOWN): chance for name, chance in chances.items()})
        true = rng.choice([*DENSITY.values(), 4000], len(ids), p=list(chances.values()))
        scores.append(pd.DataFrame({"user_id": ids, "score": rng.normal(SLOPE * np.log10(true), 0.5)}))
    monkeypatch.chdir(tmp_path)
    pd.concat(scores).to_csv("scores.csv", index=False)
    counties = boundaries("county").code[boundaries("county").of_towns(list(map(town, towns)))]
    pd.DataFrame({"county": counties, "density": DENSITY.values()}).to_csv("counties.csv", index=False)

    page = (Path(__file__).parents[3] / "docs" / "export.md").read_text("utf-8")
    exec(re.search(r"^```python\n(.*?)^```", page, re.S | re.M)[1], found := {})
    assert abs(found["slope"] - SLOPE) < 1.96 * found["error"] < 0.15
