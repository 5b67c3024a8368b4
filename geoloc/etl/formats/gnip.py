"""Gnip's activity streams."""

from collections.abc import Sequence

from msgspec import Struct

from geoloc.etl.batch import Batch
from geoloc.etl.facts import Id, Post, PostLink, Profile
from geoloc.etl.formats.base import (
    ACCOUNT_RETURN,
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
from geoloc.etl.formats.x_notices import LEAVING, RETURNING, untag_user
from geoloc.etl.formats.x_v1 import Box, EditHistory, Entities, Mention, add_edits, mentioned, named
from geoloc.records.geotags import Geotag, point, ring_place
from geoloc.records.x import Point, unescaped
from geoloc.study.facts import Notice


class Location(Struct, gc=False):
    displayName: str | None = None
    twitter_place_type: str | None = None
    twitter_country_code: str | None = None
    geo: Box | None = None


class Actor(Struct, gc=False):
    id: str
    preferredUsername: str | None = None
    summary: str | None = None
    location: Location | None = None
    followersCount: float | None = None
    friendsCount: float | None = None
    twitterTimeZone: str | None = None
    utcOffset: float | None = None


class Reference(Struct, gc=False):
    link: str = ""
    up_to_id: str | None = None


class Activity(Struct, gc=False, kw_only=True):
    id: str = ""
    verb: str | None = None
    postedTime: str | None = None
    timestampMs: str | None = None
    """The date of a notice."""
    actor: Actor | None = None
    body: str | None = None
    long_object: "Activity | None" = None
    object: "Activity | None" = None
    twitter_quoted_status: "Activity | None" = None
    twitter_entities: Entities | None = None
    twitter_lang: str | None = None
    inReplyTo: Reference | None = None
    target: Reference | None = None
    geo: Point | None = None
    location: Location | None = None
    edit_history: EditHistory | None = None


class WholeActivity(Activity, gc=False, kw_only=True):
    verb: str


def _id(tag: str) -> str:
    if not (id_ := tag.rpartition(":")[2]):
        raise ValueError("the activity lacks an id")
    return id_


def _author(activity: Activity | None) -> str | None:
    return _id(activity.actor.id) if activity and activity.actor else None


def _geotag(activity: Activity) -> Geotag | None:
    geotag = point(*activity.geo.coordinates) if activity.geo and activity.geo.coordinates else None
    if geotag is None and (tag := activity.location) and tag.geo:
        return ring_place(
            tag.twitter_place_type, tag.geo.coordinates, tag.displayName, tag.twitter_country_code
        )
    return geotag


def _replied_to(batch: Batch, activity: Activity, mentions: list[Mention]) -> Id | None:
    """The link names the addressee by handle. A mention or the author may supply the id."""
    parts = activity.inReplyTo.link.split("/") if activity.inReplyTo else []
    if len(parts) < 4:
        return None
    author = Mention(activity.actor.preferredUsername if activity.actor else None, _author(activity))
    return named(batch, parts[-3], [author, *mentions])


def _profile(actor: Actor) -> Profile:
    return Profile(
        _id(actor.id),
        actor.preferredUsername,
        location=(actor.location and actor.location.displayName) or "",
        followers=actor.followersCount,
        following=actor.friendsCount,
        utc_offset=actor.utcOffset,
        bio=actor.summary or "",
        time_zone=actor.twitterTimeZone or None,
    )


def _add(batch: Batch, activity: Activity, seen_at: float) -> None:
    id_, author, created_at = _id(activity.id), _author(activity), seconds(activity.postedTime)
    seen_at = latest(seen_at, created_at)
    text = geotag = None
    links: Sequence[PostLink]
    if activity.verb == "share" and activity.object:
        _add(batch, activity.object, seen_at)
        reposted = _author(activity.object)
        links = [(reposted, REPOST)] if reposted else []
    else:
        if activity.twitter_quoted_status:
            _add(batch, activity.twitter_quoted_status, seen_at)
        whole = activity.long_object or activity
        entities = whole.twitter_entities or activity.twitter_entities
        text, geotag = unescaped(whole.body or ""), _geotag(activity)
        quoted = _author(activity.twitter_quoted_status)
        mentions = (entities and entities.user_mentions) or []
        links = links_of(mentioned(batch, mentions), _replied_to(batch, activity, mentions), quoted)
    add_edits(batch, activity.edit_history)
    kept = batch.post(Post(id_, author, created_at, text, activity.twitter_lang or None, geotag, links))
    if activity.actor and activity.actor.preferredUsername:
        batch.profile(_profile(activity.actor), seen_at, kept)


def _read(batch: Batch, activity: Activity, origin: Origin) -> Aside | None:
    if activity.verb in ("post", "share"):
        _add(batch, activity, origin.time)
        return None
    if activity.verb in ("delete", "drop"):
        batch.notice(Notice.DELETE_POST, _id((activity.object or activity).id))
        return DELETION
    if activity.verb == "scrub_geo" and (user := _author(activity)):
        last = activity.target.up_to_id if activity.target else None
        return untag_user(batch, user, last and _id(last))
    if activity.verb in LEAVING:
        time = seconds(activity.timestampMs or activity.postedTime) or origin.time
        return erase_until_back(batch, _id((activity.object or activity.actor or activity).id), time)
    return ACCOUNT_RETURN if activity.verb in RETURNING else STREAM_MESSAGE


FORMATS = (Format("Gnip activity", has("verb"), WholeActivity, _read, common=True),)
