"""What a crawl takes in requests, time and money, worked out before any is spent."""

import logging
from math import ceil
from typing import NamedTuple

from geoloc.crawler import sampling
from geoloc.crawler.platforms.base import LISTS, Adapter, Listed
from geoloc.crawler.state.budget import PER_USD

log = logging.getLogger(__name__)

UNLIMITED_TARGETS = 1000
"""What a forecast is for where nothing limits the targets."""
TYPICAL_LIST_ENTRIES = 200
TYPICAL_MENTIONED = 10


class Effort(NamedTuple):
    requests: float
    seconds: float
    """At the published rate limits."""
    cost: int


def forecast(adapter: Adapter) -> list[dict[str, object]]:
    """A row for a typical crawl, and one for the largest possible."""
    settings, seeds = adapter.settings, adapter.seeds()
    targets = min(filter(None, (0 if settings.depth else len(seeds), settings.max_targets)), default=None)
    if targets is None:
        targets = UNLIMITED_TARGETS
        log.info(f"Nothing limits the number of targets, so the figures are for {targets:,} of them.")
    stream_seconds = 0 if seeds else 60 * settings.stream_minutes
    stream_cost = adapter.price("stream").of(round(stream_seconds * adapter.stream_margin_posts))
    search, rows = _search_effort(adapter), []
    for case, worst in (("typical", False), ("at most", True)):
        each = _profile_effort(adapter, seeds) if settings.profiles_only else effort(adapter, worst)
        rows.append(
            {
                "case": case,
                "targets": targets,
                "requests": ceil(round(search.requests + targets * each.requests, 6)),
                "hours": round((search.seconds + stream_seconds + targets * each.seconds) / 3600, 2),
                "cost_usd": (search.cost + targets * each.cost) / PER_USD,
                "stream_usd_at_most": stream_cost / PER_USD,
            }
        )
    return rows


def _search_effort(adapter: Adapter) -> Effort:
    """If every page is full, and every post has another author, whose profile is looked up."""
    searches = adapter.searches() if adapter.settings.terms else []
    pages, size = adapter.settings.search_pages, adapter.page_sizes["search"]
    posts = len(searches) * pages * size
    lookups = ceil(posts / adapter.page_sizes["profiles"])
    seconds = sum(pages * adapter.polite_seconds[search.request(size, "1").bucket] for search in searches)
    seconds += lookups * adapter.polite_seconds[adapter.lookup_request(["1"]).bucket]
    cost = adapter.price("search").of(posts) + adapter.price("profiles").of(posts)
    return Effort(len(searches) * pages + lookups, seconds, cost)


def _profile_effort(adapter: Adapter, seeds: list[tuple[str, str]]) -> Effort:
    """Of looking up one of the seeds."""
    sizes = [adapter.page_sizes["profiles" if kind == "id" else "handles"] for kind, _ in seeds]
    requests = sum(1 / size for size in sizes) / len(seeds)
    seconds = requests * adapter.polite_seconds[adapter.lookup_request(["1"]).bucket]
    return Effort(requests, seconds, adapter.price("profiles").each)


def target_wants(adapter: Adapter) -> dict[Listed, int]:
    """How many entries of each of a target's lists are read."""
    pages = adapter.settings.max_pages
    return {
        subject: sampling.POSTS if subject == "posts" else pages * adapter.page_sizes[subject]
        for subject in LISTS
    }


def contact_wants(adapter: Adapter) -> dict[Listed, int]:
    return {
        subject: adapter.page_sizes[subject] if subject == "posts" else sampling.LEAFS_PER_LIST
        for subject in LISTS
    }


def effort(adapter: Adapter, worst: bool) -> Effort:
    """Of one target that shares no contact with another: a typical one, or the most that the caps allow."""
    requests = cost = 0
    in_bucket: dict[str, float] = dict.fromkeys(adapter.polite_seconds, 0)

    def read(wants: dict[Listed, int], accounts: int) -> None:
        nonlocal requests, cost
        for subject, wanted in wants.items():
            entries = wanted if worst else min(wanted, TYPICAL_LIST_ENTRIES)
            pages = ceil(entries / adapter.page_sizes[subject])
            cost += accounts * adapter.price(subject).of(entries)
            for count, cursor in ((1, None), (pages - 1, "next")):
                request = adapter.list_request(subject, "1", 1, cursor)
                requests += accounts * count
                for bucket in request.buckets:
                    in_bucket[bucket] += accounts * count

    read(target_wants(adapter), 1)
    mentioned = sampling.DRAWN_PER_TYPE if worst else TYPICAL_MENTIONED
    listed = 3 * sampling.DRAWN_PER_TYPE  # The three types of contact that come from the follow lists.
    profiles = 1 + mentioned + (0 if adapter.lists_whole_profiles else listed)
    if adapter.settings.leafs:
        read(contact_wants(adapter), sampling.CONTACTS)
        unlisted = sampling.MENTIONED_LEAFS if worst else 1
        profiles += sampling.CONTACTS * (unlisted if adapter.lists_whole_profiles else sampling.LEAFS)
    lookups = profiles / adapter.page_sizes["profiles"]
    if worst:
        lookups = ceil(lookups) + adapter.has_opt_outs  # The target's own profile then comes first, alone.
    in_bucket[adapter.lookup_request(["1"]).bucket] += lookups
    seconds = max(count * adapter.polite_seconds[bucket] for bucket, count in in_bucket.items())
    return Effort(requests + lookups, seconds, cost + adapter.price("profiles").of(profiles))
