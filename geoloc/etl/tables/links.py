"""Whom each post of a table mentions, answers, reposts or quotes, with the meaning that raw JSON gives."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geoloc.arrays import Bools, Ints
from geoloc.etl.facts import Links
from geoloc.etl.tables.rows import Rows
from geoloc.schemas.corpus import EdgeKind
from geoloc.study.ids import HANDLE, NOBODY
from geoloc.tables.values import Text, as_text, extracted, is_among, is_given, matches, to_mask, without

_DOMAIN = r"(\w+(?:[.-]\w+)+)"
"""On Bluesky any domain is a handle."""
_RT_PREFIX = r"^['\"]?(RT|rt) @\w"
"""Also where a script has quoted the text, or put it in lower case."""
_MAYBE_ROUNDED = r"^\d{15,}00$"
"""As JavaScript and spreadsheets leave a long id."""
_NO_ACCOUNT = ("0", "0.0", "-1", "-1.0", "False", "FALSE", "false", "-", "N/A", "null", "[]")
"""What tools write where a post points to none."""


def reposts(rows: Rows, text: Text) -> Bools:
    """Which rows are reposts."""
    return _is_marked(rows, "is_repost") | _names_someone(rows, "repost_of") | matches(text, _RT_PREFIX)


def _is_marked(rows: Rows, flag: str) -> Bools:
    return np.equal(rows.flags(flag), 1) & ~is_among(rows.read(flag), ["-1"])


def _names_someone(rows: Rows, link: str) -> Bools:
    return is_given(_someone(rows.word(f"{link}_id"))) | is_given(_someone(rows.word(f"{link}_handle")))


def _someone(accounts: Text) -> Text:
    return without(accounts, is_among(accounts, _NO_ACCOUNT))


def _account(rows: Rows, link: str) -> tuple[Text, Text]:
    """Its id and its handle. Where authors are not known by their ids, an id would reach nobody."""
    ids = _someone(rows.ids(f"{link}_id")) if rows.plan.knows_ids else rows.cells.empty
    handles = _someone(rows.handles(f"{link}_handle"))
    return without(ids, is_given(handles) & matches(ids, _MAYBE_ROUNDED)), handles


def _named_in(text: Text, pattern: str) -> tuple[Ints, Text]:
    """Each @handle, with its row. It is no mention inside an address or a link."""
    pieces = pc.split_pattern(pc.replace_substring(text, "＠", "@"), "@")
    owners, pieces = pc.list_parent_indices(pieces).to_numpy(), pieces.flatten()
    follows_sign = np.append(False, owners[1:] == owners[:-1])[: len(owners)]
    is_glued = np.roll(matches(pc.utf8_slice_codeunits(pieces, -1), r"[\w/]"), 1) & follows_sign
    # Mastodon's @name@host goes on in the next piece.
    hosts = without(pieces, ~is_glued).take(np.roll(np.arange(len(pieces)), -1))
    rest = pc.binary_join_element_wise(pieces, hosts, "@", null_handling="replace")
    handles = extracted(rest.filter(follows_sign & ~is_glued), f"^{pattern}")
    return owners[follows_sign & ~is_glued][is_given(handles)], handles.drop_null()


def _listed_in(rows: Rows) -> tuple[Ints, Text]:
    """Each id in the lists of mentions, with its row."""
    lists = pc.split_pattern_regex(rows.word("mention_ids"), r"""[\s,;|"'\[\]()]+""")
    ids = as_text(lists.flatten())
    ids = extracted(ids, r"x(\d+)") if rows.plan.has_x_before_ids else ids
    return pc.list_parent_indices(lists).to_numpy()[is_given(ids)], ids.drop_null()


def _first(owners: Ints, values: Text, count: int) -> Text:
    """Of each row."""
    positions = np.searchsorted(owners, np.arange(count))
    return values.take(pa.array(positions, mask=np.append(owners, -1)[positions] != np.arange(count)))


def links(rows: Rows, users: Text, text: Text, is_repost: Bools) -> Links:
    """A repost has one link, and a reply's addressee is not mentioned as well."""
    count = len(text)
    # The account that a row reposts or answers.
    to_id, to_handle = (
        pc.if_else(is_repost, *each)
        for each in zip(_account(rows, "repost_of"), _account(rows, "reply_to"), strict=True)
    )
    is_addressed = is_repost | _is_marked(rows, "is_reply") | _names_someone(rows, "reply_to")
    text = without(text, is_repost & is_given(to_id))
    owners, named = _named_in(text, _DOMAIN if pc.any(pc.starts_with(users, "did:")).as_py() else HANDLE)
    first_named = _first(owners, named, count)
    # The text of a reply, and of a repost, starts with that account's handle.
    starts_so = np.where(is_repost, matches(text, _RT_PREFIX), matches(text, "^@")) & ~to_mask(
        pc.equal(to_id, users)
    )
    to_handle = pc.coalesce(to_handle, without(first_named, ~(is_addressed & starts_so)))
    addressee = pc.utf8_lower(to_handle)

    # Where a table lists its mentions, a handle that is only in the text was no account's.
    are_listed = rows.plan.knows_ids and is_given(rows.word("mention_ids")).any()
    if are_listed:
        owners, named = _listed_in(rows)
        is_first = to_mask(pc.equal(pc.utf8_lower(first_named), addressee))
        to_id = pc.coalesce(to_id, without(_first(owners, named, count), ~is_first))
    is_addressee = (
        pc.equal(named, to_id.take(owners))
        if are_listed
        else pc.equal(pc.utf8_lower(named), addressee.take(owners))
    )
    wanted = ~to_mask(is_addressee) & ~is_repost[owners]

    def keys(ids: Text, handles: Text) -> Ints:
        return np.where(
            is_given(ids), rows.keys(ids), rows.keys(without(handles, is_given(ids)), are_handles=True)
        )

    quoted = np.where(is_repost, NOBODY, keys(*_account(rows, "quote_of")))
    posts = np.concatenate([owners[wanted], np.arange(count), np.arange(count)])
    targets = np.concatenate(
        [rows.keys(named.filter(wanted), not are_listed), keys(to_id, to_handle), quoted]
    )
    to_kinds = np.where(is_repost, EdgeKind.REPOST, EdgeKind.REPLY)
    kinds = np.concatenate(
        [np.full(wanted.sum(), EdgeKind.MENTION), to_kinds, np.full(count, EdgeKind.QUOTE)]
    )
    found = np.stack([posts, kinds, targets])[:, targets != NOBODY]
    found = found[:, np.lexsort(found[::-1])]
    posts, kinds, targets = found[:, np.diff(found, prepend=-1).any(axis=0)]
    return Links(posts, targets, kinds)
