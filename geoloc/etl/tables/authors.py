"""Which columns identify a post and its author. Their names say too little, so their values are asked too."""

from geoloc.etl.tables.layouts import Column, Fields
from geoloc.etl.tables.sample import Sample
from geoloc.tables.columns import key, keys_in, plain_names
from geoloc.tables.values import has_rounded_ids

_SHARE_THAT_SHOWS = 0.1
"""Of names that hold a space, as no handle does; and of ids that different posts share, as no post's does."""
_X_POST = r"^https?://(?:www\.|mobile\.)?(?:twitter|x)\.com/{handle}/status(?:es)?/{id}"
_IN_AN_ADDRESS = {
    "post_id": _X_POST.format(handle=r"[\w/]+?", id=r"(\d+)"),
    "handle": _X_POST.format(handle=r"(\w{2,})", id=r"\d"),
    "user_id": r"^at://(did:[^/]+)/app\.bsky\.feed\.post/",
}


def post_id(sample: Sample, fields: Fields) -> tuple[Column, ...]:
    """A post needs no id, but a wrong one would merge it with others."""
    given = fields.get("post_id", ())
    if given and fields.get("text") and key(given[0].column) == "id" and _unrounded(sample, given):
        pairs = zip(
            *(sample.cells.read(fields[name][0]).to_pylist() for name in ("post_id", "text")), strict=True
        )
        posts = set(filter(all, pairs))
        if len(posts) - len(dict(posts)) > _SHARE_THAT_SHOWS * len(posts):
            sample.notes.append(f"Different posts have the same {given[0].column!r}, so it is not their id.")
            given = ()
    found = _unrounded(sample, given) or _in_address(sample, "post_id")
    if given and not found:
        sample.notes.append(f"The ids in {given[0].column!r} were rounded, so its posts get no ids.")
    return found


def author(sample: Sample, fields: Fields, named: Fields, *, among_posts: bool, is_told: bool) -> Fields:
    """A `user_id`, which may be the `handle` too; or else a display `name`; or neither.

    Where the user `is_told` us by an option what the table holds, its column of users is believed.
    """
    user_id, handle, name = (fields.get(field, ()) for field in ("user_id", "handle", "name"))
    if "handle" not in named and _are_names(sample, handle):
        handle, name = (), handle
    loose = sample.unsure("author", fields) or named.get("user_id", ())
    if _are_names(sample, loose) and not is_told:
        loose, name = (), loose
    if not (handle or "handle" in named):
        are_handles = loose and not (sample.are_numbers(loose[0]) or _are_names(sample, loose))
        handle = loose if are_handles else _in_address(sample, "handle") if among_posts else ()
    if "user_id" not in fields:
        user_id = (_in_address(sample, "user_id") or loose) if among_posts else loose or sample.unsure("id")
    if user_id and not _unrounded(sample, user_id) and handle and not (is_told or "user_id" in named):
        sample.notes.append(f"The ids in {user_id[0].column!r} were rounded, so handles serve as ids.")
        user_id = ()
    user_id = _unrounded(sample, user_id) or user_id or handle
    if name and not user_id:
        sample.notes.append(
            f"Its only author is the display name in {name[0].column!r}. A hash of that is the user's id, so "
            "namesakes merge and mentions reach nobody."
        )
    return {"user_id": user_id, "handle": handle, "name": () if user_id else name}


def _unrounded(sample: Sample, columns: tuple[Column, ...]) -> tuple[Column, ...]:
    return tuple(column for column in columns if not has_rounded_ids(sample.values(column)))


def _are_names(sample: Sample, columns: tuple[Column, ...]) -> bool:
    return sample.share(columns, r"\S\s+\S") > _SHARE_THAT_SHOWS


def _in_address(sample: Sample, field: str) -> tuple[Column, ...]:
    """Where the posts' web addresses hold this field."""
    names, pattern = keys_in(plain_names("unsure")["address"]), _IN_AN_ADDRESS[field]
    found = [
        path for path in sample.paths if key(path) in names and sample.share([Column(path)], pattern) > 0.5
    ]
    return tuple(Column(path, pattern) for path in found[:1])
