"""What to tell the user of a column that is missing, or that looks useful and was not used."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches

from geoloc.errors import Refusal
from geoloc.etl.tables.fields import POINT
from geoloc.etl.tables.layouts import Column, Fields
from geoloc.etl.tables.sample import Sample, option
from geoloc.tables.columns import key, plain_names

_OF_SOMETHING_ELSE = {"retweet", "retweeted", "quoted", "quote", "reply", "id", "enabled", "url", "type"}
_A_POINT = r"^\W*-?\d{1,3}\.\d{2,}\s*[,; ]\s*-?\d{1,3}\.\d{2,}\W*$"
_LONGEST_NAME = 30
_PROSE = r"(?s)(\pL\s+\pL.*){3}"
"""Four words or more."""
_PROFILE_FIELDS = ("location", "bio", "time_zone", "followers", "following", "protected")


def _words_in(name: str) -> set[str]:
    return set(re.findall(r"[^\W_\d]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _suggests(field: str, path: str) -> bool:
    words, known = _words_in(path), set(plain_names("hints")[field])
    return bool(words & (known - {"x", "y"})) or (len(words) == 1 and words <= known)


def _likely(field: str, header: Sequence[str]) -> str | None:
    header = [name for name in header if len(name) <= _LONGEST_NAME]
    suggested = (name for word in plain_names("hints")[field] for name in header if word in _words_in(name))
    return next(suggested, None) or next(iter(get_close_matches(field, header, 1)), None)


def _missing(kind: str, fields: Fields, needs_author: bool) -> list[str]:
    needed = ["source_id", "target_id"] if kind == "edges" else ["user_id"] * needs_author
    has_pair = bool(fields.keys() & {"lat_lon", "lon_lat"})
    if fields.keys() & {"lat", "lon"} or (kind in ("homes", "checkins") and not has_pair):
        needed += ["lat", "lon"]
    if missing := [name for name in needed if name not in fields]:
        return missing
    if kind == "posts" and not fields.keys() & {"text", "box", *POINT}:
        return ["text"]
    is_bare = not fields.keys() & _PROFILE_FIELDS and fields.get("handle") in (None, fields.get("user_id"))
    return ["location", "text"] if kind == "profiles" and is_bare else []


def require_fields(sample: Sample, kind: str, fields: Fields, named: Fields) -> None:
    is_anonymous = named.get("user_id") == () and not fields.keys() & {"user_id", "name", "source_id"}
    if is_anonymous:
        sample.notes.append(
            "Each row counts as a user of its own, so someone with several rows counts often."
        )
    if not (missing := _missing(kind, fields, needs_author=not is_anonymous and "name" not in fields)):
        return
    used = {each.column for name in fields for each in fields[name] if name not in ("post_id", "name")}
    free = [name for name in sample.header if name not in used]
    likely = [option(name, column) for name in missing if (column := _likely(name, free))]
    hint = f"try {' '.join(likely)}" if likely else f"name it with --field {missing[0]}=COLUMN"
    if "user_id" in missing and "text" in fields:
        hint += " or, if no column says who wrote a post, --field user_id= to count each row as a user"
    if any(name.isdecimal() and len(name) > 2 for name in sample.header):
        hint = "if that is no header, give it after --posts and number its columns, as in --field text=6"
    raise Refusal(f"has no column {' or '.join(missing)}: {sample.its_columns}; {hint}")


def refuse_if_posts_are_likely(sample: Sample, fields: Fields) -> None:
    """If a table were of posts, under a name for their text that is unknown, `id` would not be the user's."""
    used = {each.column for given in fields.values() for each in given}
    for path in (
        sample.paths if any(key(each.column) in ("id", "idstr") for each in fields.get("user_id", ())) else ()
    ):
        may_be_text = "bio" not in fields or _suggests("text", path)
        if path not in used and may_be_text and sample.share([Column(path)], _PROSE) > 0.5:
            raise Refusal(
                f"could hold posts or profiles: give {option('text', path)} if that column is the posts' "
                "text, or else give the table after --profiles"
            )


def unused_columns(sample: Sample, fields: Fields, possible: Collection[str]) -> dict[str, str]:
    """Each column that looks like a `possible` field which no column gives, with the way to use it."""

    def is_guess(path: str) -> bool:
        """A column whose inside was only guessed at is watched too, in case it holds something else."""
        return path not in sample.paths and path.partition(".")[0] in sample.paths

    given = {name for name, columns in fields.items() if not all(is_guess(each.column) for each in columns)}
    wanted = set(possible) - given - set(POINT if given & set(POINT) else ())
    used = {each.column for columns in fields.values() for each in columns}
    if "home_town_confidence" in sample.paths:  # `locate` wrote these columns.
        used |= {path for path in sample.paths if path.startswith("home_")}
    advice = {}
    for path in (
        path for path in sample.paths if path not in used and not _words_in(path) & _OF_SOMETHING_ELSE
    ):
        looks = [name for name in ("protected", "lat", "lon", "lat_lon", "location") if _suggests(name, path)]
        if "lat_lon" in wanted and sample.share([Column(path)], _A_POINT):
            looks = ["lat_lon"]
        if "text" in wanted and _suggests("text", path) and sample.share([Column(path)], _PROSE) > 0.5:
            looks = ["text"]
        if name := next((name for name in looks if name in wanted), None):
            advice[path] = option(name, path)
            if name == "location":
                advice[path] += ", if it is where the author says that they live"
            if name == "lat_lon":
                advice[path] += f" or, if longitude comes first, {option('lon_lat', path)}"
    return advice
