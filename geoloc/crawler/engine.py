"""Running a crawl in a folder, from start or from where it stopped."""

import os
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from geoloc.crawler.fetcher import Fetcher
from geoloc.crawler.http.network import Network, Token, checked_token, is_loopback, proxy_for
from geoloc.crawler.http.recording import Recorder, Replay, open_recording
from geoloc.crawler.http.transport import Transport, UnansweredError
from geoloc.crawler.platforms.base import Adapter, adapter_class
from geoloc.crawler.requester import run_interruptibly
from geoloc.crawler.settings import Patience, Settings
from geoloc.crawler.stages import Stages, place_kinds
from geoloc.crawler.state.archive import Archive
from geoloc.crawler.state.budget import PER_USD, STREAM_SHARE, TOPIC_SHARE, Budget, from_usd
from geoloc.crawler.state.frontier import Frontier, open_frontier
from geoloc.crawler.state.journal import Journal
from geoloc.errors import GeolocError, UsageError
from geoloc.schemas.envelope import RAW_FOLDER


@dataclass(frozen=True)
class Crawl:
    settings: Settings
    folder: Path
    budget_usd: float | None = None
    max_requests: int | None = None
    record: Path | None = None
    replay: Path | None = None
    patience: Patience = field(default_factory=Patience)

    def run(self) -> dict[str, Any]:
        """Crawl, and return a summary."""
        adapter = adapter_class(self.settings.platform)(self.settings)
        adapter.seeds()
        live = not (self.replay or is_loopback(adapter.base))
        if live and adapter.billed and self.budget_usd is None:
            raise UsageError(
                f"{adapter.title} bills for every post and user: pass --budget, or try --dry-run."
            )
        token = None
        if not self.replay:
            token = _token(adapter, live)
            proxy_for(adapter.base)
        if self.settings.leafs or not (adapter.has_geotags or self.settings.seeds or self.settings.terms):
            # Its first use on a machine builds an index, which Ctrl-C can only interrupt in this thread.
            place_kinds({"": "Paris"})
        return run_interruptibly(partial(self._run, adapter, live, token))

    async def _run(
        self, adapter: Adapter, live: bool, token: Token | None, interrupted: Event
    ) -> dict[str, Any]:
        middlewares, silence = adapter.middlewares(), self.patience.timeout_seconds
        transport: Transport = (
            Replay(middlewares, self.replay) if self.replay else Network(middlewares, silence, token)
        )
        async with AsyncExitStack() as stack:
            self.folder.mkdir(parents=True, exist_ok=True)
            if not any(self.folder.iterdir()):
                self.folder.chmod(0o700)
            frontier = stack.enter_context(open_frontier(self.folder))
            resuming = self._same_crawl(frontier, adapter, live)
            recording = None
            if self.record:
                recording = open_recording(self.record, self.settings, resuming)
                transport = Recorder(middlewares, silence, token, recording)
            await stack.enter_async_context(transport)
            if self.budget_usd is not None:
                frontier.set_note("budget", from_usd(self.budget_usd))
            raw = Archive(self.folder / RAW_FOLDER, frontier.saved_position())
            journal = Journal(self.settings.platform, frontier, raw, recording)
            journal.save()
            budget = Budget(
                frontier, frontier.note("budget"), TOPIC_SHARE if self.settings.terms else STREAM_SHARE
            )
            wait_scale = 0 if self.replay else self.patience.wait_scale
            fetcher = Fetcher(adapter, transport, journal, budget, self.max_requests, wait_scale)
            try:
                stopped = await fetcher.supervise(Stages(fetcher).run(), interrupted)
            except UnansweredError:
                stopped = "end-of-recording"
            except GeolocError:
                journal.save()
                raise
            journal.save()
            passed_over, opted_out = frontier.barred_counts()
            return {
                "platform": self.settings.platform,
                "stopped": stopped,
                "targets": frontier.count_targets("finished"),
                **{name: journal.counts[name] for name in ("requests", "posts", "profiles")},
                "spent_usd": budget.spent / PER_USD,
                "retries": dict(fetcher.retries),
                "passed_over": passed_over,
                "opted_out": opted_out,
                "unreadable": journal.counts["unreadable"],
            }

    def _same_crawl(self, frontier: Frontier, adapter: Adapter, live: bool) -> bool:
        """Whether the folder has a crawl already. One that this run does not continue is refused."""
        settings = self.settings
        identity = {
            "platform": settings.platform,
            "server": adapter.base.host if live else "a recording" if self.replay else "loopback",
            "--record": self.record is not None,
            "--term": ", ".join(sorted(settings.terms)) or None,
            "--leafs": settings.leafs,
            "--depth": settings.depth,
            "--max-pages": settings.max_pages,
            "--seed": settings.seed,
        }
        earlier = frontier.note("identity")
        # Until something has been fetched there is nothing to disagree with, and a typo can be put right.
        resuming = earlier is not None and any((self.folder / RAW_FOLDER).glob("*"))
        for name, value in identity.items():
            if resuming and earlier.get(name) != value:
                was, now = ("none" if each is None else each for each in (earlier.get(name), value))
                raise UsageError(
                    f"The crawl in {self.folder} has {name} {was}, not {now}: "
                    "repeat its settings, or use a new folder."
                )
        frontier.set_note("identity", identity)
        return earlier is not None and earlier["--record"]


def _token(adapter: Adapter, live: bool) -> Token | None:
    variable = adapter.token_variable
    secret = os.environ.get(variable, "").strip()
    if not secret:
        if adapter.billed and live:
            raise UsageError(f"Put the app's bearer token in the environment variable {variable}.")
        # Mock servers of X check only that there is one.
        return Token("none", adapter.base) if adapter.billed else None
    server = adapter.token_server(secret)
    return None if server is None else checked_token(variable, secret, server, live)
