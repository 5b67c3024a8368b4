"""The world as X's API v2."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import Any

import msgspec
from aiohttp import web

from geoloc.simulator import x_format
from geoloc.simulator.records import Post
from geoloc.simulator.service import RefusalError, Service, answer, number
from geoloc.simulator.x_format import Json
from geoloc.terms import Terms

_PROBLEMS = "https://api.x.com/2/problems/"
_QUERY_CHARACTERS = 512
_NEW_NAMES = {
    b'"referenced_tweets":': b'"referenced_posts":',
    b'"edit_history_tweet_ids":': b'"edit_history_post_ids":',
    b'"retweet_count":': b'"repost_count":',
    b'"tweet_count":': b'"post_count":',
}


class XApi:
    prefix = "/2/"

    def __init__(self, service: Service) -> None:
        self._service = service
        self._rule_ids = count(1_900_000_000_000_000_001)
        self._streamed = 0

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/2/users", self._users),
            web.get("/2/users/{id}/{side:tweets|following|followers}", self._list),
            web.get("/2/tweets/search/recent", self._search),
            web.get("/2/tweets/search/stream/rules", self._rules),
            web.post("/2/tweets/search/stream/rules", self._change_rules),
            web.get("/2/tweets/{kind:search|sample}/stream", self._stream),
        ]

    def buckets(self, request: web.Request) -> list[str]:
        return [request.path.rpartition("/")[2]]

    def needs_token(self, request: web.Request) -> bool:
        return True

    def limit_headers(self, limit: int, remaining: int, reset: int) -> dict[str, str]:
        names = ("x-rate-limit-limit", "x-rate-limit-remaining", "x-rate-limit-reset")
        return dict(zip(names, map(str, (limit, remaining, reset)), strict=True))

    def error(self, status: int, message: str) -> Json:
        kind = {400: _PROBLEMS + "invalid-request"}.get(status, "about:blank")
        return {"title": message, "detail": message, "type": kind, "status": status}

    def _post(self, post: Post) -> Json:
        body = x_format.tweet(post)
        if self._service.conditions.new_vocabulary:
            body["entities"] = {"mentions": None} | body.get("entities", {})
            if "geo" in body:
                body["geo"] = {"coordinates": None} | body["geo"]
            if post.kind == "plain" and post.likes % 4 == 0:
                body["note_post"] = {"text": body["text"], "entities": None}
        return body

    def _bill(self, body: Json, kind: str) -> Json:
        data, billed = body.get("data", []), self._service.traffic.billed
        billed[kind] += len(data) if isinstance(data, list) else 1
        billed["users"] += len(body.get("includes", {}).get("users", []))
        return body

    def _billed_answer(self, body: Json, kind: str) -> web.Response:
        text = msgspec.json.encode(self._bill(body, kind))
        if self._service.conditions.new_vocabulary:
            for old, new in _NEW_NAMES.items():
                text = text.replace(old, new)
        return answer(msgspec.Raw(text))

    def _unavailable(self, name: str, parameter: str, private: bool) -> Json | None:
        """Why this account, or if `private` its posts and lists, cannot be shown."""
        user = self._service.find(name)
        if user is None:
            title, kind, detail = "Not Found Error", "resource-not-found", "Could not find user with id"
        elif self._service.suspended(user) and self._service.conditions.new_vocabulary:
            problem = {"title": "Forbidden", "type": _PROBLEMS + "resource-unavailable"}
            detail = f"User has been suspended: [{name}]."
            return problem | {"detail": detail, "resource_type": "user", "resource_id": name}
        elif self._service.suspended(user):
            title, kind, detail = "Forbidden", "resource-not-found", "User has been suspended"
        elif private and self._service.world.protected[user]:
            title, kind = "Authorization Error", "not-authorized-for-resource"
            detail = "Sorry, you are not authorized to see the user with id"
        else:
            return None
        about = {"resource_type": "user", "resource_id": name, "parameter": parameter, "value": name}
        return {"title": title, "type": _PROBLEMS + kind, "detail": f"{detail}: [{name}].", **about}

    async def _users(self, request: web.Request) -> web.Response:
        names = request.query.get("ids", "").split(",")
        if len(names) > 100 or not all(map(str.isdecimal, names)):
            raise RefusalError("ids must be 1 to 100 numbers")
        users = [user for user in map(self._service.active, names) if user is not None]
        body = {
            "data": [x_format.user(account) for account in self._service.accounts(users)],
            "errors": [error for name in names if (error := self._unavailable(name, "ids", False))],
        }
        return self._billed_answer({key: part for key, part in body.items() if part}, "users")

    async def _list(self, request: web.Request) -> web.Response:
        name, side = request.match_info["id"], request.match_info["side"]
        size = number(request, "max_results", *((10, 5, 100) if side == "tweets" else (100, 1, 1000)))
        start, user = number(request, "pagination_token", 0), self._service.active(name)
        if (error := self._unavailable(name, "id", True)) or user is None:
            return answer({"errors": [error]})
        if side == "tweets":
            return self._posts_page(request, *self._service.timeline(user, start, size))
        accounts, next_start = self._service.contacts(user, side, start, size)
        return self._billed_answer(_page(list(map(x_format.user, accounts)), next_start), "users")

    def _posts_page(self, request: web.Request, posts: list[Post], next_start: int | None) -> web.Response:
        body = _page(list(map(self._post, posts)), next_start) | _expansions(request, posts)
        return self._billed_answer(body, "posts")

    async def _search(self, request: web.Request) -> web.Response:
        query = request.query.get("query", "")
        if not 1 <= len(query) <= _QUERY_CHARACTERS:
            raise RefusalError(f"query must have 1 to {_QUERY_CHARACTERS} characters")
        start, size = number(request, "next_token", 0), number(request, "max_results", 10, 10, 100)
        return self._posts_page(request, *self._service.search(_matcher(query), start, size))

    async def _rules(self, request: web.Request) -> web.Response:
        return _rule_list(self._service.traffic.rules)

    async def _change_rules(self, request: web.Request) -> web.Response:
        change, rules = await request.json(), self._service.traffic.rules
        if any(rule["value"].strip() == "has:geo" for rule in change.get("add", [])):
            problem = {"title": "UnprocessableEntity", "type": _PROBLEMS + "invalid-rules"}
            details = ["Rules must contain at least one standalone operator."]
            return _rule_list([], errors=[problem | {"value": "has:geo", "details": details}])
        added = [{**rule, "id": str(next(self._rule_ids))} for rule in change.get("add", [])]
        deleted = change.get("delete", {}).get("ids", [])
        rules[:] = [rule for rule in rules if rule["id"] not in deleted] + added
        return _rule_list(added)

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        """Like X, it never replays what was missed."""
        filtered, rules = request.match_info["kind"] == "search", self._service.traffic.rules
        if filtered and not rules:
            raise RefusalError("You must define rules prior to connecting to a stream.", 409)

        def matching(post: Post) -> list[dict[str, str]]:
            hits = [rule for rule in rules if _matcher(rule["value"])(post)]
            return [{key: text for key, text in rule.items() if key != "value"} for rule in hits]

        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(request)
        posts = self._service.stream(
            request, self._streamed, lambda post: not filtered or bool(matching(post))
        )
        async for event in posts:
            line = b""
            if event:
                self._streamed, post = event[0] + 1, event[1]
                body = {"data": self._post(post), **_expansions(request, [post])}
                if filtered:
                    body["matching_rules"] = matching(post)
                line = msgspec.json.encode(self._bill(body, "posts"))
            await response.write(line + b"\r\n")
        return response


@lru_cache
def _matcher(rule: str) -> Callable[[Post], bool]:
    """Of a rule, only a first group of keywords, `has:geo` and `-is:retweet` are understood."""
    group = re.match(r"\((.*?)\)", rule)
    terms = group and Terms(keyword.strip('"') for keyword in group[1].split(" OR "))
    return lambda post: (
        (not terms or terms.matches(post.words))
        and (post.place is not None or "has:geo" not in rule)
        and (post.kind != "repost" or "-is:retweet" not in rule)
    )


def _rule_list(rules: list[dict[str, str]], **more: object) -> web.Response:
    return answer({"meta": {"sent": "2026-01-01T00:00:00.000Z"}, **more} | ({"data": rules} if rules else {}))


def _page(data: list[Json], next_start: int | None) -> Json:
    meta: dict[str, Any] = {"result_count": len(data)}
    if next_start is not None:
        meta["next_token"] = f"{next_start:016}"
    return {"data": data, "meta": meta} if data else {"meta": meta}


def _expansions(request: web.Request, posts: list[Post]) -> Json:
    asked = request.query.get("expansions", "").split(",")
    parts = x_format.includes(posts, references=False)
    wanted = {"users": "author_id" in asked, "places": "geo.place_id" in asked}
    parts = {name: part for name, part in parts.items() if part and wanted[name]}
    return {"includes": parts} if parts else {}
