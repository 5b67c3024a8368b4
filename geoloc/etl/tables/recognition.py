"""The plan for reading a table, with what the user is to be told of it; or else its refusal."""

from contextlib import suppress
from dataclasses import dataclass, field

from geoloc.errors import Refusal
from geoloc.etl.tables import advice, authors
from geoloc.etl.tables.choosing import choose
from geoloc.etl.tables.fields import Reading, names_of
from geoloc.etl.tables.layouts import PLAIN, Fields, Layout, supplied
from geoloc.etl.tables.sample import Sample
from geoloc.tables.columns import key, plain_names
from geoloc.tables.reading import Head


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
    passed_over: dict[str, str] = field(default_factory=dict)
    """All unused columns of times, points or places, each with which it holds."""
    notes: list[str] = field(default_factory=list)
    has_x_before_ids: bool = False
    """As rtweet writes them, so that a spreadsheet does not round them."""
    is_of_x: bool = False
    """Its posts are known to be X's, so their ids can stand in for times."""

    @property
    def knows_ids(self) -> bool:
        """Or else it knows its authors by handle, by name or not at all."""
        return self.fields.get("user_id") not in (None, self.fields.get("handle"))


def recognise(head: Head, reading: Reading) -> TablePlan:
    kind, layout, fields, lacking = choose(sample := Sample(head), reading)
    if lacking:
        doubts = "".join(f" ({sample.doubts[name]})" for name in lacking if name in sample.doubts)
        cure = advice.cure(head, sample, reading, lacking[0])
        raise Refusal(f"has no column {' or '.join(lacking)}{doubts}: {sample.its_columns}; {cure}")
    if not fields.keys() & {"user_id", "name", "source_id"}:
        sample.notes.append(
            "Each row counts as a user of its own, so someone with several rows counts often."
        )
    for name in ("text", "created_at", "location", "bio"):
        if name in sample.doubts and name not in fields and name in names_of(kind):
            sample.notes.append(f"Its column {sample.doubts[name]}, so it does not give {name}.")
    originals = [sample.declared(layout, prefix) for prefix in layout.originals]
    originals = [each for each in originals if each.get("user_id") and each.get("post_id")]
    sample.ignore(column.column for each in originals for columns in each.values() for column in columns)
    wanted = {*names_of(kind), *["text"] * (kind == "profiles" and not reading.option)}
    unused = advice.unused_columns(
        sample, fields, wanted - dict(reading.fields).keys() - layout.fields.keys()
    )
    # The geocoder is slow to start, and a known layout's other places are known not to be homes.
    others = advice.passed_over(sample, fields, with_places=layout is PLAIN and kind != "edges")
    is_of_x = any("tweet" in key(path) for path in sample.paths) or authors.in_permalink(sample, "post_id")
    has_x = _has_x_before_ids(sample)
    return TablePlan(kind, fields, layout, originals, unused, others, sample.notes, has_x, bool(is_of_x))


def recognise_ids(head: Head, reading: Reading) -> TablePlan:
    """For a table that may hold nothing but ids and labels. There, `id` may be a post's or a user's."""
    with suppress(Refusal):
        kind, layout, fields, lacking = choose(sample := Sample(head), reading)
        if kind != "edges" and not lacking:
            if kind != "posts":  # A table of users has no post's id, unless a column is plainly named so.
                fields |= supplied({"post_id": sample.unsure("post_id")})
            return TablePlan(kind, fields, layout, has_x_before_ids=_has_x_before_ids(sample))
    named = (sample := Sample(head)).named(reading)
    fields = sample.find({**plain_names("author"), "post_id": plain_names("post")["post_id"]}, named) | named
    fields |= authors.author(sample, fields, named, among_posts=True, is_told=False)
    fields["user_id"] = fields["user_id"] or (() if fields["name"] else sample.unsure("id"))
    sample.refuse_if_named_twice(fields := supplied(fields), named)
    return TablePlan("profiles", fields, has_x_before_ids=_has_x_before_ids(sample))


def _has_x_before_ids(sample: Sample) -> bool:
    return sample.share(sample.unsure("post_id"), r"^x\d+$") > 0
