"""Mastodon's statuses, accounts and stream events."""

import html
import re
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct

from geoloc.places.bios import stated_location
from geoloc.records.decoding import decoder, first_byte

Id = str | int
"""A server's own id, which means nothing on another."""
NO_INDEX, NO_BOT, NOT_DISCOVERABLE = "noindex", "#nobot", "not discoverable"

_BREAK = re.compile(r"<br\s*/?>|</p>", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_NO_BOT_TAG = re.compile(r"#nobots?\b", re.IGNORECASE)
# The "RE: link" that a server adds to a quote for older clients. The link has spans of its own.
_QUOTE_INLINE = re.compile(
    r"<(?:p|span) [^<>]{0,80}quote-inline[^<>]{0,80}>(?:<br ?/?>|[^<>]){0,300}(?:<a .{0,2000}?</a>)?"
)


class Field(Struct, frozen=True, gc=False):
    name: str | None = None
    value: str | None = None


class Mention(Struct, gc=False, kw_only=True):
    acct: str
    id: Id | None = None
    url: str | None = None


class Account(Mention, gc=False, kw_only=True):
    uri: str | None = None
    note: str | None = None
    fields: tuple[Field, ...] | None = None
    locked: bool | None = None
    discoverable: bool | None = None
    noindex: bool | None = None
    suspended: bool | None = None
    followers_count: float | None = None
    following_count: float | None = None


class Quote(Struct, gc=False):
    quoted_status: "Status | None" = None


class Status(Struct, gc=False):
    uri: str
    account: Account
    id: Id | None = None
    created_at: str | None = None
    edited_at: str | None = None
    visibility: str | None = None
    language: str | None = None
    content: str | None = None
    in_reply_to_account_id: Id | None = None
    mentions: list[Mention] | None = None
    reblog: "Status | None" = None
    quote: Quote | None = None


class Event(Struct, gc=False):
    event: str
    payload: Raw = Raw(b"null")
    """A status, or for a deletion its id."""


class About(NamedTuple):
    """What an account's note and fields say, as plain text."""

    bio: str
    location: str
    no_bots: bool


def plain_text(markup: str) -> str:
    """Mastodon's HTML as text. Tags split its links and hashtags, so they go without leaving a space."""
    return html.unescape(_TAG.sub("", _BREAK.sub("\n", markup))).strip()


def status_of(event: Event) -> Status:
    """Over a WebSocket the status is JSON inside a string."""
    quoted = first_byte(event.payload) == b'"'
    status: Status = decoder(Status)(msgspec.json.decode(event.payload) if quoted else event.payload)
    return status


def account_id(account: Account) -> str:
    """The id that a study uses, which is the same on every server."""
    return account.uri or account.url or account.acct


def address(account: Mention) -> str:
    """user@host. A server leaves its own name out of `acct`."""
    if "@" in account.acct or not account.url:
        return account.acct
    return f"{account.acct}@{account.url.partition('://')[2].partition('/')[0]}"


def about(account: Account) -> About:
    return _about(account.note or "", account.fields or ())


@lru_cache(1 << 14)
def _about(note: str, fields: tuple[Field, ...]) -> About:
    bio = plain_text(note)
    pairs = [(plain_text(field.name or ""), plain_text(field.value or "")) for field in fields]
    in_fields = "\n".join(map(" ".join, pairs))
    no_bots = bool(_NO_BOT_TAG.search(f"{bio}\n{in_fields}"))
    return About(bio, stated_location(bio, pairs) or "", no_bots)


def location(account: Account) -> str:
    """Empty if it states none."""
    return about(account).location


def opt_out(account: Account) -> str | None:
    """The reason, if it has opted out of outside use.

    Servers also call remote accounts not discoverable that merely never opted in, so that reason comes last.
    """
    if account.noindex:
        return NO_INDEX
    if about(account).no_bots:
        return NO_BOT
    return NOT_DISCOVERABLE if account.discoverable is False else None


def is_public(status: Status) -> bool:
    """A boost is public only if the original is too. A quoted status must be asked about by itself."""
    return status.visibility == "public" and (status.reblog is None or is_public(status.reblog))


def quoted(status: Status) -> Status | None:
    return status.quote.quoted_status if status.quote else None


def words(status: Status) -> str:
    """The author's own text. A boost has none."""
    content = status.content or ""
    return plain_text(_QUOTE_INLINE.sub("", content) if "quote-inline" in content else content)


def addressed(status: Status) -> list[Mention]:
    """Whom it boosts, quotes, answers or mentions."""
    if status.reblog:
        return [status.reblog.account]
    original = quoted(status)
    return [*([original.account] if original and is_public(original) else []), *(status.mentions or ())]
