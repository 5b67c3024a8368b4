"""`geoloc.crawl`: collecting posts, follow lists and profiles from a platform."""

import logging
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

import pandas as pd

from geoloc.crawler.engine import Crawl
from geoloc.crawler.forecast import forecast
from geoloc.crawler.options import check_least, settings_for
from geoloc.crawler.platforms.base import adapter_class
from geoloc.crawler.settings import Patience, Vocabulary
from geoloc.errors import UsageError
from geoloc.etl.rows import authors_in
from geoloc.schemas.envelope import Platform
from geoloc.tables import read_ids

log = logging.getLogger(__name__)

X_TERMS = (
    "X's developer terms restrict storing location data apart from its post, and deriving where users are. "
    "Meeting them is up to you."
)
File = str | PathLike[str]


def crawl(
    platform: Platform,
    out: File,
    *,
    terms: str | Iterable[str] = (),
    search_pages: int | None = None,
    seeds: File | pd.DataFrame | Iterable[object] | None = None,
    fields: Mapping[str, str] | None = None,
    profiles_only: bool = False,
    rule: str | Iterable[str] = (),
    stream_minutes: float | None = None,
    server: str | None = None,
    depth: int | None = None,
    leafs: bool | None = None,
    max_targets: int | None = None,
    max_pages: int | None = None,
    max_requests: int | None = None,
    budget: float | None = None,
    post_price: float | None = None,
    user_price: float | None = None,
    vocabulary: Vocabulary | None = None,
    seed: int | None = None,
    timeout: float = 30,
    dry_run: bool = False,
    base_url: str | None = None,
    record: File | None = None,
    replay: File | None = None,
) -> pd.DataFrame:
    """Crawl a platform into the folder `out`, which `geoloc.load` reads. Run again, it resumes.

    The targets are the authors of posts with one of the `terms`, or the `seeds` (a list of ids, or any
    table that `load` reads), or else accounts from the platform's stream. The arguments are the options of
    `geoloc crawl`, and None is an option's default. Tokens are read from X_BEARER_TOKEN, BLUESKY_TOKEN and
    MASTODON_TOKEN. It also works where an event loop is running, as in a notebook.

    Returns one row. For the whole folder: finished `targets`, `spent_usd`, and the accounts `passed_over`
    and `opted_out`, by reason. For this run: why it `stopped`, and its `requests`, `posts`, `profiles`,
    `retries` and `unreadable` answers. With `dry_run` it returns the requests, hours and dollars of a
    typical crawl and of the largest possible one.
    """
    check_least(1, max_targets=max_targets, max_pages=max_pages, max_requests=max_requests)
    check_least(0, depth=depth, stream_minutes=stream_minutes, budget=budget, seed=seed)
    check_least(0, post_price=post_price, user_price=user_price, search_pages=search_pages)
    check_least(0.01, timeout=timeout)
    if record is not None and replay is not None:
        raise UsageError("Pass either --record or --replay.")
    record, replay = (None if folder is None else Path(folder) for folder in (record, replay))
    settings = settings_for(
        platform,
        replay,
        budget,
        base_url=base_url or None,
        server=server or None,
        seeds=None if seeds is None else _seeds(seeds, fields),
        profiles_only=profiles_only or None,
        rules=_each(rule),
        terms=_each(terms),
        search_pages=search_pages,
        stream_minutes=stream_minutes,
        depth=depth,
        leafs=leafs,
        max_targets=max_targets,
        max_pages=max_pages,
        vocabulary=vocabulary,
        post_usd=post_price,
        user_usd=user_price,
        seed=seed,
    )
    if platform == "x":
        log.warning(X_TERMS)
    if dry_run:
        return pd.DataFrame(forecast(adapter_class(platform)(settings)))
    budget = None if replay else budget
    run = Crawl(settings, Path(out), budget, max_requests, record, replay, Patience(timeout_seconds=timeout))
    return pd.DataFrame([run.run()])


def _seeds(
    given: File | pd.DataFrame | Iterable[object], fields: Mapping[str, str] | None
) -> tuple[str, ...]:
    """A table's authors as loading reads them, so that the crawl joins it. Or else a list of ids."""
    authors = []
    if isinstance(given, str | PathLike | pd.DataFrame) and str(given) != "-":
        authors = authors_in(given if isinstance(given, pd.DataFrame) else Path(given), fields)
    return tuple(authors or read_ids(given))


def _each(texts: str | Iterable[str]) -> tuple[str, ...] | None:
    return tuple(dict.fromkeys([texts] if isinstance(texts, str) else texts)) or None
