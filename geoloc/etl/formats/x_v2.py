"""X API v2: pages, stream lines, and the plain and flattened forms of twarc2 and 4CAT."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct, field

from geoloc.etl.batch import Batch
from geoloc.etl.facts import Id, Post, PostLink, Profile
from geoloc.etl.formats.base import (
    EMPTY_RESPONSE,
    REPOST,
    Aside,
    Format,
    Origin,
    add_listed,
    has,
    has_any,
    links_of,
    seconds,
)
from geoloc.etl.formats.x_requests import with_request
from geoloc.records import x


class Stamp(Struct):
    """twarc2's record of the request."""

    url: str = ""
    retrieved_at: str | None = None


class Flat(x.Item, gc=False, kw_only=True):
    stamp: Stamp | None = field(name="__twarc", default=None)


class FlatWithAuthor(Flat, gc=False, kw_only=True):
    author_id: Id
    text: str


class Page(x.Response, gc=False, kw_only=True):
    data: list[x.Item] | x.Item
    stamp: Stamp | None = field(name="__twarc", default=None)


class EmptyPage(Struct):
    meta: dict[str, Any]
    stamp: Stamp | None = field(name="__twarc", default=None)


_RULES = Aside("lists of stream rules", usable=False)
_NO_INCLUDES, _NO_METRICS = x.Includes(), x.Metrics()


class _Reader:
    """The posts of one response, and the look-ups that its includes allow."""

    def __init__(self, batch: Batch, includes: x.Includes, seen_at: float) -> None:
        self._batch, self._includes, self.seen_at = batch, includes, seen_at
        self._places = {place.id: place for place in includes.places}
        self.users: list[x.User] = []
        """The profiles that flattening put inside the posts."""
        self.involved: set[Id | None] = set()
        """Where filters leave posts out, the accounts in those that stay."""
        self.authors: dict[Id, Id | None] = {}

    @cached_property
    def _ids(self) -> dict[str | None, Id | None]:
        return {user.username: user.id for user in self._includes.users}

    def add(self, posts: Iterable[x.Post], owner: Id | None = None) -> None:
        """`owner` is the author of those that name none."""
        batch = self._batch
        for post in posts:
            created_at = seconds(post.created_at)
            if created_at is not None and created_at > self.seen_at:
                self.seen_at = created_at
            author = post.author_id or owner
            if profile := post.author or post.author_user:
                author = profile.id or author
                self.users += filter(None, (profile, post.in_reply_to_user))
                self.users += [user for user in x.mentions(post) if user.name is not None]
            if author is None:
                batch.details["posts that do not name their author"] += 1
            versions = post.edit_history_tweet_ids or post.edit_history_post_ids
            if isinstance(versions, list) and len(versions) > 1:
                batch.edit(versions)
            links, is_repost = self._links(post)
            text = None if is_repost else x.words(post)
            geotag = x.geotag(post, self._places) if post.geo and not is_repost else None
            kept = batch.post(Post(post.id, author, created_at, text, post.lang or None, geotag, links))
            if kept and batch.selective:
                self.involved.update([author, *(target for target, _ in links)])

    def _links(self, post: x.Post) -> tuple[Sequence[PostLink], bool]:
        """Whom it points to, and whether it is a repost. Adds the posts that flattening put inside it."""
        replied_to, quoted = post.in_reply_to_user_id, None
        for other in post.referenced_tweets or post.referenced_posts or ():
            if other.text is not None:
                self.add([other])
            target = other.author_id or self.authors.get(other.id)
            if other.type in x.REPOSTED:
                target = target or next(map(self._id, x.mentions(post)), None)
                return ((target, REPOST),) if target else (), True
            if other.type == "quoted":
                quoted = target
            elif other.type == "replied_to":
                replied_to = replied_to or target
        mentioned = []
        for user in x.mentions(post):
            if id_ := user.id or self._id(user):
                mentioned.append(id_)
        return links_of(mentioned, replied_to, quoted) if mentioned or replied_to or quoted else (), False

    def _id(self, user: x.User) -> Id | None:
        return user.id or (
            user.username and (self._ids.get(user.username) or self._batch.handle(user.username))
        )


