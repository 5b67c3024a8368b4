"""Bluesky: Jetstream's events, repository records and the AppView's responses."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

from msgspec import Meta, Raw, Struct

from geoloc.places.bios import stated_location
from geoloc.records.decoding import decoder

POST, REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
FOLLOW, PROFILE = "app.bsky.graph.follow", "app.bsky.actor.profile"
OPT_OUT_LABEL = "!no-unauthenticated"


class Label(Struct, gc=False):
    val: str | None = None
    neg: bool | None = None


class SelfLabels(Struct, gc=False):
    values: list[Label] | None = None


class Feature(Struct, gc=False):
    did: str | None = None


class Facet(Struct, gc=False):
    features: list[Feature] | None = None


class Profile(Struct, gc=False):
    did: str
    handle: str | None = None
    description: str | None = None
    indexedAt: str | None = None
    followersCount: float | None = None
    followsCount: float | None = None
    labels: list[Label] | None = None


class Reference(Struct, gc=False):
    """A link to a record, or an embed around one. In a view it holds the record too."""

    uri: str | None = None
    record: "Reference | None" = None
    author: Profile | None = None
    value: "Record | None" = None
    indexedAt: str | None = None
    labels: list[Label] | None = None


class Reply(Struct, gc=False):
    parent: Reference | None = None


class Record(Struct, gc=False):
    """Of any of the four collections that are read."""

    createdAt: str | None = None
    text: str | None = None
    langs: list[str] | None = None
    reply: Reply | None = None
    facets: list[Facet] | None = None
    embed: Reference | None = None
    subject: Reference | str | None = None
    description: str | None = None
    labels: SelfLabels | list[Label] | None = None


class PostView(Struct, gc=False):
    """Without an author and a record where the post is gone or blocked."""

    uri: str
    author: Profile | None = None
    record: Record | None = None
    embed: Reference | None = None
    indexedAt: str | None = None
    labels: list[Label] | None = None


class Reason(Struct, gc=False):
    """Why a post is in a feed. With `by`, it was reposted."""

    by: Profile | None = None
    uri: str | None = None
    indexedAt: str | None = None


class Context(Struct, gc=False):
    root: PostView | None = None
    parent: PostView | None = None


class Entry(Struct, gc=False):
    """An item of a feed, or a node of a thread."""

    post: PostView | None = None
    reply: Context | None = None
    reason: Reason | None = None
    parent: "Entry | None" = None
    replies: "list[Entry] | None" = None


class Stored(Struct, gc=False):
    """A record as its repository lists it."""

    uri: str
    value: Raw


class Response(Struct, gc=False):
    LISTS: ClassVar[Mapping[str, Any]] = {
        "feed": Entry,
        "posts": PostView,
        "records": Stored,
        **dict.fromkeys(("profiles", "actors", "follows", "followers"), Profile),
    }

    feed: list[Entry] = []
    thread: Entry | None = None
    posts: list[PostView] = []
    profiles: list[Profile] = []
    actors: list[Profile] = []
    records: list[Stored] = []
    subject: Profile | None = None
    follows: list[Profile] | None = None
    followers: list[Profile] | None = None
    cursor: str | None = None


class AccountState(Struct, gc=False):
    active: bool = True
    status: str | None = None


class Commit(Struct, gc=False, kw_only=True):
    operation: str | None = None
    collection: str | None = None
    rkey: str | None = None
    record: Raw = Raw()
    """Its shape depends on the collection: see `record_of`."""


class Event(Struct, gc=False):
    """Of Jetstream v1."""

    did: str
    time_us: Annotated[int, Meta(ge=0, le=1 << 62)]
    commit: Commit | None = None
    account: AccountState | None = None


class Addressees(NamedTuple):
    mentioned: list[str]
    replied_to: str | None
    quoted: str | None


def record_of(raw: Raw) -> Record:
    """Raises `msgspec.DecodeError` for a malformed one, which any client can write."""
    record: Record = decoder(Record)(raw)
    return record


def uri_parts(uri: str | None) -> tuple[str | None, str | None]:
    """The DID and the collection in an AT-URI."""
    parts = (uri or "").split("/")
    return (parts[2], parts[3]) if len(parts) == 5 and parts[2] else (None, None)


def opt_out(subject: Profile | PostView | Record) -> str | None:
    """The reason, if this account or this one post has opted out of outside use."""
    labels = subject.labels.values if isinstance(subject.labels, SelfLabels) else subject.labels
    if labels and any(label.val == OPT_OUT_LABEL and not label.neg for label in labels):
        return OPT_OUT_LABEL
    return opt_out(subject.record) if isinstance(subject, PostView) and subject.record else None


def words(record: Record) -> str:
    return record.text or ""


def location(profile: Profile | Record) -> str:
    """Empty if the bio states none."""
    return stated_location(profile.description or "") or ""


def quoted_view(view: PostView) -> PostView | None:
    inner = _innermost(view.embed)
    if inner is None:
        return None
    return PostView(
        inner.uri or "", inner.author, inner.value, indexedAt=inner.indexedAt, labels=inner.labels
    )


def addressees(record: Record) -> Addressees:
    facets = record.facets or ()
    embedded = _innermost(record.embed)
    quoted, collection = uri_parts(embedded.uri) if embedded else (None, None)
    return Addressees(
        [feature.did for facet in facets for feature in facet.features or () if feature.did],
        uri_parts(record.reply.parent.uri)[0] if record.reply and record.reply.parent else None,
        quoted if collection == POST else None,
    )


def addressed(entry: Entry) -> list[str]:
    """The DIDs of those whom a feed's item reposts, answers, quotes or mentions."""
    if entry.post is None:
        return []
    if entry.reason and entry.reason.by:
        return list(filter(None, uri_parts(entry.post.uri)[:1]))
    if entry.post.record is None or opt_out(entry.post):
        return []
    mentioned, replied_to, quoted = addressees(entry.post.record)
    return list(filter(None, (replied_to, quoted, *mentioned)))


def _innermost(embed: Reference | None) -> Reference | None:
    while embed and embed.uri is None:
        embed = embed.record
    return embed
