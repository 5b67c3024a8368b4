"""Cutting accounts out of a crawl folder's raw files, while keeping what those hold of everybody else.

A record that is theirs, or reposts them, goes whole. Other records lose only their references to them.
"""

import io
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import msgspec
from xopen import xopen

from geoloc.errors import InputError
from geoloc.files.streams import open_bytes
from geoloc.progress import progress
from geoloc.records import bluesky, mastodon, x
from geoloc.records.decoding import decode, decoder
from geoloc.schemas.envelope import RAW_FOLDER

_OWN_ID_KEYS = ("id", "did", "uri", "url")
"""Where an object of any platform says what it is."""
_URL_SEPARATORS = re.compile(r"([/?&=,\s]|%2C)")
_IN_BRACKETS = re.compile(r"\[([^][]*)\]")


class _Purge:
    def __init__(self, ids: Collection[str]) -> None:
        self._ids = set(ids)
        self._uris = tuple(f"{id_}/" if "://" in id_ else f"at://{id_}/" for id_ in ids)
        # What is sure to be in a line that names the account, however slashes and colons are escaped.
        self._hint = re.compile("|".join(re.escape(re.split("[/:]", id_)[-1]) for id_ in ids).encode())

    def line(self, line: bytes) -> bytes:
        """What is left of it: all, less, or nothing. A line that names them and cannot be read goes."""
        if not self._hint.search(line):
            return line
        try:
            envelope = decode(line, dict[str, Any])
            if envelope.get("account") in self._ids:
                return b""
            without_records = {"x": self._x, "bluesky": self._bluesky, "mastodon": self._mastodon}
            body = without_records[envelope["platform"]](envelope["body"])
            if body is None:
                return b""
            rest = envelope | {"body": self._unlinked(body), "request": self._masked(envelope["request"])}
        except (msgspec.DecodeError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return b""
        return line if rest == envelope else msgspec.json.encode(rest) + b"\n"

    def _names_them(self, *values: object) -> bool:
        return any(isinstance(it, str) and (it in self._ids or it.startswith(self._uris)) for it in values)

    def _others(self, records: Any, shape: Any, is_theirs: Callable[[Any], bool]) -> Any:
        """A list without their records. One record, or None if it is theirs."""
        if isinstance(records, list):
            return [record for record in records if self._others(record, shape, is_theirs) is not None]
        text = msgspec.json.encode(records)
        try:
            return None if is_theirs(decoder(shape)(text)) else records
        except msgspec.ValidationError:
            return None if self._hint.search(text) else records

    def _x(self, body: dict[str, Any]) -> Any:
        page = decode(msgspec.json.encode(body), x.Response)
        posts = (*page.items, *page.includes.tweets, *page.includes.posts)
        their_posts = {post.id for post in posts if self._names_them(post.author_id)}

        def is_theirs(post: x.Post) -> bool:
            if self._names_them(post.id, post.author_id):
                return True
            # A repost repeats the original's words, and mentions its author first.
            return x.is_repost(post) and (
                any(other.id in their_posts for other in x.references(post))
                or self._names_them(*(user.id for user in x.mentions(post)[:1]))
            )

        rest = dict(body)
        if body.get("data"):
            rest["data"] = self._others(body["data"], x.Item, is_theirs)
            if rest["data"] is None:
                return None
        if includes := body.get("includes"):
            lists = includes.keys() & {"tweets", "posts"}
            rest["includes"] = includes | {
                key: self._others(includes[key], x.Post, is_theirs) for key in lists
            }
        return rest

    def _bluesky(self, body: dict[str, Any]) -> Any:
        def is_their_entry(entry: bluesky.Entry) -> bool:
            reposter = entry.reason.by if entry.reason else None
            return self._names_them(entry.post and entry.post.uri, reposter and reposter.did)

        def is_their_event(event: bluesky.Event) -> bool:
            record = event.commit and len(event.commit.record) and bluesky.record_of(event.commit.record)
            subject = record.subject if record else None  # Whom it follows, or what it reposts.
            return self._names_them(
                event.did, subject.uri if isinstance(subject, bluesky.Reference) else subject
            )

        if "time_us" in body:
            return self._others(body, bluesky.Event, is_their_event)
        if "feed" in body:
            return body | {"feed": self._others(body["feed"], bluesky.Entry, is_their_entry)}
        return body

    def _mastodon(self, body: Any) -> Any:
        def is_theirs(status: mastodon.Status) -> bool:
            return self._names_them(mastodon.account_id(status.account)) or bool(
                status.reblog and is_theirs(status.reblog)
            )

        def without(value: Any) -> Any:
            """Statuses are in lists, in events, and inside each other."""
            if isinstance(value, list):
                return [rest for rest in map(without, value) if rest is not None]
            if not isinstance(value, dict):
                return value
            if "account" in value and self._others(value, mastodon.Status, is_theirs) is None:
                return None
            return {key: without(part) for key, part in value.items()}

        rest = without(body)
        emptied = isinstance(rest, dict) and "event" in rest and rest["payload"] is None
        return None if emptied or self._is_them(rest) else rest

    def _is_them(self, value: Any) -> bool:
        """Their id, their profile, or a mention of them or a link to their post."""
        return self._names_them(*map(value.get, _OWN_ID_KEYS) if isinstance(value, dict) else [value])

    def _unlinked(self, value: Any) -> Any:
        """At any depth, since a platform may name an account in fields that are never read."""
        if isinstance(value, list):
            return [self._unlinked(part) for part in value if not self._is_them(part)]
        if isinstance(value, dict):
            return {key: self._unlinked(part) for key, part in value.items() if not self._is_them(part)}
        if isinstance(value, str) and "[" in value:  # X's error messages quote ids so.
            return _IN_BRACKETS.sub(lambda match: "[]" if match[1] in self._ids else match[0], value)
        return value

    def _masked(self, request: str) -> str:
        parts = _URL_SEPARATORS.split(request)
        return "".join("-" if part.replace("%3A", ":") in self._ids else part for part in parts)


def purge_crawl(folder: Path, ids: Collection[str]) -> int:
    """Each file is replaced whole or not at all. Returns the number of lines that were cut or dropped."""
    purge, paths, changed = _Purge(ids), sorted((folder / RAW_FOLDER).glob("*.jsonl.gz")), 0
    with progress("Purging the crawl", len(paths), "files") as advance:
        for path in paths:
            changed += _purge_file(path, purge)
            advance(1)
    return changed


def _purge_file(path: Path, purge: _Purge) -> int:
    draft, changed = path.with_name(f".{path.name}.new"), 0
    try:
        draft.touch(0o600)
        with open_bytes(path) as old, xopen(draft, "wb", format="gz", threads=0) as new:
            for line in io.BufferedReader(old):
                rest = purge.line(line)
                changed += rest is not line
                new.write(rest)
        if changed:
            with draft.open("rb+") as file:
                os.fsync(file)
            draft.replace(path)
    except InputError as error:
        raise InputError(f"{str(error).rstrip('.')}, so it was not purged; delete it or mend it.") from error
    finally:
        draft.unlink(missing_ok=True)
    return changed
