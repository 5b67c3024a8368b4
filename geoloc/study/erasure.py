"""Removing accounts from the facts."""

from collections.abc import Callable
from functools import cache

import numpy as np

from geoloc.arrays import Bools, Ints
from geoloc.study.aliases import named_by_handles
from geoloc.study.columns import AMONG, as_list, column_chunks, read_array
from geoloc.study.erased import NEVER, Erased, digests, times_of
from geoloc.study.facts import FOREVER, POST_LINK, TIE, Notice, OptOut
from geoloc.study.file import Study
from geoloc.study.ids import NOBODY, handle_key
from geoloc.study.merging import drop_ties, notices, restore_spare_posts
from geoloc.study.profiles import reassign_copies

_POSTED_AT = "CAST(coalesce(edited_at, created_at, 0) AS INTEGER)"


def erase(study: Study, keys: Ints, up_to: Ints) -> None:
    """Remove every fact by or about each account up to its time, and keep such facts out from now on.

    A fact with no time goes too. Nothing is left of an account that has no later facts.
    """
    connection = study.connection
    keys, up_to = _with_handles(study, study.accounts(keys), up_to)
    listed, before = [as_list(keys)], connection.total_changes
    remaining = [np.empty(0, np.int64)]

    def goes(users: Ints, times: Ints) -> Bools:
        limits = times_of(users, keys, up_to)
        remaining.append(users[(limits != NEVER) & (times > limits)])
        return times <= limits

    restore_spare_posts(study)
    query = f"SELECT row, user, {_POSTED_AT} AS time FROM post_facts WHERE user {AMONG}"
    posts = read_array(connection.execute(query, listed), "i8,i8,i8")
    gone = posts["row"][goes(posts["user"], posts["time"])]
    connection.execute(f"DELETE FROM post_facts WHERE row {AMONG}", [as_list(gone)])
    _unlink_posts(study, goes)
    drop_ties(
        study, lambda ties: goes(ties["source"], ties["seen_at"]) | goes(ties["target"], ties["seen_at"])
    )
    reassign_copies(connection, lambda _, it: np.where(goes(it["user"], it["seen_at"]), NOBODY, it["user"]))
    for table in ("home_facts", "guess_facts"):
        connection.execute(f"DELETE FROM {table} WHERE user {AMONG}", listed)

    vanished = np.setdiff1d(keys, np.concatenate(remaining))
    for table, column in (
        ("names", "user"),
        ("follow_lists", "user"),
        ("handles", "key"),
        ("aliases", "user"),
    ):
        connection.execute(f"DELETE FROM {table} WHERE {column} {AMONG}", [as_list(vanished)])
    _disown_rows(study, vanished)
    # A line too broken to load is too broken to tell whose it is.
    connection.execute("UPDATE rejections SET text = NULL WHERE text NOT NULL")
    if connection.total_changes > before:
        _drop_unused_names(study)
        study.settings.needs_vacuum = True
    _remember(study, keys, up_to)
    _mask_paths(study)


def handles_of(study: Study, keys: Ints) -> dict[int, str]:
    query = f"SELECT user, handle FROM profiles WHERE handle NOT NULL AND user {AMONG}"
    return dict(study.connection.execute(query, [as_list(keys)]))


def _with_handles(study: Study, keys: Ints, up_to: Ints) -> tuple[Ints, Ints]:
    """Also the keys of the accounts' handles, and of users whose id is such a handle. Ascending."""
    latest: dict[int, int] = {}

    def add(key: int, time: int) -> None:
        latest[key] = max(time, latest.get(key, NEVER))

    handles = handles_of(study, keys)
    for key, time in zip(keys.tolist(), up_to.tolist(), strict=True):
        add(key, time)
        if key in handles:
            add(handle_key(handles[key]), time)
    for user, handle in named_by_handles(study):
        if (time := latest.get(handle_key(handle), NEVER)) != NEVER:
            add(user, time)
    for alias, user in study.connection.execute("SELECT alias, user FROM aliases"):
        if user in latest:
            add(alias, latest[user])
    pairs = np.array(sorted(latest.items()), np.int64).reshape(-1, 2)
    return pairs[:, 0].copy(), pairs[:, 1].copy()


def _unlink_posts(study: Study, goes: Callable[[Ints, Ints], Bools]) -> None:
    """Cut the links that other people's posts have to the accounts."""
    changed = []
    query = f"SELECT row, {_POSTED_AT}, links FROM post_facts WHERE links NOT NULL"
    for rows, times, blobs in column_chunks(study.connection.execute(query)):
        sizes = np.fromiter(map(len, blobs), np.int64) // POST_LINK.itemsize
        links, ends = np.frombuffer(b"".join(blobs), POST_LINK), np.cumsum(sizes)
        cut = goes(links["target"], np.repeat(times, sizes))
        for at in np.unique(np.searchsorted(ends, np.flatnonzero(cut), "right")):
            own = slice(ends[at] - sizes[at], ends[at])
            changed.append((links[own][~cut[own]].tobytes() or None, rows[at]))
    study.connection.executemany("UPDATE post_facts SET links = ? WHERE row = ?", changed)


