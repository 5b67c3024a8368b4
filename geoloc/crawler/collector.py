"""Fetching lists and profiles for many accounts at once, and never what the frontier already has."""

import math
from collections.abc import Iterable, Sequence
from functools import partial

from geoloc.crawler.fetcher import Fetcher
from geoloc.crawler.platforms.base import Listed, Page
from geoloc.crawler.state.frontier import Profile
from geoloc.schemas.envelope import Subject

_SPARE_ENTRIES = 20


class Collector:
    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher, self._adapter = fetcher, fetcher.adapter
        self._journal, self._frontier = fetcher.journal, fetcher.journal.frontier
        self._work = partial(fetcher.work, workers=fetcher.adapter.workers)
        self._profiles: Subject = "seeds" if fetcher.adapter.settings.profiles_only else "profiles"

    async def lists(self, step: str, accounts: Sequence[str], wanted: dict[Listed, int]) -> None:
        """Read each list of each account as far as `wanted` entries."""
        queues = [[partial(self._list, account, *want) for account in accounts] for want in wanted.items()]
        await self._work(step, queues)

    async def profiles(self, accounts: Iterable[str]) -> None:
        known = map(self._frontier.profile, dict.fromkeys(accounts))
        unknown = [profile.id for profile in known if not (profile.whole or profile.barred)]
        batches = self._fetcher.transport.batches(unknown, self._adapter.page_sizes["profiles"])
        await self._work("Profiles", [[partial(self._lookup, batch) for batch in batches]])

    async def handles(self, handles: Iterable[str]) -> None:
        if unknown := [handle for handle in handles if not self._frontier.alias(handle)]:
            batches = self._fetcher.transport.batches(unknown, self._adapter.page_sizes["handles"])
            await self._work("Seeds", [[partial(self._resolve, batch) for batch in batches]])

    async def _keep(self, page: Page) -> None:
        self._frontier.add_profiles(page.profiles)
        self._journal.counts.update(posts=page.posts, profiles=len(page.profiles))
        await self._journal.saved()

    async def _list(self, account: str, subject: Listed, wanted: int) -> None:
        adapter = self._adapter
        least = adapter.least_page_size.get(subject, 1)

        # An account that turns out to be protected is still asked about, or else the requests made would
        # depend on which answer came first.
        while not (profile := self._frontier.profile(account)).is_off_limits:
            asked, cursor = self._frontier.position(account, subject)
            if asked and (asked >= wanted or not cursor):
                return
            size = min(wanted - asked, adapter.page_sizes[subject])
            stated = getattr(profile, subject)
            if stated is not None and not asked and self._fetcher.budget.total < math.inf:
                # A page that is lost stays charged as if full, so ask for little more than there can be.
                size = min(size, stated + stated // 4 + _SPARE_ENTRIES)
            reply, page = await self._fetcher.fetch(
                partial(adapter.list_request, subject, account, cursor=cursor),
                partial(adapter.read_list, subject, account),
                adapter.price(subject),
                max(least, size),
                least,
            )
            complete = None if subject == "posts" else not (page.cursor or page.hidden)
            self._journal.store(subject, adapter.publishable(reply), profile.uri or account, complete)
            size = int(reply.url.query[adapter.size_parameter])
            next_cursor = page.cursor if page.cursor != cursor else None
            self._frontier.add_page(account, subject, size, next_cursor, page.members)
            await self._keep(page)

    async def _lookup(self, accounts: Sequence[str]) -> None:
        request, price = self._adapter.lookup_request(accounts), self._adapter.price("profiles")
        reply, page = await self._fetcher.fetch(
            lambda size: request, self._adapter.read_lookup, price, len(accounts), len(accounts)
        )
        self._journal.store(self._profiles, reply)
        found = {profile.id for profile in page.profiles}
        reason = "unreadable" if page.unreadable else "missing"
        self._frontier.add_profiles([Profile(one, barred=reason) for one in accounts if one not in found])
        await self._keep(page)

    async def _resolve(self, handles: Sequence[str]) -> None:
        request = self._adapter.handles_request(handles)
        reply, page = await self._fetcher.fetch(lambda size: request, self._adapter.read_lookup)
        self._journal.store(self._profiles, reply)
        self._frontier.add_profiles(page.profiles)
        for handle in handles:
            self._frontier.add_alias(handle, page.handles.get(handle))
        await self._keep(page)
