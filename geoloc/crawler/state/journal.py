"""A crawl folder: raw responses, and the frontier that says they were fetched."""

import asyncio
from collections import Counter

import msgspec

from geoloc.crawler.reply import Reply
from geoloc.crawler.state.archive import Archive
from geoloc.crawler.state.frontier import Frontier
from geoloc.schemas.envelope import Envelope, Platform, Subject


class Journal:
    def __init__(
        self, platform: Platform, frontier: Frontier, raw: Archive, recording: Archive | None
    ) -> None:
        self.frontier = frontier
        self._platform, self._raw, self.recording = platform, raw, recording
        self._unsaved = False
        self.counts: Counter[str] = Counter()
        """What this run did."""

    def store(
        self, subject: Subject, reply: Reply, account: str | None = None, complete: bool | None = None
    ) -> None:
        if reply.is_json:
            body = reply.body.replace(b"\n", b" ").replace(b"\r", b" ")  # There, they are only white space.
        else:
            body = msgspec.json.encode(reply.body.decode(errors="replace") if reply.status < 300 else None)
        envelope = Envelope(
            platform=self._platform,
            subject=subject,
            request=f"GET {reply.url}",
            account=account,
            time=reply.time,
            status=reply.status,
            complete=complete,
            simulated=reply.simulated,
            body=msgspec.Raw(body),
        )
        self._raw.append(msgspec.json.encode(envelope))

    def save(self) -> None:
        """Responses reach the disk first, so the frontier never claims one that a kill could lose."""
        if self.recording:
            self.recording.flush()
        self._raw.flush()
        self.frontier.commit(self._raw.end)
        self._unsaved = False

    async def saved(self) -> None:
        """Like `save`, but tasks that are ready at the same moment share one write."""
        self._unsaved = True
        await asyncio.sleep(0)
        if self._unsaved:
            self.save()
