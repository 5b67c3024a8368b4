import shlex
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import geoloc
from geoloc.cli.etl_options import Fields, named_fields
from geoloc.cli.options import (
    Json,
    Texts,
    flag,
    given,
    option,
)
from geoloc.cli.printing import count_lines

_ENDINGS = {
    "finished": "Finished.",
    "budget": "Stopped at the budget. Run this again with a larger --budget to go on.",
    "max-requests": "Stopped at --max-requests. Run this again to go on.",
    "end-of-recording": "Stopped where the recorded crawl did.",
}


def crawl(
    platform: Annotated[Literal["x", "bluesky", "mastodon"], Argument(help="Where to collect from.")],
    out: Annotated[Path, option("DIR", "The crawl's folder, which `etl` reads.")],
    terms: Annotated[
        Texts,
        option(
            "TEXT",
            "Collect the posts with this word or phrase, and make targets of their authors. Repeatable.",
            "--term",
        ),
    ] = None,
    search_pages: Annotated[
        int | None, option("N", "With --term: the most pages of past posts from each search. Default: 10.")
    ] = None,
    seeds: Annotated[
        Path | None,
        option("FILE", "The targets: one id a line, or the authors of any table that `etl` reads."),
    ] = None,
    field: Fields = None,
    profiles_only: Annotated[
        bool, flag("--profiles-only", "Fetch only the seeds' profiles, for their bios and opt-outs.")
    ] = False,
    rule: Annotated[
        Texts, option("R", "A rule for X's filtered stream, such as 'place_country:US has:geo'. Repeatable.")
    ] = None,
    stream_minutes: Annotated[
        float | None, option("N", "How long to sample the stream, over all runs. Default: 10.")
    ] = None,
    server: Annotated[
        str | None, option("HOST", "The Mastodon server, or for Bluesky another Jetstream.")
    ] = None,
    depth: Annotated[
        int | None,
        option("N", "Also make targets of friends, breadth first, this many steps out. Default: 0."),
    ] = None,
    leafs: Annotated[
        bool | None,
        flag("--leafs/--no-leafs", "Also fetch contacts' posts and 10 of their contacts. Default: not on X."),
    ] = None,
    max_targets: Annotated[int | None, option("N", "The most targets, over all runs.")] = None,
    max_pages: Annotated[
        int | None, option("N", "The most pages of one follow list. Default: X 1, Bluesky 10, Mastodon 5.")
    ] = None,
    max_requests: Annotated[int | None, option("N", "Stop this run after so many requests.")] = None,
    budget: Annotated[
        float | None, option("USD", "The most to spend on X, over all runs. Required for the live service.")
    ] = None,
    post_price: Annotated[float | None, option("USD", "What X bills for a post. Default: 0.005.")] = None,
    user_price: Annotated[float | None, option("USD", "What X bills for a user. Default: 0.01.")] = None,
    vocabulary: Annotated[
        Literal["tweet", "post"] | None,
        Option(help="How to spell X's field names in requests. Default: tweet."),
    ] = None,
    seed: Annotated[int | None, option("N", "Of the random sample of contacts. Default: 0.")] = None,
    timeout: Annotated[float, option("SECONDS", "How long a silence counts as a stall.")] = 30,
    dry_run: Annotated[
        bool, flag("--dry-run", "Print the requests, time and cost, and fetch nothing.")
    ] = False,
    base_url: Annotated[
        str | None, option("URL", "Ask this server instead, such as `geoloc simulate --serve`.")
    ] = None,
    record: Annotated[Path | None, option("DIR", "Also keep the traffic here, for --replay.")] = None,
    replay: Annotated[
        Path | None, option("DIR", "Repeat a recorded crawl, with no network, token or waiting.")
    ] = None,
    json: Json = False,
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
