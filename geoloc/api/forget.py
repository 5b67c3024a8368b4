"""`geoloc.forget`: erasing users for good."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from geoloc.answers.post_places import ensure_post_places
from geoloc.errors import InputError, UsageError
from geoloc.etl.erase.from_crawl import purge_crawl
from geoloc.etl.erase.from_study import Forgetting
from geoloc.etl.finishing import finish
from geoloc.files.inputs import is_crawl
from geoloc.study import post_places
from geoloc.study.file import open_study
from geoloc.tables import read_ids

File = str | os.PathLike[str]


def forget(
    db: File, users: str | Iterable[str] = (), *, file: File | None = None, crawl: File | Iterable[File] = ()
) -> pd.DataFrame:
    """Erase `users`, and those listed in `file`, from the study at `db` and from any `crawl` folders.

    Their posts, profiles, homes and edges go, and later loads leave them out. Everything derived is worked
    out again, and scores and estimates are cleared, unless nobody was found. A handle is refused in place of
    an id, and one typed in someone else's post remains.

    Returns a row for each `user_id`, with whether the user was `found` and how many `posts` were erased.
    `attrs["still_held_by"]` lists the loaded files that name any of them and were not purged.
    """
    ids = [users] if isinstance(users, str) else list(users)
    ids = list(dict.fromkeys([*(read_ids(ids) if ids else ()), *(read_ids(Path(file)) if file else ())]))
    if not ids:
        raise UsageError("Name the users to forget, by their ids.")
    folders = [Path(each).resolve() for each in ([crawl] if isinstance(crawl, str | os.PathLike) else crawl)]
    for folder in folders:
        if not is_crawl(folder):
            raise InputError(f"{folder} is not a folder that `geoloc crawl` wrote.")

    with open_study(db, loading=True) as study:
        finish(study)
        had_mentions = post_places.is_filled(study)
        forgetting = Forgetting(study, ids)
        for folder in folders:
            from geoloc.crawler import forget_accounts

            forget_accounts(folder, ids)
            purge_crawl(folder, forgetting.names)
        forgetting.erase()
        finish(study)
        ensure_post_places(study, asked=had_mentions)

    frame = pd.DataFrame({"user_id": ids, "found": forgetting.found, "posts": forgetting.posts})
    frame.attrs["still_held_by"] = [
        path for path in forgetting.inputs if not any(map(Path(path).is_relative_to, folders))
    ]
    return frame
