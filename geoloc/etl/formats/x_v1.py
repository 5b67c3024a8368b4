"""X API v1.1: posts, users, and the pages that hold them."""

from functools import lru_cache
from typing import Annotated

from msgspec import Meta, Struct

from geoloc.etl.batch import UNTAGGED, Batch, Geotag, Id
from geoloc.etl.formats.base import (
    EMPTY_RESPONSE,
    REPOST,
    Aside,
    Format,
    Origin,
    add_listed,
    has,
    links_of,
    point,
    ring_place,
    seconds,
    x_text,
)
from geoloc.schemas.rows import NULL


class Mention(Struct, gc=False):
    screen_name: str | None = None
    id: Id | None = None
    id_str: str | None = None


class Entities(Struct, gc=False):
    user_mentions: list[Mention] | None = None


class Point(Struct, gc=False):
    coordinates: tuple[float, float]


class Box(Struct, gc=False):
    coordinates: list[list[tuple[float, float]]] = []


class Place(Struct, gc=False):
    place_type: str | None = None
    bounding_box: Box | None = None


class Extension(Struct, gc=False):
    full_text: str
    entities: Entities | None = None


class User(Struct, gc=False):
    id: Id | None = None
    id_str: str | None = None
    screen_name: str | None = None
    location: str | None = None
    protected: bool | None = None
    followers_count: float | None = None
    friends_count: float | None = None


class Post(Struct, gc=False, kw_only=True):
    created_at: str | None = None
    id: Id | None = None
    id_str: str | None = None
    text: str | None = None
    full_text: str | None = None
    in_reply_to_user_id: Id | None = None
    in_reply_to_user_id_str: str | None = None
    user: User | None = None
    geo: Point | None = None
    coordinates: Point | None = None
    place: Place | None = None
    retweeted_status: "Post | None" = None
    quoted_status: "Post | None" = None
    extended_tweet: Extension | None = None
    entities: Entities | None = None
    lang: str | None = None


class WholePost(Post, gc=False, kw_only=True):
    user: User


class ListedUser(User, gc=False):
    status: Post | None = None


class Search(Struct):
    statuses: list[Post]


class UserPage(Struct):
    users: list[ListedUser]
    next_cursor: Id = 0


class IdPage(Struct):
    ids: list[Annotated[int, Meta(ge=0)] | str]
    next_cursor: Id = 0


_SECONDS = {f"{minute:02}:{second:02}": 60 * minute + second for minute in range(60) for second in range(60)}


@lru_cache(1 << 17)
def _hour(start: str, end: str) -> float:
    return seconds(f"{start[:3]}, {start[8:10]} {start[4:7]} {end[-4:]} {start[11:]}00:00{end[:6]}")


def _created_at(text: str | None) -> float:
    """From the form "Tue Sep 01 12:00:00 +0000 2020"."""
    if text is None or len(text) != 30 or text[3] != " " or (past := _SECONDS.get(text[14:19])) is None:
        return seconds(text)
    return _hour(text[:14], text[19:]) + past


def mentioned(batch: Batch, entities: Entities | None) -> list[Id]:
    if entities is None or not entities.user_mentions:
        return []
    each = entities.user_mentions
    return [
        m.id_str or m.id or batch.handle(m.screen_name or "")
        for m in each
        if m.id_str or m.id or m.screen_name
    ]


def _geotag(post: Post) -> Geotag:
    geotag = UNTAGGED
    if post.coordinates:
        geotag = point(*post.coordinates.coordinates[::-1])
    elif post.geo:
        geotag = point(*post.geo.coordinates)
    if geotag is UNTAGGED and post.place and post.place.bounding_box:
        return ring_place(post.place.place_type, post.place.bounding_box.coordinates)
    return geotag


def _author(post: Post) -> Id | None:
    return (post.user.id_str or post.user.id) if post.user else None


def _add_post(batch: Batch, post: Post, seen_at: float, author: Id | None = None) -> float:
    """`author` serves where the post names none. Returns when its profiles were seen, as far as is known."""
    id_ = post.id_str or post.id
    created_at = _created_at(post.created_at)
    if created_at > seen_at:
        seen_at = created_at
    extension = post.extended_tweet
    mentions = mentioned(batch, (extension and extension.entities) or post.entities)
    text: str | float = NULL
    if original := post.retweeted_status:
        reposted = _author(original) or (mentions[0] if mentions else None)
        _add_post(batch, original, seen_at, reposted)
        geotag, links = UNTAGGED, [] if reposted is None else [(reposted, REPOST)]
    else:
        if quoted := post.quoted_status:
            _add_post(batch, quoted, seen_at)
        words = extension.full_text if extension else post.full_text or post.text
        text = NULL if words is None else x_text(words)
        geotag = _geotag(post) if post.coordinates or post.place or post.geo else UNTAGGED
        replied_to = post.in_reply_to_user_id_str or post.in_reply_to_user_id
        links = links_of(mentions, replied_to, _author(quoted) if quoted else None)
    if id_ is None:
        batch.details["posts without an id, left out"] += 1
    elif (
        batch.post(id_, _author(post) or author, created_at, text, post.lang or NULL, geotag, links)
        and post.user
    ):
        _add_user(batch, post.user, seen_at)
    return seen_at


def _add_user(batch: Batch, user: User, seen_at: float) -> None:
    if user.screen_name is not None and (id_ := user.id_str or user.id):
        counts = user.followers_count, user.friends_count
        batch.profile(seen_at, id_, user.screen_name, user.location or "", *counts, user.protected)


def _read_post(batch: Batch, post: Post, origin: Origin) -> None:
    if not (post.id_str or post.id):
        raise ValueError("the post has no id")
    _add_post(batch, post, origin.time)


def _read_user(batch: Batch, user: ListedUser, origin: Origin) -> None:
    seen_at = (
        _add_post(batch, user.status, origin.time, user.id_str or user.id) if user.status else origin.time
    )
    _add_user(batch, user, seen_at)


def _read_search(batch: Batch, page: Search, origin: Origin) -> Aside | None:
    for post in page.statuses:
        _add_post(batch, post, origin.time)
    return None if page.statuses else EMPTY_RESPONSE


def _read_users(batch: Batch, page: UserPage, origin: Origin) -> Aside | None:
    for user in page.users:
        _read_user(batch, user, origin)
    ids = [id_ for user in page.users if (id_ := user.id_str or user.id)]
    add_listed(batch, origin, ids, ends=page.next_cursor in (0, "0"))
    return None if ids else EMPTY_RESPONSE


def _read_ids(batch: Batch, page: IdPage, origin: Origin) -> Aside | None:
    if origin.owner is None or origin.follow_list is None:
        return Aside("lists of ids that do not say whose they are", usable=False)
    add_listed(batch, origin, page.ids, ends=page.next_cursor in (0, "0"))
    return None


FORMATS = (
    Format("X v1.1 post", has("user"), WholePost, _read_post, common=True),
    Format(
        "X v1.1 user",
        lambda keys: "screen_name" in keys and ("id" in keys or "id_str" in keys),
        ListedUser,
        _read_user,
    ),
    Format("X v1.1 search", has("statuses"), Search, _read_search, {"statuses": Post}),
    Format("X v1.1 user list", has("users"), UserPage, _read_users, {"users": ListedUser}),
    Format("X v1.1 id list", has("ids"), IdPage, _read_ids),
)
