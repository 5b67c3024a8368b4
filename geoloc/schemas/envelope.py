"""The raw envelope: one line of a crawl folder, which the crawler writes and `etl` reads."""

from typing import Literal

import msgspec

ENVELOPE_VERSION = 1
RAW_FOLDER = "raw"
"""Where in a crawl folder the envelopes are, as `*.jsonl.gz`. Everything beside it is the crawler's."""

Platform = Literal["x", "bluesky", "mastodon"]
Subject = Literal["stream", "posts", "following", "followers", "profiles", "seeds"]
"""`seeds` are the profiles that --profiles-only fetched for the authors of a table."""


class Envelope(msgspec.Struct, kw_only=True):
    """One response, or one event of a stream, with what was asked."""

    geoloc: int = ENVELOPE_VERSION
    """The format version. This key also marks the line as an envelope."""
    platform: Platform
    subject: Subject
    request: str
    """The method and the whole URL. Never a token."""
    account: str | None = None
    """Whose posts or list this is, by the id that a study uses: an X id, a DID or a Mastodon URI."""
    time: float
    """When it arrived, in Unix seconds."""
    status: int
    complete: bool | None = None
    """For a follow list: whether this page ends it. A list with no such page was capped or hidden."""
    simulated: bool = False
    """It came from the simulator, so every figure drawn from it is made up."""
    body: msgspec.Raw
    """The JSON as received. A Mastodon stream event is `{"event": name, "payload": status or id}`."""
