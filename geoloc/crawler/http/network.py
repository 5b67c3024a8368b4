"""HTTP to one server. This is the only module that sends a token or opens a connection."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from ipaddress import ip_address
from typing import NamedTuple, cast
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from geoloc.crawler.http.transport import EarlyReplyError, Events, NotSentError, Response, Transport
from geoloc.crawler.reply import Reply
from geoloc.errors import ServiceError, TransientError, UsageError

MAX_BODY_BYTES = 32 * 2**20
MAX_EVENT_BYTES = 4 * 2**20
_SIMULATOR = "geoloc-simulator"
_KEPT_HEADERS = ("date", "link", "location", "retry-after", "ratelimit-", "x-ratelimit-", "x-rate-limit-")
_SHORTEST_SECRET = 8
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Token(NamedTuple):
    secret: str
    server: URL

    def is_for(self, url: URL) -> bool:
        return shares_token(self.server, url)


def checked_token(variable: str, secret: str, server: URL, is_remote: bool) -> Token:
    if not re.fullmatch(r"[!-~]+", secret):
        raise UsageError(f"{variable} holds a space or a character that no token has.")
    if is_remote and server.scheme != "https":
        raise UsageError(f"{variable} is only sent over https, and {server} is not.")
    return Token(secret, server)


def is_loopback(url: URL) -> bool:
    try:
        return url.host == "localhost" or ip_address(url.host or "").is_loopback
    except ValueError:
        return False


def shares_token(base: URL, url: URL) -> bool:
    """Whether a token for `base` may go to `url`: the same server, or a subdomain of it over TLS."""
    subdomain = url.scheme == "https" and (url.host or "").endswith(f".{base.host}")
    return url.origin() == base.origin() or subdomain


def proxy_for(url: URL) -> URL | None:
    """By HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY, or the system's settings.

    Not aiohttp's `trust_env`, which also sends passwords from ~/.netrc, and ignores HTTPS_PROXY for wss://.
    """
    proxies = getproxies()
    address = proxies.get("https" if url.scheme in ("https", "wss") else "http") or proxies.get("all")
    if not address or is_loopback(url) or proxy_bypass(url.authority):
        return None
    try:
        proxy = URL(address if "://" in address else f"http://{address}")
    except ValueError:
        proxy = URL()
    if proxy.scheme not in ("http", "https") or not proxy.host:
        raise UsageError(f"The proxy that the environment names for {url.host} is not an http(s) address.")
    return proxy


class Network(Transport):
    def __init__(
        self, middlewares: Sequence[aiohttp.ClientMiddlewareType], silence_seconds: float, token: Token | None
    ) -> None:
        super().__init__(middlewares, silence_seconds)
        self._token, self._proxy_for = token, cache(proxy_for)
        self._user_agent = f"geoloc/{version('geoloc-toolkit')}"

    async def _answer(self, request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType) -> Response:
        response = cast(Response, await self._open(request, handler))
        response.reply = reply = await self._read(request.url, response)
        self._answered(request, reply)
        if reply.status >= 300:
            # aiohttp would follow a redirect, and tweepy fails on an error page that is not JSON.
            raise EarlyReplyError(reply)
        return response

    def _answered(self, request: aiohttp.ClientRequest, reply: Reply) -> None:
        """Told of each answer."""

    async def _open(
        self, request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        request.headers["User-Agent"] = self._user_agent
        request.headers.pop("Authorization", None)
        if self._token and self._token.is_for(request.url):
            request.headers["Authorization"] = f"Bearer {self._token.secret}"
        request.update_proxy(self._proxy_for(request.url.origin()), None, None)
        with _failures():
            return await handler(request)

    async def _read(self, url: URL, response: aiohttp.ClientResponse) -> Reply:
        body = bytearray()
        try:
            with _failures():
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_BODY_BYTES:
                        limit = MAX_BODY_BYTES >> 20
                        raise ServiceError(f"{url.host} sent an answer past the limit of {limit} MB.")
        except BaseException:
            response.close()
            raise
        return self._reply(self._head(url, response), bytes(body).removeprefix(_BYTE_ORDER_MARK))

    def _head(self, url: URL, response: aiohttp.ClientResponse) -> Reply:
        """A reply with no body yet."""
        headers = {
            name.lower(): self._scrub(value.encode(errors="replace")).decode()
            for name, value in response.headers.items()
            if name.lower().startswith(_KEPT_HEADERS)
        }
        return Reply(url, response.status, headers, b"", 0, response.headers.get("Server") == _SIMULATOR)

    def _reply(self, head: Reply, body: bytes) -> Reply:
        return Reply(head.url, head.status, head.headers, self._scrub(body), time.time(), head.simulated)

    def _scrub(self, text: bytes) -> bytes:
        """Some servers quote a token back in their complaint about it."""
        if self._token and len(self._token.secret) >= _SHORTEST_SECRET:
            return text.replace(self._token.secret.encode(), b"[token]")
        return text

    def _stream_session(self, heads: list[Reply]) -> aiohttp.ClientSession:
        """For one connection, whose status and headers are added to `heads`."""

        async def accept(
            request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            response = await self._open(request, handler)
            if response.status not in (101, 200):
                raise EarlyReplyError(await self._read(request.url, response))
            heads.append(self._head(request.url, response))
            return response

        return aiohttp.ClientSession(
            middlewares=[accept],
            timeout=aiohttp.ClientTimeout(
                sock_connect=self._silence_seconds, sock_read=self._silence_seconds
            ),
            read_bufsize=MAX_EVENT_BYTES // 2,
        )

    async def lines(self, url: URL) -> Events:
        heads: list[Reply] = []
        with _failures():
            async with self._stream_session(heads) as session, session.get(url) as response:
                async for line in response.content:
                    yield self._reply(heads[0], line.strip())

    async def frames(self, url: URL) -> Events:
        heads: list[Reply] = []
        # Jetstream pings twice a minute, so a quiet one is only stalled after twice the usual silence.
        timeout = aiohttp.ClientWSTimeout(ws_receive=2 * self._silence_seconds, ws_close=0.1)
        with _failures():
            async with self._stream_session(heads) as session:
                try:
                    socket = await session.ws_connect(
                        url, timeout=timeout, max_msg_size=MAX_EVENT_BYTES, decode_text=False
                    )
                except aiohttp.WSServerHandshakeError:
                    raise EarlyReplyError(heads[0].with_data({})) from None
                async with socket:
                    async for message in socket:
                        if message.type == aiohttp.WSMsgType.TEXT:
                            yield self._reply(heads[0], message.data)


@contextmanager
def _failures() -> Iterator[None]:
    """aiohttp's errors hold the request's headers, so none is passed on or chained.

    Inside a middleware, this also keeps aiohttp from repeating a request unseen by the budget.
    """
    try:
        yield
    except aiohttp.ClientSSLError as error:
        raise ServiceError(f"No secure connection could be made to {error.host}: {error.os_error}.") from None
    except aiohttp.ClientHttpProxyError as error:
        if error.status >= 500:
            raise NotSentError("no connection") from None
        raise ServiceError(f"The proxy refused the connection with HTTP {error.status}.") from None
    except aiohttp.ClientProxyConnectionError:
        raise NotSentError("no connection to the proxy") from None
    except TimeoutError:
        raise TransientError("stall") from None
    except (aiohttp.ClientPayloadError, HttpProcessingError):
        raise TransientError("cut body") from None
    except aiohttp.ClientConnectorError:
        raise NotSentError("no connection") from None
    except aiohttp.ClientError:
        raise TransientError("lost connection") from None
