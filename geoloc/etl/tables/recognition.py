"""Deciding from a table's first rows what it holds, and which column gives which field.

What the user named comes first, then what the table's layout declares, then plain names.
"""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from geoloc.errors import Refusal
from geoloc.etl.tables import advice, authors
from geoloc.etl.tables.fields import POINT, Reading, names_of
from geoloc.etl.tables.layouts import PLAIN, Column, Fields, Layout, layout_of
from geoloc.etl.tables.sample import Sample
from geoloc.tables.columns import Names, key, plain_names
from geoloc.tables.reading import Head
from geoloc.tables.values import as_numbers, is_among

_A_REPOST = "(?i)^(retweet|repost)(?:ed)?$"


@dataclass(frozen=True)
class TablePlan:
    """How to read a table."""

    kind: str
    """Of table, as the options of `etl` name them: "posts", "homes" and so on."""
    fields: Fields
    layout: Layout = PLAIN
    originals: list[Fields] = field(default_factory=list)
    """Of the posts that a row reposts or quotes."""
    unused: dict[str, str] = field(default_factory=dict)
    """Columns that look useful, each with the way to use it."""
    notes: list[str] = field(default_factory=list)
    has_x_before_ids: bool = False
    """As rtweet writes them, so that a spreadsheet does not round them."""

    @property
    def knows_ids(self) -> bool:
        """Or else it knows its authors by handle, by name or not at all."""
        return self.fields.get("user_id") not in (None, self.fields.get("handle"))


def recognise(head: Head, reading: Reading) -> TablePlan:
    sample, option = Sample(head), reading.option
    named = sample.named(reading)
    if head.dialect.by_order and option:
        fields = _given(named) if reading.is_strict and named else _in_order(sample, option)
        advice.require_fields(sample, option, fields, named)
        return TablePlan(option, fields, Layout("columns in order"))

    layout = layout_of(sample.paths) if option in (None, "posts", "profiles", "checkins") else PLAIN
    if layout.refusal and not option:
        raise Refusal(layout.refusal)
    sample.ignore(layout.ignored)
    kind = option or (_kind_by_names(sample, named) if layout is PLAIN else layout.kind)
    is_of_posts = kind == "posts" or (layout is not PLAIN and layout.kind == "posts")
    among_posts = is_of_posts or "text" in named or bool(sample.find(plain_names("text")))
    names = names_of("posts" if kind == "profiles" and among_posts else kind, *["axes"] * (option == "posts"))

    fields = sample.declared(layout)
    if named.keys() & POINT:
        fields = {name: columns for name, columns in fields.items() if name not in POINT}
    fields |= {name: columns for name, columns in named.items() if name in names}
    if kind == "edges":  # Gephi's `Type` may give the direction, the kind, or both.
        fields = sample.find(names, fields) | fields | sample.find({"direction": ["type"]})
    else:
        fields = _with_plain_names(sample, names, fields)
        if "post_id" in names and "post_id" not in named:
            fields["post_id"] = authors.post_id(sample, fields)
        fields |= authors.author(sample, fields, named, among_posts=among_posts, is_told=bool(option))
        if kind in ("homes", "checkins"):
            fields["user_id"] = fields["user_id"] or sample.unsure("id")
    fields = _given(fields)
    if kind == "profiles" and not (among_posts or option):
        advice.refuse_if_posts_are_likely(sample, fields)
    advice.require_fields(sample, kind, fields, named)
    originals = [sample.declared(layout, prefix) for prefix in layout.originals]
    originals = [each for each in originals if each.get("user_id") and each.get("post_id")]
    unused = advice.unused_columns(sample, fields, {*names, *([] if option else ["text"])} - named.keys())
    return TablePlan(kind, fields, layout, originals, unused, sample.notes, _has_x_before_ids(sample))


