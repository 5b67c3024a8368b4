"""The world as Bluesky's public AppView and Jetstream."""

from base64 import b32decode, b32encode
from hashlib import sha256

import msgspec
from aiohttp import web

from geoloc.simulator.records import START_SECONDS, Account, Post
from geoloc.simulator.service import RefusalError, Service, answer, number
from geoloc.simulator.x_format import Json
from geoloc.terms import Terms

_POST = "app.bsky.feed.post"
_SORTABLE_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"
_FIRST_MICROSECOND = START_SECONDS * 10**6


def did(numeric_id: str) -> str:
    return "did:plc:" + b32encode(numeric_id.rjust(15, "0").encode()).decode().lower()


def _key(post: Post) -> str:
    return "".join(_SORTABLE_DIGITS[int(post.id) >> shift & 31] for shift in range(60, -1, -5))


def _reference(post: Post, collection: str = _POST) -> Json:
    digest = b32encode(b"\x01\x71\x12\x20" + sha256(post.id.encode()).digest())
    return {
        "uri": f"at://{did(post.author.id)}/{collection}/{_key(post)}",
        "cid": "b" + digest.decode().lower().rstrip("="),
    }


def _basic(account: Account) -> Json:
    owner = did(account.id)
    label = {"src": owner, "uri": f"at://{owner}/app.bsky.actor.profile/self", "val": "!no-unauthenticated"}
    return {
        "did": owner,
        "handle": f"{account.handle}.test",
        "displayName": account.name,
        "labels": [label | {"cts": account.created_at}] if account.opted_out else [],
        "createdAt": account.created_at,
    }


def _profile(account: Account) -> Json:
    place = f"\n📍 {account.location.removeprefix('📍 ')}" if account.location else ""
    return _basic(account) | {"description": account.bio + place, "indexedAt": account.created_at}


def _detailed(account: Account) -> Json:
    follows = {"followersCount": account.followers, "followsCount": account.following}
    return _profile(account) | follows | {"postsCount": account.posts}


def _record(post: Post) -> Json:
    record: Json = {"$type": _POST, "text": post.words, "langs": ["en"], "createdAt": post.created_at}
    if post.contact and post.kind == "mention":
        record["text"] += f" @{post.contact.handle}.test"
        span = {"byteStart": len(post.words) + 1, "byteEnd": len(record["text"])}
        mention = {"$type": "app.bsky.richtext.facet#mention", "did": did(post.contact.id)}
        record["facets"] = [{"index": span, "features": [mention]}]
    elif post.original and post.kind == "reply":
        record["reply"] = dict.fromkeys(("root", "parent"), _reference(post.original))
    elif post.original:
        record["embed"] = {"$type": "app.bsky.embed.record", "record": _reference(post.original)}
    return record


def _view(post: Post) -> Json:
    return _reference(post) | {
        "author": _basic(post.author),
        "record": _record(post),
        "likeCount": post.likes,
        "indexedAt": post.created_at,
        "labels": [],
    }


def _feed_item(post: Post) -> Json:
    if post.original and post.kind == "repost":
        reason = {"$type": "app.bsky.feed.defs#reasonRepost", "by": _basic(post.author)}
        reason |= _reference(post, "app.bsky.feed.repost") | {"indexedAt": post.created_at}
        return {"post": _view(post.original), "reason": reason}
    if post.original and post.kind == "reply":
        parent = _view(post.original) | {"$type": "app.bsky.feed.defs#postView"}
        return {"post": _view(post), "reply": {"root": parent, "parent": parent}}
    return {"post": _view(post)}


def jetstream_event(position: int, post: Post) -> str:
    """Its time is the post's number, so that a cursor names a post."""
    commit = {"rev": _key(post), "operation": "create", "collection": _POST, "rkey": _key(post)}
    content = {"cid": _reference(post)["cid"], "record": _record(post)}
    body = {"did": did(post.author.id), "time_us": _FIRST_MICROSECOND + position, "kind": "commit"}
    return msgspec.json.encode(body | {"commit": commit | content}).decode()


