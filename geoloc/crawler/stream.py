"""Sampling a platform's stream for accounts that could be targets."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import aclosing

from msgspec import DecodeError

from geoloc.crawler.fetcher import Fetcher
from geoloc.crawler.http.transport import EarlyReplyError, Events, NotSentError
from geoloc.crawler.platforms.base import Event
from geoloc.crawler.reply import Reply
from geoloc.crawler.requester import FAILURES_BEFORE_ANY_ANSWER
from geoloc.crawler.state.budget import PER_USD
from geoloc.errors import ServiceError, TransientError
from geoloc.progress import progress

log = logging.getLogger(__name__)

TARGET_GEOTAGS = 3
_RESERVED_POSTS = 100
_SAVE_SECONDS = 0.5
_STEADY_SECONDS = 20
"""A connection that lasts so long ends a run of failures."""


def pause_seconds(cause: str, failures: int) -> float:
    """X's prescription for the `failures`-th reconnection in a row, which suits the others too."""
    if cause == "HTTP 429":
        return float(60 * 2 ** min(failures - 1, 4))
    if cause.startswith("HTTP"):
        return float(5 * 2 ** min(failures - 1, 6))
    return min(0.25 * (failures - 1), 16)


class StreamReader:
    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher, self._adapter, self._journal = fetcher, fetcher.adapter, fetcher.journal
        self._frontier, self._budget = fetcher.journal.frontier, fetcher.budget
        self._seconds: float = self._frontier.note("stream seconds", 0)
        self._cursor: str | None = self._frontier.note("stream cursor")
        self._enough = fetcher.has_enough_targets()
        self._price = self._adapter.price("stream")
        self._margin = self._price.of(self._adapter.stream_margin_posts)
        self._held = 0
        """Money that is reserved for posts yet to come."""
        self._heard = False
        """Whether any connection has given a sign of life."""
        self._failures = Counter[str]()
        self._saved_at = time.monotonic()

    async def run(self) -> None:
        seconds = self._adapter.settings.stream_minutes * 60 - self._seconds
        if seconds <= 0 or self._enough:
            return
        opens = self._affordable()
        if not self._seconds:
            opens = self._fetcher.transport.decide("stream", {"opens": opens})["opens"]
        if not opens:
            if not self._budget.spent_on_posts:
                least = (self._margin + self._price.each) / self._budget.share / PER_USD
                raise ServiceError(f"A stream needs a --budget of at least ${least:.2f}; --seeds needs less.")
            log.info("The budget's share for finding posts is spent, so the stream is not opened.")
            return
        async with self._adapter.streaming(self._fetcher.transport, self._fetcher.call):
            with progress("Sampling the stream", seconds) as self._advance:
                self._saved_at = time.monotonic()
                await self._sample(seconds)

    async def _sample(self, seconds: float) -> None:
        end = self._seconds + seconds
        try:
            async with self._fetcher.transport.time_limit(seconds):
                await self._stay_connected()
        except TimeoutError:
            self._seconds = end if self._heard else self._seconds
            self._saved_at = time.monotonic()
        finally:
            self._save()
        if not self._heard and self._failures:
            raise TransientError(f"The stream could not be opened ({self._failures.most_common()[0][0]}).")

    async def _stay_connected(self) -> None:
        transport, failures = self._fetcher.transport, Counter[str]()
        while self._affordable():
            events = transport.stream(
                lambda: self._adapter.events(transport, self._fetcher.call, self._cursor)
            )
            started, cause = time.monotonic(), "stream ended"
            try:
                if await self._listen(events):
                    return
            except TransientError as error:
                cause = str(error)
            if time.monotonic() - started > _STEADY_SECONDS * self._fetcher.wait_scale:
                failures.clear()
            kind = cause if cause == "HTTP 429" else "HTTP" if cause.startswith("HTTP") else "network"
            failures[kind] += 1
            self._fetcher.retries[cause] += 1
            self._failures[cause] += 1
            if not self._heard and self._failures[cause] >= FAILURES_BEFORE_ANY_ANSWER:
                raise TransientError(f"The stream could not be opened ({cause}).")
            await asyncio.sleep(pause_seconds(kind, failures[kind]) * self._fetcher.wait_scale)

    async def _listen(self, events: Events) -> bool:
        """Read one connection. True if we ended it, having enough or no more to spend."""
        # Posts on their way when a connection breaks off are billed unseen, so the margin is forfeit.
        forfeit = self._margin
        try:
            self._reserve()
            async with aclosing(events):
                async for reply in events:
                    self._heard = True
                    if reply.body:
                        self._take(reply)
                    if self._enough or not self._reserve():
                        return True
                    if time.monotonic() - self._saved_at > _SAVE_SECONDS:
                        self._save()
            forfeit = 0
        except NotSentError:
            forfeit = 0
            raise
        except EarlyReplyError as refusal:
            forfeit = 0
            self._adapter.check(refusal.reply)
            raise ServiceError(f"{refusal.reply.url.host} does not offer a stream.") from None
        finally:
            self._charge(min(0, forfeit - self._held))
            self._held = 0
        return False

    def _take(self, reply: Reply) -> None:
        try:
            event = self._adapter.read_event(reply)
        except DecodeError:
            # Reconnecting would not help: a stream with a cursor would send the same event again.
            self._fetcher.retries["unreadable event"] += 1
            event = Event(keep=self._adapter.billed and reply.is_json, cost=self._price.each)
        self._held -= event.cost
        self._cursor = event.cursor or self._cursor
        if event.profile:
            self._frontier.add_profiles([event.profile])
        keep = event.keep and self._is_ours(event)
        if keep or event.cost:
            self._fetcher.transport.note_event(reply)
        if keep:
            self._journal.store("stream", self._adapter.publishable(reply))
            self._journal.counts["posts"] += event.author is not None
            self._consider(event)

    def _is_ours(self, event: Event) -> bool:
        """A crawl by topic keeps the notices of its own authors only, and no crawl those of the forgotten."""
        if event.concerns and self._adapter.settings.terms:
            return self._frontier.is_candidate(event.concerns)
        account = event.author or event.concerns
        return not (account and self._frontier.is_forgotten(account))

    def _consider(self, event: Event) -> None:
        if not (event.author and event.on_topic):
            return
        if self._adapter.settings.terms or not self._adapter.has_geotags:
            self._frontier.add_candidate(event.author)
        elif event.geotag and self._frontier.add_geotag(event.author, event.geotag) >= TARGET_GEOTAGS:
            if self._fetcher.transport.decide("target", {event.author: True})[event.author]:
                self._frontier.add_targets([event.author])
        else:
            return
        self._enough = self._fetcher.has_enough_targets()

    def _affordable(self) -> bool:
        return (
            not self._price.each
            or self._held + self._budget.left_for_posts >= self._margin + self._price.each
        )

    def _reserve(self) -> bool:
        """Keep the margin and at least one more post reserved on the disk. False if there is no money to."""
        if self._held < self._margin + self._price.each:
            if not self._affordable():
                return False
            amount = int(
                min(self._margin + self._price.of(_RESERVED_POSTS) - self._held, self._budget.left_for_posts)
            )
            self._charge(amount)
            self._held += amount
            self._save()
        return True

    def _charge(self, amount: int) -> None:
        self._budget.charge(amount)
        self._budget.count_for_posts(amount)

    def _save(self) -> None:
        elapsed, self._saved_at = time.monotonic() - self._saved_at, time.monotonic()
        self._advance(elapsed)
        self._seconds += elapsed if self._heard else 0
        self._frontier.set_note("stream seconds", self._seconds)
        self._frontier.set_note("stream cursor", self._cursor)
        self._journal.save()
