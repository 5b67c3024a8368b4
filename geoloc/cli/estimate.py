import json
from pathlib import Path
from typing import Any, Literal

from typer import Option

import geoloc
from geoloc.cli.method_options import tuning
from geoloc.cli.options import DB, JSON, Files, Texts, also_takes, flag, given, option
from geoloc.cli.score_tables import print_evaluation

SOURCE = option("S", "Only homes from: geotags, imported or profiles.")


@also_takes(tuning)
def estimate(
    db: Path = DB,
    methods: Texts = option(
        "NAME",
        "majority, profile, medoid, facebook, nearest, friendly, friendly-no-strangers,"
        " friendly-no-leafs, words-baseline, words-local, words-laplace, words-state, words-lattice,"
        " words-model, hybrid, or your own as package.module:Class. Repeatable."
        " Default: all that the data supports.",
        "--method",
    ),
    predictions: Files = option(
        "FILE", "Also score another tool's table of user_id, lat and lon. Repeatable."
    ),
    truth: Path | None = option("FILE", "Score the study's places against this filled-in `sample`."),
    protocol: Literal["mcgee", "cheng"] | None = Option(
        None, help="Run that paper's methods under its own settings, and print its table."
    ),
    folds: int | None = option("K", "Default: 5, or none with --test-users or two different sources."),
    test_users: Path | None = option("FILE", "Test these users, one id a line. Other homes stay known."),
    train_source: str | None = SOURCE,
    test_source: str | None = SOURCE,
    min_posts: int = option("N", "Test only users with this many posts.", default=0, min=0),
    by_posts: bool = flag("--by-posts", "Also score the words methods against the number of posts seen."),
    as_json: bool = JSON,
    **shared: Any,
) -> None:
    """Score the methods on the places that a study already knows."""
    scores = geoloc.estimate(**given(locals(), "as_json", "shared"), **shared)
    if truth:
        print(scores.to_json(orient="records") if as_json else _coded_table(scores))
    elif as_json:
        print(json.dumps(scores.attrs["evaluation"]))
    else:
        print_evaluation(scores.attrs["evaluation"])


def _coded_table(scores: Any) -> str:
    title = "Against the coded sample, with 95% intervals. A town is right within 25 miles."
    return f"{title}\n{scores.to_string(index=False, float_format='{:.1%}'.format)}"
