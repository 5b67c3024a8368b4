"""X's API v2."""

import re
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import ClassVar, Literal

from aiohttp import ClientMiddlewareType
from msgspec import Struct

from geoloc.crawler.http.transport import Events, Request, Transport
from geoloc.crawler.platforms.base import Adapter, Call, Event, Listed, Page, Search
from geoloc.crawler.platforms.x_client import addressing, through_tweepy
from geoloc.crawler.platforms.x_rules import RULE_TAG, rules_for, rules_set
from geoloc.crawler.reply import Reply, complaint
from geoloc.crawler.settings import Settings
from geoloc.crawler.state.budget import Price, from_usd
from geoloc.crawler.state.frontier import Profile
from geoloc.errors import ServiceError, TransientError
from geoloc.records import x
from geoloc.records.decoding import decode

_USER_FIELDS = {"user_fields": "created_at,description,location,protected,public_metrics"}
_PLACE_FIELDS = "country,country_code,full_name,geo,name,place_type"
_TWEET_FIELDS = "author_id,created_at,entities,geo,in_reply_to_user_id,lang,note_tweet,referenced_tweets"
_POST_FIELDS = {
    "tweet": {"tweet_fields": _TWEET_FIELDS, "expansions": "author_id,geo.place_id"},
    "post": {
        "tweet_fields": "created_at,entities,geo,lang,note_post",
        "expansions": "author_id,geo.place_id,in_reply_to_user_id,referenced_posts",
    },
}
# Streams speak the old vocabulary. An expanded author could triple the cost of each of their posts.
_STREAM_QUERY = {"tweet.fields": _TWEET_FIELDS, "expansions": "geo.place_id", "place.fields": _PLACE_FIELDS}
_ID = re.compile(r"[0-9]{1,19}")


class _Object(Struct, gc=False):
    pass


class _Billed(Struct):
    """What X charges for, whether or not it can be read."""

    data: list[_Object] | _Object | None = None
    includes: dict[str, list[_Object] | None] | None = None

    @property
    def entries(self) -> int:
        return len(self.data) if isinstance(self.data, list) else int(self.data is not None)

    def expanded(self, *kinds: str) -> int:
        return sum(len((self.includes or {}).get(kind) or ()) for kind in kinds)


