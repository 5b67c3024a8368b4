"""X API v1.1: posts, users, and the pages that hold them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

from msgspec import UNSET, Meta, Struct, UnsetType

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
    links_of,
    v1_seconds,
)
from geoloc.records.geotags import Geotag, point, ring_place
from geoloc.records.x import Point, unescaped


class Mention(Struct, gc=False):
    screen_name: str | None = None
    id: Id | None = None
    id_str: str | None = None


class Entities(Struct, gc=False):
    user_mentions: list[Mention] | None = None


class Box(Struct, gc=False):
    coordinates: list[list[tuple[float, float]] | float] | None = None


class Place(Struct, gc=False):
    place_type: str | None = None
    full_name: str | None = None
    country_code: str | None = None
    bounding_box: Box | None = None


class Extension(Struct, gc=False):
    full_text: str
    entities: Entities | None = None


class EditHistory(Struct, gc=False):
    """X's products nest the ids at different depths."""

    edit_tweet_ids: list[Id] | None = None
    editTweetIds: list[Id] | None = None
    initial: "EditHistory | None" = None
    edit: "EditHistory | None" = None
    edit_control_initial: "EditHistory | None" = None
    editControlInitial: "EditHistory | None" = None


class User(Struct, gc=False):
    id: Id | None = None
    id_str: str | None = None
    screen_name: str | None = None
    location: str | UnsetType | None = UNSET
    """In these two, null says that the field is empty."""
    description: str | UnsetType | None = UNSET
    protected: bool | None = None
    followers_count: float | None = None
    friends_count: float | None = None
    utc_offset: float | None = None
    time_zone: str | None = None


class Tweet(Struct, gc=False, kw_only=True):
    created_at: str | None = None
    id: Id | None = None
    id_str: str | None = None
    text: str | None = None
    full_text: str | None = None
    in_reply_to_user_id: Id | None = None
    in_reply_to_user_id_str: str | None = None
    in_reply_to_screen_name: str | None = None
    user: User | None = None
    geo: Point | None = None
    coordinates: Point | None = None
    place: Place | None = None
    retweeted_status: "Tweet | None" = None
    quoted_status: "Tweet | None" = None
    extended_tweet: Extension | None = None
    entities: Entities | None = None
    lang: str | None = None
    edit_history: EditHistory | None = None
    ext_edit_control: EditHistory | None = None


class WholeTweet(Tweet, gc=False, kw_only=True):
    user: User


class ListedUser(User, gc=False):
    status: Tweet | None = None


class Search(Struct):
    LISTS: ClassVar[Mapping[str, Any]] = {"statuses": Tweet}

    statuses: list[Tweet]


class UserPage(Struct):
    LISTS: ClassVar[Mapping[str, Any]] = {"users": ListedUser}

    users: list[ListedUser]
    next_cursor: Id = 0


class IdPage(Struct):
    ids: list[Annotated[int, Meta(ge=0)] | str]
    next_cursor: Id = 0


def _mentioned(batch: Batch, mentions: Sequence[Mention]) -> list[Id]:
    ids = [
        user.id_str or user.id or (user.screen_name and batch.handle(user.screen_name)) for user in mentions
    ]
    return ids if all(ids) else list(filter(None, ids))  # type: ignore[return-value]


def _named(batch: Batch, handle: str, known: Sequence[Mention | User]) -> Id:
    """The id of an account that a post names by its handle, if the post supplies it elsewhere."""
    for user in known:
        if (user.screen_name or "").casefold() == handle.casefold() and (id_ := user.id_str or user.id):
            return id_
    return batch.handle(handle)


def add_edits(batch: Batch, history: EditHistory | None) -> None:
    while history:
        if (versions := history.edit_tweet_ids or history.editTweetIds) and len(versions) > 1:
            batch.edit(versions)
        history = (
            history.initial or history.edit or history.edit_control_initial or history.editControlInitial
        )


def _geotag(tweet: Tweet) -> Geotag | None:
    geotag = None
    if tweet.coordinates and (lon_lat := tweet.coordinates.coordinates):
        geotag = point(lon_lat[1], lon_lat[0])
    elif tweet.geo and (lat_lon := tweet.geo.coordinates):
        geotag = point(*lat_lon)
    if geotag is None and (tag := tweet.place) and tag.bounding_box:
        return ring_place(tag.place_type, tag.bounding_box.coordinates, tag.full_name, tag.country_code)
    return geotag


