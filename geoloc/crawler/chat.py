"""Putting many questions to a language model, on a server that speaks OpenAI's chat completions."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from threading import Event
from typing import Any

from yarl import URL

from geoloc.crawler.http.network import Network, checked_token, is_loopback
from geoloc.crawler.http.transport import Request
from geoloc.crawler.reply import Reply, check_reply, complaint
from geoloc.crawler.requester import Requester, run_interruptibly
from geoloc.crawler.settings import Patience
from geoloc.errors import ServiceError, TransientError

KEY_VARIABLE = "GEOLOC_ASK_KEY"
_POLITE_SECONDS = {"chat": 0.005}
_DISPENSABLE = ("temperature", "max_tokens")
"""OpenAI's reasoning models refuse these."""
_ABOUT_ONE_QUESTION = ("content_filter", "invalid_prompt", "context_length_exceeded")
"""The codes of refusals that say nothing of the other questions."""

Body = dict[str, Any]
Keep = Callable[[str | None], None]
"""Stores the model's words, or None where it refused."""


class Chat:
    def __init__(self, server: str, concurrency: int, patience: Patience) -> None:
        """`server` is the endpoint's whole address, or its start, with or without /v1."""
        base = URL(server.removesuffix("/chat/completions"))
        self.url = (base if base.path != "/" else base / "v1") / "chat/completions"
        self.is_remote = not is_loopback(self.url)
        secret = os.environ.get(KEY_VARIABLE, "").strip()
        self._token = checked_token(KEY_VARIABLE, secret, self.url, self.is_remote) if secret else None
        self._concurrency, self._patience = concurrency, patience
        self._left_out: set[str] = set()

    def ask(self, questions: Iterable[tuple[Callable[[], Body], Keep]]) -> dict[str, int]:
        """Each question is built when its turn comes. Returns the retries by reason."""

        async def main(interrupted: Event) -> dict[str, int]:
            async with Network([], self._patience.timeout_seconds, self._token) as network:
                requester = Requester(self.url, network, _POLITE_SECONDS, self._patience.wait_scale)
                jobs = [partial(requester.retried, self._attempt, requester, *each) for each in questions]

                async def steps() -> str:
                    await requester.work("Asking", [jobs], self._concurrency)
                    requester.raise_failures()
                    return "finished"

                await requester.supervise(steps(), interrupted)
                return dict(requester.retries)

        return run_interruptibly(main)

    async def _attempt(self, requester: Requester, build: Callable[[], Body], keep: Keep) -> None:
        body = {name: value for name, value in build().items() if name not in self._left_out}
        request = Request(lambda session: session.post(self.url, json=body), "chat")
        await requester.admit(request)
        if requester.halted:
            await requester.stop(requester.halted)
        with requester.in_flight():
            keep(self._words(await requester.send(request)))

    def _words(self, reply: Reply) -> str | None:
        match reply.data:
            case {"choices": [{"message": {"content": str(words)}}, *_]}:
                return words
            case {"error": {"code": "insufficient_quota"}}:
                raise ServiceError(f"{self.url.host} has no credit left for this key{complaint(reply)}.")
            case {"error": {"param": name}} if name in _DISPENSABLE and reply.status == 400:
                self._left_out.add(name)
                raise TransientError(f"the model takes no {name}")
            case {"error": {"code": code}} if code in _ABOUT_ONE_QUESTION:
                return None
        is_answer = isinstance(reply.data, dict) and "choices" in reply.data
        check_reply(reply, str(self.url.host), KEY_VARIABLE, is_answer, is_foreseen=False)
        return None
