"""One Mastodon server."""

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import Any, ClassVar, Literal

from msgspec import Struct, field
from yarl import URL

from geoloc.crawler.http.network import shares_token
from geoloc.crawler.http.transport import EarlyReplyError, Events, Request, Transport
from geoloc.crawler.platforms.base import Adapter, Call, Event, Listed, Page, Search, expect
from geoloc.crawler.reply import Reply
from geoloc.crawler.state.frontier import Profile
from geoloc.errors import ServiceError, UsageError
from geoloc.records import mastodon
from geoloc.records.decoding import decode

log = logging.getLogger(__name__)

_POLL_SECONDS = 5
_RESTRICTED = (401, 403, 404, 422)
"""A feed that is only for users who are signed in answers 422."""
_NOT_PUBLIC = re.compile(rb'"visibility"\s*+:\s*+(?!"public")')
Query = dict[str, Any]


class _Access(Struct):
    """Who may read the feed of the server's own accounts, and that of others: "disabled" is nobody."""

    local: str | None = None
    remote: str | None = None


class _Feeds(Struct):
    live_feeds: _Access = field(default_factory=_Access)
    hashtag_feeds: _Access = field(default_factory=_Access)


class _Configuration(Struct):
    urls: dict[str, Any] = {}
    timelines_access: _Feeds = field(default_factory=_Feeds)


class _Instance(Struct):
    configuration: _Configuration = field(default_factory=_Configuration)


