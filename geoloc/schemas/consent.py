"""Whether an account has opted out of outside use. The crawler and the loader must agree on it."""

import html
import re
from collections.abc import Iterable

_BREAK = re.compile(r"<br\s*/?>|</p>", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_NO_BOT = re.compile(r"#nobots?\b", re.IGNORECASE)


def plain_text(markup: str) -> str:
    """Mastodon's HTML as text. Tags split its links and hashtags, so they go without leaving a space."""
    return html.unescape(_TAG.sub("", _BREAK.sub("\n", markup))).strip()


def bluesky_opted_out(labels: Iterable[str]) -> bool:
    """`labels` are the values of the labels in force on the account."""
    return "!no-unauthenticated" in labels


def mastodon_opted_out(noindex: bool | None, discoverable: bool | None, bio: str) -> bool:
    """`bio` is the plain text of the note and of the profile's fields."""
    return bool(noindex or discoverable is False or _NO_BOT.search(bio))
