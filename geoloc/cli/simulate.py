from pathlib import Path
from threading import Event
from typing import Literal

from typer import Argument, Option

import geoloc
from geoloc.cli.options import SEED, WORKERS, flag, given, option
from geoloc.errors import UsageError
from geoloc.simulator.plan import RICH, THIN, Plan


def _default(habit: str) -> str:
    return f"Default: {getattr(THIN, habit)}, or with --rich {getattr(RICH, habit)}."


def simulate(
    out: Path | None = Argument(None, metavar="[DIR]", help="A new folder for the dumps."),
    users: int = option("N", "Accounts in the world.", default=Plan.users),
    rich: bool = flag("--rich", "Long timelines, many contacts and many points, as in a crawl."),
    posts: int | None = option("N", "Posts in all. Default: 2 an author, or with --rich 20."),
    authors: int | None = option("N", "Accounts with posts and follow lists. Default: all."),
    contacts: int | None = option("N", f"An author's mean number of contacts. {_default('contacts')}"),
    geotagged: float | None = option("SHARE", f"Of authors, those who geotag. {_default('geotagged')}"),
    located: float | None = option("SHARE", f"Of profiles, those that name a town. {_default('located')}"),
    topical: float | None = option("SHARE", f"Of authors, those who write about flu. {_default('topical')}"),
    towns: int = option("N", "People live in this many largest towns.", default=Plan.towns),
    country: str = option("CODE", "The towns' country, or 'world'.", default="US"),
    vocabulary: int = option("N", "Words in the language. A tenth are local.", default=Plan.vocabulary),
    seed: int = SEED,
    format: Literal["v2", "v1", "csv"] = Option(
        "v2", help="Posts as twarc2 pages, as v1.1 lines, or as one table."
    ),
    order: Literal["time", "timeline", "shuffled"] = Option(
        "time", help="Posts by ascending id, by author, or at random."
    ),
    compression: Literal["none", "gz", "zst", "bz2", "xz"] = Option("none", help="Of the files."),
    follows: bool = Option(True, help="Also write follow lists and profiles."),
    workers: int | None = WORKERS,
    serve: bool = flag("--serve", "Write nothing; serve the world as X, Bluesky and Mastodon until Ctrl-C."),
    port: int = option(
        "N", "With --serve, the loopback port. 0 picks a free one.", default=0, min=0, max=65535
    ),
    limit: int | None = option("N", "With --serve, requests allowed in each window.", min=1),
    window: int = option("SECONDS", "With --serve, the length of a rate-limit window.", default=900, min=1),
    latency: float = option("SECONDS", "With --serve, delay each answer.", default=0, min=0),
    faults: float = option(
        "SHARE", "With --serve, the share of requests that fail.", default=0, min=0, max=1
    ),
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
