"""The world as one Mastodon server."""

from collections.abc import Callable
from datetime import UTC, datetime
from html import escape

import msgspec
import numpy as np
from aiohttp import web

from geoloc.simulator import records
from geoloc.simulator.language import TOPIC
from geoloc.simulator.records import Account, Post
from geoloc.simulator.service import RefusalError, Service, answer, number
from geoloc.simulator.x_format import Json
from geoloc.terms import Terms

_HOST, _OTHER_HOST = "social.example", "elsewhere.example"
_SITE = f"https://{_HOST}"
_HIDES_LISTS_EVERY, _UNLISTED_EVERY, _REMOTE_EVERY, _TAGS_EVERY = 23, 19, 5, 2


def _is_remote(account: Account) -> bool:
    return int(account.id) % _REMOTE_EVERY == 0


def _site(account: Account) -> str:
    return f"https://{_OTHER_HOST}" if _is_remote(account) else _SITE


def uri(account: Account) -> str:
    return f"{_site(account)}/users/{account.handle}"


def _name(account: Account) -> Json:
    return {
        "id": account.id,
        "username": account.handle,
        "acct": f"{account.handle}@{_OTHER_HOST}" if _is_remote(account) else account.handle,
        "url": f"{_site(account)}/@{account.handle}",
    }


def _hashtag(name: str) -> str:
    return f'<a href="{_SITE}/tags/{name}" class="mention hashtag" rel="tag">#<span>{name}</span></a>'


def _tags(post: Post) -> list[str]:
    """Some authors write the topic as a hashtag."""
    return [TOPIC] if int(post.author.id) % _TAGS_EVERY == 0 and TOPIC in post.words.split() else []


def _content(post: Post, mentions: list[Json]) -> str:
    links = "".join(
        f'<span class="h-card"><a href="{name["url"]}" class="u-url mention">'
        f"@<span>{name['username']}</span></a></span> "
        for name in mentions
    )
    tags = _tags(post)
    words = " ".join(_hashtag(word) if word in tags else word for word in post.words.split())
    if post.original and post.kind == "quote":
        link = f"{_site(post.original.author)}/@{post.original.author.handle}/{post.original.id}"
        return f'<p class="quote-inline">RE: <a href="{link}">{link}</a></p><p>{links}{words}</p>'
    return f"<p>{links}{words}</p>"


def _hides_lists(account: Account) -> bool:
    return int(account.id) % _HIDES_LISTS_EVERY == 0


def _account(account: Account) -> Json:
    refusal = ("noindex", "discoverable", "nobot")[int(account.id) % 3] if account.opted_out else None
    # A server knows noindex only of its own accounts.
    noindex = {} if _is_remote(account) else {"noindex": refusal == "noindex"}
    hidden = refusal == "discoverable" or (refusal == "noindex" and _is_remote(account))
    nobot = f" {_hashtag('nobot')}" if refusal == "nobot" else ""
    place = {"name": "Location", "value": escape(account.location), "verified_at": None}
    return _name(account) | {
        "uri": uri(account),
        "display_name": account.name,
        "locked": account.protected,
        "bot": False,
        "group": False,
        **noindex,
        "discoverable": not hidden,
        "indexable": True,
        "hide_collections": _hides_lists(account),
        "created_at": account.created_at,
        "note": f"<p>{account.bio}{nobot}</p>",
        **dict.fromkeys(("avatar", "avatar_static"), f"{_SITE}/avatars/original/missing.png"),
        **dict.fromkeys(("header", "header_static"), f"{_SITE}/headers/original/missing.png"),
        "followers_count": account.followers,
        "following_count": account.following,
        "statuses_count": account.posts,
        "last_status_at": None,
        "emojis": [],
        "fields": [place] if account.location else [],
    }


def _status(post: Post) -> Json:
    boosted = post.original if post.kind == "repost" else None
    parent = post.original if post.kind == "reply" else None
    mentions = [_name(post.contact)] if post.contact and not boosted else []
    quoted = post.original if post.kind == "quote" else None
    return {
        "id": post.id,
        "uri": f"{uri(post.author)}/statuses/{post.id}",
        "url": f"{_site(post.author)}/@{post.author.handle}/{post.id}",
        "created_at": post.created_at,
        "edited_at": None,
        "in_reply_to_id": parent.id if parent else None,
        "in_reply_to_account_id": parent.author.id if parent else None,
        "visibility": "public" if _is_public(post) else "unlisted",
        "sensitive": False,
        "spoiler_text": "",
        "language": "en",
        "content": "" if boosted else _content(post, mentions),
        "reblog": _status(boosted) if boosted else None,
        "quote": {"state": "accepted", "quoted_status": _status(quoted)} if quoted else None,
        "account": _account(post.author),
        "mentions": mentions,
        "replies_count": post.likes // 8,
        "reblogs_count": post.likes // 4,
        "favourites_count": post.likes,
        "tags": [{"name": name, "url": f"{_SITE}/tags/{name}"} for name in _tags(post)],
        "media_attachments": [],
        "emojis": [],
        "card": None,
        "poll": None,
    }


def _is_public(post: Post) -> bool:
    return int(post.id) % _UNLISTED_EVERY != 0


def _is_listed(post: Post) -> bool:
    return _is_public(post) and post.kind != "repost"


def _page_size(request: web.Request) -> int:
    """Of a page of statuses."""
    return min(40, number(request, "limit", 20, 1))