def _add_users(
    batch: Batch,
    users: Sequence[x.User | x.Item],
    seen_at: float,
    wanted: Collection[Id | None] | None = None,
) -> None:
    for user in users:
        if not user.id or user.username is None:
            continue
        metrics, location = user.public_metrics or _NO_METRICS, user.location
        # X omits an empty location. Only where the other fields came is that likely to be why.
        if location is None and user.protected is not None and metrics is not _NO_METRICS:
            location = ""
        profile = Profile(
            user.id,
            user.username,
            location,
            metrics.followers_count,
            metrics.following_count,
            user.protected,
            bio=user.description,
        )
        batch.profile(profile, seen_at, wanted is None or user.id in wanted)


def _stamped(batch: Batch, origin: Origin, stamp: Stamp | None) -> Origin:
    if stamp is None:
        return origin
    retrieved_at = seconds(stamp.retrieved_at) or 0
    return with_request(batch, origin._replace(time=retrieved_at) if retrieved_at > 0 else origin, stamp.url)


def _read_items(
    batch: Batch, items: Sequence[x.Item], includes: x.Includes, origin: Origin, ends: bool
) -> Aside | None:
    reader = _Reader(batch, includes, origin.time)
    posts = [item for item in items if item.text is not None]
    nested = includes.tweets + includes.posts
    reader.authors = {post.id: post.author_id for post in (*posts, *nested)}
    reader.add(posts, origin.owner if origin.follow_list is None else None)
    reader.add(nested)
    _add_users(
        batch, includes.users + reader.users, reader.seen_at, reader.involved if batch.selective else None
    )
    if posts:
        return None
    listed = [item for item in items if item.username is not None]
    if items and not listed:
        return _RULES
    _add_users(batch, listed, reader.seen_at)
    if origin.follow_list is not None or origin == Origin():
        add_listed(batch, origin, [user.id for user in listed], ends)
    return None if listed or includes.users else EMPTY_RESPONSE


def _read_page(batch: Batch, page: Page, origin: Origin) -> Aside | None:
    origin = _stamped(batch, origin, page.stamp)
    return _read_items(batch, page.items, page.includes, origin, ends=page.meta.next_token is None)


def _read_flat(batch: Batch, item: Flat, origin: Origin) -> Aside | None:
    # Flattening drops the page's `meta`, so it cannot be told whether a list was read to its end.
    return _read_items(batch, [item], _NO_INCLUDES, _stamped(batch, origin, item.stamp), ends=False)


def _read_empty(batch: Batch, page: EmptyPage, origin: Origin) -> Aside:
    if "sent" in page.meta:
        return _RULES
    add_listed(batch, _stamped(batch, origin, page.stamp), [], ends="next_token" not in page.meta)
    return EMPTY_RESPONSE


def _is_bare_post(keys: Collection[str]) -> bool:
    """Much JSON has an id and a text. Taking it for a post would silently lose its author and place."""
    marked = has_any("__twarc", "edit_history_tweet_ids", "edit_history_post_ids", "conversation_id")(keys)
    return has("id", "text")(keys) and (marked or set(keys) <= {"id", "text", "created_at", "lang"})


FORMATS = (
    Format("X v2 response", has("data"), Page, _read_page, common=True),
    Format("X v2 post", has("id", "text", "author_id"), FlatWithAuthor, _read_flat, common=True),
    Format("X v2 post", _is_bare_post, Flat, _read_flat),
    Format("X v2 user", lambda keys: has("id", "username")(keys) and "text" not in keys, Flat, _read_flat),
    Format("X v2 response", lambda keys: "meta" in keys and "errors" not in keys, EmptyPage, _read_empty),
)
