"""What a crawl needs of the network, or of a recording in its place."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import Literal, NamedTuple, Self, cast

import aiohttp
from yarl import URL

from geoloc.crawler.reply import Reply
from geoloc.errors import TransientError

Events = AsyncGenerator[Reply, None]
"""An event with an empty body is a sign of life."""
Question = Literal["target", "contact", "protected contact", "search", "stream"]
"""Whether an account is a target or a located contact; whether money is left to search or stream."""


class Request(NamedTuple):
    make: Callable[[aiohttp.ClientSession], Awaitable[aiohttp.ClientResponse]]
    """Makes it over a session, directly or through a platform's own client."""
    bucket: str
    """The rate limit that its answer reports on."""
    other_bucket: str | None = None
    """A limit that it also counts against."""
    may_refuse: tuple[int, ...] = ()
    """The statuses of refusals that the crawl can go on from."""

    @property
    def buckets(self) -> list[str]:
        return [name for name in (self.bucket, self.other_bucket) if name]

    @classmethod
    def get(cls, url: URL, bucket: str, other_bucket: str | None = None) -> Self:
        return cls(lambda session: session.get(url), bucket, other_bucket)


class Response(aiohttp.ClientResponse):
    reply: Reply
    """Set by the middleware that read it."""


class EarlyReplyError(Exception):
    """Carries a refusal or a replayed answer past aiohttp and the platform's client, which never see it."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class NotSentError(TransientError):
    """The request never left, so it cannot have been billed."""


class UnansweredError(Exception):
    """The request can get no answer in this run, however often it is tried."""


class Transport(ABC):
    """An aiohttp session whose innermost middleware is `_answer`.

    A crawl also passes through it each choice that does not follow from the answers alone, but from its
    money or the geocoder. A recording keeps those, so that a replay asks what the recorded crawl did.
    """

    def __init__(self, middlewares: Sequence[aiohttp.ClientMiddlewareType], silence_seconds: float) -> None:
        self._middlewares, self._silence_seconds = middlewares, silence_seconds

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            middlewares=(*self._middlewares, self._answer),
            response_class=Response,
            timeout=aiohttp.ClientTimeout(4 * self._silence_seconds, sock_read=self._silence_seconds),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self._session.close()

    @abstractmethod
    async def _answer(
        self, request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
    ) -> Response: ...

    async def send(self, request: Request) -> Reply:
        try:
            return cast(Response, await request.make(self._session)).reply
        except EarlyReplyError as early:
            return early.reply
        except TimeoutError:
            raise TransientError("stall") from None

    @abstractmethod
    def lines(self, url: URL) -> Events:
        """The lines of a response that does not end."""

    @abstractmethod
    def frames(self, url: URL) -> Events:
        """A WebSocket's messages."""

    def stream(self, connect: Callable[[], Events]) -> Events:
        """One connection's events. They raise TimeoutError if the stream's time is up."""
        return connect()

    def time_limit(self, seconds: float) -> asyncio.Timeout:
        return asyncio.timeout(seconds)

    def note_event(self, event: Reply) -> None:  # noqa: B027
        """Told of each event that was stored or paid for."""

    def wave_size(self, number: int, planned: int) -> int:
        return planned

    def decide(self, question: Question, verdicts: dict[str, bool]) -> dict[str, bool]:
        return verdicts

    def batches(self, accounts: Sequence[str], size: int) -> list[Sequence[str]]:
        """The accounts, grouped into lookups."""
        return [accounts[at : at + size] for at in range(0, len(accounts), size)]

    def finish(self) -> str:
        """Told that no work is left. Returns why the crawl stopped."""
        return "finished"
