"""Mastodon statuses, accounts and stream events.

A server's own ids mean nothing on another, so accounts and statuses go by their URIs.
"""

import msgspec

from geoloc.etl.batch import Batch
from geoloc.etl.facts import Id, Post, PostLink, Profile
from geoloc.etl.formats.base import (
    DELETION,
    REPOST,
    STREAM_MESSAGE,
    Aside,
    Format,
    Origin,
    erase_until_back,
    has,
    latest,
    links_of,
    seconds,
)
from geoloc.records import mastodon
from geoloc.records.mastodon import Account, Event, Status, account_id, address
from geoloc.study.facts import Notice, OptOut
from geoloc.study.ids import key_of

_OPT_OUTS = {
    mastodon.NO_INDEX: OptOut.NO_INDEX,
    mastodon.NO_BOT: OptOut.NO_BOT,
    mastodon.NOT_DISCOVERABLE: OptOut.NOT_DISCOVERABLE,
}


def _add_account(batch: Batch, account: Account, origin: Origin, seen_at: float, wanted: bool = True) -> None:
    id_, handle = account_id(account), address(account)
    # A server blanks a suspended account's profile, which makes it look as if it had opted out.
    if account.suspended:
        erase_until_back(batch, id_, origin.time, handle)
    elif reason := mastodon.opt_out(account):
        batch.erase(id_, handle, opt_out=_OPT_OUTS[reason])
    else:
        about = mastodon.about(account)
        profile = Profile(
            id_,
            handle,
            about.location,
            account.followers_count,
            account.following_count,
            account.locked,
            bio=about.bio,
        )
        batch.profile(profile, seen_at, wanted)


def _alias(local_id: Id) -> str:
    """How a deletion names a status. Such ids are made of the time in milliseconds and a random part."""
    return f"mastodon status {local_id}"


def _links(batch: Batch, status: Status) -> list[PostLink]:
    if status.reblog:
        return [(account_id(status.reblog.account), REPOST)]
    mentions = {each.id: batch.handle(address(each)) for each in status.mentions or ()}
    replied_to = mentions.get(status.in_reply_to_account_id) if status.in_reply_to_account_id else None
    quoted = mastodon.quoted(status)
    quoted_author = account_id(quoted.account) if quoted and mastodon.is_public(quoted) else None
    return links_of(list(mentions.values()), replied_to, quoted_author)


def _read_status(batch: Batch, status: Status, origin: Origin, seen_at: float = 0) -> None:
    created_at, edited_at = seconds(status.created_at), seconds(status.edited_at)
    seen_at = latest(seen_at, origin.time, created_at, edited_at)
    if status.reblog:
        _read_status(batch, status.reblog, origin, seen_at)
    if mastodon.is_public(status):
        post = Post(
            status.uri,
            account_id(status.account),
            created_at,
            None if status.reblog else mastodon.words(status),
            status.language or None,
            links=_links(batch, status),
            edited_at=edited_at,
            alias=key_of(_alias(status.id)) if status.id else None,
        )
        wanted = batch.post(post)
    else:
        batch.details["Mastodon posts that are not public, left out"] += 1
        wanted = not batch.selective
    _add_account(batch, status.account, origin, seen_at, wanted)
    # Its author may revoke a quote at any time, so the quoted words are not kept.
    if quoted := mastodon.quoted(status):
        _add_account(batch, quoted.account, origin, seen_at, wanted and mastodon.is_public(quoted))


def _read_account(batch: Batch, account: Account, origin: Origin) -> None:
    _add_account(batch, account, origin, origin.time)
    if origin.is_seed:  # The table may name it in a way that holds only on this server.
        for name in {account.id, account.acct, account.acct.lower(), account.url} - {account_id(account)}:
            if name:
                batch.notice(Notice.SAME_USER, name, key_of(account_id(account)))
    if origin.follow_list is not None and origin.owner is not None:
        batch.follow_list(origin.owner, origin.follow_list, [account_id(account)], False, origin.time)


def _read_event(batch: Batch, event: Event, origin: Origin) -> Aside | None:
    if event.event == "delete":
        batch.notice(Notice.DELETE_POST, _alias(msgspec.json.decode(event.payload, type=Id)))
        return DELETION
    if event.event not in ("update", "status.update"):
        return STREAM_MESSAGE
    _read_status(batch, mastodon.status_of(event), origin)
    return None


FORMATS = (
    Format("Mastodon status", has("uri", "account"), Status, _read_status, common=True),
    Format("Mastodon account", has("acct"), Account, _read_account, common=True),
    Format("Mastodon event", has("event", "payload"), Event, _read_event),
)
