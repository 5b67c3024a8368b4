"""The rows of each kind of table as columns of facts. Every field is checked before any is stored."""

import re
from collections.abc import Callable
from itertools import compress

import numpy as np
import pyarrow as pa

from geoloc.arrays import Bools, Floats, Ints
from geoloc.etl.batch import FILTERED, post_keys
from geoloc.etl.facts import Columns, Links, Post, Profile
from geoloc.etl.tables.geotags import geotags, points
from geoloc.etl.tables.layouts import PLAIN
from geoloc.etl.tables.links import links, reposts
from geoloc.etl.tables.rows import Rows, plain_keys
from geoloc.records.mastodon import plain_text
from geoloc.records.x import unescaped
from geoloc.schemas.corpus import EdgeKind
from geoloc.study.facts import NO_RECORD, TIE, UNDATED
from geoloc.study.ids import UNNAMED_PREFIX, keys_of, unnamed_id
from geoloc.tables.values import (
    Text,
    as_numbers,
    is_among,
    is_given,
    matches,
    mended,
    numbers_by,
    without,
)

_HTML = r'(?s)^<p>.*</p>$|<(a|span) +(href|class)="'
"""As Mastodon and Weibo give a text."""
_NOT_PUBLIC = ("private", "unlisted", "direct")
_WORDS_FOR = {
    # Gephi's "Type" column says directed or undirected, and NetworkX writes {} for no attributes.
    EdgeKind.FOLLOW: "follow,follows,followed,following,friend,friends,friendship,directed,undirected,{}",
    EdgeKind.MENTION: "mention,mentions,mentioned,mt",
    EdgeKind.REPLY: "reply,replies,replied,replied_to,replies to,re",
    EdgeKind.REPOST: "repost,reposts,reposted,retweet,retweets,retweeted,rt,reblog,boost",
    EdgeKind.QUOTE: "quote,quotes,quoted",
}
_EDGE_KINDS = {word: kind.value for kind, words in _WORDS_FOR.items() for word in words.split(",")}

Times = Callable[[Rows, str], Floats]
"""Reads a field of times."""


def store(rows: Rows, users: Text, times: Times, hashes: Ints) -> Ints:
    """Returns the key of each row's user."""
    kind, facts, keys = rows.plan.kind, rows.batch.facts, rows.keys(users)
    # Whatever does not plainly say no may be a wish for privacy, and that survives a row's other faults.
    protected = (rows.flags("protected") == 1) & rows.good
    if kind == "profiles":
        profiles = _profiles(rows, keys, times(rows, "created_at"))
        facts.profiles.append(_only(profiles, rows.good))
    elif kind == "edges":
        _add_edges(rows, keys, hashes)
    elif kind == "homes":
        lat, lon = points(rows, required=True)
        facts.homes.append(_only({"user": keys, "lat": lat, "lon": lon}, rows.good))
        facts.profiles.append(_only(_profiles(rows, keys, np.full(len(keys), np.nan)), rows.good))
    else:
        seen_at = _add_posts(rows, users, keys, times)
        for fields in rows.plan.originals if rows.plan.knows_ids else ():
            originals = Rows(rows.cells, rows.lines, rows.plan, fields, rows.batch)
            authors = originals.ids("user_id")
            originals.good = rows.good & is_given(authors) & is_given(originals.ids("post_id"))
            if originals.good.any():
                _add_posts(originals, authors, originals.keys(authors), times, seen_at)
    for user in users.filter(protected & (~rows.good | (kind == "edges"))).unique().to_pylist():
        rows.batch.profile(Profile(user, protected=True), UNDATED, wanted=False)
    return keys


def _only(columns: Columns, kept: Bools) -> Columns:
    """Text leaves Arrow here, because SQLite takes only Python's strings."""
    return {
        name: values[kept] if isinstance(values, np.ndarray) else values.filter(kept).to_pylist()
        for name, values in columns.items()
        if isinstance(values, np.ndarray) or values.null_count < len(values)
    }


def _profiles(rows: Rows, keys: Ints, seen_at: Floats, *, says_empty: bool = False) -> Columns:
    """Where an empty cell `says_empty`, it replaces an older location or bio."""
    texts = {name: rows.prose(name) for name in ("location", "bio", "time_zone")}
    texts |= {
        name: texts[name].fill_null("") for name in ("location", "bio") if says_empty and name in rows.fields
    }
    return texts | {
        "user": keys,
        "seen_at": np.nan_to_num(seen_at, nan=UNDATED),
        "handle": rows.handles("handle"),
        "followers": rows.counts("followers"),
        "following": rows.counts("following"),
        "protected": rows.flags("protected"),
        "utc_offset": as_numbers(rows.read("utc_offset")),
    }


def text_of(rows: Rows) -> Text:
    text = rows.prose("text")
    text = mended(text, _HTML, plain_text) if rows.plan.layout is PLAIN else text
    return mended(text, "&(amp|lt|gt);", unescaped) if rows.plan.layout.escaped else text