def _disown_rows(study: Study, keys: Ints) -> None:
    """The tables' rows that were theirs are now nobody's."""
    for (row,) in study.connection.execute("SELECT rowid FROM blocks WHERE row_users NOT NULL").fetchall():
        blobs = study.connection.execute("SELECT row_users, row_hashes FROM blocks WHERE rowid = ?", (row,))
        users, hashes = (np.frombuffer(blob, np.int64).copy() for blob in blobs.fetchone())
        if (theirs := np.isin(users, keys)).any():
            users[theirs], hashes[theirs] = NOBODY, 0
            update = "UPDATE blocks SET row_users = ?, row_hashes = ? WHERE rowid = ?"
            study.connection.execute(update, (users.tobytes(), hashes.tobytes(), row))


def _drop_unused_names(study: Study) -> None:
    """A handle or an id that only the erased accounts mentioned would show that they did."""
    connection, tables = study.connection, ("post_facts", "profiles", "follow_lists", "guess_facts")
    query = " UNION ALL ".join(f"SELECT user FROM {table} WHERE user < 0" for table in tables)
    used = [read_array(connection.execute(f"{query} UNION ALL SELECT alias FROM aliases"), "i8")["user"]]
    for (blobs,) in column_chunks(connection.execute("SELECT links FROM post_facts WHERE links NOT NULL")):
        used.append((targets := np.frombuffer(b"".join(blobs), POST_LINK)["target"])[targets < 0])
    for (blob,) in connection.execute("SELECT ties FROM tie_facts"):
        used += [np.unique(np.frombuffer(blob, TIE)[end].clip(max=0)) for end in ("source", "target")]
    named = read_array(connection.execute("SELECT user FROM names UNION ALL SELECT key FROM handles"), "i8")
    unused = np.setdiff1d(named["user"], np.concatenate(used))
    connection.execute(f"DELETE FROM handles WHERE key {AMONG}", [as_list(unused)])
    connection.execute(f"DELETE FROM names WHERE NOT derived AND user {AMONG}", [as_list(unused)])


def _remember(study: Study, keys: Ints, up_to: Ints) -> None:
    """By salted hashes, in place of the notices that spell the accounts' keys."""
    reasons = notices(study, Notice.OPT_OUT)
    columns = {
        "salted_hash": Erased.of(study.connection).hash(keys),
        "up_to": up_to,
        "opt_out": times_of(keys, reasons["subject"], reasons["up_to"]).clip(min=0),
    }
    on_conflict = """ON CONFLICT (salted_hash) DO UPDATE
        SET up_to = max(up_to, excluded.up_to), opt_out = max(opt_out, excluded.opt_out)"""
    study.insert("erased", columns, on_conflict)
    study.connection.execute(f"DELETE FROM notices WHERE kind IN ({Notice.ERASE_USER}, {Notice.OPT_OUT})")
    for_good = [as_list(keys[up_to == FOREVER])]
    about_users = f"kind IN ({Notice.UNTAG_USER}, {Notice.PROTECT_USER})"
    study.connection.execute(f"DELETE FROM notices WHERE {about_users} AND subject {AMONG}", for_good)


def _mask_paths(study: Study) -> None:
    connection = study.connection
    connection.create_function("masked", 1, cache(Erased.of(connection).masked))
    connection.execute("UPDATE inputs SET path = masked(path), relative_path = masked(relative_path)")
    for table in ("blocks", "rejections"):
        connection.execute(f"UPDATE {table} SET member = masked(member) WHERE member <> ''")
    each = "json_set(value, '$.path', masked(json_extract(value, '$.path')))"
    listing = f"SELECT json_group_array({each}) FROM json_each(inputs)"
    connection.execute(f"UPDATE runs SET inputs = ({listing}) WHERE command = 'etl'")


def opted_out(study: Study) -> dict[str, int]:
    """How many accounts are left out because they refused outside use, by the way in which they did."""
    query = "SELECT opt_out, count(*) FROM erased WHERE opt_out GROUP BY 1 ORDER BY 2 DESC"
    return {OptOut(reason).description: count for reason, count in study.connection.execute(query)}


def posts_by(study: Study, keys: Ints) -> Ints:
    """How many posts each account has."""
    query = f"SELECT user, count(*) FROM post_facts WHERE user {AMONG} GROUP BY user"
    counts = dict(study.connection.execute(query, [as_list(keys)]))
    return np.array([counts.get(key, 0) for key in keys.tolist()])


def are_users(study: Study, keys: Ints) -> Bools:
    known = study.connection.execute(f"SELECT user FROM user_rows WHERE user {AMONG}", [as_list(keys)])
    return np.isin(keys, [user for (user,) in known])


def inputs_naming(study: Study, keys: Ints) -> list[str]:
    """The paths of the files in which any of these accounts was seen."""
    wanted, paths = digests(keys), set()
    for path, seen in study.connection.execute(
        "SELECT path, digests FROM sightings JOIN inputs USING (input) WHERE bytes NOT NULL"
    ):
        if path not in paths and np.isin(np.frombuffer(seen, "<u4"), wanted).any():
            paths.add(path)
    return sorted(paths)
