"""Cutting accounts out of a crawl folder's raw files, while keeping what those hold of everybody else.

A record that is theirs, or reposts them, goes whole. Other records lose only their references to them.
"""

import io
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec
from xopen import xopen

from geoloc.errors import InputError
from geoloc.files.json_text import UNREADABLE
from geoloc.files.streams import open_bytes
from geoloc.progress import progress
from geoloc.records.decoding import decode
from geoloc.records.x import REPOSTED
from geoloc.schemas.envelope import RAW_FOLDER

_OWNERS = (
    *("id", "did", "uri", "url", "acct", "author_id", "account"),
    *("data", "payload", "reblog", "post", "reason", "by", "commit", "record", "subject"),
)
"""Where an object of any platform says whose it is, and where it holds what it wraps, reposts or follows."""
_URL_SEPARATORS = re.compile(r"([/?&=,\s]|%2C)")
_IN_BRACKETS = re.compile(r"\[([^][]*)\]")


class _Purge:
    def __init__(self, ids: Collection[str]) -> None:
        self._ids = set(ids)
        self._uris = tuple(f"{id_}/" if "://" in id_ else f"at://{id_}/" for id_ in ids)
        # What is sure to be in a line that names the account, however slashes and colons are escaped.
        self._hint = re.compile("|".join(re.escape(re.split("[/:]", id_)[-1]) for id_ in ids).encode())
        self._their_posts: set[str | None] = set()

    def line(self, line: bytes) -> bytes:
        """What is left of it: all, less, or nothing. A line that names them and cannot be read goes."""
        if not self._hint.search(line):
            return line
        try:
            envelope = decode(line, dict[str, Any])
            body = envelope["body"]
            self._their_posts = {
                it.get("id") for it in _objects(body) if self._is_theirs(it.get("author_id"))
            }
            if self._is_theirs(envelope) or self._is_theirs(body):
                return b""
            rest = envelope | {"body": self._without_them(body), "request": self._masked(envelope["request"])}
        except (*UNREADABLE, KeyError, TypeError):
            return b""
        return line if rest == envelope else msgspec.json.encode(rest) + b"\n"

    def _is_theirs(self, value: Any) -> bool:
        """Their id, their profile or post, a reference to either, or a repost."""
        if isinstance(value, dict):
            return any(self._is_theirs(value.get(key)) for key in _OWNERS) or self._reposts_them_on_x(value)
        return isinstance(value, str) and (value in self._ids or value.startswith(self._uris))

    def _reposts_them_on_x(self, post: dict[str, Any]) -> bool:
        """A repost repeats the original's words, and mentions its author first."""
        references = _objects(post.get("referenced_tweets") or post.get("referenced_posts"))
        mentions = (it for it in _objects(post.get("entities")) if "username" in it)
        return any(
            other.get("id") in self._their_posts or self._is_theirs(next(mentions, None))
            for other in references
            if other.get("type") in REPOSTED
        )

    def _without_them(self, value: Any) -> Any:
        """At any depth, since a platform may name an account in fields that are never read."""
        if isinstance(value, list):
            return [self._without_them(part) for part in value if not self._is_theirs(part)]
        if isinstance(value, dict):
            return {key: self._without_them(part) for key, part in value.items() if not self._is_theirs(part)}
        if isinstance(value, str) and "[" in value:  # X's error messages quote ids so.
            return _IN_BRACKETS.sub(lambda match: "[]" if match[1] in self._ids else match[0], value)
        return value

    def _masked(self, request: str) -> str:
        parts = _URL_SEPARATORS.split(request)
        return "".join("-" if part.replace("%3A", ":") in self._ids else part for part in parts)


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    """All that are in it, at any depth."""
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects(part)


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
