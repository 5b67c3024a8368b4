"""Gnip's activity streams. Their posts are rewritten as v1.1's."""

from msgspec import Struct

from geoloc.etl.batch import Batch
from geoloc.etl.formats.base import (
    ACCOUNT_RETURN,
    DELETION,
    STREAM_MESSAGE,
    Aside,
    Format,
    Origin,
    erase_until_back,
    has,
    seconds,
)
from geoloc.etl.formats.x_notices import LEAVING, RETURNING, untag_user
from geoloc.etl.formats.x_v1 import Box, EditHistory, Entities, Place, Tweet, User, add_tweet
from geoloc.records.x import Point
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


def _as_user(actor: Actor) -> User:
    return User(
        id_str=_id(actor.id),
        screen_name=actor.preferredUsername or None,
        location=actor.location.displayName if actor.location else None,
        description=actor.summary,
        followers_count=actor.followersCount,
        friends_count=actor.friendsCount,
        utc_offset=actor.utcOffset,
        time_zone=actor.twitterTimeZone,
    )


def _as_tweet(activity: Activity) -> Tweet:
    whole, tag, quoted = activity.long_object or activity, activity.location, activity.twitter_quoted_status
    replied_to = activity.inReplyTo.link.split("/") if activity.inReplyTo else []
    return Tweet(
        id_str=_id(activity.id),
        created_at=activity.postedTime,
        text=whole.body,
        in_reply_to_screen_name=replied_to[-3] if len(replied_to) > 3 else None,
        user=_as_user(activity.actor) if activity.actor else None,
        geo=activity.geo,
        place=Place(tag.twitter_place_type, tag.displayName, tag.twitter_country_code, tag.geo)
        if tag
        else None,
        retweeted_status=_as_tweet(activity.object) if activity.verb == "share" and activity.object else None,
        quoted_status=_as_tweet(quoted) if quoted else None,
        entities=whole.twitter_entities or activity.twitter_entities,
        lang=activity.twitter_lang,
        edit_history=activity.edit_history,
    )


def _read(batch: Batch, activity: Activity, origin: Origin) -> Aside | None:
    if activity.verb in ("post", "share"):
        add_tweet(batch, _as_tweet(activity), origin.time)
        return None
    if activity.verb in ("delete", "drop"):
        batch.notice(Notice.DELETE_POST, _id((activity.object or activity).id))
        return DELETION
    if activity.verb == "scrub_geo" and activity.actor:
        last = activity.target.up_to_id if activity.target else None
        return untag_user(batch, _id(activity.actor.id), last and _id(last))
    if activity.verb in LEAVING:
        time = seconds(activity.timestampMs or activity.postedTime) or origin.time
        return erase_until_back(batch, _id((activity.object or activity.actor or activity).id), time)
    return ACCOUNT_RETURN if activity.verb in RETURNING else STREAM_MESSAGE


FORMATS = (Format("Gnip activity", has("verb"), WholeActivity, _read, common=True),)
