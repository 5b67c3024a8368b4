"""What the engine needs to know about a platform. A new platform is one subclass, in a module of its name."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from importlib import import_module
from typing import ClassVar, Literal, NamedTuple, TypeVar

from aiohttp import ClientMiddlewareType
from msgspec import DecodeError
from yarl import URL

from geoloc.crawler.http.transport import Events, Request, Transport
from geoloc.crawler.reply import Reply, check_reply
from geoloc.crawler.settings import Settings
from geoloc.crawler.state.budget import Price
from geoloc.crawler.state.frontier import Profile
from geoloc.errors import InputError, ServiceError
from geoloc.records.decoding import decode, first_byte
from geoloc.terms import Terms

Listed = Literal["posts", "following", "followers"]
LISTS: tuple[Listed, ...] = ("posts", "following", "followers")
Call = Callable[[Request], Awaitable[Reply]]
"""Sends a request that costs nothing, within the limits and with retries."""
Shape = TypeVar("Shape")


@dataclass
class Page:
    """What an answer tells the crawl."""

    profiles: list[Profile] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    """The accounts listed, or those that the posts refer to. Of a search, the matching posts' authors."""
    posts: int = 0
    cursor: str | None = None
    hidden: bool = False
    """The list may have entries that were not shown."""
    unreadable: bool = False
    """The answer arrived whole, but does not have the shape that it should."""
    handles: dict[str, str] = field(default_factory=dict)
    """Ids, by the seed that may name them."""
    matches: Reply | None = None
    """Of a search: the answer with only the posts that match, if any do."""
    cost: int = 0


@dataclass
class Event:
    """What a stream's event tells the crawl."""

    author: str | None = None
    """Of a new post."""
    geotag: str | None = None
    """The id of the post, if it is geotagged."""
    profile: Profile | None = None
    concerns: str | None = None
    """The account of a notice, such as a deletion."""
    cursor: str | None = None
    keep: bool = True
    on_topic: bool = True
    cost: int = 0


class Search(NamedTuple):
    """One way to ask for past posts."""

    name: str
    request: Callable[[int, str | None], Request]
    """From the page's size and cursor."""
    advice: str = ""
    """What may help if it is refused."""
    refuses_silently: bool = False
    """An empty first page may be a refusal, so each run asks for it again."""


class Adapter(ABC):
    """Its `read_` methods raise `msgspec.DecodeError` for an answer that cannot be read."""

    title: ClassVar[str]
    seed_form: ClassVar[str]
    token_variable: ClassVar[str]
    billed: ClassVar[bool] = False
    has_geotags: ClassVar[bool] = False
    """Whether the stream shows who is a target. Otherwise its authors' profiles have to."""
    has_opt_outs: ClassVar[bool] = True
    """Whether a profile must be read before anything else of the account."""
    lists_whole_profiles: ClassVar[bool] = True
    default_leafs: ClassVar[bool] = True
    default_pages: ClassVar[int]
    page_sizes: ClassVar[dict[str, int]]
    """The most entries in a page of each list or "search", and in a lookup of "profiles" or "handles"."""
    least_page_size: ClassVar[dict[str, int]] = {}
    size_parameter: ClassVar[str] = "limit"
    workers: ClassVar[int]
    """Requests in flight for each kind of list."""
    polite_seconds: ClassVar[dict[str, float]]
    """The pause between requests where no limit is stated, by bucket. It follows the published limit."""
    stream_margin_posts: ClassVar[int] = 0
    """How many billed posts may be on their way when a stream is closed."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.base = URL(settings.base_url or self.live_url())
        self._terms = Terms(settings.terms) if settings.terms else None

    @abstractmethod
    def live_url(self) -> str: ...

    @abstractmethod
    def read_seed(self, text: str) -> tuple[Literal["id", "handle"], str] | None:
        """A seed in its standard spelling, or None if it names no account here."""

    def seeds(self) -> list[tuple[str, str]]:
        """Each seed as an id or a handle."""
        seeds = []
        for text in self.settings.seeds or ():
            if not (seed := self.read_seed(text)):
                raise InputError(f"The seed {text[:80]!r} is not {self.seed_form}.")
            seeds.append(seed)
        return list(dict.fromkeys(seeds))

    @abstractmethod
    def list_request(self, subject: Listed, account: str, size: int, cursor: str | None) -> Request: ...

    @abstractmethod
    def lookup_request(self, accounts: Sequence[str]) -> Request: ...

    def handles_request(self, handles: Sequence[str]) -> Request:
        return self.lookup_request(handles)

    @abstractmethod
    def read_list(self, subject: Listed, account: str, reply: Reply) -> Page: ...

    @abstractmethod
    def read_lookup(self, reply: Reply) -> Page: ...

    @abstractmethod
    def searches(self) -> list[Search]:
        """Those that find the terms' past posts."""

    async def prepare_searches(self, call: Call) -> None:  # noqa: B027
        """Learn what `searches` needs to know about the server."""

    @abstractmethod
    def read_search(self, reply: Reply) -> Page: ...

    @abstractmethod
    def events(self, transport: Transport, call: Call, cursor: str | None) -> Events:
        """One connection to the stream."""

    @abstractmethod
    def read_event(self, event: Reply) -> Event: ...

    def streaming(self, transport: Transport, call: Call) -> AbstractAsyncContextManager[None]:
        """Set the stream up, and leave the server as it was afterwards."""
        return nullcontext()

    def middlewares(self) -> list[ClientMiddlewareType]:
        """What each request passes through first."""
        return []

    def token_server(self, token: str) -> URL | None:
        """The server that the token is for, or None if this crawl has no use for it."""
        return self.base

    def on_topic(self, words: str) -> bool:
        return self._terms is None or self._terms.matches(words)

    def price(self, subject: str) -> Price:
        return Price()

    def publishable(self, reply: Reply) -> Reply:
        """A page of posts or an event, without the posts that must not be stored."""
        return reply

    def says_absent(self, reply: Reply) -> bool:
        """Whether a failure only means that the account asked about is not there."""
        return False

    def check(self, reply: Reply, may_refuse: Sequence[int] = ()) -> None:
        """Raise unless the reply is an answer to read."""
        # Garbled JSON was paid for, and asking again would buy the same. A web page is not the API's answer.
        is_answer = reply.is_json or (self.billed and first_byte(reply.body) == b"{")
        is_foreseen = reply.status in may_refuse or self.says_absent(reply)
        check_reply(reply, self.title, self.token_variable, is_answer, is_foreseen)


def expect(reply: Reply, shape: type[Shape]) -> Shape:
    """Read an answer that the crawl cannot go on without."""
    try:
        return decode(reply.body, shape)
    except DecodeError as error:
        raise ServiceError(
            f"{reply.url.host} gave an unexpected answer to {reply.url.path}: {error}."
        ) from None


def adapter_class(platform: str) -> type[Adapter]:
    """Imported on demand, because tweepy is slow to load and only X needs it."""
    return getattr(import_module(f"geoloc.crawler.platforms.{platform}"), platform.title())  # type: ignore[no-any-return]
