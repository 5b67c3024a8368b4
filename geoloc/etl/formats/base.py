"""What a format is, and the few rules that several formats share."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from geoloc.etl.batch import Batch
from geoloc.etl.facts import Id, PostLink
from geoloc.records.decoding import decoder
from geoloc.schemas.corpus import EdgeKind
from geoloc.study.facts import FOREVER, FollowList

MENTION, REPLY = EdgeKind.MENTION.value, EdgeKind.REPLY.value
REPOST, QUOTE = EdgeKind.REPOST.value, EdgeKind.QUOTE.value
FOLLOW_LISTS = {
    "following": FollowList.FOLLOWING,
    "friends": FollowList.FOLLOWING,
    "followers": FollowList.FOLLOWERS,
}
_EPOCH, _DAY = datetime.fromtimestamp(0, UTC), 86_400
_PAST_THE_HOUR = {f":{second // 60:02}:{second % 60:02}": second for second in range(3600)}


class Aside(NamedTuple):
    """A record that is no post, profile or follow. An input needs more than unusable ones."""

    what: str
    usable: bool = True


ERROR_BODY = Aside("API error messages", usable=False)
EMPTY_RESPONSE = Aside("empty responses", usable=False)
DELETION = Aside("deletion notices")
GEOTAG_REMOVAL = Aside("geotag removal notices")
ACCOUNT_REMOVAL = Aside("account removal notices")
ACCOUNT_RETURN = Aside("notices that an account is back")
STREAM_MESSAGE = Aside("stream messages")


class Origin(NamedTuple):
    """What is known of the request that a record answers."""

    time: float = 0
    """When it was answered, or 0."""
    owner: Id | None = None
    """Whose posts or list it is."""
    follow_list: FollowList | None = None
    complete: bool | None = None
    """Whether the list ends here, where the record itself cannot say."""
    is_seed: bool = False
    """It is the profile of a table's author."""


@dataclass(frozen=True)
class Format:
    name: str
    matches: Callable[[Collection[str]], bool]
    """From a record's keys."""
    shape: Any
    """The msgspec type."""
    read: Callable[[Batch, Any, Origin], Aside | None]
    common: bool = False
    """Worth trying first on the next record. Its required fields must then rule out every other format."""

    @cached_property
    def decode(self) -> Callable[[Any], Any]:
        return decoder(self.shape)


def has(*wanted: str) -> Callable[[Collection[str]], bool]:
    return lambda keys: all(key in keys for key in wanted)


def has_any(*wanted: str) -> Callable[[Collection[str]], bool]:
    return lambda keys: any(key in keys for key in wanted)


def seconds(text: str | None) -> int | None:
    """An ISO 8601 or HTTP date in Unix seconds. It is in UTC unless it says otherwise."""
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        try:
            time = parsedate_to_datetime(text)
        except (ValueError, OverflowError):
            return None
    since = (time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH
    return since.days * _DAY + since.seconds  # Twice as fast as `timestamp`.


def v1_seconds(text: str | None) -> int | None:
    """`seconds` for v1.1's "Tue Sep 01 12:34:56 +0000 2020", which is slow to parse, so hours are cached."""
    if text is None or (past := _PAST_THE_HOUR.get(text[13:19])) is None:
        return seconds(text)
    hour = _hour(text[:13], text[19:])
    return None if hour is None else hour + past


@lru_cache(1 << 17)
def _hour(before: str, after: str) -> int | None:
    return seconds(f"{before}:00:00{after}")


def latest(*times: float | None) -> float:
    return max(time or 0 for time in times)


def erase_until_back(batch: Batch, user: Id, time: float | None, handle: str | None = None) -> Aside:
    """For a state that can be undone. Where nothing says when it began, no later post shows that it ended."""
    batch.erase(user, handle, up_to=min(time, FOREVER) if time and time > 0 else FOREVER)
    return ACCOUNT_REMOVAL


def links_of(mentioned: Sequence[Id], replied_to: Id | None, quoted: Id | None) -> list[PostLink]:
    """A reply names its addressee by itself, which is not a mention as well."""
    links = []
    for user in dict.fromkeys(mentioned) if len(mentioned) > 1 else mentioned:
        if user != replied_to:
            links.append((user, MENTION))
    if replied_to is not None:
        links.append((replied_to, REPLY))
    if quoted is not None:
        links.append((quoted, QUOTE))
    return links


def add_listed(batch: Batch, origin: Origin, members: Sequence[Id], ends: bool) -> None:
    """Users whom a response lists. They become follows only where it is known whose list it is."""
    if origin.follow_list is not None and origin.owner is not None:
        complete = ends if origin.complete is None else origin.complete
        batch.follow_list(origin.owner, origin.follow_list, members, complete, origin.time)
    elif members:
        reason = "listed profiles that gave no edges, as nothing says whose list they are"
        batch.details[reason] += len(members)
