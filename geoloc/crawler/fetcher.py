"""A crawl's requests: within its budget, and with its spent rate limits remembered across runs."""

import logging
import time
from collections.abc import Callable

from msgspec import DecodeError

from geoloc.crawler.http.transport import NotSentError, Request, Transport
from geoloc.crawler.platforms.base import Adapter, Page
from geoloc.crawler.reply import Reply
from geoloc.crawler.requester import Requester
from geoloc.crawler.state.budget import Budget, Price
from geoloc.crawler.state.journal import Journal

log = logging.getLogger(__name__)

_LONG_WAIT_SECONDS = 30


class Fetcher(Requester):
    def __init__(
        self,
        adapter: Adapter,
        transport: Transport,
        journal: Journal,
        budget: Budget,
        max_requests: int | None,
        wait_scale: float,
    ) -> None:
        super().__init__(adapter.base, transport, adapter.polite_seconds, wait_scale)
        self.adapter, self.journal, self.budget, self._max_requests = adapter, journal, budget, max_requests
        for name, bucket in self._buckets.items():
            bucket.block(journal.frontier.note(f"closed {name}", 0) - time.time())
        self._announced: dict[str, float] = {}

    def has_enough_targets(self) -> bool:
        """Whether to stop looking for more, which is only known early where looking costs money."""
        settings, frontier = self.adapter.settings, self.journal.frontier
        if settings.max_targets is None or not self.adapter.billed:
            return False
        found = (
            frontier.count_candidates(settings.max_targets) if settings.terms else frontier.count_targets()
        )
        return found >= settings.max_targets

    async def call(self, request: Request) -> Reply:
        """A request that costs nothing and is not stored."""
        return (await self.fetch(lambda size: request, lambda reply: Page()))[0]

    async def fetch(
        self,
        build: Callable[[int], Request],
        read: Callable[[Reply], Page],
        price: Price = Price(),  # noqa: B008
        size: int = 0,
        least: int = 0,
    ) -> tuple[Reply, Page]:
        """Ask for `size` entries, or as few as `least` if the budget is short.

        Raises TransientError if every attempt fails.
        """
        return await self.retried(self._attempt, build, read, price, size, least)

    async def _attempt(
        self,
        build: Callable[[int], Request],
        read: Callable[[Reply], Page],
        price: Price,
        size: int,
        least: int,
    ) -> tuple[Reply, Page]:
        request = build(size)
        await self.admit(request)
        granted = await self.budget.reserve(price, size, least)
        if granted is None:
            await self.stop("budget")
        if self.journal.counts["requests"] == self._max_requests:
            self.halt("max-requests")
        # What is not known to be free, such as a body cut short, stays charged in full.
        cost = reserved = price.of(granted)
        if self.halted:
            self.budget.close(reserved, 0)
            await self.stop(self.halted)
        self.journal.counts["requests"] += 1
        try:
            with self.in_flight():
                if reserved:
                    await self.journal.saved()
                reply = await self.send(request if granted == size else build(granted))
            if reply.status >= 300 or reply.is_web_page:
                cost = 0
            self.adapter.check(reply, request.may_refuse)
            try:
                page = read(reply)
            except DecodeError:
                # Asking again would only bring, and buy, the same answer.
                page = Page(hidden=True, unreadable=True, cost=cost)
            self.journal.counts["unreadable"] += page.unreadable
            cost = page.cost
        except NotSentError:
            cost = 0
            raise
        finally:
            self.budget.close(reserved, cost)
            self._note_spent_limits(request)
        return reply, page

    def _note_spent_limits(self, request: Request) -> None:
        for name in request.buckets:
            if seconds := self._buckets[name].closed_seconds():
                # A crawl that resumes within the window must not ask again either.
                until = time.time() + seconds
                self.journal.frontier.set_note(f"closed {name}", until)
                if seconds > _LONG_WAIT_SECONDS and until > self._announced.get(name, 0) + _LONG_WAIT_SECONDS:
                    self._announced[name] = until
                    log.info(
                        f"Rate limit '{name}' is spent until {time.strftime('%H:%M', time.localtime(until))}."
                    )