class Mastodon(Adapter):
    title = "The Mastodon server"
    seed_form = "an id on that server, a user@host address or a URI with the user's name in it"
    token_variable = "MASTODON_TOKEN"
    default_pages = 5
    page_sizes: ClassVar = {
        **dict.fromkeys(("posts", "profiles", "search"), 40),
        **dict.fromkeys(("following", "followers"), 80),
        "handles": 1,
    }
    workers = 2
    polite_seconds: ClassVar = {"api": 1, "paging": 3}

    _stream: URL | None = None
    _live_access = _Access()
    _tag_part: Query | None = None

    def live_url(self) -> str:
        if not self.settings.server:
            raise UsageError("A Mastodon crawl needs --server, the host of the server to ask.")
        return self.settings.server

    def read_seed(self, text: str) -> tuple[Literal["id", "handle"], str] | None:
        if own := re.fullmatch(rf"(?:https?://{re.escape(self.base.authority)}/ap/users/)?([0-9]+)", text):
            return "id", own[1]
        if address := re.fullmatch(r"https?://([\w.:-]+)/(?:@|users/)([\w.-]+)(?:@([\w.-]+))?/?", text):
            text = f"{address[2]}@{address[3] or address[1]}"
        text = text.lower().removeprefix("@").removesuffix(f"@{self.base.authority}")
        return ("handle", text) if re.fullmatch(r"[\w.-]+(@[\w.:-]+)?", text) else None

    def _request(self, path: str, query: Query, may_refuse: tuple[int, ...] = ()) -> Request:
        url = self.base / "api" / path % {name: value for name, value in query.items() if value is not None}
        # Requests with a cursor have a tighter limit of their own, besides the general one.
        buckets = ("paging", "api") if url.query.keys() & {"max_id", "min_id"} else ("api",)
        return Request.get(url, *buckets)._replace(may_refuse=may_refuse)

    def list_request(self, subject: Listed, account: str, size: int, cursor: str | None) -> Request:
        path = f"v1/accounts/{account}/{'statuses' if subject == 'posts' else subject}"
        return self._request(path, {"limit": size, "max_id": cursor})

    def lookup_request(self, accounts: Sequence[str]) -> Request:
        return self._request("v1/accounts", {"id[]": list(accounts)})

    def handles_request(self, handles: Sequence[str]) -> Request:
        return self._request("v1/accounts/lookup", {"acct": handles[0]})

    def says_absent(self, reply: Reply) -> bool:
        return reply.status in (404, 410) and "/accounts/" in reply.url.path and reply.is_json

    def publishable(self, reply: Reply) -> Reply:
        """A server also shows unlisted posts, and with a token those that its owner may see as a follower."""
        return reply.with_data(_public_part(reply.data)) if _NOT_PUBLIC.search(reply.body) else reply

    def read_list(self, subject: Listed, account: str, reply: Reply) -> Page:
        if reply.status >= 300:
            return Page(hidden=True)
        cursor = _next_cursor(reply)
        if subject != "posts":
            profiles = _profiles(decode(reply.body, list[mastodon.Account]))
            # A hidden list looks just like an empty one.
            hidden = not profiles and "max_id" not in reply.url.query
            return Page(profiles, [profile.id for profile in profiles], cursor=cursor, hidden=hidden)
        statuses = list(filter(mastodon.is_public, decode(reply.body, list[mastodon.Status])))
        shared = [status.reblog for status in statuses if status.reblog]
        members = [str(other.id) for status in statuses for other in mastodon.addressed(status) if other.id]
        authors = _profiles([one.account for one in statuses + shared])
        return Page(authors, members, posts=len(statuses), cursor=cursor)

    def read_lookup(self, reply: Reply) -> Page:
        if reply.status >= 300:
            return Page()
        if handle := reply.url.query.get("acct"):
            profiles = _profiles([decode(reply.body, mastodon.Account)])
            return Page(profiles, handles={handle: profiles[0].id} if profiles else {})
        return Page(_profiles(decode(reply.body, list[mastodon.Account])))

    async def _configuration(self, call: Call) -> _Configuration:
        return expect(await call(self._request("v2/instance", {})), _Instance).configuration

    async def _open_part(self, call: Call, path: str, access: _Access) -> Query | None:
        """The query for the largest part of a feed that can be read, if any: all, local or remote."""
        local, remote = access.local == "disabled", access.remote == "disabled"
        for name, disabled in ((None, local and remote), ("local", local), ("remote", remote)):
            part = {name: "true"} if name else {}
            reply = await call(self._request(path, {"limit": 1, **part}, _RESTRICTED))
            # A disabled feed is an empty list, except to the server's staff.
            if reply.status == 200 and (reply.data or not disabled):
                if name or local or remote:
                    read = name or ("remote" if local else "local")
                    log.warning(f"{self.base.host} shows only {read} accounts' posts in /api/{path}.")
                return part
        return None

    def _tags(self) -> list[str]:
        """A term of one word is also a hashtag."""
        words = (term.removesuffix("*").removeprefix("#").lower() for term in self.settings.terms)
        return list(dict.fromkeys(word for word in words if not re.search(r"[\s!-/:-@[-^`{-~]", word)))

    async def prepare_searches(self, call: Call) -> None:
        if tags := self._tags():
            access = (await self._configuration(call)).timelines_access.hashtag_feeds
            self._tag_part = await self._open_part(call, f"v1/timelines/tag/{tags[0]}", access)
            if self._tag_part is None:
                log.warning(f"{self.base.host} does not show hashtags' timelines. {self._advice('statuses')}")

    def _advice(self, scope: str) -> str:
        return f"A user token with the scope read:{scope} in {self.token_variable} may help."

    def searches(self) -> list[Search]:
        tags = [Search(f"tag {tag}", partial(self._tag_request, tag)) for tag in self._tags()]
        return tags + [
            Search(term, partial(self._search_request, term), self._advice("search"), refuses_silently=True)
            for term in self.settings.terms
        ]

    def _tag_request(self, tag: str, size: int, cursor: str | None) -> Request:
        query = {"limit": size, "max_id": cursor, **(self._tag_part or {})}
        return self._request(f"v1/timelines/tag/{tag}", query, _RESTRICTED)

    def _search_request(self, term: str, size: int, cursor: str | None) -> Request:
        """It finds posts only for a user who is signed in, and only those whose authors allow it."""
        words = term.removesuffix("*").replace('"', " ")
        query = {"q": f'"{words}"', "type": "statuses", "limit": size, "offset": cursor}
        return self._request("v2/search", query, _RESTRICTED)

    def read_search(self, reply: Reply) -> Page:
        if reply.status >= 300:
            return Page()
        cursor, entries = _next_cursor(reply), reply.data
        if isinstance(entries, dict):
            entries = entries.get("statuses") or []
            if isinstance(entries, list) and entries:
                cursor = str(int(reply.url.query.get("offset", 0)) + int(reply.url.query["limit"]))
        statuses = decode(reply.with_data(entries).body, list[mastodon.Status])
        found = {status.uri: status.account for status in statuses if self._is_wanted(status)}
        profiles = _profiles(list(found.values()))
        page = Page(profiles, [profile.id for profile in profiles], posts=len(found), cursor=cursor)
        if found:
            kept = [one for one in entries if isinstance(one, dict) and str(one.get("uri")) in found]
            page.matches = self.publishable(reply.with_data(kept))
        return page

    def _is_wanted(self, status: mastodon.Status) -> bool:
        return mastodon.is_public(status) and self.on_topic(mastodon.words(status))

    @asynccontextmanager
    async def streaming(self, transport: Transport, call: Call) -> AsyncIterator[None]:
        configuration = await self._configuration(call)
        self._live_access = access = configuration.timelines_access.live_feeds
        named = URL(str(configuration.urls.get("streaming") or self.base))
        host = named.with_scheme({"wss": "https", "ws": "http"}.get(named.scheme, named.scheme))
        if not (host.absolute and shares_token(self.base, host)):
            log.info(
                f"The stream is on {named.host}, which the token is not for: reading the public timeline."
            )
        elif not access.local == access.remote == "disabled":
            self._stream = host.origin() / "api/v1/streaming/public"
        yield

    async def events(self, transport: Transport, call: Call, cursor: str | None) -> Events:
        """The stream, or where that takes a token which we lack, the public timeline."""
        if self._stream:
            try:
                async with aclosing(_server_sent(transport.lines(self._stream))) as events:
                    async for event in events:
                        yield event
                return
            except EarlyReplyError as refusal:
                if refusal.reply.status not in _RESTRICTED:
                    raise
                log.info(
                    f"The stream needs a user token in {self.token_variable}: reading the public timeline."
                )
                self._stream = None
        path, size = "v1/timelines/public", self.page_sizes["posts"]
        if (part := await self._open_part(call, path, self._live_access)) is None:
            raise ServiceError(
                f"{self.base.host} has disabled its public timeline, or keeps it for its users. "
                f"{self._advice('statuses')} Otherwise use another server, --seeds, or --stream-minutes 0."
            )
        while True:
            reply = await call(self._request(path, {"limit": size, "min_id": cursor, **part}))
            statuses = expect(reply, list[dict[str, Any]])
            for status in reversed(statuses):
                cursor = status.get("id", cursor)
                yield reply.with_data({"event": "update", "payload": status})
            yield reply.with_body(b"")
            if len(statuses) < size // 2:
                await asyncio.sleep(_POLL_SECONDS)

    def read_event(self, event: Reply) -> Event:
        body = decode(event.body, mastodon.Event)
        if body.event not in ("update", "status.update"):
            return Event(keep=body.event == "delete")
        status = decode(bytes(body.payload), mastodon.Status)
        cursor = str(status.id) if body.event == "update" and status.id else None
        if not (self._is_wanted(status) and (profiles := _profiles([status.account]))):
            return Event(keep=False, cursor=cursor)
        return Event(author=profiles[0].id, profile=profiles[0], cursor=cursor)


