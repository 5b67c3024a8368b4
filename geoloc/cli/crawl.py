import shlex
import sys
from pathlib import Path
from typing import Any, Literal

from typer import Argument, Option

import geoloc
from geoloc.cli.etl_options import FIELDS, named_fields
from geoloc.cli.options import JSON, Texts, flag, given, option, required
from geoloc.cli.printing import count_lines

_ENDINGS = {
    "finished": "Finished.",
    "budget": "Stopped at the budget. Run this again with a larger --budget to go on.",
    "max-requests": "Stopped at --max-requests. Run this again to go on.",
    "end-of-recording": "Stopped where the recorded crawl did.",
}


def crawl(
    platform: Literal["x", "bluesky", "mastodon"] = Argument(help="Where to collect from."),
    out: Path = required("DIR", "The crawl's folder, which `etl` reads."),
    terms: Texts = option(
        "TEXT",
        "Collect the posts with this word or phrase, and make targets of their authors. Repeatable.",
        "--term",
    ),
    search_pages: int | None = option(
        "N", "With --term: the most pages of past posts from each search. Default: 10."
    ),
    seeds: Path | None = option(
        "FILE", "The targets: one id a line, or the authors of any table that `etl` reads."
    ),
    field: Texts = FIELDS,
    profiles_only: bool = flag(
        "--profiles-only", "Fetch only the seeds' profiles, for their bios and opt-outs."
    ),
    rule: Texts = option(
        "R", "A rule for X's filtered stream, such as 'place_country:US has:geo'. Repeatable."
    ),
    stream_minutes: float | None = option("N", "How long to sample the stream, over all runs. Default: 10."),
    server: str | None = option("HOST", "The Mastodon server, or for Bluesky another Jetstream."),
    depth: int | None = option(
        "N", "Also make targets of friends, breadth first, this many steps out. Default: 0."
    ),
    leafs: bool | None = Option(
        None,
        "--leafs/--no-leafs",
        help="Also fetch contacts' posts and 10 of their contacts. Default: not on X.",
    ),
    max_targets: int | None = option("N", "The most targets, over all runs."),
    max_pages: int | None = option(
        "N", "The most pages of one follow list. Default: X 1, Bluesky 10, Mastodon 5."
    ),
    max_requests: int | None = option("N", "Stop this run after so many requests."),
    budget: float | None = option(
        "USD", "The most to spend on X, over all runs. Required for the live service."
    ),
    post_price: float | None = option("USD", "What X bills for a post. Default: 0.005."),
    user_price: float | None = option("USD", "What X bills for a user. Default: 0.01."),
    vocabulary: Literal["tweet", "post"] | None = Option(
        None, help="How to spell X's field names in requests. Default: tweet."
    ),
    seed: int | None = option("N", "Of the random sample of contacts. Default: 0."),
    timeout: float = option("SECONDS", "How long a silence counts as a stall.", default=30),
    dry_run: bool = flag("--dry-run", "Print the requests, time and cost, and fetch nothing."),
    base_url: str | None = option("URL", "Ask this server instead, such as `geoloc simulate --serve`."),
    record: Path | None = option("DIR", "Also keep the traffic here, for --replay."),
    replay: Path | None = option("DIR", "Repeat a recorded crawl, with no network, token or waiting."),
    json: bool = JSON,
) -> None:
    """Collect posts, follow lists and profiles. Run again, it resumes.

    Tokens are read from X_BEARER_TOKEN, BLUESKY_TOKEN and MASTODON_TOKEN. X's developer terms restrict
    storing and deriving location, and meeting a platform's terms is up to you.
    """
    table = geoloc.crawl(**given(locals(), "field", "json"), fields=named_fields(field))
    if dry_run:
        for_people = "\n".join(map(_forecast, table.to_dict("records")))
        print(table.set_index("case").to_json(orient="index") if json else for_people)
    elif json:
        print(table.iloc[0].to_json())
    else:
        print(_summary(table.iloc[0], profiles_only), file=sys.stderr)
        if profiles_only and seeds:
            command = shlex.join(["geoloc", "locate", str(seeds), str(out), "--out", "located.csv"])
            print(f"Next, load the profiles beside the table:\n  {command}", file=sys.stderr)


def _forecast(row: Any) -> str:
    stream = (
        f", and up to ${row['stream_usd_at_most']:,.2f} for the stream" if row["stream_usd_at_most"] else ""
    )
    return (
        f"{row['case'].capitalize()}: {row['targets']:,} targets take {row['requests']:,} requests "
        f"and {row['hours']:,.2f} hours, and cost ${row['cost_usd']:,.2f}{stream}."
    )


def _summary(row: Any, profiles_only: bool) -> str:
    done = "" if profiles_only else f"{row.targets:,} targets are done. "
    posts = "" if profiles_only else f"{row.posts:,} posts and "
    lines = [f"{done}This run made {row.requests:,} requests and stored {posts}{row.profiles:,} profiles."]
    lines += count_lines({"Passed over": row.passed_over, "Opted out": row.opted_out, "Retried": row.retries})
    if row.unreadable:
        lines.append(f"{row.unreadable:,} answer(s) could not be read in full, and are not asked for again.")
    if row.spent_usd:
        lines.append(f"At X's prices the crawl has cost at most ${row.spent_usd:,.2f}.")
    return "\n".join([*lines, _ENDINGS[row.stopped]])
