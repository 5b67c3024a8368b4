import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from geoloc.cli.method_options import (
    ContactSource,
    LocalWords,
    LocateContacts,
    Settings,
    Triangles,
    Without,
    parameters,
)
from geoloc.cli.options import Db, Json, Scheduler, Seed
from geoloc.cli.score_tables import print_evaluation

Source = Annotated[str | None, Option(metavar="S", help="Only homes from: geotags, imported or profiles.")]


class Paper(StrEnum):
    MCGEE = "mcgee"
    CHENG = "cheng"


def estimate(
    db: Db,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="majority, profile, medoid, facebook, nearest, friendly, friendly-no-strangers,"
            " friendly-no-leafs, words-baseline, words-local, words-laplace, words-state, words-lattice,"
            " words-model, hybrid, or your own as package.module:Class. Repeatable."
            " Default: all that the data supports.",
        ),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Also score another tool's table of user_id, lat and lon. Repeatable."),
    ] = None,
    truth: Annotated[
        Path | None, Option(metavar="FILE", help="Score the study's places against this filled-in `sample`.")
    ] = None,
    protocol: Annotated[
        Paper | None, Option(help="Run that paper's methods under its own settings, and print its table.")
    ] = None,
    folds: Annotated[
        int | None,
        Option(metavar="K", help="Default: 5, or none with --test-users or two different sources."),
    ] = None,
    test_users: Annotated[
        Path | None, Option(metavar="FILE", help="Test these users, one id a line. Other homes stay known.")
    ] = None,
    train_source: Source = None,
    test_source: Source = None,
    min_posts: Annotated[int, Option(min=0, metavar="N", help="Test only users with this many posts.")] = 0,
    by_posts: Annotated[
        bool, Option("--by-posts", help="Also score the words methods against the number of posts seen.")
    ] = False,
    locate_contacts: LocateContacts = ContactSource.HOMES,
    triangles: Triangles = False,
    local_words: LocalWords = None,
    settings: Settings = None,
    without: Without = None,
    seed: Seed = 0,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Run folds in N processes. Default: one, on every core.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Score the methods on the places that a study already knows."""
    from geoloc.api.estimate import estimate

    scores = estimate(
        db,
        method or (),
        predictions=predictions or (),
        truth=truth,
        protocol=protocol and protocol.value,
        folds=folds,
        test_users=test_users,
        train_source=train_source,
        test_source=test_source,
        min_posts=min_posts,
        by_posts=by_posts,
        locate_contacts=locate_contacts.value,
        parameters=parameters(settings, triangles, local_words),
        without=without or (),
        seed=seed,
        workers=workers,
        scheduler=scheduler,
    )
    if truth:
        print(scores.to_json(orient="records") if as_json else _coded_table(scores))
    elif as_json:
        print(json.dumps(scores.attrs["evaluation"]))
    else:
        print_evaluation(scores.attrs["evaluation"])


def _coded_table(scores: Any) -> str:
    title = "Against the coded sample, with 95% intervals. A town is right within 25 miles."
    return f"{title}\n{scores.to_string(index=False, float_format='{:.1%}'.format)}"
