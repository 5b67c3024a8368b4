"""Deciding from a table's first rows what it holds, and which column gives which field.

What the user named comes first, then what the table's layout declares, then plain names, and then what the
values of the other columns show.
"""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from geoloc.errors import Refusal
from geoloc.etl.tables import authors
from geoloc.etl.tables.candidates import (
    author_in,
    candidates,
    clear,
    home,
    is_about_something_else,
    is_hinted,
    is_of_author,
    is_time_of,
    points,
    rank,
    with_regions,
)
from geoloc.etl.tables.fields import POINT, Reading, names_of
from geoloc.etl.tables.layouts import PLAIN, Column, Fields, Layout, layout_of, supplied
from geoloc.etl.tables.looked_up import ignore_looked_up
from geoloc.etl.tables.sample import Sample
from geoloc.tables.columns import Names, key, plain_names
from geoloc.tables.contents import Content
from geoloc.tables.values import as_numbers, is_among

_REPOST_AS_A_TYPE = "(?i)^(retweet|repost)(?:ed)?$"
_YES = "(?i)^(true|yes)$"
_A_DATE_ALONE = r"^[^:]*[^:\d][^:]*$"
_CHANGES_THAT_SHOW = 5
"""Fewer may be authors who edited their profiles."""
_PROFILE_FIELDS = {"location", "bio", "time_zone", "followers", "following", "protected"}


class Choice(NamedTuple):
    kind: str
    layout: Layout
    fields: Fields
    lacking: list[str]
    """The fields without which the table cannot be read."""


def choose(sample: Sample, reading: Reading) -> Choice:
    sample.start_afresh()
    option, named = reading.option, sample.named(reading)
    if sample.by_order and (kind := reading.kind_by_order()):
        fields = supplied(named) if not option or (reading.is_strict and named) else _in_order(sample, kind)
        return Choice(kind, Layout("columns in order"), fields, _lacking(kind, fields, named))

    layout = layout_of(sample.paths) if option in (None, "posts", "profiles", "checkins") else PLAIN
    if layout.refusal and not option:
        raise Refusal(layout.refusal)
    sample.ignore(layout.ignored)
    if "home_town_confidence" in sample.paths and option != "homes":  # `locate` wrote these columns.
        sample.ignore(path for path in sample.paths if path.startswith("home_"))
    has_text = "text" in named or bool(sample.find(plain_names("text")))
    fields = sample.declared(layout)
    # With no text, `--posts` says that the points are geotags.
    if (not option or (option == "posts" and has_text)) and not (fields | named).keys() & POINT:
        ignore_looked_up(sample, fields | named)
    kind = option or (_kind(sample, named) if layout is PLAIN else layout.kind)
    among_posts = has_text or kind == "posts" or (layout is not PLAIN and layout.kind == "posts")
    names = names_of("posts" if kind == "profiles" and among_posts else kind, *["axes"] * (option == "posts"))

    if named.keys() & POINT:
        fields = {name: columns for name, columns in fields.items() if name not in POINT}
    fields |= {name: columns for name, columns in named.items() if name in names}
    if kind == "edges":  # Gephi's `Type` may give the direction, the kind, or both.
        fields = sample.find(names, fields) | fields | sample.find({"direction": ["type"]})
    else:
        fields = _with_plain_names(sample, names, fields)
        if layout is PLAIN and "text" in names and "text" not in named:
            fields |= _own_text(sample, fields)
        fields |= authors.author(sample, fields, named, among_posts=among_posts, is_told=bool(option))
        if kind in ("homes", "checkins"):
            fields["user_id"] = fields["user_id"] or sample.unsure("id")
        if "text" in names:
            fields = _with_post(sample, _unmixed(sample, fields, named) if layout is PLAIN else fields, named)
        if layout is PLAIN:
            fields = _with_places(sample, names, fields)
    lacking = _lacking(kind, fields := supplied(fields), named)
    sample.refuse_if_named_twice(fields, layout.fields | named)
    if kind == "profiles" and not (among_posts or option) and candidates(sample, "text", fields):
        # If it is of posts after all, `id` is not the user's.
        is_by_id = any(key(each.column) in ("id", "idstr") for each in fields.get("user_id", ()))
        lacking = ["text"] if is_by_id or lacking == ["location"] else lacking
    return Choice(kind, layout, fields, lacking)


