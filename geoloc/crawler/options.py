"""From the options that a user gave to a crawl's settings, refusing those that make no sense."""

import math
from pathlib import Path
from typing import Any, get_args

from yarl import URL

from geoloc.crawler.http.recording import recorded_settings
from geoloc.crawler.platforms.base import adapter_class
from geoloc.crawler.settings import Settings, Vocabulary
from geoloc.errors import InputError, UsageError
from geoloc.schemas.envelope import Platform
from geoloc.terms import Terms


def check_least(least: float, **values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not least <= value < math.inf:
            raise UsageError(f"--{name.replace('_', '-')} must be a number from {least} up, not {value}.")


def settings_for(platform: Platform, replay: Path | None, budget: float | None, **options: Any) -> Settings:
    """`options` are fields of `Settings`, with None for a default. A replay takes the recorded settings."""
    if platform not in get_args(Platform):
        raise UsageError(f"The platform must be one of {', '.join(get_args(Platform))}, not {platform!r}.")
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"base_url", "server"}:
        given[name] = address(f"--{name.replace('_', '-')}", given[name])
    if "terms" in given:
        given["terms"] = Terms(given["terms"]).terms
    if replay is not None:
        return _replayed(replay, {"platform": platform, **given})
    adapter = adapter_class(platform)
    defaults: dict[str, Any] = {"leafs": adapter.default_leafs, "max_pages": adapter.default_pages}
    settings = Settings(platform=platform, **defaults | given)
    _check_together(settings)
    if settings.profiles_only and (unused := sorted(given.keys() & {"depth", "leafs", "max_pages"})):
        raise UsageError(f"--profiles-only reads no lists, so it takes no --{unused[0].replace('_', '-')}.")
    if "search_pages" in given and not settings.terms:
        raise UsageError("--search-pages goes with --term.")
    if budget is not None and not adapter.billed:
        raise UsageError("--budget is for X, the one platform that bills; --max-requests limits the others.")
    return settings


def address(option: str, text: str) -> str:
    try:
        url = URL(text if "://" in text else f"https://{text}")
    except ValueError:
        url = URL()
    scheme = {"ws": "http", "wss": "https"}.get(url.scheme, url.scheme)
    if scheme not in ("http", "https") or not url.host or url.user or url.password or url.query:
        raise UsageError(f"{option} must be a host or an http(s) address, with no user name or query.")
    return str(url.with_scheme(scheme)).rstrip("/")


def _check_together(settings: Settings) -> None:
    if settings.seeds == ():
        raise InputError("The seeds hold no id.")
    if settings.vocabulary not in get_args(Vocabulary):
        raise UsageError(f"--vocabulary must be 'tweet' or 'post', not {settings.vocabulary!r}.")
    if settings.rules and settings.platform != "x":
        raise UsageError("--rule is for X's stream: use --term to collect by topic.")
    if settings.seeds and (settings.terms or settings.rules):
        option = "--term" if settings.terms else "--rule"
        raise UsageError(f"{option} and --seeds both say who the targets are: pass one of them.")
    if settings.profiles_only and not settings.seeds:
        raise UsageError("--profiles-only needs --seeds, such as a table of posts.")
    if settings.server and settings.platform == "x":
        raise UsageError(
            "--server is for Mastodon and Bluesky; --base-url names another address for X's API."
        )


def _replayed(folder: Path, given: dict[str, Any]) -> Settings:
    settings = recorded_settings(folder)
    for name, value in given.items():
        if getattr(settings, name) != value:
            raise UsageError(
                f"The recording in {folder} was made with other {name.replace('_', ' ')} "
                "and holds no answers for this crawl: a replay keeps the recorded settings."
            )
    return settings