def _page(request: web.Request, items: list[Json], next_start: int | None) -> web.Response:
    response = answer(items)
    if next_start is not None:
        response.headers["Link"] = f'<{request.url.update_query(max_id=next_start)}>; rel="next"'
    return response


class MastodonApi:
    prefix = "/api/"

    def __init__(self, service: Service) -> None:
        self._service = service
        self._streamed = 0
        self._access = {"local": service.conditions.local_feeds, "remote": service.conditions.remote_feeds}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/v2/instance", self._instance),
            web.get("/api/v1/accounts", self._accounts),
            web.get("/api/v1/accounts/lookup", self._lookup),
            web.get("/api/v1/accounts/{id}/{side:statuses|following|followers}", self._list),
            web.get("/api/v1/timelines/public", self._timeline),
            web.get("/api/v1/timelines/tag/{tag}", self._tag_timeline),
            web.get("/api/v2/search", self._search),
            web.get("/api/v1/streaming/public", self._stream),
        ]

    def buckets(self, request: web.Request) -> list[str]:
        if self.needs_token(request):
            return ["streaming"]
        return ["mastodon", "paging"] if request.query.keys() & {"max_id", "min_id"} else ["mastodon"]

    def needs_token(self, request: web.Request) -> bool:
        return "/streaming/" in request.path

    def limit_headers(self, limit: int, remaining: int, reset: int) -> dict[str, str]:
        return {
            "x-ratelimit-limit": str(limit),
            "x-ratelimit-remaining": str(remaining),
            "x-ratelimit-reset": f"{datetime.fromtimestamp(reset, UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
        }

    def error(self, status: int, message: str) -> Json:
        return {"error": message}

    def _user(self, name: str) -> int:
        if (user := self._service.active(name)) is None:
            raise RefusalError("Record not found", 404)
        return user

    async def _instance(self, request: web.Request) -> web.Response:
        configuration = {
            "urls": {"streaming": f"ws://{request.host}"},
            "timelines_access": dict.fromkeys(("live_feeds", "hashtag_feeds"), self._access),
        }
        return answer({"domain": _HOST, "configuration": configuration})

    async def _accounts(self, request: web.Request) -> web.Response:
        names = request.query.getall("id[]", [])
        if len(names) > 40:
            raise RefusalError("Too many ids")
        users = [user for user in map(self._service.find, names) if user is not None]
        return answer(
            [
                _account(account) | ({"suspended": True} if self._service.suspended(user) else {})
                for user, account in zip(users, self._service.accounts(users), strict=True)
            ]
        )

    async def _lookup(self, request: web.Request) -> web.Response:
        user = self._user(request.query.get("acct", "").partition("@")[0])
        return answer(_account(self._service.accounts([user])[0]))

    async def _list(self, request: web.Request) -> web.Response:
        side, start = request.match_info["side"], number(request, "max_id", 0)
        user = self._user(request.match_info["id"])
        if side == "statuses":
            posts, next_start = self._service.timeline(user, start, _page_size(request))
            return _page(request, list(map(_status, posts)), next_start)
        if _hides_lists(self._service.accounts([user])[0]):
            return answer([])
        size = min(80, number(request, "limit", 40, 1))
        accounts, next_start = self._service.contacts(user, side, start, size)
        return _page(request, list(map(_account, accounts)), next_start)

    def _feed(self, request: web.Request) -> Callable[[Post], bool]:
        """Which posts a timeline shows to this request."""
        access = self._access
        parts = [part for part in access if request.query.get(part) == "true"] or list(access)
        if not self._service.authorised(request) and any(access[part] != "public" for part in parts):
            raise RefusalError("This method requires an authenticated user", 422)
        shown = {part == "remote" for part in parts if access[part] != "disabled"}
        return lambda post: _is_listed(post) and _is_remote(post.author) in shown

    async def _timeline(self, request: web.Request) -> web.Response:
        """Time passes as it is read: each answer holds the posts that follow `min_id`."""
        shown, world = self._feed(request), self._service.world
        start = max(0, records.number_of(number(request, "min_id", 0)) + 1)
        size = _page_size(request)
        posts = records.posts(world, np.arange(start, min(start + 2 * size, world.plan.post_count)))
        return answer([_status(post) for post in posts if shown(post)][:size][::-1])

    async def _tag_timeline(self, request: web.Request) -> web.Response:
        shown, tag, size = self._feed(request), request.match_info["tag"], _page_size(request)
        posts, next_start = self._service.search(
            lambda post: shown(post) and tag in _tags(post), number(request, "max_id", 0), size
        )
        return _page(request, list(map(_status, posts)), next_start)

    async def _search(self, request: web.Request) -> web.Response:
        """It finds posts only for a user who is signed in."""
        posts: list[Post] = []
        if (words := request.query.get("q", "").strip('" *')) and self._service.authorised(request):
            terms, size = Terms([words]), _page_size(request)
            start = number(request, "offset", 0)
            posts, _ = self._service.search(
                lambda post: _is_listed(post) and terms.matches(post.words), start, size
            )
        return answer({"accounts": [], "hashtags": [], "statuses": list(map(_status, posts))})

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        async for event in self._service.stream(request, self._streamed, self._feed(request)):
            if event is None:
                await response.write(b":thump\n")
            else:
                self._streamed = event[0] + 1
                await response.write(b"event: update\ndata: %b\n\n" % msgspec.json.encode(_status(event[1])))
        return response
