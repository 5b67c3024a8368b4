"""X's web API (GraphQL), as Zeeschuimer and 4CAT store it. Its posts and users are rewritten as v1.1's."""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]


def v1_records(value: Any) -> Iterator[Json]:
    """The posts and users anywhere in a response, whose nesting differs from one kind of page to the next."""
    if isinstance(value, dict) and (record := _post(value) or _user(value)):
        yield record
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from v1_records(part)


def _at(value: Any, *paths: str) -> Any:
    """What is at the first of these dotted paths that has anything, or None."""
    for path in paths:
        found = value
        for key in path.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        if found is not None:
            return found
    return None


def _post(result: Any) -> Json | None:
    result = _at(result, "tweet") or result  # A post with limited visibility is wrapped once more.
    if _at(result, "legacy.full_text") is None:
        return None
    legacy = result["legacy"]
    note = _at(result, "note_tweet.note_tweet_results.result")
    author = _user(_at(result, "core.user_results.result", "core.user_result.result")) or result.get("user")
    return {
        **legacy,
        "id_str": legacy.get("id_str") or result.get("rest_id"),
        "user": author or {"id_str": legacy.get("user_id_str")},
        "retweeted_status": _post(_at(legacy, "retweeted_status_result.result")),
        "quoted_status": _post(_at(result, "quoted_status_result.result")),
        "extended_tweet": note and {"full_text": _at(note, "text"), "entities": _at(note, "entity_set")},
        "edit_history": _at(result, "edit_control.edit_control_initial", "edit_control"),
    }


def _user(result: Any) -> Json | None:
    """X has moved these fields out of `legacy` one by one."""
    handle = _at(result, "core.screen_name", "legacy.screen_name")
    if handle is None:
        return None
    # In `legacy`, only a protected account has the flag.
    public = False if _at(result, "legacy.followers_count") is not None else None
    user = {
        "id_str": result.get("rest_id"),
        "screen_name": handle,
        "location": _at(result, "location.location", "legacy.location"),
        "description": _at(result, "profile_bio.description", "legacy.description"),
        "protected": _at(result, "privacy.protected", "legacy.protected"),
        "followers_count": _at(result, "relationship_counts.followers", "legacy.followers_count"),
        "friends_count": _at(result, "relationship_counts.following", "legacy.friends_count"),
    }
    return {"protected": public} | {name: value for name, value in user.items() if value is not None}
