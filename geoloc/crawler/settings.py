"""What a crawl is asked to do."""

from typing import Literal

from msgspec import Struct

from geoloc.schemas.envelope import Platform

Vocabulary = Literal["tweet", "post"]


class Settings(Struct, frozen=True, kw_only=True):
    """All that decides which requests are made, and so all that a recording keeps."""

    platform: Platform
    base_url: str | None = None
    server: str | None = None
    seeds: tuple[str, ...] | None = None
    profiles_only: bool = False
    rules: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()
    search_pages: int = 10
    stream_minutes: float = 10
    depth: int = 0
    leafs: bool = False
    max_targets: int | None = None
    max_pages: int = 1
    vocabulary: Vocabulary = "tweet"
    post_usd: float = 0.005
    user_usd: float = 0.010
    seed: int = 0


class Patience(Struct, frozen=True, kw_only=True):
    """How long a crawl waits, which changes nothing that it collects."""

    timeout_seconds: float = 30
    """Of silence, before a request or a stream counts as stalled."""
    wait_scale: float = 1
    """Multiplies every back-off and polite pause."""
