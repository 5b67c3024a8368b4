"""What the three simulated APIs share: the world, the conditions to serve it under, and a tally."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, get_args

import msgspec
import numpy as np
from aiohttp import web

from geoloc.arrays import Ints
from geoloc.simulator import records
from geoloc.simulator.records import Account, Post
from geoloc.simulator.world import World

Fault = Literal["429", "500", "html", "cut", "stall"]
Access = Literal["public", "authenticated", "disabled"]
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_SUSPENDED_EVERY = 97
_POSTS_AT_ONCE = 500
_TICK_SECONDS = 0.02
_HEARTBEAT_SECONDS = 0.2


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """By default the server is fast, generous and reliable."""

    limit: int | None = None
    """Requests allowed in a window: for each endpoint on X, and for the whole API elsewhere."""
    limits: dict[str, int] = field(default_factory=dict)
    """Exceptions to `limit`, by the name of the bucket."""
    window_seconds: int = 900
    clock_offset_seconds: float = 0
    latency_seconds: float = 0
    fault_share: float = 0
    faults: tuple[Fault, ...] = get_args(Fault)
    stream_rate: float = 250
    """Posts a second. The default is the most that X delivers."""
    new_vocabulary: bool = False
    """Whether X says "post" where they used to say "tweet", and send the nulls that came with that."""
    local_feeds: Access = "public"
    remote_feeds: Access = "public"
    """Who may read Mastodon's public and hashtag timelines, of its own accounts and of other servers'."""
    token: str | None = None
    """The only token accepted. Default: any."""


@dataclass
class Traffic:
    """What a server saw."""

    requests: list[str] = field(default_factory=list)
    windows: Counter[tuple[str, int]] = field(default_factory=Counter)
    """Requests by bucket and the end of their window."""
    over_limit: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    billed: Counter[str] = field(default_factory=Counter)
    """The posts and users that X sent, repeats and expansions included."""
    rules: list[dict[str, str]] = field(default_factory=list)
    """The rules of X's filtered stream."""


class Service:
    def __init__(self, world: World, conditions: Conditions, traffic: Traffic) -> None:
        self.world, self.conditions, self.traffic = world, conditions, traffic
        self._random = random.Random(world.plan.seed)

    def now(self) -> float:
        return time.time() + self.conditions.clock_offset_seconds

    def fault(self) -> Fault | None:
        if self._random.random() >= self.conditions.fault_share:
            return None
        fault = self._random.choice(self.conditions.faults)
        self.traffic.faults[fault] += 1
        return fault

    def authorised(self, request: web.Request) -> bool:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        return scheme == "Bearer" and self.conditions.token in (None, token)

    def suspended(self, users: Any) -> Any:
        return users % _SUSPENDED_EVERY == _SUSPENDED_EVERY - 1

    def find(self, text: str) -> int | None:
        """The account with this id, or with this handle, which is letters and then the id."""
        digits = text.lstrip("abcdefghijklmnopqrstuvwxyz")
        return self.world.user(int(digits)) if digits.isdecimal() and len(digits) < 20 else None

    def active(self, text: str) -> int | None:
        user = self.find(text)
        return None if user is None or self.suspended(user) else user

    def accounts(self, users: Ints | list[int]) -> list[Account]:
        return records.accounts(self.world, np.asarray(users, np.int64))

    def timeline(self, user: int, start: int, size: int) -> tuple[list[Post], int | None]:
        """A page of posts, newest first, and where the next one starts."""
        numbers, next_start = _page(self.world.timelines[user][::-1], start, size)
        return records.posts(self.world, numbers), next_start

    def search(self, wanted: Callable[[Post], bool], start: int, size: int) -> tuple[list[Post], int | None]:
        """A page of the posts that are wanted, newest first, and where the next one starts."""
        found = list(islice(filter(wanted, self._newest_first()), start, start + size + 1))
        return found[:size], start + size if len(found) > size else None

    def _newest_first(self) -> Iterator[Post]:
        for stop in range(self.world.plan.post_count, 0, -_POSTS_AT_ONCE):
            numbers = np.arange(max(0, stop - _POSTS_AT_ONCE), stop)
            yield from records.posts(self.world, numbers[~self.suspended(self.world.author[numbers])])[::-1]

    def contacts(self, user: int, side: str, start: int, size: int) -> tuple[list[Account], int | None]:
        graph = self.world.graph
        everyone = (graph.followers if side == "followers" else graph.following)[user]
        users, next_start = _page(everyone[~self.suspended(everyone)], start, size)
        return self.accounts(users), next_start

    async def stream(
        self, request: web.Request, start: int, wanted: Callable[[Post], bool] = lambda post: True
    ) -> AsyncIterator[tuple[int, Post] | None]:
        """The posts from number `start` on, at the stream's rate, and then None for each heartbeat."""
        rate, total = self.conditions.stream_rate, self.world.plan.post_count
        burst, sent = max(1, int(rate * _TICK_SECONDS)), 0
        for first in range(start, total, _POSTS_AT_ONCE):
            batch = records.posts(self.world, np.arange(first, min(first + _POSTS_AT_ONCE, total)))
            for number, post in enumerate(batch, first):
                if self.suspended(self.world.author[number]) or not wanted(post):
                    continue
                yield number, post
                if (sent := sent + 1) % burst == 0:
                    await asyncio.sleep(burst / rate)
                    if fault := self.fault():
                        await break_off(request, stall=fault == "stall")
        while True:
            yield None
            await asyncio.sleep(_HEARTBEAT_SECONDS)


async def break_off(request: web.Request, stall: bool) -> None:
    """Drop the connection or fall silent. The handler is cancelled once the client has gone."""
    if request.transport and not stall:
        request.transport.close()
    await asyncio.Event().wait()


def _page(items: Ints, start: int, size: int) -> tuple[Ints, int | None]:
    return items[start : start + size], start + size if start + size < len(items) else None


class RefusalError(Exception):
    """Each API words it in its own way."""

    def __init__(self, message: str, status: int = 400) -> None:
        self.message, self.status = message, status


def number(request: web.Request, name: str, default: int, least: int = 0, most: int = 2**63) -> int:
    text = request.query.get(name, str(default))
    if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
        raise RefusalError(f"{name} must be between {least} and {most}")
    return int(text)


def answer(body: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")