def _cursor(next_start: int | None) -> Json:
    return {} if next_start is None else {"cursor": str(next_start)}


class BlueskyApi:
    prefix = "/"

    def __init__(self, service: Service) -> None:
        self._service = service

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/xrpc/app.bsky.actor.getProfiles", self._profiles),
            web.get("/xrpc/app.bsky.feed.getAuthorFeed", self._feed),
            web.get("/xrpc/app.bsky.graph.get{side:Follows|Followers}", self._contacts),
            web.get("/xrpc/app.bsky.feed.searchPosts", self._search),
            web.get("/subscribe", self._jetstream),
        ]

    def buckets(self, request: web.Request) -> list[str]:
        return ["jetstream" if request.path == "/subscribe" else "bluesky"]

    def needs_token(self, request: web.Request) -> bool:
        return False

    def limit_headers(self, limit: int, remaining: int, reset: int) -> dict[str, str]:
        return {
            "ratelimit-limit": str(limit),
            "ratelimit-remaining": str(remaining),
            "ratelimit-reset": str(reset),
            "ratelimit-policy": f"{limit};w={self._service.conditions.window_seconds}",
        }

    def error(self, status: int, message: str) -> Json:
        name = {400: "InvalidRequest", 429: "RateLimitExceeded"}.get(status, "InternalServerError")
        return {"error": name, "message": message}

    def _user(self, actor: str) -> int | None:
        if not actor.startswith("did:plc:"):
            return self._service.active(actor.removesuffix(".test"))
        try:
            return self._service.active(b32decode(actor.removeprefix("did:plc:"), casefold=True).decode())
        except ValueError:
            return None

    async def _profiles(self, request: web.Request) -> web.Response:
        actors = request.query.getall("actors", [])
        if not 1 <= len(actors) <= 25:
            raise RefusalError("actors must have 1 to 25 elements")
        users = [user for user in map(self._user, actors) if user is not None]
        return answer({"profiles": list(map(_detailed, self._service.accounts(users)))})

    async def _feed(self, request: web.Request) -> web.Response:
        if (user := self._user(request.query.get("actor", ""))) is None:
            raise RefusalError("Profile not found")
        start, size = number(request, "cursor", 0), number(request, "limit", 50, 1, 100)
        posts, next_start = self._service.timeline(user, start, size)
        return answer({"feed": list(map(_feed_item, posts)), **_cursor(next_start)})

    async def _search(self, request: web.Request) -> web.Response:
        if not self._service.authorised(request):
            return web.Response(
                status=403, text="<html><h1>403 Forbidden</h1></html>", content_type="text/html"
            )
        if not (words := request.query.get("q", "").strip('" *')):
            raise RefusalError("q is required")
        start, size = number(request, "cursor", 0), number(request, "limit", 25, 1, 100)
        # Real search finds other forms of a word too.
        terms = Terms([f"{words}*"])
        posts, next_start = self._service.search(
            lambda post: post.kind != "repost" and terms.matches(post.words), start, size
        )
        return answer({"posts": list(map(_view, posts)), **_cursor(next_start)})

    async def _contacts(self, request: web.Request) -> web.Response:
        actor, side = request.query.get("actor", ""), request.match_info["side"].lower()
        if (user := self._user(actor)) is None:
            raise RefusalError(f"Actor not found: {actor}")
        start, size = number(request, "cursor", 0), number(request, "limit", 50, 1, 100)
        accounts, next_start = self._service.contacts(user, side, start, size)
        subject = _profile(self._service.accounts([user])[0])
        return answer({"subject": subject, side: list(map(_profile, accounts)), **_cursor(next_start)})

    async def _jetstream(self, request: web.Request) -> web.StreamResponse:
        start = max(0, number(request, "cursor", 0) - _FIRST_MICROSECOND)
        socket = web.WebSocketResponse(timeout=0.1)
        await socket.prepare(request)
        async for event in self._service.stream(request, start, lambda post: post.kind != "repost"):
            if event is None:
                await socket.ping()
                continue
            await socket.send_str(jetstream_event(*event))
        return socket
