"""The archive that X gives an account's owner. Only `account.js` says whose it is."""

from msgspec import Struct

from geoloc.etl.batch import Batch
from geoloc.etl.facts import Id, Profile
from geoloc.etl.formats.base import Format, Origin
from geoloc.etl.formats.x_v1 import EditHistory, Tweet, add_edits, add_tweet
from geoloc.study.facts import FollowList

_UNKNOWN_ID = "-1"
"""Of a mentioned account that no longer exists."""


class Account(Struct):
    accountId: Id
    username: str | None = None


class Description(Struct):
    bio: str | None = None
    location: str | None = None


class OwnProfile(Struct):
    description: Description


class OwnTweet(Tweet, kw_only=True):
    id_str: str
    edit_info: EditHistory | None = None


class Entry(Struct):
    account: Account | None = None
    profile: OwnProfile | None = None
    tweet: OwnTweet | None = None
    following: Account | None = None
    follower: Account | None = None


def _read_entry(batch: Batch, entry: Entry, origin: Origin) -> None:
    if entry.account:
        batch.profile(Profile(entry.account.accountId, entry.account.username), origin.time)
    elif entry.tweet:
        _read_tweet(batch, entry.tweet, origin)
    elif entry.profile:
        said = entry.profile.description
        batch.profile(Profile(_owner(origin), location=said.location, bio=said.bio), origin.time)
    elif other := entry.following or entry.follower:
        which = FollowList.FOLLOWING if entry.following else FollowList.FOLLOWERS
        batch.follow_list(_owner(origin), which, [other.accountId], complete=True)
    else:
        raise ValueError("an empty entry of a personal archive")


def _owner(origin: Origin) -> Id:
    if origin.owner is None:
        raise ValueError("a record with no author; a personal archive needs its account.js beside it")
    return origin.owner


def _read_tweet(batch: Batch, tweet: OwnTweet, origin: Origin) -> None:
    owner = _owner(origin)
    for mention in (tweet.entities and tweet.entities.user_mentions) or ():
        if mention.id_str == _UNKNOWN_ID:
            mention.id = mention.id_str = None
    if (tweet.full_text or tweet.text or "").startswith("RT @"):
        tweet.retweeted_status = Tweet()  # The archive leaves the original out.
    add_edits(batch, tweet.edit_info)
    add_tweet(batch, tweet, origin.time, owner)


FORMATS = (
    Format(
        "entry of a personal archive",
        lambda keys: len(keys) == 1 and set(keys) <= set(Entry.__struct_fields__),
        Entry,
        _read_entry,
    ),
    # Until 2020 the posts had no entry around them.
    Format(
        "post of a personal archive",
        lambda keys: {"id_str", "full_text", "favorited"} <= set(keys),
        OwnTweet,
        _read_tweet,
    ),
)
