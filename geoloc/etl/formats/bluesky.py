"""Bluesky: Jetstream events of both versions, repository records and the AppView's responses."""

from msgspec import Raw, Struct, field

from geoloc.etl.batch import Batch
from geoloc.etl.facts import Post, Profile
from geoloc.etl.formats.base import (
    ACCOUNT_REMOVAL,
    ACCOUNT_RETURN,
    DELETION,
    EMPTY_RESPONSE,
    REPOST,
    Aside,
    Format,
    Origin,
    add_listed,
    erase_until_back,
    has,
    has_any,
    latest,
    links_of,
    seconds,
)
from geoloc.records import bluesky
from geoloc.records.bluesky import AccountState, Commit, Entry, PostView, Record, Response, uri_parts
from geoloc.study.facts import FollowList, Notice, OptOut
from geoloc.study.ids import UNNAMED_PREFIX, key_of

_COLLECTIONS = (bluesky.POST, bluesky.REPOST, bluesky.FOLLOW, bluesky.PROFILE)
_AWAY = ("deactivated", "takendown", "suspended")
"""The states from which an account can come back. Moving to another server deactivates it for a while."""
_OTHER_EVENT = Aside("Bluesky events of other kinds, such as likes")


class Payload(Commit, gc=False, kw_only=True):
    did: str = ""
    time: str | None = None
    account: AccountState | None = None


class Message(Struct, gc=False):
    """Of Jetstream v2."""

    type: str = field(name="$type")
    payload: Payload


def _add_profile(batch: Batch, view: bluesky.Profile, seen_at: float, wanted: bool = True) -> None:
    if bluesky.opt_out(view):
        batch.erase(view.did, view.handle, opt_out=OptOut.NO_UNAUTHENTICATED)
    elif view.handle:
        # The short view beside a post never has the bio, so its absence there says nothing.
        whole = view.description is not None or view.indexedAt or view.followersCount is not None
        profile = Profile(
            view.did,
            view.handle,
            bluesky.location(view) if whole else None,
            view.followersCount,
            view.followsCount,
            bio=(view.description or "") if whole else None,
        )
        batch.profile(profile, latest(seen_at, seconds(view.indexedAt)), wanted)


def _add_post(batch: Batch, view: PostView, record: Record, received_at: float | None) -> bool:
    """`createdAt` is whatever the author's client wrote, so erasure goes by when a server received it."""
    if bluesky.opt_out(view):
        batch.details["Bluesky posts that are hidden from logged-out users, left out"] += 1
        batch.notice(Notice.DELETE_POST, view.uri)  # A copy from before the label may be stored.
        return False
    post = Post(
        view.uri,
        uri_parts(view.uri)[0],
        seconds(record.createdAt),
        bluesky.words(record),
        record.langs[0] if record.langs else None,
        links=links_of(*bluesky.addressees(record)),
        edited_at=received_at,
    )
    return batch.post(post)


def _add_record(
    batch: Batch, uri: str, raw: Raw, seen_at: float, received_at: float | None = None
) -> Aside | None:
    did, collection = uri_parts(uri)
    if did is None or collection not in _COLLECTIONS:
        return _OTHER_EVENT
    record = bluesky.record_of(raw)
    subject = record.subject
    if collection == bluesky.POST:
        _add_post(batch, PostView(uri, record=record), record, received_at)
    elif collection == bluesky.PROFILE and bluesky.opt_out(record):
        batch.erase(did, opt_out=OptOut.NO_UNAUTHENTICATED)
    elif collection == bluesky.PROFILE:
        batch.profile(Profile(did, location=bluesky.location(record), bio=record.description or ""), seen_at)
    elif collection == bluesky.FOLLOW and isinstance(subject, str):
        batch.follow(did, subject, seen_at or seconds(record.createdAt) or 0, key_of(uri))
    elif (
        collection == bluesky.REPOST
        and isinstance(subject, bluesky.Reference)
        and (author := uri_parts(subject.uri)[0])
    ):
        batch.post(Post(uri, did, seconds(record.createdAt), links=[(author, REPOST)], edited_at=received_at))
    else:
        raise ValueError("the record has no subject")
    return None


def _read_state(batch: Batch, did: str, account: AccountState, time: float) -> Aside:
    if account.active:
        return ACCOUNT_RETURN
    if account.status == "deleted":
        batch.erase(did)
        return ACCOUNT_REMOVAL
    return erase_until_back(batch, did, time) if account.status in (None, *_AWAY) else _OTHER_EVENT


