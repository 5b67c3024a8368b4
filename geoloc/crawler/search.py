"""The first stage of a crawl by topic: searching the platform for the terms' past posts."""

import logging
import math

from geoloc.crawler.fetcher import Fetcher
from geoloc.crawler.platforms.base import Search
from geoloc.crawler.reply import complaint
from geoloc.progress import progress

log = logging.getLogger(__name__)


class Searcher:
    """Reads the newest page of every search, then the second, and so on: a limit cuts all of them alike."""

    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher, self._adapter, self._journal = fetcher, fetcher.adapter, fetcher.journal
        self._frontier, self._budget = fetcher.journal.frontier, fetcher.budget
        self._positions: dict[str, tuple[int, str | None]] = self._frontier.note("searches", {})
        """By search: the pages read, and the cursor. Some read and no cursor is its end."""
        self._advised: set[str] = set()
        """The advice that was given in this run."""

    async def run(self) -> None:
        most = self._adapter.settings.search_pages
        for search in self._adapter.searches():
            if self._seems_refused(search):
                del self._positions[search.name]
        if not any(self._has_more(search, most) for search in self._adapter.searches()):
            return
        await self._adapter.prepare_searches(self._fetcher.call)
        searches = self._adapter.searches()
        with progress("Searching past posts", None, "pages") as advance:
            while searches := [search for search in searches if self._has_more(search, most)]:
                fewest = min(self._position(search)[0] for search in searches)
                search = next(search for search in searches if self._position(search)[0] == fewest)
                if not await self._read_page(search):
                    searches.remove(search)
                advance(1)

    def _position(self, search: Search) -> tuple[int, str | None]:
        return self._positions.get(search.name, (0, None))

    def _seems_refused(self, search: Search) -> bool:
        pages, cursor = self._position(search)
        return search.refuses_silently and pages == 1 and cursor is None

    def _advise(self, search: Search, problem: str) -> None:
        if search.advice not in self._advised:
            self._advised.add(search.advice)
            log.warning(f"{self._adapter.title} {problem}. {search.advice}".strip())

    def _has_more(self, search: Search, most: int) -> bool:
        pages, cursor = self._position(search)
        return pages < most and (not pages or cursor is not None)

    async def _read_page(self, search: Search) -> bool:
        """False if the search cannot go on in this run."""
        adapter, (pages, cursor) = self._adapter, self._position(search)
        price, least = adapter.price("search"), adapter.least_page_size.get("search", 1)
        affordable = self._budget.left_for_posts / price.each if price.each else math.inf
        size, name = int(min(adapter.page_sizes["search"], affordable)), f"{pages} {search.name}"
        goes_on = size >= least and not self._fetcher.has_enough_targets()
        if not self._fetcher.transport.decide("search", {name: goes_on})[name]:
            return False
        spent = self._budget.spent
        try:
            reply, page = await self._fetcher.fetch(
                lambda size: search.request(size, cursor), adapter.read_search, price, size, least
            )
        finally:
            self._budget.count_for_posts(self._budget.spent - spent)
        if reply.status >= 300 and not adapter.says_absent(reply):
            self._advise(search, f"refused to search past posts (HTTP {reply.status}){complaint(reply)}")
            return False
        if stored := page.matches or (reply if page.unreadable and adapter.billed else None):
            self._journal.store("posts", stored)
        self._frontier.add_profiles(page.profiles)
        for author in page.members:
            self._frontier.add_candidate(author)
        self._positions[search.name] = pages + 1, page.cursor if page.cursor != cursor else None
        self._frontier.set_note("searches", self._positions)
        if self._seems_refused(search):
            self._advise(search, f"found no past posts in a search for {search.name!r}")
        self._journal.counts["posts"] += page.posts
        await self._journal.saved()
        return True
