from pathlib import Path
from threading import Event
from typing import Annotated, Literal

from typer import Argument, Option

import geoloc
from geoloc.cli.options import (
    Seed,
    Workers,
    flag,
    given,
    option,
)
from geoloc.errors import UsageError
from geoloc.simulator.plan import RICH, THIN, Plan


def _default(habit: str) -> str:
    return f"Default: {getattr(THIN, habit)}, or with --rich {getattr(RICH, habit)}."


def simulate(
    out: Annotated[Path | None, Argument(metavar="[DIR]", help="A new folder for the dumps.")] = None,
    users: Annotated[int, option("N", "Accounts in the world.")] = Plan.users,
    rich: Annotated[
        bool, flag("--rich", "Long timelines, many contacts and many points, as in a crawl.")
    ] = False,
    posts: Annotated[
        int | None, option("N", "Posts in all. Default: 2 an author, or with --rich 20.")
    ] = None,
    authors: Annotated[int | None, option("N", "Accounts with posts and follow lists. Default: all.")] = None,
    contacts: Annotated[
        int | None, option("N", f"An author's mean number of contacts. {_default('contacts')}")
    ] = None,
    geotagged: Annotated[
        float | None, option("SHARE", f"Of authors, those who geotag. {_default('geotagged')}")
    ] = None,
    located: Annotated[
        float | None, option("SHARE", f"Of profiles, those that name a town. {_default('located')}")
    ] = None,
    topical: Annotated[
        float | None, option("SHARE", f"Of authors, those who write about flu. {_default('topical')}")
    ] = None,
    towns: Annotated[int, option("N", "People live in this many largest towns.")] = Plan.towns,
    country: Annotated[str, option("CODE", "The towns' country, or 'world'.")] = "US",
    vocabulary: Annotated[int, option("N", "Words in the language. A tenth are local.")] = Plan.vocabulary,
    seed: Seed = 0,
    format: Annotated[
        Literal["v2", "v1", "csv"], Option(help="Posts as twarc2 pages, as v1.1 lines, or as one table.")
    ] = "v2",
    order: Annotated[
        Literal["time", "timeline", "shuffled"],
        Option(help="Posts by ascending id, by author, or at random."),
    ] = "time",
    compression: Annotated[Literal["none", "gz", "zst", "bz2", "xz"], Option(help="Of the files.")] = "none",
    follows: Annotated[bool, Option(help="Also write follow lists and profiles.")] = True,
    workers: Workers = None,
    serve: Annotated[
        bool, flag("--serve", "Write nothing; serve the world as X, Bluesky and Mastodon until Ctrl-C.")
    ] = False,
    port: Annotated[
        int, option("N", "With --serve, the loopback port. 0 picks a free one.", min=0, max=65535)
    ] = 0,
    limit: Annotated[int | None, option("N", "With --serve, requests allowed in each window.", min=1)] = None,
    window: Annotated[
        int, option("SECONDS", "With --serve, the length of a rate-limit window.", min=1)
    ] = 900,
    latency: Annotated[float, option("SECONDS", "With --serve, delay each answer.", min=0)] = 0,
    faults: Annotated[
        float, option("SHARE", "With --serve, the share of requests that fail.", min=0, max=1)
    ] = 0,
) -> None:
    """Write dumps of a made-up world, or serve it as the three APIs."""
    options = given(locals(), "serve", "port", "limit", "window", "latency", "faults")
    options["country"] = None if country.lower() == "world" else country
    if serve == (out is not None):
        raise UsageError("Name either a folder to write or --serve.")
    if not serve:
        geoloc.simulate(**options)
        return
    from geoloc.simulator.server import Conditions, serving

    plan = Plan(**{name: value for name, value in options.items() if name in Plan.__dataclass_fields__})
    conditions = Conditions(limit=limit, window_seconds=window, latency_seconds=latency, fault_share=faults)
    with serving(plan, conditions, port) as url:
        print(url, flush=True)
        Event().wait()