def recognise_ids(head: Head, reading: Reading) -> TablePlan:
    """For a table that may hold nothing but ids and labels. There, `id` may be a post's or a user's."""
    sample = Sample(head)
    with suppress(Refusal):
        if (plan := recognise(head, reading)).kind == "posts":
            return plan
        if plan.kind != "edges":  # A table of users has no post's id, unless a column is plainly named so.
            plan.fields.update(_given({"post_id": sample.unsure("post_id")}))
            return plan
    named = sample.named(reading)
    fields = sample.find({**plain_names("author"), "post_id": plain_names("post")["post_id"]}, named) | named
    fields |= authors.author(sample, fields, named, among_posts=True, is_told=False)
    fields["user_id"] = fields["user_id"] or (() if fields["name"] else sample.unsure("id"))
    return TablePlan("profiles", _given(fields), has_x_before_ids=_has_x_before_ids(sample))


def _has_x_before_ids(sample: Sample) -> bool:
    return sample.share(sample.unsure("post_id"), r"^x\d+$") > 0


def _given(fields: Fields) -> Fields:
    return {name: columns for name, columns in fields.items() if columns}


def _in_order(sample: Sample, option: str) -> Fields:
    """For a table without a header, whose columns bear the names of the option's fields."""
    fields: Fields = {name: (Column(name),) for name in sample.header if name in names_of(option)}
    if "kind" in fields:
        first, second, third = (sample.values(Column(name)) for name in ("source_id", "target_id", "kind"))
        numbers = as_numbers(first)
        counts_up = len(numbers) > 2 and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
        if (
            counts_up
            and is_among(third, second.to_pylist()).sum() > is_among(second, first.to_pylist()).sum()
        ):
            raise Refusal("seems to start with row numbers, so remove that column or add a header")
        if not np.isnan(as_numbers(third)).all():
            fields["count"] = fields.pop("kind")
    return fields


def _kind_by_names(sample: Sample, named: Fields) -> str:
    fields = _given(named | sample.find(names_of("posts"), named))
    if "text" in fields:
        return "posts"
    ends = _given(named | sample.find(plain_names("edge"), named))
    if ends.keys() >= {"source_id", "target_id"} and not fields.keys() & {"location", "bio", "followers"}:
        keys = {key(ends[end][0].column) for end in ("source_id", "target_id")}
        # Beside a user, `source` is more likely an app, and `target` a label.
        if not (keys & {"user", "userid"} and keys & {"source", "target"}):
            return "edges"
    if "lat" in sample.find(plain_names("home")):
        return "homes"
    if not any(each.column in sample.paths for name in POINT for each in fields.get(name, ())):
        return "profiles"
    if "created_at" in fields or sample.unsure("post_id"):
        return "posts"
    raise Refusal(
        "has points but no text and no times, so say what they are: give it after --homes if they are "
        "homes, or after --posts if they are geotags"
    )


def _with_plain_names(sample: Sample, names: Names, given: Fields) -> Fields:
    if any(given.get(name) for name in ("lat_lon", "lon_lat", "box_by_axis")):
        names = {name: spellings for name, spellings in names.items() if name not in POINT}
    # The user's id may be their handle too.
    handle = sample.find(
        {"handle": names["handle"]}, {name: given[name] for name in given.keys() - {"user_id"}}
    )
    fields = sample.find(names, given | handle) | handle | given
    if "is_repost" in names:
        said = [replace(column, pattern=_A_REPOST) for column in sample.unsure("post_type", fields)]
        fields["is_repost"] = (*fields.get("is_repost", ()), *said)
    day, clock = fields.get("created_at", ()), sample.find({"": ["time"]}, fields).get("", ())
    if (
        len(day) == 1
        and sample.share(day, r"^[^:]*[^:\d][^:]*$") == 1
        and sample.share(clock, r"^\d\d?:\d\d")
    ):
        fields["created_at"] = (replace(day[0], then=(clock[0].column,)),)
    return fields
