"""The world as one Mastodon server."""

from datetime import UTC, datetime
from html import escape

import msgspec
import numpy as np
from aiohttp import web

from geoloc.simulator import records
from geoloc.simulator.records import Account, Post
from geoloc.simulator.service import BadParameterError, Service, answer, number
from geoloc.simulator.x_format import Json

_SITE = "https://social.example"
_HIDES_LISTS_EVERY, _UNLISTED_EVERY = 23, 19


def _name(account: Account) -> Json:
    return {
        "id": account.id,
        "username": account.handle,
        "acct": account.handle,
        "url": f"{_SITE}/@{account.handle}",
    }


def _hides_lists(account: Account) -> bool:
    return int(account.id) % _HIDES_LISTS_EVERY == 0


def _account(account: Account) -> Json:
    refusal = int(account.id) % 3 if account.opted_out else None
    nobot = f' <a href="{_SITE}/tags/nobot" class="mention hashtag" rel="tag">#<span>nobot</span></a>'
    place = {"name": "Location", "value": escape(account.location), "verified_at": None}
    return _name(account) | {
        "uri": f"{_SITE}/users/{account.handle}",
        "display_name": account.name,
        "locked": account.protected,
        "bot": False,
        "group": False,
        "noindex": refusal == 0,
        "discoverable": refusal != 1,
        "indexable": True,
        "hide_collections": _hides_lists(account),
        "created_at": account.created_at,
        "note": f"<p>{account.bio}{nobot if refusal == 2 else ''}</p>",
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
    links = "".join(
        f'<span class="h-card"><a href="{name["url"]}" class="u-url mention">'
        f"@<span>{name['acct']}</span></a></span> "
        for name in mentions
    )
    return {
        "id": post.id,
        "uri": f"{_SITE}/users/{post.author.handle}/statuses/{post.id}",
        "url": f"{_SITE}/@{post.author.handle}/{post.id}",
        "created_at": post.created_at,
        "edited_at": None,
        "in_reply_to_id": parent.id if parent else None,
        "in_reply_to_account_id": parent.author.id if parent else None,
        "visibility": "public" if _is_public(post) else "unlisted",
        "sensitive": False,
        "spoiler_text": "",
        "language": "en",
        "content": "" if boosted else f"<p>{links}{post.words}</p>",
        "reblog": _status(boosted) if boosted else None,
        "account": _account(post.author),
        "mentions": mentions,
        "replies_count": post.likes // 8,
        "reblogs_count": post.likes // 4,
        "favourites_count": post.likes,
        **{name: [] for name in ("media_attachments", "tags", "emojis")},
        "card": None,
        "poll": None,
    }


def _is_public(post: Post) -> bool:
    return int(post.id) % _UNLISTED_EVERY != 0


def _is_listed(post: Post) -> bool:
    return _is_public(post) and post.kind != "repost"


def _page(request: web.Request, items: list[Json], following: int | None) -> web.Response:
    response = answer(items)
    if following is not None:
        response.headers["Link"] = f'<{request.url.update_query(max_id=following)}>; rel="next"'
    return response


class MastodonApi:
    prefix = "/api/"

    def __init__(self, service: Service) -> None:
        self._service = service
        self._streamed = 0

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/v2/instance", self._instance),
            web.get("/api/v1/accounts", self._accounts),
            web.get("/api/v1/accounts/lookup", self._lookup),
            web.get("/api/v1/accounts/{id}/{side:statuses|following|followers}", self._list),
            web.get("/api/v1/timelines/public", self._timeline),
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

    def _not_found(self) -> web.Response:
        return answer(self.error(404, "Record not found"), 404)

    async def _instance(self, request: web.Request) -> web.Response:
        return answer(
            {"domain": "social.example", "configuration": {"urls": {"streaming": f"ws://{request.host}"}}}
        )

    async def _accounts(self, request: web.Request) -> web.Response:
        names = request.query.getall("id[]", [])
        if len(names) > 40:
            raise BadParameterError("Too many ids")
        users = [user for user in map(self._service.find, names) if user is not None]
        return answer(
            [
                _account(account) | ({"suspended": True} if self._service.suspended(user) else {})
                for user, account in zip(users, self._service.accounts(users), strict=True)
            ]
        )

    async def _lookup(self, request: web.Request) -> web.Response:
        user = self._service.active(request.query.get("acct", "").removesuffix("@social.example"))
        return self._not_found() if user is None else answer(_account(self._service.accounts([user])[0]))

    async def _list(self, request: web.Request) -> web.Response:
        side, start = request.match_info["side"], number(request, "max_id", 0)
        if (user := self._service.active(request.match_info["id"])) is None:
            return self._not_found()
        if side == "statuses":
            posts, following = self._service.timeline(user, start, min(40, number(request, "limit", 20, 1)))
            return _page(request, list(map(_status, posts)), following)
        if _hides_lists(self._service.accounts([user])[0]):
            return answer([])
        accounts, following = self._service.contacts(
            user, side, start, min(80, number(request, "limit", 40, 1))
        )
        return _page(request, list(map(_account, accounts)), following)

    async def _timeline(self, request: web.Request) -> web.Response:
        """Time passes as it is read: each answer holds the posts that follow `min_id`."""
        world = self._service.world
        start = max(0, records.number_of(number(request, "min_id", 0)) + 1)
        size = min(40, number(request, "limit", 20, 1))
        posts = records.posts(world, np.arange(start, min(start + 2 * size, world.plan.post_count)))
        return answer([_status(post) for post in posts if _is_listed(post)][:size][::-1])

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        async for event in self._service.firehose(request, self._streamed, _is_listed):
            if event is None:
                await response.write(b":thump\n")
            else:
                self._streamed = event[0] + 1
                await response.write(b"event: update\ndata: %b\n\n" % msgspec.json.encode(_status(event[1])))
        return response