def _lacking(kind: str, fields: Fields, named: Fields) -> list[str]:
    has_author = "name" in fields or named.get("user_id") == ()
    needed = ["source_id", "target_id"] if kind == "edges" else [] if has_author else ["user_id"]
    has_pair = bool(fields.keys() & {"lat_lon", "lon_lat"})
    if fields.keys() & {"lat", "lon"} or (kind in ("homes", "checkins") and not has_pair):
        needed += ["lat", "lon"]
    if lacking := [name for name in needed if name not in fields]:
        return lacking
    if kind == "posts" and not fields.keys() & {"text", "box", *POINT}:
        return ["text"]
    is_bare = not fields.keys() & _PROFILE_FIELDS and fields.get("handle") in (None, fields.get("user_id"))
    return ["location"] if kind == "profiles" and is_bare else []


def _in_order(sample: Sample, option: str) -> Fields:
    """For a table without a header, whose columns bear the names of the option's fields."""
    fields: Fields = {name: (Column(name),) for name in sample.header if name in names_of(option)}
    if not all(sample.suits(name, columns[0]) for name, columns in fields.items()):
        return {}
    if "kind" in fields:
        first, second, third = (sample.values(Column(name)) for name in ("source_id", "target_id", "kind"))
        numbers = as_numbers(first)
        counts_up = len(numbers) > 2 and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
        if counts_up and is_among(third, second).sum() > is_among(second, first).sum():
            raise Refusal("seems to start with row numbers, so remove that column or add a header")
        if not np.isnan(as_numbers(third)).all():
            fields["count"] = fields.pop("kind")
    return fields


def _kind(sample: Sample, named: Fields) -> str:
    fields = supplied(named | sample.find(names_of("posts"), named))
    if "text" in fields or ("text" not in named and _has_posts(sample, fields)):
        return "posts"
    ends = supplied(named | sample.find(plain_names("edge"), named))
    if ends.keys() >= {"source_id", "target_id"} and not fields.keys() & {"location", "bio", "followers"}:
        keys = {key(ends[end][0].column) for end in ("source_id", "target_id")}
        # Beside a user, `source` is more likely an app, and `target` a label.
        if not (keys & {"user", "userid"} and keys & {"source", "target"}):
            return "edges"
    if "lat" in sample.find(plain_names("home")):
        return "homes"
    if not any(each.column in sample.paths for name in POINT for each in fields.get(name, ())):
        return "profiles"
    if "created_at" in fields or "text" in named or sample.unsure("post_id"):
        return "posts"
    raise Refusal(
        "has points but no text and no times, so say what they are: give it after --homes if they are "
        "homes, or after --posts if they are geotags. For `locate`, add --field text= to take them as geotags"
    )


def _with_plain_names(sample: Sample, names: Names, chosen: Fields) -> Fields:
    if any(chosen.get(name) for name in ("lat_lon", "lon_lat", "box_by_axis")):
        names = {name: spellings for name, spellings in names.items() if name not in POINT}
    # The user's id may be their handle too.
    handle = sample.find(
        {"handle": names["handle"]}, {name: chosen[name] for name in chosen.keys() - {"user_id"}}
    )
    fields = sample.find(names, chosen | handle) | handle | chosen
    if "is_repost" in names:
        said = [replace(column, pattern=_REPOST_AS_A_TYPE) for column in sample.unsure("post_type", fields)]
        said += [replace(column, pattern=_YES) for column in sample.unsure("repost", fields)]
        fields["is_repost"] = (*fields.get("is_repost", ()), *said)
    return fields