async def _server_sent(lines: Events) -> Events:
    """Server-sent events, each as one JSON object."""
    name = ""
    async with aclosing(lines):
        async for line in lines:
            kind, _, value = (part.strip() for part in line.body.decode(errors="replace").partition(":"))
            name = value if kind == "event" else name
            payload = json.dumps(value) if name == "delete" else value
            event = f'{{"event": {json.dumps(name)}, "payload": {payload}}}' if kind == "data" else ""
            yield line.with_body(event.encode())


def _next_cursor(reply: Reply) -> str | None:
    """Only the cursor is taken from the link. The rest of it, host included, is not ours to trust."""
    link = re.search(r'<[^>]*[?&]max_id=([\w-]+)[^>]*>\s*;\s*rel="?next', reply.headers.get("link", ""))
    return link[1] if link else None


def _public_part(value: Any) -> Any:
    """Any JSON without its statuses that are not public, however deep in boosts and quotes they are."""

    def is_private(part: Any) -> bool:
        return isinstance(part, dict) and (
            part.get("visibility", "public") != "public" or is_private(part.get("reblog"))
        )

    if isinstance(value, list):
        return [_public_part(item) for item in value if not is_private(item)]
    if isinstance(value, dict):
        return None if is_private(value) else {key: _public_part(part) for key, part in value.items()}
    return value


def _profiles(users: Sequence[mastodon.Account]) -> list[Profile]:
    """One for each account."""
    profiles = []
    for account, user in {str(user.id): user for user in users if user.id}.items():
        uri = mastodon.account_id(user)
        if reason := mastodon.opt_out(user):
            profiles.append(Profile.opted_out(account, uri, reason))
        else:
            barred = "suspended" if user.suspended else "protected" if user.locked else None
            profiles.append(Profile(account, uri, mastodon.location(user) or None, barred=barred))
    return profiles
