"""`geoloc ask`."""

import json
import shlex
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Option

from geoloc.cli.options import Db


def ask(
    db: Db,
    server: Annotated[
        str, Option(metavar="URL", help="It speaks OpenAI's chat completions. Its key is $GEOLOC_ASK_KEY.")
    ],
    model: Annotated[str, Option(metavar="NAME", help="The model, as that server calls it.")],
    max_users: Annotated[
        int | None, Option(metavar="N", help="The most authors to ask about, with checks, over all runs.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Count the requests and tokens, show one request, and send nothing.")
    ] = False,
    concurrency: Annotated[int, Option(metavar="N", help="Requests at a time.")] = 4,
    timeout: Annotated[float, Option(metavar="SECONDS", help="How long to wait for one answer.")] = 300,
) -> None:
    """Ask a language model where the unplaced authors live. Run again, it resumes.

    Some authors whose town is known are asked about too, with that town hidden. These checks show `predict`
    how far to trust the model.
    """
    from geoloc.api.ask import ask as run

    table = run(
        db, server, model, max_users=max_users, dry_run=dry_run, concurrency=concurrency, timeout=timeout
    )
    summary = table.iloc[0].to_dict()
    print(*asking_lines(summary), sep="\n")
    if summary.get("example"):
        print("The first request:", json.dumps(summary["example"], indent=2, ensure_ascii=False), sep="\n")
    elif not dry_run:
        print(f"Next, weigh the guesses:\n  geoloc predict --db {shlex.quote(str(db))}")


def asking_lines(summary: dict[str, Any]) -> Iterator[str]:
    requests, checks, tokens = summary["requests"], summary["checks"], summary["tokens"]
    yield f"{requests:,} requests to the model ({checks:,} are checks), of about {tokens:,} tokens in all."
    for title, name in (("Answers", "answers"), ("Retried", "retries")):
        if counts := summary.get(name):
            yield f"{title}: {', '.join(f'{count:,} {kind}' for kind, count in counts.items())}."
