"""X's API v2, in its "tweet" and its "post" vocabulary, and as twarc2 and 4CAT fill it in."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from msgspec import Struct, field

from geoloc.records.geotags import Geotag, place, point

Id = str | int
"""X sends text. Other tools may have made it a number."""
REPOSTED = ("retweeted", "reposted")
"""The types of a reference to a reposted post."""


class Entities(Struct, gc=False):
    mentions: "list[User] | None" = None


class Metrics(Struct, gc=False):
    followers_count: float | None = None
    following_count: float | None = None
    tweet_count: float | None = None
    post_count: float | None = None


class User(Struct, gc=False):
    """Also a mention, which flattening fills with the profile."""

    id: Id | None = None
    username: str | None = None
    name: str | None = None
    description: str | None = None
    protected: bool | None = None
    public_metrics: Metrics | None = None
    location: str | None = None


class Note(Struct, gc=False):
    """The whole of a long post."""

    text: str | None = None
    entities: Entities | None = None


class Point(Struct, gc=False):
    coordinates: tuple[float, float] | None = None


class Box(Struct, gc=False):
    bbox: tuple[float, float, float, float] | None = None


class Place(Struct, gc=False):
    id: str | None = None
    place_type: str | None = None
    full_name: str | None = None
    country_code: str | None = None
    geo: Box | None = None


class Geo(Place, gc=False):
    """twarc2's flattening merges the place into it, and 4CAT puts it under `place`."""

    place_id: str | None = None
    coordinates: Point | None = None
    place: Place | None = None


class Post(Struct, gc=False, kw_only=True):
    """Also a reference, which has a `type`, and which flattening fills with the post."""

    id: Id
    edit_history_tweet_ids: list[Id] | Id | None = None
    author_id: Id | None = None
    created_at: str | None = None
    text: str | None = None
    lang: str | None = None
    entities: Entities | None = None
    referenced_tweets: "list[Post] | None" = None
    in_reply_to_user_id: Id | None = None
    geo: Geo | None = None
    type: str | None = None
    edit_history_post_ids: list[Id] | Id | None = None
    referenced_posts: "list[Post] | None" = None
    note_tweet: Note | None = None
    note_post: Note | None = None
    author: User | None = None
    author_user: User | None = None
    in_reply_to_user: User | None = None


class Item(Post, gc=False, kw_only=True):
    """What `data` holds: a post, a user or a rule."""

    public_metrics: Metrics | None = None
    username: str | None = None
    description: str | None = None
    location: str | None = None
    protected: bool | None = None
    user: None = None
    rest_id: None = None
    """These two rule out a post of v1.1 or of the web API."""


class Includes(Struct, gc=False):
    users: list[User] = []
    tweets: list[Post] = []
    posts: list[Post] = []
    places: list[Place] = []


class Meta(Struct, gc=False):
    next_token: str | None = None


class Problem(Struct, gc=False):
    title: str | None = None
    type: str | None = None
    detail: str | None = None
    parameter: str | None = None
    resource_id: Id | None = None
    resource_type: str | None = None
    value: Any = None


class Rule(Struct, gc=False):
    id: Id | None = None
    tag: str | None = None


class Response(Struct, gc=False, kw_only=True):
    """A page, or a line of a stream."""

    LISTS: ClassVar[Mapping[str, Any]] = {
        "data": Item,
        "includes.users": User,
        "includes.tweets": Post,
        "includes.posts": Post,
        "includes.places": Place,
        "errors": Problem,
        "matching_rules": Rule,
    }

    data: list[Item] | Item | None = None
    includes: Includes = field(default_factory=Includes)
    meta: Meta = field(default_factory=Meta)
    errors: list[Problem] = []
    matching_rules: list[Rule] = []

    @property
    def items(self) -> Sequence[Item]:
        return [self.data] if isinstance(self.data, Item) else self.data or ()

    @property
    def places(self) -> dict[str | None, Place]:
        return {tagged.id: tagged for tagged in self.includes.places}


def unescaped(text: str) -> str:
    """X escapes these three and nothing else."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if "&" in text else text


def references(post: Post) -> Sequence[Post]:
    return post.referenced_tweets or post.referenced_posts or ()


def is_repost(post: Post) -> bool:
    return any(other.type in REPOSTED for other in references(post))


def words(post: Post) -> str:
    """The whole text. That of a repost is the original's."""
    note = post.note_tweet or post.note_post
    return unescaped((note and note.text) or post.text or "")


def mentions(post: Post) -> Sequence[User]:
    note = post.note_tweet or post.note_post
    entities = (note and note.entities) or post.entities
    return (entities and entities.mentions) or ()


def addressed(post: Post) -> list[str]:
    """The ids of those whom it answers or mentions. A repost mentions the original's author first."""
    return [str(id_) for id_ in (post.in_reply_to_user_id, *(user.id for user in mentions(post))) if id_]


def geotag(post: Post, places: Mapping[str | None, Place]) -> Geotag | None:
    """Its point, or else its place tag. `places` are the response's."""
    if (geo := post.geo) is None:
        return None
    lon_lat = geo.coordinates and geo.coordinates.coordinates
    if lon_lat and (exact := point(lon_lat[1], lon_lat[0])):
        return exact
    tagged = geo if geo.geo else geo.place or places.get(geo.place_id)
    if tagged and tagged.geo and tagged.geo.bbox:
        return place(tagged.place_type, *tagged.geo.bbox, tagged.full_name, tagged.country_code)
    return None
