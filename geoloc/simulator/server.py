"""A loopback server that speaks the three APIs, with rate limits and faults on demand."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import formatdate
from threading import Thread

from aiohttp import web

from geoloc.simulator.bluesky_api import BlueskyApi
from geoloc.simulator.mastodon_api import MastodonApi
from geoloc.simulator.plan import Plan
from geoloc.simulator.service import Conditions, Handler, RefusalError, Service, Traffic, answer, break_off
from geoloc.simulator.world import World
from geoloc.simulator.x_api import XApi

__all__ = ["Conditions", "Plan", "Traffic", "serving"]

_GENEROUS_LIMIT = 1_000_000
_LIMIT_HEADERS = web.RequestKey("limit_headers", dict[str, str])
Api = XApi | MastodonApi | BlueskyApi


@contextmanager
def serving(
    world: World | Plan, conditions: Conditions | None = None, port: int = 0, traffic: Traffic | None = None
) -> Iterator[str]:
    """Serve `world` from another thread while the block runs, and yield its base URL.

    The same URL answers as X, Bluesky and Mastodon. What the server sees is tallied in `traffic`.
    """
    world = World(world) if isinstance(world, Plan) else world
    application = _Gate(Service(world, conditions or Conditions(), traffic or Traffic())).application()
    runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
    loop = asyncio.new_event_loop()
    thread = Thread(target=loop.run_forever, daemon=True)
    thread.start()

    async def start() -> None:
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()

    try:
        asyncio.run_coroutine_threadsafe(start(), loop).result()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class _Gate:
    """What every request passes through: token, rate limit, latency and faults."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._apis: list[Api] = [XApi(service), MastodonApi(service), BlueskyApi(service)]

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._admit])
        for api in self._apis:
            application.add_routes(api.routes())
        application.on_response_prepare.append(self._stamp)
        return application

    async def _stamp(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(
            {"Server": "geoloc-simulator", "Date": formatdate(self._service.now(), usegmt=True)}
        )
        response.headers.update(request.get(_LIMIT_HEADERS, {}))

    def _count(self, bucket: str) -> tuple[int, int, int]:
        """Take a request from the bucket. Returns its limit, what is left (maybe under 0) and the reset."""
        conditions, windows = self._service.conditions, self._service.traffic.windows
        limit = conditions.limits.get(bucket, conditions.limit or _GENEROUS_LIMIT)
        reset = (int(self._service.now()) // conditions.window_seconds + 1) * conditions.window_seconds
        windows[bucket, reset] += 1
        return limit, limit - windows[bucket, reset], reset

    @web.middleware
    async def _admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        service = self._service
        api = next(api for api in self._apis if request.path.startswith(api.prefix))
        service.traffic.requests.append(f"{request.method} {request.path_qs}")
        if api.needs_token(request) and not service.authorised(request):
            return answer(api.error(401, "Unauthorized"), 401)
        limit, remaining, reset = min(map(self._count, api.buckets(request)), key=lambda state: state[1])
        service.traffic.over_limit += remaining < 0
        if (fault := service.fault()) == "429":
            remaining, reset = -1, int(service.now()) + 1
        request[_LIMIT_HEADERS] = api.limit_headers(limit, max(0, remaining), reset)
        await asyncio.sleep(service.conditions.latency_seconds)
        if remaining < 0:
            return answer(api.error(429, "Too Many Requests"), 429)
        if fault == "500":
            return answer(api.error(500, "Internal Server Error"), 500)
        if fault == "html":
            del request[_LIMIT_HEADERS]
            return web.Response(
                status=503, text="<html><h1>Over capacity</h1></html>", content_type="text/html"
            )
        try:
            response = await handler(request)
        except RefusalError as refusal:
            return answer(api.error(refusal.status, refusal.message), refusal.status)
        except ConnectionError:
            return web.Response()  # The client has left a stream, which is how every stream ends.
        if fault and isinstance(response, web.Response) and isinstance(response.body, bytes):
            half = web.StreamResponse(status=response.status, headers=response.headers)
            half.content_length = len(response.body)
            await half.prepare(request)
            await half.write(response.body[: len(response.body) // 2])
            await break_off(request, stall=fault == "stall")
        return response
