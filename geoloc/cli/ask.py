"""`geoloc ask`."""

import json
import shlex
from pathlib import Path

import geoloc
from geoloc.cli.options import DB, flag, given, option, required
from geoloc.cli.printing import asking_lines


def ask(
    db: Path = DB,
    server: str = required("URL", "It speaks OpenAI's chat completions. Its key is $GEOLOC_ASK_KEY."),
    model: str = required("NAME", "The model, as that server calls it."),
    max_users: int | None = option("N", "The most authors to ask about, with checks, over all runs."),
    dry_run: bool = flag("--dry-run", "Count the requests and tokens, show one request, and send nothing."),
    concurrency: int = option("N", "Requests at a time.", default=4),
    timeout: float = option("SECONDS", "How long to wait for one answer.", default=300),
) -> None:
    """Ask a language model where the unplaced authors live. Run again, it resumes.

    Some authors whose town is known are asked about too, with that town hidden. These checks show `predict`
    how far to trust the model.
    """
    summary = geoloc.ask(**given(locals())).iloc[0].to_dict()
    print(*asking_lines(summary), sep="\n")
    if summary.get("example"):
        print("The first request:", json.dumps(summary["example"], indent=2, ensure_ascii=False), sep="\n")
    elif not dry_run:
        print(f"Next, weigh the guesses:\n  geoloc predict --db {shlex.quote(str(db))}")
