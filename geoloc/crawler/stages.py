"""The order of a crawl: search and stream, then the targets' lists, their contacts, and their leafs.

Targets go through in waves. Each step of a wave depends only on what earlier steps fetched, so a wave
that was interrupted is simply walked again, and asks only for what the frontier lacks.
"""

import logging
from collections.abc import Iterable, Sequence
from itertools import chain

from geoloc.crawler import sampling
from geoloc.crawler.collector import Collector
from geoloc.crawler.fetcher import Fetcher
from geoloc.crawler.forecast import contact_wants, effort, target_wants
from geoloc.crawler.http.transport import Question
from geoloc.crawler.search import Searcher
from geoloc.crawler.stream import StreamReader
from geoloc.progress import progress

log = logging.getLogger(__name__)

WAVE_TARGETS = 500
_CANDIDATES_AT_ONCE = 500


def place_kinds(locations: dict[str, str]) -> dict[str, str]:
    """The same keys, each with the kind of place that its string names."""
    # The geocoder is slow to load, and a crawl of X without leafs never needs it.
    from geoloc.places.geocoder import geocode_strings

    return dict(zip(locations, geocode_strings(list(locations.values()))["kind"], strict=True))


class Stages:
    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher, self._adapter, self._settings = fetcher, fetcher.adapter, fetcher.adapter.settings
        self._frontier, self._collect = fetcher.journal.frontier, Collector(fetcher)

    async def run(self) -> str:
        """Returns why the crawl ended."""
        if self._settings.seeds is None:
            await self._find_targets()
            await self._crawl_targets()
        elif self._settings.profiles_only:
            await self._collect.profiles(await self._seed_accounts(self._settings.max_targets))
        else:
            self._frontier.add_targets(await self._seed_accounts())
            await self._crawl_targets()
        self._fetcher.raise_failures()
        if self._settings.seeds is None and not self._frontier.count_targets():
            log.warning("No account was found that is fit to be a target: give it more --stream-minutes.")
        return self._fetcher.transport.finish()

    async def _crawl_targets(self) -> None:
        may_grow = self._settings.depth or self._frontier.candidates(1)
        known = None if may_grow else self._frontier.count_targets()
        total = min(filter(None, (known, self._settings.max_targets)), default=None)
        with progress("Targets", total, "targets") as advance:
            advance(self._frontier.count_targets("finished"))
            for wave in self._frontier.unfinished_waves():
                advance(await self._crawl(wave))
            while (new := await self._start_wave()) is not None:
                advance(await self._crawl(new))

    async def _find_targets(self) -> None:
        # A replay goes through search, stream and waves in this order, so a recording never goes back.
        recording, note = self._fetcher.journal.recording is not None, self._frontier.note
        if self._settings.terms and not (recording and (note("stream seconds") or note("waves"))):
            await Searcher(self._fetcher).run()
        if not (recording and note("waves")):
            await StreamReader(self._fetcher).run()
        # Every author's profile comes first: it places many of them, and says who has opted out.
        while self._settings.terms and await self._promote_candidates():
            pass

    async def _seed_accounts(self, most: int | None = None) -> list[str]:
        seeds = self._adapter.seeds()[:most]
        await self._collect.handles(name for kind, name in seeds if kind == "handle")
        found = [
            one for kind, name in seeds for one in ([name] if kind == "id" else self._frontier.alias(name))
        ]
        if unknown := found.count(None):
            log.warning(f"{unknown:,} of the seeds name no account.")
        return list(filter(None, found))

    def _wave_size(self, number: int) -> int:
        """As many targets as the budget is sure to cover, so that money never runs out on many at once."""
        size = WAVE_TARGETS
        if most := effort(self._adapter, worst=True).cost:
            size = int(max(1, min(size, self._fetcher.budget.left / most)))
        if self._settings.max_targets is not None:
            size = max(0, min(size, self._settings.max_targets - self._frontier.count_targets("started")))
        return self._fetcher.transport.wave_size(number, size)

    async def _start_wave(self) -> int | None:
        number: int = self._frontier.note("waves", 0)
        size = self._wave_size(number)
        while len(targets := self._frontier.waiting(size)) < size and await self._promote_candidates():
            pass
        if not targets:
            return None
        self._frontier.start_wave(number, targets)
        return number

    async def _promote_candidates(self) -> bool:
        """Make targets of some candidates: all by topic, else those who name a town. False at the end."""
        candidates, postponed = self._frontier.candidates(_CANDIDATES_AT_ONCE), self._fetcher.postponed
        await self._collect.profiles(candidates)
        if not candidates or self._fetcher.postponed > postponed:
            return False
        readable = self._readable(candidates)
        self._frontier.add_targets(readable if self._settings.terms else self._located("target", readable))
        self._frontier.mark_vetted(candidates)
        return True

    async def _crawl(self, wave: int) -> int:
        """Returns how many targets it finished."""
        frontier, collect, postponed = self._frontier, self._collect, self._fetcher.postponed
        depths = frontier.wave(wave)
        targets = list(depths)
        # Profiles first, to see who cannot be read and how long lists are. For one target it does not pay.
        if self._adapter.has_opt_outs or len(targets) > 1:
            await collect.profiles(targets)
            targets = self._readable(targets)
        await collect.lists("Posts and follow lists", targets, target_wants(self._adapter))
        targets = [target for target in targets if not frontier.profile(target).barred]
        drawn = {
            target: sampling.draw_contacts(
                frontier.members(target, "following"),
                frontier.members(target, "followers"),
                frontier.members(target, "posts"),
                salt=f"{self._settings.seed} {target}",
            )
            for target in targets
        }
        everyone = [contact for types in drawn.values() for contact in chain(*types)]
        await collect.profiles(targets + everyone)
        if self._settings.leafs:
            protected = [one for one in everyone if frontier.profile(one).barred == "protected"]
            located = {
                *self._located("contact", self._readable(everyone, whole=False)),
                *self._located("protected contact", protected),
            }
            await self._crawl_leafs(
                chain(*(sampling.choose_located(types, located) for types in drawn.values()))
            )
        for target in targets:
            if depths[target] < self._settings.depth:
                friends = map(frontier.profile, frontier.members(target, "following"))
                frontier.add_targets(
                    (friend.id for friend in friends if not friend.barred), depths[target] + 1
                )
        if self._fetcher.postponed > postponed:
            return 0
        frontier.finish_wave(wave)
        return len(depths)

    async def _crawl_leafs(self, chosen: Iterable[str]) -> None:
        contacts, members = self._readable(chosen), self._frontier.members
        await self._collect.lists("Contacts' posts and lists", contacts, contact_wants(self._adapter))
        leafs, most = [], sampling.LEAFS_PER_LIST
        for contact in contacts:
            listed = members(contact, "following", most) + members(contact, "followers", most)
            salt = f"{self._settings.seed} {contact}"
            leafs += sampling.draw_leafs(listed, members(contact, "posts"), salt)
        await self._collect.profiles(leafs)

    def _readable(self, accounts: Iterable[str], whole: bool = True) -> list[str]:
        """Those that nothing bars, and by default only those whose whole profile was seen."""
        profiles = map(self._frontier.profile, dict.fromkeys(accounts))
        return [profile.id for profile in profiles if (profile.whole or not whole) and not profile.barred]

    def _located(self, role: Question, accounts: Sequence[str]) -> list[str]:
        """Those whose profile names a town, or for a contact any place."""
        stated = {one: location for one in accounts if (location := self._frontier.profile(one).location)}
        kinds = dict.fromkeys(accounts, "none") | place_kinds(stated)
        verdicts = {
            one: kind == "city" if role == "target" else kind != "none" for one, kind in kinds.items()
        }
        return [one for one, located in self._fetcher.transport.decide(role, verdicts).items() if located]
