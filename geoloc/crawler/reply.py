"""What a server sent."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
from yarl import URL

from geoloc.errors import ServiceError, TransientError

_check_json = msgspec.json.Decoder(msgspec.Raw).decode


@dataclass
class Reply:
    """A whole response, or one event of a stream."""

    url: URL
    status: int
    headers: dict[str, str]
    """Those that the crawl uses, with their names in lower case."""
    body: bytes
    time: float
    simulated: bool

    @cached_property
    def data(self) -> Any:
        """The body's JSON, or None. The standard decoder, since platforms send halves of emoji."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None

    @cached_property
    def is_json(self) -> bool:
        try:
            _check_json(self.body)
        except (msgspec.DecodeError, RecursionError):
            return self.data is not None
        return True

    @property
    def is_web_page(self) -> bool:
        """As a proxy or a sign-in portal sends in the API's place, even with status 200."""
        return self.body.lstrip().startswith(b"<")

    def with_body(self, body: bytes) -> "Reply":
        return Reply(self.url, self.status, self.headers, body, self.time, self.simulated)

    def with_data(self, data: object) -> "Reply":
        return self.with_body(json.dumps(data).encode())


def check_reply(reply: Reply, title: str, token_variable: str, is_answer: bool, is_foreseen: bool) -> None:
    """Raise unless the reply is a success that `is_answer`, or a refusal that `is_foreseen`."""
    status = reply.status
    if status in (408, 429) or status >= 500:
        raise TransientError(f"HTTP {status}")
    if status < 300 and not is_answer:
        raise TransientError("not JSON")
    if 300 <= status < 400:
        target = reply.headers.get("location", "").partition("?")[0]
        raise ServiceError(f"{reply.url.host} redirects to {target!r}, and geoloc follows no redirect.")
    if status < 300 or is_foreseen:
        return
    if status == 401:
        raise ServiceError(f"{title} wants a valid token (HTTP 401): check {token_variable}.")
    raise ServiceError(f"{title} refused {reply.url.path} with HTTP {status}{complaint(reply)}.")


def complaint(reply: Reply) -> str:
    """What the server said was wrong, to end a sentence with."""
    said = reply.data if isinstance(reply.data, dict) else {}
    match said:
        # Beside its `errors`, X's `detail` says only that something is invalid.
        case {"errors": [{"message": text}, *_]} | {"error": {"message": text}}:
            pass
        case _:
            text = said.get("detail") or said.get("message") or said.get("error") or said.get("title")
    return f": {str(text)[:300].rstrip('.')!r}" if text else ""
