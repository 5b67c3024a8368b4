"""X's stream notices, compliance events and compliance results."""

from collections.abc import Callable

from msgspec import Struct, defstruct

from geoloc.etl.batch import Batch
from geoloc.etl.facts import Id, Profile
from geoloc.etl.formats.base import (
    ACCOUNT_RETURN,
    DELETION,
    GEOTAG_REMOVAL,
    STREAM_MESSAGE,
    Aside,
    Format,
    Origin,
    erase_until_back,
    has,
    has_any,
    seconds,
)
from geoloc.study.facts import FOREVER, Notice
from geoloc.study.ids import key_of

LEAVING = ("user_delete", "user_suspend", "user_protect")
"""Each can be undone, even the deletion."""
RETURNING = ("user_undelete", "user_unsuspend", "user_unprotect")
EDIT = Aside("edit notices")

_WITHHOLDING = Aside("withholding notices")
_EVERYWHERE = {"XX", "XY"}
"""In place of a country: withheld in all of them, and withheld for copyright."""
_ID_EPOCH_MS, _BITS_BELOW_TIME = 1_288_834_974_657, 22
_EVERY_POST = (1 << 63) - 1


class Subject(Struct):
    id: Id | None = None
    id_str: str | None = None


class Event(Subject):
    """v1.1's fields, and those of v2's compliance streams."""

    status: Subject | None = None
    tweet: Subject | None = None
    post: Subject | None = None
    user: Subject | None = None
    user_id: Id | None = None
    user_id_str: str | None = None
    up_to_status_id: Id | None = None
    up_to_status_id_str: str | None = None
    up_to_tweet_id: str | None = None
    up_to_post_id: str | None = None
    edit_tweet_ids: list[Id] | None = None
    edit_post_ids: list[Id] | None = None
    withheld_in_countries: list[str] | None = None
    profile_field: str | None = None
    new_value: str | None = None
    event_at: str | None = None
    timestampMs: str | None = None
    """A date, despite its name."""
    timestamp_ms: int | None = None


class Compliance(Struct):
    id: Id
    action: str
    reason: str | None = None
    created_at: str | None = None
    redacted_at: str | None = None


def untag_user(batch: Batch, user: Id, up_to: Id | None) -> Aside:
    """Where the last post is not named by a number, all the user's geotags go."""
    last = -1 if up_to is None else key_of(up_to)
    batch.notice(Notice.UNTAG_USER, user, last if last >= 0 else _EVERY_POST)
    return GEOTAG_REMOVAL


def _id(subject: Subject | None) -> Id:
    if not (id_ := subject and (subject.id_str or subject.id)):
        raise ValueError("the notice names nobody")
    return id_


def _post_of(event: Event) -> Subject | None:
    return event.status or event.tweet or event.post


def _delete(batch: Batch, event: Event, time: float) -> Aside:
    if not (post := _post_of(event)):
        return STREAM_MESSAGE  # A like or a direct message.
    batch.notice(Notice.DELETE_POST, _id(post))
    return DELETION


def _scrub_geo(batch: Batch, event: Event, time: float) -> Aside:
    last = event.up_to_status_id_str or event.up_to_status_id or event.up_to_tweet_id or event.up_to_post_id
    return untag_user(batch, event.user_id_str or event.user_id or _id(event.user), last)


def _edit(batch: Batch, event: Event, time: float) -> Aside:
    batch.edit(event.edit_tweet_ids or event.edit_post_ids or ())
    return EDIT


def _leave(batch: Batch, event: Event, time: float) -> Aside:
    return erase_until_back(batch, _id(event.user or event), time)


def _withhold_post(batch: Batch, event: Event, time: float) -> Aside:
    if _EVERYWHERE.intersection(event.withheld_in_countries or ()):
        batch.notice(Notice.DELETE_POST, _id(_post_of(event) or event))
    return _WITHHOLDING


def _withhold_user(batch: Batch, event: Event, time: float) -> Aside:
    if _EVERYWHERE.intersection(event.withheld_in_countries or ()):
        _leave(batch, event, time)
    return _WITHHOLDING


def _change_profile(batch: Batch, event: Event, time: float) -> Aside:
    user, value = _id(event.user), event.new_value or ""
    changes = {
        "profile.location": Profile(user, location=value),
        "profile.description": Profile(user, bio=value),
    }
    if change := changes.get(event.profile_field or ""):
        batch.profile(change, time)
    return Aside("notices of a changed profile")


# A return needs no action, as what is dated after an account left is kept anyway.
_EVENTS: dict[str, Callable[[Batch, Event, float], Aside]] = {
    **dict.fromkeys(("delete", "drop"), _delete),
    "undrop": lambda *_: Aside("notices that a dropped post may be shown again, which stays deleted"),
    "scrub_geo": _scrub_geo,
    **dict.fromkeys(("tweet_edit", "post_edit"), _edit),
    **dict.fromkeys(("withheld", "status_withheld"), _withhold_post),
    "user_withheld": _withhold_user,
    "user_profile_modification": _change_profile,
    **dict.fromkeys(LEAVING, _leave),
    **dict.fromkeys(RETURNING, lambda *_: ACCOUNT_RETURN),
}
_Line = defstruct("Line", [(name, Event | None, None) for name in _EVENTS])


def _read_line(batch: Batch, line: Struct, origin: Origin) -> Aside:
    for name, read in _EVENTS.items():
        if event := getattr(line, name):
            stamp = min(max(event.timestamp_ms or 0, 0), FOREVER) // 1000
            return read(batch, event, seconds(event.event_at or event.timestampMs) or stamp or origin.time)
    raise ValueError("the notice names nobody")


def _is_surely_a_post(result: Compliance) -> bool:
    """A post's id holds its time to the millisecond, and users' times are given in whole seconds."""
    made, milliseconds = divmod((key_of(result.id) >> _BITS_BELOW_TIME) + _ID_EPOCH_MS, 1000)
    spelled = f".{milliseconds:03}" in (result.created_at or "")
    return milliseconds > 0 and spelled and seconds(result.created_at) == made


def _read_compliance(batch: Batch, result: Compliance, origin: Origin) -> Aside:
    """A result does not say whether its id is a post's or a user's, so in doubt it applies to either."""
    if "scrub_geo" in (result.reason, result.action):
        batch.notice(Notice.UNTAG_POST, result.id)
        return GEOTAG_REMOVAL if _is_surely_a_post(result) else untag_user(batch, result.id, None)
    if result.action == "delete":
        batch.notice(Notice.DELETE_POST, result.id)
        if not _is_surely_a_post(result):
            time = None if result.reason == "deleted" else seconds(result.redacted_at) or origin.time
            erase_until_back(batch, result.id, time)
    return Aside("compliance results")


_MESSAGES = ("limit", "disconnect", "warning", "info", "connection_issue")
FORMATS = (
    # A post can have a field named `withheld`.
    Format("X notice", lambda keys: has_any(*_EVENTS)(keys) and "id" not in keys, _Line, _read_line),
    Format("X compliance result", has("id", "action"), Compliance, _read_compliance),
    Format(
        "X stream message",
        lambda keys: len(keys) <= 2 and has_any(*_MESSAGES)(keys),
        Subject,
        lambda *_: STREAM_MESSAGE,
    ),
)