def _read_event(
    batch: Batch, did: str, commit: Commit | None, account: AccountState | None, time: float
) -> Aside | None:
    if account:
        return _read_state(batch, did, account, time)
    if commit is None or commit.collection not in _COLLECTIONS:
        return _OTHER_EVENT
    uri = f"at://{did}/{commit.collection}/{commit.rkey}"
    if commit.operation != "delete":
        return _add_record(batch, uri, commit.record, time, received_at=time or None)
    if commit.collection == bluesky.PROFILE:
        batch.profile(Profile(did, location="", bio=""), time)
    else:
        batch.notice(Notice.DELETE_POST, uri)
    return DELETION


def _read_view(batch: Batch, view: PostView, origin: Origin) -> None:
    seen_at = latest(origin.time, seconds(view.indexedAt))
    for post in (view, bluesky.quoted_view(view)):
        if post and post.author and post.record and uri_parts(post.uri)[1] == bluesky.POST:
            kept = _add_post(batch, post, post.record, seconds(post.indexedAt))
            _add_profile(batch, post.author, seen_at, wanted=kept)


def _read_entry(batch: Batch, entry: Entry, origin: Origin) -> None:
    for view in (entry.post, *((entry.reply.root, entry.reply.parent) if entry.reply else ())):
        if view:
            _read_view(batch, view, origin)
    reason = entry.reason
    if reason and reason.by and entry.post and (author := uri_parts(entry.post.uri)[0]):
        uri = reason.uri or f"{UNNAMED_PREFIX}{reason.by.did} {entry.post.uri}"
        time = seconds(reason.indexedAt)
        kept = batch.post(Post(uri, reason.by.did, time, links=[(author, REPOST)]))
        _add_profile(batch, reason.by, latest(origin.time, time), wanted=kept)
    for other in filter(None, (entry.parent, *(entry.replies or ()))):
        _read_entry(batch, other, origin)


def _read_response(batch: Batch, page: Response, origin: Origin) -> Aside | None:
    entries = list(filter(None, (*page.feed, page.thread)))
    for entry in entries:
        _read_entry(batch, entry, origin)
    for view in page.posts:
        _read_view(batch, view, origin)
    asides = [_read_stored(batch, record, origin) for record in page.records]
    listed = page.followers if page.follows is None else page.follows
    profiles = list(filter(None, (*page.profiles, *page.actors, *(listed or ()), page.subject)))
    for profile in profiles:
        _add_profile(batch, profile, origin.time)
    if listed is not None:
        which = FollowList.FOLLOWERS if page.follows is None else FollowList.FOLLOWING
        origin = origin._replace(owner=page.subject.did if page.subject else origin.owner, follow_list=which)
        add_listed(batch, origin, [profile.did for profile in listed], ends=not page.cursor)
    return None if entries or page.posts or profiles or None in asides else EMPTY_RESPONSE


def _read_stored(batch: Batch, record: bluesky.Stored, origin: Origin) -> Aside | None:
    return _add_record(batch, record.uri, record.value, origin.time)


def _read_profile(batch: Batch, view: bluesky.Profile, origin: Origin) -> None:
    _add_profile(batch, view, origin.time)


def _read_jetstream(batch: Batch, event: bluesky.Event, origin: Origin) -> Aside | None:
    return _read_event(batch, event.did, event.commit, event.account, event.time_us // 1_000_000)


def _read_message(batch: Batch, message: Message, origin: Origin) -> Aside | None:
    event = message.payload
    return _read_event(batch, event.did, event, event.account, latest(seconds(event.time) or origin.time))


FORMATS = (
    Format("Jetstream event", has("did", "time_us"), bluesky.Event, _read_jetstream, common=True),
    Format("Jetstream event", has("$type", "payload"), Message, _read_message, common=True),
    Format("Bluesky post", has("uri", "author", "record"), PostView, _read_view),
    Format("Bluesky record", has("uri", "value"), bluesky.Stored, _read_stored),
    Format("Bluesky profile", has("did", "handle"), bluesky.Profile, _read_profile),
    Format("Bluesky feed item", has("post"), Entry, _read_entry),
    Format("Bluesky response", has_any("thread", *Response.LISTS), Response, _read_response),
)
