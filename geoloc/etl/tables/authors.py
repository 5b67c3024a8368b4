"""Which columns identify a post, its author, and the accounts that it points to."""

from msgspec.structs import replace

from geoloc.etl.tables.candidates import candidates, is_about_something_else, is_hinted
from geoloc.etl.tables.layouts import Column, Fields
from geoloc.etl.tables.sample import Sample
from geoloc.tables.columns import key, keys_in, plain_names
from geoloc.tables.contents import Content
from geoloc.tables.values import has_rounded_ids

_SHARE_THAT_SHOWS = 0.1
"""Of ids that different posts share, as no post's does."""
_SITES = r"(?:(?:\b(?:twitter|x)\.com|^)/(?:#!/)?|bsky\.app/profile/|tiktok\.com/@)"
_IN_A_PERMALINK = {
    "post_id": r"(?:\b(?:twitter|x)\.com|^)/[\w/#!]+?/status(?:es)?/(\d+)",
    "handle": _SITES + r"([\w.-]{2,})/(?:status|post|video)",
    # On Mastodon a name is an account only together with its server.
    "user_id": r"^(?:at://)?(did:[^/]+|https://[^/]+/@[\w.]+)/(?:app\.bsky\.feed\.post/|\d+$)",
}
_A_PROFILE = r"^https://(?:twitter|x)\.com/(\w+)$"
"""As snscrape prints an author."""
_NO_NAME = r"^(\S+)$"
_ANYONE = {None, "user", "twitter", "anyuser", "username", "web"}
"""X leads to a post whichever handle its address has, and tools that lack the author's use one of these."""


def permalinks(sample: Sample) -> list[str]:
    """The columns of the posts' own web addresses."""
    filled = (path for path in sample.holding({}, Content.PERMALINKS) if sample.is_filled(Column(path)))
    return [path for path in filled if not is_about_something_else(path, "permalink")]


def in_permalink(sample: Sample, field: str) -> tuple[Column, ...]:
    parts = (Column(path, _IN_A_PERMALINK[field]) for path in permalinks(sample))
    return tuple(each for each in parts if sample.is_filled(each) and set(sample.listed(each)) - _ANYONE)[:1]


def addressees(sample: Sample, fields: Fields) -> Fields:
    """The authors of the posts that others answer, repost or quote, where only their addresses are given."""
    found = Fields()
    for link, names in plain_names("addresses").items():
        for path in (path for path in sample.free(fields) if key(path) in keys_in(names)):
            for field, name in (("user_id", f"{link}_id"), ("handle", f"{link}_handle")):
                column, is_empty = Column(path, _IN_A_PERMALINK[field]), not len(sample.values(Column(path)))
                if not fields.get(name) and (
                    in_permalink(sample, field) if is_empty else len(sample.values(column))
                ):
                    found[name] = (column,)
    return found


def post_id(sample: Sample, fields: Fields) -> tuple[Column, ...]:
    """A post needs no id, but a wrong one would merge it with others."""
    stated, text = fields.get("post_id", ()), fields.get("text")
    if stated and text and _unrounded(sample, stated):
        posts = sample.distinct(stated[0], text[0])
        if posts - sample.distinct(stated[0]) > _SHARE_THAT_SHOWS * posts:
            sample.notes.append(f"Different posts have the same {stated[0].column!r}, so it is not their id.")
            stated = ()
    found = _unrounded(sample, stated)
    # Small numbers may only count the rows.
    if not found or sample.content(found[0]) in (Content.NUMBERS, Content.NOTHING):
        shown = tuple(map(Column, candidates(sample, "post_id", fields)))
        found = in_permalink(sample, "post_id") or _unrounded(sample, shown)[:1] or found
    if stated and not found:
        sample.notes.append(f"The ids in {stated[0].column!r} were rounded, so its posts get no ids.")
    return found


