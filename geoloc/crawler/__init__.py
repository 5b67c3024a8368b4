"""Collecting raw responses from X, Bluesky and Mastodon.

`options` checks what was asked, and `engine` runs it in a folder. `stages` gives the order: `search` and
`stream` find the targets, then `collector` fetches their lists and contacts. Each request goes through
`fetcher`: `platforms/` builds it and reads its answer, `http/` sends it, and `state/` stores the result.
`requester` has the rate limits, retries and stopping, which `chat` also uses to ask a language model.
"""

from geoloc.crawler.state.frontier import forget_accounts

__all__ = ["forget_accounts"]