class X(Adapter):
    title = "X"
    seed_form = "the numeric id of an X account"
    token_variable = "X_BEARER_TOKEN"
    billed = has_geotags = True
    has_opt_outs = default_leafs = False
    default_pages = 1
    page_sizes: ClassVar = {
        "posts": 100,
        "following": 1000,
        "followers": 1000,
        "profiles": 100,
        "search": 100,
    }
    least_page_size: ClassVar = {"posts": 5, "search": 10}
    size_parameter = "max_results"
    workers = 16
    polite_seconds: ClassVar = {
        "posts": 0.09,
        **dict.fromkeys(("following", "followers", "profiles"), 3),
        **dict.fromkeys(("rules", "search"), 2),
    }
    stream_margin_posts = 250

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._rules, self._rule_ids = rules_for(settings.terms, settings.rules), set[str]()
        self._post_price, self._user_price = from_usd(settings.post_usd), from_usd(settings.user_usd)

    def live_url(self) -> str:
        return "https://api.x.com"

    def middlewares(self) -> list[ClientMiddlewareType]:
        return [addressing(self.base, self.settings.vocabulary)]

    def read_seed(self, text: str) -> tuple[Literal["id"], str] | None:
        return ("id", text) if _ID.fullmatch(text) and int(text) < 2**63 else None

    def price(self, subject: str) -> Price:
        """X does not say whether expansions are billed, so they are taken to be."""
        post, user = self._post_price, self._user_price
        # The new vocabulary only names a post's parent by expanding it: up to two posts and a user.
        parents = 0 if self.settings.vocabulary == "tweet" else 2 * post + user
        if subject == "posts":
            return Price(post + parents, page=user)
        if subject == "search":
            return Price(post + parents + (user if parents else 0))
        return Price(post if subject == "stream" else user)

    def _cost(self, billed: _Billed, entry_price: int) -> int:
        posts, users = billed.expanded("tweets", "posts"), billed.expanded("users")
        return billed.entries * entry_price + posts * self._post_price + users * self._user_price

    def list_request(self, subject: Listed, account: str, size: int, cursor: str | None) -> Request:
        query = {"max_results": size, **_USER_FIELDS, "pagination_token": cursor}
        if subject == "following":
            return through_tweepy(subject, lambda client: client.get_users_following(account, **query))
        if subject == "followers":
            return through_tweepy(subject, lambda client: client.get_users_followers(account, **query))
        query |= {**_POST_FIELDS[self.settings.vocabulary], "place_fields": _PLACE_FIELDS}
        return through_tweepy(subject, lambda client: client.get_users_tweets(account, **query))

    def lookup_request(self, accounts: Sequence[str]) -> Request:
        return through_tweepy("profiles", lambda client: client.get_users(ids=list(accounts), **_USER_FIELDS))

    def searches(self) -> list[Search]:
        return [Search(rule, partial(self._search_request, rule)) for rule in self._rules]

    def _search_request(self, rule: str, size: int, cursor: str | None) -> Request:
        """Of the last seven days."""
        query = {"max_results": size, "next_token": cursor, "place_fields": _PLACE_FIELDS}
        if self.settings.vocabulary == "tweet":
            query |= {"tweet_fields": _TWEET_FIELDS, "expansions": "geo.place_id"}
        else:
            query |= _POST_FIELDS["post"] | _USER_FIELDS
        request = through_tweepy("search", lambda client: client.search_recent_tweets(rule, **query))
        return request._replace(may_refuse=(400, 403))  # It lacks some of the stream's operators.

    def check(self, reply: Reply, may_refuse: Sequence[int] = ()) -> None:
        problem = reply.data if reply.status >= 400 and isinstance(reply.data, dict) else {}
        kind, title = str(problem.get("type")).rpartition("/")[2], problem.get("title")
        if reply.status == 402:
            raise ServiceError("The X account has no credit left (HTTP 402): add some and run this again.")
        if kind == "credits" or title == "SpendCapReached":
            raise ServiceError(
                "The X account has reached its own spending limit: raise it and run this again."
            )
        if kind == "usage-capped" or title == "UsageCapExceeded":
            raise ServiceError("The X account has reached its usage cap: run this again once the cap resets.")
        if reply.status == 403 and reply.url.path.endswith("/sample/stream"):
            raise ServiceError(
                "X keeps its sampled stream for Enterprise plans (HTTP 403): "
                "pass --term, --seeds, or a --rule such as 'place_country:US has:geo'."
            )
        if kind == "client-forbidden" and reply.status not in may_refuse:
            raise ServiceError(f"The X account's plan does not include {reply.url.path}{complaint(reply)}.")
        super().check(reply, may_refuse)

    def says_absent(self, reply: Reply) -> bool:
        """A cursor that has expired leaves the rest of its list out of reach."""
        return reply.status == 400 and bool(reply.url.query.keys() & {"pagination_token", "next_token"})

    def _read(self, reply: Reply, entry_price: int) -> tuple[x.Response, Page]:
        """The response, and a page with what all kinds of page share."""
        body, billed = decode(reply.body, x.Response), decode(reply.body, _Billed)
        failed = bool(body.errors) and not billed.entries
        unreadable = billed.entries > len(body.items) or (failed and not _barred(body))
        return body, Page(
            [_profile(user) for user in body.includes.users if user.id],
            cursor=body.meta.next_token,
            hidden=failed or unreadable,
            unreadable=unreadable,
            cost=self._cost(billed, entry_price),
        )

    def read_list(self, subject: Listed, account: str, reply: Reply) -> Page:
        if reply.status >= 300:
            return Page(hidden=True)
        body, page = self._read(reply, self._post_price if subject == "posts" else self._user_price)
        if subject == "posts":
            page.posts = len(body.items)
            page.members = _ids(other for post in body.items for other in x.addressed(post))
        else:
            page.profiles = list(map(_profile, body.items))
            page.members = _ids(user.id for user in body.items)
        return page

    def read_lookup(self, reply: Reply) -> Page:
        body, page = self._read(reply, self._user_price)
        page.profiles = [*map(_profile, body.items), *_barred(body)]
        return page

    def read_search(self, reply: Reply) -> Page:
        if reply.status >= 300:
            return Page()
        body, page = self._read(reply, self._post_price)
        page.posts, page.matches = len(body.items), reply
        page.members = _ids(post.author_id for post in body.items if self._is_wanted(post))
        return page

    def _is_wanted(self, post: x.Post) -> bool:
        """X also finds a term in links and quoted posts. Those are stored, but make no target."""
        return self._terms is None or (not x.is_repost(post) and self.on_topic(x.words(post)))

    @asynccontextmanager
    async def streaming(self, transport: Transport, call: Call) -> AsyncIterator[None]:
        if self._rules:
            async with rules_set(self._rules, transport, call) as self._rule_ids:
                yield
        else:
            yield

    def events(self, transport: Transport, call: Call, cursor: str | None) -> Events:
        """Not through tweepy, whose stream client retries a bad token for ever and hides what X said."""
        kind = "search" if self._rules else "sample"
        return transport.lines(self.base / f"2/tweets/{kind}/stream" % _STREAM_QUERY)

    def read_event(self, event: Reply) -> Event:
        body = decode(event.body, x.Response)
        if not body.items:
            raise TransientError("disconnect notice")
        post, cost = body.items[0], self._cost(decode(event.body, _Billed), self._post_price)
        ours = (rule.tag == RULE_TAG or str(rule.id) in self._rule_ids for rule in body.matching_rules)
        if self._rules and not any(ours):
            return Event(keep=False, cost=cost)
        geotag = str(post.id) if x.geotag(post, body.places) else None
        author = next(iter(_ids([post.author_id])), None)
        return Event(author=author, geotag=geotag, on_topic=self._is_wanted(post), cost=cost)


def _ids(values: Iterable[x.Id | None]) -> list[str]:
    """One that is not a number would get a whole lookup refused."""
    return list(filter(_ID.fullmatch, map(str, values)))


def _profile(user: x.User | x.Item) -> Profile:
    counts = user.public_metrics or x.Metrics()
    return Profile(
        str(user.id),
        location=user.location or None,
        barred="protected" if user.protected else None,
        posts=_count(counts.post_count if counts.tweet_count is None else counts.tweet_count),
        following=_count(counts.following_count),
        followers=_count(counts.followers_count),
    )


def _count(stated: float | None) -> int | None:
    return int(stated) if stated is not None and 0 <= stated < 2**53 else None


def _barred(body: x.Response) -> list[Profile]:
    """The accounts asked about that cannot be read. Any other error is a failed expansion on a good page."""
    found = []
    for error in body.errors:
        if error.parameter in ("id", "ids") or (error.parameter is None and error.resource_type == "user"):
            protected = (error.type or "").endswith("not-authorized-for-resource")
            suspended = "suspended" in (error.detail or "")
            reason = "protected" if protected else "suspended" if suspended else "missing"
            found += [Profile(one, barred=reason) for one in _ids([error.resource_id or error.value])]
    return found