def post_ids(rows: Rows, users: Text, posts: Columns, text: Text) -> list[str]:
    """A post without one is known by what it holds."""
    said = (
        users.to_pylist(),
        *(posts[name].tolist() for name in ("created_at", "lat", "lon")),
        text.to_pylist(),
    )
    return [
        id_ or unnamed_id(*post) for id_, *post in zip(rows.ids("post_id").to_pylist(), *said, strict=True)
    ]


def _add_posts(rows: Rows, users: Text, keys: Ints, times: Times, seen_at: Floats | None = None) -> Floats:
    """Returns when the authors' profiles were seen, which is given for the originals of other posts."""
    batch, is_original = rows.batch, seen_at is not None
    rows.reject(is_among(rows.codes("visibility"), _NOT_PUBLIC), "not a public post")
    ids, text, created_at = rows.ids("post_id"), text_of(rows), times(rows, "created_at")
    is_repost = reposts(rows, text)
    posts = {
        "user": keys,
        "created_at": created_at,
        "text": without(text, is_repost),
        "lang": rows.codes("lang"),
    }
    posts |= geotags(rows, is_repost)
    if seen_at is None:
        seen_at = np.where(np.isnan(collected := times(rows, "seen_at")), created_at, collected)
    profiles = _profiles(rows, keys, seen_at, says_empty=not is_original)
    # Unless it says so, this copy of an original may be a reply, and its first handle no mention.
    is_unclear = is_original and "reply_to_id" not in rows.fields
    linked = links(rows, users, without(text, matches(text, "^@")) if is_unclear else text, is_repost)

    kept = rows.good.copy()
    if batch.selective:
        said = (created_at.tolist(), posts["lang"].to_pylist(), (~np.isnan(posts["lat"])).tolist())
        kept &= np.fromiter(map(batch.filters.keep, *said), bool, len(kept))
        batch.details[FILTERED] += int((rows.good & ~kept).sum())
        unwanted = rows.good & ~kept & (profiles["protected"] == 1)
        for user, time in zip(users.filter(unwanted).to_pylist(), profiles["seen_at"][unwanted], strict=True):
            batch.profile(Profile(user, protected=True), time, wanted=False)
    plain = None if ids.null_count else plain_keys(ids)
    keyed = (
        post_keys(list(compress(post_ids(rows, users, posts, text), kept)))
        if plain is None
        else {"post": plain[kept]}
    )
    if "post_id" not in rows.fields:  # By this, a table that names the author otherwise has the same post.
        keyed["alias"] = keys_of(post_ids(rows, rows.cells.empty, posts, text))[kept]
    stays = kept[linked.post]
    linked = Links(np.cumsum(kept)[linked.post[stays]] - 1, linked.target[stays], linked.kind[stays])
    batch.facts.posts.append((_only(posts, kept) | keyed, linked))
    batch.facts.profiles.append(_only(profiles, kept))

    versions = rows.read("edit_ids")
    for listed in versions.filter(
        rows.good & matches(versions, r"^[^.eE]*\d[^\d.eE]+\d[^.eE]*$")
    ).to_pylist():
        batch.edit(re.findall(r"\d+", listed))
    reposters = rows.ids("reposted_by_id")
    for at in np.flatnonzero(rows.good & is_given(reposters)):
        user, link = reposters[at].as_py(), (users[at].as_py(), EdgeKind.REPOST.value)
        batch.post(Post(f"{UNNAMED_PREFIX}{user}\0{ids[at]}", user, created_at[at], links=[link]))
    return seen_at


def _add_edges(rows: Rows, sources: Ints, hashes: Ints) -> None:
    ties = np.zeros(len(sources), TIE)
    ties["source"], ties["target"] = sources, rows.keys(rows.ids("target_id", required=True))
    rows.reject(ties["source"] == ties["target"], "a tie to oneself")
    what = "follow, mention, reply, repost or quote"
    kinds = rows.parsed(
        "kind", lambda text: numbers_by(text, lambda word: _EDGE_KINDS.get(word.lower())), what
    )
    ties["kind"], ties["count"] = (
        np.nan_to_num(kinds, nan=EdgeKind.FOLLOW),
        np.nan_to_num(rows.counts("count"), nan=1),
    )
    ties["record"] = np.where(ties["kind"] == EdgeKind.FOLLOW, NO_RECORD, hashes)
    rows.reject(ties["count"] == 0, "count is zero")
    is_undirected = is_among(rows.codes("direction"), ["undirected"]) | is_among(
        rows.codes("kind"), ["undirected"]
    )
    ties, back = ties[rows.good], ties[rows.good & is_undirected]
    back["source"], back["target"] = back["target"].copy(), back["source"].copy()
    rows.batch.facts.ties.append(np.concatenate([ties, back]))
    # A user whom a table names may be estimated, which in the study is to have a profile, however bare.
    users = np.array(pa.array(np.concatenate([ties["source"], ties["target"]])).unique())
    rows.batch.facts.profiles.append({"user": users, "seen_at": np.full(len(users), UNDATED)})