def author(sample: Sample, fields: Fields, named: Fields, *, among_posts: bool, is_told: bool) -> Fields:
    """A `user_id`, which may be the `handle` too; or else a display `name`; or neither.

    Where the user `is_told` us by an option what the table holds, its column of users is believed.
    """
    user_id, handle, name = (_filled(sample, fields.get(each, ())) for each in ("user_id", "handle", "name"))
    if named.get("user_id") == ():
        return {"user_id": (), "handle": handle, "name": named.get("name", ())}
    loose = _loosely_named(sample, fields, named)
    if _holds(sample, loose, Content.NAMES) and not is_told:
        loose, name = (), loose
    if not (handle or "handle" in named):
        handle = _holds(sample, loose, Content.HANDLES) or in_permalink(sample, "handle") * among_posts
    if not user_id and fields.get("user_id") != ():
        user_id = (in_permalink(sample, "user_id") or loose) if among_posts else loose or sample.unsure("id")
    if not (user_id or handle or "name" in named):
        handle = _holds(sample, user_id := shown(sample, fields), Content.HANDLES)
    # A column that is named like a handle, and was not taken for one, holds display names.
    misnamed = sample.find({"name": plain_names("author")["handle"]}, fields)
    name = name or _filled(sample, misnamed.get("name", ()))
    if user_id and not (is_told or "user_id" in named):
        user_id = _unless_worse(sample, user_id, handle, name)
    if user_id := _unrounded(sample, user_id) or user_id or handle:
        return {"user_id": user_id, "handle": handle, "name": ()}
    return {"user_id": (), "handle": (), "name": ()} | (_apart(sample, name[0], fields) if name else {})


def _loosely_named(sample: Sample, fields: Fields, named: Fields) -> tuple[Column, ...]:
    """A column such as `author`, which may hold ids, handles, names or the addresses of profiles."""
    loose = _filled(sample, sample.unsure("author", fields)) or named.get("user_id", ())
    if "user_id" in named:
        return loose
    if sample.share(loose, _A_PROFILE) == 1:
        return (replace(loose[0], pattern=_A_PROFILE),)
    # A monitoring service puts some news among the posts, with the journalist's name for a handle.
    is_mixed = _holds(sample, loose, Content.HANDLES) and in_permalink(sample, "handle")
    return (replace(loose[0], pattern=_NO_NAME),) if is_mixed else loose


def _unless_worse(
    sample: Sample, ids: tuple[Column, ...], handle: tuple[Column, ...], name: tuple[Column, ...]
) -> tuple[Column, ...]:
    """Rounded ids give way only to a handle, as names would hide that the export was spoilt."""
    are_whole, others = bool(_unrounded(sample, ids)), handle or name
    are_few = others and 2 * max(map(sample.distinct, ids)) < sample.distinct(others[0])
    if not (are_few if are_whole else handle):
        return ids
    fault = "do not tell its authors apart" if are_few else "were rounded"
    sample.notes.append(f"The ids in {ids[0].column!r} {fault}, so they are not used.")
    return ()


def shown(sample: Sample, fields: Fields) -> tuple[Column, ...]:
    """A column of accounts under a name that is not plain. Others would only be guesses."""
    found = map(Column, candidates(sample, "user_id", fields))
    sure = (each for each in found if is_hinted("user_id", each.column) or sample.share([each], "^@") == 1)
    return tuple(each for each in sure if sample.content(each) != Content.NUMBERS)[:1]


def _apart(sample: Sample, name: Column, fields: Fields) -> Fields:
    """A display name, with what tells namesakes apart: when the account was made, or else its profile."""
    made = [path for path in sample.holding(fields, Content.TIMES) if is_hinted("joined", path)]
    profile = [fields[field][0].column for field in ("location", "bio") if fields.get(field)]
    then = tuple(made[:1] or profile)
    merged = f"namesakes with the same {' and '.join(map(repr, then))} merge" if then else "namesakes merge"
    sample.notes.append(
        f"Its only author is the display name in {name.column!r}. A hash of that is the user's id, so "
        f"{merged} and mentions reach nobody."
    )
    if made:
        return {"name": (name,), "joined": (Column(made[0]),)}
    return {"name": (replace(name, then=name.then or then),)}


def _holds(sample: Sample, columns: tuple[Column, ...], content: Content) -> tuple[Column, ...]:
    return columns if columns and sample.content(columns[0]) == content else ()


def _filled(sample: Sample, columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """None of them, if the first rows name nobody there."""
    return columns if not sample.rows or any(len(sample.values(each)) for each in columns) else ()


def _unrounded(sample: Sample, columns: tuple[Column, ...]) -> tuple[Column, ...]:
    return tuple(column for column in columns if not has_rounded_ids(sample.values(column)))