def _author(tweet: Tweet) -> Id | None:
    return (tweet.user.id_str or tweet.user.id) if tweet.user else None


def add_tweet(batch: Batch, tweet: Tweet, seen_at: float, author: Id | None = None) -> float:
    """`author` serves where the post names none. Returns when its profiles were seen, as far as is known."""
    user, extension, created_at = tweet.user, tweet.extended_tweet, v1_seconds(tweet.created_at)
    if created_at is not None and created_at > seen_at:
        seen_at = created_at
    entities = (extension and extension.entities) or tweet.entities
    listed = (entities and entities.user_mentions) or ()
    mentions = _mentioned(batch, listed) if listed else ()
    text = geotag = None
    links: Sequence[PostLink] = ()
    if original := tweet.retweeted_status:
        reposted = _author(original) or (mentions[0] if mentions else None)
        if original.id_str or original.id:
            add_tweet(batch, original, seen_at, reposted)
        if reposted is not None:
            links = ((reposted, REPOST),)
    else:
        if quoted := tweet.quoted_status:
            add_tweet(batch, quoted, seen_at)
        text = unescaped(extension.full_text if extension else tweet.full_text or tweet.text or "")
        if tweet.coordinates or tweet.place or tweet.geo:
            geotag = _geotag(tweet)
        replied_to = tweet.in_reply_to_user_id_str or tweet.in_reply_to_user_id
        if tweet.in_reply_to_screen_name and not replied_to:
            replied_to = _named(batch, tweet.in_reply_to_screen_name, [*listed, user] if user else listed)
        if mentions or replied_to or quoted:
            links = links_of(mentions, replied_to, _author(quoted) if quoted else None)
    if user:
        author = user.id_str or user.id or author
    if history := tweet.edit_history or tweet.ext_edit_control:
        add_edits(batch, history)
    if id_ := tweet.id_str or tweet.id:
        kept = batch.post(Post(id_, author, created_at, text, tweet.lang or None, geotag, links))
    else:
        kept = False
        batch.details["posts without an id, left out"] += 1
    if user:
        _add_user(batch, user, seen_at, kept)
    return seen_at


def _add_user(batch: Batch, user: User, seen_at: float, wanted: bool = True) -> None:
    if not (id_ := user.id_str or user.id):
        return
    if user.screen_name is None:
        batch.profile(Profile(id_, protected=user.protected), seen_at, wanted=False)
        return
    # X has sent no time zone since 2018, so an empty one does not replace an older one.
    profile = Profile(
        id_,
        user.screen_name,
        None if user.location is UNSET else user.location or "",
        user.followers_count,
        user.friends_count,
        user.protected,
        user.utc_offset,
        None if user.description is UNSET else user.description or "",
        user.time_zone or None,
    )
    batch.profile(profile, seen_at, wanted)


def _read_tweet(batch: Batch, tweet: Tweet, origin: Origin) -> None:
    if not (tweet.id_str or tweet.id) or (tweet.text is None and tweet.full_text is None):
        raise ValueError("not a post of X v1.1, as it lacks an id or a text")
    add_tweet(batch, tweet, origin.time)


def _read_user(batch: Batch, user: ListedUser, origin: Origin) -> None:
    seen_at = origin.time
    if user.status:
        seen_at = add_tweet(batch, user.status, seen_at, author=user.id_str or user.id)
    _add_user(batch, user, seen_at)


def _read_search(batch: Batch, page: Search, origin: Origin) -> Aside | None:
    for tweet in page.statuses:
        add_tweet(batch, tweet, origin.time)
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
    Format("X v1.1 post", has("user"), WholeTweet, _read_tweet, common=True),
    Format(
        "X v1.1 user",
        lambda keys: "screen_name" in keys and ("id" in keys or "id_str" in keys),
        ListedUser,
        _read_user,
    ),
    Format("X v1.1 search", has("statuses"), Search, _read_search),
    Format("X v1.1 user list", has("users"), UserPage, _read_users),
    Format("X v1.1 id list", has("ids"), IdPage, _read_ids),
)