def _has_posts(sample: Sample, fields: Fields) -> bool:
    """Whether some column of prose, under whatever name, is the text of posts."""
    plain = fields.get("user_id") or fields.get("handle")
    author = plain or sample.unsure("author") or authors.shown(sample, fields)
    has_ids = bool(authors.permalinks(sample) or sample.unsure("post_id"))
    return any(
        has_ids
        or (author and is_of_author(sample, Column(path), author[0]) is False)
        or ("bio" not in fields and rank("text", path) < rank("text", "description"))
        for path in candidates(sample, "text", fields | {"bio": ()})
    )


def _own_text(sample: Sample, fields: Fields) -> Fields:
    """A row of comments may repeat the post that they answer, under a plainer name than their own."""
    text = fields.get("text") or clear(sample, "text", fields)
    found = [Column(path) for path in candidates(sample, "text", fields) if is_hinted("item", path)]
    own = [each for each in found if each in text or sample.distinct(each) > 2 * sample.distinct(*text)]
    return {"text": (max(own, key=sample.distinct),)} if text and own else {}


def _unmixed(sample: Sample, fields: Fields, named: Fields) -> Fields:
    """Without a `location` or `description` that is the post's, and a `created_at` that is the account's."""

    def is_constant(name: str) -> bool | None:
        columns = fields.get(name)
        return is_of_author(sample, columns[0], author_in(fields), _CHANGES_THAT_SHOW) if columns else None

    for name, whose in (("location", "post"), ("bio", "post"), ("created_at", "account")):
        if name not in named and is_constant("text") is False and is_constant(name) is (whose == "account"):
            sample.doubts[name] = f"{fields.pop(name)[0].column!r} seems to be the {whose}'s"
    return fields


def _with_post(sample: Sample, fields: Fields, named: Fields) -> Fields:
    """With a post's text, time, id and addressees, as far as values show them."""
    # Among posts, a bare `description` is more likely the post's than its author's.
    others = {name: columns for name, columns in fields.items() if name != "bio" or name in named}
    if "text" not in fields and (text := clear(sample, "text", others)):
        others["text"] = text
        fields = others | sample.find({"bio": plain_names("profile")["bio"]}, others)
    if "created_at" not in named:
        days = fields.get("created_at") or clear(sample, "created_at", fields)
        fields["created_at"] = tuple(_with_clock(sample, each, fields) for each in days)
    if "post_id" not in named:
        fields["post_id"] = authors.post_id(sample, fields)
    stated, ids = fields["created_at"], fields["post_id"]
    if stated and ids and "created_at" not in named and not is_time_of(sample, stated[0], ids[0]):
        # That may be when the account was made, or when the row was collected.
        times = map(Column, candidates(sample, "created_at", fields))
        fields["created_at"] = tuple(each for each in times if is_time_of(sample, each, ids[0]))[:1] or stated
    return fields | authors.addressees(sample, fields)


def _with_clock(sample: Sample, day: Column, fields: Fields) -> Column:
    """A column of dates goes on in that of the time of day."""
    if day.then or sample.share([day], _A_DATE_ALONE) < 1:
        return day
    clocks = sample.holding(fields, Content.CLOCKS)
    return replace(
        day, then=tuple(path for path in clocks if not is_about_something_else(path, "created_at"))[:1]
    )


def _with_places(sample: Sample, names: Names, fields: Fields) -> Fields:
    """With the location's further columns, and with points whose values and names both speak for them."""
    if "location" in names:
        towns = fields["location"] if "location" in fields else home(sample, fields)
        fields["location"] = tuple(with_regions(sample, each, fields) for each in towns)
    ways = points(sample, fields) if "lat" in names and not fields.keys() & POINT else []
    if len(ways) == 1 and all(is_hinted(name, path) for name, path in ways[0].items()):
        fields |= {name: (Column(path),) for name, path in ways[0].items()}
    return fields
